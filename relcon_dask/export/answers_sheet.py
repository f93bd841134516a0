"""Write answers.csv. Users correct that file by hand, so no export may take their changes away."""

import io
import itertools

import pandas as pd

from relcon_dask.locations import Location, write_whole
from relcon_dask.progress import current_progress
from relcon_dask.tables.sheets import sheet_bytes

_DERIVED = ["verdict", "contradicts"]  # these follow the segments, and are never read back


def write_answers(path: Location, lines: pd.DataFrame) -> None:
    """A file that is there is first kept under another name, unless it has the same answers.

    One that only lacks the last lines may be an earlier export, but they may have been deleted.
    """
    new = sheet_bytes(lines)
    if path.is_file() and not _has_same_answers(old := path.read(), new):
        copy = _unused_beside(path)
        write_whole(copy.url, [old])
        current_progress().note(
            f"{path.name} had other answers than this export's, or had been edited. It is kept as"
            f" {copy.name}."
        )
    write_whole(path.url, [new])


def _has_same_answers(old: bytes, new: bytes) -> bool:
    try:
        return _cells(old).equals(_cells(new))
    except ValueError:  # such as a file that a spreadsheet saved in another encoding
        return False


def _cells(content: bytes) -> pd.DataFrame:
    lines = pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False)
    return lines.drop(columns=_DERIVED, errors="ignore")


def _unused_beside(path: Location) -> Location:
    stem = path.url.removesuffix(".csv")
    copies = (Location.of(f"{stem}.old-{number}.csv") for number in itertools.count(1))
    return next(copy for copy in copies if not copy.is_file())
