"""Sheets of every kind, filled in by simulated analysts and told to a store's interview."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import answer
from samples import blobs, odd_one

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.interview.chooser import RANDOM_EVERY

X, Y = blobs(size=40)
PLAIN = pd.DataFrame(X.round(3), columns=["spend", "age"])
TABLE = PLAIN.assign(customerID=[f"C-{row:03}" for row in range(len(X))])
NAMES = np.array(["gold", "=silver", "007"])[Y]
KINDS = {"name": ("a", "segment"), "same": ("ab", "same"), "odd_one_out": ("abc", "odd")}


def filled(sheet):
    """Its rows are given by number."""
    if "segment" in sheet:
        return sheet.assign(segment=NAMES[sheet["a"]])
    if "same" in sheet:
        return sheet.assign(same=Y[sheet["a"]] == Y[sheet["b"]])
    return sheet.assign(odd=list(map(odd_one, Y[sheet[list("abc")]].tolist())))


def said(talk, *columns):
    return talk.answers()[list(columns)].to_numpy().tolist()


@pytest.fixture(scope="module")
def model():
    return RelCon().fit(TABLE)


@pytest.fixture(scope="module")
def names(model):
    return filled(model.suggest(6, kind="name"))


@pytest.fixture
def talk():
    return RelCon().interview(TABLE)


@pytest.fixture
def relcon(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)

    def run(command, code=0):
        assert main(command.split()) == code
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_a_sheet_says_the_same_to_fit_and_to_an_interview(kind, model, talk):
    letters, reply = KINDS[kind]
    sheet = filled(model.suggest(8, kind=kind, by="Ann")).astype({reply: object})
    sheet.loc[:1, reply] = "?", ""
    assert talk.tell_sheet(sheet) == (6, 1, 1, 0, 0)
    fitted = RelCon().fit(TABLE[::-1].reset_index(drop=True), answers=sheet).audit()
    columns = ["kind", "by", "verdict", *(f"customerID ({x})" for x in letters)]
    pd.testing.assert_frame_equal(talk.finish().audit()[columns], fitted[columns])
    assert set(fitted["by"]) == {"Ann"}
    assert set(fitted["verdict"]) == {"borne out"}
    asked = set(map(frozenset, sheet[list(letters)].drop(1).to_numpy().tolist()))
    assert not asked & {frozenset(each.rows) for each in talk.ask_many(20, kind)}


def test_replies_to_same_as_people_and_spreadsheets_write_them(model, talk):
    yes, no = ["Yes", "same", "TRUE", "'TRUE", "1.0", "WAHR"], ["n", "Different.", "FALSE", "0"]
    sheet = model.suggest(12, kind="same").assign(same=[*yes, *no, "don't know", "maybe"])
    with pytest.raises(InputError, match=r'sheet\[11\]: the reply under same is "maybe"'):
        talk.tell_sheet(sheet)
    assert talk.tell_sheet(sheet[:11]).skipped == 1
    assert talk.answers()["kind"].tolist() == ["must link"] * 6 + ["cannot link"] * 4


def test_sheets_of_names_measure_the_agreement(model):
    sheet = filled(model.suggest(48, kind="name"))
    assert (sheet["sampling"] == "random").sum() == 48 // RANDOM_EVERY
    assert RelCon().fit(TABLE, answers=sheet).agreement_ > 0.8
    assert RelCon().fit(TABLE, answers=sheet.drop(columns="sampling")).agreement_ is None


def test_people_get_different_questions_but_for_a_few_that_were_answered(talk):
    model = talk.finish()
    ann, bo = (model.suggest(16, kind="name", by=by) for by in ("Ann", "Bo"))
    assert not set(ann["a"]) & set(bo["a"])
    talk.tell_sheet(filled(ann))
    cy = talk.finish().suggest(16, kind="name", by="Cy")
    assert len(set(ann["a"]) & set(cy["a"])) == 2


def test_telling_again_adds_only_what_is_new(names, talk):
    assert talk.tell_sheet(names.assign(segment=[*names["segment"][:4], "", ""])).taken == 4
    assert talk.tell_sheet(names) == (2, 0, 0, 4, 0)
    assert talk.tell_sheet([names, names]) == (0, 0, 0, 12, 0)
    assert len(talk.history()) == 2
    talk.tell_sheet(names, by="Ann")
    assert talk.tell_sheet(names).repeated == 6
    corrected = names.assign(segment=["other", "?", *names["segment"][2:]])
    assert talk.tell_sheet(corrected) == (1, 1, 0, 4, 0)
    assert said(talk, "name", "by") == [[x, "Ann"] for x in [*names["segment"][2:], "other"]]
    assert talk.undo()
    assert said(talk, "name") == names[["segment"]].to_numpy().tolist()
    assert talk.tell_sheet(names, by="Bo").taken == 6
    assert len(talk.answers()) == 12
    talk.withdraw(by="Ann")
    assert set(talk.answers()["by"]) == {"Bo"}


def test_an_old_sheet_takes_back_nothing_that_was_done_since(names, talk):
    talk.tell_sheet(names[:5], by="Ann")
    talk.rename("gold", "Premium")
    first, second = talk.answers().index[:2]
    talk.withdraw(first)
    talk.correct(second, "other")
    before = said(talk, "rows", "name")
    assert talk.tell_sheet(names.assign(segment=[*names["segment"][:5], "GOLD "]), "Ann").taken == 1
    assert said(talk, "rows", "name") == [*before, [(names["a"][5],), "Premium"]]


def test_more_triplets_about_the_same_rows_leave_the_earlier_ones(talk):
    triplets = pd.DataFrame([[0, 1, 2], [1, 2, 0]], columns=list("abc"))
    talk.tell_sheet(triplets[:1])
    talk.tell_sheet(triplets)
    assert said(talk, "rows") == [[(0, 1, 2)], [(1, 2, 0)]]


def test_the_column_by_wins_over_the_argument_and_that_over_the_interview(names, talk):
    lead = talk.colleague("Lead")
    lead.tell_sheet(names[:2].assign(by=["Ann", ""]), by="Bo")
    lead.tell_sheet(names[2:3])
    assert talk.answers()["by"].tolist() == ["Ann", "Bo", "Lead"]


def test_bad_input_in_any_sheet_takes_none(model, names):
    talk = RelCon(n_clusters=3).interview(TABLE)
    pairs = filled(model.suggest(2, kind="same"))
    for bad, fault in [
        ({0: "a", 1: "b"}, 'n_clusters is 3, so there can\'t be 5 names. New here: "a", "b"'),
        ({"C-999": "gold"}, 'no row has the id "C-999"'),
        (pd.concat([names, pairs]), "Keep sheets of different kinds apart"),
        (names.assign(by="Ann", source=["model-labelled", *[""] * 5]), "a name of its own"),
        ([[0, 1]], "its headings don't say"),
    ]:
        with pytest.raises(InputError, match=fault):
            talk.tell_sheet([names, bad])
    assert talk.history().empty
    with pytest.raises(InputError, match="is a question sheet"):
        RelCon().fit(TABLE, must_link=pairs)


def test_an_export_is_told_with_its_renames_and_its_model_labelled_answers(names, talk, tmp_path):
    talk.tell_sheet(names, by="Ann")
    talk.delegate(lambda question: NAMES[question.rows[0]], 5, by="bot")
    talk.rename("gold", "Premium")
    [path] = talk.finish().export(tmp_path, ["answers.csv"])
    assert talk.tell_sheet(path) == (0, 0, 0, 11, 1)
    other = RelCon().interview(TABLE, by="Bo")
    assert other.tell_sheet(path).taken == 11
    columns = "rows", "name", "by", "source"
    assert said(other, *columns) == said(talk, *columns)[:11]
    assert other.answers()["source"].tolist()[6:] == ["model-labelled"] * 5


def test_a_sheet_for_another_table_names_no_other_rows(caplog):
    sheet = filled(RelCon(metric="cosine").fit(PLAIN).suggest(5, kind="odd_one_out"))
    later = PLAIN[::-1].reset_index(drop=True)
    changed = len(X) - 1 - sheet["a"][0]
    later.loc[changed, "age"] += 1
    lost = (sheet[list("abc")] == sheet["a"][0]).any(axis=1)
    talk = RelCon().interview(later)
    assert talk.tell_sheet(sheet) == (5 - lost.sum(), 0, 0, 0, lost.sum())
    assert "changed or gone since the sheet was written, the first at sheet[0]" in caplog.text
    rows = (len(X) - 1 - sheet[list("abc")][~lost]).to_numpy().tolist()
    assert list(map(sorted, talk.answers()["rows"])) == list(map(sorted, rows))
    with pytest.raises(InputError, match="written for another table"):
        RelCon().interview(PLAIN + 1).tell_sheet(sheet)
    audit = RelCon().fit(later, triplets=sheet).audit()
    assert list(map(sorted, audit[list("abc")].to_numpy().tolist())) == list(map(sorted, rows))


def test_named_ids_of_another_table_are_refused():
    model = RelCon(id_column="customerID")
    sheet = model.fit(TABLE).suggest(4, kind="name").assign(segment="gold")
    talk = model.interview(TABLE.assign(customerID=TABLE["customerID"][::-1].to_numpy()))
    with pytest.raises(InputError, match="written for another table"):
        talk.tell_sheet(sheet)
    talk.tell_sheet(sheet.drop(columns="hashes"))
    assert said(talk, "ids") == [[(each,)] for each in sheet["a"]]


def test_the_commands_need_no_old_sheet_again(relcon):
    relcon("run table.csv --store s")
    relcon("suggest s -n 4 --out one.csv")
    filled(pd.read_csv("one.csv")).to_csv("one.csv", index=False)
    relcon("run table.csv --store s --triplets one.csv")
    assert "Then: relcon tell s two.csv" in relcon("suggest s --kind name --by =Bo --out two.csv")
    sheet = filled(pd.read_csv("two.csv"))
    assert set(sheet["by"]) == {"'=Bo"}
    sheet.assign(segment=["?", "", *sheet["segment"][2:]]).to_csv("two.csv", sep=";", index=False)
    assert "Took 12 answers; 1 skipped, 1 blank." in relcon("tell s one.csv two.csv --by Ann")
    assert "not counted again: 13." in relcon("tell s one.csv two.csv")
    Path("one.csv").unlink()
    audit = relcon("audit s")
    assert "12 answers: 12 borne out." in audit
    assert '"Ann": 4 answers, reliability' in audit
    assert '"=Bo": 8 answers, reliability' in audit
    relcon("export s --out out --only answers.csv --only labels.csv")
    assert pd.read_csv("out/answers.csv")["origin"][4] == "interview[1] (two.csv, line 4)"
    assert pd.read_csv("out/labels.csv", dtype=str)["name"].str.lstrip("'").tolist() == [*NAMES]

    assert "This run lacks" not in relcon("run table.csv --store s")
    assert "not counted again: 9." in relcon("tell s two.csv")
    assert len(RelCon.load("s").audit()) == 12
    talk = RelCon(store="s").interview("table.csv", by="=Bo")
    assert talk.undo()
    assert set(talk.answers()["by"]) == {"Ann"}
    shutil.move("table.csv", "moved.csv")
    assert "Give the table again: relcon ask DATA --store s" in relcon("tell s two.csv", 1)


def test_a_refused_sheet_leaves_the_store_on_its_table(relcon, names):
    relcon("run table.csv --store s")
    names.to_csv("sheet.csv", index=False)
    TABLE.assign(age=TABLE["age"] + 1)[:-1].to_csv("table.csv", index=False)
    assert "written for another table" in relcon("tell s sheet.csv", 1)
    assert len(RelCon.load("s").labels_) == len(TABLE)
    relcon("run table.csv --store s --method paper")
    assert "add --answers SHEET" in relcon("tell s sheet.csv", 1)


@pytest.mark.slow
def test_a_page_that_is_open_sees_a_sheet_that_another_process_tells(relcon, names):
    names.to_csv("sheet.csv", index=False)
    talk = RelCon(store="s").interview("table.csv", by="Ann")
    with talk.page():
        talk.tell(question := talk.ask(), NAMES[question.rows[0]])
        command = [sys.executable, "-m", "relcon_dask", "tell", "s", "sheet.csv", "--by", "Bo"]
        subprocess.run(command, check=True, timeout=300)
        talk.tell(question := talk.ask(), NAMES[question.rows[0]])
        assert talk.answers()["by"].tolist() == ["Ann", *["Bo"] * 6, "Ann"]
        assert len(talk.finish().audit()) == 8


def test_a_sheet_that_is_told_midway_leaves_the_trend_so_far_where_it_was(talk):
    before = answer(talk, NAMES, 30).overview().trend
    answered = [row for (row,) in talk.history()["rows"]]
    rows = np.setdiff1d(range(len(X)), answered)[:10]
    talk.tell_sheet(pd.DataFrame({"row": rows, "segment": NAMES[rows]}))
    after = answer(talk, NAMES, 1).overview().trend
    assert len(before) > 1
    pd.testing.assert_frame_equal(after[:-2], before[:-1])
    assert after["answers"][-2:].tolist() == [40, 41]
