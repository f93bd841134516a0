"""The columns that each person has pinned or hidden."""

from relcon_dask.errors import InputError
from relcon_dask.interview.sitting import Sitting
from relcon_dask.tables import Table
from relcon_dask.tables.options import find_shown
from relcon_dask.wording import quoted

DISPLAYS = PINNED, HIDDEN = "pinned", "hidden"
_RECORD = "columns"


def of(sitting: Sitting) -> dict[str, str]:
    return {column: display for by, column, display in _lines(sitting) if by == sitting.by}


def keep(sitting: Sitting, table: Table, column: str | int, display: str | None) -> None:
    if display not in (*DISPLAYS, None):
        raise InputError(f'A column is "pinned", "hidden" or None, not {quoted(display)}.')
    [name] = find_shown([column], table.encoding, table.name)
    lines = [[by, own, how] for by, own, how in _lines(sitting) if (by, own) != (sitting.by, name)]
    if display is not None:
        lines.append([sitting.by, name, display])
    sitting.journal.keep(_RECORD, {"displays": lines})


def _lines(sitting: Sitting) -> list[list]:
    return (sitting.journal.record(_RECORD) or {}).get("displays", [])
