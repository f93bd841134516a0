"""The page's rows, map, answers and tree, in a real browser against the real server."""

import numpy as np
import pandas as pd
import pytest
from browsing import MARKUP, check_screen, listed, open_segment, opened, show
from customers import answer, begin, customers, segments_of, shown
from selenium.webdriver import ActionChains, Keys

from relcon_dask import RelCon

TABLE = customers(400)
Y = segments_of(TABLE)
CELLS = TABLE.assign(segment=Y).set_index("id")
TAGS = """return [...document.querySelectorAll('#tags span:not([hidden])')]
    .map(each => each.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"""
FOCUSED = "const e = document.activeElement; return e.ariaLabel ?? e.textContent"


def tab_to(tab, words):
    """By the keyboard alone."""
    for _ in range(150):
        if tab.browser.execute_script(FOCUSED).startswith(words):
            return
        tab.press(Keys.TAB)
    raise AssertionError(f"Tab never reaches {words}.")


def narrowed(tab, column, text, count):
    tab.type(f'[aria-label="Filter by {column}"]', text)
    tab.until(lambda: tab.text("#rows-pages").count(f"of {count}Previous"))
    return listed(tab)


@pytest.mark.slow
def test_rows_are_sorted_filtered_and_named_in_one_step(browser):
    talk = answer(begin(TABLE), Y, 40)
    with talk.page() as page:
        tab = opened(browser, page.url, 1366, height=625, delay=400)
        tab.click("#segments .segment", "chatty")
        own = CELLS[shown(talk).to_numpy() == "chatty"]
        assert set(listed(tab)) < set(own.index)
        tab.click(".sheet .sorter", "minutes")
        tab.until(lambda: listed(tab)[0] == own["minutes"].idxmin())
        tab.click(".sheet [type=checkbox]")  # those that the filters hide must lose their ticks
        wanted = own[(own["minutes"] > 300) & (own["region"] == "north")]
        narrowed(tab, "minutes", ">300", sum(own["minutes"] > 300))
        assert narrowed(tab, "region", "NOR", len(wanted))[0] == wanted["minutes"].idxmin()
        assert tab.text("#rows-actions .primary") == "Name rows…"
        tab.click("#rows-actions button", "Select all")
        tab.click("#rows-actions button", f"Name {len(wanted)} rows")
        tab.text("#above .options")
        check_screen(tab)
        before = shown(talk)
        with tab.step():
            tab.press(MARKUP, Keys.ENTER)
        assert set(TABLE["id"][shown(talk) == MARKUP]) >= set(wanted.index)
        assert set(listed(tab, 3)) == {MARKUP}
        tab.undo()
        assert tab.text("#last") == f"Undone: Moved {len(wanted)} rows to {MARKUP}"
        assert shown(talk).equals(before)

        tab.type('[aria-label="Filter by minutes"]', ">many")
        assert "no filter for minutes" in tab.text("#rows-pages .problem")
        tab.type("#search", f"yearly EAST{Keys.ENTER}")
        found = CELLS.query("contract == 'yearly' and region == 'east'")
        tab.until(lambda: f"of {len(found)}" in tab.text("#rows-pages"))
        first = found.index[0]
        assert listed(tab)[0] == first
        tab.click(".sheet tbody button", "More like this")
        near = talk.overview().neighbors(CELLS.index.get_loc(first))["id"].tolist()
        tab.until(lambda: listed(tab)[:5] == near[:5])
        check_screen(tab)


