"""Whole interviews with simulated answers, in a real browser against the real server."""

import html
import re
import shlex
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import MARKUP, ROOT, check_screen, listed, open_segment, opened, serving, show
from matplotlib.image import imsave
from samples import odd_one, tickets
from selenium.webdriver import Keys
from services import over_tmpfs

from pipelines.page_tab import Tab
from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.cli.demo_table import customers, two_months
from relcon_dask.results_folder import FILES

TOPICS = "card loan refund pin fraud rates app branch cheque tax wire fees"


def downloads(tab, folder):
    how = {"behavior": "allow", "downloadPath": str(folder)}
    tab.browser.execute_cdp_cmd("Browser.setDownloadBehavior", how)
    tab.click("#finish")
    tab.until(lambda: "answer more" in tab.text("dialog") or tab.texts("dialog p.trouble"))
    for name in FILES:
        tab.click("dialog a[href]", name)
        tab.until((folder / name).exists)
    return pd.read_csv(folder / "labels.csv")


@pytest.mark.slow
def test_a_customer_table(browser, tmp_path):
    table = customers(500).rename(columns={"age": MARKUP})
    table["customer"] = "=<i>" + table["customer"]
    table["last_order"] += f", {MARKUP}"
    names = {"Lapsed": MARKUP, "Families": "O'Brien", "Regulars": "=1+1"}
    segment = table.pop("segment").replace(names).set_axis(table["customer"])
    table.to_csv(tmp_path / "table.csv", index=False)
    talk = RelCon(id_column="customer", store=tmp_path / "store").interview(tmp_path / "table.csv")
    with talk.page("last_order") as page:
        tab, asked = opened(browser, page.url), []
        for _ in range(28):
            asked += tab.ids
            tab.name(segment[asked[-1]])
        assert talk.history()["reply"].tolist() == segment[asked].tolist()
        for again in asked[:-3:-1]:
            tab.undo()
            assert tab.ids == [again]
        row = table.set_index("customer").loc[asked[-2]]
        assert row["last_order"] in tab.text("#question .prose")
        assert str(row["basket_eur"]) in tab.texts("#question .measured > :first-child")
        with tab.step():
            tab.click("#question .options button", segment[asked[-2]])
        with tab.step():
            tab.press(Keys.RIGHT)
        while talk.agreement_ is None:
            tab.name(segment[tab.ids[0]])
        assert set(tab.segments()) >= set(segment)
        assert tab.text("#agreement") == f"{talk.agreement_:.0%}"
        check_screen(tab)

        open_segment(tab, "Bargain hunters")
        assert "percent_on_offer" in tab.text("dialog .traits")
        check_screen(tab)
        tab.type("dialog input", "O'Brien")
        tab.press(Keys.ENTER)
        assert "already" in tab.text("dialog .trouble")
        assert len(browser.get_log("browser")) == 1  # the refusal
        with tab.step():
            tab.type("dialog input", f"Thrifty{Keys.ENTER}")
        open_segment(tab, "O'Brien")
        tab.click("dialog button", "Merge…")
        tab.click("dialog option", "Party hosts")
        check_screen(tab)
        with tab.step():
            tab.click("dialog .primary")
        assert "Party hosts" not in tab.segments()
        open_segment(tab, "=1+1")
        tab.click("dialog button", "Split…")
        tab.type("dialog .pair input", "Far", 1)
        check_screen(tab)
        with tab.step():
            tab.click("dialog .primary")
        assert {"=1+1", "Far"} <= set(tab.segments())

        moved = segment.index[segment == MARKUP][-1]
        tab.press("/", moved, Keys.ENTER)
        assert listed(tab) == [moved]
        tab.click(".sheet tbody .link")
        tab.text("#above .options")
        check_screen(tab)
        tab.button("#above .options", "Thrifty")
        labels = downloads(tab, tmp_path / "out")
        check_screen(tab)

    found = labels["name"].set_axis(labels["customer"].str.removeprefix("'"))
    assert found[moved] == "Thrifty"
    wanted = segment.replace({"Party hosts": "O'Brien", "Bargain hunters": "Thrifty"})
    assert (found.replace({"Far": "=1+1", "'=1+1": "=1+1"}) == wanted).mean() > 0.85
    table.to_sql("t", database := sqlite3.connect(":memory:"))
    sql = (tmp_path / "out/rules.sql").read_text("utf-8")
    by_sql = [name for (name,) in database.execute(f"SELECT {sql} FROM t")]
    assert (found.str.removeprefix("'") == by_sql).mean() > 0.9
    assert (
        RelCon.load(tmp_path / "out/model.npz").predict(table) == labels["cluster"]
    ).mean() > 0.95
    assert MARKUP not in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.slow
