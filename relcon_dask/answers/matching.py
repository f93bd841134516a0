"""Finding the rows that answers were about in a table that may have changed since."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relcon_dask.answers.cells import cell_hashes, in_common, unpacked
from relcon_dask.answers.ids import IdTally, comparable, places_of_ids
from relcon_dask.answers.table import CHANGED, GONE, STEERING, UNCHANGED, Answers
from relcon_dask.errors import InputError
from relcon_dask.numerics.rows import Rows, find_hashes, row_hashes
from relcon_dask.plan import read_rows
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.parts import computed, task
from relcon_dask.wording import count, listed

FEWEST_FOUND = 0.1  # the share of a file's rows, below which it must be about another table


class Sought(NamedTuple):
    """Rows of one earlier table."""

    columns: np.ndarray  # the present table's encoded columns that the earlier one had too
    hashes: np.ndarray  # of their cells in those
    hints: np.ndarray  # where each may be now, or −1


class Found(NamedTuple):
    at_hint: np.ndarray  # whether the row there has the same cells
    elsewhere: np.ndarray  # the first row that has them, or −1; also if such rows differ otherwise


def matched(answers: Answers, table: Table, ids_may_last: bool = True) -> Answers:
    """With the `rows` and `states` that they have in this table.

    A row is known by its id if both tables have that column, and otherwise by its cells. An id
    that either table only inferred counts as far as the cells bear it out, and not at all for a
    changed row without `ids_may_last`.
    """
    by_id = _located(answers, table, table.ids)
    inferred = [key for key, old in answers.encodings.items() if old.id_is_inferred]
    unproven = answers.is_in("tables", inferred) | table.encoding.id_is_inferred
    unproven &= answers.has("ids") & answers.has("hashes")
    if table.ids is None or not unproven.any():
        return by_id
    at_id = places_of_ids(*comparable(table.ids, answers.arrow("ids")))
    confirmed = (by_id["states"] == UNCHANGED) & (by_id["rows"] == at_id)
    if confirmed[unproven].all():
        return by_id
    by_cells = _located(answers, table, None)
    shared = unproven & (at_id >= 0)
    contradicted = shared & ~confirmed & (by_cells["states"] == UNCHANGED)
    lasting, ids = np.zeros(len(at_id), bool), answers["ids"].copy()
    keys, tables = pd.factorize(answers["tables"], use_na_sentinel=False)
    for number, key in enumerate(tables):
        own = unproven & (keys == number)
        tally = IdTally(
            shared=int(shared[own].sum()),
            confirmed=int(confirmed[own].sum()),
            contradicted=int(contradicted[own].sum()),
        )
        if ids_may_last and tally.ids_last(table.ids, is_named=not table.encoding.id_is_inferred):
            lasting[own] = True
        elif tally.shared or pd.isna(key):
            ids[own] = None  # here they would name other rows
    follows_id = ~unproven | confirmed | (lasting & shared)
    rows = np.where(follows_id, by_id["rows"], by_cells["rows"])
    states = np.where(follows_id, by_id["states"], by_cells["states"])
    return answers.with_columns(rows=rows, states=states, ids=ids)


def matched_by_hash(answers: Answers, table: Table, source: str) -> Answers:
    """Those of a file, whose lines may have hashes but have no cells."""
    if not answers.has("hashes").any():
        return answers
    answers = matched(answers, table)
    same = answers["states"][answers.has("hashes")] == UNCHANGED
    if same.mean() < FEWEST_FOUND:
        raise InputError(
            f"{table.name} has hardly any of the rows that {source} is about, as they were."
            " If its values, its columns or their kinds have changed, give the answers' store as"
            " previous (--previous), which has those cells. To apply the answers to the rows as"
            ' they are now, delete the column "hashes" and any line that renames, merges or'
            " splits."
        )
    opening = f"Read {count(len(answers), 'answer')} from {source}."
    return answers if same.all() else with_fates(answers, [opening])


def _located(answers: Answers, table: Table, ids: pa.Array | None) -> Answers:
    """By these ids of the table, or else by cells alone. It is read once."""
    rows, states = answers["rows"].copy(), np.full(answers.offsets[-1], UNCHANGED, np.int8)
    hashes, kept = answers.arrow("hashes").fill_null(0).to_numpy().copy(), answers.has("cells")
    by_id, searched, searches = np.zeros(len(rows), bool), [], []
    keys, tables = pd.factorize(answers["tables"], use_na_sentinel=False)
    for number, key in enumerate(tables):
        items, encoding = np.flatnonzero(keys == number), answers.encodings.get(key, table.encoding)
        if ids is not None and same_id_column(encoding, table.encoding):
            named = items[answers.has("ids")[items]]
            rows[named] = places_of_ids(*comparable(ids, answers.arrow("ids").take(named)))
            by_id[named] = True
        own = items[kept[items]]
        cells = unpacked(answers.arrow("cells").take(own), encoding.width)
        columns, hashes[own] = _hashes_in_common(cells, encoding, table.encoding)
        items = items[answers.has("hashes")[items]]
        if len(items):
            searched.append(items)
            searches.append(Sought(columns, hashes[items], rows[items]))

    rows[rows >= table.n_rows] = -1
    for items, found in zip(searched, _search(searches, table), strict=True):
        # A file's a, b and c are taken for ids only where they mostly bear that out.
        trusted = by_id[items] & (found.at_hint.sum() >= (rows[items] >= 0).sum() / 2)
        trusted = (by_id & kept)[items] | (trusted & (rows[items] >= 0))
        moved = ~found.at_hint & (found.elsewhere >= 0) & ~trusted
        lost = items[~found.at_hint & ~moved]
        rows[items[moved]], states[lost] = found.elsewhere[moved], CHANGED
        rows[lost[~by_id[lost]]] = -1
    return answers.with_columns(rows=rows, states=np.where(rows < 0, GONE, states))


def rows_with_cells(values: Rows, encoding: Encoding, table: Table) -> np.ndarray:
    """Where some rows of an earlier table are in this one, by their cells alone; or −1."""
    columns, hashes = _hashes_in_common(sparse.csr_array(values), encoding, table.encoding)
    return _search([Sought(columns, hashes, np.full(len(hashes), -1))], table)[0].elsewhere


def tally_of_ids(values: Rows, at_id: np.ndarray, encoding: Encoding, table: Table) -> IdTally:
    """For some rows of an earlier table, given the row that has each one's id here, or −1."""
    columns, hashes = _hashes_in_common(sparse.csr_array(values), encoding, table.encoding)
    [found], shared = _search([Sought(columns, hashes, at_id)], table), at_id >= 0
    contradicted = shared & ~found.at_hint & (found.elsewhere >= 0)
    return IdTally(
        shared=int(shared.sum()),
        confirmed=int(found.at_hint.sum()),
        contradicted=int(contradicted.sum()),
    )


