"""Users' tables and answer files, read and checked."""

from relcon_dask.inputs.answers import Origins, read_answers
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.sheets import write_labels, write_sheet
from relcon_dask.inputs.sources import open_table
from relcon_dask.inputs.table import Block, Table

__all__ = [
    "Block",
    "Encoding",
    "Origins",
    "Table",
    "open_table",
    "read_answers",
    "write_labels",
    "write_sheet",
]
