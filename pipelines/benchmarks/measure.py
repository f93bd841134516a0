"""One case in this process, a fresh one so that the peak memory is its own (on Linux)."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.benchmarks import peers
from pipelines.benchmarks.cases import CASES, WARM_UP, Case

_COUNTERS = "seconds", "cpu", "read", "alone"
_NEW_ROWS = 2**17  # that a whole job predicts


def peak_bytes(pid: int | str = "self") -> int:
    """Unlike getrusage, this leaves out the parent's peak."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


class Meter:
    """Each stage's time, and what it made this process and the workers read, compute and hold."""

    def __init__(self, client: Any) -> None:
        """`client` is that of a local cluster, or None."""
        import psutil

        from pipelines.benchmarks.alone import Alone

        workers = client.run(os.getpid).values() if client else []
        self.processes = [psutil.Process(pid) for pid in (os.getpid(), *workers)]
        self.alone = Alone(self.processes[1:])
        if client:
            client.cluster.scheduler.add_plugin(self.alone)
        self.stages: dict[str, dict[str, float]] = {}
        self.before = self._counters()

    def _counters(self) -> np.ndarray:
        read = sum(process.io_counters().read_chars for process in self.processes)
        cpu = sum(sum(process.cpu_times()[:2]) for process in self.processes)
        return np.array([time.perf_counter(), cpu, read, self.alone.seconds])

    def lap(self, stage: str) -> None:
        driver, *workers = (peak_bytes(process.pid) for process in self.processes)
        for process in self.processes:
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # its peak starts afresh
        spent, self.before = (now := self._counters()) - self.before, now
        self.stages[stage] = dict(zip(_COUNTERS, spent.tolist(), strict=True))
        self.stages[stage] |= {"driver": driver, "worker": max(workers, default=0)}

    def totals(self) -> dict:
        laps = self.stages.values()
        sums = {key: sum(lap[key] for lap in laps) for key in _COUNTERS}
        peaks = {key: max(lap[key] for lap in laps) for key in ("driver", "worker")}
        return sums | peaks


def _cluster(case: Case) -> contextlib.AbstractContextManager[Any]:
    """Gives a client, or None for a case on threads."""
    import distributed

    if not case.workers:
        return contextlib.nullcontext()
    return distributed.Client(
        n_workers=case.workers,
        threads_per_worker=1,
        memory_limit=case.memory,
        dashboard_address="127.0.0.1:0",
    )


def run_peer(case: Case, folder: Path, triplets: np.ndarray) -> tuple[np.ndarray, dict]:
    peer = getattr(peers, str(case.peer))
    answers = np.load(folder / "named.npy") if case.names_from else triplets
    if case.file:
        x, head = folder / "table.parquet", folder / "head.parquet"
    else:
        x = np.load(folder / "x.npy")
        head = x[:WARM_UP]
    n_classes = len(np.unique(np.load(folder / "y.npy")))
    if case.peer != "dense":
        peer(head, answers % WARM_UP, n_classes, **case.settings)  # about rows that the head has
    started = time.perf_counter()
    labels = peer(x, answers, n_classes, **case.settings)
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


def _interview(
    file: Path, y: np.ndarray, store: str, lap: Callable[[str], None]
) -> tuple[Any, np.ndarray, list[int]]:
    """A simulated analyst names rows by their class. Gives the model, its labels and those rows."""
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
        model = talk.finish()
        labels = model.labels_
        lap(finish)
    return model, labels, named


def run_interview(case: Case, folder: Path, store: str) -> tuple[np.ndarray, dict]:
    import pyarrow.parquet as pq

    file, y = folder / "table.parquet", np.load(folder / "y.npy")
    with _cluster(case) as client:
        _interview(folder / "head.parquet", y, f"{store}-warm-up", lambda step: None)
        meter = Meter(client)
        model, labels, named = _interview(file, y, store, meter.lap)
        if case.mode == "job":
            for name in "labels.csv", "report.html":
                model.export(Path(store).with_name("results"), [name])
                meter.lap(f"write `{name}`")
            new = next(pq.ParquetFile(file).iter_batches(_NEW_ROWS)).to_pandas()
            model.predict(new)
            meter.lap(f"predict {len(new):,} rows")
    np.save(folder / "named.npy", np.c_[named, y[named] - 1])  # from 0, as labels are
    return labels, meter.totals() | {"steps": meter.stages}


def run_product(case: Case, folder: Path, store: str, doomed: bool) -> tuple[np.ndarray, dict]:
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

    settings, more = case.settings, np.load(folder / "triplets.npy")
    some = np.arange(60).reshape(-1, 3)
    if case.file:
        x, head = folder / "table.parquet", folder / "head.parquet"
        settings = settings | {"id_column": "id"}
        more, some = np.char.mod("C%d", more), np.char.mod("C%d", some)
    elif (folder / "x.parquet").exists():
        x = pd.read_parquet(folder / "x.parquet")
        head = x[:WARM_UP]
    else:
        x = folder / "x.zarr" if case.workers else np.load(folder / "x.npy")
        head = zarr.open_array(folder / "x.zarr")[: 300 if "method" in case.settings else WARM_UP]
    model = RelCon(**settings)
    triplets = more[: case.triplets] if case.triplets else None
    if case.stored:
        model.set_params(store=store)
    with _cluster(case) as client:
        if case.mode != "cold":
            warm_up = RelCon(**settings | {"n_clusters": None})
            warm_up.fit(head, triplets=some if case.triplets else None)
        if case.mode == "again":
            model.fit(x, triplets=triplets)
            triplets = more[: case.triplets + 10]

        meter = Meter(client)
        with reported_to(Laps()):
            model.fit(x, triplets=triplets)
        meter.lap("labels_")
        table = open_table(x, id_column=model.id_column)
        answers = read_answers(table, triplets=triplets)
        with active_runtime() as runtime:
            plan = driver.plan_fit(table, answers, model.get_params(), runtime.resources())
    planned = {"driver": plan.driver_bytes, "worker": plan.worker_bytes, "seconds": plan.seconds}
    kept = sum(file.stat().st_size for file in Path(store).rglob("*") if file.is_file())
    found = {"stages": meter.stages, "plan": planned, "recall": model.recall_, "store": kept}
    return model.labels_, meter.totals() | found


def main(name: str, folder: str, store: str, doomed: str = "") -> None:
    """If `doomed`, it kills its process group halfway."""
    case = CASES[name]
    if case.peer or case.mode == "command":
        triplets = np.load(Path(folder, "triplets.npy"))[: case.triplets]
        labels, result = (run_peer if case.peer else run_command)(case, Path(folder), triplets)
    elif case.mode in ("interview", "job"):
        labels, result = run_interview(case, Path(folder), store)
    else:
        labels, result = run_product(case, Path(folder), store, bool(doomed))
    np.save(Path(folder, f"labels-{name}.npy"), labels.astype(np.int32))
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
