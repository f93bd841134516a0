"""The CPU time of the tasks that run alone, which more workers would not shorten."""

from typing import Any

import distributed
import numpy as np
import psutil


class Alone(distributed.SchedulerPlugin):
    """Counts them at the scheduler of a local cluster, whose workers have one thread each.

    A task runs alone if no other is ready or running at any moment from when its inputs are ready
    until it ends. That holds for a round of one task, and for each step that combines the results
    of a round. It doesn't for a round's last task, which was ready along with the others. On one
    worker a sweep is a single task, so the figure says most with two or more.

    What counts is the CPU time of the busiest worker's process over that span. Work on the driver
    doesn't count, nor do calls that go straight to every worker, since they are not tasks.
    """

    def __init__(self, workers: list[psutil.Process]) -> None:
        self.seconds = 0.0
        self._workers = workers
        self._ready: set[Any] = set()
        self._cpu_at_start: np.ndarray | None = None  # None once a second task is ready

    def _cpu(self) -> np.ndarray:
        return np.array([sum(worker.cpu_times()[:2]) for worker in self._workers])

    def transition(self, key: Any, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        if finish in ("queued", "processing"):
            if key not in self._ready:
                self._cpu_at_start = None if self._ready else self._cpu()
                self._ready.add(key)
        elif key in self._ready:
            self._ready.remove(key)
            if self._cpu_at_start is not None:
                self.seconds += float(np.max(self._cpu() - self._cpu_at_start))
