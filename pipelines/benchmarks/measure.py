"""One case in this process, a fresh one so that the peak memory is its own (on Linux).

A peer may run in an environment that lacks the product, so that is imported where it is used.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.benchmarks import peers
from pipelines.benchmarks.cases import CASES, WARM_UP, Case

Measured = tuple[np.ndarray, dict[str, Any]]  # the labels; and the costs, as "total" and "steps"
_MIB = 2**20


def peak_bytes(pid: int | str = "self") -> int:
    """Unlike getrusage, this leaves out the parent's peak."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


class Meter:
    """Each step's time, and what it made this process and the workers read, compute and hold."""

    def __init__(self, worker_pids: list[int]) -> None:
        import psutil

        self._processes = [psutil.Process(pid) for pid in (os.getpid(), *worker_pids)]
        self._steps: dict[str, dict[str, float]] = {}
        self._before = self._counters()

    def _counters(self) -> dict[str, float]:
        return {
            "seconds": time.perf_counter(),
            "CPU seconds": sum(sum(each.cpu_times()[:2]) for each in self._processes),
            "GB read": sum(each.io_counters().read_chars for each in self._processes) / 1e9,
        }

    def lap(self, step: str) -> None:
        driver, *workers = (peak_bytes(each.pid) / _MIB for each in self._processes)
        for each in self._processes:
            Path(f"/proc/{each.pid}/clear_refs").write_text("5")  # its peak starts afresh
        now = self._counters()
        spent = {key: now[key] - self._before[key] for key in now}
        self._steps[step] = spent | {"driver MiB": driver, "worker MiB": max(workers, default=0)}
        self._before = now

    def costs(self, **more: float) -> dict[str, Any]:
        steps = self._steps.values()
        sums = {key: sum(each[key] for each in steps) for key in self._before}
        peaks = {key: max(each[key] for each in steps) for key in ("driver MiB", "worker MiB")}
        return {"total": sums | peaks | more, "steps": self._steps}


@contextlib.contextmanager
def _workers(case: Case) -> Iterator[list[int]]:
    """Starts the case's, if it has any, and gives their process ids."""
    import distributed

    if not case.workers:
        yield []
        return
    with distributed.Client(
        n_workers=case.workers,
        threads_per_worker=1,
        memory_limit=case.memory,
        dashboard_address=None,
    ) as client:
        yield list(client.run(os.getpid).values())


def run_peer(case: Case, folder: Path) -> Measured:
    peer = getattr(peers, str(case.peer))
    named = np.load(folder / "named.npy") if case.names_from else np.empty((0, 2), int)
    x = folder / "table.parquet" if case.file else np.load(folder / "x.npy")
    head = folder / "head.parquet" if case.file else x[:WARM_UP]
    n_classes = len(np.unique(np.load(folder / "y.npy")))
    peer(head, named % WARM_UP, n_classes)  # about rows that the head has
    started = time.perf_counter()
    labels = peer(x, named, n_classes)
    total = {"seconds": time.perf_counter() - started, "driver MiB": peak_bytes() / _MIB}
    return labels, {"total": total, "steps": {}}


def run_command(case: Case, folder: Path) -> Measured:
    """The second run counts, since the first may compile."""
    triplets = np.load(folder / "triplets.npy")[: case.triplets]
    np.savetxt(folder / "triplets.csv", triplets, "%d", ",", header="a,b,c", comments="")
    arguments = f"run x.npy --triplets triplets.csv --labels labels.csv --workers {case.workers}"
    for _ in range(2):
        started = time.perf_counter()
        command = [sys.executable, "-m", "relcon_dask", *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
    total = {"seconds": time.perf_counter() - started}
    labels = np.loadtxt(folder / "labels.csv", int, delimiter=",", skiprows=1, usecols=1)
    return labels, {"total": total, "steps": {}}


def _interview(
    file: Path, y: np.ndarray, store: Path, lap: Callable[[str], None]
) -> tuple[np.ndarray, list[int]]:
    """A simulated analyst names rows by their class. Gives the labels, and those rows."""
    from relcon_dask import RelCon

    talk, named = RelCon(id_column="id", store=store).interview(file, ["name"]), []
    talk.ask()
    lap("first question")
    for count, finish in (60, "Finish"), (10, "second Finish"):
        for _ in range(count):
            question = talk.ask()
            named.append(question.rows[0])
            talk.tell(question, f"segment {y[named[-1]]}")
        lap(f"{count} names")
        labels = talk.finish().labels_
        lap(finish)
    return labels, named


def run_interview(case: Case, folder: Path, scratch: Path) -> Measured:
    y = np.load(folder / "y.npy")
    with _workers(case) as pids:
        _interview(folder / "head.parquet", y, scratch / "warm-up", lambda step: None)
        meter = Meter(pids)
        labels, named = _interview(folder / "table.parquet", y, scratch / "store", meter.lap)
    np.save(folder / "named.npy", np.c_[named, y[named] - 1])  # from 0, as labels are
    return labels, meter.costs()


def run_fit(case: Case, folder: Path, store: Path, doomed: bool) -> Measured:
    import pandas as pd
    import zarr

    from relcon_dask import RelCon
    from relcon_dask.progress import Progress, reported_to

    class Laps(Progress):
        def advance(self, stage: str, done: int, total: int | None) -> None:
            if doomed and stage == "kernel" and 2 * done >= (total or 0):
                os.killpg(0, signal.SIGKILL)

        def finish(self, stage: str, seconds: float, outcome: str) -> None:
            meter.lap(stage)

    triplets, few = np.load(folder / "triplets.npy")[: case.triplets], np.arange(60).reshape(-1, 3)
    if case.file:
        x, head = folder / "table.parquet", folder / "head.parquet"
        triplets, few = np.char.mod("C%d", triplets), np.char.mod("C%d", few)
    elif (folder / "x.parquet").exists():
        x = pd.read_parquet(folder / "x.parquet")
        head = x[:WARM_UP]
    else:
        x = folder / "x.zarr" if case.workers else np.load(folder / "x.npy")
        head = zarr.open_array(folder / "x.zarr")[:WARM_UP]
    model = RelCon(id_column="id" if case.file else None)
    with _workers(case) as pids:
        model.fit(head, triplets=few if case.triplets else None)
        model.set_params(store=store if case.workers else None, **case.settings)
        meter = Meter(pids)
        with reported_to(Laps()):
            labels = model.fit_predict(x, triplets=triplets)
        meter.lap("labels_")
    kept = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    return labels, meter.costs(recall=model.recall_, store_GB=kept / 1e9)


def main(name: str, data: str, scratch: str, doomed: str = "") -> None:
    """If `doomed`, it kills its process group halfway."""
    case, folder = CASES[name], Path(data)
    if case.peer:
        labels, costs = run_peer(case, folder)
    elif case.mode == "command":
        labels, costs = run_command(case, folder)
    elif case.mode == "interview":
        labels, costs = run_interview(case, folder, Path(scratch))
    else:
        labels, costs = run_fit(case, folder, Path(scratch, "store"), bool(doomed))
    np.save(folder / f"labels-{name}.npy", labels.astype(np.int32))
    print(json.dumps(costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
