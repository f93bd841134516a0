"""Clustering steered by answers like "a and b are more alike than c", on Dask and Zarr."""

from relcon_dask._version import __version__
from relcon_dask.errors import RelConError
from relcon_dask.estimator import RelCon

__all__ = ["RelCon", "RelConError", "__version__"]
