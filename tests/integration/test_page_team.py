"""Several people on one page's server, each in a real browser, with simulated answers."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from browsing import MARKUP, check_screen, listed, open_segment, opened, show, started
from samples import blobs
from selenium.webdriver import Keys

from pipelines.chromium import chromium
from relcon_dask import RelCon
from relcon_dask.answers.journal import count_steps
from relcon_dask.store import Store

X, Y = blobs(size=40)
TABLE = pd.DataFrame(X, columns=["u", "v"])
WORDS = {"Ann": ["low", "mid", "high"], "Bo": ["low", "mid", "top"]}


def links(server):
    lines = (line.split() for line in server.stdout if line.startswith("For "))
    return {name.rstrip(":"): url for _, name, url in itertools.islice(lines, len(WORDS))}


def asked(tab):
    return int(tab.ids[0].removeprefix("Row "))


def answer(tab, by, most):
    """The answers that the page confirmed, and any that was under way when the server went."""
    confirmed = []
    while len(confirmed) < most:
        row, revision = asked(tab), tab.revision
        given = by, row, WORDS[by][Y[row]]
        tab.press(given[-1], Keys.ENTER)
        tab.until(lambda old=revision: tab.revision != old or any(tab.texts("#trouble")))
        if tab.revision == revision:
            return confirmed, [given]
        confirmed.append(given)
        tab.settle()
    return confirmed, []


def test_two_people_answer_through_a_kill_and_then_settle_where_they_differ(browser, tmp_path):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    ann = RelCon(store=tmp_path / "store").interview(tmp_path / "table.csv", by="Ann")
    bo, (disputed, *others) = ann.colleague("Bo"), ann.ask_many(13)
    for talk, reply in (ann, "low"), (bo, "mid"):
        talk.tell(disputed, reply)
        for question in others:
            talk.tell(question, WORDS[talk.by][Y[question.rows[0]]])
    store, n_earlier = Store.open(tmp_path / "store"), len(ann.history())
    words = ["ask", "--store", "store", "--by", "Ann", "--by", "Bo", "--quiet"]

    with chromium() as second, ThreadPoolExecutor(2) as threads:
        browsers = {"Ann": browser, "Bo": second}
        with started(words, tmp_path) as server:
            tabs = {by: opened(browsers[by], url) for by, url in links(server).items()}
            jobs = [threads.submit(answer, tab, by, 40) for by, tab in tabs.items()]
            # It dies as soon as a step is in the store, most likely before the page has heard.
            while count_steps(store) < n_earlier + 8 and not any(job.done() for job in jobs):
                time.sleep(0.001)
            server.kill()
            before = [job.result() for job in jobs]
        assert all(confirmed and unconfirmed for confirmed, unconfirmed in before)

        with started(words, tmp_path) as server:
            tabs = {by: opened(browsers[by], url) for by, url in links(server).items()}
            after = list(threads.map(answer, tabs.values(), tabs, [2, 2]))
            assert [tab.text("#who") for tab in tabs.values()] == ["You are Ann", "You are Bo"]

            waiting, question = tabs["Bo"], tabs["Bo"].ids
            waiting.press("half a na")
            tab = tabs["Ann"]
            tab.click("#unsettled", "1 dispute and 1 pair of names")
            assert f"Row {disputed.rows[0]}" in tab.text(".dispute")
            check_screen(tab)
            tab.button(".dispute", "midsaid by Bo")
            tab.button(".synonym", "Merge as top")
            waiting.until(lambda: "Ann merged" in waiting.text("#news"))
            waiting.until(lambda: waiting.texts("#unsettled[hidden]"))
            assert set(waiting.segments()) == {"low", "mid", "top"}
            typed = second.execute_script("return document.activeElement.value")
            assert (waiting.ids, typed) == (question, "half a na")
            header = waiting.text("#size")

    talk = RelCon(store=tmp_path / "store").interview(tmp_path / "table.csv")
    history = talk.history()[n_earlier:]
    assert history["kind"].tolist()[-2:] == ["settle", "merge"]
    stored = [(step.by, step.rows[0], step.reply) for step in history[:-2].itertuples()]
    confirmed = {each for own, _ in before + after for each in own}
    unconfirmed = {each for _, own in before for each in own}
    assert confirmed <= set(stored) <= confirmed | unconfirmed
    assert len(stored) == len(set(stored))
    assert header == f"120 rows · {n_earlier + len(stored)} answers"  # a move replaced one
    assert talk.overview().locate(disputed.rows)["segment"].tolist() == ["mid"]


@pytest.mark.slow
def test_others_steps_disturb_no_dialog_or_selection_and_a_models_words_stay_text(browser):
    ann = RelCon().interview(TABLE, by="Ann")
    bo = ann.colleague("Bo")
    for row in TABLE.index[Y == 0][:3]:
        ann.move(row, "low")

    def refitted(times):
        for _ in range(times):
            before = tab.browser.execute_async_script(number)
            bo.tell(bo.ask(), None)
            tab.until(lambda old=before: tab.browser.execute_async_script(number) > old)

    number = "import('./server.js').then(({ state }) => arguments[0](state.overview.number))"
    with ann.page() as page:
        tab = opened(browser, page.url)
        assert tab.texts("#team-tab[hidden]")
        open_segment(tab, "low")
        tab.click("dialog button", "Split…")
        tab.type("dialog .pair input", "lower", 1)
        refitted(9)
        assert tab.text("#news") == "Bo skipped a question"
        tab.button("dialog", "Split")
        tab.undo()

        tab.segments()
        tab.click('#segments [data-name="low"] .segment')
        rows = listed(tab)
        tab.click("#rows-actions button", "Confirm a screenful")
        tab.settle()
        offer = tab.text("#rows-actions .primary")
        bo.move(int(tab.texts(".sheet tr:has(td :checked) td:nth-child(2)")[0][4:]), "low")
        refitted(1)
        assert (listed(tab), tab.text("#rows-actions .primary")) == (rows, offer)

        ann.delegate(lambda question: (MARKUP, "<b>Far</b> out"), 1, by="<i>model", kind="describe")
        assert tab.text("#segments .proposed .caption").endswith(f"{MARKUP}: <b>Far</b> out")
        check_screen(tab)
        tab.button("#segments", "Accept")
        assert ann.overview().taxonomy["description"][MARKUP] == "<b>Far</b> out"
        ann.delegate(lambda question: "low", 5, by="<i>model")
        show(tab, "Answers")
        tab.until(lambda: len(tab.texts(".answer .model")) == 5)
        show(tab, "Team")
        tab.button(".authors", "Withdraw all")
        assert "model-labelled" not in set(ann.answers()["source"])
        check_screen(tab)
