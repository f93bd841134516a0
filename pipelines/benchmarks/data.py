"""Each case's rows, classes and simulated triplets, written once and outside the timing."""

from pathlib import Path

import numpy as np
import zarr

from pipelines.benchmarks.cases import Case
from pipelines.quality import analyst, generators

_BLOCK = 5000


def prepare(case: Case, scratch: Path, public: Path | None) -> Path | None:
    """A folder with x.zarr or x.npy, y.npy and triplets.npy; None if the public set is absent."""
    folder = scratch / f"{case.data}-{case.rows}"
    if (folder / "triplets.npy").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    if case.data == "customers":
        y = _customers(folder / "x.zarr", case.rows)
    else:
        if case.data in _GENERATORS:
            x, y = _GENERATORS[case.data](case.rows)
        elif public is not None and (public / f"{case.data}.npz").exists():
            with np.load(public / f"{case.data}.npz") as file:
                order = np.random.default_rng(0).permutation(len(file["y"]))
                x, y = file["X"][order], file["y"][order]
        else:
            return None
        np.save(folder / "x.npy", x)
        zarr.create_array(folder / "x.zarr", data=x, chunks=(2**15, x.shape[1]), overwrite=True)
    np.save(folder / "y.npy", y)
    np.save(folder / "triplets.npy", analyst.clean(y, y, np.random.default_rng(0), 3010))
    return folder


def _plane(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Thirty round groups on a jittered grid, whose edges touch."""
    rng = np.random.default_rng(0)
    centres = 7 * np.mgrid[:6, :5].reshape(2, -1).T + rng.uniform(-0.7, 0.7, (30, 2))
    y = rng.integers(30, size=n)
    return (centres[y] + rng.normal(size=(n, 2))).astype(np.float32), y + 1


def _customers(path: Path, n: int, columns: int = 1500) -> np.ndarray:
    """As `generators.customers`, a block at a time: five segments in 20 of the columns."""
    rng = np.random.default_rng(0)
    means, classes = [], []
    for groups, width, gap in (5, 20, 8.0), (4, 100, 12.0):
        means.append(np.linalg.qr(rng.normal(size=(width, width)))[0][:groups] * gap / np.sqrt(2))
        classes.append(rng.integers(groups, size=n))
    spread = np.sqrt(1 + np.r_[means[0].var(axis=0), means[1].var(axis=0)])
    order = rng.permutation(columns)
    x = zarr.create_array(
        path, shape=(n, columns), chunks=(_BLOCK, columns), dtype="float32", overwrite=True
    )
    for start in range(0, n, _BLOCK):
        rows = slice(start, min(start + _BLOCK, n))
        block = rng.standard_normal((rows.stop - start, columns), np.float32)
        block[:, :120] += np.hstack([m[y[rows]] for m, y in zip(means, classes, strict=True)])
        block[:, :120] /= spread
        x[rows] = block[:, order]
    return classes[0] + 1


_GENERATORS = {"curved": generators.curved, "plane": _plane}
