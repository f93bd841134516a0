"""What every scoreboard shares: its options, its choice of sets, and its printed table."""

import argparse
import contextlib
import json
import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

Suite = dict[str, Callable[[], Any]]  # each set's name, and the function that loads it
Cells = Mapping[str, float]  # by column; a column that does not apply is left out


def options(about: str | None, draws: int | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="see docs/data.md")
    parser.add_argument("--suites", nargs="+", help="only the sets of these suites")
    parser.add_argument("--sets", nargs="+", help="only the sets of these names")
    parser.add_argument("--json", type=Path, help="also write every line to this file")
    if draws is not None:
        parser.add_argument("--draws", type=int, default=draws, help="sets of answers per cell")
    return parser


def chosen(
    known: dict[str, Suite], args: argparse.Namespace, usual: Collection[str] | None = None
) -> dict[str, Suite]:
    """The suites and sets that the options name, or else the `usual` suites, or else all."""
    if not any(known.values()):
        raise SystemExit("There is no set to score. Give --data a folder as in docs/data.md.")
    sets = [name for suite in known.values() for name in suite]
    for what, given, names in ("suite", args.suites, known), ("set", args.sets, sets):
        if unknown := set(given or ()) - set(names):
            raise SystemExit(f"There is no {what} {min(unknown)!r}, only {', '.join(names)}.")
    titles = args.suites or (known if args.sets or usual is None else usual)
    found = {
        title: {name: load for name, load in known[title].items() if name in (args.sets or sets)}
        for title in titles
    }
    if not any(found.values()):
        raise SystemExit("These suites hold no such set. Give --data a folder as in docs/data.md.")
    return {title: suite for title, suite in found.items() if suite}


@contextlib.contextmanager
def _without_notes() -> Iterator[None]:
    logger = logging.getLogger("relcon_dask")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@_without_notes()
def tabulate(
    suites: dict[str, Suite],
    measure: Callable[[str, Any], Cells],
    columns: Sequence[str],
    path: Path | None = None,
    parts: Mapping[str, Collection[str]] | None = None,
) -> pd.DataFrame:
    """Print each set's line as it is measured, then the means of each suite, part, and of all."""
    print(" " * 24 + "".join(f"{column:>13}" for column in columns))
    lines = {}
    for suite in suites.values():
        for name, load in suite.items():
            started = time.perf_counter()
            lines[name] = pd.Series(measure(name, load()), columns, float)
            show(name, lines[name], f"{time.perf_counter() - started:8.1f} s")
    table = pd.DataFrame(lines).T
    groups = {**(suites if len(suites) > 1 else {}), **(parts or {}), "all": list(lines)}
    for title, names in groups.items():
        if among := [name for name in names if name in table.index]:
            lines[title.upper()] = table.loc[among].mean()
            show(title.upper(), lines[title.upper()], f"  ({len(among)} sets)")
    if path is not None:
        path.write_text(json.dumps({name: dict(line.dropna()) for name, line in lines.items()}))
    return pd.DataFrame(lines).T


def show(title: str, line: pd.Series, note: str = "") -> None:
    cells = "".join(" " * 13 if pd.isna(value) else f"{value:13.3f}" for value in line)
    print(f"{title:24}{cells}{note}", flush=True)
