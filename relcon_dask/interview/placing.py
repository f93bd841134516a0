"""Where a draft puts any row of the table, sampled or not."""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.recording import Recorder
from relcon_dask.stages.labels import Labeller


class Placement(NamedTuple):
    labels: np.ndarray  # places in the draft's names
    strengths: np.ndarray
    points: np.ndarray  # under the metric


class Placer:
    """A row outside the sample is labelled as Finish would, and is read only once."""

    def __init__(self, draft: Draft, drafter: Drafter, record: Recorder) -> None:
        self._draft, self._drafter, self._record = draft, drafter, record
        self._lock = threading.Lock()
        self._others: dict[int, tuple] = {}

    def __call__(self, rows: np.ndarray) -> Placement:
        places = self._draft.pool.places_of_rows(rows)
        found = self._sampled(places)
        others = np.flatnonzero(places < 0)
        if len(others):
            with self._lock:
                if new := sorted(set(rows[others].tolist()) - self._others.keys()):
                    lines = zip(*self._unsampled(np.array(new)), strict=True)
                    self._others |= dict(zip(new, lines, strict=True))
            for i in others:
                found.labels[i], found.strengths[i], found.points[i] = self._others[rows[i]]
        return found

    def _sampled(self, places: np.ndarray) -> Placement:
        draft = self._draft
        points = draft.placed.sample.view.points
        return Placement(draft.labels[places], draft.strengths[places], points[places])

    @cached_property
    def _labeller(self) -> Labeller:
        run = self._drafter.as_run(self._draft)
        return Labeller(run.geometry, run["model"], run.usual)

    def _unsampled(self, rows: np.ndarray) -> Placement:
        draft, values = self._draft, self._record.values_of(rows)
        if self._drafter.fills_blanks:
            values = self._record.table.encoding.fill(values)
        places = draft.pool.places(values)  # of sampled rows with the same cells
        found = self._sampled(places)
        if len(new := np.flatnonzero(places < 0)):
            assigned, position = self._labeller(values[new])
            found.labels[new], found.strengths[new] = assigned.segments, assigned.strengths
            found.points[new] = position.x
        named = dict(draft.pooled.unfitted.tolist())
        found.labels[:] = list(map(named.get, rows.tolist(), found.labels))
        return found
