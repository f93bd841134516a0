"""The tables and queries that this user has read before.

A store names its source, and anyone may have written the store. To follow that name unasked could
send this user's password to another server, or run another's SQL as this user. So the user's state
folder has an empty file for each source that they have read, named by a hash of its URL.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from relcon_dask.databases.address import Address
from relcon_dask.errors import InputError
from relcon_dask.locations import is_database
from relcon_dask.wording import quoted

_in_this_process: set[Path] = set()  # which serves where the state folder can't be written


def remember(address: Address) -> None:
    record = _record_of(address)
    _in_this_process.add(record)
    with suppress(OSError):
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.touch(mode=0o600)


def is_own(address: Address) -> bool:
    record = _record_of(address)
    return record in _in_this_process or os.path.exists(record)


def check_stored_source(source: str) -> None:
    """To call before anything opens a source that a store names. A file's path always passes."""
    if is_database(source) and not is_own(address := Address.of(source)):
        raise InputError(
            f"The store names {quoted(address.url, 1000)}, which you have not read on this machine,"
            " so nothing has connected to it. If you trust it, name it yourself once, as in"
            " `relcon plan DATA`."
        )


def _record_of(address: Address) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    name = hashlib.sha256(address.url.encode(errors="surrogatepass")).hexdigest()
    return Path(state, "relcon", "sources", name)
