"""A table is the one rectangle under its header, in a text file and in a workbook alike."""

import csv
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from tables.test_arrays import read

from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

X = np.random.default_rng(0).integers(100, 999, (20, 3)) / 10
HEADER = ["shop", "u", "v", "w"]
ROWS = [[f"S{i}", *row] for i, row in enumerate(X.tolist())]


def as_csv(rows):
    with open("t", "w", newline="") as file:
        csv.writer(file).writerows(rows)


def as_padded_csv(rows):
    width = max(map(len, rows))
    as_csv([[*row, *[None] * width][:width] for row in rows])


def as_xlsx(rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save("t")


def as_xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("one")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save("t")


def as_ods(rows):
    pd.DataFrame(rows, dtype=object).to_excel("t.ods", header=False, index=False)
    Path("t.ods").rename("t")


GRIDS = [as_padded_csv, as_xlsx, as_xls, as_ods]


@pytest.mark.parametrize("save", [as_csv, *GRIDS])
@pytest.mark.parametrize(
    "below",
    [
        [[], ["Filtered to the year 2024"]],
        [[], ["Total", *X.sum(axis=0)], [], ["Source:", "the tills"]],
        [[], [], ["(20 rows)"]],
    ],
)
def test_what_lies_below_is_named(save, below):
    save([HEADER, *ROWS, *below])
    np.testing.assert_array_equal(read(table := open_table("t")), X)
    assert f'below the table in t, from "{next(filter(None, below))[0]}"' in " ".join(table.notes)


@pytest.mark.parametrize("save", [as_csv, *GRIDS])
@pytest.mark.parametrize(
    "below",
    [
        [["Total", *X.sum(axis=0)], [], ["Filtered to the year 2024"]],
        [["Gesamt", *X.sum(axis=0)]],
        [[None, *X.sum(axis=0)]],
        [["Filtered to the year 2024"]],
    ],
)
def test_totals_and_remarks_that_touch_the_table_are_refused(save, below):
    save([HEADER, *ROWS, *below])
    with pytest.raises(InputError, match=r"line 22.*(total|remark)"):
        open_table("t")


@pytest.mark.parametrize("save", GRIDS)
def test_rows_after_an_empty_one_and_a_firm_called_total_are_rows(save):
    rows = [[f"{name} Ltd", *values] for name, *values in ROWS]
    rows[-1][0] = "Total Energies"
    save([HEADER, *rows[:-1], [], rows[-1]])
    np.testing.assert_array_equal(read(open_table("t")), X)


@pytest.mark.parametrize("save", GRIDS)
@pytest.mark.parametrize("line", [0, 3])
@pytest.mark.parametrize("side", ["left", "right"])
def test_what_lies_beside_is_named(save, line, side):
    aside = dict(enumerate([["Mean", 3.3], ["Least", 2.3], ["Rows", 20]], line))
    rows = [(row, aside.get(i, [None, None])) for i, row in enumerate([HEADER, *ROWS])]
    save([[*a, None, *b] if side == "right" else [*b, None, *a] for a, b in rows])
    np.testing.assert_array_equal(read(table := open_table("t")), X)
    assert "beside the table" in " ".join(table.notes)


@pytest.mark.parametrize("save", GRIDS)
def test_an_empty_column_within_the_table_does_not_end_it(save):
    save([[*row[:3], None, row[3]] for row in [HEADER, *ROWS]])
    np.testing.assert_array_equal(read(open_table("t")), X)


@pytest.mark.parametrize("more", [[["d", "d"], [None, "class"]], [["string", "string"]]])
def test_further_headings_over_categories_are_not_taken_for_rows(more):
    as_csv([["colour", "size"], *more, *[["red", "small"], ["blue", "large"]] * 10])
    with pytest.raises(InputError, match=r"line 2.*further headings"):
        open_table("t")


def test_a_merged_cell_is_in_each_of_its_rows():
    regions = ["north"] * 12 + ["south"] * 8
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(region=regions).set_index(["region", "shop"])
    frame.to_excel("t.xlsx")
    frame.to_excel("t.ods")
    assert open_table("t.xlsx").original(range(20))["region"].tolist() == regions
    with pytest.raises(InputError, match="merged"):
        open_table("t.ods")


def test_a_sheets_cells_are_read_as_it_shows_them():
    def pad(sheet):
        for cell in sheet["A"]:
            cell.number_format = "00000"

    colours = ["red", "red_x000D_", "blue", "#REF!"] * 5
    rows = [[i, colours[i], "#DIV/0!" if i == 3 else i / 2, f"=C{i + 2}"] for i in range(20)]
    as_xlsx([["account", "colour", "rate", "twice"], *rows], pad)
    table = open_table("t", id_column="account")
    assert table.ids[7].as_py() == "00007"
    assert table.encoding.kind("colour").levels == ("blue", "red")
    assert 'The formulas in "twice" have no saved values' in " ".join(table.notes)
    assert 'Found 6 cells blank, in "colour", "rate".' in table.notes


@pytest.mark.parametrize("source", ["sheet", "frame", "json"])
def test_a_cell_that_has_a_type_never_goes_through_text(source):
    rows = [[1.125, "3,5"], ["n/a", "1,5"], ["2,5", "2"], [4.375, "7,25"]]
    as_xlsx([["rate", "length"], *rows])
    frame = pd.DataFrame(rows, columns=["rate", "length"])
    frame.to_json("t.jsonl", orient="records", lines=True)
    table = open_table({"sheet": "t", "frame": frame, "json": "t.jsonl"}[source])
    assert read(table).tolist() == [[1.125, 3.5], [2.5, 1.5], [2.5, 2], [4.375, 7.25]]


def test_dates_among_typed_ones_follow_the_files_order():
    as_xlsx([["day", "n"], [date(1970, 1, 3), 1], ["25/01/1970", 2], [datetime(1970, 2, 1, 12), 4]])
    assert read(open_table("t"))[:, 0].tolist() == [2, 24, 31.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html><body><table><tr><td>1</td></tr></table></body></html>", "web page"),
        (b'\n<?xml version="1.0"?>\n<Workbook>1,2</Workbook>', "XML"),
        (b"%PDF-1.4\n1 0 obj\n2 0 obj\n", "not a text file"),
    ],
)
def test_what_is_no_table_is_refused_with_its_cause(content, cause):
    Path("t.xls").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_table("t.xls")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_uneven_rows_keep_their_places_and_their_lines(ending, all_large):
    lines = ["x,note"] + [f'{i}, "a, b"' if i % 3 else f'{i},"c{ending}d"' for i in range(9000)]
    lines[50] += ",,"
    Path("t").write_bytes(ending.join(lines).encode())
    table = open_table("t", columns=["x", "note"])
    assert read(table, 9000)[:, 0].tolist() == list(range(9000))
    assert table.encoding.kind("note").levels == ("a, b", f"c{ending}d")
    Path("t").write_bytes(ending.join(lines).replace("8999,", "oops,").encode())
    with pytest.raises(InputError, match='line 12001, column "x"'):
        open_table("t")


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ([*ROWS[:8], ["North", *X[:8].sum(axis=0)], *ROWS[8:]], 10),
        ([["Tous", *X.sum(axis=0)], *ROWS], 2),
        ([*ROWS, ["All", X[:, 0].sum(), *X[:, 1:].mean(axis=0)]], 22),
        ([*ROWS, [], [None, *X.mean(axis=0)]], 23),
    ],
)
def test_totals_and_means_are_told_by_their_arithmetic(rows, line):
    as_csv([HEADER, *rows])
    with pytest.raises(InputError, match=f"line {line}: this row holds totals"):
        open_table("t")


