"""ARI of the fitted 80% of each set, given 300 picked triplets, and of `predict` on the rest."""

import numpy as np

from pipelines.analyst.sets import tabulate
from pipelines.quality import analyst
from pipelines.quality.score import ari
from relcon_dask import RelCon


def measure(name: str, x: np.ndarray, y: np.ndarray, draw: int) -> list[float]:
    cut = len(y) * 4 // 5
    triplets = analyst.triplets(name, x[:cut], y[:cut], "clean300", draw)
    model = RelCon().fit(x[:cut], triplets=triplets)
    return [ari(y[:cut], model.labels_), ari(y[cut:], model.predict(x[cut:]))]


if __name__ == "__main__":
    tabulate(__doc__, measure, ["fitted", "predicted"])
