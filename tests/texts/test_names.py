"""Words and names are evidence, lists sort the rows, and new topics show."""

import numpy as np
import pandas as pd
import pytest
from customers import answer
from samples import REQUESTS, subscribers, tickets
from sklearn.metrics import adjusted_rand_score

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError

TICKETS, WANTED = tickets()
LISTED = {
    "Refunds": "money back, refund of a payment",
    "Delivery": "late or lost parcel, courier",
    "Repairs": "broken part, fault, repair",
    "Invoices": "tax invoice",
}
MEANT = pd.Series(WANTED).map(dict(zip(REQUESTS, LISTED, strict=False))).to_numpy()


def names_of(model):
    return np.array([model.cluster_names_[label] for label in model.labels_])


def test_the_real_model_sorts_by_meaning_and_flags_a_new_subject(tmp_path):
    """No listed name shares a word with the texts."""
    listed = ["reimbursement", "shipping delay", "damaged goods", "billing receipt"]
    model = RelCon(store=tmp_path / "s").fit(TICKETS, segments=listed)
    meant = pd.Series(WANTED).map(dict(zip(REQUESTS, listed, strict=False)))
    assert np.mean(names_of(model) == meant) > 0.9
    [path] = model.export(tmp_path, ["model.npz"])
    new = ["hello, my parcel is late", "how long should I knead the dough for rye bread?"]
    for each in RelCon.load(tmp_path / "s"), RelCon.load(path):
        lines = each.predict_table(new)
        assert (lines["name"][0], lines["unusual"][1]) == ("shipping delay", True)


def test_words_tell_apart_what_the_embedding_does_not():
    def without_negation(texts):
        return [[text.count(letter) for letter in "aeilmrsuy"] for text in texts]

    is_negated = np.arange(len(TICKETS)) % 2 == 0
    texts = np.where(is_negated, "not ", "too ") + TICKETS["text"]
    model = RelCon(embedder=without_negation).fit(texts, examples=dict(enumerate(is_negated[:40])))
    assert adjusted_rand_score(is_negated, model.labels_) > 0.9


