"""`relcon ask --assistant`, and the assistant's work in the background."""

import json
import os
import re
import signal
import threading
import urllib.request

import processes
import pytest
from chat_servers import HANG, fault, sensible
from customers import begin, customers, segments_of, true_reply
from services import until

from relcon_dask import RelCon, RelConError
from relcon_dask.assistant import ChatAssistant
from relcon_dask.assistant.background import Background
from relcon_dask.cli import main

KEY = "sk-very-secret"
TABLE = customers(120)
TRUTH = segments_of(TABLE)
NAMES = ["quiet", "chatty", "steady", "best"]


def answer(talk, count, kind="name"):
    for question in talk.ask_many(count, kind):
        talk.tell(question, true_reply(question, TRUTH))
    return talk


def background(talk, server, budget, columns=None):
    """The assistant's work, and the lines that it prints."""
    lines = []
    assistant = ChatAssistant(server.url, "tiny", "Sort customers.")
    return Background(talk, assistant, budget, columns, lines.append), lines


def wait_for(words, lines):
    until(lambda: words in "".join(lines), 60)


def at_request(server, number, action):
    """Act while the server has that request in hand."""

    def respond(request):
        if len(server.requests) == number:
            action()
        return sensible(request)

    server.respond = respond


def test_it_waits_for_people_and_later_portions_see_their_later_names(server):
    talk = answer(begin(TABLE), 19)
    work, lines = background(talk, server, 45)
    at_request(server, 12, lambda: talk.rename("quiet", "silent"))  # within the first portion
    with work:
        wait_for("waits until people have given 20 answers", lines)
        assert server.requests == []
        answer(talk, 1)
        wait_for("has spent its budget", lines)
    assert len(server.requests) == 45 and "asked 45 of 45 questions" in lines[-1]
    first, last = ({each["name"] for each in server.requests[i].data["segments"]} for i in (0, -1))
    assert "quiet" in first and "silent" in last and "quiet" not in last
    assert "quiet" not in talk.answers()["name"].tolist()


def test_it_proposes_names_and_then_names_rows_by_them(server):
    talk = answer(begin(TABLE), 20, kind="same")
    work, lines = background(talk, server, 12)
    with work:
        wait_for("has spent its budget", lines)
    assert len(server.requests[0].data["rows"]) > 3 and len(server.requests[-1].data["rows"]) == 1
    assert [each["name"] for each in server.requests[-1].data["segments"]] == ["proposed"]


def test_a_column_that_is_ignored_meanwhile_is_sent_no_more(server):
    talk = begin(TABLE, segments=NAMES)
    work, lines = background(talk, server, 10, ["contract", "minutes", "region"])
    at_request(server, 3, lambda: talk.mark_column("region", "ignore"))
    with work:
        wait_for("has spent its budget", lines)
    has_region = ["region" in json.dumps(request.data) for request in server.requests]
    assert has_region == [True] * 3 + [False] * 7


def test_it_stops_for_good_when_its_answers_are_withdrawn(server):
    talk = answer(begin(TABLE), 20)
    work, lines = background(talk, server, 100)
    at_request(server, 4, lambda: talk.withdraw(by="tiny"))
    with work:
        wait_for("its answers were withdrawn", lines)
    assert len(server.requests) == 4
    assert "model-labelled" not in talk.answers()["source"].tolist()


def test_the_reply_under_way_at_the_end_is_kept(server):
    talk = begin(TABLE, segments=NAMES)
    work, lines = background(talk, server, 100)
    server.script = [HANG]
    with work:
        until(lambda: server.requests)
        threading.Timer(0.3, server.released.set).start()
    assert len(server.requests) == 1 and "asked 1 of 100" in lines[-1]


def test_embeddings_and_namesakes_are_refused_before_anything_is_sent(server, rng):
    table = TABLE[["id", "contract"]].assign(vector=list(rng.normal(size=(len(TABLE), 8))))
    talk = begin(table, by="tiny")
    assert background(talk, server, 5)[0].columns == ["contract"]
    for columns, reason in (["vector"], "nothing to read"), (["id"], "never shown ids"):
        with pytest.raises(RelConError, match=reason):
            background(talk, server, 5, columns)
    answer(talk, 1)
    with pytest.raises(RelConError, match="is a person's name"):
        background(talk, server, 5)


