"""`answers=`: any mix of kinds, and an exported answers.csv."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, customers, names, segments_of

from relcon_dask import RelCon
from relcon_dask.answers import read_answers
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

TABLE = customers(300)
Y = segments_of(TABLE)
PLAIN = open_table(np.eye(5))


def read(*frames):
    answers = read_answers(PLAIN, answers=[pd.DataFrame(each) for each in frames])
    lines = answers.lines.select(["kind", "rows", "value", "by"])
    return [tuple(line.values()) for line in lines.to_pylist()]


def test_each_table_is_told_by_its_headings():
    assert read(
        {"kind": ["Must-link", "example"], "a": [0, 1], "b": [1, None], "name": [None, "x"]},
        {"a": [0], "b": [1], "c": [2], "odd": ["a"], "by": ["Ann"]},
        {"c": [2], "a": [3], "b": [4]},
        {"row": [4], "segment": ["y"], "by": ["Bo"]},
    ) == [
        ("must link", [0, 1], None, None),
        ("example", [1], "x", None),
        ("odd one out", [1, 2, 0], None, "Ann"),
        ("triplet", [3, 4, 2], None, None),
        ("example", [4], "y", "Bo"),
    ]


@pytest.mark.parametrize(
    ("argument", "columns"),
    [
        ("triplets", {"a": [0], "b": [1], "c": [2]}),
        ("must_link", {"a": [0], "b": [1]}),
        ("cannot_link", {"left": [0], "right": [1]}),
        ("examples", {"who": [0], "what": ["x"]}),
    ],
)
def test_any_table_of_answers_may_say_who_gave_them(argument, columns):
    frame = pd.DataFrame({"By": ["Ann"]} | columns)
    assert read_answers(PLAIN, **{argument: frame})["by"].tolist() == ["Ann"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [0], "b": [1]}, "don't say what kind"),
        ({"x": [0], "y": [1], "z": [2]}, "don't say what kind"),
        ({"kind": ["must lnik"], "a": [0], "b": [1]}, r'(?s)answers\[0\]: the kind.*"must link"\?'),
        ({"kind": ["triplet"], "a": [0], "b": [1]}, "a cell is empty"),
        ({"kind": ["must link"], "a": [0], "b": [1], "c": [2]}, "is about 2 rows"),
        ({"kind": ["example"], "a": [9], "name": ["x"]}, '"9" is not a row number'),
        ({"kind": ["example"], "a": [0]}, "needs a name"),
        ({"kind": ["example"], "a": [0], "name": ["x"], "hashes": ["1e5"]}, "not as they were"),
        ({"kind": ["rename"], "a": [None], "name": ["x"]}, "must keep its name and details"),
    ],
)
def test_a_bad_line_is_named(columns, message):
    with pytest.raises(InputError, match=message):
        read(columns)


def test_a_question_sheet_names_no_other_rows_of_a_table_in_another_order():
    table = TABLE[:40].drop(columns="id")
    sheet = RelCon().fit(table).suggest(4, kind="name").assign(segment="x")
    other = table[::-1].reset_index(drop=True)
    assert read_answers(open_table(other), answers=sheet)["rows"].tolist() == [*39 - sheet["a"]]
    with pytest.raises(InputError, match="written for another table"):
        read_answers(open_table(other.drop(columns="km")), answers=sheet)
    by_id = sheet.assign(a=TABLE["id"][sheet["a"]].to_numpy())
    with_ids = open_table(TABLE[:40].drop(columns="km"), id_column="id")
    assert read_answers(with_ids, answers=by_id)["rows"].tolist() == [*sheet["a"]]


@pytest.fixture(scope="module", params=["id", None])
def exported(request, tmp_path_factory):
    table = TABLE if request.param else TABLE.drop(columns="id")
    talk = RelCon(id_column=request.param).interview(table, by="=Ann")
    answer(answer(talk, Y, 12, "odd_one_out"), Y, 20)
    talk.rename("quiet", "007")
    talk.split("best", ['so, "so"', "żółw"])
    model = talk.finish()
    return table, model, model.export(tmp_path_factory.mktemp("out"), ["answers.csv"])[0]


@pytest.mark.slow
def test_the_file_has_the_audits_columns_and_no_cell(exported):
    _, model, path = exported
    lines = pd.read_csv(path)
    assert lines.columns[:8].tolist() == [
        "kind",
        "origin",
        *"abc",
        "verdict",
        "contradicts",
        "name",
    ]
    assert lines["kind"].tolist() == model.audit()["kind"].tolist()
    assert lines["kind"][-2:].tolist() == ["rename", "split"]
    assert "monthly" not in lines.to_csv()


def test_it_gives_the_same_segments_on_the_table_in_another_order(exported, tmp_path):
    table, model, path = exported
    other = table.sample(frac=1, random_state=0)
    other[table.columns[::-1]].to_csv(tmp_path / "other.csv", index=False)
    other.to_csv(tmp_path / "same.csv", index=False)
    ids = ["--id-column", "id"] if "id" in table else []
    for name, least in ("same", 1), ("other", 0.95):
        line = f"run {tmp_path}/{name}.csv --answers {path} --store {tmp_path}/{name}"
        assert main([*line.split(), *ids]) == 0
        again = RelCon.load(tmp_path / name)
        assert np.mean(names(again) == names(model)[other.index]) >= least
        assert set(again.audit()["by"]) == {"=Ann"}


def test_sorting_it_changes_nothing(exported):
    table, model, path = exported
    pd.read_csv(path, dtype=str).sort_values("name").to_csv(path + ".csv", index=False)
    again = RelCon(id_column=model.id_column).fit(table, answers=path + ".csv")
    assert names(again).tolist() == names(model).tolist()


def test_it_never_speaks_for_a_row_that_has_changed(exported):
    table, model, path = exported
    audit = model.audit()
    [row] = np.flatnonzero(table.get("id", table.index) == audit["a"][12])
    later = table.assign(minutes=table["minutes"].mask(table.index == row, 420 - table["minutes"]))
    again = RelCon(id_column=model.id_column).fit(later, answers=path)
    assert again.audit()["verdict"][12] == ("changed" if "id" in table else "dropped")
    assert names(again)[row] != names(model)[row]
    assert "are left out" in " ".join(again.notes_)
    with pytest.raises(InputError, match="give the answers' store as previous"):
        again.fit(table.drop(columns="km"), answers=path)
    with pytest.raises(InputError, match="Give it as answers"):
        again.fit(table, triplets=path)
