"""Run one measurement on each labelled set, and print a table."""

import argparse
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pipelines.quality.score import show, show_header
from pipelines.quality.suites import suites

Measure = Callable[[str, np.ndarray, np.ndarray, int], Sequence[float]]  # name, x, y, draw


def tabulate(
    about: str | None,
    measure: Measure,
    columns: list[str],
    default_suites: Sequence[str] = ("shapes", "tables", "other", "intent"),
) -> None:
    """A line for each set, whose rows are shuffled, then the mean."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--data", type=Path, help="a folder of npz files with rows X and classes y")
    parser.add_argument("--sets", nargs="+", help="only the sets of these names")
    parser.add_argument("--draws", type=int, default=1, help="sets of answers per cell")
    args = parser.parse_args()
    known = suites(args.data)
    loaders = {name: load for suite in known.values() for name, load in suite.items()}
    names = args.sets or [name for suite in default_suites for name in known[suite]]
    if unknown := set(names) - set(loaders):
        parser.error(f"no set is called {min(unknown)!r}; choose from {', '.join(loaders)}")
    logging.disable(logging.WARNING)

    show_header(columns)
    lines = []
    for name in names:
        x, y = loaders[name]()
        order = np.random.default_rng(0).permutation(len(y))
        draws = [measure(name, x[order], y[order], draw) for draw in range(args.draws)]
        lines.append(np.mean(draws, axis=0))
        show(name, lines[-1])
    show("ALL", np.mean(lines, axis=0))
