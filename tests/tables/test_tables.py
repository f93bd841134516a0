"""Files and frames: the same table gives the same numbers, and each treatment is stated."""

import bz2
import gzip

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from tables.test_arrays import read

from relcon_dask.errors import InputError
from relcon_dask.tables import Encoding, open_table


def customers(n=60):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "customer": [f"{7 * i:06d}" for i in range(n)],
            "spend": rng.normal(size=n) * 1000 + np.arange(n),
            "calls": rng.integers(50, size=n),
            "plan": rng.choice(["gold", 'café, "plus"', "two\nlines"], n),
            "active": rng.random(n) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
        }
    )
    frame.loc[::9, "spend"] = np.nan
    return frame


def expected(frame):
    spend = frame.spend.fillna(frame.spend.quantile(0.5, interpolation="lower"))
    days = (frame.joined - pd.Timestamp("1970-01-01")).dt.days
    return np.column_stack([spend, frame.calls, pd.get_dummies(frame.plan), frame.active, days])


@pytest.fixture
def opened(tmp_path):
    def open_text(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, **options)

    return open_text


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


SAVED = {
    "plain": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "all quoted": lambda f: csv(f, quoting=1),
    "bom and crlf": lambda f: "\ufeff" + csv(f, lineterminator="\r\n"),
    "cr": lambda f: csv(f, lineterminator="\r", quoting=1),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "windows": lambda f: csv(f).encode("cp1252"),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "quick bzip2": lambda f: bz2.compress(csv(f).encode(), 1),
    "title": lambda f: "Customers, by month\n\n" + csv(f),
    "padded title": lambda f: "Customers;;;;;\nMade on;1 May;;;;\n;;;;;\n" + csv(f, sep=";"),
    "excel's hint": lambda f: "sep=|\n" + csv(f, sep="|"),
    "empty rows": lambda f: csv(f[:9]) + "\n,,,,,\n" + csv(f[9:], header=False) + "\n\n",
    "NA": lambda f: csv(f, na_rep="NA"),
    "with the index": lambda f: f.to_csv(),
    "day first": lambda f: csv(f, date_format="%d/%m/%Y"),
    "month first": lambda f: csv(f, date_format="%m/%d/%y %I:%M %p"),
    "month names": lambda f: csv(f, date_format="%b %d, %Y"),
    "yes and no": lambda f: csv(f.assign(active=np.where(f.active, "Yes", "no"))),
    "other case": lambda f: csv(f).replace("gold", " GOLD.", 1),
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_same_numbers(way, opened):
    frame = customers()
    table = opened(SAVED[way](frame), id_column="customer")
    np.testing.assert_array_equal(read(table), expected(frame))
    assert table.ids.tolist() == frame.customer.tolist()
    assert table.held_bytes > 0


def test_large_sources_are_read_in_parts_to_the_same_numbers(tmp_path, all_large):
    frame = customers(5000)
    (tmp_path / "x.csv").write_text("A title\n" + csv(frame), "utf-8-sig")
    frame.to_csv(tmp_path / "x.csv.gz", index=False)
    frame.to_parquet(tmp_path / "x.parquet", row_group_size=1500)
    dd.from_pandas(frame, 12).to_parquet(tmp_path / "folder")  # parts 0 to 11
    whole = open_table(frame, id_column="customer")
    paths = [tmp_path / name for name in ("x.csv", "x.csv.gz", "x.parquet", "folder")]
    for source in (*paths, dd.from_pandas(frame, 7)):
        table = open_table(source, id_column="customer")
        assert table.encoding == whole.encoding
        assert set(whole.notes) <= set(table.notes)
        assert table.held_bytes == 0
        np.testing.assert_array_equal(table.ids, whole.ids)
        np.testing.assert_array_equal(read(table, 1700), read(whole, 5000))


def test_worker_processes_read_a_large_file_and_place_its_faults(opened, all_large):
    frame = customers(3000)
    text = csv(frame)
    line = text[: text.index("\n017500,")].count("\n") + 2
    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"):
        blocks = opened(text, id_column="customer").blocks(2000)
        np.testing.assert_array_equal(
            np.vstack([b.data.compute() for b in blocks]), expected(frame)
        )
        with pytest.raises(InputError, match=f'line {line}, column "spend": expected a number'):
            opened(text.replace("\n017500,", "\n017500,about "))


def test_urls_and_partitioned_folders(tmp_path):
    frame = customers().sort_values("active")
    frame.to_parquet(tmp_path / "hive", partition_cols=["active"], index=False)
    url = f"memory://{tmp_path.name}/x.csv"
    with fsspec.open(url, "w", newline="", encoding="utf-8") as file:
        file.write(csv(frame))
    for source in (url, tmp_path / "hive"):
        table = open_table(source, columns=list(frame.columns[1:]))
        np.testing.assert_array_equal(read(table), expected(frame))


def test_messages_leave_out_credentials():
    with pytest.raises(InputError) as error:
        open_table("memory://ann:hunter2@bucket/x.csv?signature=abc123")
    assert str(error.value) == "memory://bucket/x.csv: no such file or folder."


def test_every_treatment_is_stated(opened):
    frame = customers(300).assign(
        remark=[f"word {i % 290}" for i in range(300)], unused=None, order_id=np.arange(300) * 3
    )
    table = opened(
        "Report\n" + csv(frame).replace("\n000007", "\n,,,,,,,,\n000007"), drop_columns="calls"
    )
    assert table.encoding.columns == ("spend", "plan", "active", "joined")
    notes = "\n".join(table.notes)
    for name in ("Report", *frame.columns):
        assert f'"{name}"' in notes
    assert "Found 34 cells blank" in notes
    assert "Skipped 1 empty row" in notes
    assert "order_id" in opened(csv(frame), columns=["order_id"]).encoding.columns


def test_a_text_column_of_thousands_of_values_stays_narrow():
    rng = np.random.default_rng(0)
    even, skewed = rng.integers(5000, size=6000), rng.zipf(1.3, 6000) % 5000
    frame = pd.DataFrame({"even": even, "skewed": skewed}).map("town {}".format)
    encoding = open_table(frame).encoding
    assert encoding.columns == ("skewed",)
    assert "town 1" in encoding.kind("skewed").levels
    assert encoding.width < 16


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("1,2\n3,4\n", {}, [[1, 2], [3, 4]]),
        ("1,2\n3,4\n", {"header": True}, [[3, 4]]),
        ("0,1\n0.5,2\n", {}, [[0.5, 2]]),
        ("2021,2022\n5,2\n", {}, [[5, 2]]),
        ("Report,\n1,2\n3,4\n", {}, [[1, 2], [3, 4]]),
        ("# x y\n 1.5e+00  2\n-3 4\n", {}, [[1.5, 2], [-3, 4]]),
        ('"x","y"\n"1",5,6\n"2",7,8\n"3",9,1\n', {}, [[5, 6], [7, 8], [9, 1]]),
        ("x,y,\n1,2,\n3,4,\n", {}, [[1, 2], [3, 4]]),
        ("1,5;2\n3;4,25\n", {}, [[1.5, 2], [3, 4.25]]),
        ("x\n1,5\n2,25\n3\n", {}, [[1.5], [2.25], [3]]),
        ("x;y\n1.234;1\n2.000,5;2\n", {}, [[1234, 1], [2000.5, 2]]),
        ("x;y\n1,234;1\n", {"decimal": ","}, [[1.234, 1]]),
        ('x,y\n"$1,234.50",5%\n(7),−2\n3-,1\n', {}, [[1234.5, 0.05], [-7, -2], [-3, 1]]),
        ("x,y\n1,inf\n2,3\n", {"missing": "impute"}, [[1, 3], [2, 3]]),
        ("x,y\n1,yes\n2,\n5,yes\n", {}, [[1, 1], [2, 0], [5, 1]]),
    ],
)
def test_small_files(text, options, rows, opened):
    assert read(opened(text, **options)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "data.csv is empty"),
        ("x,y\n", {}, "0 rows"),
        ("x,y\n1,2\n\n3,oops\n5,6\n", {}, 'line 4, column "y": expected a number.*"oops"'),
        ("oops,2.5\n3,4\n5,6\n", {}, 'line 1, column "x0".*"oops".*set header'),
        ("x,y\n1,2\n3,inf\n", {}, 'line 3, column "y": the cell is infinity'),
        ("x,y\n1,2\n3,\n", {"missing": "error"}, 'line 3, column "y": the cell is empty or NaN'),
        ("x,y\n1,2\n3,4\n5\n", {}, "line 4: expected 2 cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n", {}, "line 3: expected 2 cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', {}, "line 3: a quotation mark is never closed"),
        ("x;y\n1,234;1\n", {}, 'line 2, column "x".*"1,234".*Set decimal'),
        ("x;y\n1.234;1\n", {}, 'line 2, column "x".*"1.234".*Set decimal'),
        ("x;y\n1.5;2,5\n2.5;3,5\n", {}, "line 2.*one decimal mark"),
        ("x,d\n1,01/02/2024\n", {}, "line 2.*day or the month first"),
        ("x,x\n1,2\n", {}, 'more than one column named "x"'),
        ("k,x\na,1\nb,2\nTotal,3\n", {}, "line 4.*totals"),
        ("k,x\na,1\na,2\n", {"id_column": "k"}, 'line 3: the id "a".*line 2'),
        ("k,x\na,1\n,2\n", {"id_column": "k"}, "line 3: the id .* is empty"),
        ("spend,x\n1,2\n", {"columns": ["spent"]}, 'Did you mean "spend"'),
        (gzip.compress(b"x,y\n1,2\n")[:-6], {}, "Cannot read .*data.csv"),
    ],
)
def test_faults_are_named(text, options, message, opened):
    with pytest.raises(InputError, match=message):
        opened(text, **options)


