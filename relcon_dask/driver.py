"""One fit from start to end: plan, open the store, check the workers, run a method, record it."""

import contextlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from relcon_dask import pipeline
from relcon_dask._version import __version__
from relcon_dask.errors import InputError
from relcon_dask.guided.thinning import thinned
from relcon_dask.inputs import Origins, Table
from relcon_dask.locations import Location
from relcon_dask.manners import INTERVIEW, manners
from relcon_dask.notes import opening_notes, replacement_notes, result_notes
from relcon_dask.numerics.jit import compile_notice
from relcon_dask.params import Answers, Settings
from relcon_dask.plan import Plan, Problem, Resources, check_disk, make_plan
from relcon_dask.progress import Progress
from relcon_dask.results import Run
from relcon_dask.runtime import Runtime, active_runtime
from relcon_dask.runtime.workers import Workers
from relcon_dask.stages import data, metric, numbering, preflight
from relcon_dask.stages.work import Context
from relcon_dask.store import Stage, Store, cache, status


def fit(
    table: Table,
    answers: Answers,
    origins: Origins,
    parameters: dict[str, Any],
    progress: Progress,
    last: Run | None = None,
    neighbor_graph: np.ndarray | None = None,
    earlier: tuple[np.ndarray, np.ndarray] | None = None,
    given: Collection[str] = (),
) -> Run:
    """`parameters` are the estimator's. A warm start is from `last`, or else the store's run.

    `earlier` has the arguments of `numbering.keep_numbers`, for a run that follows another.
    `given` are notes that the user has had already.
    """
    settings = Settings.checked(parameters)
    if neighbor_graph is not None and settings.method == "paper":
        raise InputError('neighbor_graph needs method="guided": "paper" looks at every pair.')
    answers, names = replace(answers, manner=manners(origins)), len(set(answers.names))
    if settings.method == "guided" and names > (settings.n_clusters or names):
        raise InputError(
            f"n_clusters is {settings.n_clusters}, but the examples have {names} names."
        )
    notes = opening_notes(table, answers, origins, settings)
    with contextlib.ExitStack() as stack:
        runtime = stack.enter_context(active_runtime())
        stack.enter_context(compile_notice(progress.note))
        resources = runtime.resources()
        plan = plan_fit(table, answers, parameters, resources)
        store = _store(parameters["store"], plan, resources, last if settings.warm_start else None)
        if store.url is not None:
            progress = recorder = stack.enter_context(
                _writing(store, runtime, table.paths, progress)
            )
            if settings.block_size is None:
                block = recorder.keep_block(f"{settings.method} {table.n_rows}", plan.block_rows)
                plan = replace(plan, block_rows=block)
        real = "float64" if settings.method == "paper" else "float32"
        context = Context(store.with_cache(plan.cache_bytes), runtime, plan, progress, real)
        stack.callback(cache.release, context.store.share.run)  # even if a stage fails
        for note in notes:
            if note not in given:
                progress.note(note)

        warm = settings.warm_start and settings.method == "guided"
        frozen = _frozen_metric(store, last, table, settings) if warm else None
        blanks = settings.method == "guided" and settings.metric != "cosine"
        blanks = metric.takes_blanks(frozen) if frozen else blanks
        named = thinned(answers).rows()
        source = data.scan(context, table, named, fill=not blanks)
        _check_disk(context, source, answers, settings)
        data.describe_table(context, source, table.encoding.to_json(), table.ids)
        data.record_answers(context, answers, origins.to_json())
        data.draw_sample(context, source, named)
        if settings.method == "paper":
            pipeline.paper(context, source, answers, settings)
        else:
            pipeline.guided(context, source, answers, settings, frozen, neighbor_graph)
        if earlier is not None:
            numbering.keep_numbers(context, context.stages["labels"], *earlier)

        run = _record(context, store, table, origins, parameters, notes, given)
        if parameters["store"] is None and not settings.warm_start:
            store.backend.remove(context.stages["kernel"].path)  # nothing reads it again
    return run


def plan_fit(
    table: Table, answers: Answers, parameters: dict[str, Any], resources: Resources
) -> Plan:
    """What `fit` would need. A job that cannot fit is refused."""
    stored = parameters["store"] is not None
    return make_plan(_problem(table, answers), Settings.checked(parameters), resources, stored)


