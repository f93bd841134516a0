"""The page's server, over HTTP."""

import http.client
import json
import re
import threading
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
from customers import customers, segments_of
from samples import blobs
from services import until

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError, ResourceError
from relcon_dask.interview.drafts import Drafter

X, Y = blobs(size=20)
FILES = ["in.png", "../out.png", "link.png", "notes.txt", "gone.png", "", "{}/out.png"]


@pytest.fixture
def talk(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for path in folder / "in.png", folder / "notes.txt", tmp_path / "out.png":
        path.write_text(path.name)
    (folder / "link.png").symlink_to(tmp_path / "out.png")
    files = [name.format(tmp_path) for name in FILES] + ["in.png"] * (len(Y) - len(FILES))
    table = pd.DataFrame(X, columns=["u", "v"]).assign(file=files)
    return RelCon(drop_columns=["file"]).interview(table)


@pytest.fixture
def page(talk, tmp_path):
    with talk.page(pictures="file", pictures_folder=tmp_path / "pictures") as served:
        yield served


def fetch(page, path, body=None, **headers):
    """`path` is relative to the link, unless it starts with a slash."""
    link = urlsplit(page.url)
    connection = http.client.HTTPConnection(link.netloc)
    path, data = link.path * (path[:1] != "/") + path, body and json.dumps(body)
    connection.request("POST" if body else "GET", path, data, headers)
    with connection.getresponse() as response:
        found = response.status, response.read()
    connection.close()
    return found


def state(page):
    return json.loads(fetch(page, "api/state")[1])


def answer(shown, reply="x"):
    rows = [row["row"] for row in shown["question"]["rows"]]
    step = {"action": "tell", "kind": "name", "rows": rows, "reply": reply}
    return step | {"revision": shown["revision"]}


def test_it_listens_on_loopback_and_serves_only_the_holder_of_the_link(page, talk):
    port, step = urlsplit(page.url).port, answer(state(page))
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [ip for ip, each in listening if each == port] == ["127.0.0.1"]
    for path in "/", "/api/state", "/wrong/api/state", "/wrong/main.js", "/wrong/picture/0":
        assert fetch(page, path)[0] == 403
    assert fetch(page, "/wrong/api/act", step)[0] == 403
    for headers in [
        {"Host": f"other.example:{port}"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]:
        assert fetch(page, "api/state", **headers)[0] == 403
        assert fetch(page, "api/act", step, **headers)[0] == 403
    assert talk.revision_ == 0
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert fetch(page, "api/act", step, **tunnel)[0] == 200


def test_no_file_but_its_own_and_the_folders_pictures_can_be_fetched(page):
    assert fetch(page, "picture/0") == (200, b"in.png")
    paths = [f"picture/{row}" for row in [*range(1, len(FILES)), len(Y), "../out.png"]]
    paths += ["../server.py", "..%2Fserver.py", "..", "download/..", "download/labels.csv"]
    assert [path for path in paths if fetch(page, path)[0] != 404] == []


def test_a_step_that_comes_twice_counts_once(page, talk):
    step = answer(state(page))
    assert [fetch(page, "api/act", step)[0] for _ in "ab"] == [200, 409]
    undo = {"action": "undo", "revision": 1}
    assert [fetch(page, "api/act", each)[0] for each in (undo, undo, step)] == [200, 409, 409]
    assert talk.revision_ == 2


def test_answers_go_on_while_a_refit_is_stuck(page, monkeypatch):
    stuck, go_on, draft = threading.Event(), threading.Event(), Drafter.draft

    def slow(*arguments):
        stuck.set()
        go_on.wait()
        return draft(*arguments)

    monkeypatch.setattr(Drafter, "draft", slow)
    try:
        for name in "abcab":
            assert fetch(page, "api/act", answer(state(page), name))[0] == 200
            stuck.wait()
        shown = state(page)
        assert (shown["answers"], shown["updating"], len(shown["question"]["names"])) == (
            5,
            True,
            3,
        )
        rename = {"action": "rename", "segment": "cluster 0", "name": "z", "revision": 5}
        assert fetch(page, "api/act", rename | {"overview": 1})[0] == 409
    finally:
        go_on.set()
    until(lambda: not state(page)["updating"])
    assert {"a", "b", "c"} <= {each["name"] for each in state(page)["overview"]["segments"]}


def test_names_keep_their_keys_after_a_restart(page, talk):
    def keys(served):
        return {each["name"]: each["key"] for each in state(served)["question"]["names"]}

    for name in "zaz":
        fetch(page, "api/act", answer(state(page), name))
    assert keys(page) == {"z": "1", "a": "2"}
    with talk.page() as again:
        assert keys(again) == {"z": "1", "a": "2"}


def test_wrong_requests_get_a_reason(page):
    step = answer(state(page))
    for path, body, reason in [
        ("api/act", step | {"reply": " "}, "name must be"),
        ("api/act", step | {"kind": "pie"}, "kinds must"),
        ("api/act", step | {"action": "dance"}, "no such step"),
        ("api/act", [1], "JSON object"),
        ("api/rows?rows=-1", None, "no row"),
        ("api/segment?name=nobody&overview=1", None, "no segment"),
    ]:
        status, reply = fetch(page, path, body)
        assert (status, reason in json.loads(reply)["error"]) == (400, True)


def test_a_notebook_shows_the_page_and_closing_it_frees_the_port(talk):
    link = re.search(r'<iframe src="(.*?)"', talk._repr_html_())[1]
    assert link in talk._repr_html_()
    with talk.page(port=urlsplit(link).port) as page:
        assert b"<title>relcon</title>" in fetch(page, "")[1]
    with pytest.raises(ConnectionRefusedError):
        fetch(page, "")


def test_a_page_that_cannot_be_served_says_why(page, talk, tmp_path):
    with pytest.raises(ResourceError, match="Cannot listen on port"):
        RelCon().interview(X).page(port=urlsplit(page.url).port)
    with pytest.raises(InputError, match='Did you mean "file"'):
        talk.page("fille")
    with pytest.raises(InputError, match="is not a folder"):
        talk.page(pictures="file", pictures_folder=tmp_path / "none")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("", "Give DATA and --store"),
        ("x.csv", "so that your answers are kept"),
        ("--store s", "no relcon-dask store"),
        ("x.csv --store s --show w", 'no column "w"'),
        ("x.csv --store s --pictures u", "folder that holds them"),
    ],
)
def test_the_command_refuses_before_any_work(words, reason, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=["u", "v"]).to_csv("x.csv", index=False)
    assert main(["ask", *words.split()]) == 1
    assert reason in capsys.readouterr().err
    assert not (tmp_path / "s").exists()


def test_after_a_month_in_which_every_row_changed_the_answer_that_fails_comes_first(tmp_path):
    table = customers().assign(months=1.0 * (np.arange(600) % 30))
    named = np.arange(80)
    examples = list(zip(table["id"][named], segments_of(table)[named], strict=True))
    RelCon(id_column="id", store=tmp_path).fit(table, examples=examples)
    table["months"] += 1
    table.loc[3, "minutes"] = 420 - table.loc[3, "minutes"]
    with RelCon(id_column="id").interview(table, previous=tmp_path).page() as page:
        fetch(page, "api/act", answer(state(page), "quiet") | {"reply": None})
        shown = state(page)
    assert (shown["answers"], shown["brought"], shown["overview"]["overruledCount"]) == (0, 80, 80)
    assert shown["overview"]["overruled"][0]["rows"] == [3]
