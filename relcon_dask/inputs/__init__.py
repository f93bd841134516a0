"""Users' tables and answer files, read and checked.

sources                         hands the user's data to its reader, which gives a `table.Table`
arrays, array_files             readers of numbers: NumPy, sparse, Zarr and Dask arrays
delimited, parquet, frames      readers of columns, which they give in `parts`
dialect, cells                  how a text file was saved, and what a cell means
columnar, inference, encoder    decide on an `encoding` for columns, and apply it
answer_rows, answers, graph     triplets, pairs and neighbours, as row numbers
options, locations              what the user asked for, and where a file is
sheets                          the CSV files that we write
"""

from relcon_dask.inputs.answers import read_answers
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.origins import Origins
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
