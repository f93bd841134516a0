"""How a run's segments differ from those of the previous run that it followed."""

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.notes import growth_notes, rows_in_common
from relcon_dask.results import Run
from relcon_dask.stages.numbering import NEW_ROW, PreviousSegments
from relcon_dask.wording import count, few, percent, quoted, unused_name

_SPLIT = 0.2  # of a segment's remaining rows; a smaller flow is a move
_NOTABLE = 0.02  # of a segment's rows; a smaller flow is left out of its summary
_SHOWN = 8


def changes(run: Run) -> pd.DataFrame:
    """One line per flow of rows: before, after, rows and change.

    The change is "stayed", "moved", "split" (a fifth or more of a segment went to a new one),
    "merged" (most of a segment that is no more went to another), "joined" or "left" (the table).
    """
    if (earlier := run.before) is None:
        raise InputError(
            "This run did not follow another whose rows it can be compared with. Fit with"
            " previous=. Both tables need the same ids, which id_column can name, and all rows of"
            " the previous one a label: if that is an interview, finish it first."
        )
    before, sizes = earlier.labels, earlier.sizes
    pairs = pd.DataFrame({"before": before, "after": run.labels})
    flows = pairs.value_counts(sort=False).sort_index().reset_index(name="rows")
    old, new = flows["before"], flows["after"]
    share = flows["rows"] / flows.groupby("before")["rows"].transform("sum")
    flows["change"] = np.select(
        [
            old == NEW_ROW,
            old == new,
            (old >= 0) & (new >= len(sizes)) & (share >= _SPLIT),
            (old >= 0) & (new >= 0) & ~old.isin(new) & (share > 0.5),
        ],
        ["joined", "stayed", "split", "merged"],
        "moved",
    )
    gone = sizes - np.bincount(before[before >= 0], minlength=len(sizes))
    left = {"before": np.flatnonzero(gone), "after": NEW_ROW, "rows": gone[gone > 0]}
    flows = pd.concat([flows, pd.DataFrame(left).assign(change="left")], ignore_index=True)
    for side in "before", "after":
        flows[side] = flows[side].astype("Int64").mask(flows[side] == NEW_ROW)
    return flows


def flows_of(run: Run) -> pd.DataFrame | None:
    """Its `changes`, if its rows can be compared with those of a previous run."""
    return None if run.before is None else changes(run)


def describe_changes(run: Run, flows: pd.DataFrame | None) -> list[str]:
    """What has grown, and then the gist of its `flows`, a sentence a line. A first run has none."""
    if run.later_journal() is None:
        lines = list(run.record.get("growth", []))
    else:  # the segments may have changed since
        lines = growth_notes(run, rows_in_common(run))
    if flows is not None:
        lines += _describe_flows(run, flows)
    if (sizes := _sizes_before(run)) is not None:
        before, after = set(np.flatnonzero(sizes).tolist()), run.names_in_use.keys() - {-1}
        for title, numbers in ("New segments", after - before), ("Segments gone", before - after):
            if numbers:
                lines.append(f"{title}: {few([_name(run, k) for k in sorted(numbers)], _SHOWN)}.")
    return lines


def _sizes_before(run: Run) -> np.ndarray | None:
    if run.previous_segments is not None:
        return np.array(run.previous_segments.sizes)
    return None if run.before is None else run.before.sizes


def _describe_flows(run: Run, flows: pd.DataFrame) -> list[str]:
    rows = flows.groupby("change")["rows"].sum()
    joined, left, stayed = (rows.get(change, 0) for change in ("joined", "left", "stayed"))
    remained = rows.sum() - joined - left
    lines = [
        f"Since the previous run, {count(joined, 'row')} joined and {left:,} left its segments."
        f" Of the other {remained:,}, {stayed:,} ({stayed / max(remained, 1):.1%}) keep their"
        " segment."
    ]
    for change in "split", "merged", "moved":
        found = flows[flows["change"] == change].sort_values("rows", ascending=False, kind="stable")
        parts = [
            f"{count(flow.rows, 'row')} from {_name(run, flow.before)} to {_name(run, flow.after)}"
            for flow in found.itertuples()
        ]
        if parts:
            lines.append(f"{change.capitalize()}: {few(parts, _SHOWN)}.")
    return lines


def change_by_segment(
    run: Run, previous: PreviousSegments, flows: pd.DataFrame | None, sizes: pd.Series
) -> pd.DataFrame:
    """For each label of `sizes`: its `previous_rows`, and the `change` in a few words."""
    moves = pd.DataFrame(columns=["before", "after", "rows"])
    if flows is not None:
        flows = flows.sort_values("rows", ascending=False, kind="stable")
        moves = flows[flows["change"].isin(["moved", "split", "merged"])]
    then = dict(enumerate(previous.sizes)) | {-1: max(previous.n_rows - sum(previous.sizes), 0)}
    names, lines = dict(enumerate(previous.names)), []
    for label, rows in sizes.items():
        earlier, was_called = then.get(label, 0), names.get(label)
        parts = [_resizing(rows, run.n_rows, earlier, previous)]
        if earlier and was_called not in (None, run.names_in_use[label]):
            parts.append(f"Was called {_quoted(was_called)}.")
        notable = moves[moves["rows"] >= _NOTABLE * max(rows, earlier)]
        if len(gains := notable[notable["after"] == label]):
            largest = gains.iloc[0]
            parts.append(f"{largest['rows']:,} came from {_name(run, largest['before'])}.")
        if len(losses := notable[notable["before"] == label]):
            largest = losses.iloc[0]
            parts.append(f"{largest['rows']:,} went to {_name(run, largest['after'])}.")
        lines.append((earlier, " ".join(parts)))
    return pd.DataFrame(lines, sizes.index, ["previous_rows", "change"])


def _resizing(rows: int, n_rows: int, earlier: int, previous: PreviousSegments) -> str:
    if not earlier:
        return "New."
    about = "about " if previous.is_estimate else ""
    then, now = percent(earlier / previous.n_rows), percent(rows / n_rows)
    of_all = f", from {then} to {now} of all" if then != now else ""
    if rows == earlier:
        return f"As many as before{of_all}."
    return f"{'Up' if rows > earlier else 'Down'} {about}{abs(rows - earlier):,}{of_all}."


def _name(run: Run, label: int) -> str:
    """As the segment is called now, or if it is gone, as it was called."""
    if label < 0:
        return "no segment"
    names = dict(enumerate(run.previous_segments.names)) if run.previous_segments else {}
    name = run.names_in_use.get(label) or names.get(label)
    return _quoted(name or unused_name(label, run.names_in_use.values()))


def _quoted(name: str) -> str:
    return quoted(name, len(name))  # two long names may differ only at the end
