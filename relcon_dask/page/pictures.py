"""The image files that a column names, within one folder."""

from pathlib import Path

from relcon_dask.errors import InputError
from relcon_dask.tables import Table
from relcon_dask.tables.options import find_shown
from relcon_dask.wording import quoted

_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".avif"}  # SVG can hold scripts


class Pictures:
    def __init__(self, table: Table, column: str, folder: str | Path | None) -> None:
        [self.column] = find_shown(column, table.encoding, table.name)
        self._folder = checked_folder(folder)

    def file(self, cell: object) -> Path | None:
        """The image that a cell names, if it lies in the folder once links are followed."""
        try:
            path = (self._folder / str(cell).strip()).resolve()
            inside = path.is_relative_to(self._folder) and path.suffix.lower() in _SUFFIXES
            return path if inside and path.is_file() else None
        except (OSError, ValueError, RuntimeError):  # too long, a NUL, or a loop of links
            return None


def checked_folder(folder: str | Path | None) -> Path:
    if folder is None:
        raise InputError("Pictures need the folder that holds them: give pictures_folder.")
    if not (found := Path(folder).expanduser().resolve()).is_dir():
        raise InputError(f"The pictures folder {quoted(folder)} is not a folder.")
    return found
