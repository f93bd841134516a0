"""Run the product beside its peers and baselines, and print the figures as Markdown."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from pipelines.benchmarks import tables
from pipelines.benchmarks.cases import CASES, COMPARISONS
from pipelines.benchmarks.data import prepare
from pipelines.quality.measures import ari

_REPEATED_UP_TO = 200_000  # rows
_STAGES_FROM = 10_000_000


def _run(command: list[str], environment: dict[str, str], timeout: float) -> tuple[int, str]:
    """In a process group of its own, so that no worker outlives it."""
    process = subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        output = process.communicate(timeout=timeout)[0]
        return process.returncode, output
    except subprocess.TimeoutExpired:
        return 1, ""
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def measure(name: str, folder: Path, args: argparse.Namespace) -> dict | None:
    """The run with the median time; None if one fails."""
    case, results = CASES[name], []
    # The peers of a file need only pyarrow and scikit-learn, and should have the same as we do.
    python = args.peers_python if case.peer and not case.file else sys.executable
    for _ in range(args.repeats if case.rows <= _REPEATED_UP_TO and not case.peer else 1):
        with tempfile.TemporaryDirectory(dir=folder) as empty:
            env = os.environ | ({"NUMBA_CACHE_DIR": empty} if case.mode == "cold" else {})
            store = f"{empty}/run.zarr"
            command = [python, "-m", "pipelines.benchmarks.measure", name, str(folder), store]
            doomed = [*command, "doomed"]
            if case.mode == "resumed" and _run(doomed, env, args.timeout)[0] != -signal.SIGKILL:
                return None
            code, output = _run(command, env, args.timeout)
        if code:
            return None
        results.append(json.loads(output.splitlines()[-1]))
    result = sorted(results, key=lambda result: result["seconds"])[len(results) // 2]
    labels = np.load(path := folder / f"labels-{name}.npy")
    score = ari(np.load(folder / "y.npy"), labels)
    return result | {"ari": score, "clusters": int(labels.max() + 1), "labels": path}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m pipelines.benchmarks", description=__doc__)
    names = f"a comparison ({', '.join(COMPARISONS)}) or a case ({', '.join(CASES)})"
    parser.add_argument("names", nargs="+", metavar="NAME", help=names)
    parser.add_argument("--peers-python", default=sys.executable, help="one that has the peers")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="see docs/data.md")
    parser.add_argument(
        "--scratch", type=Path, default=Path("out/benchmarks"), help="2 GB per million rows"
    )
    parser.add_argument("--repeats", type=int, default=1, help="of our cases up to 200,000 rows")
    parser.add_argument("--stages", action="store_true", help="show them for small cases too")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds per run")
    args = parser.parse_args(arguments)
    if unknown := set(args.names) - {*CASES, *COMPARISONS}:
        parser.error(f"no such comparison or case: {', '.join(unknown)}")

    wanted = [target for name in args.names for target in COMPARISONS.get(name, [])]
    needed = {*args.names, *(name for each in wanted for name in (each.case, each.against))}
    needed |= {case.names_from for name, case in CASES.items() if name in needed}
    results, failed = {}, False
    for name in (name for name in CASES if name in needed):
        print(f"== {name}", file=sys.stderr, flush=True)
        if (folder := prepare(CASES[name], args.scratch, args.data)) is None:
            print(f"Skipped, since --data lacks the set {CASES[name].data}.", file=sys.stderr)
        elif result := measure(name, folder, args):
            results[name] = result
            print(tables.cases({name: result}), file=sys.stderr)
        else:
            failed = True
            print(f"{name} failed or ran out of time.", file=sys.stderr)
    print(tables.cases(results), tables.targets(wanted, results), sep="\n")
    for name, result in results.items():
        if "steps" in result:
            print(tables.steps(name, result))
        elif "stages" in result and (args.stages or CASES[name].rows >= _STAGES_FROM):
            print(tables.stages(name, result))
    return int(failed)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the running case is ended too
    sys.exit(main())
