"""A study's curves as one picture."""

import textwrap
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pipelines.studies.study import Study

_PANELS = {
    "ari": "ARI",
    "nmi": "NMI",
    "agreement": "Agreement with held-out triplets",
    "seconds": "CPU seconds a fit",
}
_COLOURS = ["#2f6fde", "#8a8f98", "#e8792b", "#1b9e77", "#9156c9", "#d6456b", "#a58a1c", "#22a6c4"]


def plot_curves(study: Study, curves: pd.DataFrame, path: Path) -> None:
    """Bars are one standard deviation over repeats. Lines that needed the labels are dotted."""
    panels = {key: title for key, title in _PANELS.items() if curves[key].notna().any()}
    places = {x: i for i, x in enumerate(curves["x"].unique())}
    colours = {grid: _COLOURS[i % len(_COLOURS)] for i, grid in enumerate(curves["grid"].unique())}
    figure = Figure(figsize=(max(3 * len(panels), 8), 3.9), layout="constrained")
    axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for ax, (key, title) in zip(axes, panels.items(), strict=True):
        for number, (name, line) in enumerate(curves.groupby("line", sort=False)):
            at = line["x"].map(places) + (0 if study.x else number)
            ax.errorbar(
                at,
                line[key],
                line[f"{key}_sd"].fillna(0),
                label=name,
                color=colours[line["grid"].iloc[0]],
                linestyle=":" if str(name).endswith("on the labels") else "-",
                marker="x" if str(name).endswith("on the labels") else "o",
                markersize=4,
                elinewidth=1,
            )
        ticks = [textwrap.fill(x.replace("_", " "), 9, break_long_words=False) for x in places]
        ax.set_xticks(list(places.values()), ticks, parse_math=False)
        ax.set_title(title, loc="left", fontsize=10)
        ax.set(xlabel=study.x, ylim=(0, None if key == "seconds" else 1))
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", color="#e6e8ec")
        ax.tick_params(labelsize=8.5)
    handles, names = axes[0].get_legend_handles_labels()
    legend = figure.legend(
        handles, names, loc="outside lower center", ncols=min(4, len(names)), frameon=False
    )
    for text in legend.get_texts():
        text.set(parse_math=False, fontsize=8.5)
    figure.suptitle(study.title or study.path.stem, weight="bold", parse_math=False)
    figure.savefig(path, dpi=100)
