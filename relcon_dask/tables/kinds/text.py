"""Names, codes and other text that is neither a category nor prose. It is only shown."""

from dataclasses import dataclass

from relcon_dask.tables.kinds.base import Kind
from relcon_dask.tables.kinds.profile import Profile


@dataclass(frozen=True)
class Text(Kind):
    name, expected = "text", "text"

    def note(self, found: Profile) -> str:
        if not found.filled:
            return "Left out as empty"
        if 2 * found.counts["spaced"] > found.filled:
            return 'Left out as names, addresses or codes (the kind "prose" clusters them)'
        return "Left out as text whose values don't mark segments"

    @property
    def roles(self) -> list[int]:
        return []
