"""Simulated assistants: what they are shown, what is kept, and what their answers earn."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, on_page, segments_of, shown, true_reply

from relcon_dask import RelCon, RelConError

TABLE = customers()
Y = segments_of(TABLE)
RANDOM = np.random.default_rng(0).choice(np.unique(Y), len(Y))
CONFUSED = np.where(Y == "best", "steady", Y)


def saying(y):
    return lambda question: true_reply(question, y)


@pytest.fixture(scope="module")
def opened():
    talk = answer(begin(TABLE, by="Ann"), Y, 24)
    return talk, shown(talk), talk.agreement_


@pytest.mark.slow
@pytest.mark.parametrize(
    ("said", "kind"),
    [
        (RANDOM, "name"),
        (np.full(len(Y), "quiet"), "name"),
        (RANDOM, "same"),
        (np.full(len(Y), "quiet"), "same"),
        (np.arange(len(Y)), "same"),  # always "different"
    ],
)
def test_answers_that_say_nothing_change_nothing(opened, said, kind):
    talk, alone, agreement = opened
    talk.delegate(saying(said), 100, by="junk", kind=kind)
    try:
        assert shown(talk).equals(alone) and talk.agreement_ == agreement
        assert talk.overview().team.authors["reliability"]["junk"] < 0.6
    finally:
        talk.withdraw(by="junk")


def test_an_assistant_that_slips_teaches_what_a_few_answers_cannot():
    talk = answer(begin(TABLE), Y, 6)
    alone, noisy = on_page(talk, Y), np.where(np.arange(len(Y)) % 4, Y, RANDOM)
    assert talk.delegate(saying(noisy), 200) == (200, 0, 0)
    assert on_page(talk, Y) > alone and np.mean(shown(talk) == Y) > np.mean(noisy == Y) + 0.1
    assert talk.agreement_ is None  # no person has named enough random rows
    assert len(talk.history()) == 6 and talk.overview().advice.endswith("14 more answers.")


def test_two_segments_that_it_confuses_stay_apart():
    talk = answer(begin(TABLE), Y, 24)
    talk.delegate(saying(CONFUSED), 250)
    right = np.mean(shown(talk) == Y)
    assert right > 0.95 and talk.agreement_ < right + 0.05
    reliability = talk.overview().team.authors["reliability"]["assistant"]
    own = talk.answers().query("by == 'assistant'")
    assert reliability == pytest.approx(
        np.mean(own["name"] == Y[[r for (r,) in own["rows"]]]), abs=0.1
    )


@pytest.mark.slow
def test_questions_find_a_steady_misreading_and_a_few_answers_mend_it():
    shifted = segments_of(TABLE.assign(minutes=TABLE["minutes"] - 90))
    talk = answer(begin(TABLE), Y, 4)
    talk.delegate(saying(shifted), 250)
    answer(talk, Y, 20)
    asked = [row for (row,) in talk.history()["rows"][4:]]
    assert np.mean(shifted[asked] != Y[asked]) > np.mean(shifted != Y)
    assert np.mean((shown(talk) == Y)[shifted != Y]) > 0.9


def test_it_never_replaces_or_overrules_a_person():
    talk = answer(begin(TABLE), Y, 12)
    given = talk.answers()
    talk.delegate(saying(np.where(np.isin(range(len(Y)), given["rows"].str[0]), RANDOM, Y)), 200)
    assert talk.answers()[:12].equals(given)
    assert shown(talk)[given["rows"].str[0]].tolist() == given["name"].tolist()
    assert talk.overview().team.disputes.empty
    assert talk.undo() and len(talk.answers()) == 211  # the person's own last step


def test_in_a_wide_table_it_points_to_columns_that_people_have_not_found():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(700, 300))).add_prefix("c")
    y = np.where(x["c7"] > 0, "high", "low")
    talk = RelCon().interview(x)
    talk.delegate(saying(y), 150)
    assert on_page(talk, y) > 0.9
    assert talk.ask().guess in ("high", "low")  # the first question to any person


def test_it_sees_no_ids_outcomes_or_guesses_and_is_not_shown_the_answer_to_a_check():
    talk = RelCon(id_column="id", outcomes=["age"]).interview(TABLE)
    answer(talk, Y, 6).mark_column("km", "ignore")
    asked, named = [], {row for (row,) in talk.history()["rows"][:6]}
    talk.delegate(asked.append, 12)
    assert len(named & {question.rows[0] for question in asked}) == 3
    for question in asked:
        assert list(question.table) == list(question.examples) == ["contract", "minutes", "region"]
        assert question.guess is None and list(question.names) == sorted(question.names)
        assert len(question.examples) == 6 - (question.rows[0] in named)
    for column, fault in ("id", "never shown ids"), ("age", "is an outcome"):
        with pytest.raises(RelConError, match=fault):
            talk.delegate(asked.append, 1, columns=[column])


def test_each_reply_is_kept_at_once_and_not_asked_again(tmp_path):
    asked, replies = (
        [],
        iter(["quiet", None, ["no name"], "quiet::a", "x" * 200, "?", True, " QUIET"]),
    )

    def answerer(question):
        reply = next(replies)
        asked.append(question.rows)
        return reply

    with pytest.raises(StopIteration):
        begin(TABLE[:40], tmp_path).delegate(answerer, 10)
    talk = begin(TABLE[:40], tmp_path)
    assert talk.answers()[["name", "source"]].values.tolist() == [["quiet", "model-labelled"]] * 2
    assert talk.delegate(lambda question: asked.append(question.rows), 100) == (0, 32, 0)
    assert len(set(asked)) == len(asked) == 40
    assert len(talk.ask_many(100)) == 40  # what it skipped is still asked of people


def test_it_follows_a_rename_and_stops_at_a_withdrawal():
    talk = answer(begin(TABLE[:100]), Y, 8)
    steps = iter(
        [None, lambda: talk.rename("quiet", "calm"), None, lambda: talk.withdraw(by="bot")]
    )

    def answerer(question):
        if step := next(steps):
            step()
        return "quiet"

    assert talk.delegate(answerer, 10, by="bot") == (3, 1, 0)
    assert "bot" not in set(talk.answers()["by"])
    talk.undo()
    assert talk.answers().query("by == 'bot'")["name"].tolist() == ["calm"] * 3


def test_proposed_names_are_only_offered_and_go_with_a_withdrawal():
    talk = begin(TABLE)
    before, names = shown(talk), iter(["Far", "Near"])
    assert talk.delegate(lambda q: (next(names), "By km."), 2, kind="describe").answered == 2
    proposals = talk.overview().proposals
    assert proposals["name"].tolist() == ["Far", "Near"] and shown(talk).equals(before)
    talk.rename(proposals.index[0], "Far", description="By km.")
    assert talk.overview().taxonomy["description"]["Far"] == "By km."
    assert talk.overview().proposals["name"].tolist() == ["Near"]
    talk.withdraw(by="assistant")
    assert talk.overview().proposals.empty and "Far" in talk.overview().segments.index


def test_names_and_kinds_that_will_not_do_are_refused():
    talk = answer(RelCon(n_clusters=4).interview(TABLE[:100], by="Ann"), Y, 2)
    assert talk.delegate(lambda question: "a fifth", 2, by="bot") == (0, 0, 2)
    for call, fault in [
        (lambda: talk.colleague("Bo").delegate(print, 1, by="ann"), "a person's name"),
        (lambda: talk.colleague("bot"), "an assistant's name"),
        (lambda: talk.delegate(print, 1, by=None), "a name of its own"),
        (lambda: talk.delegate(print, 1, kind="rank"), "kind must be one of"),
        (lambda: talk.delegate("gpt", 1), "must be a function"),
        (lambda: talk.withdraw(by="Cy"), 'No answer by "Cy" stands. Those that do are by "Ann"'),
    ]:
        with pytest.raises(RelConError, match=fault):
            call()


def test_an_assistant_that_compares_well_helps_and_is_found_reliable():
    talk = answer(begin(TABLE), Y, 8)
    alone = on_page(talk, Y)
    talk.delegate(saying(Y), 150, kind="odd_one_out")
    assert on_page(talk, Y) > max(alone, 0.9)
    assert talk.overview().team.authors["reliability"]["assistant"] > 0.9


def test_a_row_is_not_asked_again_that_another_call_has_had_meanwhile():
    talk, asked = begin(TABLE[:30]), []

    def outer(question):
        asked.append(question.rows)
        if len(asked) == 1:
            talk.delegate(lambda inner: asked.append(inner.rows), 10)

    talk.delegate(outer, 100)
    assert len(set(asked[1:])) == len(asked[1:]) and len(set(asked)) == 30
