"""Photograph Dask's dashboard during a run on two workers, for docs/clusters.md.

It needs the `dev` extra, Chromium and its driver.
"""

import sys
import tempfile
import time
from pathlib import Path

import distributed
import numpy as np

from pipelines.chromium import chromium
from pipelines.quality import analyst, generators
from relcon_dask import RelCon

DRAWING = 5  # seconds for the page to load and draw


def main(picture: Path = Path("docs/images/dashboard.png")) -> None:
    x, y = generators.curved(6000)
    triplets = analyst.clean(x, y, np.random.default_rng(0), 300)
    with (
        chromium() as browser,
        tempfile.TemporaryDirectory() as store,
        distributed.Client(
            n_workers=2, threads_per_worker=1, memory_limit="2GiB", dashboard_address="127.0.0.1:0"
        ) as client,
    ):
        browser.get(client.dashboard_link)
        time.sleep(DRAWING)
        RelCon("paper", store=store).fit(x, triplets=triplets)
        time.sleep(1)
        picture.write_bytes(browser.get_screenshot_as_png())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
