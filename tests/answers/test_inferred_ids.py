"""Under an id that nobody named, answers may hold ids or row numbers, and none is misread."""

import numpy as np
import pandas as pd
import pytest
from samples import rows_of

from relcon_dask.answers import read_answers
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

N = 40


def table_with(ids, **options):
    return open_table(pd.DataFrame({"customerID": ids, "x": np.arange(N) % 7 / 2}), **options)


TEXT = table_with([f"C{row}" for row in range(N)])
COUNTED = table_with(np.arange(1, N + 1))
FAR = table_with(np.arange(N) + 500)
PADDED = table_with([f"{row + 1:03}" for row in range(N)])


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "given.csv").write_text(text)
        return tmp_path / "given.csv"

    return save


@pytest.mark.parametrize(
    ("table", "triplets"),
    [
        (TEXT, [(1, "C2", 3)]),
        (COUNTED, np.array([[1, 2, 3]])),
        (COUNTED, np.array([[1.0, 2, 3]])),
        (COUNTED, [(1, "3", "4")]),
        (COUNTED, pd.DataFrame({"a": [1], "b": [3], "c": [2], "odd": [3]})),
        (TEXT, "a,b,c\nC1,C2,C3\n"),
        (TEXT, "1,2,3\n"),
        (TEXT, "a,b,c,odd\n3,1,2,3\n"),
        (FAR, "a,b,c\n501,502,503\n"),
        (FAR, "a,b,c\n1,2,3\n"),
        (COUNTED, "row a,row b,row c\n1,2,3\n"),
        (table_with([f"{row}-X" for row in range(N)]), "a,b,c\n1,2-X,3\n"),
        (PADDED, "a,b,c\n002,003,004\n"),
        (table_with(np.arange(N)), "a,b,c\n1,2,3\n"),
        (COUNTED, "a,b,c,customerID (a),customerID (b),customerID (c)\n7,8,3,2,3,\n"),
        (TEXT, "a,b,c,odd,customerID (a),customerID (b),customerID (c)\n1,3,2,C3,C1,C3,C2\n"),
    ],
)
def test_ids_and_row_numbers_both_name_rows(table, triplets, saved):
    source = saved(triplets) if isinstance(triplets, str) else triplets
    assert rows_of(read_answers(table, triplets=source)) == [[1, 2, 3]]


@pytest.mark.parametrize(
    "examples",
    [
        {4: "x"},
        {"5": "x"},
        pd.Series({4: "x"}),
        pd.Series({5: "x"}).rename_axis("customerID"),
        pd.DataFrame({"row": [4], "segment": "x"}),
        pd.DataFrame({"customerID": [5], "segment": "x"}),
        "row,segment\n4,x\n",
        "Customer ID,customerID,segment\n0,5,x\n",
        "row,cluster,strength,name,customerID\n9,0,0.5,x,5\n",
    ],
)
def test_a_heading_says_which_the_numbers_are(examples, saved):
    source = saved(examples) if isinstance(examples, str) else examples
    assert rows_of(read_answers(COUNTED, examples=source), "example") == [[4]]


@pytest.mark.parametrize("table", [COUNTED, PADDED])
@pytest.mark.parametrize(
    ("argument", "text"),
    [
        ("triplets", "a,b,c\n1,2,3\n"),
        ("must_link", "1,2\n"),
        ("examples", "id,segment\n4,x\n"),
        ("answers", "kind,a,name\nexample,4,x\n"),
    ],
)
def test_a_file_that_could_mean_either_is_refused(table, argument, text, saved):
    with pytest.raises(InputError, match=r'row numbers from 0, or ids .*"customerID".*id_column'):
        read_answers(table, **{argument: saved(text)})


def test_a_file_is_not_read_half_one_way_and_half_the_other(saved):
    answers = read_answers(COUNTED, triplets=saved("a,b,c\n1,2,3\n0,1,2\n"))
    assert rows_of(answers) == [[1, 2, 3], [0, 1, 2]]
    assert "row numbers" in answers.notes[0]
    with pytest.raises(InputError, match='line 2: no row has the id "3"'):
        read_answers(FAR, triplets=saved("a,b,c\n501,502,3\n"))
    with pytest.raises(InputError, match=r'"501" is not a row number.*id_column'):
        read_answers(FAR, triplets=[(501, 502, 503)])


def test_a_sheet_leaves_out_a_row_that_has_gone_and_follows_the_others(saved):
    sheet = saved(
        "a,b,c,odd,customerID (a),customerID (b),customerID (c)\n"
        "7,8,9,c,C1,C2,C3\n4,5,6,c,C4,C5,C99\n1,2,3,?,C7,C8,C9\n"
    )
    answers = read_answers(TEXT, triplets=sheet)
    assert (rows_of(answers), rows_of(answers, "skip")) == ([[1, 2, 3]], [[7, 8, 9]])
    assert "left out" in answers.notes[0]


def test_row_numbers_do_not_stand_in_for_ids_that_are_all_gone(saved):
    sheet = saved("a,b,c,customerID (a),customerID (b),customerID (c)\n1,2,3,X1,X2,X3\n")
    with pytest.raises(InputError, match="has none of the ids"):
        read_answers(TEXT, triplets=sheet)


def test_a_blank_is_not_the_id_0(saved):
    with pytest.raises(InputError, match="a cell is empty"):
        read_answers(table_with(np.arange(N)[::-1]), must_link=saved("a,b\n5,\n"))


def test_row_numbers_are_never_taken_for_named_ids():
    named = table_with(np.arange(1, N + 1), id_column="customerID")
    with pytest.raises(InputError, match="given by row"):
        read_answers(named, examples=pd.DataFrame({"row": [4], "segment": "x"}))


def test_an_odd_one_that_could_be_two_rows_is_refused(saved):
    sheet = "a,b,c,odd,customerID (a),customerID (b),customerID (c)\n1,2,3,2,2,3,4\n"
    with pytest.raises(InputError, match=r"line 2: .*Give the letter"):
        read_answers(COUNTED, triplets=saved(sheet))
