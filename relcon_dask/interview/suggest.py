"""The next questions, as a sheet to fill in and tell."""

from collections.abc import Sequence
from functools import cache, partial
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
from relcon_dask.interview.authors import checked_author, people_in, spelled_as
from relcon_dask.interview.choosing import QUESTION_WIDTHS, Pick
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.unfinished import drafter_of
from relcon_dask.numerics.rows import Rows, zeroed
from relcon_dask.results import Run
from relcon_dask.runs.source import reopened, unchanged_table
from relcon_dask.tables import Table
from relcon_dask.tables.kinds.category import OTHER
from relcon_dask.tables.options import find_shown
from relcon_dask.wording import listed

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
    Cells that the store does not keep are read from `source`, or else from the run's file.
    """
    n, encoding = choosing.checked_count(n), run.encoding
    by = spelled_as(checked_author(by), people_in(standing.answers))
    if not isinstance(kind, str) or kind not in QUESTION_WIDTHS:
        raise InputError(f"kind must be one of {listed(list(QUESTION_WIDTHS))}, not {kind!r}.")
    if show is None:
        shown = list(dict.fromkeys([*encoding.prose, *telling_columns(run)]))
    else:
        shown = find_shown(show, encoding, "The table")
    adds_ids = run.ids is not None and encoding.id_is_inferred
    shown = [name for name in shown if not (adds_ids and name == encoding.id_column)]
    unclustered = [name for name in shown if name not in encoding.columns or name in encoding.prose]
    table = _table_with(unclustered, run, source) if unclustered else None
    width = QUESTION_WIDTHS[kind]
    n_rows = len(run.pool())
    if n_rows < width:
        raise InputError(f"A question needs {width} different rows, and the table has {n_rows}.")

    draft, chosen = _chosen(run, standing, embedder, kind=kind, n=n, by=by)
    rows = np.array([each.rows for each in chosen], np.int64).reshape(-1, width)
    asked = dict(zip("abc", rows.T, strict=False))
    values = draft.pool.values[draft.pool.places_of_rows(rows.ravel())]
    cells = _clustered_cells(run, rows.ravel(), values, shown, source)
    if table is not None:
        cells[unclustered] = table.original(rows.ravel(), unclustered).reset_index(drop=True)

    sheet = {letter: own if adds_ids else run.names(own) for letter, own in asked.items()}
    sheet[REPLY_HEADINGS[kind]] = pd.Series([""] * len(rows), dtype=object)
    if by is not None:
        sheet["by"] = [by] * len(rows)
    if adds_ids:
        sheet |= {id_heading(encoding.id_column, x): run.names(own) for x, own in asked.items()}
    for name in shown:
        for place, letter in enumerate(asked):
            sheet[f"{name} ({letter})"] = cells[name][place::width].reset_index(drop=True)
    if kind == "name":
        sheet["sampling"] = ["random" if each.drawn else "shown" for each in chosen]
    hashes = cell_hashes(zeroed(values, encoding.derived), encoding.keys)
    sheet["hashes"] = list(map(hash_cell, hashes.reshape(-1, width).tolist()))
    return pd.DataFrame(sheet)


def _clustered_cells(
    run: Run, rows: np.ndarray, values: Rows, shown: list[str], source: Any
) -> pd.DataFrame:
    """The rows' encoded `values` as they read, with the blanks and rare values that those hide."""
    table = cache(partial(reopened, run, source))  # which takes a pass over it
    if run.settings.fills_blanks:
        unfilled = run.unfilled_pool()
        places = unfilled.places_of_rows(rows)
        if np.all(places >= 0):
            values = unfilled.values[places]
        elif at_hand := table():
            distinct, order = np.unique(rows, return_inverse=True)
            values = at_hand.encoded(distinct)[order]
    cells = run.encoding.decode(values)
    for name in cells.columns.intersection(shown):
        is_rare = cells[name].isin([OTHER]).to_numpy()
        if is_rare.any() and (at_hand := table()):
            cells.loc[is_rare, name] = at_hand.original(rows[is_rare], [name])[name].map(str).array
    return cells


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
    run: Run, standing: Standing, embedder: Any, *, kind: str, n: int, by: str | None
) -> tuple[Draft, list[Pick]]:
    """As `Asking.many` chooses them."""
    drafter = drafter_of(run, embedder)
    draft, seed = drafter.draft(standing), len(standing.lines) + len(standing.skipped)
    if run.store.url is None:
        journal = _JOURNALS.setdefault(run, Journal(None))
    else:
        journal = Journal(run.store)
    taken = choosing.open_rows(journal, run.key, by)
    chooser = choosing.chooser_for(
        draft, standing, fill=drafter.fills_blanks, seed=seed, by=by, taken=taken
    )
    chosen = choosing.picks(draft, standing, chooser, kind=kind, n=n, by=by)
    if kind != "name":
        chosen = choosing.topped_up(chosen, draft, QUESTION_WIDTHS[kind], n, chooser.rng)
    choosing.keep_open(journal, run.key, by, chosen)
    return draft, chosen
