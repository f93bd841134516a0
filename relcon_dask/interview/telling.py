"""Filled-in sheets, as steps of an interview."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.forms import each_source
from relcon_dask.answers.reading import (
    Sheet,
    in_usual_spelling,
    read_sheet,
    with_people_as_first_spelled,
)
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.sheets import with_present_rows
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import INTERVIEW, SKIP, UNCHANGED
from relcon_dask.errors import InputError
from relcon_dask.interview import repeats, review
from relcon_dask.interview.authors import assistants_in, people_in, refuse_namesake
from relcon_dask.interview.recording import Recorder
from relcon_dask.interview.sitting import Sitting
from relcon_dask.interview.workspace import Workspace
from relcon_dask.progress import current_progress
from relcon_dask.stages.data import shape_of
from relcon_dask.tables import Table
from relcon_dask.wording import count, listed, quoted

SHEET = "sheet"  # the kind of step, and what a frame is called


class Told(NamedTuple):
    """What `Interview.tell_sheet` came to, in lines."""

    taken: int = 0
    skipped: int = 0  # with such as "?"
    blank: int = 0
    repeated: int = 0  # that the interview has had already
    left_out: int = 0  # of weight 0, about no row, or about rows that have changed or gone


class ReadSheet(NamedTuple):
    """A sheet's answers about rows that are as it showed them."""

    sheet: Sheet
    answers: Answers
    names: np.ndarray  # as the sheet's own renames, merges and splits leave them


def read_sheets(given: Any, table: Table) -> list[ReadSheet]:
    """It needs no interview, and so can refuse bad input before one is opened."""
    finder, found = RowFinder(table), []
    sources = each_source(given)
    if not sources:
        raise InputError("Give a filled-in sheet: a file, a data frame, or a list of those.")
    for source in sources:
        sheet = read_sheet(source, SHEET, finder)
        answers = sheet.answers
        if not sheet.is_matched:
            answers = with_present_rows(answers, sheet.name, table)
        own = Standing(in_usual_spelling(answers), shape_of(table))
        answers = own.answers.with_columns(sampling=own.sampling)
        is_about_rows = answers.is_in("kind", [*review.ANSWER_WIDTHS, SKIP])
        if n_others := int(np.sum(~is_about_rows)):
            note = (
                f"Left out {count(n_others, 'line')} of {sheet.name}: a sheet tells only answers"
                " about rows, and no marks, lists, renames, merges or splits."
            )
            answers = replace(answers, notes=(*answers.notes, note))
        kept = is_about_rows & (answers.worst_states() == UNCHANGED) & (own.replaced_by < 0)
        found.append(ReadSheet(sheet, answers.only(kept), own.values[kept]))
    return found


def tell_sheets(workspace: Workspace, sitting: Sitting, given: Any, by: str | None) -> Told:
    """A step for each sheet that says anything new. None is taken until all are seen to be good."""
    sheets, counts, steps = read_sheets(given, workspace.table), Counter[str](), []
    seen = [_with_cells(each.answers, workspace.record) for each in sheets]
    with sitting.journal.lock:
        standing = workspace.timeline.latest().standing
        for number, (read, answers) in enumerate(zip(sheets, seen, strict=True)):
            answers = _signed(answers, standing, by, sitting.by)
            news = _news(answers, read.names, standing)
            joined = Answers.joined([standing.answers, news.with_columns(step=f"{SHEET} {number}")])
            after = Standing(joined, standing.shape)
            _refuse_more_names(standing, after, workspace.settings.n_clusters, read.sheet.name)
            standing = after
            taken = int(news.is_in("kind", review.ANSWER_WIDTHS).sum())
            skipped = int(news.is_in("kind", [SKIP]).sum())
            counts.update(
                taken=taken,
                skipped=skipped,
                blank=read.sheet.n_blank,
                repeated=len(answers) - taken - skipped,
                left_out=read.sheet.n_lines - read.sheet.n_blank - len(answers),
            )
            if len(news):
                steps.append((news, f"Took {count(taken, 'answer')} from {read.sheet.name}"))
        for news, words in steps:
            sitting.take_as_given(SHEET, news, sitting.by or _sole_person(news), reply=words)
    for note in dict.fromkeys(note for each in sheets for note in each.answers.notes):
        current_progress().note(note)
    return Told(**counts)


def _with_cells(answers: Answers, record: Recorder) -> Answers:
    if not len(answers):
        return answers
    seen = record.each(answers["rows"][:, None])
    columns = {name: seen.arrow(name) for name in ("ids", "hashes", "tables", "cells")}
    return replace(answers.with_columns(**columns), encodings=seen.encodings)


def _signed(answers: Answers, standing: Standing, by: str | None, own: str | None) -> Answers:
    """With an author for the lines that have none. A person's name goes on no model's lines."""
    authors, is_models = answers["by"].copy(), answers.model_labelled
    is_unsigned = ~answers.has("by")
    authors[is_unsigned & ~is_models] = by or own
    if is_models.all():
        authors[is_unsigned] = by
    known = [*people_in(standing.answers), *filter(None, [own])]
    answers = with_people_as_first_spelled(answers.with_columns(by=authors), known)
    people, assistants = people_in(answers), assistants_in(answers)
    if both := sorted({*people, own} & {*assistants}, key=str):
        raise InputError(
            f"{quoted(both[0])} is a person's name, and is on model-labelled lines too. Give the"
            " assistant a name of its own."
        )
    for name in people + assistants:
        refuse_namesake(standing, name, is_assistant=name in assistants)
    return repeats.with_earlier_authors(answers, standing)


def _sole_person(answers: Answers) -> str | None:
    """Who may undo the step, if the sitting has no name of its own."""
    people = people_in(answers)
    return people[0] if len(people) == 1 else None


def _news(answers: Answers, names: Iterable[str | None], standing: Standing) -> Answers:
    """Those that the interview lacks, in its own words, after any that they withdraw."""
    spellings = Spellings([*standing.names, *standing.successors])
    present = [name and standing.present_name(spellings.of(name)) for name in names]
    is_new, withdrawn = repeats.compared(answers, present, standing)
    withdrawals = review.withdrawals(standing, withdrawn)
    withdrawals = withdrawals.with_columns(source=INTERVIEW, origin=None)
    return Answers.joined([withdrawals, answers.with_columns(value=present).only(is_new)])


def _refuse_more_names(before: Standing, after: Standing, most: int | None, sheet: str) -> None:
    n_names = len(after.names) - len(after.parents)
    if most is not None and n_names > most:
        new = [name for name in after.names if name not in before.names]
        raise InputError(
            f"{sheet}: n_clusters is {most}, so there can't be {n_names} names. New here:"
            f" {listed(new)}."
        )
