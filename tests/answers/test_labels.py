"""Labels have the missing marks and the numbers of any other column."""

import numpy as np
import pandas as pd
import pytest

from relcon_dask.answers import read_answers
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

PLAIN = open_table(np.eye(9))


def named(**given):
    answers = read_answers(PLAIN, **given)
    return dict(zip(answers["rows"].tolist(), answers["value"], strict=True))


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([0, -1, 1], {0: "0", 2: "1"}),
        ([0.0, -1.0, np.nan, 1.0], {0: "0", 3: "1"}),
        (["low", "NA", "n/a", "?", "-1", "high"], {0: "low", 5: "high"}),
        (["EU", "NA"], {0: "EU", 1: "NA"}),
        (["Europe", "NA", None], {0: "Europe", 1: "NA"}),
        (["1", "NA", None], {0: "1"}),
        ([1, 1.0, "1", "1.0", "1.000000000000000000e+00"], dict.fromkeys(range(5), "1")),
        (["01", "1", "-2"], {0: "01", 1: "1", 2: "-2"}),
        (["1.0", "1.1", "1.10"], {0: "1.0", 1: "1.1", 2: "1.10"}),
    ],
)
def test_marks_and_numbers(labels, names, in_file, tmp_path):
    examples = pd.Series(labels, dtype=object)
    if in_file:
        examples.to_csv(tmp_path / "named.csv", index_label="row", header=["label"])
    assert named(examples=tmp_path / "named.csv" if in_file else examples) == names


def test_a_number_is_one_label_wherever_it_comes_from(tmp_path):
    (tmp_path / "named.csv").write_text("row,label\n0,1.0\n1,1.5\n")
    mixed = pd.DataFrame({"kind": ["example"], "a": [4], "name": ["1.0"]})
    found = named(examples=tmp_path / "named.csv", answers=[{2: 1}, pd.Series({3: 1.0}), mixed])
    assert found == {0: "1", 1: "1.5", 2: "1", 3: "1", 4: "1"}


def test_an_exported_name_is_never_a_mark():
    lines = pd.DataFrame({"kind": "example", "a": [0, 1], "name": ["NA", "-1"], "step": "s"})
    assert named(answers=lines) == {0: "NA", 1: "-1"}


@pytest.mark.parametrize(
    "columns",
    [
        {"name": list("pqrs"), "group": list("xxyy")},
        {"class": list("xxyy"), "name": list("pqrs"), "town": list("uvuv")},
        {"cluster": [0, 0, 1, 1], "name": list("xxyy")},
        {"label": [None] * 4, "group": list("xxyy")},
        {"segment": list("xxyy"), "group": list("uvuv")},
        {"name": list("xxyy"), "why": list("uvuv")},
        {"cluster": [0, 1, 1, 1], "strength": 0.9, "name": list("xxyy")},
    ],
)
def test_the_segment_is_taken_from_the_column_that_plainly_holds_it(columns):
    assert list(named(examples=pd.DataFrame({"row": range(4)} | columns)).values()) == list("xxyy")


@pytest.mark.parametrize(
    "columns",
    [
        {"name": list("ppqr"), "group": list("xxyy")},
        {"label": list("pqrs"), "group": list("xxyy")},
        {"label": list("uvuv"), "class": list("xxyy")},
        {"name": list("pqrs"), "tier": list("xxyy")},
    ],
)
def test_columns_that_could_each_hold_it_are_refused(columns):
    with pytest.raises(InputError, match='under any of "{}", "{}"'.format(*columns)):
        named(examples=pd.DataFrame({"row": range(4)} | columns))


@pytest.mark.parametrize("in_file", [False, True])
def test_examples_may_stand_beside_lists_records_and_bytes(in_file, tmp_path):
    others = {"vector": list(np.eye(2)), "address": [{"town": "Ely"}] * 2, "photo": b"\xff"}
    examples = pd.DataFrame({"row": [3, 5], "segment": ["x", "y"], **others})
    examples.to_parquet(tmp_path / "named.parquet")
    assert named(examples=tmp_path / "named.parquet" if in_file else examples) == {3: "x", 5: "y"}


@pytest.mark.parametrize("examples", [{"x": [1, 2]}, {0: [1, 2]}, {(1, 2): "x"}, {1: {"x", "y"}}])
def test_a_dict_of_several_rows_or_names_is_refused(examples):
    with pytest.raises(InputError, match="one row one name"):
        named(examples=examples)
