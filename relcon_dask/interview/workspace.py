"""What everyone who answers in one process shares: the table, its answers, and their model."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from relcon_dask.explain.profiles import Profiler
from relcon_dask.interview.authors import people_in, spelled_as
from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.map_layout import MapLayout
from relcon_dask.interview.overview import Overview
from relcon_dask.interview.placing import Placer
from relcon_dask.interview.recording import Recorder
from relcon_dask.interview.segment_numbers import Numbers
from relcon_dask.interview.timeline import Moment, Timeline
from relcon_dask.params import Settings
from relcon_dask.stages.names import names_of
from relcon_dask.stages.sample import is_filled
from relcon_dask.tables import Table

_STALE = 0.03  # the draft is fitted again when the steps have grown by this share


class _Drafted(NamedTuple):
    draft: Draft
    moment: Moment


class Workspace:
    def __init__(
        self,
        table: Table,
        settings: Settings,
        timeline: Timeline,
        drafter: Drafter,
        finish: Callable[[Draft, int], Any],
    ) -> None:
        self.table, self.settings, self.timeline, self.drafter = table, settings, timeline, drafter
        self.record = Recorder(table, drafter.drawn, timeline.key)
        self._finish, self._fitting, self._finishing = finish, threading.RLock(), threading.Lock()
        self._numbers = Numbers(timeline.journal, timeline.key)
        self._drafted, self._layout = self._drafted_at(timeline.now()), MapLayout()
        self._profiler: Profiler | None = None
        self._people: list[str] = []  # who have opened it here, and may not have answered yet

    def person(self, by: str | None) -> str | None:
        """The name that someone who joins answers under."""
        by = spelled_as(by, [*people_in(self.timeline.now().standing.answers), *self._people])
        if by is not None and by not in self._people:
            self._people.append(by)
        return by

    @property
    def last_draft(self) -> Draft:
        """However many steps have come since."""
        return self._drafted.draft

    def recent_draft(self) -> Draft:
        """One that lacks no more than a few of the replies that the journal has taken in."""
        draft, moment = self._drafted
        return draft if _is_fresh(moment, self.timeline.now()) else self._refitted().draft

    def current(self) -> tuple[Draft, int]:
        """The draft for all steps, and their number. Another thread may ask and tell meanwhile."""
        self.timeline.journal.sync()
        draft, moment = self._refitted()
        return draft, moment.written

    def overview(self) -> Overview:
        with self._fitting:
            self.timeline.journal.sync()
            draft, moment = self._refitted()
            familiar = self._numbers.familiar
        return Overview(
            self.table,
            self._profiler_for(draft),
            draft,
            steps=moment.steps,
            placer=Placer(draft, self.drafter, self.record),
            layout=self._layout,
            familiar=familiar,
        )

    def finish(self) -> Any:
        """One at a time, since a store has one writer."""
        with self._finishing:
            return self._finish(*self.current())

    def embed_names(self) -> None:
        """The store then has its names' embeddings, and can be read without the embedder."""
        if self.table.prose:
            names_of(self.timeline.now().standing, self.table.vectors)

    def _refitted(self) -> _Drafted:
        with self._fitting:
            moment = self.timeline.now()
            if moment is not self._drafted.moment:
                self._drafted = self._drafted_at(moment)
            return self._drafted

    def _drafted_at(self, moment: Moment) -> _Drafted:
        return _Drafted(self._numbers.renumbered(self.drafter.draft(moment.standing)), moment)

    def _profiler_for(self, draft: Draft) -> Profiler:
        profiler, ignored = self._profiler, draft.pooled.standing.ignored
        if profiler is None or profiler.ignored != ignored:
            pool, table = self.drafter.drawn, self.table
            if is_filled(table, self.drafter.fills_blanks):
                pool = pool.with_blanks(table)
            weights = draft.stages["metric"]["weights"].read()
            profiler = self._profiler = Profiler(
                table.encoding, pool, weights, ignored, lambda: table
            )
        return profiler


def _is_fresh(drafted: Moment, now: Moment) -> bool:
    """Whether nothing has come since the draft but a few more replies."""
    old, new = ([step.name for step in each.steps] for each in (drafted, now))
    steered = any(step.subject is None for step in now.steps[len(old) :])
    then, since = (len(each.standing.delegated_lines) for each in (drafted, now))
    is_few = len(new) <= (1 + _STALE) * len(old) and since <= (1 + _STALE) * then
    return new[: len(old)] == old and is_few and not steered
