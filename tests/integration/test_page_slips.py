"""The page saves nothing that wasn't meant. Each test is in a real browser, on the real server."""

import re
import threading
import time

import numpy as np
import pandas as pd
import pytest
from browsing import check_screen, listed, open_segment, opened, show
from customers import answer, begin, customers, segments_of, shown
from selenium.webdriver import ActionChains, Keys

from relcon_dask.interview.drafts import Drafter

TABLE = customers(300)
Y = segments_of(TABLE)


@pytest.fixture
def refits(monkeypatch):
    """While this is cleared, none ends."""
    go_on, draft = threading.Event(), Drafter.draft
    go_on.set()
    monkeypatch.setattr(Drafter, "draft", lambda *given: go_on.wait(60) and draft(*given))
    yield go_on
    go_on.set()


def replies(talk):
    return talk.history()["reply"].tolist()


def test_typing_fires_no_command(browser):
    talk = begin(TABLE)
    with talk.page() as page:
        tab = opened(browser, page.url, delay=400)
        assert tab.texts("#question input:focus") == [""]
        for name in "65+ sums", "Regulars", "unused, seldom":
            with tab.step():
                tab.press(name, Keys.ENTER)
        with tab.step():
            tab.press("1", "Newsmen", Keys.ENTER)  # while the first is being saved
        assert replies(talk) == ["65+ sums", "Regulars", "unused, seldom", "65+ sums"]
        assert "Not saved" in tab.text("#question .problem")
        with tab.step():
            tab.press(Keys.ENTER)  # nothing that was typed is lost
        tab.click("#kinds button", "Odd one out")
        tab.until(lambda: len(tab.ids) == 3)
        tab.settle()
        tab.press("Bad cuddly names 2", Keys.ENTER)
        tab.settle()
        assert (replies(talk)[4:], talk.revision_) == (["Newsmen"], 5)
        check_screen(tab)


@pytest.mark.parametrize("delay", [0, 400])
@pytest.mark.slow
def test_a_double_click_is_one_step(browser, delay):
    talk = answer(begin(TABLE), Y, 8)
    with talk.page() as page:
        tab = opened(browser, page.url, delay=delay)
        for steps, selector in (9, "#question .options button"), (10, "#skip"), (11, "#undo"):
            mouse = ActionChains(browser, 0)
            mouse.move_to_element(browser.find_element("css selector", selector))
            with tab.step():
                mouse.click().pause(0.2).click().perform()
            assert talk.revision_ == steps
            time.sleep(0.5)  # or the browser would count on
        check_screen(tab)


def test_enter_takes_the_name_that_was_typed_in_its_usual_spelling(browser):
    talk = begin(TABLE)
    for row, name in enumerate(["Inactive", "Quiet payers", "Revolvers", *"abcdefgh"]):
        talk.move(TABLE["id"][row], name)
    with talk.page() as page:
        tab = opened(browser, page.url)
        for name in "Active", "quiet  payers":
            with tab.step():
                tab.press(name, Keys.ENTER)
        assert replies(talk)[-2:] == ["Active", "Quiet payers"]
        check_screen(tab)
        open_segment(tab, "Inactive")
        tab.type("dialog input", f"revolvers{Keys.ENTER}")
        assert 'a segment "Revolvers" already' in tab.text("dialog .trouble")
        assert talk.revision_ == 13


def test_an_undo_says_what_it_undid_and_shows_that_question(browser):
    talk = answer(answer(begin(TABLE), Y, 5), Y, 1, "same")
    name, pair = (TABLE["id"][list(rows)].tolist() for rows in talk.history()["rows"][-2:])
    with talk.page() as page:
        tab = opened(browser, page.url, delay=400)
        show(tab, "Answers")
        tab.undo()
        assert tab.text("#last").startswith(f"Undone: {', '.join(pair)}: ")
        assert (tab.ids, tab.texts("#views [aria-pressed=true]")) == (pair, ["Ask"])
        tab.undo()
        assert tab.text("#last").startswith(f"Undone: {name[0]} → ")
        tab.segments()
        assert tab.ids == name
        check_screen(tab)


