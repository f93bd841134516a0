"""The results as the Markdown tables of docs/performance.md."""

from collections.abc import Callable, Iterable

import numpy as np

from pipelines.benchmarks.cases import Target

MIB = 2**20
FIGURES: dict[str, Callable[[dict], float]] = {
    "time": lambda result: result["seconds"],
    "reads": lambda result: result["read"],
    "ARI": lambda result: round(result["ari"], 3),
    "driver GiB": lambda result: result["driver"] / 2**30,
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


def stages(name: str, result: dict) -> str:
    lines = [[stage, *_costs(lap)] for stage, lap in result["stages"].items()]
    lines += [["in all", *_costs(result)], ["as planned", *_costs(result["plan"])]]
    store = f", and the store holds {result['store'] / 1e9:.1f} GB" if result["store"] else ""
    recall = f"The search's recall is {result['recall']:.3f}{store}."
    return f"{_table([f'Stage of `{name}`', *_COSTS], lines)}\n{recall}\n"


def targets(wanted: Iterable[Target], results: dict[str, dict]) -> str:
    lines = []
    for case, figure, against, least, most in wanted:
        if case not in results or (against and against not in results):
            continue
        if figure == "same labels":
            value = np.mean(np.load(results[case]["labels"]) == np.load(results[against]["labels"]))
        else:
            value = FIGURES[figure](results[case])
            value /= FIGURES[figure](results[against]) if against else 1
        met = value >= least if most is None else value <= most
        what = f"`{case}` / `{against}`" if against else f"`{case}`"
        bound = f"at least {least}" if most is None else f"at most {most}"
        lines.append([what, figure, f"{value:.3g}", bound, "met" if met else "**missed**"])
    return _table(["Cases", "Figure", "Measured", "Target", ""], lines) if lines else ""
