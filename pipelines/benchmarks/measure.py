"""One case in this process, which is fresh so that its peak memory is the case's own."""

import contextlib
import json
import logging
import resource
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from pipelines.benchmarks import peers
from pipelines.benchmarks.cases import CASES, Case

_WARM_UP = 9000  # rows: enough for every kernel, ours and the peers', to be compiled


def peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # Linux's getrusage would count the parent's peak too
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run_peer(case: Case, folder: Path, triplets: np.ndarray) -> tuple[np.ndarray, dict]:
    peer, x = getattr(peers, str(case.peer)), np.load(folder / "x.npy")
    n_classes = len(np.unique(np.load(folder / "y.npy")))
    if case.peer != "dense":
        peer(x[:_WARM_UP], triplets, n_classes, **case.settings)
    started = time.perf_counter()
    labels = peer(x, triplets, n_classes, **case.settings)
    return labels, {"seconds": time.perf_counter() - started, "driver": peak_bytes()}


class _Stages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.seconds: dict[str, float] = {}
        self.last = time.perf_counter()

    def emit(self, record: logging.LogRecord) -> None:
        if " in %.2f s" in record.msg:
            now = time.perf_counter()
            self.seconds[record.args[0]], self.last = round(now - self.last, 2), now


def run_product(case: Case, folder: Path, triplets: np.ndarray) -> tuple[np.ndarray, dict]:
    import dask.utils
    import distributed
    import zarr

    from relcon_dask import RelCon, driver
    from relcon_dask.inputs import open_table, read_answers
    from relcon_dask.runtime import active_runtime

    x = folder / "x.zarr" if case.workers else np.load(folder / "x.npy")
    model, more, triplets = RelCon(**case.settings), triplets, triplets[: case.triplets]
    with contextlib.ExitStack() as stack:
        if case.stored:
            model.set_params(store=stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        if case.workers:
            client = stack.enter_context(
                distributed.Client(
                    n_workers=case.workers,
                    threads_per_worker=1,
                    memory_limit=case.memory,
                    dashboard_address="127.0.0.1:0",
                )
            )
        if case.mode != "cold":
            head = zarr.open_array(folder / "x.zarr")[
                : 300 if "method" in case.settings else _WARM_UP
            ]
            RelCon(**case.settings).fit(head[:, :40], triplets=np.arange(60).reshape(-1, 3))
        if case.mode == "again":
            model.fit(x, triplets=triplets)
            triplets = more[: case.triplets + 10]

        stages, logger = _Stages(), logging.getLogger("relcon_dask")
        logger.addHandler(stages)
        logger.setLevel(logging.INFO)
        stream = stack.enter_context(distributed.get_task_stream()) if case.workers else None
        started, cpu = time.perf_counter(), time.process_time()
        model.fit(x, triplets=triplets)
        result = {"seconds": time.perf_counter() - started, "driver_cpu": time.process_time() - cpu}

        result |= {"stages": stages.seconds, "recall": model.recall_, "driver": peak_bytes()}
        if case.workers:
            result["workers"] = list(client.run(peak_bytes).values())
        table = open_table(x)
        answers = read_answers(table, triplets=triplets)[0]
        with active_runtime() as runtime:
            plan = driver.plan_fit(table, answers, model.get_params(), runtime.resources())
    if stream is not None:
        places = defaultdict(set)
        for task in stream.data:
            places[dask.utils.key_split(task["key"])].add(task["worker"])
        result["spread"] = [name for name, seen in places.items() if len(seen) == case.workers]
    planned = {"driver": plan.driver_bytes, "worker": plan.worker_bytes, "seconds": plan.seconds}
    return model.labels_, result | {"plan": planned}


def main(name: str, folder: str) -> None:
    case, triplets = CASES[name], np.load(Path(folder, "triplets.npy"))
    if case.peer:
        labels, result = run_peer(case, Path(folder), triplets[: case.triplets])
    else:
        labels, result = run_product(case, Path(folder), triplets)
    np.save(Path(folder, f"labels-{name}.npy"), labels)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
