"""An interview's steps. Each is stored as it is taken, and none is ever changed."""

import base64
import contextlib
import hashlib
import json
import re
import threading
import uuid
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from relcon_dask.answers.table import Answers
from relcon_dask.errors import StoreError
from relcon_dask.store import Store
from relcon_dask.tables import Encoding
from relcon_dask.wording import count, few

GROUP = "journal"
UNDO, CARRIED, DELEGATED = "undo", "previous", "delegated"  # kinds of step
_NAME = re.compile(r"\d{8}-[0-9a-f]{8}")


@dataclass(frozen=True)
class Step:
    """What one key press or call did. It is undone as a whole."""

    name: str  # its number, and a random part that keeps two writers apart
    kind: str  # a question's; that of another step, such as "rename"; or one of the above
    by: str | None = None
    table: str = ""  # the fingerprint of the one in which its answers have their `rows`
    reply: Any = None  # to a question, or None if it was skipped; or else the step in words
    subject: int | None = None  # which of a question's rows it set out to place
    guess: Any = None  # the reply that the model expected
    agreement: list[float] | None = None  # its estimate and interval, when it asked
    replaces: str | None = None  # the step that an undo, or a withdrawal, takes back
    after: list[str] = field(default_factory=list)  # the latest steps that its writer knew of
    answers: Answers = field(default_factory=Answers)

    @property
    def number(self) -> int:
        return int(self.name[:8])

    @cached_property
    def held(self) -> list[str]:
        return self.answers.distinct("step")


def count_steps(store: Store) -> int:
    return sum(bool(_NAME.fullmatch(name)) for name in store.folder.children(GROUP))


