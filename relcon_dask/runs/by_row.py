"""What a run has for each point, for each row of its table.

An interview runs the published stages on its sample alone. Any other row then gets the weighted
mean of its nearest sampled points (Nyström's extension).
"""

import numpy as np

from relcon_dask.results import Run
from relcon_dask.stages.lookup import extended


def embedding(run: Run) -> np.ndarray:
    """The diffusion map Ψ."""
    vectors = by_row(run, "eigenpairs", "vectors")
    vectors *= run["features"]["time_weights"].read().astype(vectors.dtype)
    return vectors


def features(run: Run) -> np.ndarray:
    if run.is_of_sample:
        return run.features.of(by_row(run, "eigenpairs", "vectors"))
    return run.features.take(run.point_of_row)


def by_row(run: Run, stage: str, array: str) -> np.ndarray:
    values = run[stage][array].read()
    if not run.is_of_sample:
        return values[run.point_of_row]
    x = run["labels"]["x"]
    return np.concatenate(
        [extended(run["points"], values, x.read_block(i)) for i in range(x.pieces)]
    )
