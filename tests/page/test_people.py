"""One page's server for several people and an assistant, over HTTP. All answers are simulated."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest
from samples import blobs
from services import until

from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.interview.workspace import Workspace
from relcon_dask.page import shared

X, Y = blobs(size=30)
TABLE = pd.DataFrame(X, columns=["u", "v"])
NAMES = ["low", "mid", "high"]


class Link:
    """It sends what the page's scripts would."""

    def __init__(self, url):
        self.url = url

    def fetch(self, path, body=None):
        with build_opener(ProxyHandler({})).open(self.url + path, body) as response:
            return response.read()

    def read(self, what="state", **fields):
        return json.loads(self.fetch(f"api/{what}", json.dumps(fields).encode()))

    def act(self, action, **fields):
        return self.read("act", action=action, revision=self.read()["revision"], **fields)

    def refusal(self, action, **fields):
        with pytest.raises(HTTPError) as caught:
            self.act(action, **fields)
        with caught.value as response:
            return json.loads(response.read())["error"]

    def answer(self, shown=None, **more):
        shown = shown or self.read()
        row = shown["question"]["rows"][0]["row"]
        told = {"kind": "name", "rows": [row], "reply": NAMES[Y[row]]}
        return self.read("act", action="tell", revision=shown["revision"], **told, **more)

    def overview(self, condition=lambda overview: True):
        until(lambda: not (shown := self.read())["updating"] and condition(shown["overview"]))
        return self.read()["overview"]

    def finished(self):
        until(lambda: not self.read()["finishing"]["working"])
        return self.read()["finishing"]


@pytest.fixture
def talk():
    return RelCon().interview(TABLE, by="Ann")


@pytest.fixture
def links(talk, monkeypatch):
    """Nothing waits for a rest."""
    monkeypatch.setattr(shared, "_REST", 0)
    monkeypatch.setattr(shared, "_REST_RATIO", 0)
    with talk.page(people=["Bo"]) as page:
        yield Link(page.urls["Ann"]), Link(page.urls["Bo"])


def named(talk, count, names=NAMES):
    questions = talk.ask_many(count)
    for question in questions:
        talk.tell(question, names[Y[question.rows[0]]])
    return questions


def test_each_person_has_a_link_and_someone_with_no_name_has_none_among_them(talk):
    with talk.page(people=["Bo", "Ann"]) as page:
        assert (list(page.urls), page.url) == (["Ann", "Bo"], page.urls["Ann"])
    with talk.page(people=["ANN", "bo"]) as page:
        assert [Link(page.urls[name]).read()["by"] for name in ("ANN", "bo")] == ["Ann", "Bo"]
    nameless = RelCon().interview(TABLE)
    with nameless.page(people=[" Cy ", "Bo"]) as page:
        assert [Link(url).read()["by"] for url in page.urls.values()] == ["Cy", "Bo"]
        assert page.url == page.urls["Cy"]
    with nameless.page() as page:
        shown = Link(page.url).answer()
        assert (page.urls, shown["news"], Link(page.url).overview()["team"]) == ({}, [], None)
    for people, reason in (["Bo", "bo "], "twice"), ([None], "have a name"), (3, "a list"):
        with pytest.raises(InputError, match=reason):
            talk.page(people=people)


def test_a_link_answers_and_undoes_only_as_its_own_person(talk, links):
    ann, bo = links
    seen = ann.read()
    assert bo.read()["question"]["rows"] != seen["question"]["rows"]
    bo.answer(by="Ann")
    now = ann.read()
    assert (now["question"], now["last"]) == (seen["question"], None)
    assert (now["news"], now["counts"]["answers"]) == (["Bo named a row"], 1)
    ann.answer(seen)
    assert talk.history()["by"].tolist() == ["Bo", "Ann"]
    assert bo.act("undo")["undone"] and not bo.act("undo")["undone"]
    assert talk.history()["by"].tolist() == ["Ann"]
    assert "No assistant" in bo.refusal("dismiss", assistant="Ann")


@pytest.mark.slow
def test_a_question_and_a_dialog_outlast_any_number_of_a_colleagues_steps(talk, links):
    ann, bo = links
    for name in "zyx":
        ann.act("move", rows=[ord(name) - 120], segment=name)
    seen, question = ann.overview(), ann.read()["question"]
    bo.act("merge", segments=["z", "y"], name="x2")
    for _ in range(9):
        bo.answer()
        bo.overview()
        assert ann.read(held=[seen["number"]])["question"] == question
        assert ann.read("halves", overview=seen["number"], name=seen["segments"][0]["name"])
    ann.act("rename", segment="z", name="w", seen=seen["number"])
    assert talk.history()["reply"].tolist()[-1] == "Renamed x2 to w"


def test_another_process_steps_arrive(tmp_path):
    here, there = (RelCon(store=tmp_path).interview(TABLE, by=by) for by in ("Ann", "Bo"))
    with here.page() as page:
        there.move(0, "far")
        link = Link(page.url)
        link.overview(lambda overview: "far" in [each["name"] for each in overview["segments"]])
        assert (link.read()["news"], link.read()["revision"]) == (["Bo put rows in a segment"], 0)


