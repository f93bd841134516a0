"""When two names of segments are the same, be they typed, pasted or read from a file."""

from collections.abc import Iterable

from relcon_dask.answers.forms import whole_number
from relcon_dask.tables.cells import level_key
from relcon_dask.taxonomy import SEPARATOR, Taxonomy


class Spellings:
    """Names are one if they differ only in case, spacing, a final dot, or the ".0" of a number.

    A name, and each of its parents, keeps the spelling that came first.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = dict.fromkeys(known)
        self._first = {_key(name): name for name in reversed(self._known)}
        for name in self._known:
            self._note_parents(name)

    def known(self, name: str) -> str | None:
        """The spelling in use, if there is one."""
        return name if name in self._known else self._first.get(_key(name))

    def of(self, name: str) -> str:
        """The spelling in use. A new name is known from then on."""
        if name in self._known:
            return name
        key, path = _key(name), Taxonomy().path(name)
        for level in range(len(path), 0, -1):
            if (start := self._first.get(key[:level])) is not None:
                name = SEPARATOR.join([start, *path[level:]])
                break
        self._first[key] = name
        self._note_parents(name)
        return name

    def _note_parents(self, name: str) -> None:
        key = _key(name)
        for level in range(1, len(key)):
            self._first.setdefault(key[:level], Taxonomy().at(name, level))


def numbered_name(name: str) -> str | None:
    """Its plain digits, if it is a whole number. "+50" says more than 50, and is none."""
    return None if name.startswith("+") else whole_number(name)


def _key(name: str) -> tuple[str, ...]:
    return tuple(numbered_name(part) or level_key(part) for part in Taxonomy().path(name))
