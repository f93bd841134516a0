"""A store as a whole: claiming a folder, finding stages, and recording the finished run."""

import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import dask

from relcon_dask.errors import DamageError, StoreError
from relcon_dask.store.backends import Backend, Folder, Memory, TemporaryFolder
from relcon_dask.store.cache import Share
from relcon_dask.store.schema import FORMAT_VERSION
from relcon_dask.store.stage import Stage, stage_path

# What a desktop or a file system leaves in a folder that its owner would call empty.
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


@dataclass(frozen=True)
class Store:
    backend: Backend
    share: Share = field(default_factory=lambda: Share(uuid.uuid4().hex, 0))

    @classmethod
    def in_memory(cls) -> "Store":
        return cls(Memory())._start()

    @classmethod
    def temporary(cls) -> "Store":
        """A folder that lasts as long as something in this process refers to it."""
        root = dask.config.get("temporary-directory", None)
        folder = TemporaryFolder(tempfile.mkdtemp(prefix="relcon-", dir=root))
        weakref.finalize(folder, _remove_own, folder.url, os.getpid())
        return cls(folder)._start()

    @classmethod
    def create(cls, location: str | os.PathLike[str]) -> "Store":
        """The store at `location`, or a new one if nothing is there. Other files are refused."""
        if cls.check_place(location):
            return cls.open(location)
        folder = Folder(location)
        if folder.attributes("stages") is None:  # or else it is being repaired, and keeps its modes
            folder.start({"format": FORMAT_VERSION, "run": None})
        return cls(folder)._start()

    @staticmethod
    def check_place(location: str | os.PathLike[str]) -> bool:
        """Whether a store is there already. Raises if one could not be started there either."""
        folder = Folder(location)
        with folder.explained("open"):
            if folder.files.isfile(folder.url):
                raise StoreError(f"The store {folder.url} is a file. Give a new or empty folder.")
        if folder.attributes("") is not None:
            return True
        if folder.attributes("stages") is not None:  # ours, with its root's metadata damaged
            return False
        others = [n for n in folder.children() if n not in _CLUTTER and not n.endswith(".partial")]
        if others:
            raise StoreError(
                f"{folder.url} holds other files (such as {others[0]}) and is not a relcon-dask"
                " store. Give a new or empty folder; nothing was changed."
            )
        return False

    @classmethod
    def open(cls, location: str | os.PathLike[str]) -> "Store":
        folder = Folder(location)
        root = folder.attributes("")
        if root is None and folder.attributes("stages") is not None:
            raise DamageError(
                f"The store {folder.url} is damaged at zarr.json. Run the same fit again to repair"
                " it."
            )
        if root is None:
            raise StoreError(f"There is no relcon-dask store at {folder.url}.")
        if root.get("format") not in range(1, FORMAT_VERSION + 1):
            raise StoreError(
                f"The store {folder.url} has format {root.get('format')}, and this release reads"
                f" formats up to {FORMAT_VERSION}. Upgrade relcon-dask."
            )
        return cls(folder)

    def _start(self) -> "Store":
        self.record_run(None)
        self.backend.set_attributes("stages", {})
        return self

    @property
    def url(self) -> str | None:
        return self.backend.url

    @property
    def folder(self) -> Folder:
        """The backend of a store that has a `url`."""
        assert isinstance(self.backend, Folder)
        return self.backend

    def discard_if_temporary(self) -> None:
        """After a failure. A traceback may refer to the folder, and so keep it, for a long time."""
        if isinstance(self.backend, TemporaryFolder) and self.run_record() is None:
            _remove_own(self.backend.url, os.getpid())

    @property
    def is_own(self) -> bool:
        """Whether this process made it for a run with no store, and nobody else can open it."""
        return isinstance(self.backend, Memory | TemporaryFolder)

    def portable(self, stages: dict[str, str], without: Collection[str]) -> "Store":
        """A store that survives pickling: itself, or a temporary one's `stages` in memory."""
        if not isinstance(self.backend, TemporaryFolder):
            return self
        copy = Store.in_memory()
        for name in stages.keys() - set(without):
            self.finished(name, stages[name]).copy_to(copy.backend)
        return copy

    def with_cache(self, limit: int) -> "Store":
        """The same store, whose arrays each process may cache up to `limit` bytes of."""
        return replace(self, share=Share(uuid.uuid4().hex, limit))

    def find(self, name: str, fingerprint: str) -> Stage | None:
        """The stage, sealed or not, if a run has begun it."""
        record = self.backend.attributes(stage_path(name, fingerprint))
        if record is None or not {"arrays", "sealed", "real"} <= record.keys():
            return None
        if (record.get("stage"), record.get("fingerprint")) != (name, fingerprint):
            return None
        return Stage(self.backend, self.share, record)

    def finished(self, name: str, fingerprint: str) -> Stage:
        """A stage of a finished run."""
        stage = self.find(name, fingerprint)
        if stage is not None and stage.sealed:
            return stage
        lost = f"The store {self.url} no longer holds {stage_path(name, fingerprint)}"
        last = self.run_record()
        if last is not None and last["stages"].get(name) != fingerprint:
            raise DamageError(
                f"{lost}: a later run has replaced this model's, which was then pruned. Run the"
                " same fit again to restore it, or use RelCon.load for the later run."
            )
        raise DamageError(f"{lost}: it is damaged. Run the same fit again to restore it.")

    def copy_of(self, stage: Stage) -> Stage:
        """A finished stage of another store, in this one. A damaged copy is replaced."""
        found = self.find(stage.name, stage.fingerprint)
        if found is None or not found.sealed or not found.is_intact():
            stage.copy_to(self.backend)
        return self.finished(stage.name, stage.fingerprint)

    def begin(self, name: str, fingerprint: str, inputs: Any, real: str) -> Stage:
        record = {"stage": name, "fingerprint": fingerprint, "inputs": inputs, "real": real}
        stage = Stage(self.backend, self.share, record | {"arrays": {}, "sealed": False})
        stage.save()
        return stage

    def run_record(self) -> dict[str, Any] | None:
        """What describes the last run that finished, if one has."""
        return (self.backend.attributes("") or {}).get("run")

    def record_run(self, run: dict[str, Any] | None) -> None:
        self.backend.set_attributes("", {"format": FORMAT_VERSION, "run": run})


def _remove_own(path: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must not take the folder with it
        shutil.rmtree(path, ignore_errors=True)
