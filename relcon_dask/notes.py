"""What a run tells the user about their input, answers and settings, and about its result."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.answers.table import INTERVIEW
from relcon_dask.errors import StoreError
from relcon_dask.numerics.contradictions import conflicts
from relcon_dask.numerics.growth import EarlierRows, fast_growth, remaining_rows
from relcon_dask.params import Settings
from relcon_dask.results import Run
from relcon_dask.stages.numbering import NEW_ROW
from relcon_dask.tables import Table
from relcon_dask.wording import count, few, listed, percent, quoted

_COORDINATES = 3  # columns
_DOMINANT = 0.9  # of the distance
_GROWING = 8  # segments that are pointed out


def opening_notes(table: Table, standing: Standing, settings: Settings) -> list[str]:
    own = _unused(settings, standing) + _contradiction_note(standing, settings)
    own += _marks_passed_over(standing, table)
    return [*table.notes, *standing.answers.notes, *own, *_given_twice(standing)]


def result_notes(run: Run) -> list[str]:
    return _dominant_column(run) + _empty_names(run)


def _empty_names(run: Run) -> list[str]:
    if not (run.given_names and run.has_all_labels):
        return []
    taken = {*run.names_in_use.values(), *run.standing.parents}
    if empty := [name for name in run.standing.descriptions if name not in taken]:
        return [f"Listed, but with no rows until an answer gives them one: {listed(empty)}."]
    return []


def _dominant_column(run: Run) -> list[str]:
    """A column in large units can silence the rest. Up to three are taken for coordinates."""
    if not run.is_guided or run.scaling != "given":
        return []
    if len(run.encoding.columns) <= _COORDINATES:
        return []
    weights = run.metric_shares()
    if weights.max() < _DOMINANT:
        return []
    return [
        f"The column {quoted(run.encoding.columns[weights.argmax()])} makes up"
        f" {weights.max():.0%} of the distance between rows. If that is only down to its units,"
        " set scaling (--scaling) or give more answers."
    ]


def rows_in_common(run: Run) -> EarlierRows | None:
    """The previous run's rows, by where their ids are now. None if it followed no such run."""
    if (before := run.before) is None:
        return None
    remain = before.labels != NEW_ROW
    return remaining_rows(before.labels[remain], run.labels[remain], before.sizes)


def growth_notes(run: Run, earlier: EarlierRows | None) -> list[str]:
    """A sentence for each segment that is new since the previous run, or has grown fast."""
    found = [] if earlier is None else fast_growth(earlier, run.labels)
    notes = []
    for each in found[:_GROWING]:
        name = run.names_in_use[each.cluster]
        heading, then = "A new segment" if each.is_new else "Grown fast", "none"
        if each.rows_before:
            then = f"about {each.rows_before:,} ({percent(each.share_before)})"
        notes.append(
            f"{heading}: {quoted(name, len(name))} has {count(each.rows, 'row')}"
            f" ({percent(each.share)} of the table), up from {then} in the previous run."
        )
    if smaller := len(found[_GROWING:]):
        notes.append(f"Also new or grown fast: {count(smaller, 'smaller segment')}.")
    return notes


def replacement_notes(run: Run) -> list[str]:
    """What the store holds that `run`, which is about to replace its last one, lacks."""
    notes = []
    if run.record["steps"]:
        notes.append(
            "This run has only the answers that it was given. Those of the store's interview are"
            " kept, and count again when it goes on."
        )
    try:
        if (last := Run.last_in(run.store)) is None:
            return notes
        if not _same_rows(last, run):
            return [
                *notes,
                "The store's last run was on other rows, and this one replaces it. To keep answers"
                " and segment numbers from one table to the next, give it as previous"
                " (--previous), with a new store.",
            ]
        old, new = last.standing, run.standing
        lost = _lost(old, old.lines, new.rows[new.lines]) + _lost_marks(old, new)
        n_model_labelled = len(_lost(old, old.delegated_lines, new.rows[new.delegated_lines]))
    except StoreError:  # its stages were damaged or pruned
        return notes
    if lost:
        notes.append(
            f"This run lacks {count(len(lost), 'answer')} that the store's last run had, from"
            f" {few(list(dict.fromkeys(lost)), 6)}. If they still hold, run again with them too."
        )
    if n_model_labelled:
        notes.append(
            f"This run lacks {count(n_model_labelled, 'model-labelled answer')} that the store's"
            " last run had."
        )
    return notes


