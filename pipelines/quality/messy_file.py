"""ARI of a clean table, and of its CSV with 5% of cells empty and a 5,000-level text column."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.quality import analyst
from pipelines.quality.measures import ari
from pipelines.quality.measuring import on_each_set
from relcon_dask import RelCon


def measure(name: str, x: np.ndarray, y: np.ndarray, draw: int) -> list[float]:
    rng, triplets = np.random.default_rng(draw), analyst.triplets(name, x, y, "clean300", draw)
    messy = pd.DataFrame(np.where(rng.random(x.shape) < 0.05, np.nan, x)).add_prefix("field_")
    messy = messy.assign(town=[f"Town {number}" for number in rng.integers(5000, size=len(x))])
    with tempfile.TemporaryDirectory() as folder:
        messy.to_csv(path := Path(folder, "table.csv"), index=False)
        return [ari(y, RelCon().fit_predict(table, triplets=triplets)) for table in (x, path)]


if __name__ == "__main__":
    on_each_set(__doc__, measure, ["clean", "messy"], ["billing"])
