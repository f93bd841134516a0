"""ARI of the fitted 80% of each set, given 30 or 300 triplets, and of `predict` on the rest.

The last column is a yardstick: a forest that was given the true class of every fitted row.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from pipelines.quality import analyst
from pipelines.quality.measures import ari
from pipelines.quality.measuring import on_each_set
from relcon_dask import RelCon


def measure(name: str, x: np.ndarray, y: np.ndarray, draw: int) -> list[float]:
    cut, scores = len(y) * 4 // 5, []
    for scenario in "clean30", "clean300":
        triplets = analyst.triplets(name, x[:cut], y[:cut], scenario, draw)
        model = RelCon().fit(x[:cut], triplets=triplets)
        scores += [ari(y[:cut], model.labels_), ari(y[cut:], model.predict(x[cut:]))]
    forest = ExtraTreesClassifier(random_state=draw).fit(x[:cut], y[:cut])
    return [*scores, ari(y[cut:], forest.predict(x[cut:]))]


if __name__ == "__main__":
    on_each_set(
        __doc__, measure, ["fitted30", "predicted30", "fitted300", "predicted300", "forest"]
    )
