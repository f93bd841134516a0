"""One label for each row, in any kind of column, and what is still read by its index."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from relcon_dask.answers import read_answers
from relcon_dask.answers.folds import arrival_of
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

X = np.arange(8.0).reshape(4, 2)
FRAME = pd.DataFrame(X, columns=["p", "q"])
WORDS, NUMBERS = [None, "x", None, "y"], [None, 0, None, 7]


def named(examples, x=X, **options):
    answers = read_answers(open_table(x, **options), examples=examples, arrival=arrival_of(x, []))
    return dict(zip(answers["rows"].tolist(), answers["value"], strict=True))


@pytest.mark.parametrize(
    "labels",
    [
        WORDS,
        (-1, "x", pd.NA, "y"),
        [np.nan, "x", pd.NaT, "y"],
        np.array([-1, "x", -1, "y"]),
        np.array([np.nan, "x", None, "y"]),
        np.ma.array(["y", "x", "x", "y"], mask=[1, 0, 1, 0]),
        pd.Series(WORDS, dtype="category"),
        pd.Categorical(WORDS),
        pd.array(WORDS, "string"),
        pa.array(WORDS).dictionary_encode(),
        pl.Series(WORDS, dtype=pl.Categorical),
    ],
)
def test_names_in_any_column(labels):
    assert named(labels) == {1: "x", 3: "y"}


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 0, -1, 7],
        np.array([[-1], [0], [-1], [7]]),
        np.array([np.nan, 0, -1, 7], np.float32),
        np.ma.masked_equal([5, 0, 5, 7], 5),
        pd.Series(NUMBERS, dtype="Int64"),
        pd.Series(NUMBERS, dtype="int8[pyarrow]"),
        pd.Index([-1, 0, -1, 7]),
        pa.chunked_array([NUMBERS[:1], NUMBERS[1:]], pa.int64()),
        pl.Series(NUMBERS),
    ],
)
def test_numbers_in_any_column(labels):
    assert named(labels) == {1: "0", 3: "7"}


def test_no_row_need_have_a_label():
    assert named([-1] * 4) == named([None] * 4) == named([]) == {}


@pytest.mark.parametrize("labels", [["x", "y", "v1.0"], np.arange(3), pl.Series(["x", None, "y"])])
def test_a_wrong_length_is_refused_with_both_numbers(labels):
    with pytest.raises(InputError, match="3 labels, but X has 4 rows"):
        named(labels)


def test_a_list_among_the_labels_is_refused():
    with pytest.raises(InputError, match=r"examples\[2\] must be one label"):
        named(["x", "y", ["x", "y"], None])


def test_files_and_pairs_are_no_labels_however_many_there_are(tmp_path):
    paths = [tmp_path / f"{row}.csv" for row in range(4)]
    for row, path in enumerate(paths):
        path.write_text(f"row,segment\n{3 - row},s{row}\n")
    expected = {3: "s0", 2: "s1", 1: "s2", 0: "s3"}
    assert named(paths) == named(list(map(str, paths))) == named([*expected.items()]) == expected
    with pytest.raises(InputError, match="no such file"):
        named([str(tmp_path / "lost.csv")])
    assert named(["a.b", "c/d", "a.b", None]) == {0: "a.b", 1: "c/d", 2: "a.b"}


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([2, 0, 3, 1]),
        pd.Index([9, 4, 4, 20]),
        pd.Index(list("dcba")),
        pd.date_range("2024", periods=4),
        pd.MultiIndex.from_product([[0, 1], ["u", "v"]]),
    ],
)
def test_a_series_with_the_frames_own_index_has_a_label_for_each_row(index):
    assert named(pd.Series(WORDS, index), FRAME.set_axis(index)) == {1: "x", 3: "y"}


def test_an_index_that_names_rows_keeps_its_meaning():
    assert named(pd.Series(WORDS, [3, 2, 1, 0]).sort_index()) == {2: "x", 0: "y"}
    assert named(pd.Series(WORDS, list("dcba")), FRAME.set_axis(list("abcd"))) == {2: "x", 0: "y"}
    assert named(pd.Series(WORDS, [9, 4, 1, 20])) == {1: "x", 3: "y"}  # as of train_test_split


def test_a_series_that_could_go_by_position_or_by_its_index_is_refused():
    for table in FRAME, FRAME.to_numpy():
        with pytest.raises(InputError, match=r"to_numpy\(\).*sort_index\(\)"):
            named(pd.Series(WORDS, [3, 2, 1, 0]), table)
    with pytest.raises(InputError, match="positions or labels"):
        named(pd.Series(WORDS), FRAME[::-1])
    with pytest.raises(InputError, match="could hold positions"):
        named(pd.Series(WORDS), FRAME.assign(key=[3, 2, 1, 0]), id_column="key")