@pytest.mark.slow
def test_a_screenful_is_confirmed_by_keyboard_and_the_rejected_row_is_asked_next(browser):
    talk = answer(begin(TABLE), Y, 40)
    with talk.page() as page:
        tab = opened(browser, page.url, 1366, "dark", 625)
        tab_to(tab, first := talk.overview().segments.index[0])
        tab.press(Keys.ENTER)
        ids, strengths = listed(tab), listed(tab, 4)
        fresh = [each for each, cell in zip(ids, strengths, strict=True) if "%" in cell]
        sheet = browser.find_element("id", "rows-table")
        assert sheet.get_property("scrollHeight") == sheet.get_property("clientHeight")
        tab_to(tab, "Confirm a screenful")
        tab.press(Keys.ENTER)
        tab.settle()
        tab_to(tab, f"Tick {fresh[0]}")
        tab.press(Keys.SPACE)
        tab_to(tab, f"Confirm {len(fresh) - 1}, reject 1")
        with tab.step():
            tab.press(Keys.ENTER)
        tab.until(lambda: not set(listed(tab)) & set(ids))
        moves = talk.answers().query("kind == 'move'")
        assert ([each for (each,) in moves["ids"]], set(moves["name"])) == (fresh[1:], {first})
        assert len(talk.history()) == 41
        show(tab, "Ask")
        assert tab.ids == fresh[:1]
        check_screen(tab)


def test_the_map_zooms_selects_and_is_coloured_by_any_column(browser):
    talk = answer(begin(TABLE), Y, 40)
    with talk.page() as page:
        tab = opened(browser, page.url)
        tab.until(lambda: sorted(tab.texts("#tags span")) == sorted(set(Y)))
        canvas, places = browser.find_element("css selector", "canvas"), talk.overview().map
        width, height = canvas.size["width"] // 2 - 2, canvas.size["height"] // 2 - 2
        lasso = ActionChains(browser, 0).move_to_element_with_offset(canvas, 0, -height)
        lasso.click_and_hold()
        for x, y in (-width, -height), (-width, height), (0, height):
            lasso.move_to_element_with_offset(canvas, x, y)
        lasso.release().perform()
        listed(tab)
        tab.click("#rows-actions .primary")
        tab.text("#above .options")
        with tab.step():
            tab.press("Left", Keys.ENTER)
        named = [row for (row,) in talk.answers().query("name == 'Left'")["rows"]]
        across = (places["x"] - places["x"].min()) / np.ptp(places["x"])
        assert set(across.index[across < 0.49]) <= set(named) <= set(across.index[across < 0.51])
        tab.undo()

        show(tab, "Ask")
        tab.until(lambda: "Left" not in tab.segments())
        best = browser.find_element("css selector", '#segments [data-name="best"]')
        ActionChains(browser, 0).move_to_element(best).perform()
        tab.until(lambda: tab.texts("#tags span:not(.dim, [hidden])") == ["best"])
        tab_to(tab, "A map of")
        tab.press("+", Keys.LEFT, Keys.ENTER)
        assert 0 < int(tab.text("#rows-actions .primary").split()[1]) < len(TABLE)
        assert len(talk.history()) == 40
        tab.click("#colouring option", "region")
        tab.until(lambda: sorted(tab.texts("#legend li")) == ["east", "north", "south"])
        tab.click("#legend button", "east")
        tab.until(lambda: set(CELLS["region"][listed(tab)]) == {"east"})
        tab.click("#colouring option", "age")
        tab.until(lambda: tab.texts("#legend li")[5:] == ["missing"])
        check_screen(tab)


@pytest.mark.slow
def test_a_hundred_segments_can_be_read_on_the_map_and_found_in_the_tree(browser):
    rng, y = np.random.default_rng(0), np.arange(800) % 100
    talk = RelCon().interview(rng.normal(size=(100, 8))[y] + rng.normal(size=(800, 8)) / 20)
    for row in range(100):
        talk.move(row, f"Area {row // 10}::Topic {row}")
    with talk.page() as page:
        tab = opened(browser, page.url, 1366, height=625)
        tab.click("#enlarge")
        tab.until(lambda: len(browser.execute_script(TAGS)) >= 95)
        left, top, right, bottom = np.array(browser.execute_script(TAGS)).T
        is_past = (left[:, None] >= right) | (top[:, None] >= bottom)
        assert (is_past | is_past.T | np.eye(len(left), dtype=bool)).all()
        tab.type("#segment-filter", "57 topic")
        assert tab.segments() == ["Area 5", "Topic 57"]
        tab.type("#segment-filter", f"x{Keys.BACKSPACE}")
        tab.click('#segments [data-name="Area 5"] .fold')
        assert ("Area 5" in tab.segments(), "Topic 57" in tab.segments()) == (True, False)
        check_screen(tab)


