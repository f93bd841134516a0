"""Answers become row numbers or an error that names their place; sheets keep text as text."""

import csv

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import rows_of

from relcon_dask.answers import read_answers
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table, write_sheet
from relcon_dask.tables.sheets import write_labels

IDS = ["007", "7", "C-01093", "NA", "x y"]
PLAIN = open_table(np.eye(5))
NAMED = open_table(pd.DataFrame({"customer": IDS, "x": range(5)}), id_column="customer")


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(text, name="answers.csv", codec="utf-8"):
        (tmp_path / name).write_bytes(text.encode(codec))
        return name

    return save


@pytest.mark.parametrize(
    "triplets",
    [
        [(0, 1, 2), (4, 3, 0)],
        np.array([[0.0, 1, 2], [4, 3, 0]]),
        pd.DataFrame({"c": [2, 0], "a": [0, 4], "b": [1, 3]}),
        pd.DataFrame({"a": [0, 0], "b": [2, 4], "c": [1, 3], "odd": [2, "A"]}),
        "a,b,c\n0,1,2\n4,3,0",
        "0 1 2\n4 3 0\n",
        "0.0e+00,1.0e+00,2.0e+00\n4.0e+00,3.0e+00,0.0e+00\n",
        "\ufeffMy answers, May\r\n\r\n A ;B;C;why\r\n0;1;2;one, two\r\n;;;\r\n4;3;0\r\n",
        "anchor\tpositive\tnegative\n0\t1\t2\n4\t3\t0\n",
    ],
)
def test_each_form_gives_the_same_triplets(triplets, saved):
    source = saved(triplets) if isinstance(triplets, str) else triplets
    answers = read_answers(PLAIN, triplets=source)
    assert rows_of(answers) == [[0, 1, 2], [4, 3, 0]]
    assert answers["weight"].tolist() == [1, 1]


@pytest.mark.parametrize("nothing", [None, [], np.empty((0, 3))])
def test_no_answers(nothing):
    answers = read_answers(PLAIN, triplets=nothing)
    assert (len(answers), answers.notes) == (0, ())


def test_sheets_ids_weights_and_pairs(saved):
    sheet = saved(
        "a;b;c;odd;weight;spend\n007;7;NA;007;0,5;1\n007;7;NA;?;;1\n007;7;NA;;;1\n"
        "007;7;NA;Don’t know;;1\n007;7;NA;NA;0;1\nx y;7;NA;b;;1\n",
        codec="utf-16",
    )
    answers = read_answers(
        NAMED,
        triplets=[sheet, saved("a,b,c\n7,007,NA\n", "more.csv")],
        must_link=[("007", 7)],
        cannot_link=saved("a,b\nNA,x y\n", "apart.csv"),
    )
    assert rows_of(answers) == [[1, 3, 0], [4, 3, 1], [1, 0, 3]]
    ordered = answers.only(answers.is_in("kind", ["triplet", "odd one out"]))
    assert ordered["weight"].tolist() == [0.5, 1, 1]
    assert (rows_of(answers, "must link"), rows_of(answers, "cannot link")) == ([[0, 1]], [[3, 4]])
    assert ordered["origin"].tolist() == [
        "answers.csv, line 2",
        "answers.csv, line 7",
        "more.csv, line 2",
    ]
    assert answers["origin"][-2:].tolist() == ["must_link[0]", "apart.csv, line 2"]
    assert ordered["kind"].tolist() == ["odd one out", "odd one out", "triplet"]
    assert list(answers.notes) == [
        'Ignored 1 column of triplets: "spend".',
        "Skipped 3 questions with no answer, the first at answers.csv, line 3.",
        "Skipped 1 question of weight 0, the first at answers.csv, line 6.",
    ]