def test_small_counts_and_grids_are_never_taken_for_totals():
    rng, grid = np.random.default_rng(0), np.mgrid[10:40:10, 1000:4000:1000].reshape(2, -1).T
    tables = [rng.geometric(0.3, (30, 1 + i % 3)) for i in range(150)]
    for values in *tables, np.r_[grid, [[20, 2000]]]:
        pd.DataFrame(values).add_prefix("c").to_csv("t", index=False)
        assert open_table("t").n_rows == len(values)


def test_totals_whose_formulas_were_saved_as_zero_are_refused():
    def add_totals(sheet):
        sheet.append([None, 0, "=SUM(C2:C21)", "=SUM(D2:D21)"])

    as_xlsx([HEADER, *ROWS], add_totals)
    with pytest.raises(InputError, match="line 22: this is a row of formulas"):
        open_table("t")


@pytest.mark.parametrize("save", GRIDS)
def test_sparse_rows_and_columns_past_a_gap_are_part_of_the_table(save):
    rows = [[*row, None, 1 if i < 3 else None] for i, row in enumerate(ROWS)]
    save([[*HEADER, None, "left"], *rows, [], ["S20", 5.5], ["S21"]])
    table = open_table("t")
    assert (table.n_rows, table.encoding.columns) == (22, ("u", "v", "w", "left"))


@pytest.mark.parametrize("save", GRIDS)
def test_a_few_cells_under_no_heading_lie_beside_the_table(save):
    save([HEADER, [*ROWS[0], "Mean", 3.3], [*ROWS[1], "Mean", 2.3], *ROWS[2:]])
    np.testing.assert_array_equal(read(table := open_table("t")), X)
    assert "beside the table" in " ".join(table.notes)


def test_early_dates_dated_headings_and_short_formats():
    def pad(sheet):
        for cell in sheet["B"][1:]:
            cell.number_format = "00"

    as_xlsx([["founded", date(2024, 1, 1)], [date(1750, 1, 2), 1], [date(1970, 1, 3), 5]], pad)
    table = open_table("t")
    assert table.encoding.columns == ("founded", "2024-01-01 00:00:00")
    assert read(table).tolist() == [[(date(1750, 1, 2) - date(1970, 1, 1)).days, 1], [2, 5]]


def test_two_rows_of_headings_over_a_named_index_in_a_sheet():
    names = pd.MultiIndex.from_arrays([["size", "size", "pace"], HEADER[1:]])
    pd.DataFrame(X, pd.Index([row[0] for row in ROWS], name="shop"), names).to_excel("t.xlsx")
    np.testing.assert_array_equal(read(open_table("t.xlsx", id_column="shop")), X)