def _lost(old: Standing, lines: np.ndarray, rows_now: np.ndarray) -> list[str]:
    """The source of each of these whose rows have no answer now, unless the interview keeps it."""
    answers, kept = old.answers, set(map(frozenset, rows_now.tolist()))
    lines = lines[(answers.filed | answers.carried)[lines]]
    each = zip(old.rows[lines].tolist(), answers["source"][lines], strict=True)
    return [name for rows, name in each if frozenset(rows) not in kept and name != INTERVIEW]


def _lost_marks(old: Standing, new: Standing) -> list[str]:
    """The file of each mark whose column has none now."""
    lines = [line for line, name in old.column_of.items() if name not in new.marks]
    sources = old.answers["source"]
    return [sources[line] for line in lines if old.stands[line] and sources[line] != INTERVIEW]


def _same_rows(last: Run, run: Run) -> bool:
    if last.key == run.key:
        return True
    if last.ids is not None and run.ids is not None:
        return last.ids.equals(run.ids)
    return last.n_rows == run.n_rows


def _marks_passed_over(standing: Standing, table: Table) -> list[str]:
    notes = []
    if gone := [column for column in standing.marks if column not in table.encoding.spans]:
        notes.append(
            f"Passed over the marks on columns that are gone, or not clustered: {listed(gone)}."
        )
    if standing.ignores_all:
        notes.append('Passed over the marks "ignore", since every clustered column now has one.')
    return notes


def _given_twice(standing: Standing) -> list[str]:
    answers, lines = standing.answers, standing.lines
    if len(answers.arrow("origin").unique()) == len(answers):
        return []
    given = pd.DataFrame(standing.rows[lines])
    given["origin"], given["by"] = answers["origin"][lines], answers["by"][lines]
    files = list(dict.fromkeys(answers["source"][lines][given.duplicated()]))
    return [f"Given more than once: {few(files, 6)}."] if files else []


def contradictions(standing: Standing, settings: Settings) -> Iterator[tuple[int, list[int]]]:
    """Lines of the table of answers, each with others that it cannot hold beside."""
    kinds, rows = standing.evidence.kinds, standing.evidence.rows
    ordered = np.flatnonzero(standing.evidence.ordered)
    must, cannot = (np.flatnonzero(kinds == kind) for kind in ("must link", "cannot link"))
    odd = (kinds[ordered] == "odd one out") | (settings.answer_kind == "odd_one_out")
    lines = standing.lines[np.r_[ordered, must, cannot]]
    for answer, others in conflicts(rows[ordered], odd, rows[must, :2], rows[cannot, :2]):
        yield int(lines[answer]), lines[others].tolist()


def _contradiction_note(standing: Standing, settings: Settings) -> list[str]:
    if (first := next(contradictions(standing, settings), None)) is None:
        return []
    involved = standing.answers["origin"][sorted([first[0], *first[1]])]
    shown = "; ".join(involved[:6]) + ("; ..." if len(involved) > 6 else "")
    return [
        f"Some answers contradict each other, such as these {len(involved)}: {shown}."
        " All were used. The audit lists every contradiction."
    ]


def _unused(settings: Settings, standing: Standing) -> list[str]:
    """Say what the method will ignore. Raising would break sweeps over both methods."""
    ignored = []
    if settings.method == "paper":
        given = {
            "n_clusters": settings.n_clusters is not None,
            "outliers": settings.outliers,
            "warm_start": settings.warm_start,
            "scaling": settings.scaling != "auto",
            "examples": bool(standing.peoples_names - standing.descriptions.keys()),
            "model-labelled answers": len(standing.delegated_lines) > 0,
            "segments": bool(standing.descriptions),
            '"all alike" or "all different"': np.isin(
                standing.evidence.kinds, ["all alike", "all different"]
            ).any(),
            "the marks on columns": bool(standing.marks),
            "the triplets' weights": (standing.evidence.weights != 1).any(),
        }
        ignored = [f'method="paper" does not use {name}.' for name, used in given.items() if used]
    if settings.kernel == "local" and settings.bandwidth is not None:
        ignored.append('kernel="local" does not use bandwidth: each point has its own scale.')
    return ignored