def test_weights_and_contradictions_are_kept(saved):
    for weights in ([2, 0.1], saved("weight\n2\n0,1\n")):
        answers = read_answers(PLAIN, triplets=[(0, 1, 2), (0, 2, 1)], weights=weights)
        assert answers["weight"].tolist() == [2, 0.1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"triplets": [(0, 1, 2), (0, 1, -1)]}, r'triplets\[1\]: "-1" .* from 0 to 4'),
        ({"triplets": [(0, 1, 5)]}, r'triplets\[0\]: "5" is not a row number'),
        ({"triplets": [(0, 1.5, 2)]}, r'triplets\[0\]: "1.5" is not a row number'),
        ({"triplets": [(0, 1, 1)]}, r'triplets\[0\]: "1" appears twice'),
        ({"triplets": [(0, 1, np.nan)]}, r"triplets\[0\]: a cell is empty"),
        ({"triplets": [0, 1, 2]}, r"shape \(n, 3\)"),
        ({"must_link": [(0, 1, 2)]}, r"shape \(n, 2\)"),
        ({"triplets": [(0, 1, 2)], "weights": [1, 2]}, "2 weights for 1 triplet"),
        ({"triplets": [(0, 1, 2)], "weights": [-1]}, r"weights\[0\]: a weight must"),
    ],
)
def test_bad_answers_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        read_answers(PLAIN, **arguments)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a,b,c\n\n7,NA,C-1093\n",
            r'^answers.csv, line 3: no row has the id "C-1093" \(column "customer" of X\).\n'
            r'Did you mean "C-01093"\?$',
        ),
        ("a,b,c\n0,1,2\n", "ids, not row numbers"),
        ("a,b,c,odd\n7,007,NA,x y\n", 'line 2: the odd one out is "x y"'),
        ("7,007,NA,7\n", "line 1: expected the columns a, b, c"),
        ("x,y,z\n1,2,3\n", "line 1: expected the columns a, b, c"),
        ("a,b,c\n7,007,NA,7\n", "line 2: expected 3 cells"),
        ('a,b,c,why\n7,007,NA,"so\n7,NA,007,\n', "line 2: a quotation mark is never closed"),
    ],
)
def test_bad_files_are_named(text, message, saved):
    with pytest.raises(InputError, match=message):
        read_answers(NAMED, triplets=saved(text))


@pytest.mark.parametrize("lazy", [False, True])
def test_an_integer_index_is_never_guessed_at(lazy):
    def rows(frame, **options):
        table = open_table(dd.from_pandas(frame, 2, sort=False) if lazy else frame, **options)
        return rows_of(read_answers(table, triplets=[(1, 2, 3)]))

    frame = pd.DataFrame({"x": [1.0, 2, 3, 4]}, index=[3, 2, 1, 0])
    with pytest.raises(InputError, match="positions or labels"):
        rows(frame)
    assert rows(frame, id_column="index") == [[2, 1, 0]]
    assert rows(frame.reset_index(drop=True)) == [[1, 2, 3]]


RISKY = [
    "=1+1",
    "-3",
    "007",
    "+48123",
    "@x",
    "'x",
    "1e5",
    "1.10",
    "1-2",
    "MARCH1",
    "true",
    "1" * 16,
]
SAFE = ["<b>x</b>", "12", "C-01", "3fa85f64-57b3", 'say "hi", ok', "a;=1+1", "żółw"]


def test_text_stays_text_in_a_sheet(tmp_path):
    write_sheet(tmp_path / "s.csv", pd.DataFrame({"=name": RISKY + SAFE, "n": -1.5, "gap": None}))
    with open(tmp_path / "s.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n", "gap"]
    assert rows == [[cell, "-1.5", ""] for cell in [f"'{id_}" for id_ in RISKY] + SAFE]
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_ids_that_differ_only_by_apostrophes_stay_apart_in_a_labels_file(tmp_path):
    ids = ["=1+1", "'=1+1", "''=1+1", "-5", "'-5", "'t Hooft"]
    write_labels(tmp_path / "labels.csv", pd.DataFrame({"id": ids, "segment": list("abcdef")}))
    assert pd.read_csv(tmp_path / "labels.csv")["id"].is_unique
    table = open_table(pd.DataFrame({"x": np.arange(len(ids)) % 3}, index=ids))
    found = read_answers(table, examples=tmp_path / "labels.csv")
    assert found["rows"].tolist() == list(range(len(ids)))


def test_an_id_that_is_also_how_a_sheet_writes_another_is_refused_with_a_way_out(tmp_path):
    table = open_table(pd.DataFrame({"x": [0, 1, 2]}, index=["=1+1", "'=1+1", "'t Hooft"]))
    frame = pd.DataFrame({"id": ["'=1+1"], "segment": ["a"]})
    frame.to_parquet(tmp_path / "labels.parquet")
    for examples in {"'=1+1": "a"}, frame, tmp_path / "labels.parquet":
        with pytest.raises(InputError, match="one more apostrophe"):
            read_answers(table, examples=examples)
    found = read_answers(table, examples={"=1+1": "a", "''=1+1": "b", "'t Hooft": "c"})
    assert found["rows"].tolist() == [0, 1, 2]


