"""Delete what neither the last finished run, nor a later one, nor an open interview needs."""

import contextlib
import re
from collections.abc import Callable

from relcon_dask.errors import StoreError
from relcon_dask.store import embeddings, lock
from relcon_dask.store.backends import Folder
from relcon_dask.store.blobs import Blobs
from relcon_dask.store.embeddings import EMBEDDINGS
from relcon_dask.store.lock import Record
from relcon_dask.store.root import Store
from relcon_dask.store.stage import stage_path
from relcon_dask.store.status import last_attempt

_STAGE = re.compile(r"[a-z_]+-[0-9a-f]{32}")
_EMBEDDER = re.compile(r"[0-9a-f]{32}")

Say = Callable[[str], None]


def prune(store: Store, say: Say, dry_run: bool = False) -> dict[str, int]:
    """The bytes that it frees, by stage or group of embeddings. Files of others stay."""
    folder = store.folder
    with contextlib.ExitStack() as stack:
        try:
            if not dry_run:
                stack.enter_context(lock.Claim(folder, say))
        except lock.BusyError:
            raise
        except StoreError:
            pass  # a full disk has no room for a claim, and is the best reason to prune
        run, attempt = store.run_record() or {}, last_attempt(folder) or {}
        finished = run.get("stages", {})
        needed = {stage_path(*stage) for stage in finished.items()} | {*attempt.get("needs", [])}
        if not needed:  # with no record of any run, nothing is known to be superseded
            return {}
        if finished:
            needed.add(embeddings.text_list_path(finished["data"]))

        is_open = _has_open_interview(folder, run, attempt)
        if is_open and attempt.get("table_copy"):
            needed.update(attempt["table_copy"])
            say(f"The table's cells stay while {lock.writer(attempt)} has the interview open.")
        freed = _prune_stages(folder, needed, dry_run)

        if folder.children(EMBEDDINGS):
            if is_open:
                say(f"All embeddings stay while {lock.writer(attempt)} has the interview open.")
            elif not finished or attempt.get("state", "finished") != "finished":
                say("All embeddings stay until the last run has been resumed and has finished.")
            else:
                freed |= _prune_embeddings(folder, finished["data"], say, dry_run)
    return {path: size for path, size in freed.items() if size}


def _has_open_interview(folder: Folder, run: Record, attempt: Record) -> bool:
    """An interview holds no claim between its passes, so this goes by who last made one."""
    was_just_opened = run.get("steps", 0) is None
    has_interview = was_just_opened or "journal" in folder.children()
    return has_interview and lock.process_alive(attempt)


def _prune_stages(folder: Folder, needed: set[str], dry_run: bool) -> dict[str, int]:
    paths = [f"stages/{name}" for name in folder.children("stages") if _STAGE.fullmatch(name)]
    freed = {path: folder.size(path) for path in paths if path not in needed}
    if not dry_run:
        for path in freed:
            folder.remove(path)
    return freed


def _prune_embeddings(folder: Folder, table: str, say: Say, dry_run: bool) -> dict[str, int]:
    """Those of texts that the table lacks, since they could give a deleted row's text away."""
    wanted = embeddings.read_text_list(folder, table)
    if wanted is None:
        say(
            "All embeddings stay, since the store has no list of its table's texts. Run the same"
            " fit, or open the interview, again, and then prune."
        )
        return {}
    paths = [f"{EMBEDDINGS}/{n}" for n in folder.children(EMBEDDINGS) if _EMBEDDER.fullmatch(n)]
    return {path: embeddings.keep_only(Blobs(folder, path), wanted, dry_run) for path in paths}