def test_names_are_pasted_and_described(browser):
    talk = answer(begin(TABLE), Y, 20)
    with talk.page() as page:
        tab = opened(browser, page.url, 800, "dark")
        tab.click("#add-names")
        lines = f"Gone::Moved\tLeft the area\nGone::Rival\nQUIET\t{MARKUP}"
        browser.execute_cdp_cmd("Input.insertText", {"text": lines})
        check_screen(tab)
        tab.button("dialog", "Add")
        assert set(tab.segments()) == {*Y, "Gone", "Moved", "Rival"}
        assert sorted(tab.texts("#segments .caption")) == [MARKUP, "Left the area"]
        open_segment(tab, "best")
        with tab.step():
            tab.type("dialog input", f"Yearly, and talk a lot{Keys.ENTER}", 1)
        described = talk.overview().taxonomy["description"]
        assert described[["best", "quiet"]].tolist() == ["Yearly, and talk a lot", MARKUP]
        check_screen(tab)


@pytest.mark.slow
def test_next_month_counts_the_carried_answers_and_points_out_a_new_segment(browser, tmp_path):
    answer(begin(TABLE, tmp_path), Y, 60).finish()
    new = customers(60, 1).assign(id=lambda t: "N" + t["id"], minutes=lambda t: t["minutes"] + 3000)
    talk = begin(pd.concat([TABLE, new], ignore_index=True), previous=tmp_path)
    with talk.page() as page:
        tab = opened(browser, page.url)
        assert tab.text("#size") == "460 rows · 60 answers (60 from before)"
        assert "Too early" not in tab.text("#advice")
        assert "60 answers" in tab.text("#trend")
        tab.click("#new-segments button")
        assert all(
            each.startswith("NC") for each in tab.until(lambda: tab.texts(".lines td[title]"))
        )
        check_screen(tab)


@pytest.mark.slow
def test_any_answer_is_changed_or_withdrawn_where_it_stands(browser, tmp_path):
    answer(begin(TABLE, tmp_path, by="Ann"), Y, 30)
    talk = answer(answer(begin(TABLE, tmp_path, by="Bob"), Y, 5), Y, 1, "same")
    anns = talk.answers().query("by == 'Ann' and name == 'best'")
    with talk.page() as page:
        tab = opened(browser, page.url, delay=400)
        show(tab, "Answers")
        tab.click(".answer button", "Change…")
        was = talk.answers()["kind"].iloc[-1]
        tab.text("#above .cards")
        check_screen(tab)
        tab.button("#above .replies", "No" if was == "must link" else "Yes")
        assert {was, talk.answers()["kind"].iloc[-1]} == {"must link", "cannot link"}
        tab.undo()
        tab.click("#answers-filters option", "Ann (30)")
        tab.until(lambda: len(tab.texts(".answer")) == 30)
        tab.click("#answers-filters option", "best")
        tab.until(lambda: len(tab.texts(".answer")) == len(anns))
        tab.button(".answer", "Withdraw")
        tab.until(lambda: len(tab.texts(".answer")) == len(anns) - 1)
        tab.click(".answer button", "Change…")
        tab.button("#above .options", "steady")
        now = talk.answers()
        assert not anns.index[-2:].isin(now.index).any()
        assert now.iloc[-1][["ids", "name", "by"]].tolist() == [
            anns["ids"].iloc[-2],
            "steady",
            "Bob",
        ]
        check_screen(tab)


@pytest.mark.slow
def test_an_unlikely_name_is_queried_while_the_next_key_goes_on(browser):
    talk = answer(begin(TABLE), Y, 40)
    while not (question := talk.ask()).unlikely:
        answer(talk, Y, 1)
    with talk.page() as page:
        tab = opened(browser, page.url)
        tab.name(question.unlikely[-1])
        assert f"for {question.ids[0]}. The model expected {question.guess}" in tab.text("#query")
        tab.name(CELLS["segment"][tab.ids[0]])
        check_screen(tab)
        tab.button("#query", f"Change to {question.guess}")
        given = talk.answers().set_index("ids")["name"]
        assert (given[[question.ids]].tolist(), tab.texts("#query")) == ([question.guess], [""])
