"""With 5% of rows gone and 5% new: the share of the others that keep their segment's number."""

import tempfile

import numpy as np
import pandas as pd

from pipelines.quality import analyst
from pipelines.quality.measuring import on_each_set
from relcon_dask import RelCon


def measure(name: str, x: np.ndarray, y: np.ndarray, draw: int) -> dict[str, float]:
    ids, turnover = np.array([f"C-{row}" for row in range(len(y))]), len(y) // 21
    table = pd.DataFrame(x, index=ids)
    triplets = ids[analyst.triplets(name, x[:-turnover], y[:-turnover], "clean300", draw)]
    with tempfile.TemporaryDirectory() as store:
        before = RelCon(store=store).fit_predict(table[:-turnover], triplets=triplets)
        after = {
            title: RelCon(warm_start=warm).fit_predict(table[turnover:], previous=store)
            for title, warm in {"fresh": False, "warm_start": True}.items()
        }
    return {title: np.mean(after[title][:-turnover] == before[turnover:]) for title in after}


if __name__ == "__main__":
    on_each_set(__doc__, measure)
