"""Label every row and write the downloads, in the background."""

import tempfile
import threading
from pathlib import Path
from typing import Any

from relcon_dask.errors import InputError, RelConError
from relcon_dask.estimator import exporter_of
from relcon_dask.explain.report.summary_table import SummaryTable, summary_table
from relcon_dask.explain.rules import DEFAULT_TITLE, DIALECTS, Rules
from relcon_dask.export.model_file import ModelFile
from relcon_dask.interview.interview import Interview, workspace_of
from relcon_dask.progress import Progress, logger, reported_to
from relcon_dask.results_folder import LEVELS, Exporter


class Finishes:
    """Each person's last Finish. Those who ask for the same answers share one.

    So nobody's downloads change under them when a colleague finishes again.
    """

    def __init__(self, interview: Interview) -> None:
        self._interview, self._lock, self._turn = interview, threading.Lock(), threading.Lock()
        self._journal = workspace_of(interview).timeline.journal
        self._unbegun = Finishing(interview, self._turn)
        self._last: dict[str | None, Finishing] = {}

    def of(self, by: str | None) -> "Finishing":
        return self._last.get(by, self._unbegun)

    def begin(self, by: str | None) -> None:
        """Unless theirs is under way, or anyone's is for these very answers."""
        self._journal.sync()
        with self._lock:
            old, written = self.of(by), len(self._journal.written)
            if old.state["working"]:
                return
            new = next((each for each in self._last.values() if each.will_do(written)), None)
            if new is None:
                new = Finishing(self._interview, self._turn)
                new.begin()
            self._last[by] = new
            if old not in self._last.values():
                old.close()

    def close(self) -> None:
        with self._lock:
            for each in self._last.values():
                each.close()


class Finishing(Progress):
    """One Finish. `state` is replaced whole, so any thread may read it.

    It holds the `turn` until its files are written, since the next replaces the store's run.
    """

    def __init__(self, interview: Interview, turn: threading.Lock) -> None:
        self._interview, self._turn, self._is_closed = interview, turn, False
        self._folder: tempfile.TemporaryDirectory | None = None
        self._rules: Rules | None = None
        self.state: dict[str, Any] = {"written": None, "working": None, "ready": []}

    def begin(self) -> None:
        self._set(working="Waiting for a colleague's Finish" if self._turn.locked() else "Starting")
        threading.Thread(target=self._run, daemon=True).start()

    def will_do(self, written: int) -> bool:
        """For this many steps. One that still waits for its turn will have them all."""
        state = self.state
        return state["written"] in (None, written) and "error" not in state

    def file(self, name: str) -> Path | None:
        folder = self._folder
        return Path(folder.name, name) if folder and name in self.state["ready"] else None

    def sql(self, dialect: str | None, table: str | None) -> str:
        """The rules as last finished: a CASE, or a view of the `table`."""
        if self._rules is None:
            raise InputError("There are no rules until the interview has been finished.")
        return self._rules.in_dialect(dialect).file_text(table)

    def close(self) -> None:
        self._is_closed = True
        if self._folder is not None:
            self._folder.cleanup()

    def start(self, stage: str) -> None:
        self._set(working=f"Labelling every row: {stage}")

    def advance(self, stage: str, done: int, total: int | None) -> None:
        self.start(f"{stage}, {done} of {total}" if total else stage)

    def _set(self, **changes: Any) -> None:
        self.state = self.state | changes

    def _run(self) -> None:
        try:
            with self._turn:
                if not self._is_closed:
                    self._finish()
        except Exception as error:  # the page must not wait for ever
            if not isinstance(error, RelConError | OSError):
                logger.exception("Finishing failed.")
            self._set(error=str(error) or type(error).__name__)
        finally:
            self._set(working=None)

    def _finish(self) -> None:
        written = workspace_of(self._interview).timeline.latest().written
        self._set(written=written, working="Labelling every row")
        with reported_to(self):
            model = self._interview.finish()
        self._folder = tempfile.TemporaryDirectory(
            prefix="relcon-downloads-", ignore_cleanup_errors=True
        )
        self._set(rows=len(model.labels_), segments=model.n_clusters_, agreement=model.agreement_)
        exporter, files = exporter_of(model), ["labels.csv", "labels.parquet", "answers.csv"]
        if model.levels_["level"].max() > 1:
            files.append(LEVELS)
        self._write(exporter, "Writing the labels", files)
        self._set(summary=_as_json(summary_table(exporter.facts)), working="Finding rules")
        self._rules = rules = exporter.rules
        found = {"lines": rules.table.to_dict("records"), "match": rules.match}
        dialects = [["", DEFAULT_TITLE], *DIALECTS.items()]
        self._set(
            rules=found | {"notes": rules.notes, "usable": rules.usable, "dialects": dialects}
        )
        files = ["summary.xlsx", "report.html", "rules.txt", "rules.sql"]
        self._write(exporter, "Writing the report", files)
        self._write(exporter, "Making the model file", ["model.npz"])
        self._set(fileMatch=ModelFile.read(self.file("model.npz")).header["match"])

    def _write(self, exporter: Exporter, doing: str, names: list[str]) -> None:
        assert self._folder is not None
        self._set(working=doing)
        exporter.write(self._folder.name, names)
        self._set(ready=[*self.state["ready"], *names])


def _as_json(table: SummaryTable) -> dict[str, Any]:
    lines = [[cell._asdict() for cell in line] for line in (*table.lines, table.total)]
    headings = [cell._asdict() for cell in table.headings]
    return {"headings": headings, "lines": lines, "notes": table.notes}
