"""Label every row and write the downloads, in the background."""

import tempfile
import threading
from pathlib import Path
from typing import Any

from relcon_dask.errors import RelConError
from relcon_dask.export.model_file import ModelFile
from relcon_dask.interview.interview import Interview
from relcon_dask.progress import Progress, logger, reported_to
from relcon_dask.results_folder import FILES, LEVELS


class Finishing(Progress):
    """`state` is replaced whole, so any thread may read it."""

    def __init__(self, interview: Interview) -> None:
        self._interview, self._lock = interview, threading.Lock()
        self._folder: tempfile.TemporaryDirectory | None = None
        self.state: dict[str, Any] = {"revision": None, "working": None, "ready": []}

    def begin(self) -> None:
        """Unless it is under way, or done for these very answers."""
        with self._lock:
            revision, state = self._interview.revision_, self.state
            if not state["working"] and (state["revision"] != revision or "error" in state):
                self.state = {"revision": revision, "working": "Labelling every row", "ready": []}
                threading.Thread(target=self._run, daemon=True).start()

    def file(self, name: str) -> Path | None:
        folder = self._folder
        return Path(folder.name, name) if folder and name in self.state["ready"] else None

    def close(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()

    def start(self, stage: str) -> None:
        self._set(working=f"Labelling every row: {stage}")

    def advance(self, stage: str, done: int, total: int | None) -> None:
        self._set(working=f"Labelling every row: {stage}" + f", {done} of {total}" * bool(total))

    def _set(self, **changes: Any) -> None:
        self.state = self.state | changes

    def _run(self) -> None:
        try:
            self._finish()
        except Exception as error:  # the page must not wait for ever
            if not isinstance(error, RelConError | OSError):
                logger.exception("Finishing failed.")
            self._set(error=str(error) or type(error).__name__)
        finally:
            self._set(working=None)

    def _finish(self) -> None:
        with reported_to(self):
            model = self._interview.finish()
        self._folder = self._folder or tempfile.TemporaryDirectory(
            prefix="relcon-downloads-", ignore_cleanup_errors=True
        )
        self._set(rows=len(model.labels_), segments=model.n_clusters_, agreement=model.agreement_)
        levels = (LEVELS,) if model.levels_["level"].max() > 1 else ()
        self._write(model, "Writing the labels", FILES[:2] + levels)
        self._set(working="Finding rules")
        rules = model.rules()
        found = {"lines": rules.table.to_dict("records"), "match": rules.match, "sql": rules.sql}
        self._set(rules=found | {"notes": rules.notes})
        self._write(model, "Writing the report", FILES[2:-1])
        self._write(model, "Making the model file", FILES[-1:])
        self._set(fileMatch=ModelFile.read(self.file(FILES[-1])).header["match"])

    def _write(self, model: Any, doing: str, names: tuple[str, ...]) -> None:
        assert self._folder is not None
        self._set(working=doing)
        model.export(self._folder.name, list(names))
        self._set(ready=[*self.state["ready"], *names])
