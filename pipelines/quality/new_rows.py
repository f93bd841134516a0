"""ARI of the fitted 80% of each set, given 30 or 300 triplets, and of `predict` on the rest.

The last column is a yardstick: a forest that was given the true class of every fitted row.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from pipelines.quality import analyst
from pipelines.quality.measures import ari
from pipelines.quality.measuring import on_each_set
from relcon_dask import RelCon


def measure(name: str, x: np.ndarray, y: np.ndarray, draw: int) -> dict[str, float]:
    cut, cells = len(y) * 4 // 5, {}
    for count in 30, 300:
        triplets = analyst.triplets(name, x[:cut], y[:cut], f"clean{count}", draw)
        model = RelCon().fit(x[:cut], triplets=triplets)
        cells[f"fitted{count}"] = ari(y[:cut], model.labels_)
        cells[f"predicted{count}"] = ari(y[cut:], model.predict(x[cut:]))
    forest = ExtraTreesClassifier(random_state=draw).fit(x[:cut], y[:cut])
    return cells | {"forest": ari(y[cut:], forest.predict(x[cut:]))}


if __name__ == "__main__":
    on_each_set(__doc__, measure)
