"""The phrases that notes and errors share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice


def count(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(value: object) -> str:
    """A user's value in quotes, cut short and with no character that a terminal would obey."""
    text = str(value)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:60])
    return f'"{shown}{"..." if len(text) > 60 else ""}"'


def listed(names: Sequence[str], limit: int = 6) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(quoted, names[:limit])) + more


def did_you_mean(value: str, known: Iterable[str]) -> str:
    """A line that offers the nearest known name, or nothing when none is near."""

    def loose(text: str) -> str:
        return text.casefold().replace("0", "")

    names, wanted = list(known), loose(value)
    # Lost zeros and changed case are the usual slips, and are quick to seek among millions.
    near = sorted(islice((n for n in names if loose(n) == wanted), 1000), key=len)
    near = get_close_matches(value, near, 1, 0) or get_close_matches(value, names[:20_000], 1, 0.7)
    return f"\nDid you mean {quoted(near[0])}?" if near else ""
