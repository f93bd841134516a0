"""Next month's table: the answers and the segments' numbers that it takes from an earlier store."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from relcon_dask import migrations
from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.ids import comparable, named_id_column, places_of_ids, with_named_ids
from relcon_dask.answers.matching import (
    matched,
    refuse_unrelated,
    rows_with_cells,
    same_id_column,
    same_named_ids,
    tally_of_ids,
    with_fates,
)
from relcon_dask.answers.table import CARRIED_OVER
from relcon_dask.errors import InputError, StoreError
from relcon_dask.interview.segment_numbers import last_shown
from relcon_dask.interview.timeline import gathered
from relcon_dask.interview.unfinished import Unfinished
from relcon_dask.locations import Location, is_path
from relcon_dask.results import Run
from relcon_dask.runs.predict import labels_across
from relcon_dask.stages.data import shape_of
from relcon_dask.stages.numbering import NEW_ROW, Before, Earlier, PreviousSegments
from relcon_dask.stages.pool import Pool
from relcon_dask.store import Store, fingerprint
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.kinds import Kind
from relcon_dask.tables.kinds.text import Text
from relcon_dask.tables.options import names_in
from relcon_dask.tables.table import row_names
from relcon_dask.wording import count, quoted


class Carried(NamedTuple):
    answers: Answers
    earlier: Callable[[Pool], Earlier]  # given the table's sample
    before: Before | None  # if the rows of the two tables can be compared one by one
    segments: PreviousSegments


def open_previous(previous: str | os.PathLike[str], store: str | os.PathLike[str] | None) -> Run:
    """The run in `previous`, which a new run in `store` must be unable to touch."""
    if not is_path(previous):
        raise InputError(
            f"previous must be the path of a store, not a {type(previous).__name__}. Fit the"
            " earlier table with store=PATH, and pass that path."
        )
    if store is not None:
        old, new = (Location.of(location).canonical for location in (previous, store))
        if new.is_relative_to(old) or old.is_relative_to(new):
            raise InputError(
                f"The previous store, {Location.of(previous).name}, is left as it is, so the new"
                " run needs a store of its own, apart from that one."
            )
    return Run.open(previous)


def table_options(previous: Run, parameters: dict[str, Any]) -> dict[str, Any]:
    """What to open the new table with. A kept metric needs the very same encoded columns."""
    encoding, found = previous.encoding, dict[str, Any]()
    if parameters["id_column"] is None:
        found["id_column"] = named_id_column(encoding)
    elif encoding.id_is_inferred:
        encoding = with_named_ids(encoding, parameters["id_column"])
    if parameters["warm_start"] and previous.is_guided:
        found["encoding"] = _with_outcomes(encoding, parameters["outcomes"])
    return found


def _with_outcomes(encoding: Encoding, outcomes: Any) -> Encoding:
    if outcomes is None:
        return encoding
    known = {loose(name): name for name in encoding.source_columns}
    names = [known.get(loose(name), name) for name in names_in(outcomes)]
    if clustered := [name for name in names if name in encoding.columns]:
        raise InputError(
            f"A warm start keeps the previous run's metric, which rests on {quoted(clustered[0])}."
            " To make that an outcome, fit without warm_start."
        )
    earlier = encoding.outcomes if names else ()
    return replace(encoding, outcomes=tuple(dict.fromkeys([*earlier, *names])))


def earlier_options(previous: Run | None, store: Any) -> dict[str, Any]:
    """The kinds and the outcomes of `previous`, or else of the store's last run."""
    with contextlib.suppress(StoreError):  # a damaged store is about to be repaired
        if run := previous or (store and Run.last_in(Store.open(store))):
            return {"earlier_kinds": _kinds(run), "earlier_outcomes": run.encoding.outcomes}
    return {}


def _kinds(run: Run) -> dict[str, Kind]:
    """With text for a column that it left out.

    The columns that a setting decided are not among them, since the settings may have changed.
    """
    encoding, given = run.encoding, run.parameters
    picked = encoding.shown_columns if given["columns"] is None else []
    named = [*np.ravel(given["drop_columns"]), *(given.get("column_kinds") or ())]
    left_out = set(map(loose, picked)) - {loose(str(name)) for name in named}
    kinds = dict.fromkeys(sorted(left_out), Text())
    return kinds | {loose(name): encoding.kind(name) for name in encoding.columns}