def forty_topics():
    """Texts, the topic of each, and each topic's own words."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(each) for each in rng.choice([*"bcdfghjklmnp"], (280, 5))])
    topics = np.arange(1200) % 40
    texts = [
        " ".join([*rng.choice(words[k:240:40], 4), *rng.choice(words[240:], 2)]) for k in topics
    ]
    return texts, topics, [" ".join(words[k:240:40]) for k in range(40)]


def test_counts_of_words_are_not_taken_for_flags():
    """Those would leave a gap around each combination, and the first look a mere handful."""
    texts, topics, _ = forty_topics()
    assert adjusted_rand_score(topics, RelCon(embedder="words").fit_predict(texts)) > 0.7


def test_one_listed_name_that_spans_two_topics_does_not_join_all_the_others():
    texts, topics, words = forty_topics()
    labels = RelCon(embedder="words").fit_predict(texts, segments={"Both": " ".join(words[5:7])})
    assert adjusted_rand_score(topics, labels) > 0.7


def test_a_list_sorts_the_rows_before_any_question():
    talk = RelCon().interview(TICKETS, segments=LISTED)
    assert set(talk.ask().names) == set(LISTED)
    assert np.mean(names_of(talk.finish()) == MEANT) > 0.9


def test_what_fits_no_listed_name_forms_segments_of_its_own():
    listed = {name: LISTED[name] for name in ("Refunds", "Delivery")} | {"Gardening": None}
    names = names_of(RelCon(embedder="words").fit(TICKETS, segments=listed))
    is_listed = np.isin(MEANT, list(listed))
    assert np.mean(names[is_listed] == MEANT[is_listed]) > 0.9
    assert not np.isin(names[~is_listed], list(listed)).any()


def test_a_listed_name_seldom_takes_another_subject_along_with_its_own():
    """With no list, half of these tables have a segment that joins repairs to another subject."""
    listed, n_pure = {name: LISTED[name] for name in ("Refunds", "Delivery")}, 0
    for table, wanted in (tickets(seed=seed) for seed in range(10)):
        names = names_of(RelCon(embedder="words").fit(table, segments=listed))
        n_pure += [set(wanted[names == name]) for name in listed] == [{"refund"}, {"delivery"}]
    assert n_pure >= 8


def test_the_segments_that_a_list_lacks_are_as_coarse_as_its_own():
    """Each request has three wordings, which a first look with no list often keeps apart."""
    listed, scores = {name: LISTED[name] for name in ("Refunds", "Delivery")}, []
    for table, wanted in (tickets(300, seed=seed) for seed in range(8)):
        labels = RelCon(embedder="words").fit_predict(table, segments=listed)
        is_other = ~np.isin(wanted, ["refund", "delivery"])
        scores.append(adjusted_rand_score(wanted[is_other], labels[is_other]))
    assert np.mean(scores) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_a_list_with_a_count_leaves_the_other_subjects_unnamed(seed):
    table, wanted = tickets(300, seed=seed, requests=list(REQUESTS))
    listed = {name: LISTED[name] for name in ("Refunds", "Delivery")}
    model = RelCon(n_clusters=5, embedder="words").fit(table, segments=listed)
    assert model.n_clusters_ == 5
    assert set(wanted[np.isin(names_of(model), list(listed))]) == {"refund", "delivery"}


@pytest.mark.parametrize(
    ("others", "has_headings"),
    [
        ("repair password invoice", False),
        ("repair invoice password", False),
        ("invoice password repair", True),
    ],
)
def test_triplets_about_other_subjects_give_them_no_listed_name(others, has_headings):
    table, wanted = tickets(300, requests=list(REQUESTS))
    if has_headings:  # so that each subject's texts lie together
        table["text"] = [f"{a} {a}: {text}" for a, text in zip(wanted, table["text"], strict=True)]
    rows = [np.flatnonzero(wanted == each)[:15] for each in others.split()]
    listed = {name: LISTED[name] for name in ("Refunds", "Delivery")}
    model = RelCon(embedder="words").fit(table, segments=listed, triplets=np.column_stack(rows))
    assert set(wanted[np.isin(names_of(model), list(listed))]) == {"refund", "delivery"}


def test_a_listed_name_that_gets_no_row_is_pointed_out():
    model = RelCon(embedder="words").fit(TICKETS, segments=LISTED | {"Gardening": None})
    assert model.notes_[-1].endswith('no rows until an answer gives them one: "Gardening".')


@pytest.mark.parametrize("seed", range(3))
def test_listed_segments_keep_their_rows_under_names_that_mean_nothing(seed):
    table, _ = tickets(seed=seed)
    talk = RelCon(embedder="words").interview(table, segments=["refund", "parcel", "A::invoice"])
    before = names_of(talk.finish())
    talk.rename("refund", "R-1")
    talk.merge(["parcel", "A::invoice"], "Team B")
    now = {"refund": "R-1", "parcel": "Team B", "A::invoice": "Team B"}
    expected, is_listed = pd.Series(before).map(now).to_numpy(), np.isin(before, list(now))
    assert set(now) <= set(before)
    for _ in range(2):
        assert (names_of(talk.finish()) == expected)[is_listed].mean() > 0.97
        for row in np.flatnonzero(~is_listed)[:20]:
            talk.move(row, "other")


def test_new_parents_leave_the_meaning_of_a_name_as_it_is():
    talk = RelCon(embedder="words").interview(TICKETS, segments=LISTED)
    before = talk.finish().strengths_
    talk.group(["Refunds", "Repairs"], "late parcel")
    talk.rename("late parcel", "tax invoice")
    np.testing.assert_array_equal(talk.finish().strengths_, before)


def test_many_examples_of_one_segment_take_no_rows_from_the_listed_ones():
    listed = {name: LISTED[name] for name in ("Refunds", "Delivery", "Invoices")}
    talk = RelCon(embedder="words").interview(TICKETS, segments=listed)
    before = names_of(talk.finish())
    talk.rename(next(iter(talk.overview().offered_names)), "Repairs")
    for row in np.flatnonzero(MEANT == "Repairs")[:30]:
        talk.move(row, "Repairs")
    after = names_of(talk.finish())
    assert (after == before)[np.isin(before, list(listed))].mean() > 0.97
    assert np.mean((after == "Repairs") == (MEANT == "Repairs")) > 0.97


def test_meaningless_names_change_nothing():
    plain = RelCon(embedder="words").fit_predict(TICKETS)
    model = RelCon(embedder="words").fit(TICKETS, segments=[f"class {i}" for i in range(4)])
    assert adjusted_rand_score(plain, model.labels_) == 1
    assert not any(name.startswith("class") for name in model.cluster_names_.values())


def test_on_a_table_the_listed_names_wait_for_their_examples(tmp_path):
    table, segments = subscribers(600)
    names = sorted(set(segments))
    talk = RelCon(store=tmp_path / "s").interview(table, segments=["nobody", *names])
    assert talk.ask().names == ("nobody", *names)
    model = answer(talk, segments, 30).finish()
    assert np.mean(names_of(model) == segments) > 0.9
    assert model.predict_table(table)["name"].tolist() == names_of(model).tolist()


def test_on_a_table_a_listed_name_can_go_to_a_segment_of_one_row():
    talk = RelCon(n_clusters=3).interview([[0.0], [0.1], [5.0], [5.1], [99.0]], segments=["far"])
    talk.merge([names_of(talk.finish())[-1], "far"], "far")
    assert (names_of(talk.finish()) == "far").tolist() == [False] * 4 + [True]


def test_a_list_is_kept_with_the_answers(tmp_path):
    def opened(segments):
        return RelCon(embedder="words", store=tmp_path / "s").interview(TICKETS, segments=segments)

    opened(LISTED).rename("Repairs", "Faults")
    now = {"Refunds", "Delivery", "Faults", "Invoices"}
    assert set(opened(LISTED).ask().names) == set(opened(None).ask().names) == now
    talk = opened({name: LISTED[name] for name in LISTED if name != "Invoices"})
    assert set(talk.ask().names) == now - {"Invoices"}
    assert talk.undo() and set(talk.ask().names) == now

    [path] = (model := talk.finish()).export(tmp_path, ["answers.csv"])
    again = RelCon(embedder="words").fit(TICKETS, answers=path)
    assert adjusted_rand_score(again.labels_, model.labels_) == 1
    assert now <= set(again.cluster_names_.values())
    later = RelCon().fit(tickets(seed=1)[0], previous=tmp_path / "s", segments=LISTED)
    assert now <= set(later.cluster_names_.values())
    assert "Repairs" not in later.cluster_names_.values()


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("a.txt", "\ufeffOil, Salt & Spice\tdry, not fresh\r\n\r\nCafé\r\n"),
        ("a.txt", "Topics\n- Oil, Salt & Spice\tdry, not fresh\n- Café\n"),
        ("a.txt", 'name,description\n"Oil, Salt & Spice","dry, not fresh"\nCafé,\n'),
        ("a.csv", 'Segment;Description\n"Oil, Salt & Spice";dry, not fresh\nCafé;\n'),
        ("a.csv", 'description,name\n"dry, not fresh","Oil, Salt & Spice"\n,Café\n'),
    ],
)
def test_a_file_of_names(file, content, tmp_path):
    (tmp_path / file).write_bytes(content.encode())
    TICKETS.to_csv(tmp_path / "t.csv", index=False)
    flags = ["--embedder", "words", "--segments", tmp_path / file, "--store", tmp_path / "s"]
    assert main(["run", *map(str, [tmp_path / "t.csv", *flags])]) == 0
    described = RelCon.load(tmp_path / "s")._run.standing.descriptions
    assert described == {"Oil, Salt & Spice": "dry, not fresh", "Café": ""}


@pytest.mark.parametrize(
    "segments",
    [
        pd.Series({"Cards::New": "x", "Cards::Lost": None}),
        pd.DataFrame({"description": ["x", None]}, ["Cards::New", "Cards::Lost"]),
        pd.DataFrame({"category": "Cards", "intent": ["New", "Lost"], "desc": ["x", None]}),
        pd.DataFrame(
            {"parent": ["Cards", None], "name": ["New", "Cards::Lost"], "meaning": ["x", ""]}
        ),
        [("Cards::New", "x"), "cards :: Lost", "CARDS::lost"],
    ],
)
def test_each_form_of_a_list_gives_the_same_paths(segments):
    standing = RelCon(embedder="words").fit(TICKETS[:50], segments=segments)._run.standing
    assert standing.descriptions == {"Cards::New": "x", "Cards::Lost": ""}


def test_a_listed_parent_may_have_a_parent():
    sheet = pd.DataFrame({"name": ["All", "Money", "refund"], "parent": [None, "All", "Money"]})
    names = RelCon(embedder="words").interview(TICKETS, segments=sheet).ask().names
    assert set(names) == {"All", "All::Money", "All::Money::refund"}


@pytest.mark.parametrize(
    ("segments", "fault"),
    [
        (3, "must be a list of names"),
        ([("a", "b", "c")], r"segments\[0\] must be a name"),
        ([("a", "x"), ("A", "y")], r"segments\[1\].*listed twice"),
        ([(None, "x")], "needs a name"),
        (pd.DataFrame({"x": ["a"], "y": ["b"]}), 'no column is headed "name"'),
        (pd.DataFrame({"description": ["b"]}), 'no column is headed "name"'),
        (pd.DataFrame({"area": ["a"], "name": ["b"]}), 'cannot place "area"'),
        (pd.DataFrame({"name": [*"aab"], "parent": [*"xya"]}), r'segments\[2\].*what "a" lies'),
        (pd.DataFrame({"name": [*"ab"], "parent": [*"ba"]}), "unclear"),
        (range(6000), "The most is"),
    ],
)
def test_a_bad_list_is_refused(segments, fault):
    with pytest.raises(InputError, match=fault):
        RelCon(embedder="words").interview(TICKETS, segments=segments)


def test_unnamed_segments_say_what_they_are(tmp_path):
    talk = RelCon(embedder="words").interview(TICKETS)
    overview = talk.overview()
    assert overview.offered_names.keys() == set(overview.segments.index)
    for segment, offered in overview.offered_names.items():
        request = WANTED[overview.rows(segment).index[0]]
        words = overview.profile(segment).query("kind == 'word'")["column"].tolist()
        assert offered.startswith(", ".join(words[:3]))
        assert words[0] in " ".join(REQUESTS[request])
    talk.rename(segment, offered)
    assert offered not in talk.finish().offered_names_.values()

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal([25, 70] * 100), "plan": ["a", "a", "b", "b"] * 50})
    offered = RelCon(n_clusters=4).fit(table).offered_names_
    traits = {frozenset(each.split(", ")) for each in offered.values()}
    ages, plans = ("low age", "high age"), ("plan = a", "plan = b")
    assert traits == {frozenset([age, plan]) for age in ages for plan in plans}


@pytest.mark.slow
def test_next_months_new_topic_is_unusual_and_then_a_segment(tmp_path):
    model = answer(
        RelCon(embedder="words", store=tmp_path / "1").interview(TICKETS), WANTED, 40
    ).finish()
    later, wanted = tickets(600, 1, list(REQUESTS))
    [path], is_new = model.export(tmp_path, ["model.npz"]), wanted == "password"
    by_store, by_file = (each.predict_table(later) for each in (model, RelCon.load(path)))
    assert by_store["unusual"].tolist() == by_file["unusual"].tolist()
    assert by_store["unusual"][is_new].mean() > 0.9 > 0.05 > by_store["unusual"][~is_new].mean()
    assert np.mean((by_store["name"] == by_file["name"])[~is_new]) > 0.97

    model = RelCon(store=tmp_path / "2").fit(later, previous=tmp_path / "1")
    assert np.mean(names_of(model)[~is_new] == wanted[~is_new]) > 0.95
    assert not np.isin(names_of(model)[is_new], WANTED).any()
    assert any(note.startswith("A new segment") for note in model.notes_)


@pytest.mark.slow
@pytest.mark.parametrize("n_old", [0, 150])
def test_a_few_texts_on_a_new_topic_join_no_named_segment(n_old, tmp_path):
    answer(RelCon(store=tmp_path).interview(TICKETS), WANTED, 30).finish()
    later = pd.concat([tickets(10 if n_old else 40, 1, ["password"])[0], tickets(n_old, 2)[0]])
    names = names_of(RelCon().fit(later, previous=tmp_path))
    assert np.isin(names, WANTED).tolist() == [False] * (len(later) - n_old) + [True] * n_old
