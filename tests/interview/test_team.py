"""Several people on one interview, and many questions at once."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, on_page, segments_of, true_reply
from manual import blocks

from relcon_dask import RelCon, RelConError
from relcon_dask.errors import InputError

TABLE = customers(400)
Y = segments_of(TABLE)


def at_once(talks, meanings, count):
    """Each is asked before any tells. Gives the questions of each."""
    asked = []
    for _ in range(count):
        asked.append([talk.ask(wait=False) for talk in talks])
        for talk, question, y in zip(talks, asked[-1], meanings, strict=True):
            talk.tell(question, true_reply(question, y))
        if len(asked) % 5 == 0:
            talks[0].overview()
    return list(zip(*asked, strict=True))


@pytest.mark.parametrize("apart", [False, True], ids=["one process", "two openings"])
def test_people_get_different_questions_but_for_a_few(apart, tmp_path):
    ann = begin(TABLE, tmp_path, by="Ann")
    bo = begin(TABLE, tmp_path, by="Bo") if apart else ann.colleague("Bo")
    first, second = at_once([ann, bo], [Y, Y], 8)
    both = {q.rows for q in first} & {q.rows for q in second}
    blind = {q.rows for q in (first[4], second[4])}
    assert both == blind and len(both) == 2
    assert [question for question in first if question.blind] == [first[4]]
    assert first[4].guess is None
    assert ann.overview().team.authors[["answers", "shared", "agreed"]].values.tolist() == [
        [8, 2, 2],
        [8, 2, 2],
    ]
    for _ in range(4):
        bo.undo()
    assert bo.ask() == second[4]  # still with no guess
    assert ann.overview().team.authors["answers"].to_dict() == {"Ann": 8, "Bo": 4}


def test_a_person_is_one_person_in_any_case(tmp_path):
    table = TABLE[:40]
    ann = begin(table, tmp_path, by="Ann")
    assert ann.colleague("ANN").by == "Ann"
    ann.tell(question := ann.ask(), "typo")
    again = begin(table, tmp_path, by="ann")
    again.tell(question, "meant")
    others = table["id"].drop(index=question.rows[0])[:3]
    again.tell_sheet(pd.DataFrame({"id": others, "segment": "x", "by": ["aNN", "Bo", "bo"]}))
    assert again.answers()["by"].tolist() == ["Ann", "Ann", "Bo", "Bo"]
    again.withdraw(by="BO")
    assert again.answers()["name"].tolist() == ["meant", "x"]


@pytest.mark.parametrize("way", ["undo", "withdraw"])
def test_a_rename_that_is_taken_back_leaves_its_segment_whole(way, tmp_path):
    def names(talk):
        return talk.answers().query("kind == 'move' or kind == 'example'")["name"].tolist()

    ann = begin(TABLE[:40], tmp_path, by="Ann")
    bo = ann.colleague("Bo")
    ann.move("C00001", "old")
    ann.rename("old", "new")
    bo.move("C00002", "new")
    question = bo.ask()  # which offers the new name
    if way == "undo":
        ann.undo()
    else:
        ann.withdraw(ann.answers().query("kind == 'rename'").index)
    bo.tell(question, "new")
    assert names(bo) == names(begin(TABLE[:40], tmp_path)) == ["old", "old", "old"]
    ann.undo()
    assert names(ann)[:2] == (["old", "old"] if way == "undo" else ["new", "new"])
    assert len(names(ann)) == (2 if way == "undo" else 3)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("rename", ["second", "third"]),
        ("rename", ["other", "first"]),
        ("merge", [["second", "other"]]),
    ],
)
def test_a_rename_that_a_colleague_has_built_on_is_undone_only_after_theirs(method, arguments):
    def names():
        return ann.overview().locate([1, 2])["segment"].tolist()

    ann = begin(TABLE[:40], by="Ann")
    bo = ann.colleague("Bo")
    ann.move("C00001", "first")
    ann.move("C00002", "other")
    ann.rename("first", "second")
    getattr(bo, method)(*arguments)
    before = names()
    with pytest.raises(InputError, match=f"a later {method} is about"):
        ann.undo()
    assert names() == before
    assert bo.undo() and ann.undo()
    assert names() == ["first", "other"]


def test_two_renames_in_a_row_are_undone_past_a_colleagues_answer():
    ann = begin(TABLE[:40], by="Ann")
    ann.move("C00001", "first")
    ann.rename("first", "second")
    ann.rename("second", "third")
    ann.colleague("Bo").move("C00002", "third")
    assert ann.undo() and ann.undo()
    assert ann.overview().locate([1, 2])["segment"].tolist() == ["first", "first"]


def test_other_words_for_a_segment_are_offered_as_synonyms_and_merged():
    ann = begin(TABLE, by="Ann")
    own_words = np.char.replace(np.char.replace(Y, "steady", "loyal"), "best", "top")
    at_once([ann, ann.colleague("Bo")], [Y, own_words], 30)
    team, before = ann.overview().team, on_page(ann, Y)
    offered = {frozenset([line.name, line.other]) for line in team.synonyms.itertuples()}
    assert offered == {frozenset(["steady", "loyal"]), frozenset(["best", "top"])}
    assert team.disputes.empty
    for pair in offered:
        ann.merge(sorted(pair))
    assert ann.overview().team.synonyms.empty
    assert on_page(ann, Y) > max(0.95, before)


def test_a_careless_person_is_found_less_reliable():
    rng = np.random.default_rng(0)
    careless = np.where(rng.random(len(Y)) < 0.5, rng.permutation(Y), Y)
    examples = pd.DataFrame(
        {"id": TABLE["id"][:120], "segment": [*Y[:60], *careless[60:120]]}
    ).assign(by=np.repeat(["Ann", "Bo"], 60))
    team = RelCon(id_column="id").fit(TABLE, examples=examples).team()
    assert team.authors["reliability"]["Ann"] > 0.9 > 0.75 > team.authors["reliability"]["Bo"]
    assert team.synonyms.empty


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [("name", "quiet", "best"), ("same", True, False), ("odd_one_out", "a", "all alike")],
)
def test_a_dispute_is_settled_in_one_step(kind, first, second):
    ann = begin(TABLE, by="Ann")
    bo, question = ann.colleague("Bo"), ann.ask(kind)
    ann.tell(question, first)
    bo.tell(question, second)
    [dispute] = ann.overview().team.disputes.itertuples()
    assert (dispute.kind, sorted(dispute.ids)) == (kind, sorted(question.ids))
    if kind == "odd_one_out":  # the letters go by the dispute's own order of rows
        first = "abc"[dispute.rows.index(question.rows[0])]
    assert dispute.replies == {"Ann": first, "Bo": second}
    bo.settle(dispute.rows, first)
    assert ann.overview().team.disputes.empty
    if kind == "name":
        assert ann.overview().locate(dispute.rows)["segment"].item() == first
    else:
        assert ann.answers()["kind"].nunique() == 1
    assert bo.undo() and len(ann.overview().team.disputes) == 1


@pytest.mark.parametrize("kind", ["name", "odd_one_out", "same"])
def test_many_questions_differ_and_may_be_told_in_any_order(kind):
    talk = answer(begin(TABLE), Y, 8)
    questions = talk.ask_many(40, kind)
    assert len({frozenset(question.rows) for question in questions}) == 40
    for question in reversed(questions):
        talk.tell(question, true_reply(question, Y))
    assert len(talk.answers()) == 48 and on_page(talk, Y) > 0.9
    if kind == "name":
        assert talk.agreement_ > 0.8  # some of them were drawn at random


def test_bad_counts_and_disputes_are_refused():
    talk = begin(TABLE[:30])
    assert len(talk.ask_many(100)) == 30
    for n in 0, 1001, True, 2.5:
        with pytest.raises(RelConError, match="whole number from 1 to 1,000"):
            talk.ask_many(n)
    for rows in [], [1, 1], [1, 2, 3, 4]:
        with pytest.raises(RelConError, match="one to three different rows"):
            talk.settle(rows, True)


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/team.md", "python")), found := {})
    assert len(found["team"].synonyms) == 3
    assert found["ann"].overview().team.authors.index.tolist() == ["Ann", "Bo"]
    assert len(found["ann"].overview().segments) == 3
