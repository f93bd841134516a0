"""The short cut for local chunks gives what Zarr gives, or nothing."""

import json

import numpy as np
import pytest
import zarr

from relcon_dask.store.backends import Folder
from relcon_dask.store.chunks import encode_chunk, read_chunk


def stored(folder, values, chunks):
    backend = Folder(folder)
    backend.create("a", values.shape, chunks, str(values.dtype), [])
    zarr.open_array(folder / "a").with_config({"write_empty_chunks": True})[...] = values
    return json.loads((folder / "a" / "zarr.json").read_text())


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint64"])
def test_every_selection_reads_as_in_zarr(tmp_path, dtype):
    metadata = stored(tmp_path, np.arange(35, dtype=dtype).reshape(7, 5), (3, 2))
    array, taken = zarr.open_array(tmp_path / "a"), 0
    rows = [slice(start, stop) for start in range(7) for stop in range(start, 9)]
    columns = [slice(0, 2), slice(1, 3), slice(2, 4), slice(4, 6), slice(0, 4, 2), slice(None), 0]
    for where in [..., *rows, *((row, column) for row in rows for column in columns)]:
        values = read_chunk(str(tmp_path / "a"), metadata, where)
        if values is not None:
            np.testing.assert_array_equal(values, array[where], strict=True)
            assert values.flags.writeable
            assert values.flags.aligned
            taken += 1
    assert taken == 4


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_a_chunk_is_written_as_zarr_writes_it(tmp_path, dtype):
    values, where = np.arange(35).reshape(7, 5), (slice(3, 6), slice(2, 4))
    metadata = stored(tmp_path, values.astype(dtype), (3, 2))
    name, body, checksum = encode_chunk(metadata, where, values[where])
    assert (tmp_path / "a" / name).read_bytes() == body.tobytes() + checksum
    assert encode_chunk(metadata, (slice(6, 7), slice(2, 4)), values[6:, 2:4]) is None


@pytest.mark.parametrize("shape", [(), (4,), (2, 3, 4)])
def test_an_array_of_one_chunk_is_read_whole(tmp_path, shape):
    values = np.asarray(np.random.default_rng(0).normal(size=shape))
    found = read_chunk(str(tmp_path / "a"), stored(tmp_path, values, shape), ...)
    np.testing.assert_array_equal(found, values, strict=True)


@pytest.mark.parametrize("harm", [lambda b: b"", lambda b: b[:-8], lambda b: b"\1" + b[1:], None])
def test_damage_is_left_to_zarr(tmp_path, harm):
    metadata, chunk = stored(tmp_path, np.zeros(4), (4,)), tmp_path / "a" / "c.0"
    if harm is None:
        chunk.unlink()
    else:
        chunk.write_bytes(harm(chunk.read_bytes()))
    assert read_chunk(str(tmp_path / "a"), metadata, ...) is None


def test_another_byte_order_is_left_to_zarr(tmp_path):
    metadata = stored(tmp_path, np.ones(4), (4,))
    metadata["codecs"][0]["configuration"]["endian"] = "big"
    assert read_chunk(str(tmp_path / "a"), metadata, ...) is None
