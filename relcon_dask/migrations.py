"""Stores of formats 1 and 2, seen as format 3. No other module knows how they differ.

A run is upgraded in memory as it is read, so its store may be read-only, and a pickle needs no
change. An interview is written out in the new form when the store is next run into.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.cells import cell_hashes, packed
from relcon_dask.answers.journal import UNDO, Journal, Step
from relcon_dask.answers.standing import Shape
from relcon_dask.answers.table import (
    CARRIED_OVER,
    GIVEN,
    GONE,
    INTERVIEW,
    PLAIN,
    SKIP,
    UNCHANGED,
    WITHDRAWAL,
    as_answer,
)
from relcon_dask.errors import StoreError
from relcon_dask.guided.calibration import Calibration
from relcon_dask.guided.experts import FLOOR, Cut, Expert, Mixture
from relcon_dask.guided.layout import CODE
from relcon_dask.guided.model import Model
from relcon_dask.numerics.rows import Rows, row_hashes
from relcon_dask.plan import read_rows
from relcon_dask.stages.answers import answer_arrays, stored_answers
from relcon_dask.stages.data import source_of, stored_ids
from relcon_dask.stages.model import arrays_of_model
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.records import arrays_of
from relcon_dask.store import Stage, Store, fingerprint
from relcon_dask.store.schema import SCHEMA
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.parts import computed, task
from relcon_dask.taxonomy import SEPARATOR

_KINDS = {
    "triplets": "triplet",
    "must_link": "must link",
    "cannot_link": "cannot link",
    "all_alike": "all alike",
    "all_different": "all different",
    "examples": "example",
}
# What format 2 called a manner, as a kind and a sampling; and its mark in an origin.
_MANNERS = ("example", "chosen"), ("example", "shown"), ("example", "random"), ("move", "chosen")
_MARKS = " (offered)", "", " (a random row)", " (moved)"
_VOTE_FLOOR = 0.02  # format 1 added this to the neighbours' votes
_HEAD = 16  # format 2 knew an interview's table by its ids, or else by so many rows
_OLD_INTERVIEW, _OLD_CARRIED = "interview", "previous-format-2"


class Upgrade:
    """What a run lacks, or has in an older form. For one of format 3, that is nothing."""

    def __init__(self, store: Store, record: dict[str, Any]) -> None:
        self._store, self._record, self._made = store, record, dict[str, Stage]()
        self.stages = [] if "format" in record else ["answers"]  # those that are replaced
        if "tree" in record["stages"]:
            self.stages += ["metric", "model"]

    @property
    def defaults(self) -> dict[str, Any]:
        """For the keys of a record."""
        about_table = {"files": [], "decimal": ".", "headings": {}, "types": {}, "untidy": []}
        return about_table | {"parameters": {"scaling": "auto", "outcomes": None}}

    @property
    def may_have_filled_sample(self) -> bool:
        """Early formats kept no sampled rows with their blanks, if the method filled those in."""
        return "format" not in self._record

    def values_key(self, table: Table, fill: bool) -> str:
        """What the run would have called these values. Format 1 hashed them filled and whole."""
        if "scaling" in self._record["parameters"]:
            return source_of(table, fill).fingerprint
        blocks = table.blocks(read_rows(table.n_columns, table.is_sparse))
        hashes = computed([task(row_hashes, each.data) for each in blocks], table.held_bytes > 0)
        return fingerprint(np.concatenate(hashes), table.n_columns, table.is_sparse)

    def table_file(self) -> str | None:
        """It was listed among the files of answers."""
        sources = set(stored_answers(self.stage("answers")).distinct("source"))
        files = self._record.get("files", [])
        for names in (lambda file: PurePath(file).name), (lambda file: file):
            others = [file for file in files if not any(file.endswith(names(s)) for s in sources)]
            if len(others) == 1:
                return others[0]
        return None

    def stage(self, name: str) -> Stage:
        if name not in self._made:
            makers = {"answers": self._answers, "metric": self._metric, "model": self._model}
            arrays = makers[name]()
            made = Store.in_memory().begin(name, fingerprint(name, arrays), {}, "float32")
            for array in arrays.keys() & SCHEMA[name].keys():
                made.add_whole(array).write_piece(0, arrays[array])
            made.seal(0)
            self._made[name] = made
        return self._made[name]

    def _old(self, name: str) -> Stage:
        return self._store.finished(name, self._record["stages"][name])

    def _arrays(self, name: str) -> dict[str, Any]:
        old = self._old(name)
        return {array: old[array].read() for array in old.record["arrays"]}

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.from_json(str(self._old("data")["encoding"].read()[0]))

    @cached_property
    def _ids(self) -> pa.Array | None:
        return stored_ids(self._old("data"))

    @property
    def key(self) -> str:
        return self._record["stages"]["data"]

    @cached_property
    def _n_rows(self) -> int:
        return self._old("labels")["cluster"].shape[0]

    def _metric(self) -> dict[str, Any]:
        """Format 1 filled a blank with its column's median, so the medians are the one donor."""
        old = self._arrays("metric")
        columns = old["columns"]
        fills = np.array(self.encoding.fills or np.zeros(self.encoding.width))[None, columns]
        added = {"donors": fills, "likeness": np.ones(len(columns)), "optimism": 0.0}
        return old | added | {"ruled": np.empty(0, np.int64)}

    def _model(self) -> dict[str, Any]:
        """Format 1 weighed the neighbours' votes against a Gaussian for each segment."""
        old = self._arrays("tree")
        labels = old["of_fragment"][self._old("fragments")["fragment"].read()]
        labels[old["sampled"][old["pinned"] >= 0]] = old["pinned"][old["pinned"] >= 0]
        count = len(old["means"])
        same = np.eye(count, dtype=np.float32) * np.float32(FLOOR / count / _VOTE_FLOOR)
        experts: dict[str, Expert] = {"start": Cut(np.arange(count), same)}
        weights = [1.0]
        if old["by_position"]:
            experts["gaussians"] = Mixture(old["means"], old["whiteners"], old["offsets"])
            weights = [old["by_vote"], old["by_position"]]
        return {
            **{name: old[name] for name in ("merges", "kind")},
            **arrays_of_model(Model(count, experts, np.array(weights))),
            **arrays_of(Calibration(1.0, 0.0, np.empty(0))),
            "names": [],
            "group": np.arange(count),
            "fragment": labels,
        }

    def _answers(self) -> dict[str, Any]:
        """They were an array for each kind, and a list of origins in words."""
        old = self._arrays("answers")
        origins, parts = json.loads(str(old["origins"][0])), []
        for array, kind in _KINDS.items():
            if places := origins.get(array):
                odd = origins["odd"] if array == "triplets" else [False] * len(places)
                lines = [self._line(kind, *each) for each in zip(places, odd, strict=True)]
                columns: dict[str, Any] = {
                    name: [line[name] for line in lines] for name in lines[0]
                }
                columns["weight"] = old["weights"] if array == "triplets" else 1.0
                columns["value"] = old["names"].tolist() if array == "examples" else None
                sizes = np.full(len(places), old[array].shape[1])
                parts.append(Answers.of(sizes, old[array], **columns))
        unsure = np.array(origins["unsure"], np.int64).reshape(-1, 3)
        parts.append(Answers.of([3] * len(unsure), unsure, step=GIVEN, kind=SKIP))
        for kind, place, *ids in origins.get("dropped", []):
            line = self._line(kind, place, False)
            parts.append(Answers.of([len(ids)], [-1] * len(ids), ids=ids, states=GONE, **line))
        return answer_arrays(self.with_cells(_with_plain_names(Answers.joined(parts)), None))

    def _line(self, kind: str, place: str, odd: bool) -> dict[str, Any]:
        sampling, step = "shown" if odd or kind.startswith("all") else "chosen", GIVEN
        if place.endswith(CARRIED_OVER):
            step = _OLD_CARRIED
        if place.startswith(f"{INTERVIEW}["):
            manner = next((i for i, mark in enumerate(_MARKS) if mark and mark in place), 1)
            kind, sampling = _MANNERS[manner] if kind == "example" else (kind, "shown")
            if step == GIVEN:
                step = _old_step(int(place[len(INTERVIEW) + 1 : place.index("]")]))
        source = place[: max(place.rfind(", line "), place.rfind("["))]
        kind = "odd one out" if odd else kind
        return {"kind": kind, "origin": place, "source": source, "sampling": sampling, "step": step}

    def with_cells(self, answers: Answers, table: Table | None) -> Answers:
        """Those that the run sampled. The others stay unknown, unless the table is at hand."""
        if table is not None:
            rows = np.unique(answers["rows"][answers["states"] == UNCHANGED])
            values = table.encoded(rows) if len(rows) else np.empty((0, table.n_columns))
            return _with_cells(answers, table.encoding, table.ids, self.key, rows, values)
        sample, pool = self._old("sample"), Pool.read(self._old("sample"), self.encoding.width)
        if "named" in sample:
            named = sample["named"].read()
        else:
            old = self._arrays("answers")
            named = np.unique(np.concatenate([old[k].ravel() for k in _KINDS if k in old]))
        rows, first = np.unique(np.r_[pool.rows, named], return_index=True)
        places = np.r_[np.arange(len(pool)), sample["answered"].read()][first]
        wanted = np.isin(rows, answers["rows"])
        values = pool.values[places[wanted]]
        return _with_cells(answers, self.encoding, self._ids, self.key, rows[wanted], values)

    def interview_table(self) -> str | None:
        """The fingerprint that an interview about this run's table would have noted."""
        if "ids" in (data := self._old("data")):
            return fingerprint(self._n_rows, data["ids"].read().astype(object))
        if "hash" not in (labels := self._old("labels")):
            return None
        pool = Pool.read(self._old("sample"), self.encoding.width)
        filled = dict(
            zip(pool.hashes, row_hashes(self.encoding.fill(pool.values))[:, 0], strict=True)
        )
        head = [filled.get(each, each) for each in labels["hash"].read_block(0)[:_HEAD]]
        return fingerprint(self._n_rows, np.array(head, np.uint64))

    def lacks_steps(self, journal: Journal) -> bool:
        """Whether the interview has moved on since this run, which did not count its steps."""
        shape = Shape(self._n_rows, self.encoding, "indptr" in self._old("sample"))

        def compared(answers: Answers) -> set[tuple]:
            standing, steps = Standing(answers, shape), answers["step"]
            lines = np.flatnonzero(standing.stands & ~np.isin(steps, [GIVEN, _OLD_CARRIED]))
            return {(steps[i], answers["value"][i], *standing.rows[i]) for i in lines}

        now = Answers.joined([step.answers for step in journal.steps])
        return compared(now) != compared(stored_answers(self.stage("answers")))


