"""One run from start to end: plan, open the store, check the workers, run a method, record it."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from relcon_dask import migrations, pipeline
from relcon_dask._version import __version__
from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.cells import translated
from relcon_dask.errors import InputError
from relcon_dask.guided.config import Config
from relcon_dask.guided.novelty import novel_rows
from relcon_dask.notes import opening_notes, replacement_notes, result_notes
from relcon_dask.numerics.jit import compile_notice
from relcon_dask.params import Settings
from relcon_dask.plan import Plan, Problem, Resources, check_disk, make_plan
from relcon_dask.progress import Progress, reported_to
from relcon_dask.results import Run
from relcon_dask.runtime import Runtime, active_runtime
from relcon_dask.runtime.workers import Workers
from relcon_dask.stages import data, islands, labels, numbering, preflight, sample
from relcon_dask.stages.answers import answer_arrays, keep_answers
from relcon_dask.stages.model import Trained, keep_trained
from relcon_dask.stages.names import names_of
from relcon_dask.stages.numbering import Before, Earlier, PreviousSegments
from relcon_dask.stages.outcomes import keep_outcomes
from relcon_dask.stages.work import Context
from relcon_dask.store import Stage, Store, cache, status
from relcon_dask.store.schema import FORMAT_VERSION
from relcon_dask.tables import Encoding, Table


@dataclass(frozen=True)
class Scanned:
    """A table that has been read once, and the answers that have taken their cells from it."""

    table: Table
    source: data.Scan
    key: str  # its fingerprint
    drawn: sample.Pool
    standing: Standing
    outcomes_key: str | None  # the fingerprint of its outcomes, if it has any


def config_of(settings: Settings, config: Config | None = None) -> Config:
    chosen = {name: getattr(settings, name) for name in ("n_clusters", "answer_kind", "scaling")}
    return replace(config or Config(), **chosen)


def fit(
    table: Table,
    answers: Answers,
    parameters: dict[str, Any],
    progress: Progress,
    *,
    last: Run | None = None,
    neighbor_graph: np.ndarray | None = None,
    earlier: Callable[[sample.Pool], Earlier] | None = None,
    before: Before | None = None,
    followed: PreviousSegments | None = None,
    previous: Run | None = None,
    config: Config | None = None,
) -> Run:
    """`parameters` are the estimator's. A warm start is from `last`, or else the store's run.

    `earlier`, `before` and `followed` are for a run that follows the `previous` one.
    """
    settings, standing = Settings.checked(parameters), Standing(answers, data.shape_of(table))
    if neighbor_graph is not None and settings.method == "paper":
        raise InputError('neighbor_graph needs method="guided": "paper" looks at every pair.')
    notes = opening_notes(table, standing, settings)
    with _running(table, standing, parameters, progress, last) as (context, store):
        for note in notes:
            context.progress.note(note)
        steps = len(migrations.open_journal(store, table).written) if store.url else 0
        frozen = _frozen_metric(store, last, table, settings)
        scanned = _scanned(context, table, standing, settings, previous, interview=False)
        pooled = sample.pooled(scanned.standing, scanned.drawn, settings.fills_blanks)
        _begin(context, pooled, table, settings)
        source = scanned.source.embedded(table)
        if settings.method == "paper":
            pipeline.paper(context, source, scanned.standing, settings)
        else:
            config, meanings = config_of(settings, config), names_of(pooled.standing, table.vectors)
            pipeline.guided(
                context, source, pooled, meanings, settings, config, frozen, neighbor_graph
            )
        if earlier is not None:
            own = context.stages["labels"]
            names = scanned.standing.names if settings.method == "guided" else []
            numbers = numbering.following(own, names, earlier(scanned.drawn))
            numbering.renumber(context, own, numbers, before)
        record = _record(context, table, answers.files, parameters, steps=steps, followed=followed)
        return _finished(context, Run(store, record), parameters, notes, given=(), replaces=True)


def scan(
    table: Table,
    answers: Answers,
    parameters: dict[str, Any],
    progress: Progress,
    previous: Run | None,
) -> Scanned:
    """The first step of `fit` alone, for an interview."""
    settings, standing = Settings.checked(parameters), Standing(answers, data.shape_of(table))
    notes = opening_notes(table, standing, settings)
    with _running(table, standing, parameters, progress, interview=True) as (context, _):
        for note in notes:
            context.progress.note(note)
        return _scanned(context, table, standing, settings, previous, interview=True)


def apply(
    table: Table,
    source: data.Source,
    pooled: sample.Pooled,
    trained: Trained,
    parameters: dict[str, Any],
    progress: Progress,
    *,
    before: Before | None,
    steps: int | None,
    followed: PreviousSegments | None = None,
    given: Collection[str] = (),
) -> Run:
    """The rest of `fit`, with a model that an interview has fitted after so many `steps`.

    With None for those, only the sample is labelled: enough for a store to be opened by, should
    its interview never be finished. `given` are notes that the user has had already.
    """
    standing, settings = pooled.standing, Settings.checked(parameters)
    notes = opening_notes(table, standing, settings)
    with _running(table, standing, parameters, progress, interview=True) as (context, store):
        data.describe_table(context, source, table.encoding.to_json(), table.ids)
        keep_outcomes(context, table.outcomes)
        _begin(context, pooled, table, settings)
        if steps is None:
            fitted = keep_trained(context, trained)
            labels.label_sample(context, pooled.pool, table.n_rows, fitted, trained.numbers, before)
        else:
            source = source.embedded(table)
            pipeline.applied(context, source, trained, pooled, pooled.unfitted, settings, before)
        files = standing.answers.files
        record = _record(context, table, files, parameters, steps=steps, followed=followed)
        return _finished(context, Run(store, record), parameters, notes, given, replaces=False)


def plan_fit(
    table: Table, answers: Answers, parameters: dict[str, Any], resources: Resources
) -> Plan:
    """What `fit` would need. A job that cannot fit is refused."""
    stored = parameters["store"] is not None
    return make_plan(_problem(table, answers), Settings.checked(parameters), resources, stored)


@contextlib.contextmanager
def _running(
    table: Table,
    standing: Standing,
    parameters: dict[str, Any],
    progress: Progress,
    last: Run | None = None,
    interview: bool = False,
) -> Iterator[tuple[Context, Store]]:
    settings, n_named = Settings.checked(parameters), len(standing.names) - len(standing.parents)
    if settings.method == "guided" and settings.n_clusters and n_named > settings.n_clusters:
        raise InputError(f"n_clusters is {settings.n_clusters}, but {n_named} segments have names.")
    with contextlib.ExitStack() as stack:
        runtime = stack.enter_context(active_runtime())
        stack.enter_context(compile_notice(progress.note))
        resources = runtime.resources()
        problem = _problem(table, standing.answers, interview)
        plan = make_plan(problem, settings, resources, parameters["store"] is not None)
        store = _store(parameters["store"], plan, resources, last if settings.warm_start else None)
        if store.url is not None:
            progress = recorder = stack.enter_context(
                _writing(store, runtime, table.paths, progress)
            )
            recorder.table_copy += table.stages
            if settings.block_size is None:
                block = recorder.keep_block(f"{settings.method} {table.n_rows}", plan.block_rows)
                plan = replace(plan, block_rows=block)
        stack.enter_context(reported_to(progress))  # the table reports as it embeds its texts
        real = "float64" if settings.method == "paper" else "float32"
        context = Context(store.with_cache(plan.cache_bytes), runtime, plan, progress, real)
        stack.callback(cache.release, context.store.share.run)  # even if a stage fails
        yield context, store


def _scanned(
    context: Context,
    table: Table,
    standing: Standing,
    settings: Settings,
    previous: Run | None,
    interview: bool,
) -> Scanned:
    keep_outcomes(context, table.outcomes)  # first, so that a bad cell is refused at once
    if not interview and table.prose is not None:  # all at once, for one estimate of the time
        table.blocks(context.plan.read_rows)
    source, standing = data.scan(context, table, standing, settings.fills_blanks)
    _check_disk(context, _problem(table, standing.answers, interview), source.n_distinct, settings)
    key = context.stages["data"].fingerprint
    pool = sample.drawn(context, source)
    if settings.method == "guided" and settings.metric != "cosine":  # cosine ignores amounts
        pool = islands.search(context, source, pool, table.encoding.layout)
    pool = replace(pool, values=table.embedded_rows(pool.rows, pool.values))
    if previous is not None:
        pool = replace(pool, novel=_novel(pool, table.encoding, source, previous))
    outcomes_key = context.stages["outcomes"].fingerprint if table.outcomes else None
    return Scanned(table, source, key, drawn=pool, standing=standing, outcomes_key=outcomes_key)


def _novel(pool: sample.Pool, encoding: Encoding, source: data.Scan, previous: Run) -> np.ndarray:
    """`Pool.novel`. What was new to the previous run is still so, until an answer reaches it."""
    old, own = previous.pool(), previous.encoding
    if previous.values_key == source.fingerprint:
        return old.novel
    if not own.embeds_like(encoding):
        return pool.novel
    cells = sparse.csr_array(pool.random().values)
    now = translated(cells, encoding, own, dense=not previous.shape.is_sparse)
    earlier = old.values[np.setdiff1d(np.arange(old.n_random), old.novel)]
    usual = previous.usual
    is_unusual = usual.remoteness(now) > 1
    return np.flatnonzero(novel_rows(usual.places(now), usual.places(earlier), is_unusual))


def _begin(context: Context, pooled: sample.Pooled, table: Table, settings: Settings) -> None:
    keep_answers(context, answer_arrays(pooled.standing.answers))
    is_filled = sample.is_filled(table, settings.fills_blanks)
    unfilled = sample.unfilled_rows(table) if is_filled else None
    sample.keep_sample(context, pooled.pool, unfilled)


def _record(
    context: Context,
    table: Table,
    files: Collection[str],
    parameters: dict[str, Any],
    steps: int | None,
    followed: PreviousSegments | None,
) -> dict[str, Any]:
    return {
        "version": __version__,
        "format": FORMAT_VERSION,
        "parameters": as_json({**parameters, "store": None}),
        "stages": {name: stage.fingerprint for name, stage in context.stages.items()},
        "table": table.file,
        "files": sorted(filter(None, {table.file, *files})),
        "decimal": table.decimal,
        "headings": table.headings,
        "types": table.types,
        "untidy": table.untidy,
        "steps": steps,
        "previous_segments": None if followed is None else asdict(followed),
    }


def _finished(
    context: Context,
    run: Run,
    parameters: dict[str, Any],
    notes: list[str],
    given: Collection[str],
    replaces: bool,
) -> Run:
    """Make it the store's finished run, and say what is left to say."""
    closing = result_notes(run)
    run.record["notes"] = notes + closing
    if replaces and isinstance(parameters["store"], str | os.PathLike):
        closing += replacement_notes(run)  # not kept, since they are no fact about this run
    run.store.record_run(run.record)
    for note in closing:
        if note not in given:
            context.progress.note(note)
    if parameters["store"] is None and not run.settings.warm_start and "kernel" in run:
        run.store.backend.remove(context.stages["kernel"].path)  # nothing reads it again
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


