"""One fit from start to end: plan, open the store, check the workers, run a method, record it."""

import json
import os
from typing import Any

import numpy as np

from relcon_dask import pipeline
from relcon_dask._version import __version__
from relcon_dask.inputs import Origins, Table
from relcon_dask.numerics.jit import compile_notice
from relcon_dask.params import Answers, Settings
from relcon_dask.plan import Plan, Problem, Resources, make_plan
from relcon_dask.progress import Progress
from relcon_dask.results import Run
from relcon_dask.runtime import active_runtime
from relcon_dask.stages import data, export
from relcon_dask.stages.work import Job
from relcon_dask.store import Store

Location = str | os.PathLike[str] | None
_IN_MEMORY_BYTES = 2**28


def fit(
    table: Table,
    answers: Answers,
    origins: Origins,
    parameters: dict[str, Any],
    progress: Progress,
) -> Run:
    """`parameters` are the estimator's."""
    settings = Settings.checked(parameters)
    notes = [*table.notes, *origins.notes, *_unused(settings, answers)]
    with active_runtime() as runtime, compile_notice(progress.note):
        resources = runtime.resources()
        plan = make_plan(problem(table, answers), settings, resources)
        store = _store(parameters["store"], plan, resources)
        real = "float64" if settings.method == "paper" else "float32"
        job = Job(store.with_cache(plan.cache_bytes), runtime, plan, progress, real)
        for note in notes:
            progress.note(note)

        source = data.scan(job, table)
        data.describe_table(job, source, table.encoding.to_json(), table.ids)
        data.record_answers(job, answers, data.origins_text(origins))
        data.draw_sample(job, source, answers.rows())
        pipeline.paper(job, source, answers, settings)

        record = {
            "version": __version__,
            "parameters": _as_json({**parameters, "store": None}),
            "stages": {name: stage.fingerprint for name, stage in job.stages.items()},
            "notes": notes,
        }
        store.record_run(record)
    return Run(store, record)


def write_distances(run: Run, path: str | os.PathLike[str]) -> None:
    with active_runtime(run.store.url is None) as runtime:
        alpha = run["neighbors"].number("alpha")
        export.write_distances(runtime, run.space, run["features"], alpha, path)


def _as_json(values: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(values, default=lambda value: np.asarray(value).tolist()))


def problem(table: Table, answers: Answers) -> Problem:
    features = len(answers.triplets) + len(answers.cannot_link)
    ends = len(set(answers.must_link.flat))
    return Problem(table.n_rows, table.n_columns, features, ends, table.is_sparse)


def _store(location: Location, plan: Plan, resources: Resources) -> Store:
    if location is not None:
        return Store.create(location)
    if resources.in_process and plan.disk_bytes <= _IN_MEMORY_BYTES:
        return Store.in_memory()
    return Store.temporary()


def _unused(settings: Settings, answers: Answers) -> list[str]:
    """Say what the method will ignore. Raising would break sweeps over both methods."""
    ignored = []
    if settings.method == "paper":
        given = {
            "n_clusters": settings.n_clusters is not None,
            "outliers": settings.outliers,
            "warm_start": settings.warm_start,
            "the triplets' weights": (answers.weights != 1).any(),
        }
        ignored = [f'method="paper" does not use {name}.' for name, used in given.items() if used]
    if settings.kernel == "local" and settings.bandwidth is not None:
        ignored.append('kernel="local" does not use bandwidth: each point has its own scale.')
    return ignored
