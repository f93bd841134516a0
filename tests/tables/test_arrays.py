"""Arrays, in memory and in files, come back as the same numbers in any blocks."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.tables import Encoding, open_table
from relcon_dask.tables.table import spans

X = np.random.default_rng(0).normal(size=(53, 4)).round(1)


def read(table, max_rows=10):
    blocks = table.blocks(max_rows)
    assert [b.start for b in blocks] == [0, *(b.stop for b in blocks[:-1])]
    assert blocks[-1].stop == table.n_rows
    parts = dask.compute(*(b.data for b in blocks), scheduler="sync")
    for block, part in zip(blocks, parts, strict=True):
        assert block.data.key.startswith("read-")
        assert part.shape == (block.stop - block.start, table.n_columns)
        assert part.shape[0] <= max_rows
        assert part.format == "csr" if table.is_sparse else part.flags.c_contiguous
    return sparse.vstack(parts).toarray() if table.is_sparse else np.vstack(parts)


def wide_indices(x):
    matrix = sparse.csr_array(x)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unknown_chunks(x):
    array = da.from_array(x, (9, 3))
    return array[array[:, 0] != 99]


FORMS = {
    "numpy": np.array,
    "fortran": np.asfortranarray,
    "big-endian": lambda x: x.astype(">f8"),
    "list": np.ndarray.tolist,
    "object": lambda x: x.astype(object),
    "csr32": sparse.csr_matrix,
    "csr64": wide_indices,
    "coo": sparse.coo_array,
    "zarr": lambda x: zarr.array(x, chunks=(7, 2)),
    "dask": lambda x: da.from_array(x, (7, 4)),
    "dask by columns": lambda x: da.from_array(x, (-1, 1)),
    "dask of unknown chunks": unknown_chunks,
    "dask of csr": lambda x: da.from_array(x, (7, 4)).map_blocks(sparse.csr_matrix),
}
FILES = {
    "x.npy": np.save,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "csr.npz": lambda path, x: sparse.save_npz(path, sparse.csr_array(x)),
    "plain.npz": lambda path, x: sparse.save_npz(path, wide_indices(x), compressed=False),
    "x.zarr": lambda path, x: zarr.create_array(path, data=x, chunks=(4, 4)),
    "columns.zarr": lambda path, x: zarr.create_array(path, data=x, chunks=(53, 1), zarr_format=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(form):
    table = open_table(FORMS[form](X))
    assert (table.paths, table.notes, table.ids) == ([], [], None)
    for max_rows in (5, 20, 1000):
        np.testing.assert_array_equal(read(table, max_rows), X)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_only_large_files_are_left_to_the_workers(name, large, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILES[name](name, X)
    if large:
        monkeypatch.setattr(locations, "SMALL_BYTES", 100)
    table = open_table(name)
    monkeypatch.chdir("/")
    assert table.paths == ([str(tmp_path / name)] if large else [])
    assert table.is_sparse == name.endswith("npz")
    np.testing.assert_array_equal(read(table), X)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_cell_is_named_or_imputed(form, value, word):
    x = X.copy()
    x[31, 2] = value
    with pytest.raises(InputError, match=f"{word} in row 31, column 2.*impute"):
        read(open_table(FORMS[form](x), drop_columns=[0]))
    table = open_table(FORMS[form](x), missing="impute")
    x[31, 2] = np.sort(np.delete(X[:, 2], 31))[25]
    np.testing.assert_array_equal(read(table), x)
    assert table.notes == ["Took 1 NaN or infinite cell for blank."]


def test_a_read_only_memory_map_is_not_changed(tmp_path):
    x = X.astype(np.float32)
    x[0, 0] = np.nan
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    rows = read(open_table(mapped, missing="impute"))
    assert rows.dtype == np.float32
    assert np.isfinite(rows).all()
    np.testing.assert_array_equal(mapped, x)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (X[:, 0], "Reshape your data"),
        (X[:0], r"0 sample\(s\)"),
        (X[:, :0], r"0 feature\(s\) \(shape=\(53, 0\)\) while a minimum of 1 is required"),
        (X + 1j, "Complex data not supported"),
        (pd.DataFrame(X + 1j), "Complex data not supported"),
        ([[1, None]], "NaN in row 0, column 1"),
        (np.ma.masked_equal([[1, 2]], 2), "NaN in row 0, column 1"),
        (da.ones(5), "2D array"),
    ],
)
def test_what_is_not_a_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        open_table(source)


def test_new_rows_get_the_fitted_columns_and_fills():
    fitted = open_table(X, columns=[3, 1], missing="impute").encoding
    stored = Encoding.from_json(fitted.to_json())
    assert stored == fitted
    new = open_table([[0, np.nan, 0, 7]], encoding=stored, missing="impute")
    assert read(new).tolist() == [[7, np.median(X[:, 1])]]
    with pytest.raises(InputError, match="X has 3 features, but RelCon is expecting 4 features"):
        open_table(X[:, :3], encoding=stored)


def test_pickles_and_damaged_files_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", X.astype(object))
    np.savez(tmp_path / "objects.npz", X.astype(object))
    np.save(tmp_path / "cut.npy", X)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-9])
    for name in ("objects.npy", "objects.npz", "cut.npy"):
        with pytest.raises(InputError, match=name):
            open_table(tmp_path / name)
    with pytest.raises(InputError, match=r'no such file or folder.\nDid you mean "cut.npy"'):
        open_table(tmp_path / "cat.npy")


def test_blocks_keep_to_the_chunks():
    assert spans([4, 4, 0, 4, 25, 1], 10) == [
        (0, 8),
        (8, 12),
        (12, 20),
        (20, 28),
        (28, 37),
        (37, 38),
    ]
