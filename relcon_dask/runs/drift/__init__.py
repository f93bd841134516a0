"""Whether new rows still look like the fitted ones, and in which columns they don't.

`reference` keeps shares of the fitted rows, `differences` says when a share has changed,
`new_values` names a category's strange values, and `findings` puts it all in words.
"""

from relcon_dask.runs.drift.findings import Finding, noted_drift
from relcon_dask.runs.drift.reference import Reference, reference_of
from relcon_dask.runs.drift.sampling import map_and_sample

__all__ = ["Finding", "Reference", "map_and_sample", "noted_drift", "reference_of"]
