"""What a run takes for usual. It follows from the sample, so a store of any release has it."""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.islands import are_wordless, texts_prevail
from relcon_dask.guided.layout import ITEM, LEVEL, MEASURE
from relcon_dask.guided.outliers import FEWEST_ROWS, Usual, find_usual
from relcon_dask.numerics.rows import unit_rows
from relcon_dask.params import Settings
from relcon_dask.runtime.thread_limits import serial_blas
from relcon_dask.stages.pool import Pool
from relcon_dask.store import Stage
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds.date import Date

_SPARSE_AMOUNTS = 2000  # of a sparse table's columns, the weightiest so many have a range checked
# The sample has each distinct row once, so one that many rows repeat, as dormant customers do, can
# look like a lone stray. If its copies make up this share of the table, it is usual wherever it is.
_COMMON_SHARE = 0.02


def usual_of(
    pool: Pool, encoding: Encoding, metric: Stage | None, ignored: list[str], settings: Settings
) -> Usual:
    """Columns count as in the `metric`, or else by their spread."""
    pool, cosine = pool.drawn(), settings.metric == "cosine"
    if metric is None:
        rows = unit_rows(pool.values) if cosine else pool.values
        weights = np.ravel((rows * rows).mean(axis=0) - rows.mean(axis=0) ** 2).clip(0)
    else:
        weights = metric["weights"].read().round(15)
    dates = [name for name, kind in encoding.kinds.items() if isinstance(kind, Date)]
    heeded = np.isin(encoding.layout.roles, (MEASURE, LEVEL, ITEM))
    heeded &= encoding.apart_from(ignored + dates)  # later dates are to be expected
    others = [name for name, kind in encoding.kinds.items() if not kind.is_amount]
    amounts = np.flatnonzero(heeded & encoding.apart_from(others) & (not cosine))
    if not isinstance(pool.values, np.ndarray):
        amounts = np.sort(amounts[np.argsort(-weights[amounts], kind="stable")[:_SPARSE_AMOUNTS]])
    is_item = encoding.layout.roles == ITEM
    # The items of one embedding count as one unit, and any other column as a unit of its own.
    units = np.where(is_item, encoding.width + encoding.origins, np.arange(encoding.width))
    with serial_blas():
        usual = find_usual(pool.values, pool.island, weights * heeded, units, amounts, cosine)
        usual = _with_common_rows(usual, pool)
    texts = encoding.text_columns(ignored)
    is_needed = texts_prevail(texts, encoding.layout, weights)
    if is_needed and not are_wordless(pool.values, texts).any():
        return replace(usual, texts=texts)
    return usual


def _with_common_rows(usual: Usual, pool: Pool) -> Usual:
    common = np.flatnonzero(pool.weights >= max(_COMMON_SHARE * pool.weights.sum(), FEWEST_ROWS))
    if not len(common):
        return usual
    far = common[usual.remoteness(pool.values[common]) > 1]
    return usual.including(pool.values[far]) if len(far) else usual