def test_new_rows_are_matched_by_name_and_treated_as_before(opened):
    frame = customers()
    fitted = open_table(frame, id_column="customer").encoding
    stored = Encoding.from_json(fitted.to_json())
    assert stored == fitted
    new = frame[:3].assign(extra=1).iloc[:, ::-1]
    new.loc[2, "plan"] = "platinum"
    table = opened(csv(new, sep=";", decimal=","), encoding=stored)
    rows = expected(frame)[:3]
    rows[2, 2:5] = 0
    np.testing.assert_array_equal(read(table), rows)
    assert table.ids.tolist() == new.customer.tolist()
    assert '"extra"' in table.notes[0]
    with pytest.raises(InputError, match='no column "calls"'):
        open_table(new.drop(columns="calls"), encoding=stored)


def test_decoding_gives_the_users_values_back():
    frame = customers().dropna().set_index("customer")
    table = open_table(frame)
    assert table.ids.tolist() == frame.index.tolist()
    assert table.encoding.origins.tolist() == [0, 1, 2, 2, 2, 3, 4]
    assert table.encoding.display_names[3] == "plan = gold"
    decoded = table.encoding.decode(read(table))
    pd.testing.assert_frame_equal(decoded, frame.reset_index(drop=True), check_dtype=False)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.array([1, None, 3], "Int64"), [1, 1, 3]),
        (pd.Categorical([7, 7, 2]), [1, 1, 0]),
        (pd.cut([1, 1, 5], 2), [1, 1, 0]),
        (pd.period_range("1970-01", periods=3, freq="M"), [0, 31, 59]),
        (pd.to_timedelta([12, 24, 48], "h"), [0.5, 1, 2]),
        ([1, "2", 3.5], [1, 2, 3.5]),
    ],
)
def test_the_types_of_pandas(column, values):
    table = open_table(pd.DataFrame({0: 0, 1: column}), drop_columns=np.int64(0))
    assert read(table).ravel().tolist() == values