def _with_plain_names(answers: Answers) -> Answers:
    """No segment had a parent, whatever its name."""
    details = [PLAIN if SEPARATOR in (name or "") else None for name in answers["value"]]
    return answers.with_columns(details=details)


def _with_cells(
    answers: Answers, encoding: Encoding, ids: Any, key: str, rows: np.ndarray, values: Rows
) -> Answers:
    items = np.flatnonzero(answers["states"] == UNCHANGED)
    own = answers["rows"][items]
    places = pa.array(rows.searchsorted(own), mask=~np.isin(own, rows))
    hashes = pa.array(cell_hashes(values, encoding.keys)).take(places)
    return answers.seen_in(encoding, ids, key, items, hashes, packed(values).take(places))


def _old_step(index: int) -> str:
    """Origins gave a step's place among those that stood at the time."""
    return f"format-2-{index}"


def open_journal(store: Store | None, table: Table | None = None) -> Journal:
    """The store's interview. With the `table` of a new run, an old one is written out anew."""
    journal = Journal(store)
    if store is None or not (steps := _unmigrated(store, journal)):
        return journal
    wanted, record = store.folder.attributes(_OLD_INTERVIEW) or {}, store.run_record()
    old = Upgrade(store, record) if record else None
    on_run = old is not None and bool(old.stages) and old.interview_table() == wanted.get("table")
    on_table = table is not None and wanted.get("table") in _interview_tables(table)
    if old is None or not (on_run or on_table):
        return journal
    converted = []
    for step in steps:
        answers = old.with_cells(step.answers, None if on_run else table)
        if on_run and on_table and not answers.has("cells").all():
            answers = old.with_cells(step.answers, table)
        converted.append(replace(step, answers=answers, table=old.key if on_run else ""))
    if table is None:
        journal.include(converted)
    else:
        store.record_run(record)  # so that an earlier release no longer writes to it
        journal.restore(converted)
    return journal


