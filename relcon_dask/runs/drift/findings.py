"""Compare new rows with the fitted ones, and say in a sentence how each column has changed."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypedDict

import numpy as np

from relcon_dask.guided.outliers import FEWEST_ROWS
from relcon_dask.progress import current_progress
from relcon_dask.runs.drift.differences import change_sizes
from relcon_dask.runs.drift.new_values import most_alike, read_new_values, size_of_rise
from relcon_dask.runs.drift.reference import (
    MEDIAN,
    Reference,
    cells_of,
    encoded_cells,
    shares_of,
)
from relcon_dask.runs.drift.sampling import NewRows
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds.category import Category
from relcon_dask.wording import count, listed, percent, quoted

_MOST_FINDINGS = 100  # pandas copies a frame's attrs at every step
_MOST_VALUES = 3
_SENTENCES, _SENTENCES_ON_NEW_VALUES = 3, 6
_UNKNOWN_ROWS = 100  # that a table is taken to have had, if there is no reference


class Finding(TypedDict):
    """Plain values, so that it can be compared, and saved with a frame."""

    column: str
    change: str  # "new values", "blanks", "constant", "share", "values" or "subject"
    size: float  # Cohen's h, from 0.2 to π
    text: str
    new_values: list[str]
    gone_values: list[str]


class _Drift(NamedTuple):
    findings: list[Finding]  # the worst first
    n_columns: int  # that have changed, of which only so many have findings


class _Change(NamedTuple):
    """A share that has changed."""

    size: float
    trait: str  # a field of `Shares`
    fitted: float
    new: float
    place: int = 0  # in `Reference.columns`
    quantile: int = 0


def noted_drift(
    new: NewRows, reference: Callable[[], Reference | None], ignored: list[str]
) -> list[Finding]:
    """The findings, which the user is told of. One row shows nothing, so it needs no reference."""
    if len(new.rows) == 1:
        return []
    drift = _find(reference(), new, ignored)
    if drift.findings:
        current_progress().note(_summary(drift))
    return drift.findings


def _find(reference: Reference | None, new: NewRows, ignored: list[str]) -> _Drift:
    encoding, changes = new.table.encoding, {}
    heeded = _categories(encoding, ignored, reference is not None)
    n_tests = len(heeded)
    if reference is not None:
        if reference.is_filled:
            new = new._replace(values=encoding.fill(new.values))
        n_cuts = np.count_nonzero(np.diff(reference.cuts)) + len(reference.cuts)
        n_tests += int(2 * n_cuts + 2 * len(reference.origins))
        changes = _changes(reference, new, n_tests)
    found = _new_values(reference, new, heeded, changes, n_tests)
    worst = {name: max(own) for name, own in changes.items()}
    if reference is not None:
        others = sorted(worst.keys() - found.keys(), key=lambda name: (-worst[name].size, name))
        found |= {n: _described(reference, new, n, changes[n]) for n in others[:_MOST_FINDINGS]}
    findings = sorted(found.values(), key=lambda each: (-each["size"], each["column"]))
    return _Drift(findings[:_MOST_FINDINGS], len(worst.keys() | found.keys()))


def _categories(encoding: Encoding, ignored: list[str], has_reference: bool) -> dict[str, Category]:
    """Those to look at for new values.

    A model file hides a level of under five rows (`Category.without_rare`). In a small table that
    is no small share, and only a reference tells how small the table was.
    """
    return {
        name: kind
        for name, kind in encoding.kinds.items()
        if isinstance(kind, Category)
        and name not in ignored
        and (has_reference or not any(level.startswith("\0") for level in kind.levels))
    }


def _summary(drift: _Drift) -> str:
    """A few sentences on the worst columns. New values are easily put right, so they get more."""
    renamed = [each for each in drift.findings if each["change"] == "new values"]
    chosen = drift.findings[:_SENTENCES] + renamed[:_SENTENCES_ON_NEW_VALUES]
    sentences = [
        f"The new rows differ from the fitted ones in {count(drift.n_columns, 'column')}, so their"
        " segments may be wrong.",
        *(each["text"] for each in drift.findings if each in chosen),
    ]
    if rest := [each["column"] for each in drift.findings if each not in chosen][:_SENTENCES]:
        n_more = drift.n_columns - (len(sentences) - 1) - len(rest)
        more = f" and {n_more:,} more" if n_more else ""
        sentences.append(f"Also changed: {listed(rest)}{more}.")
    return " ".join(sentences)


def _changes(reference: Reference, new: NewRows, n_tests: int) -> dict[str, list[_Change]]:
    """For each column that has changed, the largest change in each trait of each encoded one."""
    encoding, n_new, origins = new.table.encoding, len(new.rows), reference.origins
    now = shares_of(
        encoding, new.values, np.ones(n_new), reference.columns, reference.cuts, origins
    )
    of_column = origins.searchsorted(encoding.origins[reference.columns])
    every = np.arange(len(origins))
    origin_of = {"below": of_column, "above": of_column, "blank": every, "strange": every}
    had, has = 1 - reference.blank, 1 - now.blank
    changes: dict[str, list[_Change]] = {}
    for trait, own in origin_of.items():
        before, after = (
            getattr(each, trait).astype(np.float64).reshape(len(own), -1 if len(own) else 1)
            for each in (reference, now)
        )
        # A blank's share is of all rows, and any other is of the cells that are not blank.
        among, among_new = (1, 1) if trait == "blank" else (had[own, None], has[own, None])
        least, most = before, before
        if trait == "strange":  # only a rise counts
            least, most = np.zeros_like(before), before + reference.rare[:, None]
        n_fitted, n_cells = reference.n_rows * among, np.rint(n_new * among_new)
        sizes = change_sizes(least, most, n_fitted, after, n_cells, n_tests)
        for place in np.flatnonzero(sizes.any(axis=1)).tolist():
            k = int(sizes[place].argmax())
            change = _Change(
                size=sizes[place, k],
                trait=trait,
                fitted=before[place, k],
                new=after[place, k],
                place=place,
                quantile=k,
            )
            changes.setdefault(encoding.columns[origins[own[place]]], []).append(change)
    return changes


def _new_values(
    reference: Reference | None,
    new: NewRows,
    heeded: dict[str, Category],
    changes: dict[str, list[_Change]],
    n_tests: int,
) -> dict[str, Finding]:
    """The source is read again only for the categories whose encoded cells give cause."""
    encoding, n_new = new.table.encoding, len(new.rows)
    n_fitted = _UNKNOWN_ROWS if reference is None else float(reference.n_rows)
    suspects = {}
    for name, kind in heeded.items():
        cells = encoded_cells(encoding, new.values, name)
        alike = most_alike(kind, cells, blanks_too=reference is None)
        if name in changes or (alike and size_of_rise(kind, n_fitted, alike, n_new, n_tests)):
            suspects[name] = kind
    found = {}
    for name, values in read_new_values(new, list(suspects)).items():
        own, most = changes.get(name, []), max(values.values(), default=0)
        rise = size_of_rise(suspects[name], n_fitted, most, n_new, n_tests)
        gone = _gone(reference, new, name, suspects[name])
        have_risen = any(each.trait == "strange" for each in own)
        # A column that is known to have changed needs no second test to say how.
        have_taken_over = own and gone and most >= FEWEST_ROWS
        if values and (rise or have_risen or have_taken_over):
            size = max([rise, *(each.size for each in own)])
            found[name] = _on_new_values(name, size, values, n_new, gone)
    return found


def _gone(
    reference: Reference | None, new: NewRows, name: str, kind: Category
) -> dict[str, float | None]:
    """The levels that no new row has, and that some should, with their fitted shares if known."""
    encoding = new.table.encoding
    is_present = (encoded_cells(encoding, new.values, name) == 1).any(axis=0)
    absent = [place for place in range(len(kind.levels)) if not is_present[place]]
    if reference is None:
        return dict.fromkeys(kind.levels[place] for place in absent)
    first, blank = encoding.spans[name].start, _blank_share(reference, encoding, name)
    shares = dict(zip(reference.columns.tolist(), reference.above[:, 0].tolist(), strict=True))
    had = {kind.levels[place]: shares.get(first + place, 0) * (1 - blank) for place in absent}
    expected = [level for level in had if had[level] * len(new.rows) >= FEWEST_ROWS]
    return {level: had[level] for level in sorted(expected, key=lambda each: -had[each])}


def _blank_share(reference: Reference, encoding: Encoding, name: str) -> float:
    origin = encoding.origins[encoding.spans[name].start]
    return float(reference.blank[reference.origins.searchsorted(origin)])


def _on_new_values(
    name: str, size: float, values: Counter[str], n_new: int, gone: dict[str, float | None]
) -> Finding:
    common = values.most_common(_MOST_VALUES)
    shown = ", ".join(f"{quoted(value)} ({percent(n / n_new)} of rows)" for value, n in common)
    text = f"{quoted(name)} has {'new values' if len(values) > 1 else 'the new value'} {shown}"
    if n_others := values.total() - sum(n for _, n in common):
        text += f" and {len(values) - len(common):,} more ({percent(n_others / n_new)})"
    if gone:
        each = [
            quoted(level) + (f" ({percent(share)} before)" if share else "")
            for level, share in gone.items()
        ]
        more = f" or {len(each) - _MOST_VALUES:,} more" if len(each) > _MOST_VALUES else ""
        text += f", and no longer has {', '.join(each[:_MOST_VALUES])}{more}"
    finding = _finding(name, "new values", size, text)
    finding["new_values"], finding["gone_values"] = [value for value, _ in common], list(gone)
    return finding


def _described(reference: Reference, new: NewRows, name: str, changes: list[_Change]) -> Finding:
    encoding, worst, column = new.table.encoding, max(changes), quoted(name)
    of_values = [each for each in changes if each.trait in ("below", "above")]
    if worst.trait == "blank":
        change, text = "blanks", f"{column} is blank {_against(worst.new, worst.fitted)}"
    elif worst.trait == "strange":
        change = "new values"
        text = f"{column} has a new or rare value {_against(worst.new, worst.fitted)}"
    elif not encoding.kind(name).is_readable:
        change, things = "subject", "texts" if name in encoding.prose else "embeddings"
        text = f"The {things} in {column} are not on the same mix of subjects as before"
    elif encoding.kind(name).is_share:
        change, text = _on_share(reference, new, name, of_values)
    else:
        change, text = _on_amounts(reference, new, name, of_values)
    return _finding(name, change, worst.size, text)


def _on_share(
    reference: Reference, new: NewRows, name: str, changes: list[_Change]
) -> tuple[str, str]:
    """Of a flag, or of a category's level: one that every row now has, or else the worst."""
    encoding, kind = new.table.encoding, new.table.encoding.kind(name)
    everywhere = [each for each in changes if each.trait == "above" and each.new == 1]
    place = max(everywhere or changes).place
    cells, value = _filled_cells(reference, new, place), "yes"
    is_constant = cells.min() == cells.max()
    if isinstance(kind, Category):
        value = kind.levels[reference.columns[place] - encoding.spans[name].start]
        is_constant = cells.all()
    shares = _against(float(cells.mean()), float(reference.above[place, 0]))
    return "constant" if is_constant else "share", f"{quoted(name)} is {quoted(value)} {shares}"


