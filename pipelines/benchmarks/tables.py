"""The results as the Markdown tables of docs/performance.md."""

from collections.abc import Callable, Iterable

import numpy as np

from pipelines.benchmarks.cases import WAITS, Target

MIB = 2**20
FIGURES: dict[str, Callable[[dict], float]] = {
    "time": lambda result: result["seconds"],
    "reads": lambda result: result["read"],
    "ARI": lambda result: round(result["ari"], 3),
    "driver GiB": lambda result: result["driver"] / 2**30,
    "share of CPU alone": lambda result: result["alone"] / result["cpu"],
}
_COSTS = "Seconds", "CPU seconds", "GB read", "Driver MiB", "Worker MiB"


def _table(header: Iterable[str], lines: Iterable[Iterable[str]]) -> str:
    names = list(header)
    text = [f"| {' | '.join(line)} |" for line in (names, *lines)]
    return "\n".join([text[0], "|---" * len(names) + "|", *text[1:], ""])


def _costs(result: dict) -> list[str]:
    units = {"seconds": 1, "cpu": 1, "read": 1e9, "driver": MIB, "worker": MIB}
    return [
        f"{result[key] / unit:,.{0 if unit == MIB else 1}f}" if result.get(key) else ""
        for key, unit in units.items()
    ]


def cases(results: dict[str, dict]) -> str:
    lines = (
        [f"`{name}`", *_costs(result), f"{result['ari']:.3f}", f"{result['clusters']:,}"]
        for name, result in results.items()
    )
    return _table(["Case", *_COSTS, "ARI", "Clusters"], lines)


def _laps(heading: str, laps: dict[str, dict], result: dict) -> str:
    """With workers, a last column has each lap's tasks that ran alone, over the run's CPU time."""
    header = [heading, *_COSTS]
    lines = [[name, *_costs(lap)] for name, lap in laps.items()]
    if result["worker"]:
        header.append("Alone, of all CPU")
        for line, lap in zip(lines, laps.values(), strict=True):
            line.append(f"{lap['alone'] / result['cpu']:.1%}" if "alone" in lap else "")
    return _table(header, lines)


def steps(name: str, result: dict) -> str:
    return _laps(f"Step of `{name}`", result["steps"], result)


def stages(name: str, result: dict) -> str:
    laps = result["stages"] | {"in all": result, "as planned": result["plan"]}
    store = f", and the store holds {result['store'] / 1e9:.1f} GB" if result["store"] else ""
    recall = f"The search's recall is {result['recall']:.3f}{store}."
    return f"{_laps(f'Stage of `{name}`', laps, result)}\n{recall}\n"


def targets(wanted: Iterable[Target], results: dict[str, dict]) -> str:
    lines = []
    for case, figure, against, least, most in wanted:
        if case not in results or (against and against not in results):
            continue
        if figure == "same labels":
            value = np.mean(np.load(results[case]["labels"]) == np.load(results[against]["labels"]))
        elif figure in WAITS:
            value = results[case]["steps"][figure]["seconds"] / results[against]["seconds"]
        else:
            value = FIGURES[figure](results[case])
            value /= FIGURES[figure](results[against]) if against else 1
        what = f"`{case}` / `{against}`" if against else f"`{case}`"
        bound, verdict = "", ""
        if least is not None or most is not None:
            bound = f"at least {least}" if most is None else f"at most {most}"
            met = value >= least if most is None else value <= most
            verdict = "met" if met else "**missed**"
        lines.append([what, figure, f"{value:.3g}", bound, verdict])
    return _table(["Cases", "Figure", "Measured", "Target", ""], lines) if lines else ""
