"""The next questions, as a sheet to fill in and feed back."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from relcon_dask.analysis.profiles import telling_columns
from relcon_dask.errors import InputError
from relcon_dask.inputs.options import find_columns
from relcon_dask.numerics import questions
from relcon_dask.numerics.committee import convene
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.results import Run
from relcon_dask.stages.records import read_record

MOST = 1000


def suggest(run: Run, n: int, show: Sequence[str] | str | None = None) -> pd.DataFrame:
    """A line per question: a, b, c, a blank `odd`, then "age (a)", "age (b)", "age (c)", ..."""
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= MOST:
        raise InputError(f"n must be a whole number from 1 to {MOST:,}, not {n!r}.")
    encoding = run.encoding
    if show is None:
        shown = telling_columns(run)
    else:
        shown = find_columns(show, encoding.columns, encoding.named, "The table as clustered")
    rows, values = run.sample()
    if len(rows) < 3:
        raise InputError(f"A question needs 3 different rows, and the table has {len(rows)}.")
    # In any fixed order, a row's place in the question would hint at the answer.
    chosen = np.random.default_rng(0).permuted(_choose(run, rows, values, n), axis=1)
    cells = [encoding.decode(values[item]) for item in chosen.T]
    sheet = {letter: run.names(rows[item]) for letter, item in zip("abc", chosen.T, strict=True)}
    sheet["odd"] = pd.Series([""] * len(chosen), dtype=object)
    for name in shown:
        sheet |= {f"{name} ({x})": item[name] for x, item in zip("abc", cells, strict=True)}
    return pd.DataFrame(sheet)


def _choose(run: Run, rows: np.ndarray, values: Rows, n: int) -> np.ndarray:
    """Questions about the sampled rows, by their places in the sample."""
    place = np.full(len(run.labels), -1)
    place[rows] = np.arange(len(rows))
    place[run.answers.rows()] = run["sample"]["answered"].read()
    answers = run.answers.renumbered(place)
    unsure = place[np.array(run.origins.unsure, np.int64).reshape(-1, 3)]
    committee = convene(
        unit_rows(values) if run.settings.metric == "cosine" else values,
        run["sample"]["counts"].read(),
        answers,
        run.labels[rows],
        _fitted_metric(run),
        run.settings.n_clusters,
    )
    asked = np.r_[answers.triplets, unsure[(unsure >= 0).all(axis=1)]]
    return questions.choose(committee, asked, n)


def _fitted_metric(run: Run) -> Metric | None:
    if "metric" not in run:
        return None
    # A metric that a warm start kept may date from before the kind of answers was known.
    return replace(read_record(run["metric"], Metric), kind=run.answer_kind)
