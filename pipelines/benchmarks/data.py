"""Each case's rows, classes and simulated triplets, written once and outside the timing."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zarr

from pipelines.benchmarks.cases import WARM_UP, Case
from pipelines.quality import generators
from pipelines.quality.real_sets import CUSTOMERS, embedded_texts

_PART = 2**20  # rows that are made at a time, and that pandas puts in a Parquet row group
_TRIPLETS = 100_000


def prepare(case: Case, scratch: Path, public: Path | None) -> Path:
    """A folder with the rows, y.npy and triplets.npy.

    The rows are in x.parquet, or else in x.zarr and, unless they are too many, in x.npy.
    For a case with a `file` they are in table.parquet, and the first of them in head.parquet.
    """
    folder = scratch / f"{case.data}-{case.rows}{'-file' if case.file else ''}"
    if (folder / "triplets.npy").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    if case.data == "curved" and case.rows > _PART:
        y = _long(folder / "x.zarr", case.rows)
        if case.file:
            _write_files(zarr.open_array(folder / "x.zarr"), folder)
            shutil.rmtree(folder / "x.zarr")
    else:
        if case.data in _GENERATORS:
            x, y = _GENERATORS[case.data](case.rows)
        elif public is None:
            raise FileNotFoundError("it is made from public data, so give --data.")
        else:
            x, y = _FROM_PUBLIC[case.data](case.rows, public)
        if case.file:
            _write_files(x, folder)
        elif isinstance(x, pd.DataFrame):
            x.to_parquet(folder / "x.parquet")
        else:
            np.save(folder / "x.npy", x)
            zarr.create_array(folder / "x.zarr", data=x, chunks=(2**15, x.shape[1]), overwrite=True)
    np.save(folder / "y.npy", y.astype(np.int16))
    np.save(folder / "triplets.npy", _picked(y))
    return folder


def _write_files(x: np.ndarray | zarr.Array | pd.DataFrame, folder: Path) -> None:
    """As pandas would write them, but a row group at a time. Row 7 has the id "C7"."""

    def part(start: int, count: int) -> pa.Table:
        frame = pd.DataFrame(x[start : start + count], copy=False).rename(columns=str)
        ids = pa.array([f"C{start + row}" for row in range(len(frame))])
        return pa.Table.from_pandas(frame, preserve_index=False).append_column("id", ids)

    pq.write_table(head := part(0, WARM_UP), folder / "head.parquet")
    with pq.ParquetWriter(folder / "table.parquet", head.schema) as writer:
        for start in range(0, x.shape[0], _PART):
            writer.write_table(part(start, _PART))


def _picked(y: np.ndarray) -> np.ndarray:
    """Triplets in which a and b share a class, and c is of another."""
    rng, order, sizes = np.random.default_rng(0), np.argsort(y, kind="stable"), np.bincount(y)
    a, c = rng.integers(len(y), size=(2, 2 * _TRIPLETS))
    b = order[np.cumsum(sizes)[y[a] - 1] + rng.integers(sizes[y[a]])]
    return np.c_[a, b, c][(a != b) & (y[a] != y[c])][:_TRIPLETS]


def _long(path: Path, n: int) -> np.ndarray:
    x = zarr.create_array(path, shape=(n, 32), chunks=(2**15, 32), dtype="float32", overwrite=True)
    y = np.empty(n, np.int16)
    for part, start in enumerate(range(0, n, _PART)):
        rows = slice(start, min(start + _PART, n))
        x[rows], y[rows] = generators.curved(rows.stop - start, part=part)
    return y


def _blobs(count: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Round groups in 16 columns, far apart."""
    rng = np.random.default_rng(0)
    centres, y = 10 * rng.normal(size=(count, 16)), rng.integers(count, size=n)
    return (centres[y] + rng.normal(size=(n, 16))).astype(np.float32), y + 1


def _families(count: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Families of 20 correlated columns, on all scales. Two families decide four segments."""
    rng = np.random.default_rng(0)
    y, families = rng.integers(4, size=n), rng.standard_normal((n, count), np.float32)
    families[:, 37] += 4 * (y % 2)
    families[:, 71] += 4 * (y // 2)
    x = np.repeat(families / families.std(axis=0), 20, axis=1)
    x += 0.7 * rng.standard_normal(x.shape, np.float32)
    x *= rng.lognormal(0, 2, x.shape[1]).astype(np.float32)
    return x, y + 1


def _noise(n: int) -> tuple[np.ndarray, np.ndarray]:
    """One Gaussian in 50 columns, where no cell of the search is much nearer than the next."""
    return np.random.default_rng(0).standard_normal((n, 50), np.float32), np.ones(n, int)


def _texts(n: int, public: Path) -> tuple[np.ndarray, np.ndarray]:
    """Noisy blends of the embeddings of three sentences on one of 247 topics."""
    files = [public / f"{name}.parquet" for name in ("clinc", "banking77", "stackoverflow")]
    sets = [embedded_texts(file, "class") for file in files]
    x, y = np.concatenate([x for x, _ in sets]), np.empty(0, np.int64)
    for _, classes in sets:
        y = np.r_[y, classes + y.max(initial=0)]
    rng, order, sizes = np.random.default_rng(0), np.argsort(y), np.bincount(y)
    topics = rng.choice(y, n)
    out = 0.02 * rng.standard_normal((n, x.shape[1]), np.float32)
    for share in rng.dirichlet(np.ones(3), n).astype(np.float32).T:
        out += share[:, None] * x[order[np.cumsum(sizes)[topics - 1] + rng.integers(sizes[topics])]]
    return out / np.linalg.norm(out, axis=1, keepdims=True), topics


def _telco(n: int, public: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Telco's rows again and again, with 3% of the cells swapped and the numbers blurred."""
    source, rng = pd.read_parquet(public / "telco.parquet"), np.random.default_rng(0)
    drawn, frame = rng.integers(len(source), size=n), pd.DataFrame()
    for name, column in source.items():
        taken = np.where(rng.random(n) < 0.03, rng.integers(len(source), size=n), drawn)
        frame[name] = column.iloc[taken].reset_index(drop=True)
        if column.dtype.kind == "f":
            frame[name] *= rng.normal(1, 0.05, n)
    return frame, frame.groupby(CUSTOMERS["telco_service"][1](frame)).ngroup().to_numpy() + 1


def mixed_customers(n: int) -> tuple[pa.Table, np.ndarray]:
    """With their six segments. The ids are in no order, and one column has gaps."""
    rng = np.random.default_rng(0)
    segment = rng.integers(6, size=n)
    measures = rng.normal(0, 3, (6, 8))[segment] + rng.normal(size=(n, 8))
    columns = {
        "id": rng.permutation(n) + 10**9,
        **{f"measure_{j}": measures[:, j].round(4) for j in range(8)},
        "spend": pa.array(rng.lognormal(5, 1, n).round(2), mask=rng.random(n) < 0.05),
        "calls": rng.poisson(20, n),
        "plan": rng.choice(["basic", "family", "gold", "standard"], n),
        "active": rng.random(n) < 0.5,
        "joined": np.datetime64("2015-01-01") + rng.integers(3650, size=n),
    }
    return pa.table(columns), segment


_GENERATORS = {
    "curved": generators.curved,
    "200-blobs": partial(_blobs, 200),
    "2000-blobs": partial(_blobs, 2000),
    "100-families": partial(_families, 100),
    "1000-families": partial(_families, 1000),
    "noise": _noise,
}
_FROM_PUBLIC = {"texts": _texts, "telco": _telco}
