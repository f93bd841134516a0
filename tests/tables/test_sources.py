"""Tables that people have: each is read to the right numbers, or refused with its cause."""

import gzip
import json
import uuid
import zipfile
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from samples import rows_of
from scipy import sparse
from tables.test_arrays import read

from relcon_dask import locations
from relcon_dask.answers import read_answers
from relcon_dask.errors import InputError
from relcon_dask.tables import Encoding, open_table
from relcon_dask.tables.sources import delimited, workbooks
from relcon_dask.tables.sources.text import open_text

X = np.random.default_rng(0).normal(size=(30, 3)).round(2)
FRAME = pd.DataFrame(X, columns=["u", "v", "w"])
BODY = FRAME.to_csv(index=False, header=False)


def opened(text, **options):
    Path("t.csv").write_text(text, "utf-8")
    return open_table("t.csv", **options)


def column(cells, **options):
    """A table of these cells, beside a column that keeps each row from being empty."""
    text = pd.DataFrame({"x": cells, "one": 1}).to_csv(index=False)
    return opened(text, columns="x", **options)


def days(*dates):
    return (np.array(dates, "datetime64[s]").astype(float) / 86_400).tolist()


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("closing", ['screen of 15"', '"fine"'])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_stray_quotation_marks_swallow_no_rows(separator, closing, place):
    rows = [["1.5", "2"] for _ in range(9)]
    for row, remark in zip(
        rows, ["note", "ok", '"as new', "ok", closing, *["ok"] * 4], strict=True
    ):
        row.insert(place, remark)
    rows[0] = list("xyz")
    with pytest.raises(InputError, match="line 3: a quotation mark opens"):
        opened("\n".join(map(separator.join, rows)))


@pytest.mark.parametrize("text", ["shop,region\nS1,NA\nS2,EU\nS3,EU\n", "größe,x\n1,é\n", BODY])
def test_utf_8_is_never_taken_for_another_encoding(text):
    Path("t.csv").write_text(text * 20, "utf-8")
    found = open_text(locations.Location.of("t.csv"), None)
    assert (found.head, found.notes) == (text * 20, [])


def test_real_line_breaks_and_inch_marks_are_text():
    assert opened('note,x\n"Main St,\nLeeds",1\n"Hi,\nyou,\nthere",2\n').n_rows == 2
    table = opened('x,note\n1,"Main St, 5\nLeeds, UK"\n2,15" screen\n3,"a ""b"""\n', columns="x")
    assert table.original([0, 1, 2])["note"].tolist() == [
        "Main St, 5\nLeeds, UK",
        '15" screen',
        'a "b"',
    ]


@pytest.mark.parametrize(
    "text",
    [
        "red,small\nblue,large\nred,large\nblue,small\n",
        "2020-01-05,a\n2020-03-01,b\n2021-01-01,b\n",
    ],
)
def test_a_first_line_that_could_be_data_is_not_guessed_at(text):
    with pytest.raises(InputError, match=r"line 1.*Set header"):
        opened(text)
    assert opened(text, header=False).n_rows == text.count("\n")


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("u,v,w\nkg,cm,m/s\n", "u v w"),
        ("u,v,w\n(kg),-,\n", "u v w"),
        ("u,v,w\n%,%,%\n", "u v w"),
        ("size,size,pace\nu,v,w\n", "u v w"),
        ("size,,pace\nu,v,w\n", "u v w"),
        ("u,u,v\nmin,max,min\n", "u_min u_max v_min"),
    ],
)
def test_a_second_row_of_headings_or_units_is_no_row(top, names):
    table = opened(top + BODY)
    assert [name.replace(" ", "_") for name in table.encoding.columns] == names.split()
    np.testing.assert_array_equal(read(table), X)


def test_two_rows_of_headings_over_a_named_index():
    names = pd.MultiIndex.from_arrays([["size", "size", "pace"], FRAME.columns])
    index = pd.Index([f"plot{i}" for i in range(30)], name="plot")
    table = opened(pd.DataFrame(X, index, names).to_csv(), id_column="plot")
    assert table.ids.tolist() == index.tolist()
    np.testing.assert_array_equal(read(table), X)


def test_units_over_columns_of_text():
    body = "red,small\nblue,large\n" * 3
    assert opened("colour,size\n(name),(class)\n" + body).n_rows == 6
    with pytest.raises(InputError, match="row of units"):
        opened("colour,size\n-,-\n" + body)


