"""The Zarr store that stages pass their data through. `storage/README.md` specifies the format."""

from relcon_dask.store.arrays import Array, Chunked, Parts, Whole
from relcon_dask.store.fingerprint import fingerprint
from relcon_dask.store.root import Store
from relcon_dask.store.stage import Stage

__all__ = ["Array", "Chunked", "Parts", "Stage", "Store", "Whole", "fingerprint"]
