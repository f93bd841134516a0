"""A scoreboard: some measures, each taken on every set and averaged over draws of the answers."""

import argparse
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from dask.base import tokenize

from pipelines import runner

Suite = dict[str, Callable[[], Any]]  # each set's name, and the function that loads it
Cells = Mapping[str, float]  # by column; a column that does not apply is left out
Measure = Callable[[str, Any, int], Cells]  # takes a set's name, the set, and the draw's number

# These say which cells are wanted, or how they are run. Any other option may change a cell.
_NEUTRAL = {"data", "out", "workers", "suites", "sets", "scenarios", "draws", "json"}


def options(
    about: str | None, scenarios: Collection[str] = (), usual: Collection[str] = (), draws: int = 1
) -> argparse.ArgumentParser:
    parser = runner.options(about, "quality")
    parser.add_argument("--suites", nargs="+", help="only the sets of these suites")
    parser.add_argument("--sets", nargs="+", help="only the sets of these names")
    parser.add_argument(
        "--draws", type=runner.positive, default=draws, help="of the answers (%(default)s)"
    )
    parser.add_argument("--json", type=Path, help="also write every line to this file")
    if scenarios:
        parser.add_argument("--scenarios", nargs="+", choices=list(scenarios))
    parser.set_defaults(board=about, scenarios=list(usual or scenarios))
    return parser


def tabulate(
    args: argparse.Namespace,
    known: dict[str, Suite],
    measures: dict[str, Measure],
    usual: Collection[str] = (),
) -> None:
    """Print each set's line, and the means of each suite and of all. `measures` go by scenario."""
    suites, scenarios = _chosen(known, args, usual), args.scenarios or list(measures)
    settings = {key: value for key, value in vars(args).items() if key not in _NEUTRAL}
    jobs, keys = [], {}
    for name, load in (each for suite in suites.values() for each in suite.items()):
        loaded = load()
        for draw in range(args.draws):
            token = tokenize(settings, name, loaded, draw)
            parts = {f"{token} {each}": measures[each] for each in scenarios}
            jobs.append(runner.Job(partial(_measured, name, loaded, draw), parts))
            keys.setdefault(name, []).extend(parts)
    done = runner.run(jobs, args.workers, args.out)
    table = pd.DataFrame({name: pd.DataFrame(map(done.get, keys[name])).mean() for name in keys})
    table = table.reindex(dict.fromkeys(c for own in keys.values() for k in own for c in done[k]))
    for title, names in {**suites, "all": keys}.items():
        table[title.upper()] = table[list(names)].mean(axis=1)
    runner.show(f"Draws: {args.draws}. A line in capitals is the mean of a suite.", table.T)
    if args.json:
        args.json.write_text(json.dumps({name: dict(table[name].dropna()) for name in table}))


def _measured(name: str, loaded: Any, draw: int, measures: list[Measure]) -> Iterator[Cells]:
    for measure in measures:
        yield {column: float(cell) for column, cell in measure(name, loaded, draw).items()}


def _chosen(
    known: dict[str, Suite], args: argparse.Namespace, usual: Collection[str]
) -> dict[str, Suite]:
    """The suites and sets that the options name, or else the `usual` suites, or else all."""
    sets = [name for suite in known.values() for name in suite]
    for what, given, names in ("suite", args.suites, known), ("set", args.sets, sets):
        if sets and (unknown := set(given or ()) - set(names)):
            raise SystemExit(f"There is no {what} {min(unknown)!r}, only {', '.join(names)}.")
    chosen = {}
    for title in args.suites or (usual if usual and not args.sets else known):
        if names := [name for name in known.get(title, ()) if name in (args.sets or sets)]:
            chosen[title] = {name: known[title][name] for name in names}
    if not chosen:
        raise SystemExit("There is no set to score. Give --data a folder as in docs/data.md.")
    return chosen
