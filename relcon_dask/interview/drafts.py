"""The guided method on a sample alone, which is quick enough to run between questions."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from relcon_dask import pipeline
from relcon_dask.answers import Standing
from relcon_dask.driver import config_of
from relcon_dask.guided.metric import Metric
from relcon_dask.params import Settings
from relcon_dask.plan import Problem, make_plan
from relcon_dask.progress import Quiet
from relcon_dask.results import Run
from relcon_dask.runtime import active_runtime
from relcon_dask.runtime.thread_limits import serial_blas
from relcon_dask.stages import data, metric, model, numbering
from relcon_dask.stages.answers import answer_arrays, keep_answers
from relcon_dask.stages.data import Source
from relcon_dask.stages.geometry import Geometry
from relcon_dask.stages.names import names_of
from relcon_dask.stages.numbering import Earlier
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.sample import Pooled, keep_sample, pooled
from relcon_dask.stages.work import Context
from relcon_dask.store import Stage, Store, cache, fingerprint
from relcon_dask.store.schema import FORMAT_VERSION
from relcon_dask.tables import Encoding
from relcon_dask.tables.texts.vectors import Vectors
from relcon_dask.wording import unused_name


@dataclass(frozen=True)
class Draft:
    """The segments of a pool's rows, as some answers leave them. The named ones come first."""

    pooled: Pooled
    stages: dict[str, Stage]  # the metric, and the published stages of the random rows
    placed: model.Placed
    verdicts: model.Verdicts
    numbers: np.ndarray  # that each segment goes by

    @property
    def pool(self) -> Pool:
        return self.pooled.pool

    @property
    def n_named(self) -> int:
        return len(self.pooled.standing.names)

    @cached_property
    def names(self) -> list[str]:
        given = self.pooled.standing.names
        return given + [unused_name(k, given) for k in self.numbers[len(given) :].tolist()]

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's segment, by its place in `names`."""
        labels, (rows, names) = self.verdicts.segments.copy(), self.pooled.unfitted.T
        places = self.pool.places_of_rows(rows)
        labels[places[places >= 0]] = names[places >= 0]
        return labels

    @cached_property
    def earned_names(self) -> list[str]:
        """People's names, and then those of an assistant that some rows have got."""
        n_own = len(self.pooled.standing.peoples_names)
        used = np.union1d(np.arange(n_own), self.labels[self.labels < self.n_named])
        return [self.names[label] for label in used]

    @property
    def chances(self) -> np.ndarray:
        return self.verdicts.fitted.chances

    @cached_property
    def strengths(self) -> np.ndarray:
        return self.verdicts.fitted.calibration.strengths(self.verdicts.chances)

    @property
    def agreement(self) -> tuple[float, ...] | None:
        """The estimate, and the ends of its interval."""
        return tuple(self.verdicts.fitted.calibration.agreement.tolist()) or None

    def numbered_after(self, earlier: Earlier) -> "Draft":
        """`earlier` has a label for each row of the pool."""
        now = np.where(self.pool.rows >= 0, self.labels, -1)
        names = self.pooled.standing.names
        return replace(self, numbers=numbering.lasting_numbers(now, self.numbers, names, earlier))

    def trained(self) -> model.Trained:
        arrays = model.model_arrays(self.placed, self.verdicts, self.pooled.standing.names)
        return model.Trained(self.stages, arrays, self.numbers)