def test_a_first_row_with_no_value_is_units_or_data_as_the_user_says():
    with pytest.raises(InputError, match=r"line 2.*units.*header"):
        opened("u,v,w\n-,-,-\n" + BODY)
    assert opened("u,v,w\n-,-,-\n" + BODY, header=True).n_rows == 31
    assert opened("u,v,w\nNA,NA,NA\n" + BODY).n_rows == 31
    assert opened("id,u,v\nA,-,-\nB,1,2\nC,3,4\n").n_rows == 3


@pytest.mark.parametrize("saving", [{"sep": " ", "quoting": 2}, {"sep": " "}, {"sep": "\t"}])
@pytest.mark.parametrize("index", [[f"plot{i}" for i in range(30)], range(7, 97, 3)])
def test_row_names_under_no_heading(saving, index):
    table = opened(FRAME.set_axis(index).to_csv(index_label=False, **saving))
    assert table.encoding.columns == ("u", "v", "w")
    np.testing.assert_array_equal(read(table), X)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["25/03/55", "1/2/29"], {"first_year": 1930}, days("1955-03-25", "2029-02-01")),
        (["25-Mar-75", "1-Feb-24"], {}, days("1975-03-25", "2024-02-01")),
        (["25/03/24", "25/03/54"], {}, days("2024-03-25", "2054-03-25")),
        (["1-Feb-95", "1-Feb-20", "1-Feb-45"], {}, days("1995-02-01", "2020-02-01", "2045-02-01")),
        (["01/02/2024"], {"day_first": False}, days("2024-01-02")),
        (["2024-01-31 23:00+01:30", "9999-12-31"], {}, days("2024-01-31T21:30", "9999-12-31")),
        (["0 days 06:00:00", "1 day, 12:00:00", "-1 days +18:00:00"], {}, [0.25, 1.5, -0.25]),
        (["6:00", "36:00:00", "PT18H"], {}, [0.25, 1.5, 0.75]),
        (["1", "n.a.", "--", "N.A.", "..", "(blank)", "5", "7"], {}, [1, 5, 5, 5, 5, 5, 5, 7]),
        (["1", "Unknown", "missing", "5", "7"], {}, [1, 5, 5, 5, 7]),
        (["<18", *range(18, 90), "90+"], {}, [18, *range(18, 91)]),
    ],
)
def test_cells(cells, options, values):
    assert read(column(cells, **options)).ravel().tolist() == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["25/03/71", "25/03/55"], 'line 3.*"25/03/55" could be in either century. Set first_year'),
        (["1", "2", "None"], 'line 4.*expected a number.*"None"'),
        (["Mar 25, 62"], "either century"),
        ([f"25/03/{year:02}" for year in range(100)], "either century"),
        (["25/03/35", "25/03/55"], "either century"),
        (["25/03/45", "25/03/80", "25/03/03"], "either century"),
        (["01/02/2024"], "Set day_first"),
        (["30/01/2024", "30/02/2024"], 'line 3.*expected a date.*"30/02/2024"'),
        ([f"[{i}, 2.5]" for i in range(20)] + ["[1, 2, 3]"], "line 22.*a list of 2 numbers"),
    ],
)
def test_cells_in_doubt(cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["NA", "EU", "APAC", ""], ("APAC", "EU", "NA")),
        (["NA", "US", "DE"], ("DE", "NA", "US")),
        (["NA", "red", "blue"], ("blue", "red")),
        (["0", "1", "2", "3+"], ("0", "1", "2", "3+")),
        (["0", "1", "2", "3-5"], ("0", "1", "2", "3-5")),
        (["<1", "1", "2", "3"], ("1", "2", "3", "<1")),
        (["06:00", "14:00"], ("06:00", "14:00")),
        (["30 days", "1095 days"], ("1095 days", "30 days")),
    ],
)
def test_levels(cells, levels):
    table = column(cells * 5)
    assert table.encoding.kind("x").levels == levels
    rows = table.blocks(99, fill=False)[0].data.compute()
    assert not np.isnan(rows).any()
    assert len(np.unique(rows, axis=0)) == len(cells)


def test_the_fitted_dates_give_the_century_of_new_ones():
    future, past = (column([day]).encoding for day in ("2035-01-01", "1975-01-01"))
    assert read(opened("x,y\n25/03/55,1\n", encoding=future)).tolist() == [days("2055-03-25")]
    with pytest.raises(InputError, match="either century"):
        opened("x,y\n25/03/55,1\n", encoding=past)


