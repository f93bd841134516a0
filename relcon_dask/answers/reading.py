"""Answers as `RelCon.fit` takes them. Each argument or file goes to the reader of its kind."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.answers import comparisons, forms, mixed, sheets
from relcon_dask.answers.comparisons import LINKS, ODD, ROW_COLUMNS, TRIPLETS
from relcon_dask.answers.examples import example_form, example_tables, read_examples, segment_column
from relcon_dask.answers.folds import Arrival
from relcon_dask.answers.forms import AnswerTable, Column, answer_tables, each_source
from relcon_dask.answers.listing import read_listing
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.row_labels import is_for_each_row, read_row_labels
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import GIVEN, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path, without_secrets
from relcon_dask.tables import Table
from relcon_dask.wording import few, quoted


class Sheet(NamedTuple):
    """A file or a frame of answers, of whatever kinds."""

    name: str
    answers: Answers
    n_lines: int
    n_blank: int  # lines with no reply
    unanswered: tuple[str, ...] = ()  # notes on those, and on others that give no answer
    is_matched: bool = False  # whether its rows have been sought by their hashes
    has_lasting_ids: bool = False  # see `RowFinder.has_lasting_ids`

    @classmethod
    def of(cls, found: AnswerTable, answers: Answers, reply: Column | None = None) -> "Sheet":
        n_blank = 0 if reply is None else int(np.sum(~reply.filled))
        return cls(found.source, answers, len(found.places), n_blank, tuple(found.unanswered))


def read_answers(
    table: Table,
    *,
    triplets: Any = None,
    weights: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    examples: Any = None,
    answers: Any = None,
    segments: Any = None,
    arrival: Arrival | None = None,
) -> Answers:
    """Read answers that name rows of `table`, as `RelCon.fit` takes them."""
    finder = RowFinder(table, arrival)
    parts = [read_listing(segments)]
    read = [read_sheet(source, "answers", finder) for source in each_source(answers)]
    tables = answer_tables(triplets, "triplets", TRIPLETS)
    for found, weight in zip(tables, comparisons.weights_of(weights, tables), strict=False):
        sheet = Sheet.of(found, comparisons.read_triplets(found, "triplets", weight, finder))
        read.append(sheet._replace(has_lasting_ids=finder.has_lasting_ids(found)))
    parts += [_for_a_fit(sheet, table) for sheet in read]
    for argument, source in ("must_link", must_link), ("cannot_link", cannot_link):
        pairs = answer_tables(source, argument, LINKS)
        parts += [comparisons.read_links(found, argument, finder) for found in pairs]
    sources = [triplets, must_link, cannot_link, answers]
    if is_for_each_row(examples, finder):
        parts.append(read_row_labels(examples, finder))
    else:
        parts += [read_examples(found, finder) for found in example_tables(examples, finder)]
        sources.append(examples)
    paths = [each for source in sources for each in each_source(source) if is_path(each)]
    if is_path(segments):
        paths.append(segments)
    files = tuple(without_secrets(Location.of(path).url) for path in paths)
    return in_usual_spelling(
        with_people_as_first_spelled(replace(Answers.joined(parts), files=files))
    )


def with_people_as_first_spelled(answers: Answers, known: Sequence[str] = ()) -> Answers:
    """A name that differs only in case from a `known` or an earlier one is that person's."""
    is_person = ~answers.model_labelled
    people = answers.only(is_person).distinct("by")
    first = {name.casefold(): name for name in reversed([*known, *people])}
    spelled = {name: first[name.casefold()] for name in people if name not in known}
    if all(name == usual for name, usual in spelled.items()):
        return answers
    by = answers["by"].copy()
    by[is_person] = [spelled.get(name, name) for name in by[is_person]]
    return answers.with_columns(by=by)


def _for_a_fit(sheet: Sheet, table: Table) -> Answers:
    answers = replace(sheet.answers, notes=sheet.answers.notes + sheet.unanswered)
    if sheet.is_matched:
        return answers
    if sheet.has_lasting_ids:
        return sheets.noting_changed_rows(answers, table)
    return sheets.with_present_rows(answers, sheet.name, table)


def read_sheet(source: Any, argument: str, finder: RowFinder) -> Sheet:
    """Its headings say what it holds."""
    if isinstance(source, Mapping | pd.Series):
        [found] = example_tables(source, finder)
        return Sheet.of(found, read_examples(found, finder), found.required[1])
    if forms.is_table(source):
        known = mixed.FORM, TRIPLETS, sheets.PAIRS, example_form(finder), sheets.NAMES
        found = forms.read_table(source, argument, lambda row: any(f.fits(row) for f in known))
        if sheet := _by_headings(found, argument, finder):
            return sheet._replace(has_lasting_ids=finder.has_lasting_ids(found))
    name = Location.of(source).name if is_path(source) else argument
    raise InputError(
        f"{name}: its headings don't say what kind of answers it holds. Expected kind, a, b, c and"
        " name; or a, b, c and perhaps odd; or a, b and same; or the id (or a) and segment. Rows"
        " with no headings, and plain pairs, go under triplets, must_link, cannot_link or examples."
    )


def _by_headings(found: AnswerTable, argument: str, finder: RowFinder) -> Sheet | None:
    header, named = [column.heading for column in found.others], example_form(finder)
    if mixed.FORM.fits(header):
        answers = mixed.read_mixed(
            forms.in_form(found, mixed.FORM), comparisons.own_weights(found), finder
        )
        return Sheet.of(found, answers)._replace(is_matched=True)
    comparisons.refuse_several_kinds(found)
    if TRIPLETS.fits(header):
        weight = comparisons.own_weights(found)
        answers = comparisons.read_triplets(
            forms.in_form(found, TRIPLETS), argument, weight, finder
        )
        return Sheet.of(found, answers, found.find(*ODD))
    if sheets.PAIRS.fits(header):
        answers = sheets.read_pairs(forms.in_form(found, sheets.PAIRS), finder)
        return Sheet.of(found, answers, found.find("same"))
    # The user's own table may have columns a and segment, beside the one that names its rows.
    has_other_rows = named.fits(header) or found.find(*ROW_COLUMNS[1])
    if sheets.NAMES.fits(header) and (found.find("hashes") or not has_other_rows):
        answers = sheets.read_names(forms.in_form(found, sheets.NAMES), finder)
        return Sheet.of(found, answers, found.find("segment"))
    if named.fits(header):
        found = forms.in_form(found, named)
        return Sheet.of(found, read_examples(found, finder), segment_column(found))
    return None


def in_usual_spelling(answers: Answers) -> Answers:
    """Names that were typed into a file are one if `Spellings` says so.

    They are spelled as any answer has them that was not typed in, such as last month's.
    """
    values = answers["value"].copy()
    typed = answers.is_in("kind", ["example"]) & answers.is_in("step", [GIVEN])
    known = answers.only(~typed & ~answers.about_columns).distinct("value")
    names = [name for name, _ in Counter(values[typed]).most_common() if name not in known]
    spellings = Spellings(known)
    meant = {name: spellings.of(name) for name in names}
    others = [f"{quoted(name)} as {quoted(same)}" for name, same in meant.items() if name != same]
    values[typed] = [meant.get(name, name) for name in values[typed]]
    notes = [f"In the examples, read {few(others, 3)}."] if others else []
    return replace(answers.with_columns(value=values), notes=(*answers.notes, *notes))
