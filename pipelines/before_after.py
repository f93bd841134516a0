"""The README's picture: one generated table, clustered without answers and with simulated ones."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

from pipelines.quality import analyst
from pipelines.quality.measures import ari
from relcon_dask import RelCon
from relcon_dask.analysis.report.facts import colour

ROWS, ANSWERS = 1500, 60


def table(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Three spiral arms in two columns, and four unrelated, starker groups in four more."""
    arm, along = rng.integers(3, size=ROWS), np.sqrt(rng.uniform(0.05, 1, ROWS))
    angle = 2 * np.pi * (arm / 3 + 0.55 * along)
    spiral = along[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    unrelated = make_blobs(ROWS, 4, centers=4, center_box=(-6, 6), random_state=0)[0]
    return np.c_[spiral + rng.normal(0, 0.035, spiral.shape), unrelated], arm + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="docs/images/before-after.png")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    x, wanted = table(rng)
    answers = {
        "No answers": None,
        f"{ANSWERS} simulated answers": analyst.clean(x, wanted, rng, ANSWERS),
    }

    figure = Figure(figsize=(8.4, 4.5), layout="constrained")
    for ax, (title, triplets) in zip(figure.subplots(1, 2), answers.items(), strict=True):
        model = RelCon().fit(x, triplets=triplets)
        result = f"{model.n_clusters_} clusters, ARI {ari(wanted, model.labels_):.2f}"
        ax.scatter(*x[:, :2].T, s=11, c=[colour(label) for label in model.labels_], linewidths=0)
        ax.set_title(title, weight="bold", pad=20)
        ax.text(0.5, 1.01, result, ha="center", color="#667085", transform=ax.transAxes)
        ax.set_aspect("equal")
        ax.set_axis_off()
        print(f"{title}: {result}")
    note = (
        "Two of the table's six columns. The other four hold a starker grouping that is not wanted."
    )
    figure.supxlabel(note, color="#667085", fontsize=9.5)
    figure.savefig(args.out, dpi=100)


if __name__ == "__main__":
    main()
