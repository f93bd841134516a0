"""Each plot as a matplotlib figure. Users' text is never read as mathematics or TeX."""

import io
import math
import re
import warnings
from collections.abc import Callable
from typing import TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from relcon_dask.explain.audit import VERDICTS
from relcon_dask.explain.report.facts import NOISE_COLOUR, Facts, colour
from relcon_dask.explain.report.layout import Map, cluster_map, merge_tree
from relcon_dask.explain.report.shortening import shortened
from relcon_dask.wording import percent

T = TypeVar("T")

_INK, _MUTED, _RULE, _ACCENT = "#1c2330", "#667085", "#d9dde4", "#44546f"
_GRID, _ON_BARS = "#eef0f4", "#fefefe"
# Within a page, these follow its theme.
_VARIABLES = {
    _INK: "--ink",
    _MUTED: "--muted",
    _RULE: "--edge",
    _ACCENT: "--accent",
    _GRID: "--rule",
    "#ffffff": "--panel",
}
_VERDICT_COLOURS = "#17a68a", "#d9466f", NOISE_COLOUR
_BARS = 16
_LEGEND = 30  # segments
_HALF_LETTER = 0.009  # of a name on the map, as a share of the dots' width
_MARGINS = {"left": 0.17, "right": 0.95, "bottom": 0.15, "top": 0.97}
_STYLE: dict = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "text.color": _INK,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.edgecolor": _RULE,
    "axes.labelcolor": _MUTED,
    "axes.grid": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": _RULE,
    "ytick.color": _RULE,
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
}


class Plot(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=110)
        return file.getvalue()


def draw(painter: Callable[[T], Figure], subject: T) -> Figure:
    with matplotlib.rc_context(_STYLE):
        return painter(subject)


def as_svg(figure: Figure) -> str:
    """For use within a page. Text stays text, so the browser finds fonts for every script."""
    file = io.StringIO()
    style: dict = {"svg.fonttype": "none", "svg.hashsalt": "relcon", "svg.image_inline": True}
    with matplotlib.rc_context(_STYLE | style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file, format="svg", dpi=170, metadata=metadata)
    svg = file.getvalue()
    svg = re.sub(r'<g id="[\w.]+">', "<g>", svg[svg.index("<svg") :])  # a page's ids are unique
    return re.sub(r'<[^<>]* style="[^"]*"', _themed, svg)


def _themed(tag: re.Match) -> str:
    text = tag.group()
    for shade, variable in _VARIABLES.items():
        text = text.replace(f": {shade}", f": var({variable})")
    return text


def _axes(width: float, height: float, margins: dict | None = None) -> tuple[Figure, Axes]:
    """Fixed margins save half the time of drawing, but don't make room for users' text."""
    figure = Plot((width, height), layout=None if margins else "constrained")
    return figure, figure.subplots(gridspec_kw=margins)


def scatter(placed: Map) -> Figure:
    figure, ax = _axes(6.9, 4.9)
    xy, labels = placed.xy, placed.labels
    size = np.clip(16_000 / len(xy), 6, 34)
    colours = [colour(label) for label in labels]
    ax.scatter(xy[:, 0], xy[:, 1], s=size, c=colours, alpha=0.8, linewidths=0, rasterized=True)
    numbers, counts = np.unique(labels[labels >= 0], return_counts=True)
    unit = np.ptp(xy, axis=0) + 1e-300
    middles, halves = np.empty((0, 2)), np.empty(0)  # of the names that have been placed
    names = dict(zip(placed.names, shortened(list(placed.names.values()), 22), strict=True))
    for number in numbers[np.argsort(-counts, kind="stable")[:_LEGEND]]:
        own = xy[labels == number]
        middle = own[np.abs((own - np.median(own, axis=0)) / unit).sum(axis=1).argmin()]
        if np.ptp(own[:, 1]) < 0.06 * unit[1]:  # the number would hide the dots
            middle = np.array([middle[0], own[:, 1].max() + 0.03 * unit[1]])
        name = names.get(number, str(number))
        half = (2 + len(name)) * _HALF_LETTER
        across, up = (np.abs(middles - middle) / unit).T
        if ((across > half + halves) | (up > 0.06)).all():
            middles, halves = np.vstack([middles, middle]), np.append(halves, half)
            box = {"boxstyle": "round,pad=0.28,rounding_size=0.7", "fc": "w", "ec": colour(number)}
            x, y = middle
            ax.text(x, y, name, ha="center", va="center", weight="bold", bbox=box)
    if not placed.axes:
        ax.set_aspect("equal", "datalim")
        ax.set_axis_off()
    elif len(placed.axes) == 1:
        ax.set(xlabel=placed.axes[0], yticks=[])
        ax.spines["left"].set_visible(False)
    else:
        ax.set(xlabel=placed.axes[0], ylabel=placed.axes[1])
    return figure


