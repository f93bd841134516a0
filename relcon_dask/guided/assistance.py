"""An assistant's answers count as far as people's answers bear them out."""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.guided.fit import Fitted, fit
from relcon_dask.guided.sample import Sample


def assisted_fit(
    sample: Sample, evidence: Evidence, delegated: Evidence, config: Config, names: Names
) -> Fitted:
    own = fit(sample, evidence, config, names)
    named = delegated.names >= 0
    upheld = np.where(named, own.chances[delegated.rows[:, 0], delegated.names], 0.5)
    return replace(own, upheld=upheld)
