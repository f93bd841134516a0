"""A short cut for the commonest read: one plain chunk from a local disk.

Zarr takes a millisecond over any read and copies the values twice. Whatever is not exactly as we
write it, damage included, is left to Zarr.
"""

import math
from typing import Any

import google_crc32c
import numpy as np

_CODECS = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]
_KEYS = {"name": "default", "configuration": {"separator": "."}}
_TYPES = {"float32": "<f4", "float64": "<f8", "int32": "<i4", "int64": "<i8", "uint64": "<u8"}


def read_chunk(folder: str, metadata: dict[str, Any], where: Any) -> np.ndarray | None:
    """The values at `where` of the array in `folder`, if they are exactly one sound chunk."""
    plain = metadata["codecs"] == _CODECS and metadata["chunk_key_encoding"] == _KEYS
    if not plain or metadata["data_type"] not in _TYPES:
        return None
    chunk = metadata["chunk_grid"]["configuration"]["chunk_shape"]
    place = _place(where, metadata["shape"], chunk)
    if place is None:
        return None
    try:
        content = np.fromfile(f"{folder}/{'.'.join(['c', *map(str, place)])}", np.uint8)
    except OSError:
        return None
    body, dtype = content[:-4], np.dtype(_TYPES[metadata["data_type"]])
    if len(body) != math.prod(chunk) * dtype.itemsize:
        return None
    if google_crc32c.value(body) != int.from_bytes(content[-4:].tobytes(), "little"):
        return None
    return body.view(dtype).reshape(chunk)


def _place(where: Any, shape: list[int], chunk: list[int]) -> list[int] | None:
    """The position in the grid of the full chunk that `where` selects, if it selects just that."""
    slices = () if where is ... else where if isinstance(where, tuple) else (where,)
    if not all(isinstance(each, slice) for each in slices):
        return None
    slices += (slice(None),) * (len(shape) - len(slices))
    place = []
    for each, length, size in zip(slices, shape, chunk, strict=True):
        start, stop, step = each.indices(length)
        if size < 1 or (start % size, stop - start, step) != (0, size, 1):
            return None
        place.append(start // size)
    return place
