"""Delete the stages that neither the last finished run nor a later, unfinished one needs."""

import contextlib
import re
from collections.abc import Callable

from relcon_dask.errors import StoreError
from relcon_dask.store import lock
from relcon_dask.store.root import Store
from relcon_dask.store.stage import stage_path
from relcon_dask.store.status import last_attempt

_STAGE = re.compile(r"[a-z_]+-[0-9a-f]{32}")


def prune(store: Store, say: Callable[[str], None], dry_run: bool = False) -> dict[str, int]:
    """The bytes that each superseded stage held. Files that others put there stay."""
    folder = store.folder
    with contextlib.ExitStack() as stack:
        try:
            if not dry_run:
                stack.enter_context(lock.Claim(folder, say))
        except lock.BusyError:
            raise
        except StoreError:
            pass  # a full disk has no room for a claim, and is the best reason to prune
        finished = (store.run_record() or {}).get("stages", {})
        needed = {stage_path(*stage) for stage in finished.items()}
        needed.update((last_attempt(folder) or {}).get("needs", []))
        if not needed:  # with no record of any run, nothing is known to be superseded
            return {}
        paths = [f"stages/{name}" for name in folder.children("stages") if _STAGE.fullmatch(name)]
        freed = {path: folder.size(path) for path in paths if path not in needed}
        for path in [] if dry_run else freed:
            folder.remove(path)
    return {path: size for path, size in freed.items() if size}
