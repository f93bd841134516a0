"""The next questions, as a sheet to fill in and tell."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.answers.cells import cell_hashes
from relcon_dask.answers.ids import id_heading
from relcon_dask.answers.journal import Journal
from relcon_dask.answers.sheets import REPLY_HEADINGS, hash_cell
from relcon_dask.errors import InputError
from relcon_dask.explain.profiles import telling_columns
from relcon_dask.interview import choosing
from relcon_dask.interview.choosing import WIDTHS, Pick
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.questions import checked_author
from relcon_dask.interview.unfinished import drafter_of
from relcon_dask.numerics.rows import zeroed
from relcon_dask.results import Run
from relcon_dask.runs.source import unchanged_table
from relcon_dask.tables import Table
from relcon_dask.tables.options import find_shown
from relcon_dask.wording import listed

_TRIES = 20  # for each question that is drawn to fill a sheet
_JOURNALS = WeakKeyDictionary[Run, Journal]()  # of runs with no store, for people's open questions


def suggest(
    run: Run,
    standing: Standing,
    n: int,
    show: Sequence[str] | str | None = None,
    source: Any = None,
    embedder: Any = None,
    *,
    kind: str = "odd_one_out",
    by: str | None = None,
) -> pd.DataFrame:
    """A line per question: its rows, a blank reply, `by`, "age (a)", "age (b)", ..., and `hashes`.

    Under an inferred id, a, b and c are row numbers, and the ids are the first to be shown.
    Columns that were not clustered are read from `source`, or else from the run's file.
    """
    n, by, encoding = choosing.checked_count(n), checked_author(by), run.encoding
    if not isinstance(kind, str) or kind not in WIDTHS:
        raise InputError(f"kind must be one of {listed(list(WIDTHS))}, not {kind!r}.")
    if show is None:
        shown = list(dict.fromkeys([*encoding.prose, *telling_columns(run)]))
    else:
        shown = find_shown(show, encoding, "The table")
    adds_ids = run.ids is not None and encoding.id_is_inferred
    shown = [name for name in shown if not (adds_ids and name == encoding.id_column)]
    unclustered = [name for name in shown if name not in encoding.columns or name in encoding.prose]
    table = _table_with(unclustered, run, source) if unclustered else None
    width = WIDTHS[kind]
    if (n_rows := len(run.pool())) < width:
        raise InputError(f"A question needs {width} different rows, and the table has {n_rows}.")

    draft, chosen = _chosen(run, standing, embedder, kind, n, by)
    rows = np.array([each.rows for each in chosen], np.int64).reshape(-1, width)
    asked = dict(zip("abc", rows.T, strict=False))
    values = [draft.pool.values[draft.pool.places_of_rows(own)] for own in rows.T]
    cells = list(map(encoding.decode, values))
    if table is not None:
        for own, item in zip(rows.T, cells, strict=True):
            item[unclustered] = table.original(own, unclustered).reset_index(drop=True)

    sheet = {letter: own if adds_ids else run.names(own) for letter, own in asked.items()}
    sheet[REPLY_HEADINGS[kind]] = pd.Series([""] * len(rows), dtype=object)
    if by is not None:
        sheet["by"] = [by] * len(rows)
    if adds_ids:
        sheet |= {id_heading(encoding.id_column, x): run.names(own) for x, own in asked.items()}
    for name in shown:
        sheet |= {f"{name} ({x})": item[name] for x, item in zip(asked, cells, strict=True)}
    if kind == "name":
        sheet["sampling"] = ["random" if each.drawn else "shown" for each in chosen]
    hashes = [cell_hashes(zeroed(own, encoding.derived), encoding.keys) for own in values]
    sheet["hashes"] = list(map(hash_cell, np.column_stack(hashes).tolist()))
    return pd.DataFrame(sheet)


def _table_with(unclustered: list[str], run: Run, source: Any) -> Table:
    source, cause = run.table_file if source is None else source, "The table is not at hand."
    try:
        if source is not None:
            return unchanged_table(run, source)
    except InputError as error:
        cause = str(error)
    raise InputError(
        f"Cannot show {listed(unclustered)}: a store keeps no texts, and only the clustered"
        f" columns, and the table is gone or has changed. Fit it again. {cause}"
    )


def _chosen(
    run: Run, standing: Standing, embedder: Any, kind: str, n: int, by: str | None
) -> tuple[Draft, list[Pick]]:
    """As `Asking.many` chooses them."""
    drafter = drafter_of(run, embedder)
    draft, seed = drafter.draft(standing), len(standing.lines) + len(standing.skipped)
    if run.store.url is None:
        journal = _JOURNALS.setdefault(run, Journal(None))
    else:
        journal = Journal(run.store)
    taken = choosing.open_rows(journal, run.key, by)
    chooser = choosing.chooser_for(draft, standing, drafter.fills_blanks, seed, by, taken)
    chosen = choosing.picks(draft, standing, chooser, kind, n, by)
    if kind != "name":
        chosen = _filled(chosen, draft, WIDTHS[kind], n, chooser.rng)
    choosing.keep_open(journal, run.key, by, chosen)
    return draft, chosen


def _filled(
    chosen: list[Pick], draft: Draft, width: int, n: int, rng: np.random.Generator
) -> list[Pick]:
    """Once every row of a small table has been shown, any that were never compared will do."""
    pool, standing, found = draft.pool, draft.pooled.standing, list(chosen)
    earlier = np.r_[standing.evidence.rows, standing.skipped].tolist()
    asked = {frozenset(row for row in rows if row >= 0) for rows in earlier}
    asked |= {frozenset(each.rows) for each in chosen}
    for _ in range(_TRIES * n):
        if len(found) == n:
            break
        rows = rng.choice(pool.rows[: pool.n_random], width, replace=False).tolist()
        if frozenset(rows) not in asked:
            asked.add(frozenset(rows))
            found.append(Pick(rows))
    return found
