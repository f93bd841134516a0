"""Run study files, and write each one's tables and plot. The same command resumes."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pipelines import runner
from pipelines.studies import summary
from pipelines.studies.datasets import load_datasets
from pipelines.studies.plots import plot_curves
from pipelines.studies.study import Study, read_study
from pipelines.studies.sweep import sweep
from relcon_dask.errors import InputError, RelConError
from relcon_dask.tables import write_sheet


def main(argv: Sequence[str] | None = None) -> None:
    parser = runner.options(__doc__, "studies")
    parser.add_argument("studies", nargs="+", type=Path, metavar="STUDY.toml")
    parser.add_argument("--sets", nargs="+", help="data sets to use in place of the study's")
    args = parser.parse_args(argv)
    try:
        studies = [read_study(path) for path in args.studies]
        studies = [replace(study, datasets=args.sets or study.datasets) for study in studies]
        if len({study.path.stem for study in studies}) < len(studies):
            raise InputError("Two study files have the same name, so they would share a folder.")
        datasets = [load_datasets(study, args.data) for study in studies]
        for study, sets in zip(studies, datasets, strict=True):
            publish(study, sweep(study, sets, args.workers, args.out), args.out / study.path.stem)
    except (RelConError, OSError) as error:
        sys.exit(f"error: {error}")


def publish(study: Study, runs: pd.DataFrame, folder: Path) -> None:
    """Write the tables and the plot, and print the gist."""
    fits = summary.annotated(study, runs)
    curves, ranking = summary.curves(fits), summary.ranking(study, fits)
    quality = summary.ranking_quality(fits)
    tables = {"runs": runs, "curves": curves, "ranking": ranking, "ranking-quality": quality}
    for name, table in tables.items():
        if len(table):
            mixed = {key: "string" for key in table if table[key].dtype == object}
            write_sheet(folder / f"{name}.csv", table.round(4).astype(mixed))
    plot_curves(study, curves, folder / "curves.png")

    if study.table is not None:
        runner.show(
            "Best first, by agreement with held-out triplets", ranking.head(15), index=False
        )
    else:
        cells = curves["ari"].map("{:.2f}".format) + curves["ari_sd"].map(" ± {:.2f}".format)
        wide = curves.assign(ari=cells.str.removesuffix(" ± nan")).pivot_table(
            "ari", "line", "x", aggfunc="first", sort=False, fill_value=""
        )
        runner.show(
            "Mean ARI ± its standard deviation over repeats", wide.reset_index(), index=False
        )
        if len(quality):
            runner.show("ARI of the setting that held-out triplets choose", quality, index=False)
    if failed := runs["error"].notna().sum():
        print(f"{failed:,} fits failed, and count as all noise. runs.csv says why.")
    print(f"Tables and plot: {folder}\n")


if __name__ == "__main__":
    main()
