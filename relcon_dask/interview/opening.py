"""Starting an interview, or taking one up where its store left off, on the table as it is now."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from relcon_dask import driver, migrations
from relcon_dask.answers import Answers
from relcon_dask.answers.journal import CARRIED, Journal, Step
from relcon_dask.answers.matching import matched, refuse_unrelated, unrelated, with_fates
from relcon_dask.explain.growth import Baseline, with_growth
from relcon_dask.interview import segment_numbers
from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.interview import Interview
from relcon_dask.interview.previous import (
    Carried,
    carried,
    latest_segments,
    relocated,
    share_ids,
    with_guesses,
)
from relcon_dask.interview.timeline import Timeline, gathered
from relcon_dask.interview.unfinished import Unfinished
from relcon_dask.interview.workspace import Workspace
from relcon_dask.notes import opening_notes
from relcon_dask.params import Settings
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.stages.metric import read_metric
from relcon_dask.stages.numbering import Before, Earlier, PreviousSegments
from relcon_dask.store import Store
from relcon_dask.tables import Table


def open_interview(
    table: Table,
    parameters: dict[str, Any],
    kinds: list[str],
    by: str | None,
    previous: Run | None,
    adopt: Callable[[Run], Any],
) -> Interview:
    """Nothing in the store changes until its answers are seen to be about this table."""
    store = None if parameters["store"] is None else Store.create(parameters["store"])
    settings, last = Settings.checked(parameters), Run.last_in(store)
    journal = migrations.open_journal(store, table)
    migrations.refuse_stranded(store, journal)
    frozen = read_metric(driver.kept_metric(previous or last, table.encoding, settings))
    brought = None if previous is None else carried(previous, table)
    by_id = last is not None and share_ids(last, table)
    stored = _stored_answers(journal, last, table, by_id)
    new = brought.answers if brought else Answers()
    stored = stored.only(~stored.carried) if brought else stored
    scanned = driver.scan(
        table, Answers.joined([new, stored]), parameters, current_progress(), previous or last
    )
    key, known = scanned.key, scanned.standing.answers
    notes = opening_notes(table, scanned.standing, settings)

    is_other_table = last is not None and last.key != key
    is_first_carry = journal.segments is None or all(
        step.kind != CARRIED for step in journal.written
    )
    _keep_carried(journal, known.only(known.carried), key)
    is_changed = last is not None and not _has_same_rows(last, scanned)
    if is_changed and len(stored):
        opening = "The table is not as it was, and the answers follow their rows."
        known = with_fates(known, [opening])
        current_progress().note(known.notes[-1])
        notes.append(known.notes[-1])
    elif is_changed:
        current_progress().note("The table is not as the store's last run read it.")
    _keep_numbers(journal, scanned, last, brought if is_first_carry else None, by_id=by_id)
    before = brought.before if brought else _before(last, table, is_other_table, by_id)
    followed = previous or (last if is_changed else None)
    baseline = None if followed is None else Baseline.of(followed)
    segments_then = brought.segments if brought else _segments_then(last, is_changed, before)

    def run_with(draft: Draft, steps: int | None) -> Run:
        return driver.apply(
            table,
            scanned.source,
            draft.pooled,
            draft.trained(),
            parameters,
            current_progress(),
            before=before,
            steps=steps,
            followed=segments_then,
            given=notes,
        )

    def finish(draft: Draft, steps: int) -> Any:
        return adopt(with_growth(run_with(draft, steps), baseline))

    timeline = Timeline(journal, known, scanned.standing.shape, key)
    drafter = Drafter(scanned.drawn, table.encoding, table.vectors, parameters, frozen)
    workspace = Workspace(table, settings, timeline, drafter, finish)
    interview = Interview(workspace, by, kinds)
    if store is not None and not _will_do(last, journal, scanned, parameters):
        draft, steps = workspace.current()
        # Only a file could be read again later, to make up for the labels that this run replaces.
        needed = last is not None and last.has_all_labels and table.file is None
        run_with(draft, steps if needed or scanned.drawn.counts.sum() == table.n_rows else None)
    return interview


def _has_same_rows(last: Run, scanned: driver.Scanned) -> bool:
    """Whether it is that run's very table, though only one of them may have been given ids."""
    ids = scanned.table.ids
    same_ids = last.ids is None or ids is None or last.ids.equals(ids)
    return same_ids and last.values_key == scanned.source.fingerprint