def test_a_column_of_prose_is_sent(server):
    def embed(texts):
        return [[len(text), text.count("a"), 1.0] for text in texts]

    table = TABLE[["minutes"]].assign(note=[f"a call about bill {i}" for i in range(len(TABLE))])
    talk = RelCon(column_kinds={"note": "prose"}, embedder=embed).interview(table, segments=NAMES)
    work, lines = background(talk, server, 1)
    with work:
        wait_for("has spent its budget", lines)
    assert server.requests[0].data["rows"][0]["note"].startswith("a call about bill")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--goal g", "--goal is for an assistant, and needs --assistant URL"),
        ("--budget 0", "--budget is for an assistant"),
        ("--assistant-model m", "--assistant-model is for an assistant"),
        ("--assistant-column a", "--assistant-column is for an assistant"),
        ("--assistant {url} --goal g", "also needs --assistant-model and --budget"),
        ("--assistant {url} {rest} --budget 0", "--budget must be 1 question or more"),
        ("--assistant {url} {rest} --goal=", "needs a goal"),
        ("--assistant {url} {rest} --by m", "the assistant's name"),
        ("--assistant {host} {rest}", "must start with http"),
        ("--assistant= {rest}", "must start with http"),
        ("--assistant http://127.0.0.1:secret/v1 {rest}", "must start with http"),
        ("--assistant http://ann:secret@{host}/v1 {rest}", "can't have a user, a password"),
        ("--assistant {url}?key=secret {rest}", "can't have a user, a password"),
        ("--by Ann --by Ann", '"Ann" twice'),
    ],
)
def test_bad_flags_are_refused_before_the_table_is_read(words, reason, server, tmp_path, capsys):
    rest = "--assistant-model m --goal g --budget 5"
    words = words.format(url=server.url, host=server.host, rest=rest).split()
    assert main(["ask", str(tmp_path / "absent.csv"), "--store", str(tmp_path / "s"), *words]) == 1
    error = capsys.readouterr().err
    assert reason in error and "secret" not in error
    assert not (tmp_path / "s").exists()


def test_after_a_kill_and_a_failure_the_same_command_pays_for_nothing_twice(server, tmp_path):
    file, store, outputs = tmp_path / "customers.csv", tmp_path / "store", []
    TABLE.assign(left=TRUTH == "quiet").to_csv(file, index=False)
    answer(RelCon(id_column="id", outcomes=["left"], store=store).interview(file), 20)
    plain = ["ask", "--store", store, "--no-browser", "--by", "Ann", "--by", "Bo"]
    words = [*plain, "--assistant", server.url, "--assistant-model", "tiny", "--goal", "Sort them."]
    words += ["--budget", 12]
    env = os.environ | {"RELCON_ASSISTANT_KEY": KEY}

    server.respond = lambda request: HANG if len(server.requests) == 6 else sensible(request)
    with processes.relcon(words, env=env) as command:
        until(lambda: len(server.requests) == 6 or not command.alive)
        outputs.append(command.output)
    sent = '"contract", "minutes", "region", "km", "age".'
    assert re.search(f'Up to 12 questions will go to "tiny" at {server.host}.*: {sent}', outputs[0])
    assert f"later: relcon ask --store {store} --by Ann --by Bo\n" in outputs[0]
    answered = server.requests[:5]

    server.script = [fault(401, KEY)]
    with processes.relcon(words, env=env) as command:
        until(lambda: "asked 5 of 12" in command.output or not command.alive)
        links = dict(re.findall(r"For (\w+): (\S+)", command.output))
        assert list(links) == ["Ann", "Bo"] and links["Ann"] != links["Bo"]
        with urllib.request.urlopen(links["Bo"]) as page:
            assert page.status == 200
        outputs.append(command.output)
    assert "has failed, and the page goes on" in outputs[1] and "not accept the key" in outputs[1]

    with processes.relcon(plain, env=env) as command:
        until(lambda: "To go on later" in command.output or not command.alive)
        os.kill(command.pid, signal.SIGINT)
        assert command.wait() == 130 and "assistant" not in command.output
    assert len(server.requests) == 7

    with processes.relcon(words, env=env) as command:
        until(lambda: "asked 12 of 12" in command.output or not command.alive)
        outputs.append(command.output)
    assert "Up to 7 questions" in outputs[2] and "This time: 7 answered" in outputs[2]
    asked = [json.dumps(request.data["rows"]) for request in answered + server.requests[7:]]
    assert len(set(asked)) == len(asked) == 12
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    kept = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
    assert KEY not in "".join(outputs)
    assert KEY.encode() not in kept and server.host.encode() not in kept
