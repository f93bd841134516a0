"""A large file is streamed once, and its cells are kept for whatever follows."""

import gc
import io
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client
from fsspec.implementations.local import LocalFileSystem
from tables.test_arrays import read
from tables.test_tables import customers, expected

from relcon_dask import RelCon
from relcon_dask.errors import InputError, ResourceError
from relcon_dask.store.backends import Folder
from relcon_dask.tables import columnar, open_table, summary
from relcon_dask.tables.sources import delimited, parquet

pytestmark = pytest.mark.usefixtures("all_large")
FRAME = customers(3000)
SAVED = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "utf-16": lambda path: FRAME.to_csv(path, index=False, encoding="utf-16"),
    "json": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "parquet": FRAME.to_parquet,
    "feather": FRAME.to_feather,
}


def fail(*_, **__):
    raise AssertionError("parsed again")


@pytest.mark.parametrize("way", SAVED)
def test_nothing_needs_the_file_after_the_one_pass(way):
    SAVED[way]("t")
    table = open_table("t", id_column="customer")
    Path("t").unlink()
    np.testing.assert_allclose(read(table, 700), expected(FRAME))
    assert table.original([2999], ["customer"]).iat[0, 0] == FRAME.customer[2999]


def test_with_no_store_nothing_is_left_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    SAVED["csv"]("t")
    with dask.config.set(temporary_directory=str(scratch)):
        table = open_table("t")
    assert list(scratch.iterdir())
    del table
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_resumed_run_parses_nothing_again(monkeypatch):
    SAVED["csv"]("t")
    first = RelCon(store="s").fit("t")
    monkeypatch.setattr(delimited._Reader, "_batches", fail)
    monkeypatch.setattr(columnar, "Inference", fail)
    Path("t").touch()
    again = RelCon(store="s").fit("t")
    np.testing.assert_array_equal(again.labels_, first.labels_)
    assert again.notes_ == first.notes_


def test_other_bytes_or_other_settings_are_read_afresh():
    SAVED["csv"]("t")
    assert "calls" in open_table("t", store="s").encoding.columns
    assert "calls" not in open_table("t", store="s", drop_columns="calls").encoding.columns
    Path("t").write_text(Path("t").read_text().replace("gold", "dull"))
    assert "dull" in open_table("t", store="s").encoding.kind("plan").levels


@pytest.mark.parametrize("stage", ["cells", "slots"])
def test_damaged_cells_are_read_again(stage):
    SAVED["csv"]("t")
    open_table("t", store="s")
    piece = max(Path("s/stages").glob(f"{stage}-*/c.*"))
    piece.write_bytes(piece.read_bytes()[:-9] + b"x" * 9)
    np.testing.assert_array_equal(read(open_table("t", store="s"), 3000), expected(FRAME))


def test_a_file_that_changes_while_it_is_read_is_refused(monkeypatch):
    SAVED["csv"]("t")
    checked = delimited._Reader.checked

    def meanwhile(reader, table):
        Path("t").touch()
        return checked(reader, table)

    monkeypatch.setattr(delimited._Reader, "checked", meanwhile)
    with pytest.raises(InputError, match="changed while it was being read"):
        open_table("t", store="s")
    assert not list(Path("s/stages").glob("cells-*"))


@pytest.mark.parametrize("group_rows", [20_000, 1500, 100])
def test_parquet_is_read_once_however_its_row_groups_lie(group_rows, monkeypatch):
    x = np.random.default_rng(0).normal(size=(20_000, 12))
    pd.DataFrame(x).add_prefix("c").to_parquet("t", row_group_size=group_rows)
    monkeypatch.setattr(parquet, "_COLUMNS_AT_ONCE", 5)
    monkeypatch.setattr(parquet, "_STRETCHES", 2)
    sizes = []

    class Counted(io.FileIO):
        def read(self, size=-1):
            sizes.append(len(data := super().read(size)))
            return data

    opened = LocalFileSystem.open
    monkeypatch.setattr(
        LocalFileSystem,
        "open",
        lambda fs, path, *a, **k: (
            Counted(path) if path.endswith("/t") else opened(fs, path, *a, **k)
        ),
    )
    np.testing.assert_array_equal(read(open_table("t"), 5000), x)
    assert 0.9 < sum(sizes) / Path("t").stat().st_size < 1.7  # each stream reads the footer


def test_workers_that_share_no_folder_read_parquet_where_it_is(monkeypatch):
    SAVED["parquet"]("t.parquet")
    SAVED["csv"]("t.csv")
    with Client(processes=False, n_workers=1, dashboard_address=None):
        monkeypatch.setattr(Folder, "attributes", lambda *_: None)
        table = open_table("t.parquet")
        np.testing.assert_array_equal(read(table, 3000), expected(FRAME))
        with pytest.raises(ResourceError, match="Give a store"):
            open_table("t.csv")


def test_the_median_of_a_column_with_blanks_is_exact_in_any_table(monkeypatch):
    monkeypatch.setattr(summary, "_SAMPLE_CELLS", 500)
    encoding = open_table(FRAME).encoding
    assert encoding.fills[0] == FRAME.spend.quantile(0.5, interpolation="lower")
    assert abs(encoding.fills[1] - FRAME.calls.median()) < 8


def test_numbers_of_any_types_keep_their_values_side_by_side():
    columns = {
        "a": pa.array([2**63 + 2048, 0], pa.uint64()),
        "b": pa.array([-(2**40) - 1, None]),
        "c": pa.array([2**24 + 1, 5], pa.int32()),
        "d": pa.array([0.5, 0.25], pa.float32()),
        "e": pa.array([-100, 100], pa.int8()),
    }
    for names in "abcde", "cd", "de", "ae", "bd":
        table = open_table(pa.table({name: columns[name] for name in names}))
        assert read(table)[0].tolist() == [columns[name][0].as_py() for name in names]


@pytest.mark.parametrize("text", ["x,y\n1,{}\n", 'x,y\n1,b\n2,"{}"\n3,c\n', '{{"x": "{}"}}\n'])
def test_a_row_just_over_the_limit_is_refused(text):
    Path("t").write_text(text.format("a" * 17 * 2**20))
    with pytest.raises(InputError, match=r"line \d: a row may be up to 16 MiB"):
        open_table("t")


def test_a_row_just_under_the_limit_is_read():
    Path("t").write_text("x,y\n" + "1,b\n" * 200 + f"2,{'a' * 15 * 2**20}\n3,c\n")
    assert open_table("t", columns=["x"]).n_rows == 202


def test_a_quotation_mark_that_stays_open_swallows_no_rows():
    Path("t").write_text('x,y\n1,a\n2,"b\n' + "3,c\n" * 20 + "\nThe end\n")
    with pytest.raises(InputError, match="line 3: a quotation mark is never closed"):
        open_table("t")
