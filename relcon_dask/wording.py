"""The phrases that notes, errors and summaries share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import chain, islice


def count(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(amount: float) -> str:
    """Bytes, as people read them."""
    for unit in "B", "KiB", "MiB", "GiB":
        if amount < 1024:
            return f"{amount:.{1 if unit == 'GiB' else 0}f} {unit}"
        amount /= 1024
    return f"{amount:,.1f} TiB"


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def quoted(value: object, limit: int = 60) -> str:
    """A user's value in quotes, cut short and with no character that a terminal would obey."""
    text = str(value)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:limit])
    return f'"{shown}{"..." if len(text) > limit else ""}"'


def listed(names: Sequence[str], limit: int = 6) -> str:
    """`few` of a user's names, each `quoted`."""
    return few(names, limit, quoted)


def few(items: Sequence[object], limit: int, show: Callable[[object], str] = str) -> str:
    """The first items, and how many more there are."""
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(show, items[:limit])) + more


def install_hint(extra: str) -> str:
    return f'Install it with: pip install ".[{extra}]", in a clone of relcon-dask.'


def did_you_mean(value: str, known: Iterable[str]) -> str:
    """A line that offers the nearest known name, or nothing when none is near."""

    def loose(text: str) -> str:
        return text.casefold().replace("0", "")

    rest, wanted = iter(known), loose(value)
    first = list(islice(rest, 20_000))
    # Lost zeros and changed case are the usual slips, and are quick to seek among millions.
    near = sorted(islice((n for n in chain(first, rest) if loose(n) == wanted), 1000), key=len)
    near = get_close_matches(value, near, 1, 0) or get_close_matches(value, first, 1, 0.7)
    return f"\nDid you mean {quoted(near[0])}?" if near else ""


def unused_name(label: int, taken: Collection[str]) -> str:
    """What to call a segment that the analyst has not named."""
    name = f"cluster {label}" if label >= 0 else "noise"
    while name in taken:
        name += " (unnamed)"
    return name
