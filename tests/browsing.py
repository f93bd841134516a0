"""What the tests of the page in a browser share."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from pipelines.page_tab import Tab

ROOT = Path(__file__).parents[1]
MARKUP = "<script>alert(1)</script>"
UNLABELLED = """return [...document.querySelectorAll('button, a, input, select, img, canvas')]
    .filter(e => !(e.textContent.trim() || e.ariaLabel || e.alt || e.labels?.length))
    .map(e => e.outerHTML)"""
ELSEWHERE = """return performance.getEntriesByType('resource').map(each => each.name)
    .filter(name => !name.startsWith(location.href))"""
TOO_WIDE = """return [document.documentElement, document.querySelector('dialog')]
    .some(each => each.scrollWidth > each.clientWidth)"""


def opened(browser, url, width=1400, theme="light", height=900, delay=0):
    browser.get("about:blank")
    browser.get_log("browser")
    tab = Tab(browser, url)
    tab.look(width, height, theme)
    tab.delay(delay)
    return tab


def check_screen(tab):
    assert tab.browser.execute_script(UNLABELLED) == []
    assert tab.browser.execute_script(ELSEWHERE) == []
    assert not tab.browser.execute_script(TOO_WIDE)
    assert len(tab.texts("script")) == 1
    assert tab.browser.get_log("browser") == []


def open_segment(tab, name):
    tab.segments()
    tab.click(f'#segments [data-name="{name}"] .link')
    tab.text("dialog .lines")


def show(tab, view):
    tab.click("#views button", view)
    tab.settle()


def listed(tab, place=2):
    """A column of the table of rows, once that has come: by default the ids."""
    tab.until(lambda: "Listing" not in tab.text("#rows-pages"))
    tab.settle()
    return tab.texts(f".sheet tbody td:nth-child({place})")


@contextlib.contextmanager
def started(words, folder, prefix=()):
    """The process of a `relcon` command that serves a page."""
    command = [*prefix, sys.executable, "-m", "relcon_dask", *words, "--no-browser"]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as own:
        try:
            yield own
        finally:
            own.kill()


@contextlib.contextmanager
def serving(words, folder, prefix=()):
    """The same, and the link that it prints."""
    with started(words, folder, prefix) as own:
        yield own, next(line.split()[1] for line in own.stdout if line.startswith("Open "))
