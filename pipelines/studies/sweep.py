"""Run a study's fits on Dask, and keep a log of those that are done.

One task takes all the trials of one data set and repeat. They share a store, so a stage whose
inputs have not changed is computed once: a new t needs no new kernel or eigenpairs.
"""

import contextlib
import functools
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import distributed
import numpy as np
import pandas as pd

from pipelines.quality.measures import agreement, ari, nmi
from pipelines.studies.datasets import Dataset
from pipelines.studies.questions import Given
from pipelines.studies.study import Study, Trial
from relcon_dask import __version__, driver
from relcon_dask.answers import read_answers
from relcon_dask.errors import ConvergenceError, RelConError
from relcon_dask.params import Settings
from relcon_dask.progress import Progress
from relcon_dask.store import Store, fingerprint
from relcon_dask.tables import open_table

RESULTS = ["ari", "nmi", "agreement", "clusters", "noise", "seconds", "spent", "reused", "error"]
_IN_MEMORY_ROWS = 2000

Result = dict[str, Any]


def sweep(
    study: Study,
    datasets: list[Dataset],
    log: Path,
    client: distributed.Client,
    say: Callable[[str], None] = print,
) -> pd.DataFrame:
    """One line for each data set, repeat and trial. Fits that `log` holds are not run again."""
    done, lines, tasks = _read_log(log), [], []
    for dataset in datasets:
        sent = None
        for repeat in range(study.repeats):
            keyed = [(_key(study, dataset, repeat, trial), trial) for trial in study.trials]
            lines += [(dataset.name, repeat, key, trial) for key, trial in keyed]
            if wanted := {key: trial for key, trial in keyed if key not in done}:
                sent = sent or client.scatter(dataset, hash=False)
                work = functools.partial(run_trials, study, repeat, wanted)
                tasks.append(client.submit(work, sent, key=f"trials-{fingerprint(list(wanted))}"))
    keys = {key for _, _, key, _ in lines}
    say(f"{study.path.stem}: {len(keys):,} fits, of which {len(keys & done.keys()):,} are done.")
    for number, task in enumerate(distributed.as_completed(tasks), 1):
        results = task.result()
        done |= results
        with log.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(results))  # a line cut short must not spoil the next
        if number % max(1, len(tasks) // 10) == 0:
            say(f"  {number} of {len(tasks)} tasks")
    table = pd.DataFrame(
        {"dataset": name, "repeat": repeat, "grid": trial.grid, **trial.values}
        for name, repeat, _, trial in lines
    )
    return table.join(pd.DataFrame([done[key] for _, _, key, _ in lines], columns=RESULTS))


def _key(study: Study, dataset: Dataset, repeat: int, trial: Trial) -> str:
    """Equal for equal fits, whichever study or grid asks for them."""
    settings = Settings.checked(trial.parameters(1.0))
    relative = trial.settings.get("relative_bandwidth", "auto") != "auto"
    held = study.held_out if dataset.own is None else study.repeats
    return fingerprint(__version__, dataset, repeat, held, trial.analyst, settings, relative)


def _read_log(log: Path) -> dict[str, Result]:
    done: dict[str, Result] = {}
    for line in log.read_text(encoding="utf-8").splitlines() if log.exists() else []:
        with contextlib.suppress(json.JSONDecodeError):
            done |= json.loads(line)
    return done


class _Clock(Progress):
    """The CPU seconds of each stage of one fit. Its worker has one thread, so they are its own."""

    def __init__(self) -> None:
        self.computed: dict[str, float] = {}

    def start(self, stage: str) -> None:
        self._since = time.process_time()

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        if outcome != "reused":
            self.computed[stage] = time.process_time() - self._since

    def note(self, text: str) -> None:
        """A sweep would say the same thing thousands of times."""


def run_trials(
    study: Study, repeat: int, trials: dict[str, Trial], dataset: Dataset
) -> dict[str, Result]:
    """`spent` is what a fit took here, and `seconds` what its stages cost when first computed."""
    if dataset.rows.shape[0] <= _IN_MEMORY_ROWS:
        return _run_in(Store.in_memory(), study, repeat, trials, dataset)
    with tempfile.TemporaryDirectory(prefix="relcon-study-") as folder:
        return _run_in(Store.create(folder), study, repeat, trials, dataset)


def _run_in(
    store: Store, study: Study, repeat: int, trials: dict[str, Trial], dataset: Dataset
) -> dict[str, Result]:
    table = open_table(dataset.rows)
    median = functools.cache(dataset.median_distance)
    split = functools.cache(lambda analyst: dataset.split(analyst, repeat, study))
    read = functools.cache(lambda analyst: read_answers(table, **vars(split(analyst)[0])))
    costs: dict[str, float] = {}
    unsolved: dict[str, ConvergenceError] = {}
    results = {}
    for key, trial in trials.items():
        parameters = trial.parameters(median(trial.parameters(1.0)["metric"])) | {"store": store}
        if dataset.odd and parameters["answer_kind"] == "auto":
            parameters["answer_kind"] = "odd_one_out"
        clock, started = _Clock(), time.process_time()
        walk = _walk(parameters, split(trial.analyst)[0])
        try:
            if walk in unsolved:  # failing takes far longer than any fit
                raise unsolved[walk]
            run = driver.fit(table, read(trial.analyst), parameters, clock)
        except RelConError as error:  # scored as all noise, so that failing never lifts a mean
            if isinstance(error, ConvergenceError):
                unsolved[walk] = error
            scores = _scores(dataset, np.full(table.n_rows, -1), split(trial.analyst)[1])
            results[key] = scores | {"error": str(error)}
            continue
        spent, stages = time.process_time() - started, run.record["stages"]
        costs |= {stages[name]: seconds for name, seconds in clock.computed.items()}
        results[key] = _scores(dataset, run.labels, split(trial.analyst)[1]) | {
            "seconds": sum(costs.get(stage, 0) for stage in stages.values()),
            "spent": spent,
            "reused": " ".join(name for name in stages if name not in clock.computed),
        }
    return results


def _walk(parameters: dict[str, Any], answers: Given) -> str:
    """Equal for fits that solve for the same eigenpairs."""
    paper = parameters["method"] == "paper"
    later = {"store", "t", "alpha", "outliers", *(["n_neighbors"] if paper else [])}
    earlier = {name: value for name, value in parameters.items() if name not in later}
    return fingerprint(earlier, answers.must_link if paper else answers)


def _scores(dataset: Dataset, labels: np.ndarray, held_out: np.ndarray) -> Result:
    scores = {
        "agreement": agreement(labels, held_out),
        "clusters": int(labels.max()) + 1,
        "noise": float(np.mean(labels < 0)),
    }
    if (classes := dataset.classes) is not None:
        scores |= {"ari": ari(classes, labels), "nmi": nmi(classes, labels)}
    return scores
