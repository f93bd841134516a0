"""Find what is missing or damaged in a finished run, by reading all of it."""

from collections.abc import Iterator
from typing import NamedTuple

from relcon_dask.results import Run
from relcon_dask.runtime import Runtime
from relcon_dask.stages.work import damaged_pieces
from relcon_dask.store import Store
from relcon_dask.store.stage import stage_path


class StageCheck(NamedTuple):
    stage: str
    pieces: int  # how many were read
    damaged: dict[str, list[int]]  # by path; no pieces are listed if a stage's own record is lost


def verify(run: Run) -> Iterator[StageCheck]:
    with run.runtime() as runtime:
        for name, fingerprint in run.record["stages"].items():
            yield _verify_stage(runtime, run.store, name, fingerprint)


def _verify_stage(runtime: Runtime, store: Store, name: str, fingerprint: str) -> StageCheck:
    stage = store.find(name, fingerprint)
    if stage is None or not stage.sealed:
        return StageCheck(name, 0, {stage_path(name, fingerprint): []})
    arrays = stage.arrays()
    found = zip(arrays, damaged_pieces(runtime, name, arrays), strict=True)
    damaged = {array.path: sorted(pieces) for array, pieces in found if pieces}
    return StageCheck(name, sum(array.pieces for array in arrays), damaged)
