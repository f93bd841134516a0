"""The answers that deserve a second look."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from relcon_dask.answers.table import CHANGED, COMPARISONS
from relcon_dask.explain.audit import OVERRULED, comparison_verdicts
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.review import answer_keys

Doubts = Iterator[tuple[int, np.ndarray]]  # lines, with the labels that the model gives their rows


def doubts(draft: Draft) -> pd.DataFrame:
    """As `Overview.overruled`, but for any ids."""
    standing, names = draft.pooled.standing, np.array(draft.names, object)
    answers = standing.answers
    kinds, origins, keys = answers["kind"], answers["origin"], answer_keys(answers)
    rows, lines = answers.first_three(answers["rows"]), []
    for reason, found in ("changed", _changed(draft, rows)), ("overruled", _doubted(draft)):
        for line, labels in found:
            own = tuple(rows[line][rows[line] >= 0].tolist())
            name, segments = standing.values[line], tuple(names[labels])
            lines.append((kinds[line], origins[line], own, name, segments, reason, keys[line]))
    fields = ["kind", "origin", "rows", "name", "segments", "reason", "answer"]
    return pd.DataFrame(lines, columns=fields, dtype=object)


def _doubted(draft: Draft) -> Doubts:
    """Those about unchanged rows."""
    standing, evidence, used = draft.pooled.standing, draft.pooled.evidence, draft.pooled.used
    labels, likelier = np.append(draft.labels, -1)[evidence.rows], draft.verdicts.fitted.doubted
    compared = np.isin(evidence.kinds, list(COMPARISONS))
    doubted = compared & (comparison_verdicts(evidence.kinds, labels) == OVERRULED)
    doubted |= (evidence.kinds == "example") & (labels[:, 0] != evidence.names)
    labels[likelier >= 0, 0] = likelier[likelier >= 0]
    present = (standing.evidence.rows[used] < standing.shape.n_rows).all(axis=1)
    for i in np.flatnonzero((doubted | (likelier >= 0)) & present):
        line, segment = standing.lines[used[i]], draft.names[labels[i, 0]]
        if compared[i] or not standing.taxonomy.is_within(segment, standing.values[line]):
            yield line, labels[i][labels[i] >= 0]


def _changed(draft: Draft, rows: np.ndarray) -> Doubts:
    """Those whose rows have changed, until those are answered about afresh.

    Those that no longer hold come last, beside the overruled ones.
    """
    standing = draft.pooled.standing
    is_changed = standing.answers.worst_states() == CHANGED
    lines = np.flatnonzero(standing.stands & is_changed & ~standing.answers.model_labelled)
    afresh = set(map(frozenset, standing.evidence.rows.tolist())) if len(lines) else set()
    rows, kinds, names = rows[lines], standing.answers["kind"][lines], standing.values[lines]
    places = draft.pool.places_of_rows(rows.ravel()).reshape(rows.shape)
    labels = np.append(draft.labels, -1)[np.where(rows < 0, -1, places)]
    placed = ((labels >= 0) == (rows >= 0)).all(axis=1)
    failing = np.where(
        np.isin(kinds, list(COMPARISONS)),
        comparison_verdicts(kinds, labels) == OVERRULED,
        np.array(draft.names, object)[labels[:, 0]] != names,
    )
    for i in np.argsort(placed & failing, kind="stable"):
        if frozenset(rows[i].tolist()) not in afresh:
            yield lines[i], labels[i][placed[i] & (labels[i] >= 0)]
