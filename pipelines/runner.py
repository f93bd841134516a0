"""The one runner of the scoreboards, the studies and the benchmarks.

It does jobs in turn, or side by side on a local Dask cluster, and logs each result as it comes. So
the same command resumes, for as long as the code and the installed packages stay as they are.
"""

import argparse
import contextlib
import functools
import importlib.metadata
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import dask
import distributed
import pandas as pd
from dask.base import tokenize
from dask.system import CPU_COUNT

import relcon_dask
from relcon_dask.progress import Quiet, reported_to

Result = dict[str, Any]  # as JSON can hold it
# Handing freed memory back at once, and sampling the stack, would take a quarter of the time.
_WORKER_SETTINGS = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
}


class Job(NamedTuple):
    """Parts that share some work, such as fits of one table."""

    work: Callable[[list[Any]], Iterable[Result]]  # takes some of the parts; a result for each
    parts: dict[str, Any]  # by a key that says all that the part's result depends on


def options(about: str | None, out: str, side_by_side: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=_folder, metavar="FOLDER", help="see docs/data.md")
    parser.add_argument(
        "--out", type=Path, default=Path("out", out), help="for the log and any files (%(default)s)"
    )
    if side_by_side:
        parser.add_argument("--workers", type=positive, default=CPU_COUNT, help="one core each")
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text!r}")
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {text!r}")
    return Path(text)


def run(jobs: list[Job], workers: int = 1, folder: Path | None = None) -> dict[str, Result]:
    """Each part's result, by its key. With a `folder`, those in its log are taken as done."""
    log = None if folder is None else folder / f"finished-{_code_version()}.jsonl"
    done = _logged(log)
    keys = {key for job in jobs for key in job.parts}
    _say(f"Results wanted: {len(keys):,}. In the log: {len(keys & done.keys()):,}.")
    left = [
        Job(work, {k: part for k, part in parts.items() if k not in done}) for work, parts in jobs
    ]
    left = [job for job in left if job.parts]
    try:
        for number, results in enumerate(_as_finished(left, workers), 1):
            done |= results
            if log is not None:
                log.parent.mkdir(parents=True, exist_ok=True)
                with log.open("a", encoding="utf-8") as file:
                    file.write("\n" + json.dumps(results))  # a line cut short spoils no other
            if number % max(1, len(left) // 10) == 0:
                _say(f"  {number} of {len(left)} jobs")
    except KeyboardInterrupt:
        sys.exit("Stopped." if log is None else "Stopped. The same command resumes.")
    return done


def show(title: str, table: pd.DataFrame, index: bool = True) -> None:
    print(f"\n{title}\n{table.round(3).to_string(index=index, na_rep='', line_width=160)}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _code_version() -> str:
    folders = Path(__file__).parent, Path(relcon_dask.__file__).parent
    sources = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    packages = {f"{each.name} {each.version}" for each in importlib.metadata.distributions()}
    return tokenize(sources, sorted(packages))[:12]


def _logged(log: Path | None) -> dict[str, Result]:
    done: dict[str, Result] = {}
    if log is not None and log.exists():
        for line in log.read_text(encoding="utf-8").splitlines():
            with contextlib.suppress(json.JSONDecodeError):
                done |= json.loads(line)
    return done


def _as_finished(jobs: list[Job], workers: int) -> Iterator[dict[str, Result]]:
    if workers == 1 or len(jobs) < 2:
        yield from map(_results, jobs)
        return
    with (
        dask.config.set(_WORKER_SETTINGS),
        distributed.Client(
            n_workers=workers, threads_per_worker=1, memory_limit=None, dashboard_address=None
        ) as client,
    ):
        # Inside a partial, a job is one object. Dask would search an argument for keys.
        tasks = [client.submit(functools.partial(_results, job), pure=False) for job in jobs]
        yield from (task.result() for task in distributed.as_completed(tasks))


def _results(job: Job) -> dict[str, Result]:
    with reported_to(Quiet()):
        return dict(zip(job.parts, job.work(list(job.parts.values())), strict=True))
