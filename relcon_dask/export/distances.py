"""D̃ as an n × n Zarr array in row order, for clustering tools that take a distance matrix."""

import contextlib
import os
from collections.abc import Callable
from functools import partial

import numpy as np
import zarr

from relcon_dask.errors import StoreError
from relcon_dask.numerics.distances import Points
from relcon_dask.numerics.neighborhoods import modified_distances
from relcon_dask.results import Run
from relcon_dask.stages.features import Features
from relcon_dask.stages.lookup import extended
from relcon_dask.stages.space import Space
from relcon_dask.store import Parts
from relcon_dask.store.backends import Folder

Located = tuple[Points, np.ndarray]  # some rows, and their v-features
_SIDE = 1024
_MARK = "relcon_dask_distances"


def check_target(path: str | os.PathLike[str]) -> Folder:
    """Refuse a path that holds anything but an earlier export."""
    target = Folder(path)
    with target.explained("open"):
        if not target.files.isfile(target.url) and not target.children():
            return target
        with contextlib.suppress(
            FileNotFoundError, NotADirectoryError, FileExistsError, ValueError
        ):
            if _MARK in zarr.open_array(target.url, mode="r", zarr_format=3).attrs:
                return target
    raise StoreError(
        f"{target.url} holds other files. Give a new or empty folder for the distances."
    )


def write_distances(run: Run, path: str | os.PathLike[str]) -> None:
    target, n = check_target(path), run.n_rows
    alpha, load = run["neighbors"].number("alpha"), partial(_of_points, run.space, run.features)
    if run.is_of_sample:
        load = partial(_of_rows, run["labels"]["x"], run.space, run.features)
    with run.runtime() as runtime, runtime.span("distances"):
        _create(target, n, run["points"]["x"].dtype)
        strips = [(start, n, load, alpha, target) for start in range(0, n, _SIDE)]
        runtime.map("distances", _strip, strips, lambda: None)


def _of_points(space: Space, features: Features, rows: np.ndarray) -> Located:
    points = space.points["point_of_row"].take(rows)
    return space.locate(space.points["x"].take(points).astype(np.float64)), features.take(points)


def _of_rows(x: Parts, space: Space, features: Features, rows: np.ndarray) -> Located:
    own = x.take(rows)
    vectors = extended(space.points, features.eigenpairs["vectors"].whole(), own)
    return space.locate(own.astype(np.float64)), features.of(vectors)


def _create(target: Folder, n: int, dtype: str) -> None:
    target.remove("")
    with target.explained("write to"):
        zarr.create_array(
            target.url,
            shape=(n, n),
            chunks=(min(n, _SIDE),) * 2,
            dtype=dtype,
            fill_value=np.nan,  # so that a tile that was never written cannot pass for distances
            compressors=None,
            dimension_names=["row", "other_row"],
            chunk_key_encoding={"name": "default", "separator": "."},
            attributes={_MARK: True},
        )


def _strip(
    start: int, n: int, load: Callable[[np.ndarray], Located], alpha: float, target: Folder
) -> None:
    """Write the tiles from the diagonal on, and their mirror images: D̃ is exactly symmetric."""
    rows = slice(start, min(start + _SIDE, n))
    own, own_v = load(np.r_[rows])
    for other in range(start, n, _SIDE):
        columns = slice(other, min(other + _SIDE, n))
        theirs, their_v = load(np.r_[columns])
        tile = modified_distances(own, theirs, own_v, their_v, alpha)
        if other == start:
            tile = np.minimum(tile, tile.T)
        else:
            target.write("", (columns, rows), tile.T)
        target.write("", (rows, columns), tile)
