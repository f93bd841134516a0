"""Run the product and its peers side by side: time per stage, peak memory and ARI."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from pipelines.benchmarks.cases import CASES, RATIOS
from pipelines.benchmarks.data import prepare
from pipelines.quality.measures import ari

MIB = 2**20


def measure(name: str, folder: Path, args: argparse.Namespace) -> dict | None:
    """The run with the median time."""
    case, results = CASES[name], []
    python = args.peers_python if case.peer else sys.executable
    for _ in range(args.repeats):
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if case.mode == "cold" else {}
            done = subprocess.run(
                [python, "-m", "pipelines.benchmarks.measure", name, str(folder)],
                env=os.environ | cache,
                capture_output=True,
                text=True,
                timeout=args.timeout,
            )
        if done.returncode:
            print(f"{name}: failed\n{done.stderr[-2000:]}", flush=True)
            return None
        results.append(json.loads(done.stdout.splitlines()[-1]))
    result = sorted(results, key=lambda result: result["seconds"])[len(results) // 2]
    labels = np.load(folder / f"labels-{name}.npy")
    return result | {
        "ari": ari(np.load(folder / "y.npy"), labels),
        "clusters": int(labels.max() + 1),
    }


def show(name: str, result: dict) -> None:
    total = result["driver"] + sum(result.get("workers", []))
    line = f"{name:16}{result['seconds']:8.2f} s {total / MIB:6.0f} MiB   ARI {result['ari']:.3f}"
    print(f"{line}   {result['clusters']} clusters", flush=True)
    if plan := result.get("plan"):
        peaks = f"driver {result['driver'] / MIB:.0f} ({plan['driver'] / MIB:.0f})"
        if workers := result.get("workers"):
            peaks += f", worker {max(workers) / MIB:.0f} ({plan['worker'] / MIB:.0f})"
        print(f"    recall {result['recall']:.3f}; peak MiB (planned): {peaks};", end=" ")
        print(f"planned {plan['seconds']:.1f} s; driver CPU {result['driver_cpu']:.1f} s")
        print("    " + ", ".join(f"{k} {v}" for k, v in result["stages"].items()), flush=True)
    if spread := result.get("spread"):
        print(f"    on every worker: {', '.join(spread)}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m pipelines.benchmarks", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"by default all: {', '.join(CASES)}"
    )
    parser.add_argument("--peers-python", default=sys.executable, help="one that has the peers")
    parser.add_argument("--data", type=Path, help="a folder with birch1.npz")
    parser.add_argument("--scratch", type=Path, default=Path("out/benchmarks"), help="needs 7 GB")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=1800, help="seconds per run")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")

    results, failed = {}, False
    for name in args.cases or CASES:
        if (folder := prepare(CASES[name], args.scratch, args.data)) is None:
            print(f"{name}: skipped, since --data holds no {CASES[name].data}.npz")
        elif result := measure(name, folder, args):
            results[name] = result
            show(name, result)
        else:
            failed = True
    for case, against, limit in RATIOS:
        if {case, *against} <= results.keys():
            ratio = results[case]["seconds"] / min(results[name]["seconds"] for name in against)
            verdict = "met" if ratio <= limit else "MISSED"
            print(f"{case} / {' or '.join(against)}: {ratio:.2f}, at most {limit:.2f}: {verdict}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
