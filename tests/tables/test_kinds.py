"""What each kind of column makes of its cells, and which column names the rows."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables.test_arrays import read
from tables.test_sources import column, opened

from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.guided.layout import CODE
from relcon_dask.tables import Encoding, open_table

N = 600
ROWS = np.arange(N)


def unfilled(table):
    return table.blocks(table.n_rows, fill=False)[0].data.compute()


@pytest.mark.parametrize(("n_values", "n_rows"), [(200, 3000), (9000, 40_000)])
def test_a_category_of_any_number_of_values_has_a_code_for_each(n_values, n_rows):
    which = np.random.default_rng(0).integers(n_values, size=n_rows)
    frame = pd.DataFrame({"trade": [f"trade {each}" for each in which], "x": 1.5})
    table = open_table(frame)
    codes = unfilled(table)[:, table.encoding.layout.roles == CODE].ravel()
    assert len(set(zip(which, codes, strict=True))) == len(set(which))
    assert len(set(codes)) > 0.998 * len(set(which))
    other = open_table(frame[::-1][: n_rows * 3 // 4])
    assert unfilled(other)[0, -2] == codes[-1]
    assert not read(table, n_rows)[:, table.encoding.layout.roles == CODE].any()
    assert Encoding.from_json(table.encoding.to_json()) == table.encoding


@pytest.mark.parametrize("index", [pa.int8(), pa.uint32()])
@pytest.mark.parametrize("values", [pa.string(), pa.large_string()])
def test_a_category_reads_alike_as_text_and_coded_in_one_part_and_in_many(index, values, request):
    """The first parts have only usual spellings, the next have others, and the last many values."""
    spellings = [["gold", "tin"], ["Gold ", "tin.", "", "n/a", None], [f"{i}x" for i in range(90)]]
    rng = np.random.default_rng(0)
    plans = pa.array([each for some in spellings for each in rng.choice(some, 3000)], values)
    expected = open_table(pa.table({"plan": plans, "x": np.arange(9000.0)}))
    assert expected.encoding.kind("plan").levels == ("gold", "tin")

    request.getfixturevalue("all_large")
    for plan in plans, plans.dictionary_encode().cast(pa.dictionary(index, values)):
        pq.write_table(pa.table({"plan": plan, "x": np.arange(9000.0)}), "t.parquet", 1000)
        for source in pq.read_table("t.parquet"), "t.parquet":
            table = open_table(source)
            assert table.encoding == expected.encoding
            np.testing.assert_array_equal(unfilled(table), unfilled(expected))


def test_long_remarks_that_repeat_are_prose():
    remarks = [f"the parcel {i % 200} came late, and nobody told me why it did" for i in ROWS]
    table = open_table(pd.DataFrame({"remark": remarks, "x": ROWS / 7}), embedder="words")
    assert table.encoding.kind("remark").name == "prose"


@pytest.mark.parametrize("tick", ["1", "1.0", "TRUE", "x", "yes"])
def test_a_column_that_is_ticked_or_empty_is_one_or_zero(tick):
    assert read(column([tick, ""] * 5)).ravel().tolist() == [1, 0] * 5


@pytest.mark.parametrize(
    ("form", "scale"),
    [("${:.1f} B", 1e9), ("{:.1f} K", 1), ("£{:.1f}m", 1e6), ("{:.1f} kg", 1), ("€{:.1f}bn", 1e9)],
)
def test_amounts_with_a_unit_are_numbers(form, scale):
    values = np.arange(1, 25) / 10
    np.testing.assert_allclose(
        read(column([*map(form.format, values)] * 3), 99).ravel(), [*values * scale] * 3
    )


def test_magnitudes_mix_and_other_units_do_not():
    cells = [f"${i}.5 {'MB'[i % 2]}" for i in range(40)]
    assert read(column(cells))[:2].ravel().tolist() == [0.5e6, 1.5e9]
    with pytest.raises(InputError, match=r'column "x".*several units'):
        column([f"{i}.5 {['kg', 'lb'][i % 2]}" for i in range(40)])
    seats = [f"{row}{letter}" for row in range(1, 9) for letter in "ABK"]
    assert column(seats * 3).encoding.kind("x").name == "category"


@pytest.mark.parametrize("new", [[1234, 90210], [1234.0, 90210.0], ["1234", "90210.0"]])
def test_codes_match_without_their_zeros(new):
    fitted = column(["01234", "90210"] * 3).encoding
    assert read(open_table(pd.DataFrame({"x": new}), encoding=fitted)).tolist() == [[1, 0], [0, 1]]


def test_zeros_tell_codes_apart_where_the_column_has_both():
    assert read(column(["01", "1", "001"] * 2))[:3].sum(axis=0).tolist() == [1, 1, 1]


def test_decimals_and_wide_integers_are_numbers():
    frame = pl.DataFrame({"rate": [Decimal("1.125"), Decimal("2.500")], "length": ["3,5", "1,25"]})
    frame = frame.with_columns(n=pl.Series([7, 8], dtype=pl.Int128))
    assert read(open_table(frame)).tolist() == [[1.125, 3.5, 7], [2.5, 1.25, 8]]


def test_the_user_can_set_a_columns_kind():
    frame = pd.DataFrame({"Plan": ROWS % 4, "zip": ["01", "17"] * 300, "note": ["a", "b"] * 300})
    kinds = {"plan": "category", "zip": "number", "note": "text"}
    frame.to_csv("t.csv", index=False)
    for source in frame, "t.csv":
        table = open_table(source, column_kinds=kinds)
        assert table.encoding.display_names == [*(f"Plan = {i}" for i in range(4)), "zip"]
        assert read(table)[:2].tolist() == [[1, 0, 0, 0, 1], [0, 1, 0, 0, 17]]
    model = RelCon(column_kinds=kinds).fit(frame)
    np.testing.assert_array_equal(model.predict(frame), model.labels_)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"x": "colour"}, 'must be one of "number"'),
        ({"z": "number"}, 'no column "z"'),
        ({"x": "date"}, 'row 0, column "x": expected a date'),
        ({"x": "boolean"}, 'row 2, column "x": expected yes or no'),
        (["x"], "must be a dict"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(kinds, message):
    with pytest.raises(InputError, match=message):
        open_table(pd.DataFrame({"x": [0, 1, 2]}), column_kinds=kinds)


IDS = [f"{7000 + i}-AB" for i in range(20)]


@pytest.mark.parametrize(
    ("columns", "found"),
    [
        ({"customerID": IDS}, "customerID"),
        ({"account": IDS}, "account"),
        ({"y": 1, "cust_id": range(100, 120)}, "cust_id"),
        ({"order_id": IDS, "shop_id": [1, 2] * 10}, "order_id"),
        ({"order_id": IDS, "customer_id": range(20)}, None),
        ({"y": 1, "phone": IDS}, None),
        ({"Unnamed: 0": range(20)}, None),
        ({"id": [f"It broke on day {i}, again" for i in range(20)]}, None),
        ({"mail": [f"ann{i}@example.org" for i in range(20)]}, None),
        ({"day": [f"{i + 1}-Mar-2024" for i in range(20)]}, None),
        ({"id": [*IDS[1:], "NA"]}, None),
        ({"id": [*IDS[1:], IDS[1]]}, None),
    ],
)
def test_a_sole_column_that_is_plainly_the_id_is_used(columns, found):
    frame = pd.DataFrame(columns).assign(x=np.arange(20) / 3)
    for table in open_table(frame), opened(frame.to_csv(index=False)):
        assert table.encoding.id_column == found
        assert table.encoding.id_is_inferred == bool(found)
        assert found is None or table.ids.tolist() == frame[found].astype(str).tolist()


def test_an_inferred_id_is_never_an_error_and_never_against_the_users_word():
    frame = pd.DataFrame({"id": IDS, "x": np.arange(20) / 3})
    fitted = open_table(frame, columns=["x"]).encoding
    assert open_table(frame[:2], encoding=fitted).ids.tolist() == IDS[:2]
    assert open_table(frame.assign(id="same"), encoding=fitted).ids is None
    assert open_table(frame, drop_columns=["id"]).ids is None


def test_ids_have_the_missing_marks_and_the_numbers_of_any_column():
    assert opened("k,x\n17.0,1\n18.0,2\n", id_column="k").ids.tolist() == ["17", "18"]
    assert opened("k,x\nNA,1\nUS,2\n", id_column="k").ids.tolist() == ["NA", "US"]
    with pytest.raises(InputError, match=r"line 3: the id .* is empty"):
        opened("k,x\n17,1\nNA,2\n", id_column="k")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "$6", "€7"], "line 4.*another currency"),
        (["5", "6", "7", "12B"], "expected a number"),
    ],
)
def test_amounts_that_do_not_add_up_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


@pytest.mark.parametrize("typed", [pd.to_datetime([0, 31], unit="D"), pd.to_timedelta([1, 8], "h")])
def test_a_category_has_the_same_values_as_a_type_and_as_text(typed):
    frame = pd.DataFrame({"x": typed.repeat(2), "one": 1})
    fitted = open_table(frame, column_kinds={"x": "category"})
    np.testing.assert_array_equal(
        read(opened(frame.to_csv(index=False), encoding=fitted.encoding)), read(fitted)
    )
    assert not any("000000" in level for level in fitted.encoding.kind("x").levels)


def test_ids_with_a_slip_are_still_no_amounts():
    frame = pd.DataFrame({"x": ROWS / 7, "customer_id": [7, *ROWS[1:]]})
    assert open_table(frame).encoding.columns == ("x",)
