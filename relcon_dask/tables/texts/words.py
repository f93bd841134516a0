"""A text's words, which need no model and no vocabulary."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np

LONGEST = 2000  # characters of a text that are read
MOST_CODES = 128
_WIDTH = 512  # of an embedding by words
_STEM = 5  # letters
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
# Accents and vowel signs are parts of words, though \w leaves them out.
_SIGNS = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_SIGNS}])"
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+(?:'\w+)?|[?!]")


def words_of(text: str) -> list[str]:
    """In a script that has no spaces, each character is one."""
    return _WORD.findall(text[:LONGEST].casefold().replace("’", "'"))


def word_codes(texts: Sequence[str]) -> np.ndarray:
    """(texts, MOST_CODES) uint16: a hash of each distinct word and then of each pair; 0 is none.

    The first word is paired with the start of the text.
    """
    found = np.zeros((len(texts), MOST_CODES), np.uint16)
    for row, words in zip(found, map(words_of, texts), strict=True):
        terms = dict.fromkeys([*words, *map(" ".join, pairwise(["", *words]))])
        codes = [crc32(term.encode()) % 65535 + 1 for term in terms][:MOST_CODES]
        row[: len(codes)] = codes
    return found


def embedded_words(texts: list[str]) -> np.ndarray:
    """Counts of the texts' words and of their beginnings, hashed into a few hundred columns."""
    from sklearn.feature_extraction.text import (  # slow to import
        ENGLISH_STOP_WORDS,
        HashingVectorizer,
    )

    def terms(text: str) -> set[str]:
        words = words_of(text)
        telling = [word for word in words if word not in ENGLISH_STOP_WORDS] or words
        return {*telling, *(f"{word[:_STEM]}-" for word in telling if len(word) > 2)}

    return HashingVectorizer(analyzer=terms, n_features=_WIDTH).transform(texts).toarray()
