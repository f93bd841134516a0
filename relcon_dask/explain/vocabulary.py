"""The words that mark a segment of texts. They say what the items of an embedding cannot."""

import contextlib
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.texts.words import LETTER, LONGEST, UNSPACED

WORD = "word"  # the kind of a profile's line about one
_STAND_INS = 8  # columns
_PROSE = 3  # words to a cell, on average
# Two characters of a script that has no spaces; or a word, but not the "didn" of "didn't".
_TERM = rf"[{UNSPACED}]{{2}}|(?<!{LETTER}){LETTER}{{2,}}+(?!['’]t\b)"
_WORDS = 10
_RARE = 0.03  # a word in a smaller share of a segment's rows says little of it
_FEWEST_TEXTS = 10  # the words of fewer would quote them


def stand_in_columns(encoding: Encoding) -> list[str]:
    """Those by which to judge rows whose encoded cells say nothing to a reader.

    They are the columns of prose; or if only embeddings are clustered, the first other columns.
    """
    if encoding.prose or any(encoding.kind(name).is_readable for name in encoding.columns):
        return list(encoding.prose)
    taken = {*encoding.columns, encoding.id_column}
    return [name for name in encoding.shown_columns if name not in taken][:_STAND_INS]


def prose_columns(cells: pd.DataFrame, encoding: Encoding) -> list[str]:
    spaces = {name: np.mean([_text(cell).count(" ") for cell in cells[name]]) for name in cells}
    return [name for name in cells if name in encoding.prose or spaces[name] + 1 >= _PROSE]


class MarkingWords:
    """Of some rows of a table, which is opened only if it has texts, and when they are needed."""

    def __init__(
        self, columns: list[str], rows: np.ndarray, open_table: Callable[[], Table | None]
    ) -> None:
        self._columns, self._rows, self._open = columns, rows, open_table

    @cached_property
    def _counts(self) -> tuple[sparse.csr_array, np.ndarray]:
        """(rows, words) of 0 and 1, and the words."""
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        if self._columns and (table := self._open()) is not None:
            cells = table.original(self._rows, self._columns)
            prose = cells[prose_columns(cells, table.encoding)].to_numpy()
            how = {"min_df": 2, "stop_words": "english", "token_pattern": _TERM}
            counter = CountVectorizer(binary=True, **how)
            with contextlib.suppress(ValueError):  # there are no words
                counts = counter.fit_transform([" ".join(map(_text, row)) for row in prose])
                return sparse.csr_array(counts), counter.get_feature_names_out()
        return sparse.csr_array((len(self._rows), 0)), np.empty(0)

    def marking(self, rows: np.ndarray, others: np.ndarray) -> list[tuple[str, float, float]]:
        """Words that are far commoner in these rows than in the others, the best first.

        Each comes with the shares of both that have it.
        """
        if not self._columns or len(rows) < _FEWEST_TEXTS:
            return []
        counts, words = self._counts
        here, there = (np.isin(self._rows, own) @ counts / len(own) for own in (rows, others))
        merit = here * np.log((here + 0.01) / (there + 0.01)) * (here > 2 * there + _RARE)
        best = np.argsort(-merit, kind="stable")[:_WORDS]
        return [(str(words[i]), here[i], there[i]) for i in best if merit[i] > 0]


def _text(cell: object) -> str:
    return cell[:LONGEST] if isinstance(cell, str) else ""
