"""A study's fits, as jobs for the runner.

One job takes all the trials of one data set and repeat. They share a store, so a stage whose
inputs have not changed is computed once: a new t needs no new kernel or eigenpairs.
"""

import functools
import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipelines import runner
from pipelines.quality.measures import agreement, ari, nmi
from pipelines.studies.datasets import Dataset
from pipelines.studies.questions import Given
from pipelines.studies.study import Study, Trial
from relcon_dask import driver
from relcon_dask.answers import read_answers
from relcon_dask.errors import ConvergenceError, RelConError
from relcon_dask.params import Settings
from relcon_dask.progress import Quiet
from relcon_dask.store import Store, fingerprint
from relcon_dask.tables import open_table

RESULTS = ["ari", "nmi", "agreement", "clusters", "noise", "seconds", "spent", "reused", "error"]
_IN_MEMORY_ROWS = 2000


def sweep(study: Study, datasets: list[Dataset], workers: int, folder: Path) -> pd.DataFrame:
    """One line for each data set, repeat and trial. Fits in the folder's log are not run again."""
    jobs, lines, keys = [], [], []
    for dataset, repeat in itertools.product(datasets, range(study.repeats)):
        own = [_key(study, dataset, repeat, trial) for trial in study.trials]
        work = functools.partial(run_trials, study, dataset, repeat)
        jobs.append(runner.Job(work, dict(zip(own, study.trials, strict=True))))
        keys += own
        for trial in study.trials:
            lines.append(
                {"dataset": dataset.name, "repeat": repeat, "grid": trial.grid} | trial.values
            )
    done = runner.run(jobs, workers, folder)
    return pd.DataFrame(lines).join(pd.DataFrame([done[key] for key in keys], columns=RESULTS))


def _key(study: Study, dataset: Dataset, repeat: int, trial: Trial) -> str:
    """Equal for equal fits, whichever study or grid asks for them."""
    settings = Settings.checked(trial.parameters(1.0))
    relative = trial.settings.get("relative_bandwidth", "auto") != "auto"
    held = study.held_out if dataset.own is None else study.repeats
    return fingerprint(dataset, repeat, held, trial.analyst, settings, relative)


class _Clock(Quiet):
    """The CPU seconds of each stage of one fit."""

    def __init__(self) -> None:
        self.computed: dict[str, float] = {}

    def start(self, stage: str) -> None:
        self._since = time.process_time()

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        if outcome != "reused":
            self.computed[stage] = time.process_time() - self._since


def run_trials(
    study: Study, dataset: Dataset, repeat: int, trials: list[Trial]
) -> list[runner.Result]:
    """`spent` is what a fit took here, and `seconds` what its stages cost when first computed."""
    with tempfile.TemporaryDirectory(prefix="relcon-study-") as folder:
        is_small = dataset.rows.shape[0] <= _IN_MEMORY_ROWS
        store = Store.in_memory() if is_small else Store.create(folder)
        return list(_results(store, study, dataset, repeat, trials))


def _results(
    store: Store, study: Study, dataset: Dataset, repeat: int, trials: list[Trial]
) -> Iterator[runner.Result]:
    table = open_table(dataset.rows)
    median = functools.cache(dataset.median_distance)
    split = functools.cache(lambda analyst: dataset.split(analyst, repeat, study))
    read = functools.cache(lambda analyst: read_answers(table, **vars(split(analyst)[0])))
    costs: dict[str, float] = {}
    unsolved: dict[str, ConvergenceError] = {}
    for trial in trials:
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
            yield scores | {"error": str(error)}
            continue
        spent, stages = time.process_time() - started, run.record["stages"]
        costs |= {stages[name]: seconds for name, seconds in clock.computed.items()}
        yield _scores(dataset, run.labels, split(trial.analyst)[1]) | {
            "seconds": sum(costs.get(stage, 0) for stage in stages.values()),
            "spent": spent,
            "reused": " ".join(name for name in stages if name not in clock.computed),
        }


def _walk(parameters: dict[str, Any], answers: Given) -> str:
    """Equal for fits that solve for the same eigenpairs."""
    paper = parameters["method"] == "paper"
    later = {"store", "t", "alpha", "outliers"}
    if paper:
        later.add("n_neighbors")
    earlier = {name: value for name, value in parameters.items() if name not in later}
    return fingerprint(earlier, answers.must_link if paper else answers)


def _scores(dataset: Dataset, labels: np.ndarray, held_out: np.ndarray) -> runner.Result:
    scores = {
        "agreement": agreement(labels, held_out),
        "clusters": int(labels.max()) + 1,
        "noise": float(np.mean(labels < 0)),
    }
    if (classes := dataset.classes) is not None:
        scores |= {"ari": ari(classes, labels), "nmi": nmi(classes, labels)}
    return scores
