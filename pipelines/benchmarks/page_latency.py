"""What an analyst waits for on the page, in a browser, while refits and layouts go on.

    python -m pipelines.benchmarks.page_latency 1000 1000000

The answers are simulated, about the demo's customers with that many rows. It needs the `dev` extra,
Chromium and its driver.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from selenium.webdriver import Keys

from pipelines import runner
from pipelines.chromium import chromium
from pipelines.page_tab import Tab
from relcon_dask import RelCon
from relcon_dask.cli.demo_table import customers

ANSWERS = 80
# From the last key or click to the first frame after an element's children have changed.
WATCH = """window.waited = null;
onkeydown = onmousedown = (event) => (window.since = event.timeStamp);
new MutationObserver((_, watch) => {
    watch.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.waited = performance.now() - since)));
}).observe(document.querySelector(arguments[0]), {childList: true})"""
FRAMES = """const [canvas, times] = [document.querySelector('canvas'), []];
for (let i = 0; i < 60; i++) {
    const {x, y} = canvas.getBoundingClientRect(), deltaY = i % 20 < 10 ? -10 : 10;
    canvas.dispatchEvent(new WheelEvent('wheel', {deltaY, clientX: x + 99, clientY: y + 99}));
    times.push(await new Promise(requestAnimationFrame));
}
return times"""


def waited(tab: Tab, selector: str, action: Callable[[], None]) -> float:
    tab.settle()
    tab.browser.execute_script(WATCH, selector)
    action()
    return tab.until(lambda: tab.browser.execute_script("return window.waited")) / 1000


def waits(rows: int) -> dict[str, float]:
    table = customers(rows)
    segment = table.pop("segment").set_axis(table["customer"])
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        table.to_parquet(file := Path(folder, "customers.parquet"))
        kinds, store = {"last_order": "text"}, Path(folder, "store")
        interview = RelCon(id_column="customer", column_kinds=kinds, store=store).interview(file)
        with interview.page(show="last_order") as page:
            tab = Tab(browser, page.url)
            answers = [
                waited(tab, ".cards-holder", partial(tab.name, segment[tab.ids[0]]))
                for _ in range(ANSWERS)
            ]
            tab.segments()
            tab.until(lambda: tab.texts("#drawing[hidden]"))
            frames = np.diff(browser.execute_script(FRAMES)) / 1000
            tab.click("#views button", "Rows")
            sort = partial(tab.click, ".sheet .sorter", "Strength")
            search = partial(tab.press, "/", segment.index[-1], Keys.ENTER)
            return {
                "next question, median": float(np.median(answers)),
                "next question, slowest": max(answers),
                "a frame of the map, median": float(np.median(frames)),
                "sorting the sample": waited(tab, ".sheet tbody", sort),
                "a search": waited(tab, ".sheet tbody", search),
            }


if __name__ == "__main__":
    sizes = map(int, sys.argv[1:] or [1000])
    runner.show("Seconds, by the table's rows", pd.DataFrame({rows: waits(rows) for rows in sizes}))
