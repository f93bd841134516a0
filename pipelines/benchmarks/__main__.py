"""Time the product beside its peers. Cases run in turn, each in a fresh process.

A million rows take about 2 GB under --out, and the cases of 10m or 30m some minutes each.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pipelines import runner
from pipelines.benchmarks.cases import CASES, COMPARISONS
from pipelines.benchmarks.data import prepare
from pipelines.quality.measures import ari


def _output(command: list[str], timeout: float, expected_status: int = 0) -> str:
    """It runs in a process group of its own, so that no worker outlives it."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    try:
        output = process.communicate(timeout=timeout)[0]
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if process.returncode != expected_status:
        raise subprocess.CalledProcessError(process.returncode, command)
    return output


def measure(name: str, args: argparse.Namespace) -> runner.Result:
    """The run with the median time."""
    case, runs = CASES[name], []
    folder = prepare(case, args.out, args.data)
    # The peers of a file need only pyarrow and scikit-learn, and should have the same as we do.
    python = args.peers_python if case.peer and not case.file else sys.executable
    for _ in range(args.repeats):
        with tempfile.TemporaryDirectory(dir=folder) as store:
            command = [python, "-m", "pipelines.benchmarks.measure", name, str(folder), store]
            if case.mode == "resumed":
                _output([*command, "doomed"], args.timeout, -signal.SIGKILL)
            runs.append(json.loads(_output(command, args.timeout).splitlines()[-1]))
    run = sorted(runs, key=lambda each: each["total"]["seconds"])[len(runs) // 2]
    labels = np.load(folder / f"labels-{name}.npy")
    run["total"] |= {"ARI": ari(np.load(folder / "y.npy"), labels), "segments": labels.max() + 1}
    return run | {"labels": labels}


def measured(args: argparse.Namespace, names: list[str]) -> Iterator[runner.Result]:
    for name in names:
        try:
            run = measure(name, args)
        except (subprocess.SubprocessError, FileNotFoundError) as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
            yield {}
            continue
        if CASES[name].mode == "interview" or CASES[name].workers or args.stages:
            runner.show(name, pd.DataFrame(run["steps"] | {"in all": run["total"]}).T)
        yield run


def ratios(first: runner.Result, second: runner.Result) -> dict[str, float]:
    """Each wait of an interview is held against the other's whole time."""
    ours, theirs = first["total"], second["total"]
    found = {
        key: ours[key] / theirs[key]
        for key in ("seconds", "GB read")
        if key in ours and theirs.get(key)
    }
    for wait in "first question", "Finish", "second Finish":
        if wait in first["steps"]:
            found[wait] = first["steps"][wait]["seconds"] / theirs["seconds"]
    if len(first["labels"]) == len(second["labels"]):
        found["same labels"] = np.mean(first["labels"] == second["labels"])
    return found


def main(argv: list[str] | None = None) -> int:
    parser = runner.options(__doc__, "benchmarks", side_by_side=False)
    known = {**COMPARISONS, **CASES}
    names = f"a comparison ({', '.join(COMPARISONS)}) or a case ({', '.join(CASES)})"
    parser.add_argument("names", nargs="+", choices=known, metavar="NAME", help=names)
    parser.add_argument("--peers-python", default=sys.executable, help="one that has the peers")
    parser.add_argument("--repeats", type=runner.positive, default=1, help="of each case")
    parser.add_argument("--stages", action="store_true", help="show them for every case")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for a run")
    args = parser.parse_args(argv)

    pairs = [pair for name in args.names for pair in COMPARISONS.get(name, [])]
    needed = {*args.names, *(name for pair in pairs for name in pair)}
    needed |= {case.names_from for name, case in CASES.items() if name in needed}
    # With no log, since only times from one sitting can be compared.
    jobs = [runner.Job(partial(measured, args), {name: name}) for name in CASES if name in needed]
    runs = {name: run for name, run in runner.run(jobs).items() if run}
    runner.show("Cases", pd.DataFrame({name: run["total"] for name, run in runs.items()}).T)
    lines = {f"{a} / {b}": ratios(runs[a], runs[b]) for a, b in pairs if a in runs and b in runs}
    if lines:
        runner.show("Ratios", pd.DataFrame(lines).T)
    return int(len(runs) < len(jobs))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the running case is ended too
    sys.exit(main())