@pytest.mark.slow
def test_the_advice_agrees_with_the_chart_when_the_agreement_falls(browser):
    talk, rng = answer(begin(TABLE), Y, 50), np.random.default_rng(0)
    highest = talk.agreement_
    while talk.agreement_ > highest - 0.07:
        talk.tell(talk.ask(), rng.choice(Y))
    with talk.page() as page:
        tab = opened(browser, page.url)
        assert re.search(f"fell from .* to {tab.text('#agreement')}", tab.text("#advice"))


@pytest.mark.slow
def test_keeping_an_answer_just_after_a_rename_keeps_the_new_name(browser, refits):
    talk = answer(begin(TABLE), Y, 40)
    while "best" not in talk.ask().unlikely:
        answer(talk, Y, 1)
    talk.tell(question := talk.ask(), "best")
    with talk.page() as page:
        tab = opened(browser, page.url, delay=400)
        tab.click("#doubts")
        open_segment(tab, "best")
        refits.clear()
        with tab.step():
            tab.type("dialog input", f"finest{Keys.ENTER}")
        tab.button(".answer", "Keep my answer")
        refits.set()
        assert set(tab.segments()) == set(Y) - {"best"} | {"finest"}
        assert shown(talk)[question.rows[0]] == "finest"
        check_screen(tab)


def test_an_unnamed_segment_is_named_during_a_refit(browser, refits):
    talk = begin(TABLE)
    with talk.page() as page:
        tab, seen = opened(browser, page.url), shown(talk)
        asked = seen[talk.ask().rows[0]]
        other = next(name for name in tab.segments() if name != asked)
        refits.clear()
        tab.name("First")
        tab.click(f'#segments [data-name="{other}"] .link')
        tab.text("dialog .lines")
        with tab.step():
            tab.type("dialog input", f"Second{Keys.ENTER}")
            tab.until(lambda: tab.texts("body[aria-busy]"))
            refits.set()
        assert (shown(talk)[seen == other] == "Second").mean() > 0.95
        check_screen(tab)


def test_a_doubted_comparison_gives_each_row_its_own_segment(browser):
    talk = answer(begin(TABLE), Y, 40)
    while (question := talk.ask("odd_one_out")).guess not in "ab":
        talk.tell(question, None)
    talk.tell(question, "c")
    with talk.page() as page:
        tab = opened(browser, page.url)
        tab.click("#doubts")
        tab.until(lambda: "odd one out" in tab.text(".answer.doubted"))
        said, verdict = tab.texts(".answer.doubted p")[:2]
        segments = talk.overview().rows().set_index("id")["segment"]
        wanted = [(each, segments[each]) for each in re.findall(r"C\d{5}", said)]
        assert re.findall(r"(C\d{5}) in (\w+)", verdict) == wanted


def test_move_offers_the_rows_own_segments_and_leaves_the_dialog_open(browser):
    talk = answer(begin(TABLE), Y, 1)
    segments = talk.overview().segments
    unnamed, [named] = segments.index[~segments["named"]], segments.index[segments["named"]]
    with talk.page() as page:
        tab = opened(browser, page.url, delay=400)
        open_segment(tab, unnamed[-1])
        tab.click("#dialog .lines button", "Move…")
        assert tab.until(lambda: tab.texts("#above .options .path"))[0] == unnamed[-1]
        assert set(tab.texts("#above .options .path")) == set(segments.index)
        [moved] = tab.until(lambda: tab.texts("#above thead th"))
        check_screen(tab)
        tab.button("#above .options", named)
        assert replies(talk)[-1] == f"Moved {moved} to {named}"
        assert (len(tab.texts("#dialog[open]")), tab.texts("#above[open]")) == (1, [])