def test_ids_come_back_from_a_sheet_with_or_without_their_apostrophes(tmp_path):
    ids = np.array([*RISKY, *SAFE, "x", "7"])
    table = open_table(pd.DataFrame({"x": np.arange(len(ids)) % 3}, index=ids))
    triplets = (np.arange(len(ids))[:, None] + [0, 1, 2]) % len(ids)
    sheet = pd.DataFrame(ids[triplets], columns=list("abc")).assign(odd=ids[triplets[:, 2]])
    write_sheet(tmp_path / "ours.csv", sheet)
    sheet.to_csv(tmp_path / "bare.csv", sep=";", index=False)
    for name in ("ours.csv", "bare.csv"):
        answers = read_answers(table, triplets=tmp_path / name)
        np.testing.assert_array_equal(rows_of(answers), triplets)


def test_a_sheet_that_cannot_be_written_says_so(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_sheet(tmp_path, pd.DataFrame({"x": [1]}))


def test_a_sheet_may_say_all_alike_or_all_different():
    said = ["all alike", "All Different", "ALL_THE_SAME", "b", "different", "all-alike.", "-"]
    sheet = pd.DataFrame({"a": 0, "b": 1, "c": [2, 3, 4, 2, 4, 3, 2], "odd": said})
    answers = read_answers(PLAIN, triplets=sheet, examples={4: "x"}, must_link=[(0, 1)])
    assert [c for _, _, c in rows_of(answers, "all alike")] == [2, 4, 3]
    assert rows_of(answers, "all different") == [[0, 1, 3], [0, 1, 4]]
    assert rows_of(answers) == [[0, 2, 1]]
    assert rows_of(answers, "skip") == [[0, 1, 2]]
    kinds = ["all alike", "all different", "all alike", "odd one out", "all different", "all alike"]
    kinds += ["skip", "must link", "example"]
    assert answers["kind"].tolist() == kinds
    assert answers["origin"][[0, 2]].tolist() == ["triplets[0]", "triplets[2]"]
    assert answers["source"].tolist() == [*["triplets"] * 7, "must_link", "examples"]


@pytest.mark.parametrize(
    "examples",
    [
        {"NA": "north", 7: 2, "007": None},
        pd.Series(["north", 2.0, np.nan], ["NA", "7", "007"]),
        pd.DataFrame({"segment": ["north", "2"], "customer": ["NA", "7"]}),
        pd.DataFrame({"who": ["NA", "7"], "what": ["north", " 2 "]}),
        [("NA", "north"), ("7", 2)],
        "NA,north\n7,2\n",
        "who;what\nNA;north\n7;2\n",
        "Name,ID,Label\nAnn,NA,north\nBo,7,2\n",
        "customer,cluster,strength,name\nNA,0,0.9,north\n007,1,0.5,\n7,2,1,2\n",
    ],
)
def test_each_form_gives_the_same_examples(examples, saved):
    source = saved(examples) if isinstance(examples, str) else examples
    answers = read_answers(NAMED, examples=source)
    assert rows_of(answers, "example") == [[3], [1]]
    assert answers["value"].tolist() == ["north", "2"]
    assert answers["kind"].tolist() == ["example"] * 2


def test_a_series_of_examples_is_never_guessed_at():
    frame = pd.DataFrame({"id": [1, 2, 3], "x": [0.5, 1, 4], "segment": [None, "p", "q"]})
    table = open_table(frame, id_column="id", columns="x")
    with pytest.raises(InputError, match="could hold positions"):
        read_answers(table, examples=frame["segment"].dropna())
    answers = read_answers(table, examples=frame.set_index("id")["segment"])
    assert rows_of(answers, "example") == [[1], [2]]
    with pytest.raises(InputError, match="positions or labels"):
        read_answers(open_table(frame[["x"]][::-1]), examples=frame["segment"])


def test_spellings_of_a_name_are_one_segment():
    answers = read_answers(PLAIN, examples={0: "gold.", 1: "Gold", 2: "Gold", 3: "007"})
    assert answers["value"].tolist() == ["Gold", "Gold", "Gold", "007"]
    assert list(answers.notes) == ['In the examples, read "gold." as "Gold".']
