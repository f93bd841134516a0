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
from relcon_dask.page.presenter import REQUESTS
from relcon_dask.store import Store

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
    path = path if path.startswith("/") else link.path + path
    data = body if isinstance(body, bytes | None) else json.dumps(body)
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
        assert (shown["counts"]["answers"], shown["updating"], len(shown["question"]["names"])) == (
            5,
            True,
            3,
        )
    finally:
        go_on.set()
    until(lambda: not state(page)["updating"])
    assert {"a", "b", "c"} <= {each["name"] for each in state(page)["overview"]["segments"]}


def test_wrong_requests_get_a_reason(page):
    step = answer(state(page))
    for path, body, reason in [
        ("api/act", step | {"reply": " "}, "name must be"),
        ("api/act", step | {"kind": "pie"}, "kinds must"),
        ("api/act", step | {"action": "dance"}, "no such step"),
        ("api/act", [1], "JSON object"),
        ("api/act", b"{", "JSON object"),
        ("api/act", b"\xff\xfe{", "JSON object"),
        ("api/act", b"[" * 100_000, "JSON object"),
        ("api/act", step | {"reply": "\ud800"}, "JSON object in UTF-8"),
        ("api/act", step | {"reply": ["x"]}, "name must be"),
        ("api/act", {"action": "undo"}, 'lacks "revision"'),
        ("api/act", step | {"action": "move", "segment": "x", "rows": [10**30]}, "positions"),
        ("api/cards", {"rows": [-1], "columns": []}, "positions"),
        ("api/cards", {"rows": "0", "columns": []}, '"rows" must be a list'),
        ("api/rows", {"sort": "column:file"}, 'no column "file"'),
        ("api/rows", {"filters": [3]}, "A filter must be"),
        ("api/segment", {"name": "nobody"}, "no segment"),
    ]:
        status, reply = fetch(page, path, body)
        assert (status, reason in json.loads(reply)["error"]) == (400, True)
    for path, body, code, reason in [
        ("api/act", step | {"reply": "x" * 2**25}, 413, "too large: it has 32 MiB"),
        ("api/state?" + "x" * 2**17, None, 414, "address is longer"),
        ("api/act", None, 405, "takes no GET"),
    ]:
        status, reply = fetch(page, path, body)
        assert (status, reason in json.loads(reply)["error"]) == (code, True)
    assert state(page)["revision"] == 0


@pytest.mark.slow
def test_no_field_of_any_type_makes_the_server_fail(page):
    fields = "kind name column text search segment segments like rows rejected columns filters"
    fields += " sort start person reply names parent answer step mark display seen overview"
    fields += " dialect table held assistant"
    sound = {"rows": [0], "columns": ["u"], "name": "x", "column": "u", "segment": "x", "text": "x"}
    actions = "rename merge split group list describe move correct withdraw mark display tell"
    actions += " settle dismiss accept"
    targets = [(what, None) for what in REQUESTS if what not in ("act", "finish")]
    targets += [("act", action) for action in actions.split()]
    rng = np.random.default_rng(0)
    odd = [None, -1, 10**30, 1.5, "", "\0", [], [[]], [None], [10**30], {}, True]
    for what, action in targets:
        for field in fields.split():
            body = sound | {"action": action, "revision": state(page)["revision"]}
            body[field] = odd[rng.integers(len(odd))]
            assert fetch(page, f"api/{what}", body)[0] in (200, 400, 409), body


def test_a_notebook_shows_the_page_and_closing_it_frees_the_port(talk):
    link = re.search(r'<iframe src="(.*?)"', talk._repr_html_())[1]
    assert link in talk._repr_html_()
    with talk.page(port=urlsplit(link).port) as page:
        assert fetch(page, "")[0] == 200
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
        doubted = json.loads(fetch(page, "api/answers", {"doubted": True})[1])
    assert (shown["counts"], shown["overview"]["doubts"]) == (
        {"answers": 80, "brought": 80, "selected": 0},
        80,
    )
    assert (doubted["count"], doubted["lines"][0]["rows"]) == (80, [3])


def test_after_a_move_or_a_killed_start_the_command_asks_for_the_table(tmp_path, capsys):
    customers(50).to_csv(file := tmp_path / "old.csv", index=False)
    talk = RelCon(store=tmp_path / "moved").interview(file)
    talk.tell(talk.ask(), "a")
    file.rename(tmp_path / "new.csv")
    Store.create(tmp_path / "killed")
    for store in tmp_path / "moved", tmp_path / "killed", tmp_path / "killed-sooner":
        assert main(["ask", "--store", str(store)]) == 1
        assert f"Give the table again: relcon ask DATA --store {store}" in capsys.readouterr().err
    again = RelCon(store=tmp_path / "moved").interview(tmp_path / "new.csv")
    assert again.history()["reply"].tolist() == ["a"]
