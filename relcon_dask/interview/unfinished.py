"""A store's model as its interview has it now, if that has moved on since the last run."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from relcon_dask.answers.journal import Journal
from relcon_dask.driver import apply, kept_metric
from relcon_dask.errors import InputError
from relcon_dask.explain.audit import Clustering
from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.segment_numbers import last_shown
from relcon_dask.interview.team import Team
from relcon_dask.interview.timeline import Timeline
from relcon_dask.progress import Quiet, current_progress
from relcon_dask.results import Run
from relcon_dask.runs.source import reopened
from relcon_dask.stages.data import source_of
from relcon_dask.stages.metric import read_metric
from relcon_dask.stages.numbering import NEW_ROW
from relcon_dask.store import Stage
from relcon_dask.tables.texts.vectors import Vectors

_OF_ROW = "cluster", "strength", "hash", "x", "point"
_STALE = (
    "The store's interview has gone on since its rows were last labelled, and its table is not at"
    " hand. Predictions and the audit follow all its answers. For the rows' own labels to follow"
    " them too, open the interview and finish it."
)


def drafter_of(run: Run, embedder: Any = None) -> Drafter:
    """The store has the embeddings of its names, so it seldom needs the `embedder`."""
    vectors = Vectors.of(run.encoding, embedder, None, run.store.url)
    frozen = read_metric(kept_metric(run, run.encoding, run.settings))
    return Drafter(run.pool().drawn(), run.encoding, vectors, run.parameters, frozen)


def team_of(run: Run, unfinished: "Unfinished | None", embedder: Any = None) -> Team:
    """By the guided method on the run's sample, whichever method it used."""
    draft = unfinished.draft if unfinished else drafter_of(run, embedder).draft(run.standing)
    return Team(draft, run.ids)


class Unfinished:
    """It changes nothing in the store."""

    def __init__(self, run: Run, journal: Journal) -> None:
        self._run, self._journal, self._drafter = run, journal, drafter_of(run)
        self.standing = Timeline(journal, run.answers, run.shape, run.key).now().standing

    @classmethod
    def of(cls, run: Run) -> "Unfinished | None":
        journal = run.later_journal()
        return None if journal is None else cls(run, journal)

    @cached_property
    def draft(self) -> Draft:
        draft = self._drafter.draft(self.standing)
        rows = draft.pool.rows
        earlier = last_shown(self._journal, self._run.key, rows) or self._run.numbering(rows)
        return draft.numbered_after(earlier)

    @cached_property
    def model(self) -> Run:
        """For new rows."""
        return self._drafter.as_run(self.draft)

    @cached_property
    def run(self) -> Run | None:
        """What Finish would give, if the sample has every row or the table can be read again."""
        old, draft = self._run, self.draft
        if "model" not in old:
            return None
        if self._places.min() >= 0:
            new, labelled = self.model, self._by_copies()
        elif table := reopened(old):
            table = replace(table, read_outcomes=list)  # the run keeps those that it read
            source = source_of(table, old.settings.fills_blanks)
            new = apply(
                table,
                source,
                draft.pooled,
                draft.trained(),
                parameters=old.parameters | {"store": None},
                progress=Quiet(),
                before=old.before,
                steps=0,
            )
            labelled = new["labels"]
        else:
            return None
        stages = {name: new[name] for name in new.record["stages"] if name != "data"}
        stages |= {"sample": old["sample"], "labels": labelled}
        return Run(old.store, old.record | {"steps": len(self._journal.written)}, stages)

    def _by_copies(self) -> Stage:
        """The labels of a table whose every row is sampled."""
        own, before = self.model["labels"], self._run.before
        arrays = {name: own[name].read()[self._places] for name in _OF_ROW}
        rows, names = self.draft.pooled.unfitted.T
        arrays["cluster"][rows] = self.draft.numbers[names]
        if before is not None:
            arrays |= {"before": before.labels, "sizes_before": before.sizes}
        return own.in_memory(**arrays, numbers=self.draft.numbers)

    @cached_property
    def latest(self) -> Run:
        """That, or else the last run."""
        if self.run is None and not self._run.has_all_labels:
            raise InputError(
                f"The interview in {self._run.store.url} was never finished, and its table was not"
                " a file, or has changed or gone. Open the interview on the table, and finish it."
            )
        if self.run is None:
            current_progress().note(_STALE)
        return self.run or self._run

    @cached_property
    def _places(self) -> np.ndarray:
        """Of the table's rows in the pool, or −1."""
        pool = self.draft.pool.present()
        stored = self._run["labels"]
        if "hash" not in stored:
            return pool.places_of_rows(np.arange(self._run.n_rows))
        return pool.places_of_hashes(stored["hash"].read())

    @cached_property
    def labels(self) -> np.ndarray:
        """From the store alone: `NEW_ROW` for a row that is neither sampled nor answered about."""
        draft = self.draft
        numbers = np.append(draft.numbers[draft.labels], NEW_ROW)
        labels, rows, places = numbers[self._places], draft.pooled.rows, draft.pooled.places
        labels[rows[rows < len(labels)]] = numbers[places[rows < len(labels)]]
        rows, names = draft.pooled.unfitted.T
        labels[rows] = draft.numbers[names]
        return labels

    @property
    def names(self) -> dict[int, str]:
        """Those that the analyst gave."""
        return dict(zip(self.draft.numbers.tolist(), self.standing.names, strict=False))

    @property
    def clustering(self) -> Clustering:
        return Clustering(
            self.standing, self.labels.take, self.names, self._run.ids, self.model.settings
        )