def test_missing_cells_can_be_left_unfilled():
    frame = pd.DataFrame({"x": [1, None, 3, 4, 5], "plan": ["a", "a", "b", "b", None]})
    table = open_table(frame.assign(member=["yes", "yes", None, None, None]))
    [block] = table.blocks(9, fill=False)
    gaps = block.data.compute()
    assert np.argwhere(np.isnan(gaps)).tolist() == [[1, 0], [4, 1], [4, 2]]
    np.testing.assert_array_equal(table.encoding.fill(gaps), read(table))
    assert read(table)[[1, 4]].tolist() == [[3, 1, 0, 1], [5, 0, 0, 0]]


def test_the_original_cells_of_any_rows(opened):
    frame = customers()
    found = open_table(frame, columns="calls").original([9, 2, 9])
    pd.testing.assert_frame_equal(found, frame.iloc[[9, 2, 9]])
    assert opened(csv(frame)).original([3], ["customer"]).to_numpy().tolist() == [["000021"]]
    assert open_table(np.eye(3)).original([2, 0], [2]).to_dict() == {"x2": {2: 1, 0: 0}}


def test_rows_are_found_by_their_text_or_id(opened, all_large):
    frame = customers(3000).assign(name=[f"Zoë {i}" for i in range(3000)])
    table = opened(csv(frame), id_column="customer")
    wanted = [row for row in range(3000) if "299" in f"{row} {frame['customer'][row]}"]
    assert table.find("299  ZOË", ["name"]).tolist() == wanted
    assert table.find("zoë 020993", ["name"]).tolist() == [2999]
    assert table.find("020993", []).tolist() == [2999]
    assert table.find("zoë", ["plan"]).tolist() == []
