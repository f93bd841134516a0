"""From the tidy table of fits: curves, the ranking of settings, and how good that ranking is."""

import numpy as np
import pandas as pd

from pipelines.studies.study import Study

MEASURES = ["ari", "nmi", "agreement", "seconds"]


def annotated(study: Study, runs: pd.DataFrame) -> pd.DataFrame:
    """`runs` with each fit's place on the x axis, and its grid's other varying settings as text."""
    first = {trial.grid: trial.values for trial in reversed(study.trials)}
    varying = {
        (t.grid, k) for t in study.trials for k, v in t.values.items() if v != first[t.grid][k]
    }
    settings = [
        ", ".join(
            f"{k}={v}" for k, v in t.values.items() if k != study.x and (t.grid, k) in varying
        )
        for t in study.trials
    ]
    places = [str(trial.values[study.x]) if study.x else "" for trial in study.trials]
    times = len(runs) // len(study.trials)
    return runs.assign(x=places * times, settings=settings * times)


def curves(runs: pd.DataFrame) -> pd.DataFrame:
    """For each line and x: the mean over data sets and repeats, and its spread over repeats.

    A grid with several settings at each x gives two lines: for each data set and repeat, the
    setting with the best ARI, which no user can know, and the one that agrees best with the
    held-out triplets. Time is a median, since a process's first fit loads compiled code.
    """
    lines = []
    for name, grid in runs.groupby("grid", sort=False):
        if grid["settings"].nunique() == 1:
            lines.append(grid.assign(line=name))
            continue
        if grid["ari"].notna().any():
            lines.append(_best(grid, "ari").assign(line=f"{name}, tuned on the labels"))
        lines.append(_best(grid, "agreement").assign(line=f"{name}, chosen by held-out triplets"))
    rules = dict.fromkeys([*MEASURES, "clusters"], "mean") | {"seconds": "median"}
    repeats = pd.concat(lines).groupby(["line", "grid", "x", "repeat"], sort=False).agg(rules)
    points = repeats.groupby(["line", "grid", "x"], sort=False)
    return points.mean().join(points[MEASURES].std().add_suffix("_sd")).reset_index()


def _best(grid: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Of settings that tie, the first in the grid."""
    return grid.loc[grid.groupby(["dataset", "x", "repeat"], sort=False)[measure].idxmax()]


def ranking(study: Study, runs: pd.DataFrame) -> pd.DataFrame:
    """Each data set's settings, best first by agreement with held-out triplets. Uses no labels.

    Only fits that were given the same answers are ranked against each other.
    """
    same = ["dataset", *(key for key in ("asks", "answers", "wrong") if key in runs)]
    if study.x and study.x not in same:
        both = f"{study.x}=" + runs["x"] + ", " + runs["settings"]
        runs = runs.assign(settings=both.str.removesuffix(", "))
    table = (
        runs.groupby([*same, "grid", "settings"], sort=False, dropna=False)
        .agg(
            agreement=("agreement", "mean"),
            standard_error=("agreement", "sem"),
            clusters=("clusters", "median"),
            noise=("noise", "mean"),
        )
        .reset_index()
    )
    ranks = table.groupby(same, dropna=False)["agreement"].rank(method="min", ascending=False)
    table.insert(len(same), "rank", ranks.astype(int))
    return table.sort_values([*same, "rank"], kind="stable", ignore_index=True)


def ranking_quality(runs: pd.DataFrame) -> pd.DataFrame:
    """For each grid and x, the mean ARI of the setting that held-out triplets choose in a repeat.

    Beside it: that of a random setting, that of the repeat's best, and the median rank
    correlation between agreement and ARI where both vary.
    """

    def judged(fits: pd.DataFrame) -> pd.Series:
        ari, agreement = fits["ari"], fits["agreement"]
        varies = ari.nunique() > 1 and agreement.nunique() > 1
        return pd.Series(
            {
                "settings": len(fits),
                "random": ari.mean(),
                "chosen": ari[agreement.idxmax()],
                "best": ari.max(),
                "spearman": ari.corr(agreement, method="spearman") if varies else np.nan,
            }
        )

    choices = runs[runs["ari"].notna() & (runs["settings"] != "")]
    if choices.empty:
        return pd.DataFrame()
    each = choices.groupby(["grid", "x", "dataset", "repeat"], sort=False)[["ari", "agreement"]]
    rules = dict.fromkeys(["settings", "random", "chosen", "best"], "mean") | {"spearman": "median"}
    return each.apply(judged).groupby(["grid", "x"], sort=False).agg(rules).reset_index()
