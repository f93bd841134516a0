"""Names as paths. The segment "Cards::Lost" has the parent "Cards"."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError

SEPARATOR = "::"
Path = tuple[str, ...]


@dataclass(frozen=True)
class Taxonomy:
    """Level 1 is the coarsest. A segment with a shorter path stands for itself at finer levels."""

    plain: Collection[str] = ()  # names that were stored before any had a parent

    def path(self, name: str) -> Path:
        parts = tuple(part.strip() for part in name.split(SEPARATOR))
        return parts if all(parts) and name not in self.plain else (name,)

    def depth(self, names: Iterable[str]) -> int:
        return max((len(self.path(name)) for name in names), default=1)

    def at(self, name: str, level: int) -> str:
        path = self.path(name)
        return name if len(path) <= level else SEPARATOR.join(path[:level])

    def moved(self, name: str, parent: str) -> str:
        """What it is called under another parent."""
        return f"{parent}{SEPARATOR}{self.path(name)[-1].replace(SEPARATOR, ': ')}"

    def same_leaf(self, name: str, other: str) -> bool:
        """Whether they differ in their parents alone."""
        return self.path(name)[-1] == self.path(other)[-1]

    def is_within(self, name: str, parent: str) -> bool:
        """Whether it is that one, or a descendant of it."""
        above = self.path(parent)
        return self.path(name)[: len(above)] == above

    def descendants(self, parent: str, names: Iterable[str]) -> list[str]:
        level = len(self.path(parent))
        return [n for n in names if len(self.path(n)) > level and self.is_within(n, parent)]

    def parents(self, names: Collection[str]) -> dict[str, list[str]]:
        """Those of the names that stand for some others, with those.

        While a name has but one descendant, it is a segment too: that of the parent's other rows.
        """
        below: dict[Path, list[str]] = {}
        for name, path in zip(names, map(self.path, names), strict=True):
            for level in range(1, len(path)):
                below.setdefault(path[:level], []).append(name)
        found = {name: own for name in names if len(own := below.get(self.path(name), [])) > 1}
        return {name: [each for each in own if each not in found] for name, own in found.items()}

    def labels_at(self, names: dict[int, str], labels: np.ndarray, level: int) -> np.ndarray:
        """The name at this level for each of `labels`, given those of the segments."""
        if isinstance(level, bool) or not isinstance(level, Integral) or level < 1:
            raise InputError(f"level must be a whole number, 1 or more, not {level!r}.")
        own = pd.Series(
            {label: self.at(name, level) for label, name in names.items()}, dtype=object
        )
        return own[labels].to_numpy()

    def columns(
        self, names: dict[int, str], labels: np.ndarray, depth: int
    ) -> dict[str, np.ndarray]:
        """For a table of labels: the whole name, and that at each coarser level."""
        levels = {"name": depth} | {f"level_{n}": n for n in range(1, depth)}
        return {heading: self.labels_at(names, labels, n) for heading, n in levels.items()}

    def sizes(self, rows: pd.Series) -> pd.DataFrame:
        """A line for each segment and each parent, given the segments' `rows` by name.

        Each parent comes before its children, and larger ones come first.
        """
        totals: dict[Path, int] = {}
        names: dict[Path, str] = {}
        for name, size in rows.items():
            path = self.path(name)
            names[path] = name
            for above in (path[:level] for level in range(1, len(path) + 1)):
                totals[above] = totals.get(above, 0) + size
                names.setdefault(above, SEPARATOR.join(above))

        def order(path: Path) -> list[tuple[int, str]]:
            return [(-totals[path[: i + 1]], part) for i, part in enumerate(path)]

        paths = sorted(totals, key=order)
        index = pd.Index([names[path] for path in paths], name="name")
        lines = {
            "level": [len(path) for path in paths],
            "parent": np.array([names.get(path[:-1]) for path in paths], object),
            "rows": [totals[path] for path in paths],
            "share": [totals[path] / rows.sum() for path in paths],
        }
        return pd.DataFrame(lines, index)
