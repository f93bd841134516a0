"""The next questions, as a sheet to fill in and feed back."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.answers.ids import id_heading
from relcon_dask.errors import InputError
from relcon_dask.explain.profiles import telling_columns
from relcon_dask.interview.choosing import chooser_for
from relcon_dask.interview.drafts import Drafter
from relcon_dask.interview.unfinished import drafter_of
from relcon_dask.results import Run
from relcon_dask.runs.source import unchanged_table
from relcon_dask.tables import Table
from relcon_dask.tables.options import find_shown
from relcon_dask.wording import listed

MOST = 1000


def suggest(
    run: Run,
    standing: Standing,
    n: int,
    show: Sequence[str] | str | None = None,
    source: Any = None,
    embedder: Any = None,
) -> pd.DataFrame:
    """A line per question: a, b, c, a blank `odd`, then "age (a)", "age (b)", "age (c)", ...

    Under an inferred id, a, b and c are row numbers, and the ids are the first to be shown.
    Columns that were not clustered are read from `source`, or else from the run's file.
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= MOST:
        raise InputError(f"n must be a whole number from 1 to {MOST:,}, not {n!r}.")
    encoding = run.encoding
    if show is None:
        shown = list(dict.fromkeys([*encoding.prose, *telling_columns(run)]))
    else:
        shown = find_shown(show, encoding, "The table")
    adds_ids = run.ids is not None and encoding.id_is_inferred
    shown = [name for name in shown if not (adds_ids and name == encoding.id_column)]
    unclustered = [name for name in shown if name not in encoding.columns or name in encoding.prose]
    table = _table_with(unclustered, run, source) if unclustered else None
    pool = run.pool()
    rows, values = pool.rows, pool.values
    if len(rows) < 3:
        raise InputError(f"A question needs 3 different rows, and the table has {len(rows)}.")
    # In any fixed order, a row's place in the question would hint at the answer.
    chosen = np.random.default_rng(0).permuted(
        _choose(drafter_of(run, embedder), standing, n), axis=1
    )
    cells = [encoding.decode(values[item]) for item in chosen.T]
    if table is not None:
        for item, own in zip(chosen.T, cells, strict=True):
            own[unclustered] = table.original(rows[item], unclustered).reset_index(drop=True)
    asked = dict(zip("abc", rows[chosen].T, strict=True))
    sheet = {letter: own if adds_ids else run.names(own) for letter, own in asked.items()}
    sheet["odd"] = pd.Series([""] * len(chosen), dtype=object)
    if adds_ids:
        sheet |= {id_heading(encoding.id_column, x): run.names(own) for x, own in asked.items()}
    for name in shown:
        sheet |= {f"{name} ({x})": item[name] for x, item in zip("abc", cells, strict=True)}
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


def _choose(drafter: Drafter, standing: Standing, n: int) -> np.ndarray:
    """Questions about the run's random rows, by their places among them. None was asked before."""
    draft, found = drafter.draft(standing), list[list[int]]()
    skipped = draft.pool.places_of_rows(standing.skipped.ravel()).reshape(-1, 3)
    asked = set(map(frozenset, np.r_[draft.pooled.evidence.rows, skipped].tolist()))
    chooser = chooser_for(draft, standing, drafter.fills_blanks, len(asked), None, [])
    for _ in range(20 * n):
        choice = chooser.to_compare(3, None)  # when every row has been shown, any three will do
        rows = (
            choice.rows
            if choice
            else chooser.rng.choice(draft.pool.n_random, 3, replace=False).tolist()
        )
        if frozenset(rows) not in asked:
            asked.add(frozenset(rows))
            found.append(rows)
        if len(found) == n:
            break
    return np.array(found, int).reshape(-1, 3)
