"""A short cut for the commonest reads and writes: one plain chunk on a local disk.

Zarr takes a millisecond over any of them and copies the values twice. Whatever is not exactly as
we write it, damage included, is left to Zarr.
"""

import math
from typing import Any

import google_crc32c
import numpy as np

_CODECS = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]
_BYTE_CODECS = [{"name": "bytes"}, {"name": "crc32c"}]
_KEYS = {"name": "default", "configuration": {"separator": "."}}
_TYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("float32", "float64", "int32", "int64", "uint64", "uint8")
}


def read_chunk(folder: str, metadata: dict[str, Any], where: Any) -> np.ndarray | None:
    """The values at `where` of the array in `folder`, if they are exactly one sound chunk."""
    if (found := _plain_chunk(metadata, where)) is None:
        return None
    key, chunk, dtype = found
    try:
        content = np.fromfile(f"{folder}/{key}", np.uint8)
    except OSError:
        return None
    body = content[:-4]
    if len(body) != math.prod(chunk) * dtype.itemsize:
        return None
    if google_crc32c.value(body) != int.from_bytes(content[-4:].tobytes(), "little"):
        return None
    return body.view(dtype).reshape(chunk)


def encode_chunk(
    metadata: dict[str, Any], where: Any, values: Any
) -> tuple[str, np.ndarray, bytes] | None:
    """The file name, bytes and checksum of `values`, if at `where` they are exactly one chunk."""
    found = _plain_chunk(metadata, where)
    if found is None:
        return None
    key, chunk, dtype = found
    if list(np.shape(values)) != chunk:
        return None
    body = np.ascontiguousarray(values, dtype).reshape(-1).view(np.uint8)
    return key, body, google_crc32c.value(body).to_bytes(4, "little")


def read_range(file: str, start: int, stop: int) -> bytes:
    with open(file, "rb", buffering=0) as opened:
        opened.seek(start)
        return opened.read(stop - start)


def _plain_chunk(metadata: dict[str, Any], where: Any) -> tuple[str, list[int], np.dtype] | None:
    """The file name, shape and type of the chunk that `where` selects."""
    codecs = _BYTE_CODECS if metadata["data_type"] == "uint8" else _CODECS
    plain = metadata["codecs"] == codecs and metadata["chunk_key_encoding"] == _KEYS
    if not plain or metadata["data_type"] not in _TYPES:
        return None
    chunk = metadata["chunk_grid"]["configuration"]["chunk_shape"]
    place = _place(where, metadata["shape"], chunk)
    if place is None:
        return None
    return ".".join(["c", *map(str, place)]), chunk, _TYPES[metadata["data_type"]]


def _place(where: Any, shape: list[int], chunk: list[int]) -> list[int] | None:
    """The position in the grid of the full chunk that `where` selects, if it selects just that."""
    slices = () if where is ... else np.index_exp[where]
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
