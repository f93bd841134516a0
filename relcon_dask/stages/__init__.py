"""One Dask graph per stage, from store to store."""
