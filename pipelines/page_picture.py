"""Photograph the analyst's page and the report, after simulated answers about the demo's table.

It needs the `dev` extra, Chromium and its driver. The page looks best with the font Inter.
"""

import io
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from selenium import webdriver

from pipelines.chromium import chromium
from pipelines.page_tab import Tab
from relcon_dask import RelCon
from relcon_dask.cli.demo_table import OUTCOMES, two_months

ANSWERS = 60
DRAWING = 1  # seconds for a page to draw itself at its new size


def photograph(browser: webdriver.Chrome, picture: Path) -> None:
    """In 256 colours, which make the file a third as large."""
    time.sleep(DRAWING)
    shot = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
    shot.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1000).save(picture, optimize=True)


def main(pictures: Path = Path("docs/images")) -> None:
    table = two_months()[0]
    segment = table.pop("segment")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        table.to_csv(file := Path(folder, "customers.csv"), index=False)
        model = RelCon(id_column="customer", column_kinds={"last_order": "text"})
        model.set_params(outcomes=list(OUTCOMES))
        interview = model.interview(file)
        for _ in range(ANSWERS):
            question = interview.ask()
            interview.tell(question, segment[question.rows[0]])
        with interview.page(show="last_order") as page:
            (tab := Tab(browser, page.url)).look(1280, 680, scale=1.5)
            tab.text("#tags span")
            photograph(browser, pictures / "page.png")
        interview.finish().report(report := Path(folder, "report.html"))
        browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        browser.get(report.as_uri())
        tab.look(1280, 740)
        photograph(browser, pictures / "report.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
