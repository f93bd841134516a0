"""Texts that are clustered by what they say, such as tickets and reviews.

A cell is read as just a hash of its text, which is enough to tell rows apart. Its words and its
embedding are costly, and `tables.texts.vectors` fills them in where they are needed.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.guided.layout import IGNORED, ITEM, WORD, WORD_UNIT
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Conventions, Kind
from relcon_dask.tables.kinds.profile import MAX_LEVELS, Profile
from relcon_dask.tables.texts.words import MOST_CODES, UNSPACED

_KEY = 4  # columns for a text's hash, with 16 bits each
_MOST_LABELS = 500  # a few words that repeat are a category, unless there are more than these
_START = 120  # characters in which figures are counted
_PARTICLES = "de|del|della|der|den|di|da|do|dos|das|du|la|le|van|von|ten|ter|zu|bin|ibn|al|el|and"
_WORDY = (
    r"^(?:\PL*\pL\S*\s+){4}\PL*\pL"  # five words,
    r"|(?:^|\s)\p{Ll}{2,}[.,!?]?\s+\S+\s+\S|\S\s+\p{Ll}{2,}[.,!?]?\s+\S"  # or three,
    r"|\S\s+\S+\s+\p{Ll}{2,}[.,!?]?(?:\s|$)"  # of which one has no capital,
    rf"|[{UNSPACED}]{{7}}"
)
_NAME = (
    rf"^(?:\p{{Lu}}\p{{Ll}}{{1,3}}\.\s+)?\p{{Lu}}\S*(?:(?:\s+(?:{_PARTICLES}))*\s+\p{{Lu}}\S*){{1,3}}$"
    r"|^(?:\S+\s+){1,4}<\S+@\S+>$"
)
_ADDRESS = (
    r"^\d+\w?,? \p{Lu}|,.*\p{Lu}\pL+,? \d{4,5}(?:-\d{4})?$|\d,? \d{4,5} \p{Lu}|, .*\d[A-Z]{2}$"
    r"|^\d+\w?,? [^,.?!]*\p{Lu}[^,.?!]*, \p{Lu}\pL+$"
)
_JSON = r"""^[\[{]\s*["'{\[]"""
_FIGURE = r"\S*\d\S*"
_PERSONAL = re.compile(
    r"(?i)name|(?:.*[ _.-])?(?:address|street|(?:full|first|last|customer|contact)[ _]?name)\d?"
)


def texts_of(column: pa.Array) -> pa.Array:
    """Tidy, with null for a blank."""
    return cells.without_missing(cells.id_text(column))


def text_keys(texts: Any) -> np.ndarray:
    """A uint64 for each. 0 stands for a blank."""
    return pd.util.hash_array(np.asarray(texts, object), categorize=False) | np.uint64(1)


@dataclass(frozen=True)
class Prose(Kind):
    """Its encoded columns are the hash, the codes of its words, and the embedding."""

    width: int = 0  # of the embedding
    embedder: str = ""  # a model, a folder or "words"; or none, for a function
    marks: tuple[float, ...] = ()  # numbers by which the embedder is known again

    name, expected, is_readable, needs_fill = "prose", "a text", False, False

    @classmethod
    def are_wordy(cls, text: pa.Array) -> np.ndarray:
        """Flags for the cells that read as phrases. Times and user agents have too many figures."""
        found = cells.matches(text, _WORDY)
        phrases = text.filter(found)
        starts = pc.utf8_slice_codeunits(phrases, 0, _START)
        figures, words = (pc.count_substring_regex(starts, x).to_numpy() for x in (_FIGURE, r"\S+"))
        is_coded = (figures >= 3) & (4 * figures > words)
        found[found] = ~is_coded & ~cells.matches(phrases, f"{_NAME}|{_ADDRESS}|{_JSON}")
        return found

    @classmethod
    def suits(cls, name: str, found: Profile) -> bool:
        """Whether a column that holds no values of another kind has sentences or phrases."""
        is_long = 2 * found.counts["long"] >= found.filled
        most_labels = MAX_LEVELS if is_long else _MOST_LABELS
        are_labels = found.repeats and len(found.lowest) <= most_labels
        is_wordy = 3 * found.counts["wordy"] >= found.filled > 0
        return is_wordy and not are_labels and not _PERSONAL.fullmatch(name)

    def is_like(self, other: Kind) -> bool:
        """Whether the other's embeddings can be compared with its own."""
        if not isinstance(other, Prose) or other.width != self.width:
            return False
        return np.allclose(self.marks, other.marks, atol=0.1)

    def note(self, found: Profile) -> str:
        return f"Clustered by their texts, as embedded by {self.embedder or 'your function'}"

    @property
    def n_slots(self) -> int:
        return _KEY

    @property
    def roles(self) -> list[int]:
        return [IGNORED] * _KEY + [WORD] * MOST_CODES + [ITEM] * self.width

    def headings(self, name: str) -> list[str]:
        parts = {"hash": _KEY, "word": MOST_CODES, "embedding": self.width}
        return [f"{name} ({part} {i})" for part, size in parts.items() for i in range(size)]

    def read(self, column: pa.Array, conventions: Conventions) -> np.ndarray:
        texts = texts_of(column)
        keys = text_keys(texts.fill_null("")).astype("<u8")
        slots = keys.view("<u2").reshape(-1, _KEY).T.astype(np.float32)
        return np.where(cells.flags(texts.is_valid()), slots, np.float32("nan"))

    def expand(self, slots: np.ndarray, alone: bool) -> np.ndarray:
        keys = np.nan_to_num(slots) * np.float32(WORD_UNIT)
        return np.pad(keys, [(0, MOST_CODES + self.width), (0, 0)])

    def keys(self, values: np.ndarray) -> np.ndarray:
        """The `text_keys` of (rows, encoded columns)."""
        return np.ascontiguousarray(values[:, :_KEY] / WORD_UNIT, "<u2").view("<u8").ravel()

    def fills(self, medians: np.ndarray) -> list[float]:
        return [0.0] * len(self.roles)

    def blanks(self, values: np.ndarray) -> np.ndarray:
        return ~(values[:, 0] > 0)

    def decode(self, values: np.ndarray) -> Any:
        return np.array(["(a text)", None], object)[self.blanks(values).astype(int)]