class Journal:
    """With no store, the steps last as long as this object."""

    def __init__(self, store: Store | None) -> None:
        self._store, self.lock = store, threading.RLock()
        self.written: list[Step] = []  # in order, undone or not. The list is replaced whole.
        self._encodings: dict[str, Encoding] = {}
        self._unreadable: set[str] = set()
        self._last: str | None = None  # the step that was last written, by the store's account
        self._records: dict[str, dict[str, Any]] = {}
        self._listed: list[str] = []  # all that the store had, steps or not, at the last `sync`
        self.sync()

    @property
    def steps(self) -> list[Step]:
        """Those that no later one has taken back. Undoing that one brings them back."""
        written = self.written
        undone = {step.replaces for step in written if step.kind == UNDO}
        gone = undone | {step.replaces for step in written if step.name not in undone}
        return [step for step in written if step.kind != UNDO and step.name not in gone]

    @property
    def held(self) -> set[str]:
        """What its answers have under `step`, whether they stand or not."""
        return {name for step in self.written for name in step.held}

    @property
    def damaged(self) -> list[str]:
        """The steps that can't be read, or that are missing though another step knew of them."""
        written = self.written
        known = [self._last, *(name for step in written for name in [*step.after, step.replaces])]
        lacking = set(filter(None, known)) - {step.name for step in written}
        return sorted(self._unreadable | lacking)

    @property
    def notes(self) -> list[str]:
        if not (damaged := self.damaged):
            return []
        return [
            f"{count(len(damaged), 'step')} of the interview can't be read, and may not count:"
            f" {few([f'{GROUP}/{name}' for name in damaged], 3)}. The others are whole. Restore it"
            " from a copy of the store, if you have one."
        ]

    def sync(self) -> None:
        """Take in what other sittings have written."""
        if self._store is None:
            return
        with self.lock:
            folder, found = self._store.folder, []
            self._last = (folder.attributes(GROUP) or {}).get("last")
            known = {step.name for step in self.written}
            self._listed = folder.children(GROUP)
            for name in filter(_NAME.fullmatch, set(self._listed) - known):
                if step := self._read(name):
                    found.append(step)
                    self._unreadable.discard(name)
                elif "zarr.json" in folder.children(f"{GROUP}/{name}") and not self._read(name):
                    self._unreadable.add(name)  # and not just being written
            self.include(found)

    def next_name(self) -> str:
        self.sync()
        names = [*(step.name for step in self.written[-1:]), *self.damaged]
        number = int(max(names)[:8]) + 1 if names else 0
        return f"{number:08}-{uuid.uuid4().hex[:8]}"

    def append(self, step: Step) -> None:
        """If the store can't be written, this raises, and the step has not been taken."""
        with self.lock:
            tips = [each.name for each in self.written if each.number == self.written[-1].number]
            self.restore([replace(step, after=tips + self.damaged)])

    def restore(self, steps: list[Step]) -> None:
        """Write steps just as they are."""
        for step in steps:
            if self._store is not None:
                self._write(step)
            self.include([step])

    @property
    def segments(self) -> dict[str, Any] | None:
        """The numbers that the segments were last shown under, by any sitting."""
        return self.record("segments")

    def keep_if_possible(self, name: str, record: dict[str, Any]) -> None:
        """For what must not stop a refit or a question. The next one may do."""
        with contextlib.suppress(StoreError):
            self.keep(name, record)

    def record(self, name: str) -> dict[str, Any] | None:
        """Something that is no step, as it was last kept by any sitting."""
        if self._store is None:
            return self._records.get(name)
        return _if_intact(self._store.folder.attributes(f"{GROUP}/{name}"))

    def records(self, prefix: str) -> list[dict[str, Any]]:
        """Those whose names start so, and that were there at the last `sync`."""
        names = {name for name in [*self._listed, *self._records] if name.startswith(prefix)}
        return list(filter(None, map(self.record, sorted(names))))

    def keep(self, name: str, record: dict[str, Any]) -> None:
        self._records[name] = record
        if self._store is not None:
            self._start()
            self._store.folder.set_attributes(f"{GROUP}/{name}", _with_checksum(record))

    def include(self, steps: list[Step]) -> None:
        """In memory alone."""
        if steps:
            self.written = sorted([*self.written, *steps], key=lambda step: step.name)

    def _start(self) -> None:
        assert self._store is not None
        if self._store.folder.attributes(GROUP) is None:
            self._store.folder.set_attributes(GROUP, {"last": None})

    def _write(self, step: Step) -> None:
        assert self._store is not None
        folder = self._store.folder
        self._start()
        for key in step.answers.encodings.keys() - self._encodings.keys():
            encoding = step.answers.encodings[key]
            folder.set_attributes(
                f"{GROUP}/table-{key}", _with_checksum({"encoding": encoding.to_json()})
            )
            self._encodings[key] = encoding
        plain = {each.name: getattr(step, each.name) for each in fields(step)}
        content = {
            "answers": base64.b64encode(step.answers.to_bytes()).decode(),
            "tables": list(step.answers.encodings),
        }
        folder.set_attributes(f"{GROUP}/{step.name}", _with_checksum(plain | content))
        with contextlib.suppress(StoreError):  # it only shows if this step goes missing
            folder.set_attributes(GROUP, {"last": step.name})

    def _read(self, name: str) -> Step | None:
        assert self._store is not None
        folder = self._store.folder
        if (saved := _if_intact(folder.attributes(f"{GROUP}/{name}"))) is None:
            return None
        tables = saved.pop("tables")
        for key in set(tables) - self._encodings.keys():
            if (table := _if_intact(folder.attributes(f"{GROUP}/table-{key}"))) is None:
                return None
            self._encodings[key] = Encoding.from_json(table["encoding"])
        encodings = {key: self._encodings[key] for key in tables}
        content = base64.b64decode(saved.pop("answers"))
        return Step(**saved, answers=Answers.from_bytes(content, encodings))


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:32]


def _with_checksum(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"checksum": _checksum(record)}


def _if_intact(saved: dict[str, Any] | None) -> dict[str, Any] | None:
    record = dict(saved or {})
    return record if record.pop("checksum", None) == _checksum(record) else None
