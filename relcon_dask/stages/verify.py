"""Find what is missing or damaged in a finished stage, by reading all of it."""

from typing import NamedTuple

from relcon_dask.runtime import Runtime
from relcon_dask.stages.work import damaged_pieces
from relcon_dask.store import Store
from relcon_dask.store.stage import stage_path


class Finding(NamedTuple):
    stage: str
    pieces: int  # how many were read
    damaged: dict[str, list[int]]  # by path; no pieces are listed if a stage's own record is lost


def verify_stage(runtime: Runtime, store: Store, name: str, fingerprint: str) -> Finding:
    stage = store.find(name, fingerprint)
    if stage is None or not stage.sealed:
        return Finding(name, 0, {stage_path(name, fingerprint): []})
    arrays = stage.arrays()
    found = zip(arrays, damaged_pieces(runtime, name, arrays), strict=True)
    damaged = {array.path: sorted(pieces) for array, pieces in found if pieces}
    return Finding(name, sum(array.pieces for array in arrays), damaged)
