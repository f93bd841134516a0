"""Next month's table: what a new run takes over from the previous one, by the rows' ids."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from relcon_dask import driver
from relcon_dask.errors import InputError
from relcon_dask.inputs import Origins, Table
from relcon_dask.locations import Location, is_path
from relcon_dask.params import ANSWER_KINDS, Answers
from relcon_dask.progress import Progress
from relcon_dask.results import Run
from relcon_dask.stages.numbering import NEW_ROW
from relcon_dask.wording import count, quoted

_CARRIED = " (carried over)"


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
    run = Run.open(previous)
    if run.ids is None:
        raise InputError(
            f"The run in {Location.of(previous).name} has no ids, so its rows cannot be found in"
            " another table. Fit it again with an id column."
        )
    return run


def table_options(previous: Run, parameters: dict[str, Any]) -> dict[str, Any]:
    """What to open the new table with. A kept metric needs the very same encoded columns."""
    found = {"id_column": previous.encoding.id_column} if parameters["id_column"] is None else {}
    keeps_metric = parameters["warm_start"] and "metric" in previous
    return found | ({"encoding": previous.encoding} if keeps_metric else {})


def fit_after(
    previous: Run,
    table: Table,
    answers: Answers,
    origins: Origins,
    parameters: dict[str, Any],
    progress: Progress,
    neighbor_graph: np.ndarray | None = None,
) -> Run:
    """`driver.fit`, with the previous run's answers before these, and its clusters' numbers."""
    if table.ids is None:
        raise InputError(f"{table.name} has no ids to match the previous run's. Set id_column.")
    now_at = pc.index_in(previous.ids, table.ids).fill_null(-1).to_numpy().astype(np.int64)
    stayed = now_at >= 0
    if not stayed.any():
        raise InputError(
            f"{table.name} has none of the previous run's ids: it has such as"
            f" {quoted(table.ids[0].as_py())}, and the run had such as {quoted(previous.names(0))}."
        )
    before = np.full(table.n_rows, NEW_ROW)
    before[now_at[stayed]] = previous.labels[stayed]
    retired = previous["labels"]["sizes_before"].read() if "before" in previous["labels"] else []
    sizes = np.bincount(previous.labels[previous.labels >= 0], minlength=len(retired))
    answers, origins = _joined(*_carried(previous, now_at), answers, origins)
    return driver.fit(
        table, answers, origins, parameters, progress, previous, neighbor_graph, (before, sizes)
    )


def _carried(previous: Run, now_at: np.ndarray) -> tuple[Answers, Origins]:
    old, places = previous.answers.renumbered(now_at), previous.origins
    kept = [(rows >= 0).all(axis=1) for rows in old.parts()]
    rows = [named for part in previous.answers.parts() for named in part]
    each = zip(np.concatenate(kept), places.kinds, places.places, rows, strict=True)
    dropped = [[kind, at, *previous.names(named)] for ok, kind, at, named in each if not ok]
    unsure = [now_at[question].tolist() for question in places.unsure]
    answers, origins = _selected(old, places, kept)
    note = f"Carried over {count(len(origins.places), 'answer')}."
    if dropped:
        note += (
            f" Dropped {len(dropped):,} whose rows are gone, such as {dropped[0][1]}."
            " The audit lists them."
        )
    return answers, replace(
        origins,
        notes=[note] * bool(places.places),
        dropped=dropped,
        unsure=[q for q in unsure if min(q) >= 0],
    )


def _selected(answers: Answers, origins: Origins, kept: list[Any]) -> tuple[Answers, Origins]:
    """`kept` has a mask for each kind of answer."""
    chosen = {kind: np.flatnonzero(mask) for kind, mask in zip(ANSWER_KINDS, kept, strict=True)}
    rows = {kind: getattr(answers, kind)[at] for kind, at in chosen.items()}
    places: dict[str, Any] = {
        kind: [getattr(origins, kind)[i].removesuffix(_CARRIED) + _CARRIED for i in at]
        for kind, at in chosen.items()
    }
    weights, names = answers.weights[chosen["triplets"]], answers.names[chosen["examples"]]
    odd = [origins.odd[i] for i in chosen["triplets"]]
    return Answers(**rows, weights=weights, names=names), replace(origins, **places, odd=odd)


def _joined(old: Answers, was: Origins, new: Answers, now: Origins) -> tuple[Answers, Origins]:
    """A question that is answered again, alike or not, counts once: as it is answered now."""
    again = set(new.questions())
    fresh = [[frozenset(rows) not in again for rows in part.tolist()] for part in old.parts()]
    old, was = _selected(old, was, fresh)
    if repeats := sum(mask.count(False) for mask in fresh):
        was.notes.append(f"New answers replace {repeats:,} of those, about the same rows.")
    return (
        Answers(*map(np.concatenate, zip(vars(old).values(), vars(new).values(), strict=True))),
        Origins(**{name: items + getattr(now, name) for name, items in vars(was).items()}),
    )
