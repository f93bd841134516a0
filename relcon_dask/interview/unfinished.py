"""A store's model as its interview has it now, if that has moved on since the last run."""

from functools import cached_property

import numpy as np

from relcon_dask import migrations
from relcon_dask.answers.journal import Journal, count_steps
from relcon_dask.driver import kept_metric
from relcon_dask.explain.audit import Outcome
from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.segments import last_shown
from relcon_dask.interview.sitting import Sitting
from relcon_dask.results import Run
from relcon_dask.stages.metric import read_metric
from relcon_dask.stages.numbering import NEW_ROW

NOTE = (
    "The store's interview has gone on since its rows were last labelled. Predictions, the audit"
    " and new questions follow all its answers. For the rows' own labels and the report to follow"
    " them too, finish the interview, or export the results."
)


def drafter_of(run: Run) -> Drafter:
    frozen = read_metric(kept_metric(run, run.encoding, run.settings))
    return Drafter(run.pool().random(), run.encoding, run.parameters, frozen)


class Unfinished:
    """It needs only the store, and changes nothing there."""

    def __init__(self, run: Run, journal: Journal) -> None:
        self._run, self._journal, self._drafter = run, journal, drafter_of(run)
        self.standing = Sitting(journal, run.answers, run.shape, run.key, None).now().standing

    @classmethod
    def of(cls, run: Run) -> "Unfinished | None":
        if run.store.url is None or count_steps(run.store) == run.record.get("steps"):
            return None
        journal = migrations.open_journal(run.store)
        return cls(run, journal) if run.lacks_steps(journal) else None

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
    def labels(self) -> np.ndarray:
        """For each row of the table: `NEW_ROW`, unless it is sampled or a copy of one that is."""
        draft, stored = self.draft, self._run["labels"]
        numbers = np.append(draft.numbers[draft.labels], NEW_ROW)
        labels = np.full(self._run.n_rows, NEW_ROW)
        if "hash" in stored:
            labels = numbers[draft.pool.places_of_hashes(stored["hash"].read())]
        rows, places = draft.pooled.rows, draft.pooled.places
        labels[rows[rows < len(labels)]] = numbers[places[rows < len(labels)]]
        rows, names = draft.pooled.unfitted.T
        labels[rows] = draft.numbers[names]
        return labels

    @property
    def names(self) -> dict[int, str]:
        """Those that the analyst gave."""
        return dict(zip(self.draft.numbers.tolist(), self.standing.names, strict=False))

    @property
    def outcome(self) -> Outcome:
        return Outcome(
            self.standing, self.labels.take, self.names, self._run.ids, self.model.settings
        )