@pytest.mark.slow
def test_a_segments_traits_and_typical_rows_agree(browser):
    rng = np.random.default_rng(0)
    noisy = {f"echo_{i}": TABLE["minutes"] + rng.normal(0, 45, len(TABLE)) for i in range(3)}
    table = pd.concat([pd.DataFrame(noisy).round(), TABLE], axis=1)
    with answer(begin(table), Y, 60).page() as page:
        tab = opened(browser, page.url)
        open_segment(tab, "best")
        lines = tab.texts("dialog .traits tbody tr")
        assert sorted(re.match("[a-z]+", each)[0] for each in lines if "decides" in each) == [
            "contract",
            "minutes",
        ]
        assert re.search(r"minutes◆ decides\d{3}", " ".join(lines))
        typical = table.set_index("id").loc[tab.texts("dialog .lines td[title]")[:6]]
        assert ((typical["contract"] == "yearly") & (typical["minutes"] > 210)).all()


@pytest.mark.slow
def test_no_row_is_named_or_confirmed_unseen(browser):
    talk = answer(begin(TABLE), Y, 30)
    with talk.page() as page:
        tab = opened(browser, page.url, height=625, delay=400)
        tab.click("#segments .segment", "quiet")
        listed(tab)
        tab.click("#rows-actions button", "Select all")
        tab.type('[aria-label="Filter by minutes"]', ">1")
        assert tab.texts("#rows-actions .primary:enabled") == []  # until the list has come
        listed(tab)
        tab.click("#rows-actions button", "Confirm a screenful")
        first = listed(tab)
        tab.click(".sheet tbody input:enabled")
        for turn in "Next", "Previous":
            tab.click("#rows-pages button", turn)
            tab.until(lambda turn=turn: (listed(tab) == first) == (turn == "Previous"))
        assert tab.text("#rows-actions .primary").endswith("reject 1")
        tab.delay(0)
        with tab.step():
            browser.find_element("css selector", "#rows-actions .primary").send_keys(Keys.ENTER)
            ActionChains(browser, 0).pause(0.3).send_keys(Keys.ENTER).perform()
        assert talk.revision_ == 31


def test_a_name_is_not_saved_for_a_row_that_came_while_it_was_typed(browser):
    talk = answer(begin(TABLE), Y, 5)
    with talk.page() as page:
        tab = opened(browser, page.url)
        with tab.step():
            tab.press("Half")
            answer(talk, Y, 1)  # as another tab would
        tab.press(" typed", Keys.ENTER)
        assert "Not saved" in tab.text("#question .problem")
        with tab.step():
            tab.press("Other", Keys.ENTER)
        assert replies(talk)[6:] == ["Other"]


def test_the_table_shows_where_an_overruled_row_goes(browser):
    talk = answer(begin(TABLE), Y, 40)
    while "best" not in talk.ask().unlikely or talk.ask().guess != "quiet":
        answer(talk, Y, 1)
    talk.tell(question := talk.ask(), "best")
    with talk.page() as page:
        tab = opened(browser, page.url)
        tab.press("/", question.ids[0], Keys.ENTER)
        tab.until(lambda: listed(tab) == [question.ids[0]])
        assert (listed(tab, 3), listed(tab, 4)) == (["quiet"], ["you said best"])


def test_a_paste_that_is_too_large_is_refused_with_the_cause(browser):
    talk = begin(TABLE)
    with talk.page() as page:
        tab = opened(browser, page.url)
        tab.click("#add-names")
        # Hidden, since laying out so much text takes the browser long.
        paste = "Object.assign(document.activeElement, {hidden: true, value: 'x'.repeat(3e6)})"
        browser.execute_script(paste)
        tab.click("dialog button", "Add")
        assert "Not saved. The request is too large" in tab.text("dialog .trouble")
        assert (talk.revision_, len(tab.texts("dialog[open]"))) == (0, 1)
