"""Start, or connect to, the cluster that a job asks for."""

from relcon_dask.clusters.connect import connected, resources
from relcon_dask.clusters.spec import ClusterSpec

__all__ = ["ClusterSpec", "connected", "resources"]
