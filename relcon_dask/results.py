"""A finished run, read from its store as it is needed."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask import migrations
from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.ids import id_heading
from relcon_dask.answers.journal import Journal, count_steps
from relcon_dask.answers.standing import Shape
from relcon_dask.errors import MethodError, StoreError
from relcon_dask.guided.outliers import Usual
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Settings
from relcon_dask.runtime import Runtime, active_runtime
from relcon_dask.stages.answers import stored_answers
from relcon_dask.stages.data import stored_ids
from relcon_dask.stages.features import Features
from relcon_dask.stages.geometry import Geometry
from relcon_dask.stages.numbering import NEW_ROW, Before, Earlier, PreviousSegments
from relcon_dask.stages.outcomes import stored_outcomes
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.space import Space
from relcon_dask.stages.usual import usual_of
from relcon_dask.store import Stage, Store
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.outcomes import Outcome
from relcon_dask.tables.table import row_names
from relcon_dask.taxonomy import SEPARATOR, Taxonomy
from relcon_dask.wording import unused_name


class Run:
    """`record` names each stage by fingerprint, so later runs in the same store don't change it."""

    def __init__(
        self, store: Store, record: dict[str, Any], in_place: dict[str, Stage] | None = None
    ) -> None:
        """`in_place` has stages in memory, which stand in for those of the record."""
        self.store, self.record, self._in_place = store, record, in_place or {}
        self._upgrade = migrations.Upgrade(store, record)

    @classmethod
    def last_in(cls, store: Store | None) -> "Run | None":
        if store is None:
            return None
        record = store.run_record()
        return cls(store, record) if record else None

    @classmethod
    def open(cls, location: str | os.PathLike[str]) -> "Run":
        store = Store.open(location)
        record = store.run_record()
        if record is None:
            raise StoreError(
                f"No run has finished in the store {store.url}. The same fit again will resume it."
            )
        return cls(store, record)

    def __reduce__(self) -> tuple[Any, ...]:
        # Nothing reads these two once the run is over, and a dense kernel is n × n.
        return Run, (self.store.portable(self.record["stages"], {"nearest", "kernel"}), self.record)

    def __contains__(self, stage: str) -> bool:
        return stage in {*self.record["stages"], *self._upgrade.stages, *self._in_place}

    def __getitem__(self, stage: str) -> Stage:
        if stage in self._in_place:
            return self._in_place[stage]
        if stage in self._upgrade.stages:
            return self._upgrade.stage(stage)
        return self.store.finished(stage, self.record["stages"][stage])

    @contextlib.contextmanager
    def runtime(self) -> Iterator[Runtime]:
        """Where to work on this run: the active cluster, once it is seen to reach the store."""
        from relcon_dask.runtime.workers import Workers  # slow to import
        from relcon_dask.stages import preflight

        with active_runtime(local=self.store.url is None) as runtime:
            if isinstance(runtime, Workers):
                preflight.check_readers(runtime, self.store.folder)
            yield runtime

    @property
    def is_guided(self) -> bool:
        return self.settings.method == "guided"

    def require_guided(self, purpose: str) -> "Run":
        if not self.is_guided:
            raise MethodError(f'{purpose} needs a model fitted with method="guided".')
        return self

    @property
    def _full_record(self) -> dict[str, Any]:
        return self._upgrade.defaults | self.record

    @property
    def parameters(self) -> dict[str, Any]:
        return self._upgrade.defaults["parameters"] | self.record["parameters"]

    @cached_property
    def settings(self) -> Settings:
        return Settings.checked(self.parameters)

    @property
    def key(self) -> str:
        """The fingerprint of its table: the values, the ids and the encoding."""
        return self.record["stages"]["data"]

    @property
    def values_key(self) -> str:
        """The fingerprint of its table's encoded values alone."""
        return self["data"].record["inputs"]["source"]

    def has_values_of(self, table: Table) -> bool:
        """From one pass over a table that was opened with the run's encoding."""
        return self._upgrade.values_key(table, self.settings.fills_blanks) == self.values_key

    @property
    def notes(self) -> list[str]:
        return self.record["notes"]

    @property
    def files(self) -> list[str]:
        """Those that the table and the answers came from."""
        return self._full_record["files"]

    @property
    def table_file(self) -> str | None:
        """Where the table was read from, unless it was an argument."""
        return self.record["table"] if "table" in self.record else self._upgrade.table_file()

    @property
    def decimal(self) -> str:
        return self._full_record["decimal"]

    @property
    def headings(self) -> dict[str, list[str]]:
        """See `Table.headings`."""
        return self._full_record["headings"]

    @property
    def types(self) -> dict[str, str]:
        """See `Table.types`."""
        return self._full_record["types"]

    @property
    def untidy(self) -> list[str]:
        """See `Table.untidy`."""
        return self._full_record["untidy"]

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.from_json(str(self["data"]["encoding"].read()[0]))

    @cached_property
    def ids(self) -> pa.LargeStringArray | None:
        return stored_ids(self["data"])

    @cached_property
    def id_strings(self) -> np.ndarray | None:
        return None if self.ids is None else np.asarray(self.ids, object)

    @cached_property
    def answers(self) -> Answers:
        return stored_answers(self["answers"])

    def outcomes(self) -> list[Outcome]:
        return stored_outcomes(self["outcomes"]) if "outcomes" in self else []

    @property
    def shape(self) -> Shape:
        return Shape(self.n_rows, self.encoding, "indptr" in self["sample"])

    @cached_property
    def standing(self) -> Standing:
        return Standing(self.answers, self.shape)

    @property
    def ignored(self) -> list[str]:
        """The columns that were left out by a mark. The published method takes no marks."""
        return self.standing.ignored if self.is_guided else []

    @property
    def n_rows(self) -> int:
        return self["labels"]["cluster"].shape[0]

    @cached_property
    def labels(self) -> np.ndarray:
        return self["labels"]["cluster"].read()

    @property
    def has_all_labels(self) -> bool:
        """An interview that has just been opened on many rows has labelled only its sample."""
        return self.record.get("steps", 0) is not None

    @property
    def is_of_sample(self) -> bool:
        """Whether its points are those of an interview's sample, and not of all rows."""
        return "point" in self["labels"]

    @cached_property
    def point_of_row(self) -> np.ndarray:
        """The row's own, or else the nearest."""
        if self.is_of_sample:
            return self["labels"]["point"].read()
        return self["points"]["point_of_row"].read()

    def distinct_rows(self) -> np.ndarray:
        """The first row of each point."""
        first = self["points"]["first_row"].read()
        return self["sample"]["rows"].read()[first] if self.is_of_sample else first

    @cached_property
    def strengths(self) -> np.ndarray | None:
        return self["labels"]["strength"].read() if self.is_guided else None

    @property
    def scaling(self) -> str:
        return self["metric"]["scaling"].read().item()

    @property
    def answer_kind(self) -> str:
        return self["model"]["kind"].read().item()

    @property
    def space(self) -> Space:
        has_links = "links" in self
        return Space(self["points"], self["links"] if has_links else None)

    @property
    def geometry(self) -> Geometry:
        return Geometry.among(self, self.settings.search == "exact")

    @property
    def features(self) -> Features:
        return Features(self["eigenpairs"], self["features"])

    @cached_property
    def given_names(self) -> dict[int, str]:
        """The segments that examples have named."""
        if "model" not in self:
            return {}
        numbers, names = self["labels"]["numbers"].read(), self["model"]["names"].read()
        return {int(number): str(name) for number, name in zip(numbers, names, strict=False)}

    def cluster_names(self, labels: np.ndarray) -> dict[int, str]:
        """A distinct name for each of these labels. Those with no example are called by number."""
        given, used = self.given_names, np.flatnonzero(np.bincount(labels + 1)) - 1
        return {k: given.get(k) or unused_name(k, given.values()) for k in used.tolist()}

    @property
    def before(self) -> Before | None:
        """The rows' segments in the previous run, if this one followed it and both have ids."""
        own = self["labels"]
        return Before(own["before"].read(), own["sizes_before"].read()) if "before" in own else None

    @cached_property
    def previous_segments(self) -> PreviousSegments | None:
        """Those of the run that it followed."""
        if kept := self.record.get("previous_segments"):
            return PreviousSegments(**kept)
        return None

    @property
    def retired(self) -> int:
        """The numbers below this were used by earlier months' runs."""
        return len(self["labels"]["sizes_before"].read()) if "before" in self["labels"] else 0

    def numbering(self, rows: np.ndarray) -> Earlier:
        """How it numbers its segments, with the labels of these rows. −1 is no row."""
        labels = np.where(rows >= 0, self.labels[rows], NEW_ROW)
        return Earlier(labels, {name: k for k, name in self.given_names.items()}, self.retired)

    def later_journal(self) -> Journal | None:
        """The store's interview, if that has gone on since this run."""
        if self.store.url is None or count_steps(self.store) == self.record.get("steps"):
            return None
        journal = migrations.open_journal(self.store)
        if not self.has_all_labels:
            return journal
        if "steps" not in self.record:
            return journal if self._upgrade.lacks_steps(journal) else None
        return journal if len(journal.written) > self.record["steps"] else None

    @cached_property
    def names_in_use(self) -> dict[int, str]:
        return self.cluster_names(self.labels)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        has_paths = any(SEPARATOR in name for name in self.given_names.values())
        return self.standing.taxonomy if has_paths else Taxonomy()

    @cached_property
    def levels(self) -> pd.DataFrame:
        """See `RelCon.levels_`."""
        sizes = pd.Series(np.bincount(self.labels + 1), np.arange(-1, self.labels.max() + 1))
        return self.taxonomy.sizes(sizes[sizes > 0].rename(self.names_in_use))

    def name_columns(self, labels: np.ndarray) -> dict[str, Any]:
        """The name of each label's segment, and those of its parents; if any has been named."""
        if not self.given_names:
            return {}
        depth = self.taxonomy.depth(self.given_names.values())
        return self.taxonomy.columns(self.cluster_names(labels), labels, depth)

    @property
    def agreement(self) -> tuple[float, ...] | None:
        """The estimate and the ends of its interval, if the answers can tell."""
        if "model" not in self:
            return None
        return tuple(self["model"]["agreement"].read().tolist()) or None

    def table(self, labels: np.ndarray | None = None) -> pd.DataFrame:
        """One line per row: its id or number, its segment and, with no other `labels`, strength."""
        if labels is not None:
            return label_table(self.encoding, self.ids, labels)
        return pd.concat(self.table_parts(), ignore_index=True)

    def table_parts(self) -> Iterator[pd.DataFrame]:
        """`table`, a chunk of the store at a time."""
        data, own = self["data"], self["labels"]
        for block, start in enumerate(own["cluster"].bounds[:-1]):
            labels, before = own["cluster"].read_block(block), None
            if "before" in own:
                before = pd.Series(own["before"].read_block(block), dtype="Int64")
                before = before.mask(before == NEW_ROW)
            yield label_table(
                self.encoding,
                data["ids"].read_block(block).astype(object) if "ids" in data else None,
                labels,
                own["strength"].read_block(block) if self.is_guided else None,
                first_row=start,
                previous_cluster=before,
                **self.name_columns(labels),
            )

    def names(self, rows: Any) -> Any:
        return row_names(self.ids, rows)

    def metric_shares(self) -> np.ndarray:
        """Each used column's share in the learned metric. A category's levels are summed."""
        return np.bincount(self.encoding.origins, self["metric"]["weights"].read())

    def pool(self) -> Pool:
        """The sampled rows that the table has."""
        return Pool.read(self["sample"], self.encoding.width).present()

    @cached_property
    def usual(self) -> Usual:
        metric = self["metric"] if self.is_guided else None
        return usual_of(self.pool(), self.encoding, metric, self.ignored, self.settings)

    def unfilled_pool(self) -> Pool:
        """The same, or others if the method has filled in their blanks."""
        if "unfilled_rows" not in (own := self["sample"]):
            return self.pool()
        rows = own["unfilled_rows"].read()
        return Pool(rows, np.ones_like(rows), own["unfilled_values"].read(), len(rows))

    def hides_blanks(self, pool: Pool) -> bool:
        """Whether even its `unfilled_pool` has them filled in, as a sparse table's may."""
        if "unfilled_rows" in self["sample"]:
            return False
        if isinstance(pool.values, np.ndarray):
            return self._upgrade.may_have_filled_sample and not np.isnan(pool.values).any()
        return self.settings.fills_blanks

    def sample(self) -> tuple[np.ndarray, Rows]:
        """Their numbers, and their encoded cells, with blanks filled in."""
        pool = self.pool()
        return pool.rows, self.encoding.fill(pool.values)

    def fragment_of_row(self) -> np.ndarray:
        return self["fragments"]["fragment"].read()[self.point_of_row]


def label_table(
    encoding: Encoding,
    ids: np.ndarray | pa.Array | None,
    labels: np.ndarray,
    strengths: np.ndarray | None = None,
    first_row: int = 0,
    **more: Any,
) -> pd.DataFrame:
    """A line for each row, with those of the `more` columns that are not None.

    Named ids take the place of `row`. Inferred ones come last, so that whether a table is found to
    have ids moves no other column.
    """
    rounded = None if strengths is None else strengths.astype(np.float64).round(4)
    given = {"cluster": labels, "strength": rounded} | more
    columns = {name: each for name, each in given.items() if each is not None}
    numbers = {"row": first_row + np.arange(len(labels))}
    if ids is None:
        return pd.DataFrame(numbers | columns)
    heading, ids = encoding.id_column or "id", np.asarray(ids, object)
    if encoding.id_is_inferred:
        return pd.DataFrame(numbers | columns | {id_heading(heading): ids})
    if heading in {*columns, "strength", "unusual", "previous_cluster"}:
        heading += "_id"
    return pd.DataFrame({heading: ids} | columns)