def carried(previous: Run, table: Table) -> Carried:
    """All of the store's answers, whether or not its interview was finished."""
    by_id = share_ids(previous, table)
    if by_id and not pc.is_in(*comparable(table.ids, previous.ids)).true_count:
        raise InputError(
            f"{table.name} has none of the previous run's ids: it has such as"
            f" {quoted(row_names(table.ids, 0))}, and the run had such as"
            f" {quoted(previous.names(0))}."
        )
    journal = migrations.open_journal(previous.store)
    migrations.refuse_stranded(previous.store, journal)
    answers = matched(_as_carried(gathered(journal, previous.answers)), table, by_id)
    refuse_unrelated(answers, previous.ids, table, "the previous store")
    answers = replace(answers, notes=tuple(journal.notes))
    if standing := len(Standing(answers, shape_of(table))):
        answers = with_fates(answers, [f"Carried over {count(standing, 'answer')}."])

    labels, names = previous.labels, previous.given_names
    if unfinished := Unfinished.of(previous):
        labels, names = unfinished.labels, unfinished.names
    segments = PreviousSegments.of(labels, names)
    # A run that came after the interview lacks its names, but those keep their numbers too.
    shown = last_shown(journal, previous.key, np.empty(0, np.int64))
    if shown:
        for name, number in shown.names.items():
            if name not in names.values():
                names = {number: name} | names
    retired = max(previous.retired, int(labels.max()) + 1, max(names, default=-1) + 1)
    now = relocated(previous, labels, table, by_id)
    before = None
    if by_id and labels.min() > NEW_ROW:
        before = Before(now, np.bincount(labels[labels >= 0], minlength=retired))
    earlier = Earlier(now, {name: k for k, name in names.items()}, retired)
    if by_id:
        return Carried(answers, lambda _: earlier, before, segments)
    model = unfinished.model if unfinished else previous
    return Carried(answers, partial(with_guesses, earlier, model, table), before, segments)


def latest_segments(run: Run) -> PreviousSegments:
    """As its interview has them, if that has gone on."""
    if unfinished := Unfinished.of(run):
        return PreviousSegments.of(unfinished.labels, unfinished.names)
    return PreviousSegments.of(run.labels, run.given_names)


def with_guesses(earlier: Earlier, run: Run, table: Table, pool: Pool) -> Earlier:
    """With no ids, a changed row of the sample is taken to have been where `run` would put it."""
    if (guesses := labels_across(run, pool.values, table.encoding)) is None:
        return earlier
    labels = earlier.labels.copy()
    labels[pool.rows] = np.where(labels[pool.rows] == NEW_ROW, guesses, labels[pool.rows])
    return replace(earlier, labels=labels)


def relocated(run: Run, labels: np.ndarray, table: Table, by_id: bool) -> np.ndarray:
    """Labels of the run's rows, for the table's: by id, or else sampled rows by their cells."""
    if by_id:
        then = pc.index_in(*comparable(table.ids, run.ids)).fill_null(-1).to_numpy()
        return np.append(labels, NEW_ROW)[then]
    pool, found = run.pool(), np.full(table.n_rows, NEW_ROW)
    rows = rows_with_cells(pool.values, run.encoding, table)
    found[rows[rows >= 0]] = labels[pool.rows[rows >= 0]]
    return found


def share_ids(run: Run, table: Table) -> bool:
    """Whether an id means the same row in both.

    If either's were inferred, or they have another heading, the sampled rows must bear that out.
    """
    if run.ids is None or table.ids is None:
        return False
    if same_named_ids(run.encoding, table.encoding):
        return True
    pool = run.pool().present()
    if same_id_column(run.encoding, table.encoding):
        at_id = places_of_ids(table.ids, run.ids.take(pool.rows))
        fates = tally_of_ids(pool.values, at_id, run.encoding, table)
        return fates.ids_last(table.ids, is_named=not table.encoding.id_is_inferred)
    rows = rows_with_cells(pool.values, run.encoding, table)
    same = pc.equal(run.ids.take(pool.rows[rows >= 0]), table.ids.take(rows[rows >= 0]))
    return 2 * same.true_count >= len(same) and pc.is_in(table.ids, run.ids).true_count > 0


def _as_carried(answers: Answers) -> Answers:
    """Under steps of their own, which only the very same answers share."""
    content = fingerprint(*map(answers.arrow, ("step", "by", "kind", "value", "weight", "hashes")))
    steps = {
        step: f"previous-{fingerprint(step, content)[:12]}" for step in answers.distinct("step")
    }
    origins = [
        (each or "").removesuffix(CARRIED_OVER) + CARRIED_OVER
        for each in answers.arrow("origin").to_pylist()
    ]
    return answers.with_columns(step=[steps[each] for each in answers["step"]], origin=origins)
