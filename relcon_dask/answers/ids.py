"""The ids of a table's rows: where each is, what heads them, and whether inferred ones last."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import Encoding, cells
from relcon_dask.tables.kinds.number import numbers

_LABEL_HEADINGS = "row", "cluster", "strength", "unusual", "previous_cluster", "name"
_SPARSEST_COUNT = 10  # numbers in use for each row, up to which ids could be a count with gaps


def places_of_ids(ids: pa.Array, text: pa.Array) -> np.ndarray:
    """Each text's row, or -1. The first step spares a hash table of all the ids."""
    rows = pc.indices_nonzero(pc.is_in(ids, text.cast(ids.type)))
    return rows.take(pc.index_in(text, ids.take(rows))).cast(pa.int64()).fill_null(-1).to_numpy()


def comparable(ids: pa.Array, earlier: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Two tables' ids, without leading zeros if those of only one have any."""
    both = ids, earlier
    if not all(cells.all_match(each, r"^\d+$") for each in both):
        return both
    padded = [pc.max(pc.match_substring_regex(each, r"^0\d")).as_py() for each in both]
    if padded not in ([True, False], [False, True]):
        return both
    widths = pc.utf8_length(both[padded.index(True)].drop_null()).unique()
    if len(widths) > 1:
        return both
    return pc.utf8_ltrim(ids, "0"), pc.utf8_ltrim(earlier, "0")


def named_id_column(encoding: Encoding) -> str | None:
    """The one that the user named. An inferred one must never be handed on as if they had."""
    return None if encoding.id_is_inferred else encoding.id_column


def with_named_ids(encoding: Encoding, id_column: str) -> Encoding:
    return replace(encoding, id_column=str(id_column), id_is_inferred=False)


def id_heading(id_column: str | None, letter: str | None = None) -> str:
    """What heads the inferred ids that go with the column `row`, or with the column of a letter."""
    name = id_column or "id"
    if letter is not None:
        return f"{name} ({letter})"
    return f"{name}_id" if name.lower() in _LABEL_HEADINGS else name


class IdTally(NamedTuple):
    """What has become of some rows of an earlier table, whose ids a later table has too."""

    shared: int
    confirmed: int  # the row with that id has the same cells
    contradicted: int  # it doesn't, and another row has them

    def ids_last(self, ids: pa.Array, is_named: bool) -> bool:
        """Whether the later table's `ids` mean the same rows, though nobody has said so of both.

        A count may have been given out afresh, so it must be borne out, unless the user named it.
        """
        if not self.shared or self.contradicted > self.confirmed:
            return False
        if not self.contradicted and (is_named or 2 * self.confirmed >= self.shared):
            return True
        return not could_be_a_count(ids)


def could_be_a_count(ids: pa.Array) -> bool:
    """Such as 1, 2, 3 or C-001, C-002, C-003, in any order."""
    if len(pc.replace_substring_regex(ids, r"\d+", "").unique()) > 1:
        return False
    counts = numbers(pc.replace_substring_regex(ids, r"\D+", "").cast(pa.string()), ".")
    return bool(np.nanmax(counts) - np.nanmin(counts) < _SPARSEST_COUNT * len(ids))