def as_json(values: dict[str, Any]) -> dict[str, Any]:
    """A function can't be kept, and is left unset."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        return None if callable(value) else np.asarray(value).tolist()

    return json.loads(json.dumps(values, default=plain))


def _problem(table: Table, answers: Answers, interview: bool = False) -> Problem:
    features = int(answers.is_in("kind", ["triplet", "odd one out", "cannot link"]).sum())
    ends = len(np.unique(answers["rows"][answers.is_in("kind", ["must link"])[answers.owners]]))
    return Problem(
        rows=table.n_rows,
        columns=table.n_columns,
        features=features,
        link_ends=ends,
        sparse=table.is_sparse,
        held_bytes=table.held_bytes,
        chunk_rows=table.chunk_rows,
        id_bytes=0 if table.ids is None else table.ids.nbytes,
        interview=interview,
    )


def _check_disk(context: Context, problem: Problem, n_distinct: int, settings: Settings) -> None:
    if context.store.url is None or not context.store.folder.is_local:
        return
    folder = context.store.folder
    if context.plan.disk_bytes > (free := shutil.disk_usage(folder.url).free):
        # Repeated rows take no room, and a run that resumes has written part of it already.
        problem = problem if problem.interview else replace(problem, rows=n_distinct)
        plan = make_plan(problem, settings, context.runtime.resources())
        check_disk(plan, settings, free + folder.files.du(folder.url), folder.url)


def _frozen_metric(
    store: Store, last: Run | None, table: Table, settings: Settings
) -> Stage | None:
    """The metric to warm-start from, in `store`."""
    metric = kept_metric(last or Run.last_in(store), table.encoding, settings)
    return None if metric is None else store.copy_of(metric)


def kept_metric(last: Run | None, encoding: Encoding, settings: Settings) -> Stage | None:
    """The last run's, for a warm start. None if there is none, or this is the first run."""
    warm = settings.warm_start and settings.method == "guided"
    if not warm or last is None or not last.is_guided:
        return None
    same_columns = last.encoding.display_names == encoding.display_names
    if not same_columns or last.settings.metric != settings.metric:
        raise InputError(
            "A warm start keeps the last run's metric, so it needs the same columns and the same"
            " metric setting. Fit without warm_start."
        )
    return last["metric"]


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
