"""A pickle of a loaded model file from release 0.2.0 looks for its class here."""

from relcon_dask.export.model_file import ModelFile

__all__ = ["ModelFile"]
