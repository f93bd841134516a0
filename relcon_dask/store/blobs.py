"""Pieces of bytes, with checksums, for a stage that cannot know its shape before it has run."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import google_crc32c
import numpy as np

from relcon_dask.errors import DamageError
from relcon_dask.store.backends import Folder, damage


@dataclass(frozen=True)
class Blobs:
    """Each is known by a few whole numbers, and is written whole or not at all."""

    folder: Folder
    path: str  # of its group

    def write(self, key: tuple[int, ...], content: Any) -> None:
        body = np.frombuffer(content, np.uint8)
        self.folder.put(self._name(key), body, google_crc32c.value(body).to_bytes(4, "little"))

    def read(self, key: tuple[int, ...]) -> np.ndarray:
        with self.folder.explained("read"):
            try:
                content = self.folder.files.cat_file(f"{self.folder.url}/{self._name(key)}")
            except FileNotFoundError:
                raise damage(self.folder.url, self._name(key), "it is missing") from None
        body = np.frombuffer(content, np.uint8)[:-4]
        if google_crc32c.value(body).to_bytes(4, "little") != content[-4:]:
            raise damage(self.folder.url, self._name(key), "its checksum is wrong")
        return body

    def intact(self, key: tuple[int, ...]) -> bool:
        with suppress(DamageError):
            self.read(key)
            return True
        return False

    def _name(self, key: tuple[int, ...]) -> str:
        return f"{self.path}/c.{'.'.join(map(str, key))}"