@pytest.mark.parametrize("form", ["{:02}:{}0", "[{}, {}]"])
def test_times_of_day_and_lists_of_whole_numbers_that_repeat_are_labels(form):
    cells = [form.format(i // 2, i % 2 * 3) for i in range(48)]
    assert column(cells * 3).encoding.kind("x").name == "category"
    assert column(cells).encoding.kind("x").name in ("duration", "embedding")


@pytest.mark.parametrize(
    "cells", [[f"P{i}" for i in range(30)], [f"[{i}, 1]" for i in range(29)] + ["[1, 2, 3]"]]
)
def test_product_codes_and_lists_of_tags_are_not_numbers(cells):
    assert opened(FRAME.assign(x=cells).to_csv(index=False)).encoding.columns == ("u", "v", "w")


@pytest.mark.parametrize("name", ["S.No", "Sr. No.", "#", "No", "row_number", "Lp", "day", "age"])
def test_a_row_counter_is_left_out_in_any_order(name):
    frame = FRAME.assign(**{name: np.arange(1, 31)}).sample(frac=1, random_state=0)
    assert (name in open_table(frame).encoding.columns) == (name in ("day", "age"))


def test_no_decision_depends_on_the_order_of_rows(monkeypatch):
    monkeypatch.setattr(delimited, "PART_BYTES", 60_000)
    rng, n = np.random.default_rng(0), 12_000
    frame = pd.DataFrame(
        {
            "plan": np.repeat(
                ["basic", "family", "gold", "rare", "usual"], [400, 120, 121, 119, 11_240]
            ),
            "zip": np.repeat(["02134", "94110"], [200, n - 200]),
            "town": [f"town {i}" if i % 3 else "Leeds" for i in range(n)],
            "spend": np.sort(rng.lognormal(size=n)).round(5),
        }
    )
    table = opened(frame.to_csv(index=False))
    assert {name: kind.levels for name, kind in table.encoding.kinds.items()} == {
        "plan": ("basic", "family", "gold", "usual"),
        "zip": ("02134", "94110"),
        "town": ("Leeds",),
    }
    assert table.encoding.fills[-1] == frame.spend[n // 2 - 1]
    shuffled = frame.sample(frac=1, random_state=0)
    assert opened(shuffled.to_csv(index=False)).encoding == table.encoding
    assert open_table(shuffled).encoding == table.encoding


EMBEDDINGS = {
    "list": np.ndarray.tolist,
    "arrays": list,
    "json": lambda x: list(map(json.dumps, x.tolist())),
    "numpy's text": lambda x: list(map(str, x)),
    "numpy's repr": lambda x: list(map(repr, x)),
    "list of numpy's floats": lambda x: [str(list(row)) for row in x],
    "braces": lambda x: ["{" + ",".join(map(str, row)) + "}" for row in x],
    "bare": lambda x: [" ".join(map(str, row)) for row in x],
}


@pytest.mark.parametrize("form", EMBEDDINGS)
def test_an_embedding_is_one_column(form):
    frame = pd.DataFrame({"age": X[:, 0], "text": [*EMBEDDINGS[form](X[1:]), None]})
    frame.to_parquet("t.parquet")
    for source in frame, "t.parquet":
        table = open_table(source)
        assert table.encoding.kind("text").name == "embedding"
        assert table.encoding.origins.tolist() == [0, 1, 1, 1]
        assert Encoding.from_json(table.encoding.to_json()) == table.encoding
        np.testing.assert_array_equal(read(table)[:, 1:], [*X[1:], np.median(X[1:], axis=0)])
    np.testing.assert_array_equal(read(open_table(frame[:1], encoding=table.encoding))[0, 1:], X[1])


def test_lists_that_are_no_embedding_are_refused():
    with pytest.raises(InputError, match='column "x" holds list'):
        open_table(pd.DataFrame({"x": [["a"], ["b", "c"]]}))
    with pytest.raises(InputError, match='row 2, column "x": expected a list of 2 numbers'):
        open_table(pd.DataFrame({"x": [[1, 2], [3, 4], [5]]}))


def test_ids_keep_their_usual_spelling():
    def ids(values):
        pq.write_table(pa.table({"key": values, "x": [1, 2]}), "t.parquet")
        return open_table("t.parquet", id_column="key").ids.tolist()

    assert ids([400_000_000_001.0, 9e15]) == ["400000000001", "9000000000000000"]
    names = [uuid.UUID(int=i) for i in (0, 2**100)]
    for kind in pa.uuid(), pa.binary(16):
        assert ids(pa.array([each.bytes for each in names], kind)) == list(map(str, names))
    with pytest.raises(InputError, match="too large to keep all their digits"):
        ids([1e17, 2e17])


def test_far_dates_in_sparks_old_timestamps():
    dates = "1500-01-01", "9999-12-31"
    table = pa.table({"x": np.array(dates, "datetime64[us]")})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(open_table("t.parquet")).ravel().tolist() == days(*dates)


def test_folders_give_text_columns():
    frame = FRAME.assign(zip=["007"] * 15 + ["a b/c"] * 15)
    frame.to_parquet("hive", partition_cols=["zip"], index=False)
    assert open_table("hive", columns="u").original(range(30)).equals(frame)


def test_a_delta_table_gives_only_its_live_rows():
    write_deltalake("t", FRAME[:9].assign(part="old"), partition_by="part")
    write_deltalake(
        "t", FRAME.assign(part=["a b", "c=d"] * 15), mode="overwrite", partition_by="part"
    )
    DeltaTable("t").delete("u < 0")
    found = open_table("t").original(range(n := int((X[:, 0] >= 0).sum())))
    assert open_table("t").n_rows == n
    live = FRAME.assign(part=["a b", "c=d"] * 15).query("u >= 0")
    assert sorted(found.to_numpy().tolist()) == sorted(live.to_numpy().tolist())
    with pytest.raises(InputError, match="Delta table in a subfolder"):
        open_table(".")


def test_deletion_vectors_are_refused_with_a_way_out():
    frame = FRAME.assign(key=[f"k{i}" for i in range(30)])
    write_deltalake("t", frame, configuration={"delta.enableDeletionVectors": "true"})
    with pytest.raises(InputError, match=r"Delta Lake table.*deletionVectors"):
        open_table("t")
    table = open_table(DeltaTable("t").scan(), id_column="key")
    found = table.original(range(30)).sort_values("key").to_numpy().tolist()
    assert found == frame.sort_values("key").to_numpy().tolist()


def test_json_records_may_nest_vary_and_come_as_an_array():
    records = [{"a": {"x": 1}, "y": 2}, {"y": "n/a", "a": {"x": 3}}, {"a": {"x": 5}, "y": "4"}]
    for text in json.dumps(records, indent=1), "\n\n".join(map(json.dumps, records)):
        table = opened(text)
        assert table.encoding.columns == ("a.x", "y")
        assert read(table).tolist() == [[1, 2], [3, 2], [5, 4]]
    with pytest.raises(InputError, match="line 2: this is not valid JSON"):
        opened('{"x": 1}\n{"x": 2,}\n')


def test_a_workbook_gives_its_one_table_or_the_sheet_that_is_named():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Notes": ["Made in May"]}).to_excel(book, sheet_name="notes", index=False)
        FRAME.to_excel(book, sheet_name="may", index=False, startrow=2, startcol=1)
    np.testing.assert_array_equal(read(open_table("t.xlsx")), X)
    with pd.ExcelWriter("t.xlsx", mode="a") as book:
        answers = pd.DataFrame({"a": [0, 3], "b": [1, 4], "c": [2, 5]})
        answers.to_excel(book, sheet_name="answers", index=False)
    with pytest.raises(InputError, match=r'"may", "answers". Set sheet'):
        open_table("t.xlsx")
    found = read_answers(open_table("t.xlsx", sheet="may"), triplets="t.xlsx")
    assert rows_of(found) == [[0, 1, 2], [3, 4, 5]]
    assert found["origin"].tolist() == ["t.xlsx, line 2", "t.xlsx, line 3"]


FRAMES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "pyarrow": pa.table,
    "record batch": pa.RecordBatch.from_pandas,
    "dask": lambda frame: dd.from_pandas(frame, 3),
    "records": lambda frame: frame.to_records(index=False),
    "dicts": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_any_frame_is_matched_by_name(kind):
    frame = FRAME.assign(plan=pd.Categorical(["a", "b"] * 15))
    fitted = open_table(frame)
    assert open_table(FRAMES[kind](frame)).encoding == fitted.encoding
    new = open_table(FRAMES[kind](frame.iloc[:, ::-1]), encoding=fitted.encoding)
    np.testing.assert_array_equal(read(new), read(fitted))


def test_an_array_of_mixed_objects_is_read_as_a_frame():
    frame = FRAME.assign(plan=["a", "b"] * 15, joined=pd.Timestamp("2020-01-01"))
    for source in frame.to_numpy(), frame.to_numpy().tolist():
        np.testing.assert_array_equal(read(open_table(source)), read(open_table(frame)))


@pytest.mark.parametrize("chunks", [(2, 2), (3, 1)])
def test_masked_cells_are_missing(chunks):
    masked = np.ma.masked_equal([[1, 5], [-9999, 6], [3, 7]], -9999)
    for source in masked, da.from_array(masked, chunks):
        assert read(open_table(source, missing="impute")).tolist() == [[1, 5], [1, 6], [3, 7]]
        with pytest.raises(InputError, match="NaN in row 1, column 0"):
            read(open_table(source))


@pytest.mark.parametrize("small_bytes", [2**20, 10])
@pytest.mark.parametrize("layout", [None, "csr", "csc"])
def test_h5ad(layout, small_bytes, monkeypatch):
    monkeypatch.setattr(locations, "SMALL_BYTES", small_bytes)
    cells = [f"cell{i}" for i in range(30)]
    with h5py.File("t.h5ad", "w") as file:
        for axis, names in ("obs", cells), ("var", list("uvw")):
            file.create_group(axis).attrs["_index"] = "names"
            file[axis]["names"] = names
        if layout is None:
            file["X"] = X
        else:
            file.create_group("X").attrs["encoding-type"] = f"{layout}_matrix"
            for name in "data", "indices", "indptr":
                file["X"][name] = getattr(sparse.coo_array(X).asformat(layout), name)
    table = open_table("t.h5ad", columns=["w", "u"])
    assert table.ids.tolist() == cells
    np.testing.assert_array_equal(read(table), X[:, [2, 0]])


@pytest.mark.parametrize("matrix", [np.array, sparse.csr_matrix])
def test_anndata_itself(matrix):
    anndata = pytest.importorskip("anndata")
    ids = pd.Index([f"cell{i}" for i in range(30)], dtype=object)
    genes = pd.DataFrame(index=pd.Index(list("uvw"), dtype=object))
    data = anndata.AnnData(matrix(X), pd.DataFrame(index=ids), genes)
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad("t.h5ad")
    fitted = open_table(data).encoding
    for source in data, data[:, ::-1], "t.h5ad", anndata.read_h5ad("t.h5ad", backed="r"):
        table = open_table(source, encoding=fitted)
        assert table.ids.tolist() == list(ids)
        np.testing.assert_array_equal(read(table), X)


def test_an_encoding_of_the_first_release_reads_new_rows_as_it_did():
    stored = Encoding.from_json(
        '{"columns": ["plan", "wait"], "source_columns": ["plan", "wait"], "named": true,'
        ' "id_column": null, "kinds": {"plan": "category"}, "levels": {"plan": ["--", "Gold"]},'
        ' "fills": [0.0, 7.0]}'
    )
    new = pd.DataFrame({"plan": ["gold.", "--", "NA"], "wait": pd.to_timedelta([1, None, 2], "D")})
    assert read(open_table(new, encoding=stored)).tolist() == [[0, 1, 1], [1, 0, 7], [0, 0, 2]]


def test_a_row_beyond_the_limit_is_refused():
    for head in "x,y\n1,", "x,y\n" + "1,a\n" * 500 + "2,":
        with pytest.raises(InputError, match="a row may be up to 16 MiB long"):
            opened(head + "a" * 30 * 2**20 + "\n")


def test_a_header_beyond_the_limit_is_refused():
    names = [f"c{i}" for i in range(100_001)]
    for text in ",".join(names), json.dumps(dict.fromkeys(names, 1)):
        with pytest.raises(InputError, match="over 100,000 columns, which is the limit"):
            opened(text)
    with pytest.raises(InputError, match="5,000 keys, and share few"):
        opened("\n".join(json.dumps({name: 1}) for name in names[:5000]))


def test_files_that_unpack_beyond_the_limit_are_refused(monkeypatch):
    Path("t.gz").write_bytes(gzip.compress(b"1,2\n" * 5_000_000))
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 20_000_000)
    for name in "t.gz", "t.xlsx":
        with pytest.raises(InputError, match="500 times its"):
            open_table(name)
    monkeypatch.setattr(workbooks, "MAX_CELLS", 10_000)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["A2"] = book.active["XFD3"] = 1
    book.save("t.xlsx")
    with pytest.raises(InputError, match="over 10,000 cells"):
        open_table("t.xlsx")
