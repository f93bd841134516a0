"""`Answers`: one Arrow table for every answer, be it from a key press, a file or last month."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.answers.cells import CELLS
from relcon_dask.guided.evidence import NO_ROW
from relcon_dask.tables import Encoding

# The kinds of answer, with the number of rows that each is about.
COMPARISONS = {
    "triplet": 3,
    "odd one out": 3,
    "all alike": 3,
    "all different": 3,
    "must link": 2,
    "cannot link": 2,
}
NAMINGS = {"example": 1, "move": 1}
STEERING = "rename", "merge", "split"
MARKS = MATTERS, IGNORE = "matters", "ignore"  # about no row, but the column under `value`
LISTED = "listed"  # about no row: the name under `value` is on the list of segments
SKIP, WITHDRAWAL = "skip", "withdrawal"  # of the question about these rows, or of a column's mark
PROPOSAL = "proposal"  # an assistant's name for the segment of some rows, which is only offered
PLAIN = '{"plain": true}'  # the details of an answer whose name is no path, whatever it holds
INTERVIEW = "interview"  # a source
MODEL_LABELLED = "model-labelled"  # the source of an assistant's answers. All others are people's.
GIVEN = "given"  # the step of all answers that a run is given, unless they have their own
CARRIED_OVER = " (carried over)"  # ends the origin of an answer from an earlier store
UNCHANGED, CHANGED, GONE = range(3)  # what has become of a row since it was seen

_OF_ANSWER = {
    "step": pa.string(),  # shared by answers that came together
    "by": pa.string(),
    "source": pa.string(),  # a file, an argument, the interview or `MODEL_LABELLED`
    "origin": pa.string(),  # the place in that
    "kind": pa.string(),
    "value": pa.string(),  # the name that was given, or that of a marked column
    "weight": pa.float64(),
    "sampling": pa.string(),  # how the rows came up: "chosen", "selected", "shown" or "random"
    "replaces": pa.string(),  # the step that a correction or a withdrawal takes back
    "details": pa.string(),  # JSON, for a kind that says more than a name
}
# Each of these is a list, with an item for each row that the answer is about.
_OF_ROW = {
    "rows": pa.int64(),  # its position in the table where it was last looked for, or −1
    "states": pa.int8(),
    "ids": pa.large_string(),
    "hashes": pa.uint64(),
    "tables": pa.string(),  # the fingerprint of the table whose encoding its cells have
    "cells": CELLS,
}
SCHEMA = pa.schema(_OF_ANSWER | {name: pa.large_list(item) for name, item in _OF_ROW.items()})


@dataclass(frozen=True, eq=False)
class Answers:
    """The lines are in the order in which they were given. `Standing` says what they come to."""

    lines: pa.Table = field(default_factory=SCHEMA.empty_table)
    encodings: dict[str, Encoding] = field(default_factory=dict)  # for each of `tables`
    notes: tuple[str, ...] = ()  # on how they were read; this and the next are not stored
    files: tuple[str, ...] = ()  # that they were read from

    @classmethod
    def of(cls, sizes: Any, rows: Any, **columns: Any) -> Self:
        """Answers about `sizes` of the `rows` each. A column has a value each, or one for all."""
        offsets = np.r_[0, np.cumsum(sizes)].astype(np.int64)
        given = {"weight": 1.0, "states": UNCHANGED, "rows": np.ravel(rows)} | columns
        found = [_column(given.get(name), kind, len(sizes)) for name, kind in _OF_ANSWER.items()]
        for name, kind in _OF_ROW.items():
            items = _column(given.get(name), kind, offsets[-1])
            found.append(pa.LargeListArray.from_arrays(offsets, items))
        return cls(pa.table(found, SCHEMA))

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> Self:
        lines = pa.concat_tables([SCHEMA.empty_table(), *(each.lines for each in parts)])
        return cls(
            lines.combine_chunks(),
            {key: encoding for each in parts for key, encoding in each.encodings.items()},
            tuple(dict.fromkeys(note for each in parts for note in each.notes)),
            tuple(dict.fromkeys(file for each in parts for file in each.files)),
        )

    @classmethod
    def from_bytes(cls, content: Any, encodings: dict[str, Encoding]) -> Self:
        lines = pa.ipc.open_stream(pa.py_buffer(content)).read_all()
        lines.validate(full=True)
        return cls(lines.cast(SCHEMA), encodings)

    def to_bytes(self) -> bytes:
        """The lines, as an Arrow IPC stream."""
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, SCHEMA, options=options) as writer:
            writer.write_table(self.lines)
        return sink.getvalue().to_pybytes()

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> np.ndarray:
        """A column. For one of lists, all their items in a row."""
        return self.arrow(name).to_numpy(zero_copy_only=False)

    def arrow(self, name: str) -> pa.Array:
        column = self.lines[name].combine_chunks()
        return column.flatten() if name in _OF_ROW else column

    def has(self, name: str) -> np.ndarray:
        """Flags for the values, or items, that are not null."""
        return self.arrow(name).is_valid().to_numpy(zero_copy_only=False)

    def is_in(self, name: str, values: Any) -> np.ndarray:
        found = pc.is_in(self.arrow(name), pa.array(list(values), pa.string()))
        return found.to_numpy(zero_copy_only=False)

    def distinct(self, name: str) -> list[str]:
        return self.arrow(name).unique().drop_null().to_pylist()

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each answer's items start, and where the last one's end."""
        return np.r_[0, np.cumsum(pc.list_value_length(self.lines["rows"]).to_numpy())].astype(int)

    @cached_property
    def owners(self) -> np.ndarray:
        """The answer of each item."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def carried(self) -> np.ndarray:
        """Flags for those that came from an earlier store."""
        return self._origin_is(f".*{re.escape(CARRIED_OVER)}")

    @cached_property
    def filed(self) -> np.ndarray:
        """Flags for those that a run read from a file or an argument, even an answers.csv."""
        return ~(self.carried | self._origin_is(rf"{INTERVIEW}\[\d+\]( \(.*\))?"))

    @cached_property
    def model_labelled(self) -> np.ndarray:
        """Flags for those that an assistant gave."""
        return self.is_in("source", [MODEL_LABELLED])

    @cached_property
    def authors(self) -> np.ndarray:
        """Who gave each; or where that is not known, its source."""
        return pc.coalesce(self.arrow("by"), self.arrow("source")).to_numpy(zero_copy_only=False)

    @cached_property
    def about_columns(self) -> np.ndarray:
        """Flags for the marks on columns, and for the withdrawals of those."""
        return self.is_in("kind", [*MARKS, WITHDRAWAL]) & (np.diff(self.offsets) == 0)

    @cached_property
    def about_no_row(self) -> np.ndarray:
        """Those, and the listed names."""
        return self.about_columns | self.is_in("kind", [LISTED])

    def _origin_is(self, pattern: str) -> np.ndarray:
        found = pc.match_substring_regex(self.arrow("origin"), f"(?s)^{pattern}$")
        return found.fill_null(False).to_numpy(zero_copy_only=False)

    @cached_property
    def plain_rows(self) -> list[int]:
        return self["rows"].tolist()

    def first_three(self, items: np.ndarray, missing: Any = NO_ROW) -> np.ndarray:
        """(answers, 3) something of the rows a, b and c. Steering has no such rows."""
        places = self.offsets[:-1, None] + np.arange(3)
        real = (places < self.offsets[1:, None]) & ~self.is_in("kind", STEERING)[:, None]
        return np.append(items, missing)[np.where(real, places, -1)]

    def worst_states(self) -> np.ndarray:
        """For each answer, the most that has become of any of its rows a, b and c."""
        return self.first_three(self["states"], UNCHANGED).max(axis=1, initial=UNCHANGED)

    def details(self, line: int) -> dict[str, Any]:
        return json.loads(self.lines["details"][line].as_py() or "{}")

    def only(self, kept: np.ndarray) -> Self:
        """Some of the answers, by flags or by number."""
        numbers = np.arange(len(self))[kept]
        if len(numbers) == len(self):
            return self
        return replace(self, lines=self.lines.take(numbers))._pruned()

    def with_columns(self, **columns: Any) -> Self:
        lines = self.lines
        for name, values in columns.items():
            if name in _OF_ROW:
                items = _column(values, _OF_ROW[name], self.offsets[-1])
                column = pa.LargeListArray.from_arrays(self.offsets, items)
            else:
                column = _column(values, _OF_ANSWER[name], len(self))
            lines = lines.set_column(SCHEMA.get_field_index(name), name, column)
        return replace(self, lines=lines)

    def seen_in(
        self,
        encoding: Encoding,
        ids: pa.Array | None,
        key: str,
        items: np.ndarray,
        hashes: Any,
        cells: pa.Array,
    ) -> Self:
        """With these items' rows as they are in the table whose fingerprint is `key`."""
        rows = self["rows"][items]
        ids = None if ids is None else ids.take(pa.array(rows, mask=rows < 0))
        source = np.arange(self.offsets[-1])
        source[items] = len(source) + np.arange(len(rows))
        columns = {
            name: pa.concat_arrays([self.arrow(name), _column(new, _OF_ROW[name], len(rows))])
            for name, new in {"ids": ids, "hashes": hashes, "tables": key, "cells": cells}.items()
        }
        found = self.with_columns(**{name: each.take(source) for name, each in columns.items()})
        return replace(found, encodings=self.encodings | {key: encoding})._pruned()

    def _pruned(self) -> Self:
        used = [key for key in self.distinct("tables") if key in self.encodings]
        return replace(self, encodings={key: self.encodings[key] for key in used})


def as_answer(question: str, rows: Sequence[int], reply: Any) -> tuple[str, list[int]]:
    """The kind and the rows of a reply in an interview. An odd one out goes last."""
    rows = list(rows)
    if reply is None:
        return SKIP, rows
    if question == "name":
        return "example", rows
    if question == "same":
        return "must link" if reply else "cannot link", rows
    if reply in COMPARISONS:
        return reply, rows
    rows.append(rows.pop("abc".index(reply)))
    return "odd one out", rows


def as_reply(kind: str, rows: Sequence[int], name: str | None, shown: Sequence[int]) -> Any:
    """The reply that would give this answer, to a question that showed its rows in that order."""
    if kind in NAMINGS:
        return name
    if len(shown) == 2:
        return kind == "must link"
    return kind if kind.startswith("all ") else "abc"[list(shown).index(rows[2])]


def _column(values: Any, kind: pa.DataType, length: int) -> pa.Array:
    if isinstance(values, pa.Array):
        return values.cast(kind)
    if values is None or np.isscalar(values):
        return pa.repeat(pa.scalar(values, kind), int(length))
    return pa.array(values, kind)
