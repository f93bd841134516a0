"""What the answers say for each column, and which columns are worth a closer look."""

import numpy as np
from scipy import sparse

from relcon_dask.numerics.guided.likelihood import answer_weights
from relcon_dask.numerics.guided.metric import dense_columns
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

MAX_COLUMNS = 2000  # the most columns that are ever made dense


def column_evidence(values: np.ndarray, answers: Answers) -> np.ndarray:
    """Per column, a z-score of how much closer rows said to be alike are than unlike ones."""

    def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(values[first] - values[second])

    a, b, c = answers.triplets.T
    margins = [(apart(a, c) + apart(b, c)) / 2 - apart(a, b)]
    if len(answers.must_link) or len(answers.cannot_link):
        usual = apart(*np.random.default_rng(0).integers(len(values), size=(2, 1000))).mean(axis=0)
        margins += [usual - apart(*answers.must_link.T), apart(*answers.cannot_link.T) - usual]
    margin = np.vstack(margins) * answer_weights(answers)[:, None]
    noise = margin.std(axis=0) + 0.1 * np.abs(margin).mean(axis=0) + 1e-30
    return margin.mean(axis=0) / noise * np.sqrt(len(margin))


def pooled(z: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each column's z-score, pooled with those of the columns that it is correlated with.

    The columns that carry one grouping go together, so a few answers can single them out as a
    block where no one of them stands out. Two scores are about as correlated as r² of the columns.
    """
    unit = values / (np.linalg.norm(values, axis=0) + 1e-30)
    shared = (unit.T @ unit) ** 2
    say = np.sqrt(np.maximum(shared - 2.5 * np.log(len(z)) / len(values), 0, dtype=np.float32))
    np.fill_diagonal(say, 0)
    np.fill_diagonal(say, say.max(axis=1) + 1e-3)
    return say @ z / np.sqrt(((say @ shared) * say).sum(axis=1) + 1e-30)


def screen(rows: Rows, answers: Answers) -> np.ndarray:
    """The columns that vary; of too many, those the answers speak for and those that vary most."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    if sparse.issparse(rows):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    columns = np.flatnonzero(high > low)
    if len(columns) <= MAX_COLUMNS:
        return columns if len(columns) else np.zeros(1, np.int64)
    # Only a column that several rows use can describe a cluster.
    if not isinstance(rows, np.ndarray):
        used = np.bincount(rows.indices[rows.data != 0], minlength=rows.shape[1])[columns]
        columns = columns[used >= min(3, np.sort(used)[-MAX_COLUMNS])]
        rows = rows.tocsc()
    spread, evidence = [], []
    for part in np.array_split(columns, len(columns) // 500):
        values = dense_columns(rows, part)
        spread.append(values.std(axis=0))
        if len(answers.rows()):
            evidence.append(column_evidence(values, answers))
    priority = np.concatenate(spread)
    if evidence:
        priority[np.argsort(-np.concatenate(evidence), kind="stable")[: MAX_COLUMNS // 2]] = np.inf
    return np.sort(columns[np.argsort(-priority, kind="stable")[:MAX_COLUMNS]])