def same_id_column(old: Encoding, new: Encoding) -> bool:
    return str(old.id_column).casefold() == str(new.id_column).casefold()


def same_named_ids(old: Encoding, new: Encoding) -> bool:
    """Whether the user has said of both tables that this column holds their ids."""
    return same_id_column(old, new) and not (old.id_is_inferred or new.id_is_inferred)


def _hashes_in_common(
    cells: sparse.csr_array, old: Encoding, new: Encoding
) -> tuple[np.ndarray, np.ndarray]:
    shared, now = in_common(cells, old, new, exact=True)
    return now, cell_hashes(shared, new.keys[now])


def _search(searches: Sequence[Sought], table: Table) -> list[Found]:
    if not searches:
        return []
    blocks = table.bare_blocks(read_rows(table.n_columns, table.is_sparse), fill=False)
    given = {"searches": searches, "encoding": table.encoding}
    tasks = [task(_search_block, each.data, start=each.start, **given) for each in blocks]
    found = []
    for sought, *parts in zip(searches, *computed(tasks, table.held_bytes > 0), strict=True):
        at_hint = np.zeros(len(sought.hints), bool)
        at_hint[np.concatenate([hits for hits, _ in parts])] = True
        alike = pd.concat([lines for _, lines in parts]).drop_duplicates(["hash", "whole"])
        rows = alike.drop_duplicates("hash", keep=False).set_index("hash")["row"]
        found.append(Found(at_hint, rows.reindex(sought.hashes, fill_value=-1).to_numpy()))
    return found


