"""Which columns a question shows, and where. The eye learns their places, so those last."""

from relcon_dask.answers.table import IGNORE, MATTERS
from relcon_dask.interview.displays import HIDDEN, PINNED
from relcon_dask.interview.overview import Overview
from relcon_dask.page.cells import TableCells

_PLACES = 10  # for columns that are shown unasked
_DECIDING = 5  # columns that are sure of one
_FOLDED = 200


class ColumnOrder:
    """At first the most telling columns have the places, in the table's order."""

    def __init__(self, cells: TableCells, overview: Overview) -> None:
        self._cells, self._free = cells, set(cells.columns) - set(cells.shown)
        best = self._best(overview)
        places, folded = set(best[:_PLACES]), set(best[:_FOLDED])
        self._places = [name for name in cells.columns if name in places]
        self._folded = [name for name in cells.columns if name in folded]
        cells.frame([], self._folded)  # so that no question waits for the table

    def follow(self, overview: Overview) -> None:
        """A column that has come to decide takes the place of the least telling. No other moves."""
        best, places = self._best(overview), self._places.copy()
        for name in best[: min(max(len(overview.deciding_columns), 1), _DECIDING)]:
            if name not in places:
                places[places.index(max(places, key=best.index))] = name
        self._cells.frame([], places)
        self._places, self._folded = places, list(dict.fromkeys(self._folded + places))

    def parted(self, displays: dict[str, str], marks: dict[str, str]) -> tuple[list[str], ...]:
        """Those that are shown, and those that are folded away."""
        pinned = [name for name in displays if displays[name] == PINNED]
        heeded = [name for name in self._places if marks.get(name) != IGNORE]
        matter = [name for name in marks if marks[name] == MATTERS]
        known = set(self._cells.columns) - {name for name in displays if displays[name] == HIDDEN}
        first = dict.fromkeys(pinned + self._cells.shown + heeded + matter)
        return (
            [name for name in first if name in known],
            [name for name in self._folded if name in known and name not in first],
        )

    def _best(self, overview: Overview) -> list[str]:
        return [name for name in overview.columns if name in self._free]
