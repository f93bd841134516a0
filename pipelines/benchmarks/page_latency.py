"""How long the page's server takes from an answer to the next question, while refits go on.

    python -m pipelines.benchmarks.page_latency 1000 1000000

The answers are simulated, about the demo's customers with that many rows.
"""

import json
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

from relcon_dask import RelCon
from relcon_dask.cli.demo_table import customers

ANSWERS = 80
THINKING = 0.1  # seconds between answers: so little that a refit is nearly always under way
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def waits(rows: int) -> tuple[np.ndarray, float]:
    """For each answer, and for a search that must go through every row."""
    table, found = customers(rows), []
    segment = table.pop("segment")
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(file := Path(folder, "customers.parquet"))
        kinds, store = {"last_order": "text"}, Path(folder, "store")
        interview = RelCon(id_column="customer", column_kinds=kinds, store=store).interview(file)
        with interview.page(show="last_order") as page:
            state = json.load(_OPENER.open(f"{page.url}api/state"))
            for _ in range(ANSWERS):
                row, started = state["question"]["rows"][0]["row"], time.perf_counter()
                step = {"action": "tell", "kind": "name", "rows": [row], "reply": segment[row]}
                body = json.dumps(step | {"revision": state["revision"]}).encode()
                state = json.load(_OPENER.open(f"{page.url}api/act", body))
                found.append(time.perf_counter() - started)
                time.sleep(THINKING)
            started = time.perf_counter()
            json.load(_OPENER.open(f"{page.url}api/search?text={table['customer'].iloc[-1]}"))
            return np.array(found), time.perf_counter() - started


if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or [1000]):
        answers, search = waits(rows)
        median, slow, worst = np.quantile(answers, [0.5, 0.95, 1])
        print(
            f"{rows:>10,} rows: median {median:.3f} s, 95% {slow:.3f} s, worst {worst:.3f} s;"
            f" a search {search:.2f} s",
            flush=True,
        )
