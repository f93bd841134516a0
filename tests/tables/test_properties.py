"""Any table reads back the same from any format, and any bytes give a table or a RelConError."""

import contextlib
import gzip
import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tables.test_arrays import read

from relcon_dask import RelConError, locations
from relcon_dask.answers import read_answers
from relcon_dask.tables import open_table
from relcon_dask.tables.medians import medians
from relcon_dask.tables.sources import delimited

seeded = settings(derandomize=True, database=None, deadline=None)
WORDS = ["gold", "café", 'say "hi"', "a,b", "c;d", "two\nlines", "tab\tbed", "犁丛"]
CELLS = {
    "number": st.integers(-(10**9), 10**9).map(lambda n: n / 100),
    "count": st.integers(0, 10**6),
    "boolean": st.booleans(),
    "date": st.dates(pd.Timestamp("1901").date(), pd.Timestamp("2200").date()).map(pd.Timestamp),
    "category": st.sampled_from(WORDS),
    "embedding": st.lists(st.integers(-999, 999).map(lambda n: n / 8), min_size=3, max_size=3),
}


@st.composite
def tables(draw):
    """A frame with ids, and the matrix that it should become."""
    n, encoded = draw(st.integers(2, 6)), []
    frame = pd.DataFrame({"key": [f"{i:03}" for i in range(2 * n)]})
    for j, kind in enumerate(draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))):
        size = 2 * n if kind == "embedding" else n
        each = st.lists(
            CELLS[kind], min_size=size, max_size=size, unique_by=str if size > n else None
        )
        column = pd.Series(draw(each) * (2 * n // size))
        if kind == "number" and draw(st.booleans()):
            column[draw(st.integers(0, n))] = np.nan
        frame[f"{kind} {j}"] = column
        if kind == "category":
            encoded += [column == word for word in sorted(set(column))]
        elif kind == "embedding":
            encoded += list(np.array(column.tolist()).T)
        elif kind == "date":
            encoded.append((column - pd.Timestamp(0)).dt.days)
        else:
            column = column.astype(float)
            encoded.append(column.fillna(column.quantile(0.5, interpolation="lower")))
    return frame.assign(size=1.5), np.column_stack([*encoded, np.full(2 * n, 1.5)])


def text(**options):
    return lambda frame, path: frame.to_csv(path, index=False, **options)


WRITERS = {
    "csv": text(),
    "semicolons": text(sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig"),
    "tabs": text(sep="\t", quoting=1, compression="gzip"),
    "json lines": lambda f, path: f.to_json(
        path, orient="records", lines=True, date_format="iso", double_precision=3
    ),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
    "feather": lambda frame, path: frame.to_feather(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
    "delta": lambda frame, path: write_deltalake(path, frame),
    "polars": lambda frame, _: pl.from_pandas(frame),
    "pandas": lambda frame, _: frame,
}


@pytest.mark.parametrize("way", WRITERS)
@settings(seeded, max_examples=12)
@given(table=tables(), large=st.booleans())
def test_any_table_reads_back_the_same(way, tmp_path_factory, table, large):
    (frame, expected), path = table, tmp_path_factory.mktemp("table") / "data.xlsx"
    source = WRITERS[way](frame, path)
    with (
        patch.object(locations, "SMALL_BYTES", 0 if large else 2**20),
        patch.object(delimited, "PART_BYTES", 150),
    ):
        found = open_table(path if source is None else source, id_column="key")
    assert found.ids.tolist() == frame["key"].tolist()
    np.testing.assert_array_equal(read(found, 5), expected)


def _saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


SAMPLE = pd.DataFrame({"a": [0, 1, 2], "b": [1, 2.0, 0], "c": ["2", "0", "1"]})
FILES = [
    *map(_saved, [SAMPLE.to_csv, SAMPLE.to_parquet, SAMPLE.to_feather, SAMPLE.to_excel]),
    *(_saved(lambda file, save=save: save(file, np.eye(3))) for save in (np.save, np.savez)),
    SAMPLE.to_json(orient="records", lines=True).encode(),
    gzip.compress(SAMPLE.to_csv().encode()),
]
TOKENS = [*',;\t|" \n\n\r.-01239aé#[]{}:%(+\0', "NA", "a,b,c\n", "1/2/55", "1e999", '{"a":', "sep="]


@st.composite
def damaged(draw):
    data = draw(st.sampled_from(FILES))
    at = draw(st.integers(0, len(data)))
    return (
        data[:at] + draw(st.binary(max_size=3)) + data[at + draw(st.sampled_from([1, 3, 10**6])) :]
    )


@settings(seeded, max_examples=300)
@given(st.binary() | damaged() | st.lists(st.sampled_from(TOKENS)).map("".join).map(str.encode))
def test_any_bytes_give_a_table_or_an_error_of_ours(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "bytes").write_bytes(data)
    with contextlib.suppress(RelConError):
        assert np.isfinite(read(open_table(path))).all()
    for kind in "triplets", "examples":
        with contextlib.suppress(RelConError):
            answers = read_answers(open_table(np.eye(3)), **{kind: path})
            assert set(answers["rows"]) <= {0, 1, 2}
            assert answers.has("origin").all()


@settings(seeded, max_examples=40)
@given(
    arrays(int, st.integers(1, 4), elements=st.integers(0, 3000)),
    st.sampled_from([1, 30, 10**9]),
    st.booleans(),
)
def test_medians_over_parts_are_exact(sizes, n_values, in_order):
    values = np.random.default_rng(sizes).integers(n_values, size=(sizes.sum() + 1, 2)) * 1.0
    values = np.sort(values, axis=0) if in_order else values
    values[1::3, 1] = np.nan
    parts = np.split(values.T, sizes.cumsum(), axis=1)
    found = medians(parts, held=True)
    np.testing.assert_array_equal(found, np.nanquantile(values, 0.5, axis=0, method="lower"))
