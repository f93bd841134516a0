"""How each answer came about. Its origin says so, in words that the audit shows and stores keep."""

import numpy as np

from relcon_dask.inputs import Origins
from relcon_dask.params import Manner

INTERVIEW = "interview"
_WORDS = {Manner.DRAWN: " (a random row)", Manner.FIRM: " (moved)", Manner.CHOSEN: " (offered)"}


def interview_place(number: int, manner: Manner) -> str:
    return f"{INTERVIEW}[{number}]{_WORDS.get(manner, '')}"


def manners(origins: Origins) -> np.ndarray:
    """The `Manner` of each answer. Rows were shown in an interview, and on a question sheet."""
    kinds = "odd one out", "all alike", "all different"
    found = np.fromiter((kind in kinds for kind in origins.kinds), np.int8)
    for i, place in enumerate(origins.places):
        if place.startswith(f"{INTERVIEW}["):
            found[i] = next(
                (each for each, words in _WORDS.items() if words in place), Manner.SHOWN
            )
    return found


def is_from_this_interview(place: str) -> bool:
    """And not from a file, an argument, or the interview about an earlier table."""
    return place.startswith(f"{INTERVIEW}[") and not place.endswith("(carried over)")
