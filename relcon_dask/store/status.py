"""A run's progress, kept in its store so that any machine can read it."""

import contextlib
import os
import time
from collections.abc import Iterator

from relcon_dask.errors import RelConError
from relcon_dask.progress import Progress
from relcon_dask.store import lock
from relcon_dask.store.backends import Folder
from relcon_dask.store.lock import Record

SUBMITTED = "submitted"  # the group that names the last SLURM job that was queued for the store


class Recorder(Progress):
    """Passes everything on to `shown`, and keeps a record that goes out with each heartbeat."""

    def __init__(self, folder: Folder, shown: Progress, dashboard: str | None) -> None:
        self._shown = shown
        self._steps: dict[str, Record] = {}
        self.table_copy: list[str] = []  # the paths of the store's copy of a large table
        self.to_resume: list[str] = []  # those of the other stages that a resumed run would want
        self.summary: Record = {
            "state": "running",
            "started": time.time(),
            "job": os.environ.get("SLURM_JOB_ID"),
            "dashboard": dashboard,
        }
        self.claim = lock.Claim(folder, shown.note, self._report)

    def _report(self) -> Record:
        # This runs on the heartbeat's thread, so entries are replaced and never changed.
        summary = self.summary
        needs = (
            [] if summary["state"] == "finished" else sorted({*self.to_resume, *self.table_copy})
        )
        return summary | {
            "stages": self._steps.copy(),
            "needs": needs,
            "table_copy": [*self.table_copy],
        }

    def keep_block(self, problem: str, planned: int) -> int:
        """The block size that this store has used for `problem`, unless that no longer fits.

        Stages are stored by the block, so a rerun with more memory would otherwise start afresh.
        """
        block = min(planned, self.summary["blocks"].get(problem, planned))
        self.summary |= {"blocks": self.summary["blocks"] | {problem: block}}
        return block

    def start(self, stage: str) -> None:
        self.claim.check()
        self._steps.setdefault(stage, {"started": time.time()})
        self._shown.start(stage)

    def uses(self, path: str) -> None:
        self.to_resume.append(path)

    def advance(self, stage: str, done: int, total: int | None) -> None:
        self._steps[stage] = self._steps.get(stage, {}) | {"done": done, "total": total}
        self._shown.advance(stage, done, total)

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        self.claim.check()
        self._steps[stage] = {"outcome": outcome, "seconds": round(seconds, 3)}
        self._shown.finish(stage, seconds, outcome)

    def note(self, text: str) -> None:
        self._shown.note(text)


@contextlib.contextmanager
def recorded(folder: Folder, shown: Progress, dashboard: str | None) -> Iterator[Recorder]:
    """Hold the store as its one writer, and record how the run goes and how it ends."""
    recorder = Recorder(folder, shown, dashboard)
    with recorder.claim:
        try:
            earlier = folder.attributes(lock.STATUS) or {}
            recorder.to_resume += earlier.get("needs", [])
            recorder.summary |= {"blocks": earlier.get("blocks", {})}
            yield recorder
        except KeyboardInterrupt:
            recorder.summary |= {"state": "stopped"}
            raise
        except BaseException as error:
            # Only our own messages are known to be free of credentials.
            cause = str(error) if isinstance(error, RelConError) else type(error).__name__
            recorder.summary |= {"state": "failed", "error": cause}
            raise
        recorder.summary |= {"state": "finished"}


def last_attempt(folder: Folder) -> Record | None:
    """The record of the run under way, or else of the last one.

    Its state is "running", "finished", "failed", "stopped" or "killed"; or "silent", if it was
    running elsewhere and has sent no heartbeat for a while.
    """
    for record in lock.claims(folder).values():
        if record.get("state") == "running" and lock.process_gone(record):
            return lock.as_killed(record)
        if record.get("state") == "running" and lock.heartbeat_age(record) > lock.LEASE:
            return record | {"state": "silent"}
        if "state" in record:
            return record
    return folder.attributes(lock.STATUS)