def _on_amounts(
    reference: Reference, new: NewRows, name: str, changes: list[_Change]
) -> tuple[str, str]:
    """It is plainer to say where the rows have gone than where they have left."""
    change = max([each for each in changes if each.new > each.fitted] or changes)
    cells, cuts = _filled_cells(reference, new, change.place), reference.cuts[change.place]
    show, column = new.table.encoding.kind(name).show, quoted(name)
    before, now = show(cuts[MEDIAN]), show(float(np.median(cells)))
    if cells.min() == cells.max():
        return "constant", f"{column} is always {now}, and its median was {before}"
    side = "under" if change.trait == "below" else "over"
    text = f"{column} is {side} {show(cuts[change.quantile])} {_against(change.new, change.fitted)}"
    if now != before:
        text += f", and its median has gone from {before} to {now}"
    return "values", text


def _filled_cells(reference: Reference, new: NewRows, place: int) -> np.ndarray:
    cells = cells_of(new.table.encoding, new.values, reference.columns[[place]])
    return cells[~np.isnan(cells)]


def _against(new: float, fitted: float) -> str:
    return f"in {percent(new)} of rows, against {percent(fitted)} before"


def _finding(name: str, change: str, size: float, text: str) -> Finding:
    return Finding(
        column=name,
        change=change,
        size=round(float(size), 2),
        text=f"{text}.",
        new_values=[],
        gone_values=[],
    )