def captioned_map(facts: Facts) -> Figure:
    """On its own, with no page to say what it shows."""
    placed = cluster_map(facts.run)
    figure = scatter(placed)
    figure.supxlabel(placed.caption, fontsize=8, color=_MUTED, wrap=True)
    names, labels = facts.short_names(28), facts.sizes.index[:_LEGEND].tolist()
    if facts.n_noise:
        labels.append(-1)
    swatches = [Patch(color=colour(label)) for label in labels]
    legend = figure.legend(
        swatches, [" "] * len(labels), loc="outside right upper", frameon=False, fontsize=7
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(names[label])  # given to the legend, one that starts with "_" is dropped
    figure.set_figwidth(8.6)
    return figure


def _bars(
    ax: Axes, names: list[str], values: list[float], texts: list[str], colours: list[str]
) -> None:
    bars = ax.barh(range(len(names)), values, 0.68, color=colours)
    ax.bar_label(bars, texts, padding=4, color=_MUTED)
    ax.set_yticks(range(len(names)), names, color=_INK)
    ax.set(xticks=[], xlim=(0, 1.3 * max(values, default=1) or 1))
    ax.set_ylim(max(len(names), 7) - 0.4, -0.6)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def sizes(facts: Facts) -> Figure:
    figure, ax = _axes(3.7, 4.9)
    if len(facts.sizes) > _BARS:
        ranks = np.arange(len(facts.sizes)) + 1
        ax.hlines(ranks, 0, facts.sizes, [colour(i) for i in facts.sizes.index], lw=200 / ranks[-1])
        ax.set(xlabel="rows", ylabel="segments, the largest first", xlim=0)
        ax.set_ylim(ranks[-1] + 1, 0)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.locator_params(nbins=4, integer=True)
        return figure
    rows = dict(facts.sizes.items())
    if facts.n_noise:
        rows[-1] = facts.n_noise
    short = facts.short_names(22)
    names = [short[number] for number in rows]
    texts = [f"{size:,}" for size in rows.values()]
    _bars(ax, names, list(rows.values()), texts, [colour(number) for number in rows])
    return figure


def profiles(facts: Facts) -> Figure:
    """The twelve largest segments, as the page's cards show them."""
    segments, titles = facts.segments[:12], facts.short_names(36)
    across = int(np.clip(len(segments), 1, 3))
    down = max(1, math.ceil(len(segments) / across))
    figure = Plot((4.2 * across, 2.1 * down), layout="constrained")
    for place, segment in enumerate(segments, 1):
        ax, traits = figure.add_subplot(down, across, place), segment.traits
        ax.barh(range(len(traits)), [t.separation for t in traits], color=colour(segment.number))
        columns = shortened([trait.column for trait in traits], 28)
        names = [
            f"{column}{': ' if t.band else ''}{t.band}\n{t.inside}, others {t.outside}"
            for column, t in zip(columns, traits, strict=True)
        ]
        ax.set_yticks(range(len(traits)), names, color=_INK, fontsize=7.5)
        ax.set_xticks([-1, 0, 1], ["lower", "", "higher"])
        ax.set(xlim=(-1, 1), ylim=(4.6, -0.6))
        if traits:
            ax.axvline(0, color=_RULE, linewidth=1)
        else:
            ax.text(0, 2, "No column is clearly higher or lower.", ha="center", color=_MUTED)
        ax.set_title(titles[segment.number], weight="bold", fontsize=10)
    return figure


def weights(facts: Facts) -> Figure:
    figure, ax = _axes(5.3, 3.7)
    count = min(_BARS, max(1, (facts.weights >= 0.001).sum()))
    if len(facts.weights) == count + 1:  # the last one may as well be named
        count += 1
    top, rest = facts.weights.iloc[:count], facts.weights.iloc[count:]
    names, shares = shortened(list(top.index), 30), list(top)
    if len(rest):
        names, shares = [*names, f"{len(rest):,} other columns"], [*shares, rest.sum()]
    texts = [percent(round(share, 6)) for share in shares]
    _bars(ax, names, shares, texts, [_ACCENT] * count + [NOISE_COLOUR])
    return figure


def tree(facts: Facts) -> Figure:
    placed = merge_tree(facts.run)
    count = len(placed.rows)
    figure, margins = Plot((5.3, 3.7)), {"left": 0.1, "right": 0.94, "top": 0.98, "hspace": 0.05}
    ax, below = figure.subplots(2, sharex=True, height_ratios=[5, 1], gridspec_kw=margins)
    for x, level, parent_x, parent_level, cluster in placed.branches:
        ax.plot([x, x, parent_x], [level, parent_level, parent_level], color=colour(cluster))
    if placed.cut <= count:
        ax.axhline(placed.cut, color=_INK, linestyle=(0, (4, 3)), linewidth=0.8)
        ax.text(1.015, placed.cut, "cut", va="center", transform=ax.get_yaxis_transform())
    else:
        below.set_xlabel(f"The cut, at {placed.cut:,} segments, is further down.")
    ax.set(ylim=(count + 0.5, 0.5), ylabel="segments")
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.tick_params(bottom=False)
    below.bar(range(count), placed.rows, color=[colour(number) for number in placed.clusters])
    below.set(yticks=[], ylabel="rows", xlim=(-1, count))
    names = [str(number) if number >= 0 and count <= 24 else "" for number in placed.clusters]
    below.set_xticks(range(count), names, fontsize=7.5)
    below.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)
    below.spines["left"].set_visible(False)
    return figure