def refuse_stranded(store: Store | None, journal: Journal) -> None:
    """If an old interview is about neither the store's last run nor the table that was given."""
    if store is not None and _unmigrated(store, journal):
        raise StoreError(
            f"The store {store.url} holds an interview from release 0.2, about another table. Open"
            " it once with that table, and its answers will then follow their rows."
        )


def _interview_tables(table: Table) -> list[str]:
    """What an interview may have noted of it. Format 2 inferred no ids, and had no codes."""
    head = table.encoding.fill(table.encoded(np.arange(min(_HEAD, table.n_rows))))
    found = [row_hashes(head[:, np.flatnonzero(table.encoding.layout.roles != CODE)])[:, 0]]
    if table.ids is not None:  # it kept the point of an id such as 17.0
        found += [table.ids, pc.utf8_replace_slice(table.ids, 2**30, 2**30, ".0")]
    return [fingerprint(table.n_rows, each) for each in found]


def _unmigrated(store: Store, journal: Journal) -> list[Step]:
    names = [name for name in store.folder.children(_OLD_INTERVIEW) if name[0].isdigit()]
    known = {step.name for step in journal.written}
    if set(names) <= known:
        return []
    return [step for step in _old_steps(store, names) if step.name not in known]


def _old_steps(store: Store, names: list[str]) -> Iterator[Step]:
    """An undo took back whichever step was last, and steering was a list of examples."""
    standing: list[str] = []
    for i, name in enumerate(names):
        old, after = store.folder.attributes(f"{_OLD_INTERVIEW}/{name}"), names[:i][-1:]
        if old and old["kind"] == UNDO:
            yield Step(name, UNDO, replaces=standing.pop() if standing else None, after=after)
            continue
        if old:
            subject = None if old["subject"] is None else old["rows"].index(old["subject"])
            yield Step(
                name,
                old["kind"],
                reply=old["summary"] or old["reply"],
                subject=subject,
                guess=old["guess"],
                agreement=old["agreement"],
                after=after,
                answers=_with_plain_names(_old_answers(old, len(standing))),
            )
        standing.append(name)


class _OldLine(NamedTuple):
    kind: str
    rows: list[int]
    name: str | None = None
    sampling: str = "shown"
    mark: str = ""  # at the end of its origin


def _old_answers(old: dict[str, Any], index: int) -> Answers:
    lines = [_OldLine(WITHDRAWAL, rows) for rows in old["withdrawn"]]
    for row, name, manner in old["examples"]:
        kind, sampling = _MANNERS[manner]
        lines.append(_OldLine(kind, [row], name=name, sampling=sampling, mark=_MARKS[manner]))
    if old["rows"] and not old["examples"]:
        kind, rows = as_answer(old["kind"], old["rows"], old["reply"])
        lines.append(_OldLine(kind, rows, sampling="random" if old["drawn"] else "shown"))
    return Answers.of(
        [len(line.rows) for line in lines],
        np.array([row for line in lines for row in line.rows], np.int64),
        step=_old_step(index),
        source=INTERVIEW,
        kind=[line.kind for line in lines],
        value=[line.name for line in lines],
        sampling=[line.sampling for line in lines],
        origin=[f"{INTERVIEW}[{index}]{line.mark}" for line in lines],
    )