class Drafter:
    """It runs `pipeline.guided`'s steps on the random rows, and keeps what the next answer leaves.

    A draft depends on nothing but those rows, the settings and the standing answers.
    """

    def __init__(
        self,
        drawn: Pool,
        encoding: Encoding,
        vectors: Vectors | None,
        parameters: dict[str, Any],
        frozen: Metric | None,
    ) -> None:
        """The guided method chooses questions for a run of either method."""
        self.drawn, self._encoding, self._frozen = drawn, encoding, frozen
        self._vectors = vectors
        self.fills_blanks = Settings.checked(parameters).fills_blanks
        self._parameters = parameters | {"method": "guided", "layout": None, "block_size": None}
        self._settings = Settings.checked(self._parameters)
        if parameters["method"] == "paper":  # which ignores it
            self._settings = replace(self._settings, n_clusters=None)
        self._config = config_of(self._settings)
        random = drawn.random()
        self._source = Source.of_rows(random.values, random.counts)
        self._made: dict[str, Any] = {}
        self._keys: dict[str, str] = {}  # of the inputs that each of those was made from

    def draft(self, standing: Standing) -> Draft:
        """Its segments are numbered by size."""
        found = pooled(standing, self.drawn, self.fills_blanks)
        names = names_of(standing, self._vectors)
        with serial_blas():
            stages, placed = self._placed(found)
            verdicts = model.verdicts(
                placed, found.evidence, found.delegated, names, standing.layout, self._config
            )
        pool, count = found.pool, verdicts.n_segments
        first = np.where(pool.rows < 0, standing.shape.n_rows, pool.rows)
        numbers = numbering.numbers_by_size(verdicts.segments, count, first, pool.weights)
        return Draft(pooled=found, stages=stages, placed=placed, verdicts=verdicts, numbers=numbers)

    def as_run(self, draft: Draft) -> Run:
        """A run on the sampled rows, which labels new ones as a finished interview's would."""
        pool, settings = draft.pool.present(), self._settings
        with self._context(Store.in_memory()) as context:
            source, trained = Source.of_rows(pool.values, pool.counts), draft.trained()
            data.describe_table(context, source, self._encoding.to_json(), None)
            keep_answers(context, answer_arrays(draft.pooled.standing.answers))
            keep_sample(context, pool, None)
            firm = np.empty((0, 2), np.int64)
            pipeline.applied(context, source, trained, draft.pooled, firm, settings, None)
        stages = {name: each.fingerprint for name, each in context.stages.items()}
        record = {"format": FORMAT_VERSION, "parameters": self._parameters, "stages": stages}
        return Run(Store(context.store.backend), record)

    def _placed(self, found: Pooled) -> tuple[dict[str, Stage], model.Placed]:
        pool, shaping = found.pool, found.evidence.shaping()
        cosine = self._settings.metric == "cosine"
        layout, hints = found.standing.layout, metric.hints_of(found, self._config)

        def learn() -> Metric:
            frozen = None if found.standing.marks else self._frozen
            return frozen or metric.learned(pool, layout, shaping, hints, cosine, self._config)

        def arrange() -> tuple[dict[str, Stage], Geometry, model.Grouped]:
            with self._context(Store.in_memory()) as context:
                stored = metric.given(context, learned, cosine)
                made = pipeline.published(context, self._source, stored, triplets, self._settings)
                del context.stages["kernel"]  # nothing reads it again
                return context.stages, made, model.grouped(context, made, self._settings.n_clusters)

        def place() -> model.Placed:
            seen = model.seen_in(geometry, pool, np.arange(pool.n_random), grouped.group)
            return model.placed(geometry, grouped, pool, seen)

        by_cells = shaping.renumbered(
            shaping.answered, pool.hashes[shaping.answered].view(np.int64)
        )
        learned = self._kept("metric", (by_cells, hints, layout), learn)
        triplets = pipeline.feature_rows(shaping, self._source)
        stages, geometry, grouped = self._kept("geometry", (learned, triplets), arrange)
        return stages, self._kept("placed", (geometry, pool), place)

    def _kept(self, name: str, inputs: Any, make: Callable[[], Any]) -> Any:
        """What `make` gave last time, unless the inputs have changed."""
        key = fingerprint(inputs)
        if self._keys.get(name) != key:
            self._made[name] = make()
            self._keys[name] = key
        return self._made[name]

    @contextlib.contextmanager
    def _context(self, store: Store) -> Iterator[Context]:
        n_rows, n_columns = self.drawn.values.shape
        is_sparse = not isinstance(self.drawn.values, np.ndarray)
        problem = Problem(rows=n_rows, columns=n_columns, features=0, sparse=is_sparse)
        with active_runtime(local=True) as runtime:
            plan = make_plan(problem, self._settings, runtime.resources())
            context = Context(store.with_cache(plan.cache_bytes), runtime, plan, Quiet(), "float32")
            try:
                yield context
            finally:
                cache.release(context.store.share.run)