def spectrum(facts: Facts) -> Figure:
    figure, ax = _axes(5.3, 2.9, _MARGINS)
    values = facts.run["eigenpairs"]["values"].read().round(9)
    ax.plot(np.arange(len(values)) + 1, values, "o-", color=_ACCENT, markersize=4, linewidth=1)
    ax.set(xlabel="eigenpair", ylabel="eigenvalue λ")
    if len(values) and values.min() == 1:
        ax.set_ylim(0, 1.05)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", color=_GRID)
    return figure


def density(facts: Facts) -> Figure:
    figure, ax = _axes(5.3, 2.9, _MARGINS)
    factors = facts.run["density"]["ndf"].read()[facts.run.point_of_row].clip(0, 2.95)
    counts, edges = np.histogram(factors + 1e-9, np.arange(31) / 10)
    colours = [_ACCENT if edge >= 1 else NOISE_COLOUR for edge in edges[:-1]]
    ax.bar(edges[:-1], counts / counts.sum(), 0.09, align="edge", color=colours)
    ax.set(xlabel="density factor", ylabel="rows")
    ax.set_xticks([0, 1, 2, 3], ["0", "1", "2", "3 or more"])
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return figure


def audit(facts: Facts) -> Figure:
    lines = facts.peoples_audit
    kinds = lines[lines["verdict"].isin(VERDICTS)].groupby("kind", sort=False)["verdict"]
    figure, ax = _axes(10.8, 0.55 + 0.36 * max(kinds.ngroups, 1))
    for line, (kind, verdicts) in enumerate(kinds):
        counts = np.array([(verdicts == verdict).sum() for verdict in VERDICTS])
        shares = counts / counts.sum()
        bars = ax.barh(line, shares, 0.75, shares.cumsum() - shares, color=_VERDICT_COLOURS)
        texts = [f"{n:,}" if share > 0.04 else "" for n, share in zip(counts, shares, strict=True)]
        ax.bar_label(bars, texts, label_type="center", color=_ON_BARS, weight="bold")
        ax.text(-0.01, line, str(kind), ha="right", va="center")
        if not line:
            figure.legend(bars, VERDICTS, loc="outside lower right", ncols=3, frameon=False)
    if not kinds.ngroups:
        ax.text(0.5, 0.5, "This run had no answers by people.", ha="center", color=_MUTED)
    ax.set_xlim(0, 1)
    ax.invert_yaxis()
    ax.set_axis_off()
    return figure


PAINTERS: dict[str, Callable[[Facts], Figure]] = {
    "map": captioned_map,
    "sizes": sizes,
    "profiles": profiles,
    "weights": weights,
    "tree": tree,
    "spectrum": spectrum,
    "density": density,
    "audit": audit,
}
