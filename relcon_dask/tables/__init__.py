"""Users' tables, read and checked.

sources                      tells what the user's data is, and hands it to its reader
delimited, json_files        text, which `text_files` decodes and cuts between rows
workbooks, parquet, frames   the other tables with columns; all become Arrow `parts`
headers                      where a table starts in a text file or a sheet
cells, survey, inference     what a cell means; counts of that; what each column is
columnar, encoder, medians   from parts to a `table.Table` of numbers, with its `encoding`
arrays, array_files, annotated   the same, from arrays that are numbers already
graph, options               a given neighbour graph; the settings
sheets                       the CSV files that we write
"""

from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.opening import open_table
from relcon_dask.tables.parts import scratch_removed
from relcon_dask.tables.sheets import write_labels, write_sheet
from relcon_dask.tables.table import RowBlock, Table

__all__ = [
    "Encoding",
    "RowBlock",
    "Table",
    "open_table",
    "scratch_removed",
    "write_labels",
    "write_sheet",
]
