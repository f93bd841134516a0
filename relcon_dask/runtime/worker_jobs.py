"""One SLURM job for each worker that is wanted, whatever becomes of the jobs."""

import contextlib
import os
import threading
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import distributed

from relcon_dask.errors import ResourceError
from relcon_dask.progress import logger
from relcon_dask.runtime import batch_scripts, slurm_commands, tls_keys
from relcon_dask.runtime.slurm_commands import JobId, QueuedJob
from relcon_dask.runtime.spec import ClusterSpec
from relcon_dask.runtime.watch import Absence


@dataclass
class _Worker:
    scheduler: str
    job: JobId | None = None  # None while sbatch refuses it
    joined: bool = False  # whether this job has ever reached the scheduler
    failed: bool = False  # it ended without that, as another would
    news: str = ""  # the last thing said of it


def clear_earlier_runs(logs: str, cluster: str) -> None:
    """The workers and keys that killed runs left, this job before a requeue among them."""
    for run in tls_keys.run_name(), *tls_keys.abandoned(logs, slurm_commands.queue(cluster)):
        slurm_commands.cancel_named(batch_scripts.worker_name(run), cluster)
        tls_keys.remove(tls_keys.folder(logs, run))


class WorkerJobs:
    """Workers are known by their names in Dask. Any thread may call these methods."""

    def __init__(self, spec: ClusterSpec, cluster: str, security: distributed.Security) -> None:
        self._spec, self._cluster, self._security = spec, cluster, security
        self._run, self._logs = tls_keys.run_name(), batch_scripts.log_folder(spec)
        self._name = batch_scripts.worker_name(self._run)
        self._keys = tls_keys.folder(self._logs, self._run)
        self._workers: dict[str, _Worker] = {}
        self._lock = threading.Lock()
        self._closed = False

    def add(self, name: str, scheduler: str) -> None:
        with self._lock:
            if not self._closed:
                self._workers[name] = _Worker(scheduler)
                self._submit(name)

    def remove(self, name: str) -> None:
        with self._lock, contextlib.suppress(ResourceError):  # `close` tries again
            if (worker := self._workers.pop(name, None)) and worker.job:
                slurm_commands.cancel(worker.job)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed, self._workers = True, {}
                with contextlib.suppress(ResourceError):  # workers end once their scheduler has
                    slurm_commands.cancel_named(self._name, self._cluster)
                tls_keys.remove(self._keys)

    def missing(self, connected: Collection[str]) -> set[str]:
        """The workers that are wanted and not `connected`."""
        with self._lock:
            for name in self._workers.keys() & connected:
                self._workers[name].joined, self._workers[name].news = True, ""
            return self._workers.keys() - connected

    def look_after(self, missing: Collection[str]) -> Absence:
        """Say why these workers are not there, and replace those whose jobs have ended."""
        with self._lock:
            queue = slurm_commands.queue(self._cluster)
            if self._superseded(queue):
                self._closed, self._workers = True, {}  # the name and the key are the new driver's
                return Absence("SLURM has started this job again on another node.", final=True)
            for name in sorted(self._workers.keys() & missing):
                self._look_after(name, queue)
            workers = self._workers.values()
            hopeless = bool(workers) and all(w.failed or w.job is None for w in workers)
            return Absence(" ".join(sorted({w.news for w in workers if w.news})), hopeless)

    def _superseded(self, queue: dict[str, QueuedJob]) -> bool:
        """A driver outlives its node's slurmd, and SLURM then requeues it all the same."""
        own = queue.get(self._run)
        return own is not None and own.restarts != os.environ.get("SLURM_RESTART_COUNT", "0")

    def _look_after(self, name: str, queue: dict[str, QueuedJob]) -> None:
        worker = self._workers[name]
        if worker.failed:
            return
        if worker.job is None:
            self._submit(name)
        elif queued := queue.get(worker.job.number):
            tls_keys.write(self._security, self._keys)
            if queued.has_reason:
                self._say(worker, f"A worker's job is {queued.state_text}.")
        elif worker.joined:
            logger.warning("The worker job %s has ended. Another takes its place.", worker.job)
            self._submit(name)
        else:
            worker.failed = True
            log = Path(self._logs, f"{self._name}-{worker.job.number}.log")
            self._say(worker, f"The worker job {worker.job} ended before it joined. {_ending(log)}")

    def _submit(self, name: str) -> None:
        worker = self._workers[name]
        worker.job, worker.joined = None, False
        script = batch_scripts.worker_script(
            self._spec, self._name, str(self._keys), worker.scheduler, name
        )
        # These come last, since they are how the jobs are found, whatever the directives say.
        own = [f"--job-name={self._name}"]
        if self._cluster:
            own.append(f"--clusters={self._cluster}")
        try:
            tls_keys.write(self._security, self._keys)
            worker.job, worker.news = slurm_commands.sbatch(script.text, script.options + own), ""
        except ResourceError as error:
            self._say(worker, f"A worker could not be queued. {error}")

    def _say(self, worker: _Worker, news: str) -> None:
        if all(other.news != news for other in self._workers.values()):
            logger.warning("%s", news)
        worker.news = news


def _ending(log: Path) -> str:
    try:
        lines = log.read_text(errors="replace").strip().splitlines()
    except OSError:
        return f"It left no log at {log}."
    return f"Its log, {log}, " + (f"ends: {lines[-1]}" if lines else "is empty.")
