"""Pieces of bytes, with checksums, for a stage that cannot know its shape before it has run."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import google_crc32c
import numpy as np

from relcon_dask.errors import DamageError
from relcon_dask.store.backends import Folder, damage

_NAME = re.compile(r"c(\.\d+)+")


@dataclass(frozen=True)
class Blobs:
    """Each is known by a few whole numbers, and is written whole or not at all."""

    folder: Folder
    path: str  # of its group

    def write(self, key: tuple[int, ...], *pieces: Any) -> None:
        bodies = [np.frombuffer(piece, np.uint8) for piece in pieces]
        checksum = reduce(google_crc32c.extend, bodies, 0)
        self.folder.put(self._name(key), *bodies, checksum.to_bytes(4, "little"))

    def read(self, key: tuple[int, ...]) -> np.ndarray:
        """Read-only. A local one is mapped, and not copied."""
        url, name = self.folder.url, self._name(key)
        with self.folder.explained("read"):
            try:
                if self.folder.is_local:
                    content = np.asarray(np.memmap(f"{url}/{name}", mode="r"))
                else:
                    content = np.frombuffer(self.folder.files.cat_file(f"{url}/{name}"), np.uint8)
            except (FileNotFoundError, ValueError):
                raise DamageError(
                    f"The store {url} no longer holds {name}: it was pruned or damaged. Run the"
                    " same fit, or open the interview, again. No answer is lost."
                ) from None
        if google_crc32c.value(content[:-4]).to_bytes(4, "little") != content[-4:].tobytes():
            raise damage(url, name, "its checksum is wrong")
        return content[:-4]

    def intact(self, key: tuple[int, ...]) -> bool:
        with suppress(DamageError):
            self.read(key)
            return True
        return False

    def listed(self) -> list[tuple[int, ...]]:
        """The keys of those that are there, intact or not."""
        names = filter(_NAME.fullmatch, self.folder.children(self.path))
        return [tuple(map(int, name.split(".")[1:])) for name in names]

    def remove(self, key: tuple[int, ...]) -> None:
        self.folder.remove_file(self._name(key))

    def _name(self, key: tuple[int, ...]) -> str:
        return f"{self.path}/c.{'.'.join(map(str, key))}"