def _keep_carried(journal: Journal, answers: Answers, key: str) -> None:
    """In place of any that were carried over before, so that no later run removes them."""
    old = [step for step in journal.steps if step.kind == CARRIED]
    if answers.distinct("step") != [name for step in old for name in step.held]:
        replaces = old[-1].name if old else None
        journal.append(
            Step(journal.next_name(), CARRIED, table=key, replaces=replaces, answers=answers)
        )


def _stored_answers(journal: Journal, last: Run | None, table: Table, by_id: bool) -> Answers:
    """Those of the interview and of the last run's files, with their rows in this table."""
    of_run, ids = (Answers(), None) if last is None else (last.answers, last.ids)
    answers = matched(gathered(journal, of_run), table, by_id or ids is None)
    own = answers.is_in("step", journal.held)
    # Marks and listed names are about no row, so they can't show that this is their table.
    decisive = answers.only(own) if (own & ~answers.about_no_row).any() else answers
    refuse_unrelated(decisive, ids, table, "the store")
    # A run on some other table may have come between two sittings. Its answers are in its files.
    if unrelated(answers.only(~own), ids, table):
        answers = decisive
    files = () if last is None else tuple(set(last.files) - {last.table_file})
    return replace(answers, notes=tuple(journal.notes), files=files)


def _keep_numbers(
    journal: Journal,
    scanned: driver.Scanned,
    last: Run | None,
    brought: Carried | None,
    by_id: bool,
) -> None:
    """Note the numbers that the sampled rows had last month, on the page, or in the last run."""
    rows = scanned.drawn.rows
    if brought is not None:
        earlier = brought.earlier(scanned.drawn)
    elif last is None or (journal.segments or {}).get("table") == scanned.key:
        return
    else:
        every = np.arange(last.n_rows)
        shown = segment_numbers.last_shown(journal, last.key, every)
        if shown is None and "model" not in last:
            return
        earlier = shown or last.numbering(every)
        if last.key != scanned.key:
            earlier = _after_last_steps(last, earlier, scanned, by_id)
    of_sample = replace(earlier, labels=earlier.labels[rows])
    segment_numbers.keep_shown(journal, scanned.key, rows, of_sample)


def _after_last_steps(last: Run, shown: Earlier, scanned: driver.Scanned, by_id: bool) -> Earlier:
    """For the rows of another table. The last steps on the old one may never have been shown."""
    labels, names = shown.labels, shown.names
    if unfinished := Unfinished.of(last):
        labels, names = unfinished.labels, {name: k for k, name in unfinished.names.items()}
    retired = max(shown.retired, int(labels.max()) + 1, max(names.values(), default=-1) + 1)
    earlier = Earlier(relocated(last, labels, scanned.table, by_id), names, retired)
    if not by_id:
        model = unfinished.model if unfinished else last
        earlier = with_guesses(earlier, model, scanned.table, scanned.drawn)
    related = bool(names) or earlier.labels.max() >= 0  # or else the numbers mean nothing here
    return earlier if related else replace(earlier, retired=shown.retired)


def _before(last: Run | None, table: Table, is_other_table: bool, by_id: bool) -> Before | None:
    """A store that follows another goes on comparing its rows with that one's."""
    before = None if last is None else last.before
    if last is None or before is None or not is_other_table:
        return before
    return Before(relocated(last, before.labels, table, by_id), before.sizes) if by_id else None


def _segments_then(
    last: Run | None, is_changed: bool, before: Before | None
) -> PreviousSegments | None:
    """Those that `before` is about; or else, if the table has changed, the last run's."""
    if last is None:
        return None
    return latest_segments(last) if is_changed and before is None else last.previous_segments


def _will_do(
    last: Run | None, journal: Journal, scanned: driver.Scanned, parameters: dict[str, Any]
) -> bool:
    """Whether the store's run has what `Unfinished` needs, should this sitting never finish."""
    key, stored = scanned.key, driver.as_json(parameters | {"store": None})
    if last is None or last.key != key or last.parameters != stored:
        return False
    if last.record["stages"].get("outcomes") != scanned.outcomes_key:
        return False
    elsewhere = [step.answers for step in journal.steps if step.table != key]
    return set(Answers.joined(elsewhere).distinct("step")) <= set(last.answers.distinct("step"))
