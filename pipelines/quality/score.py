"""Score a clustering function: adjusted Rand index (ARI) per set and scenario of answers."""

import argparse
import importlib
import inspect
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from pipelines.quality import analyst
from pipelines.quality.generators import Task
from pipelines.quality.suites import HELD_OUT, Suite, suites

Method = Callable[..., np.ndarray]  # (x, triplets[, true_count]) -> labels


def product(x: np.ndarray, triplets: np.ndarray) -> np.ndarray:
    from relcon_dask import RelCon

    return RelCon().fit_predict(x, triplets=triplets)


def product_told(x: np.ndarray, triplets: np.ndarray, true_count: int) -> np.ndarray:
    from relcon_dask import RelCon

    return RelCon(n_clusters=true_count).fit_predict(x, triplets=triplets)


def ari(truth: np.ndarray, labels: np.ndarray) -> float:
    """ARI over the rows that have a class; each row called noise is its own cluster."""
    labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    return float(adjusted_rand_score(truth[truth > 0], labels[truth > 0]))


def score(method: Method, name: str, task: Task, scenario: str, draws: int) -> float:
    """Mean ARI. Rows are shuffled, so that the order of a file reveals no class."""
    order = np.random.default_rng(0).permutation(len(task[1]))
    x, y = task[0][order], task[1][order]
    told = "true_count" in inspect.signature(method).parameters
    extra = {"true_count": len(np.unique(y[y > 0]))} if told else {}
    results = [
        ari(y, np.asarray(method(x, analyst.triplets(name, x, y, scenario, draw), **extra)))
        for draw in range(1 if scenario == "none" else draws)
    ]
    return float(np.mean(results))


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder of npz files with rows X and classes y")
    parser.add_argument("--suites", nargs="+", default=["shapes", "tables", "other", "intent"])
    scenarios = list(analyst.SCENARIOS)
    parser.add_argument("--scenarios", nargs="+", choices=scenarios, default=scenarios[:6])
    parser.add_argument("--draws", type=int, default=2, help="sets of answers per cell")
    return parser


def chosen_suites(args: argparse.Namespace) -> dict[str, Suite]:
    known = suites(args.data)
    if unknown := set(args.suites) - set(known):
        raise SystemExit(f"No suite is called {min(unknown)!r}; choose from {', '.join(known)}.")
    if not any(known[name] for name in args.suites):
        raise SystemExit("These suites hold no set; give --data a folder with their npz files.")
    return {name: known[name] for name in args.suites if known[name]}


def show(title: str, values: np.ndarray, note: str = "") -> None:
    print(f"{title:20}" + "".join(f"{value:13.3f}" for value in values) + note, flush=True)


def show_header(scenarios: list[str]) -> None:
    print(" " * 20 + "".join(f"{scenario:>13}" for scenario in scenarios))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--method", default="score:product", help="module:function, in this folder")
    parser.add_argument("--json", type=Path, help="also write every cell to this file")
    args = parser.parse_args()
    module, function = args.method.split(":")
    method = getattr(importlib.import_module(f"pipelines.quality.{module}"), function)

    show_header(args.scenarios)
    cells = {}
    for title, suite in chosen_suites(args).items():
        for name, load in suite.items():
            start, task = time.perf_counter(), load()
            cells[name] = [score(method, name, task, s, args.draws) for s in args.scenarios]
            show(name, np.array(cells[name]), f"{time.perf_counter() - start:8.1f} s")
        show(title.upper(), np.mean([cells[name] for name in suite], axis=0))
    if held_out := [cells[name] for name in HELD_OUT if name in cells]:
        show("HELD OUT", np.mean(held_out, axis=0))
    show("ALL", np.mean(list(cells.values()), axis=0))
    if args.json:
        table = {name: dict(zip(args.scenarios, row, strict=True)) for name, row in cells.items()}
        args.json.write_text(json.dumps(table))


if __name__ == "__main__":
    main()
