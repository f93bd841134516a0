"""What a run takes for usual. It follows from the sample, so a store of any release has it."""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.islands import are_wordless, texts_prevail
from relcon_dask.guided.layout import ITEM, LEVEL, MEASURE
from relcon_dask.guided.outliers import FEWEST_ROWS, Usual, find_usual
from relcon_dask.numerics.rows import unit_rows
from relcon_dask.params import Settings
from relcon_dask.runtime.thread_limits import serial_blas
from relcon_dask.stages.sample import Pool
from relcon_dask.store import Stage
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds.date import Date

_SPARSE_AMOUNTS = 2000
_COMMON = 0.02  # a row whose copies are this share of the table is usual, however far it lies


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
    units = np.where(is_item, encoding.width + encoding.origins, np.arange(encoding.width))
    with serial_blas():
        usual = find_usual(pool.values, pool.island, weights * heeded, units, amounts, cosine)
        common = np.flatnonzero(pool.weights >= max(_COMMON * pool.weights.sum(), FEWEST_ROWS))
        if len(common) and (is_far := usual.remoteness(pool.values[common]) > 1).any():
            usual = usual.including(pool.values[common[is_far]])
    texts = encoding.text_columns(ignored)
    is_needed = texts_prevail(texts, encoding.layout, weights)
    if is_needed and not are_wordless(pool.values, texts).any():
        return replace(usual, texts=texts)
    return usual
