"""Users' tables, read and checked.

opening                  tells what the user's data is, and hands it to one of the `sources`
streams, parts           the one pass over a file, and the Arrow tables that it leaves
survey, inference, ids   counts of the cells; what each column is; the column that names the rows
kinds                    what each kind of column means
converting, expanding    from the cells to slots, and from those to encoded rows
columnar                 from the parts to a `table.Table` of numbers, with its `encoding`
texts                    the words and the embeddings of the columns of prose
options, picking         the settings; the columns that they pick
outcomes, graph          columns that are only reported; a given neighbour graph
sheets                   the CSV files that we write
"""

from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.opening import open_table
from relcon_dask.tables.sheets import write_labels, write_sheet
from relcon_dask.tables.streams import temporary_copies_removed
from relcon_dask.tables.table import RowBlock, Table

__all__ = [
    "Encoding",
    "RowBlock",
    "Table",
    "open_table",
    "temporary_copies_removed",
    "write_labels",
    "write_sheet",
]
