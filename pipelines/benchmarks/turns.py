"""Time a few ways to do one thing. They take turns, so that a busy spell slows them all."""

import time
from collections.abc import Callable

import pandas as pd

from pipelines import runner


def in_turns(title: str, ways: dict[str, Callable[[], object]], repeats: int) -> None:
    """Print each way's median seconds, and their ratio to those of the first."""

    def timed(names: list[str]) -> list[runner.Result]:
        started = time.perf_counter()
        ways[names[0]]()
        return [{"way": names[0], "seconds": time.perf_counter() - started}]

    jobs = [runner.Job(timed, {f"{turn} {name}": name}) for turn in range(repeats) for name in ways]
    table = pd.DataFrame(runner.run(jobs).values()).groupby("way", sort=False).median()
    runner.show(f"{title}; medians of {repeats}", table.assign(ratio=table / table.iloc[0]))