def test_outcomes_show_only_at_the_end_beside_sql_to_copy(browser):
    table = two_months(400)[0].drop(columns="last_order")
    segment = table.pop("segment").replace("Lapsed", MARKUP)
    talk = RelCon(outcomes=["churned", "next_quarter_eur"]).interview(table)
    for name, rows in segment[:100].groupby(segment).groups.items():
        talk.move(rows.tolist(), name)
    with talk.page() as page:
        tab = opened(browser, page.url)
        assert "churned" not in browser.page_source
        tab.click("#finish")
        tab.until(lambda: "answer more" in tab.text("dialog"))
        model = talk.finish()
        [line] = (text for text in tab.texts("dialog .outcomes tr") if MARKUP in text)
        assert f"{model.summary().loc[MARKUP, 'churned']:.0%}" in line
        tab.click("dialog summary", "As SQL")
        tab.click("dialog option", "PostgreSQL")
        tab.type("dialog details input", "sales.customers")
        view = model.rules("postgres").view("sales.customers")
        tab.until(lambda: view in tab.text("dialog pre"))
        check_screen(tab)
        tab.click("dialog button", "Copy")
        browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["clipboardReadWrite"]})
        assert view in browser.execute_script("return navigator.clipboard.readText()")


@pytest.mark.slow
def test_texts_with_embeddings_and_pictures_on_a_narrow_dark_screen(browser, tmp_path):
    topics = np.array(TOPICS.split())
    rng, topic = np.random.default_rng(0), np.arange(240) % 12
    vectors = rng.normal(size=(12, 32))[topic] + rng.normal(size=(240, 32)) / 4
    texts = [f"Ticket {row}: please help with my {topics[k]}" for row, k in enumerate(topic)]
    imsave(tmp_path / "a.png", rng.random((4, 4)))
    table = pd.DataFrame({"text": texts, "vector": list(vectors), "file": "a.png"})
    talk = RelCon(columns=["vector"]).interview(table)
    for row in range(36):
        talk.move(row, topics[topic[row]])

    def shown():
        return [topic[int(each.removeprefix("Row "))] for each in tab.ids]

    with talk.page(pictures="file", pictures_folder=tmp_path) as page:
        tab = opened(browser, page.url, 800, "dark")
        assert f"help with my {topics[shown()[0]]}" in tab.text("#question .prose")
        tab.until(lambda: browser.execute_script("return document.images[0].naturalWidth") == 4)
        assert len(tab.texts("#question .options button")) == 9
        expected = [topics[shown()[0]]]
        with tab.step():
            tab.press(Keys.ENTER)
        slip = "branch" if topics[shown()[0]] != "branch" else "cheque"
        with tab.step():
            tab.press(slip[:4].upper(), Keys.DOWN, Keys.ENTER)  # past the new name
        tab.segments()
        tab.click("#doubts", "1 answer")
        assert f"is an example of {slip}" in tab.text(".answer")
        check_screen(tab)
        show(tab, "Ask")
        tab.click("#kinds button", "Odd one out")
        tab.until(lambda: len(tab.ids) == 3)
        tab.settle()
        odd = odd_one(list(shown()))
        check_screen(tab)
        with tab.step():
            tab.press(str(["a", "b", "c", "all alike", "all different"].index(odd) + 1))
        tab.click("#kinds button", "Pair")
        tab.until(lambda: len(tab.ids) == 2)
        tab.settle()
        same = len(set(shown())) == 1
        with tab.step():
            tab.click("#question .replies button", "Yes" if same else "No")
        assert talk.history()["reply"].tolist()[36:] == [*expected, slip, odd, same]
        open_segment(tab, "refund")
        assert tab.texts("dialog .words li")[0] == "refund"
        tab.press(Keys.ESCAPE)
        labels = downloads(tab, tmp_path / "out")
        assert "No rule on the columns" in tab.text("dialog")
        check_screen(tab)
    assert (labels["name"] == topics[topic]).mean() > 0.98
    assert "refund" in re.split("<[^>]*>", (tmp_path / "out/report.html").read_text("utf-8"))


