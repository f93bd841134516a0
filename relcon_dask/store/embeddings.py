"""The shards in which a store keeps texts' words and embeddings, and which texts a table has.

A text is known by its key, a 64-bit hash. `tables.texts.vectors` makes the shards and reads them.
"""

import numpy as np

from relcon_dask.errors import DamageError
from relcon_dask.store.backends import Folder
from relcon_dask.store.blobs import Blobs
from relcon_dask.store.fingerprint import fingerprint
from relcon_dask.store.stage import stage_path

EMBEDDINGS = "embeddings"  # the group that holds a group of shards for each embedder
KEYS, LINES = 0, 1  # the two pieces of a shard. The keys are written last.


def shard_number(keys: np.ndarray) -> int:
    return int(fingerprint(keys)[:15], 16)


def text_list_path(table: str) -> str:
    """`table` is the fingerprint of a stage "data"."""
    return stage_path("texts", table)


def write_text_list(folder: Folder, table: str, keys: np.ndarray) -> None:
    """Note the ascending, distinct keys of a table's texts."""
    listed = Blobs(folder, text_list_path(table))
    if not listed.intact((KEYS,)):
        folder.set_attributes(listed.path, {})
        listed.write((KEYS,), keys.astype("<u8"))


def read_text_list(folder: Folder, table: str) -> np.ndarray | None:
    """None if it is damaged, or the release that read the table kept no list."""
    try:
        return Blobs(folder, text_list_path(table)).read((KEYS,)).view("<u8")
    except DamageError:
        return None


def keep_only(shards: Blobs, wanted: np.ndarray, dry_run: bool) -> int:
    """Delete all but the texts with these ascending keys. Gives the bytes that those others held.

    A shard that is damaged or half written goes too: no run can use it, and it may hold any text.
    """
    freed, kept = 0, set()
    for number in {key[0] for key in shards.listed()}:
        try:
            keys = shards.read((number, KEYS)).view("<u8")
            lines = shards.read((number, LINES)).reshape(len(keys), -1)
        except DamageError:
            continue
        stays = wanted.searchsorted(keys, "right") > wanted.searchsorted(keys, "left")
        freed += keys[~stays].nbytes + lines[~stays].nbytes
        if stays.all():
            kept.add(number)
        elif stays.any() and not dry_run:
            # Under a new number, so that a reader of the old one fails, and gets no wrong line.
            kept.add(new := shard_number(keys[stays]))
            shards.write((new, LINES), lines[stays])
            shards.write((new, KEYS), keys[stays])
            shards.remove((number, KEYS))  # at once, since the disk may be nearly full
            shards.remove((number, LINES))
    if not dry_run:
        for key in shards.listed():
            if key[0] not in kept:
                shards.remove(key)
        shards.folder.remove_partial_files(shards.path)
    return freed
