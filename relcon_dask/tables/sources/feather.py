"""Feather files, which are Arrow's own, as columns."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from relcon_dask import locations
from relcon_dask.locations import Location
from relcon_dask.tables.options import distinct_names
from relcon_dask.tables.parts import PART_CELLS
from relcon_dask.tables.streams import File, Stretch, in_parts


def open_feather(location: Location) -> File:
    stretch = Stretch(location, [partial(_tables, location)], first_row=0)
    return File(location, [stretch], is_small=location.size() <= locations.SMALL_BYTES)


def _tables(location: Location) -> Iterator[pa.Table]:
    with location.open() as file:
        reader = pa.ipc.open_file(file)
        width = len(distinct_names(reader.schema.names, location.name))
        batches = map(reader.get_batch, range(reader.num_record_batches))
        for table in in_parts(batches, max(1, PART_CELLS // max(width, 1))):
            table.validate(full=True)
            yield table