@pytest.mark.slow
def test_pinning_hiding_and_marking_columns_among_thousands(browser):
    names = [MARKUP, *(f"use_{number}" for number in range(1, 2000))]
    talk = RelCon().interview(
        pd.DataFrame(np.random.default_rng(0).random((40, 2000)), None, names)
    )

    def press(text, name, choice):
        tab.type("#column-search", text)
        tab.until(lambda: tab.texts(".found .column > span")[0].rstrip("◆") == name)
        tab.click(".found .column button", choice)
        tab.until(lambda: f"✓ {choice}" in tab.texts(".found .column:first-child button"))
        tab.settle()

    def asked():
        show(tab, "Ask")
        return [name.rstrip("◆") for name in tab.texts("#question tr:not([hidden]) [scope=row]")]

    with talk.page() as page:
        tab = opened(browser, page.url, 800)
        hidden = next(name for name in asked() if name != MARKUP)
        show(tab, "Columns")
        assert "of 2,000" in tab.text("#columns-list .caption")
        press("Use 19", "use_19", "Matters")
        press("<script", MARKUP, "Ignore")
        press("use_1777", "use_1777", "Pin")
        press(hidden, hidden, "Hide")
        assert talk.marked_columns_ == {"use_19": "matters", MARKUP: "ignore"}
        assert talk.displayed_columns_ == {"use_1777": "pinned", hidden: "hidden"}
        check_screen(tab)
        tab.button(".others", "✓ Matters")
        assert talk.marked_columns_ == {MARKUP: "ignore"}
        tab.undo()
        assert tab.text("#last") == "Undone: Cleared the mark on use_19"
        press("use_5", "use_5", "Pin")
        tab.click("#undo")  # takes back the pin, and no answer
        tab.until(lambda: "use_5" not in talk.displayed_columns_)
        assert "use_19" in talk.marked_columns_
        shown = asked()
        assert (shown[0], "use_19" in shown, hidden in shown) == ("use_1777", True, False)
        tab.segments()
        check_screen(tab)


