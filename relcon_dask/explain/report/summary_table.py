"""The summary as a manager reads it: the texts of one table, for the report and for the page."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.explain.outcomes import CONFIDENCE, Measure
from relcon_dask.explain.report.facts import Facts, colour
from relcon_dask.explain.report.shortening import shortened, shown
from relcon_dask.tables.kinds.duration import Duration
from relcon_dask.wording import count, few, percent

_SEGMENTS, _MEASURES = 100, 6
_MOSTLY = 0.95  # of a segment's rows; if fewer have an outcome, their number is given


class Cell(NamedTuple):
    text: str
    details: tuple[str, ...] = ()  # lines of small print
    is_figure: bool = False
    is_bold: bool = False
    colour: str | None = None  # of a segment


class SummaryTable(NamedTuple):
    headings: list[Cell]
    lines: list[list[Cell]]
    total: list[Cell]  # the line for all rows
    notes: list[str]  # on how to read it


class _Column(NamedTuple):
    heading: str
    cells: list[Cell]
    total: Cell


def summary_table(facts: Facts) -> SummaryTable:
    every, measures = facts.summary
    segments = every[:_SEGMENTS]
    wanted = [each for each in measures if not each.is_implied]
    headings = shortened([each.heading for each in wanted[:_MEASURES]], 40)
    columns = [
        _names(facts, segments),
        _who(segments, facts.n_rows),
        _sizes(segments, facts.n_rows),
    ]
    for heading, measure in zip(headings, wanted, strict=False):
        columns.append(_outcome(heading, measure, segments))
    if _has_peoples_answers(facts):
        columns.append(_sureness(facts, segments))
    if "change" in segments:
        columns.append(_changes(facts, segments))
    notes = _notes(facts)
    if left := len(every[_SEGMENTS:]):
        notes.append(f"The summary's workbook also has {count(left, 'smaller segment')}.")
    if left := len(wanted[_MEASURES:]):
        notes.append(f"The summary's workbook also has {count(left, 'more outcome')}.")
    return SummaryTable(
        headings=[Cell(each.heading, is_figure=each.total.is_figure) for each in columns],
        lines=[list(line) for line in zip(*(each.cells for each in columns), strict=True)],
        total=[each.total for each in columns],
        notes=notes,
    )


def _notes(facts: Facts) -> list[str]:
    notes, agreement = [], facts.run.agreement
    if facts.summary.measures:
        notes.append(
            f"Outcomes are means or rates over all rows that have a value, with {CONFIDENCE:.0%}"
            " intervals, and played no part in making the segments. ▲ and ▼ say how far above or"
            " below all other rows a segment is, and ≈ that any difference may be chance."
        )
    if not len(facts.run.standing):
        notes.append(
            "No answers steered these segments, so they may not be the ones that you mean."
        )
    notes += _on_model_labelled(facts)
    if not _has_peoples_answers(facts):
        return notes
    notes.append("“How sure” is the mean chance that the analyst would put a row in its segment.")
    if agreement:
        estimate, low, high = map(percent, agreement)
        notes.append(
            f"Checked on random rows, the agreement with the analyst is {estimate}, and likely"
            f" {low} to {high}."
        )
    else:
        notes.append("It is the model's own estimate: too few random rows were named to check it.")
    return notes


def _on_model_labelled(facts: Facts) -> list[str]:
    standing, notes = facts.run.standing, []
    if facts.run.is_guided and (n_answers := len(standing.delegated_lines)):
        notes.append(
            f"Beside {count(len(standing.lines), 'answer')} by people, this run had"
            f" {count(n_answers, 'model-labelled answer')}, which count only as far as people's"
            " bear them out."
        )
    if names := [facts.name(k) for k in facts.model_labelled_names]:
        notes.append(
            f"Model-labelled names, which no person gave: {few(names, 12, '“{}”'.format)}."
        )
    return notes


def _has_peoples_answers(facts: Facts) -> bool:
    """With no answers by people, a strength says nothing of what the analyst would do."""
    standing = facts.run.standing
    return facts.run.is_guided and bool(np.any(standing.stands & ~standing.answers.model_labelled))


def _names(facts: Facts, segments: pd.DataFrame) -> _Column:
    cells = [Cell(facts.name(k), is_bold=True, colour=colour(k)) for k in segments.index]
    return _Column("Segment", cells, Cell("All rows"))


def _who(segments: pd.DataFrame, n_rows: int) -> _Column:
    cells = []
    for line in segments.itertuples():
        texts = [shown(text, 400) for text in (line.description, line.traits) if text]
        if line.cluster < 0:
            texts = ["Rows that fit no segment."]
        elif not texts:
            texts = ["Every row." if line.rows == n_rows else "No single column stands out."]
        cells.append(Cell(texts[0], tuple(texts[1:])))
    return _Column("Who they are", cells, Cell(""))


def _sizes(segments: pd.DataFrame, n_rows: int) -> _Column:
    cells = [_figure(f"{line.rows:,}", percent(line.share)) for line in segments.itertuples()]
    return _Column("Rows", cells, _figure(f"{n_rows:,}"))


def _outcome(heading: str, measure: Measure, segments: pd.DataFrame) -> _Column:
    figures, show = measure.figures.loc[segments.index], _formatter(measure)
    cells = []
    for line, size in zip(figures.itertuples(), segments["rows"], strict=True):
        details = [] if np.isnan(line.low) else [f"{show(line.low)} to {show(line.high)}"]
        gap = show(abs(line.difference)).replace("%", " points")
        if line.difference_low > 0:
            details.append(f"▲ {gap}")
        elif line.difference_high < 0:
            details.append(f"▼ {gap}")
        elif not np.isnan(line.difference_low):
            details.append("≈ the rest")
        if 0 < line.rows < _MOSTLY * size:
            details.append(f"known for {line.rows:,}")
        cells.append(_figure(show(line.mean), *details))
    return _Column(heading, cells, _figure(show(measure.overall)))


def _formatter(measure: Measure) -> Callable[[float], str]:
    """With two digits of a usual figure, or as many as tell the ends of each interval apart."""
    scale, sign = (100, "%") if measure.is_in_percent else (1, "")
    figures = measure.figures
    usual = figures["mean"].abs().mean()
    steps = scale * np.r_[usual / 10, figures["high"] - figures["low"]]
    smallest = steps[steps > 1e-6 * steps[0]].min(initial=1)  # any narrower is rounding
    decimals = int(np.ceil(-np.log10(smallest)))

    def show(value: float) -> str:
        if np.isnan(value):
            return "–"
        if measure.kind == Duration.name:
            return Duration.show(value)
        return f"{scale * value:z,.{decimals}f}{sign}"

    return show


def _sureness(facts: Facts, segments: pd.DataFrame) -> _Column:
    cells = [_figure("–" if np.isnan(each) else percent(each)) for each in segments["strength"]]
    every = facts.summary.segments.dropna(subset="strength")
    overall = percent(np.average(every["strength"], weights=every["rows"])) if len(every) else "–"
    return _Column("How sure", cells, _figure(overall))


def _changes(facts: Facts, segments: pd.DataFrame) -> _Column:
    previous = facts.run.previous_segments
    assert previous is not None
    cells = [Cell(text) for text in segments["change"]]
    return _Column(
        "Since the previous run", cells, Cell(f"It had {count(previous.n_rows, 'row')}.")
    )


def _figure(text: str, *details: str) -> Cell:
    return Cell(text, details, is_figure=True, is_bold=True)
