"""Clustering steered by an analyst's answers, on Dask and Zarr."""

from typing import TYPE_CHECKING, Any

from relcon_dask._version import __version__
from relcon_dask.errors import RelConError

if TYPE_CHECKING:
    from relcon_dask.estimator import RelCon

__all__ = ["RelCon", "RelConError", "__version__"]


def __getattr__(name: str) -> Any:
    # The scientific stack takes seconds to import, and `relcon --help` needs none of it.
    if name == "RelCon":
        from relcon_dask.estimator import RelCon

        return RelCon
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
