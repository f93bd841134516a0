"""Answers about columns: "this one matters" and "ignore this one"."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, segments_of
from scipy import sparse

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.estimator import run_of
from relcon_dask.explain.profiles import cluster_profiles
from relcon_dask.guided.layout import IGNORED

TABLE = customers(150)
MARKS = {"minutes": "matters", "region": "ignore"}


def marked(talk, marks=MARKS):
    for column, mark in marks.items():
        talk.mark_column(column, mark)
    return talk


def advised(model):
    """The columns with advice, each of whose encoded columns must have the same."""
    run = run_of(model)
    layout = run.standing.layout
    advice = layout.matters.astype(np.int8) - (layout.roles == IGNORED)
    assert (advice.dtype, advice.shape) == (np.int8, (run.encoding.width,))
    found = {name: set(advice[span].tolist()) for name, span in run.encoding.spans.items()}
    assert all(len(each) == 1 for each in found.values())
    return {name: min(each) for name, each in found.items() if each != {0}}


def typed(**marks):
    return pd.DataFrame({"kind": marks.values(), "a": None, "name": marks.keys()})


@pytest.fixture(scope="module", params=[0, 6], ids=["alone", "among names"])
def finished(request, tmp_path_factory):
    talk = marked(begin(TABLE, tmp_path_factory.mktemp("store")), {"km": "matters"} | MARKS)
    talk.mark_column("km", None)
    return answer(talk, segments_of(TABLE), request.param).finish()


def test_a_mark_is_replaced_cleared_undone_and_kept_through_a_restart(tmp_path):
    talk = marked(begin(TABLE, tmp_path, by="Ann"))
    talk = marked(begin(TABLE[::-1], tmp_path, by="Bo"), {"Minutes": "ignore", "region": None})
    assert talk.marked_columns_ == {"minutes": "ignore"}
    assert talk.history()[["kind", "rows", "reply"]].to_numpy().tolist() == [
        ["mark", (), "minutes matters"],
        ["mark", (), "Ignore region"],
        ["mark", (), "Ignore minutes"],
        ["mark", (), "Cleared the mark on region"],
    ]
    assert RelCon.load(tmp_path).audit()[["kind", "name", "by"]].to_numpy().tolist() == [
        ["ignore", "minutes", "Bo"]
    ]
    assert [talk.undo() for _ in range(3)] == [True, True, False]
    assert begin(TABLE, tmp_path).marked_columns_ == MARKS


def test_marks_are_advice_and_no_evidence(finished):
    assert advised(finished) == {"minutes": 1, "region": -1}
    standing, lines = run_of(finished).standing, finished.audit()
    assert len(standing.evidence.kinds) == len(lines) - 2
    assert set(standing.places) <= set(segments_of(TABLE))
    assert lines[["name", "kind", "verdict"]][:2].to_numpy().tolist() == [
        [*each, "noted"] for each in MARKS.items()
    ]
    assert len(finished.suggest(2)) == 2


def test_nothing_is_told_or_exported_by_an_ignored_column(tmp_path):
    table = customers(600)
    y = np.where(table["minutes"] + np.random.default_rng(0).normal(0, 5, 600) > 210, "high", "low")
    table["grade"], table["refund"] = y, np.where(y == "high", np.nan, table["km"])
    talk, leaks = answer(begin(table), y, 12), ["grade", "refund"]

    def mentions(text):
        return any(name in str(text) for name in leaks)

    assert mentions(talk.overview().profile("high").values.tolist())
    marked(talk, dict.fromkeys(leaks, "ignore"))
    assert not mentions(talk.overview().profile("high").values.tolist())
    model = talk.finish()
    assert not mentions(cluster_profiles(run_of(model)).values.tolist())
    assert not mentions(model.rules().sql)
    assert model.rules().match > 0.95

    model.export(tmp_path, ["model.npz"])
    swapped = table.assign(**{name: table[name].to_numpy()[::-1] for name in leaks})
    saved = RelCon.load(tmp_path / "model.npz")
    assert np.array_equal(saved.predict(swapped), saved.predict(table))


def test_a_segment_may_have_the_name_of_a_marked_column():
    talk = marked(begin(TABLE))
    talk.move("C00001", "region")
    talk.rename("region", "far")
    assert talk.marked_columns_ == MARKS


def test_marks_come_back_through_the_exported_answers(finished, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    finished.export(".", ["answers.csv", "report.html"])
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "“ignore”: region" in report
    assert "had no answers" not in report
    TABLE.to_csv("table.csv", index=False)
    line = "run table.csv --id-column id --answers answers.csv --store again"
    assert main(line.split()) == 0
    assert "Marks on columns: 2." in capsys.readouterr().out
    assert advised(RelCon.load("again")) == advised(finished)
    talk = marked(begin(TABLE, "again"), {"region": None})
    assert talk.marked_columns_ == {"minutes": "matters"}


def test_next_month_a_column_that_has_gone_is_passed_over(finished, tmp_path, capsys):
    later = TABLE[5:].drop(columns="region").rename(columns={"minutes": "Minutes"})
    model = RelCon(store=tmp_path).fit(later, previous=finished.store)
    assert advised(model) == {"Minutes": 1}
    assert any("Passed over" in note and '"region"' in note for note in model.notes_)
    assert not any(" 0 rows" in note for note in model.notes_)
    assert main(["audit", str(tmp_path)]) == 0
    assert 'ignore the column "region": dropped' in capsys.readouterr().out
    talk = marked(begin(later, previous=finished.store), {"region": None})
    assert talk.marked_columns_ == {"Minutes": "matters"}


def test_if_only_ignored_columns_are_left_they_count(tmp_path):
    RelCon(store=tmp_path).fit(TABLE, answers=typed(km="ignore", minutes="ignore"))
    model = RelCon(columns=["km", "minutes"]).fit(TABLE, previous=tmp_path)
    assert advised(model) == {}
    assert any("every clustered column" in note for note in model.notes_)


def test_what_cannot_be_marked_is_refused():
    talk = marked(begin(TABLE[["id", "minutes", "region"]]))
    for column, mark, message in [
        ("minuts", "matters", 'Did you mean "minutes"'),
        ("id", "ignore", "not clustered"),
        ("region", "yes", '"matters", "ignore" or None'),
        ("minutes", "ignore", "every clustered column"),
    ]:
        with pytest.raises(InputError, match=message):
            talk.mark_column(column, mark)
    assert len(talk.history()) == 2
    for lines, message in [
        (typed(minuts="matters"), r'(?s)answers\[0\].*Did you mean "minutes"'),
        (typed(minutes="matters").assign(a=3), "about 0 rows"),
        (typed(minutes="matters").assign(name=None), "give the column"),
        (typed(minutes="ignore", km="ignore"), "every clustered column"),
    ]:
        with pytest.raises(InputError, match=message):
            RelCon().fit(TABLE[["minutes", "km"]], answers=lines)


def test_a_mark_does_not_let_an_unrelated_table_replace_a_runs_answers(tmp_path):
    RelCon(id_column="id", store=tmp_path).fit(TABLE, examples={"C00001": "best"})
    marked(begin(TABLE, tmp_path))
    with pytest.raises(InputError, match="are not about"):
        begin(TABLE.set_axis(["id", *"vwxyz"], axis=1), tmp_path)


def test_the_columns_of_a_matrix_go_by_position():
    talk = RelCon().interview(sparse.random_array((60, 30), density=0.3, random_state=0).tocsr())
    assert advised(marked(talk, {7: "ignore"}).finish()) == {"x7": -1}


def test_the_notes_say_when_marks_are_unused_or_left_out(tmp_path, caplog):
    model = RelCon("paper", store=tmp_path).fit(TABLE, answers=typed(**MARKS))
    assert 'method="paper" does not use the marks on columns.' in model.notes_
    model.fit(TABLE)
    assert "This run lacks 2 answers" in caplog.text