def _search_block(
    block: Rows, start: int, searches: Sequence[Sought], encoding: Encoding
) -> list[tuple[np.ndarray, pd.DataFrame]]:
    found = []
    for columns, wanted, hints in searches:
        keys = encoding.keys[columns]
        hashes = cell_hashes(block[:, columns], keys)
        here = np.flatnonzero((start <= hints) & (hints < start + len(hashes)))
        # A blank that was seen filled in with its column's median is no change.
        filled = cell_hashes(encoding.fill(block[hints[here] - start])[:, columns], keys)
        same = (hashes[hints[here] - start] == wanted[here]) | (filled == wanted[here])
        rows = find_hashes(hashes, np.unique(wanted))[0]
        lines = {"hash": hashes[rows], "whole": row_hashes(block[rows])[:, 0], "row": start + rows}
        alike = pd.DataFrame(lines).drop_duplicates(["hash", "whole"])
        found.append((here[same], alike))
    return found


def unrelated(answers: Answers, earlier_ids: pa.Array | None, table: Table) -> str | None:
    """Why the `matched` answers can't be about this table, if so.

    It must have half the columns of one that they were given on, or they half of its own. Made-up
    names prove nothing, so such a table must share a row too; and so must one with the same named
    ids.
    """
    new, found = table.encoding, (answers["states"] != GONE).any()
    related = [old for old in answers.encodings.values() if _share_columns(old, new)]
    if answers.encodings and not related:
        columns = next(iter(answers.encodings.values())).columns
        return f"they are about the columns {listed(columns)}, and it has {listed(new.columns)}"
    if found or not related:
        return None
    if not new.named:
        return "it has none of their rows"
    if table.ids is None or earlier_ids is None or not same_named_ids(related[0], new):
        return None
    places = places_of_ids(*comparable(table.ids, earlier_ids))
    return None if places.max() >= 0 else "it has none of their ids"


def _share_columns(old: Encoding, new: Encoding) -> bool:
    shared = np.unique(new.origins[in_common(sparse.csr_array((0, old.width)), old, new)[1]])
    return 2 * len(shared) >= min(len(old.columns), len(new.columns))


def refuse_unrelated(
    answers: Answers, earlier_ids: pa.Array | None, table: Table, holder: str
) -> None:
    if reason := unrelated(answers, earlier_ids, table):
        raise InputError(
            f"The answers in {holder} are not about {table.name}: {reason}. They stay as they are."
            " Give their own table, or start afresh with a new store."
        )
    new, changed = table.encoding, set(answers["tables"][answers["states"] != UNCHANGED])
    for old in (old for key, old in answers.encodings.items() if key in changed):
        if not old.embeds_like(new):
            embedder = next(iter(old.prose.values())).embedder or "another function"
            raise InputError(
                f"Some answers in {holder} are about texts that {table.name} lacks. Those were"
                f" embedded by {embedder}, and can't be embedded again. Keep to that embedder, or"
                " start afresh with a new store."
            )


def with_fates(answers: Answers, opening: Iterable[str] = ()) -> Answers:
    """With a note on what has become of the rows that they are about."""
    items = np.flatnonzero(~answers.is_in("kind", STEERING)[answers.owners])
    known = {name: answers[name][items] for name in ("rows", "states", "ids")}
    known["hashes"] = answers.arrow("hashes").fill_null(0).to_numpy()[items]
    lines = pd.DataFrame(known)
    lines.loc[lines["rows"] >= 0, ["ids", "hashes"]] = None, 0
    same, changed, gone = np.bincount(lines.drop_duplicates()["states"], minlength=3)
    sentences = list(opening)
    if len(lines):
        sentences.append(
            f"Of the {count(len(lines.drop_duplicates()), 'row')} that they are about, {same:,} are"
            f" unchanged, {changed:,} changed and {gone:,} gone."
        )
    if changed or gone:
        kept = answers.has("cells")[answers["states"] != UNCHANGED].any()
        use = "still teach the guided method, by the cells that were seen"
        sentences.append(
            f"Answers about those {use if kept else 'are left out'}. The audit lists them."
        )
    return replace(answers, notes=(*answers.notes, " ".join(sentences)))
