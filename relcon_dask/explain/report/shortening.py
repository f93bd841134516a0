"""Users' text on one line, and no longer than there is room for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest

_CONTEXT = 4  # characters before the place where two names differ


def shown(text: object, limit: int = 200) -> str:
    """A user's text on one line, cut in the middle, since long names often differ at the end."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return line if len(line) <= limit else f"{line[: limit // 2]}…{line[1 - limit // 2 :]}"


def shortened(names: Sequence[str], limit: int) -> list[str]:
    """Each `shown`, but so that no two look alike: those that would keep the part that differs."""
    whole = [" ".join(shown(name, len(name)).split()) for name in names]
    cuts = [shown(name, limit) for name in whole]
    twins, short = defaultdict(set), []
    for name, cut in zip(whole, cuts, strict=True):
        twins[cut].add(name)
    for name, cut in zip(whole, cuts, strict=True):
        shared = [_first_difference(name, other) for other in twins[cut] - {name}]
        short.append(_around(name, max(shared), limit) if shared else cut)
    times, seen = Counter(short), Counter[str]()
    for place, name in enumerate(short):
        if times[name] > 1:  # they differ in several places, or only in what doesn't print
            seen[name] += 1
            short[place] = f"{name} ({seen[name]})"
    return short


def _first_difference(name: str, other: str) -> int:
    return next(place for place, (a, b) in enumerate(zip_longest(name, other)) if a != b)


def _around(name: str, place: int, limit: int) -> str:
    """Its start, and what it has from just before that place."""
    head = limit // 3
    start = max(place - _CONTEXT, head)
    stop = start + limit - head - 2
    gap = "…" if start > head else ""
    end = "…" if stop < len(name) else ""
    return f"{name[:head]}{gap}{name[start:stop]}{end}"