def _record(
    context: Context,
    store: Store,
    table: Table,
    origins: Origins,
    parameters: dict[str, Any],
    notes: list[str],
    given: Collection[str],
) -> Run:
    """Make the context's stages the store's finished run, and say what is left to say."""
    record = {
        "version": __version__,
        "parameters": _as_json({**parameters, "store": None}),
        "stages": {name: stage.fingerprint for name, stage in context.stages.items()},
        "files": _files(table, origins),
        "decimal": table.decimal,
    }
    run = Run(store, record)
    closing = result_notes(run)
    record["notes"] = notes + closing
    if isinstance(parameters["store"], str | os.PathLike):
        closing += replacement_notes(run)  # not kept, since they are no fact about this run
    store.record_run(record)
    for note in closing:
        if note not in given:
            context.progress.note(note)
    return run


@contextlib.contextmanager
def _writing(
    store: Store, runtime: Runtime, inputs: list[str], progress: Progress
) -> Iterator[status.Recorder]:
    """As the store's one writer, with workers that can all take part."""
    try:
        with status.recorded(store.folder, progress, runtime.dashboard) as recorder:
            checked: Any = contextlib.nullcontext()
            if isinstance(runtime, Workers):
                checked = preflight.checked(runtime, store.folder, recorder.claim.path, inputs)
            with checked:
                yield recorder
    except BaseException:
        store.discard_if_temporary()
        raise


def _files(table: Table, origins: Origins) -> list[str]:
    """Where the table and the answers were read from, unless they were arguments."""
    names = {table.name, *origins.sources} - {
        "X",
        "triplets",
        "must_link",
        "cannot_link",
        "examples",
        INTERVIEW,
    }
    return sorted(Location.of(name).url for name in names)


def _as_json(values: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(values, default=lambda value: np.asarray(value).tolist()))


def _problem(table: Table, answers: Answers) -> Problem:
    features = len(answers.triplets) + len(answers.cannot_link)
    ends = len(set(answers.must_link.flat))
    sizes = table.held_bytes, table.chunk_rows, 0 if table.ids is None else table.ids.nbytes
    return Problem(table.n_rows, table.n_columns, features, ends, table.is_sparse, *sizes)


def _check_disk(context: Context, source: data.Scan, answers: Answers, settings: Settings) -> None:
    if context.store.url is None or not context.store.folder.is_local:
        return
    folder = context.store.folder
    if context.plan.disk_bytes > (free := shutil.disk_usage(folder.url).free):
        # Repeated rows take no room, and a run that resumes has written part of it already.
        points = replace(_problem(source.table, answers), rows=source.n_distinct)
        plan = make_plan(points, settings, context.runtime.resources())
        check_disk(plan, settings, free + folder.files.du(folder.url), folder.url)


def _frozen_metric(
    store: Store, last: Run | None, table: Table, settings: Settings
) -> Stage | None:
    """The metric of the run to warm-start from, in `store`. None if this is the first run."""
    record = store.run_record()
    last = last or (Run(store, record) if record else None)
    if last is None or "metric" not in last:
        return None
    same_columns = last.encoding.display_names == table.encoding.display_names
    if not same_columns or last.settings.metric != settings.metric:
        raise InputError(
            "A warm start keeps the last run's metric, so it needs the same columns and the same"
            " metric setting. Fit without warm_start."
        )
    metric = last["metric"]
    if store.backend is not last.store.backend and store.find("metric", metric.fingerprint) is None:
        metric.copy_to(store.backend)
    return store.finished("metric", metric.fingerprint)


def _store(
    location: str | os.PathLike[str] | Store | None,
    plan: Plan,
    resources: Resources,
    warm: Run | None,
) -> Store:
    if isinstance(location, Store):  # the fits of a sweep share their stages
        return location
    if location is not None:
        return Store.create(location)
    if warm is not None and warm.store.is_own and (warm.store.url or resources.in_process):
        return warm.store
    if plan.in_memory:
        return Store.in_memory()
    return Store.temporary()