def test_a_question_that_overlaps_gives_nothing_away(talk, links):
    answered = {question.rows[0] for question in named(talk, 6)}
    _, bo = links
    shown = bo.read()
    while (question := shown["question"])["rows"][0]["row"] not in answered:
        assert not question["blind"]
        shown = bo.answer(shown)
    names = [each["name"] for each in question["names"]]
    assert (question["blind"], question["guess"], names) == (True, None, sorted(names))
    assert "query" not in bo.answer(shown)


def test_disputes_and_synonyms_leave_the_list_as_they_are_settled(talk, links):
    ann, bo = links
    colleague, pair = talk.colleague("Bo"), talk.ask("same")
    talk.tell(pair, True)
    colleague.tell(pair, False)
    for question in named(talk, 12):
        colleague.tell(question, ["low", "mid", "top"][Y[question.rows[0]]])
    bo.overview(lambda overview: overview["team"] == {"disputes": 1, "synonyms": 1})
    team = bo.read("team")
    assert [(each["by"], each["answers"]) for each in team["authors"]] == [("Ann", 13), ("Bo", 13)]
    [dispute], [synonyms] = team["disputes"], team["synonyms"]
    assert dispute["replies"] == [{"reply": True, "by": ["Ann"]}, {"reply": False, "by": ["Bo"]}]
    assert [card["row"] for card in dispute["rows"]] == sorted(pair.rows)
    assert {each["name"]: each["by"] for each in synonyms} == {"high": "Ann", "top": "Bo"}
    bo.act("settle", rows=sorted(pair.rows), reply=False)
    bo.act("merge", segments=["high", "top"], name="top")
    team = ann.read("team")
    assert (team["disputes"], team["synonyms"]) == ([], [])
    assert "just been merged" in ann.refusal("merge", segments=["high", "top"], name="high")


def test_an_assistants_answers_come_last_are_marked_and_go_in_one_step(talk, links):
    ann, _ = links
    named(talk, 6)
    replies = iter(["stray"])
    talk.delegate(lambda each: next(replies, NAMES[Y[each.rows[0]]]), 55, by="model")
    ann.answer()
    overview = ann.overview()
    marks = [line["model_labelled"] for line in ann.read("answers")["lines"]]
    assert (marks.count(False), marks.index(True)) == (7, 7)
    assert ann.read()["news"] == ["model has given 55 model-labelled answers"]
    offered = {each["name"] for each in ann.read("choices", rows=[0])["names"]}
    assert offered == {each["name"] for each in overview["taxonomy"]}
    authors = [(each["by"], each["model_labelled"]) for each in ann.read("team")["authors"]]
    assert authors == [("Ann", False), ("model", True)]
    assert ann.act("dismiss", assistant="model")["last"]["reply"] == "Withdrew 55 answers by model"
    assert (ann.read("answers")["count"], len(ann.read("team")["authors"])) == (7, 1)
    ann.act("undo")
    assert ann.read("answers")["count"] == 62


def test_a_proposal_is_accepted_with_its_description(talk, links):
    ann, _ = links
    talk.delegate(lambda question: ("Far", "A long way out"), 1, by="model", kind="describe")
    overview = ann.overview(lambda found: any(each["proposal"] for each in found["segments"]))
    [segment] = (each for each in overview["segments"] if each["proposal"])
    assert segment["proposal"] == {"name": "Far", "description": "A long way out", "by": "model"}
    rows = talk.overview().rows(segment["name"]).index
    ann.act("accept", segment=segment["name"], name="Far", text="A long way out")
    assert talk.overview().taxonomy["description"]["Far"] == "A long way out"
    assert set(talk.overview().locate(rows)["segment"]) == {"Far"}


def test_an_assistant_that_never_pauses_leaves_rests_between_refits(talk):
    def reply(question):
        link.read()
        return NAMES[Y[question.rows[0]]]

    with talk.page() as page:
        link, began = Link(page.url), time.monotonic()
        talk.delegate(reply, 40, by="model")
        refits = link.read()["overview"]["number"] - 1
        assert refits <= 1 + (time.monotonic() - began) / shared._REST


@pytest.mark.slow
def test_finishes_are_shared_or_take_turns_and_each_keeps_its_files(talk, links, monkeypatch):
    calls, go_on, finish = [], threading.Event(), Workspace.finish

    def slow(workspace):
        calls.append(model := finish(workspace))
        go_on.wait()
        return model

    monkeypatch.setattr(Workspace, "finish", slow)
    ann, bo = links
    named(talk, 9)
    try:
        ann.read("finish")
        until(lambda: calls)
        bo.answer()
        assert "Waiting" in bo.read("finish")["finishing"]["working"]
    finally:
        go_on.set()
    assert [link.finished().get("error") for link in links] == [None, None]
    answers = [link.fetch("download/answers.csv").count(b"\n") - 1 for link in links]
    assert answers == [9, 10]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda link: link.read("finish"), links))
    assert (ann.finished(), len(calls)) == (bo.finished(), 2)
    assert ann.fetch("download/answers.csv") == bo.fetch("download/answers.csv")
