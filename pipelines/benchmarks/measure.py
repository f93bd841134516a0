"""One case in this process, a fresh one so that the peak memory is its own (on Linux)."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from pipelines.benchmarks import peers
from pipelines.benchmarks.cases import CASES, Case

_WARM_UP = 9000  # rows: enough for every kernel, ours and the peers', to be compiled


def peak_bytes(pid: int | str = "self") -> int:
    """Unlike getrusage, this leaves out the parent's peak."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


class Meter:
    """Each stage's time, and what it made this process and the workers read, compute and hold."""

    def __init__(self, workers: list[int]) -> None:
        import psutil

        self.processes = [psutil.Process(pid) for pid in (os.getpid(), *workers)]
        self.stages: dict[str, dict[str, float]] = {}
        self.before = self._counters()

    def _counters(self) -> np.ndarray:
        read = sum(process.io_counters().read_chars for process in self.processes)
        cpu = sum(sum(process.cpu_times()[:2]) for process in self.processes)
        return np.array([time.perf_counter(), cpu, read])

    def lap(self, stage: str) -> None:
        driver, *workers = (peak_bytes(process.pid) for process in self.processes)
        for process in self.processes:
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # its peak starts afresh
        spent, self.before = (now := self._counters()) - self.before, now
        self.stages[stage] = dict(zip(("seconds", "cpu", "read"), spent.tolist(), strict=True))
        self.stages[stage] |= {"driver": driver, "worker": max(workers, default=0)}

    def totals(self) -> dict:
        laps = self.stages.values()
        sums = {key: sum(lap[key] for lap in laps) for key in ("seconds", "cpu", "read")}
        peaks = {key: max(lap[key] for lap in laps) for key in ("driver", "worker")}
        return sums | peaks | {"stages": self.stages}


def run_peer(case: Case, folder: Path, triplets: np.ndarray) -> tuple[np.ndarray, dict]:
    peer, x = getattr(peers, str(case.peer)), np.load(folder / "x.npy")
    n_classes = len(np.unique(np.load(folder / "y.npy")))
    if case.peer != "dense":
        peer(x[:_WARM_UP], triplets, n_classes, **case.settings)
    started = time.perf_counter()
    labels = peer(x, triplets, n_classes, **case.settings)
    return labels, {"seconds": time.perf_counter() - started, "driver": peak_bytes()}


def run_command(case: Case, folder: Path, triplets: np.ndarray) -> tuple[np.ndarray, dict]:
    """The second run counts, since the first may compile."""
    np.savetxt(folder / "triplets.csv", triplets, "%d", ",", header="a,b,c", comments="")
    arguments = f"run x.npy --triplets triplets.csv --labels labels.csv --workers {case.workers}"
    for _ in range(2):
        started = time.perf_counter()
        command = [sys.executable, "-m", "relcon_dask", *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - started
    labels = np.loadtxt(folder / "labels.csv", int, delimiter=",", skiprows=1, usecols=1)
    return labels, {"seconds": seconds}


def run_product(case: Case, folder: Path, store: str, doomed: bool) -> tuple[np.ndarray, dict]:
    import distributed
    import pandas as pd
    import zarr

    from relcon_dask import RelCon, driver
    from relcon_dask.answers import read_answers
    from relcon_dask.progress import Progress, reported_to
    from relcon_dask.runtime import active_runtime
    from relcon_dask.tables import open_table

    class Laps(Progress):
        def advance(self, stage: str, done: int, total: int | None) -> None:
            if doomed and stage == "kernel" and 2 * done >= (total or 0):
                os.killpg(0, signal.SIGKILL)

        def finish(self, stage: str, seconds: float, outcome: str) -> None:
            meter.lap(stage)
            print(f"{stage}: {outcome} in {seconds:.1f} s", file=sys.stderr, flush=True)

    if (folder / "x.parquet").exists():
        x = pd.read_parquet(folder / "x.parquet")
        head = x[:_WARM_UP]
    else:
        x = folder / "x.zarr" if case.workers else np.load(folder / "x.npy")
        head = zarr.open_array(folder / "x.zarr")[: 300 if "method" in case.settings else _WARM_UP]
    model, more = RelCon(**case.settings), np.load(folder / "triplets.npy")
    triplets, workers = more[: case.triplets] if case.triplets else None, []
    with contextlib.ExitStack() as stack:
        if case.stored:
            model.set_params(store=store)
        if case.workers:
            client = stack.enter_context(
                distributed.Client(
                    n_workers=case.workers,
                    threads_per_worker=1,
                    memory_limit=case.memory,
                    dashboard_address="127.0.0.1:0",
                )
            )
            workers = list(client.run(os.getpid).values())
        if case.mode != "cold":
            some = np.arange(60).reshape(-1, 3) if case.triplets else None
            RelCon(**case.settings | {"n_clusters": None}).fit(head, triplets=some)
        if case.mode == "again":
            model.fit(x, triplets=triplets)
            triplets = more[: case.triplets + 10]

        meter = Meter(workers)
        with reported_to(Laps()):
            model.fit(x, triplets=triplets)
        meter.lap("labels_")
        table = open_table(x)
        answers = read_answers(table, triplets=triplets)
        with active_runtime() as runtime:
            plan = driver.plan_fit(table, answers, model.get_params(), runtime.resources())
    planned = {"driver": plan.driver_bytes, "worker": plan.worker_bytes, "seconds": plan.seconds}
    kept = sum(file.stat().st_size for file in Path(store).rglob("*") if file.is_file())
    return model.labels_, meter.totals() | {"plan": planned, "recall": model.recall_, "store": kept}


def main(name: str, folder: str, store: str, doomed: str = "") -> None:
    """If `doomed`, it kills its process group halfway."""
    case = CASES[name]
    if case.peer or case.mode == "command":
        triplets = np.load(Path(folder, "triplets.npy"))[: case.triplets]
        labels, result = (run_peer if case.peer else run_command)(case, Path(folder), triplets)
    else:
        labels, result = run_product(case, Path(folder), store, bool(doomed))
    np.save(Path(folder, f"labels-{name}.npy"), labels.astype(np.int32))
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
