"""What each short cut around a library saves: `PYTHONPATH=. python tests/measure_shortcuts.py`.

Fits with and without it take turns, on two workers. A figure is the least CPU time of all the
processes together, which other work on the machine disturbs less than it does the clock.
"""

import contextlib
import sys
from pathlib import Path
from unittest import mock

import distributed
import numpy as np
import psutil

from pipelines.benchmarks.cases import PAPER, Case
from pipelines.benchmarks.data import prepare
from relcon_dask import RelCon
from relcon_dask.runtime import workers
from relcon_dask.store import backends, chunks

TURNS = 3


def nothing(*_):
    return None


def _read_chunks(directly):
    backends.read_chunk = chunks.read_chunk if directly else nothing


@contextlib.contextmanager
def zarr_alone(client):
    client.run(_read_chunks, False)
    yield
    client.run(_read_chunks, True)


def tasks_alone(client):
    return mock.patch.object(workers, "_QUICK", 0)


SHORTCUTS = {
    "chunks": (Case("curved", 12_000, settings=PAPER, memory="640MiB"), zarr_alone),
    "broadcasts": (Case("curved", 5000, settings=PAPER), tasks_alone),
}


def cpu_seconds():
    driver = psutil.Process()
    return sum(sum(p.cpu_times()[:2]) for p in [driver, *driver.children(recursive=True)])


def measure(case, without):
    folder = prepare(case, Path("out/benchmarks"), None)

    def fit(context):
        with context:
            before = cpu_seconds()
            triplets = np.load(folder / "triplets.npy")[: case.triplets]
            RelCon(**case.settings).fit(folder / "x.zarr", triplets=triplets)
            return cpu_seconds() - before

    with distributed.Client(
        n_workers=2, threads_per_worker=1, memory_limit=case.memory, dashboard_address="127.0.0.1:0"
    ) as client:
        turns = [(fit(contextlib.nullcontext()), fit(without(client))) for _ in range(TURNS)]
    return np.min(turns, axis=0)


if __name__ == "__main__":
    for name in sys.argv[1:] or SHORTCUTS:
        kept, dropped = measure(*SHORTCUTS[name])
        print(f"{name}: {kept:.1f} s, and {dropped:.1f} s without ({dropped / kept - 1:+.0%})")
