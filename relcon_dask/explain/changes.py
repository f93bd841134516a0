"""How a run's clusters differ from those of the previous run that it followed."""

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.notes import growth_notes, rows_in_common
from relcon_dask.results import Run
from relcon_dask.stages.numbering import NEW_ROW
from relcon_dask.wording import count, few

_SPLIT = 0.2  # of a cluster's remaining rows; a smaller flow is a move
_SHOWN = 8


def changes(run: Run) -> pd.DataFrame:
    """One line per flow of rows: before, after, rows and change.

    The change is "stayed", "moved", "split" (a fifth or more of a cluster went to a new one),
    "merged" (most of a cluster that is no more went to another), "joined" or "left" (the table).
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


def describe_changes(run: Run) -> list[str]:
    """What has grown, and then the gist of `changes`, a sentence a line. A first run has none."""
    flows = [] if run.before is None else _describe_flows(changes(run))
    if run.later_journal() is None:
        return run.record.get("growth", []) + flows
    return growth_notes(run, rows_in_common(run)) + flows  # the segments may have changed since


def _describe_flows(flows: pd.DataFrame) -> list[str]:
    rows = flows.groupby("change")["rows"].sum()
    joined, left, stayed = (rows.get(change, 0) for change in ("joined", "left", "stayed"))
    remained = rows.sum() - joined - left
    lines = [
        f"Since the previous run, {count(joined, 'row')} joined and {left:,} left its clusters."
        f" Of the other {remained:,}, {stayed:,} ({stayed / max(remained, 1):.1%}) keep their"
        " number."
    ]
    for change in "split", "merged", "moved":
        found = flows[flows["change"] == change].sort_values("rows", ascending=False, kind="stable")
        if len(found):
            parts = [
                f"{count(f.rows, 'row')} from {f.before} to {f.after}" for f in found.itertuples()
            ]
            lines.append(f"{change.capitalize()}: {few(parts, _SHOWN)}.")
    before, after = (set(flows[side].dropna()) - {-1} for side in ("before", "after"))
    for title, numbers in ("New clusters", after - before), ("Clusters gone", before - after):
        if numbers:
            lines.append(f"{title}: {few(sorted(numbers), _SHOWN)}.")
    return lines