def test_the_tutorial_with_a_reload_a_second_tab_and_a_kill(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/tutorials/customers.md").read_text("utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).replace("\\\n", "").splitlines()
    (_, *demo), (_, *resume), *others = map(shlex.split, lines)
    segment = customers().set_index("customer")["segment"]
    with serving(demo, tmp_path) as (server, url):
        tab, first = opened(browser, url), browser.current_window_handle
        tab.name(segment[tab.ids[0]])
        question = tab.ids
        tab = Tab(browser, url)
        assert (tab.revision, tab.ids) == ("1", question)
        browser.switch_to.new_window("tab")
        second = Tab(browser, url)
        second.name(segment[second.ids[0]])
        browser.close()
        browser.switch_to.window(first)
        tab.until(lambda: tab.revision == "2")
        tab.settle()
        for _ in range(20):
            tab.name(segment[tab.ids[0]])
        server.kill()
        server.wait()
        tab.press(Keys.RIGHT)
        assert "The server has stopped" in tab.text("#trouble")
    with serving(resume, tmp_path) as (server, url):
        tab = opened(browser, url)
        assert tab.text("#size") == "3,000 rows · 22 answers"
        assert "last_order" in tab.text("#question .prose")
        named = set(tab.segments()) - set(tab.texts("#segments .unnamed .name"))
        assert all(name in text for name in named)
    assert [main(words) for _, *words in others] == [0] * len(others)
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.S)), seen := {})
    assert len(answers := pd.read_csv("results/answers.csv")) == 22
    assert set(answers["name"]) == named
    assert (pd.read_csv("predicted.csv")["name"] == two_months()[1]["segment"]).mean() > 0.8
    summary = pd.read_excel("results/summary.xlsx", "Figures", index_col=0, engine="calamine")
    in_view = pd.read_sql(seen["churn"], seen["database"], index_col="segment")
    assert summary["churned"].idxmax() == in_view["churn"].idxmax() == "Lapsed"
    assert 'came from "Regulars"' in html.unescape(Path("next.html").read_text("utf-8"))


def test_a_full_disk_is_shown_and_the_answer_can_be_given_again(browser, tmp_path):
    customers(100).to_csv(tmp_path / "table.csv", index=False)
    (disk := tmp_path / "disk").mkdir()
    words = ["ask", "table.csv", "--store", "disk/store", "--quiet"]
    with serving(words, tmp_path, over_tmpfs(disk, "8m")) as (server, url):
        tab = opened(browser, url)
        question, filler = tab.ids, Path(f"/proc/{server.pid}/root{disk}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2**23))
        tab.press("first", Keys.ENTER)
        assert re.match("Not saved.*No space left", tab.text("#trouble"))
        assert (tab.revision, tab.ids) == ("0", question)
        filler.unlink()
        tab.until(lambda: not tab.texts("body[aria-busy]"))
        with tab.step():
            tab.press(Keys.ENTER)
        assert (tab.texts("#trouble"), tab.text("#size")) == ([""], "100 rows · 1 answer")


@pytest.mark.slow
def test_raw_texts_from_a_list_to_a_taxonomy(browser, tmp_path):
    table, wanted = tickets(300)
    table.to_csv(tmp_path / "tickets.csv", index=False)
    (tmp_path / "names.txt").write_text(f"refund\ninvoice\n{MARKUP}\tlate parcel, courier\n")
    words = ["ask", "tickets.csv", "--segments", "names.txt", "--embedder=words", "--store=s"]
    with serving(words, tmp_path) as (_, url):
        tab = opened(browser, url)
        assert {"refund", "invoice", MARKUP} <= set(tab.segments())
        assert tab.text("#question .prose").removeprefix("text") in set(table["text"])

        [unnamed] = (i for i, text in enumerate(tab.texts("#segments li")) if "broken" in text)
        tab.click(f"#segments li.unnamed:nth-child({unnamed + 1}) .link")
        assert "broken" in tab.text("dialog .words")
        with tab.step():
            tab.press(Keys.ENTER)  # takes the name that is offered
        [offered] = tab.until(
            lambda: [name for name in tab.segments() if name.startswith("broken")]
        )

        tab.click("#parents")
        tab.text("dialog form.family")
        check_screen(tab)
        own = "dialog section:last-child"
        for name in "refund", "invoice":
            tab.click(f"{own} .members label", name)
        tab.type(f"{own} .inline input", "Money")
        with tab.step():
            tab.click(f"{own} button", "Group")
        tab.until(lambda: tab.texts("#segments .parent .name") == ["Money"])
        assert "Money::refund" in tab.texts("#question .options .path")
        check_screen(tab)
        labels = downloads(tab, tmp_path)
        tab.click("dialog a[href]", "levels.csv")
        tab.until((tmp_path / "levels.csv").exists)
    assert set(wanted[labels["level_1"] == "Money"]) == {"refund", "invoice"}
    assert set(wanted[labels["name"] == offered]) == {"repair"}
