"""What the page's lists and questions hold, without a browser."""

import itertools

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, segments_of

from relcon_dask import RelCon
from relcon_dask.interview.interview import table_of
from relcon_dask.page.cells import TableCells
from relcon_dask.page.column_order import ColumnOrder
from relcon_dask.page.legend import legend
from relcon_dask.page.request import Request
from relcon_dask.page.row_list import RowList

DAYS = pd.date_range("2024-01-01", periods=60, freq="5D")
TABLE = customers(60).assign(joined=DAYS, segment=list("ab") * 30, score=np.arange(60) * 2.5)


def cells_of(talk, show=None):
    return TableCells(table_of(talk), talk.overview().rows().index.to_numpy(), show, [])


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Its file has text for every cell, and the month before the day."""
    file = tmp_path_factory.mktemp("table") / "table.csv"
    TABLE.to_csv(file, index=False, date_format="%m/%d/%Y")
    return RelCon(id_column="id", drop_columns=["score"]).interview(file)


def listed(talk, **fields):
    return RowList(cells_of(talk, "score")).listed(talk.overview(), Request(fields), [])


@pytest.mark.parametrize(
    ("column", "text", "query"),
    [
        ("minutes", ">= 130", "minutes >= 130"),
        ("km", "45..5", "5 <= km <= 45"),
        ("age", "missing", "age != age"),
        ("age", "!=30", "age != 30 and age == age"),
        ("score", "<10", "score < 10"),
        ("region", "TH", "region != 'east'"),
        ("region", "=north", "region == 'north'"),
        ("segment", "a", "segment == 'a'"),
        ("joined", ">2024-03-05", "joined > '2024-03-05'"),
    ],
)
def test_a_filter_keeps_what_pandas_would(talk, column, text, query):
    found = listed(talk, filters=[[f"column:{column}", text]])["rows"]
    assert sorted(found) == TABLE.query(query).index.tolist()


@pytest.mark.parametrize("column", ["joined", "score", "age", "region"])
def test_cells_are_sorted_by_their_values_with_blanks_last(talk, column):
    found = TABLE[column][listed(talk, sort=f"column:{column}", descending=True)["rows"]]
    assert np.array_equal(
        found.astype(str).fillna(""),
        TABLE[column].sort_values(ascending=False).astype(str).fillna(""),
    )


def test_strength_filters_by_the_percent_that_is_shown(talk):
    strengths = talk.overview().rows()["strength"]
    cut = round(100 * strengths.median()) + 0.5  # between two that can be shown
    found = listed(talk, filters=[["strength", f"<{cut}%"]])["rows"]
    assert set(found) == set(strengths.index[100 * strengths < cut])


def test_the_weakest_row_comes_first_even_if_the_percents_are_alike(talk):
    strengths = talk.overview().rows()["strength"]
    assert strengths[listed(talk, sort="strength")["rows"]].is_monotonic_increasing


def test_a_legend_has_each_row_in_the_range_that_it_names(talk):
    found = legend(cells_of(talk), np.arange(60), "age")
    for age, code in zip(TABLE["age"], found["codes"], strict=True):
        ends = found["classes"][code]["name"].split(" to ")
        assert ends == ["missing"] if np.isnan(age) else float(ends[0]) <= age <= float(ends[-1])


def test_columns_keep_their_places_and_the_deciding_ones_come_into_view():
    table, rng = customers(400), np.random.default_rng(0)
    y, common = segments_of(table), rng.normal(size=(400, 1))
    table = pd.DataFrame(common + rng.normal(0, 0.5, (400, 30))).add_prefix("x").join(table)
    talk = begin(table)
    order, seen = ColumnOrder(cells_of(talk), talk.overview()), []
    for _ in range(40):
        seen.append(order.parted({}, {})[0])
        order.follow(answer(talk, y, 1).overview())
    for before, after in itertools.pairwise(seen):
        assert all(before.index(name) == after.index(name) for name in {*before} & {*after})
    assert {"contract", "minutes"} <= set(seen[-1]) - set(seen[0])


@pytest.mark.parametrize(
    ("cells", "text", "wanted"),
    [
        (["5%", "69%", "50%"], ">50", [1]),
        (["5%", "69%", "50%"], "<=50%", [0, 2]),
        (np.float32([0.3, 1 / 3, 2]), "0.3", [0]),
        (np.float32([0.3, 1 / 3, 2]), "0.3333333", [1]),
        ([20_000_000, 20_000_001, 3], "20000000", [0]),
        ([1.5, 2, 3], "!=1..2", [2]),
        (pd.date_range("2024-03-04 23:00", periods=3, freq="13h"), "2024-03-05", [1]),
        (pd.date_range("2024-03-04 23:00", periods=3, freq="13h"), "<=2024-03-05", [0, 1]),
        (pd.date_range("2024-02-29", periods=3, tz="Asia/Tokyo"), ">=2024-03-01", [1, 2]),
        (pd.date_range("2024-02-29", periods=3), "2024-03", [1, 2]),
    ],
)
def test_a_filter_goes_by_the_cells_as_they_are_shown(cells, text, wanted):
    table = pd.DataFrame({"x": [1.0, 2, 4], "cells": cells})
    kinds = {} if isinstance(cells, pd.DatetimeIndex) else {"cells": "number"}
    for how in [{"column_kinds": kinds}] + ([] if kinds else [{"columns": ["x"]}]):
        talk = RelCon(**how).interview(table)
        request = Request({"filters": [["column:cells", text]]})
        found = RowList(cells_of(talk, "cells")).listed(talk.overview(), request, [])
        assert sorted(found["rows"]) == wanted


@pytest.mark.parametrize(("column", "text"), [("region", ">m"), ("joined", "May"), ("km", ">1..2")])
def test_a_filter_that_cannot_be_read_lists_nothing_and_says_why(talk, column, text):
    found = listed(talk, filters=[[f"column:{column}", text]])
    assert (found["rows"], f"is no filter for {column}" in found["problem"]) == ([], True)
