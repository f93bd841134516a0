"""The words that mark a group of texts. They say what the items of an embedding cannot."""

import numpy as np
import pandas as pd

from relcon_dask.tables import Encoding

_STAND_INS = 8  # columns
_PROSE = 3  # words to a cell, on average
_LONGEST = 2000  # characters of a cell
_WORD = r"\b\w\w+\b(?!['’]t\b)"  # not the "didn" of "didn't"
_WORDS = 10
_RARE = 0.03  # a word in a smaller share of a group's rows says little of it


def stand_in_columns(encoding: Encoding) -> list[str]:
    """If only embeddings are clustered, the first other columns, by which to judge the rows."""
    if any(encoding.kind(name).is_readable for name in encoding.columns):
        return []
    taken = {*encoding.columns, encoding.id_column}
    return [name for name in encoding.source_columns if name not in taken][:_STAND_INS]


def prose_columns(cells: pd.DataFrame) -> list[str]:
    spaces = {name: np.mean([_text(cell).count(" ") for cell in cells[name]]) for name in cells}
    return [name for name in cells if spaces[name] + 1 >= _PROSE]


class Vocabulary:
    def __init__(self, cells: pd.DataFrame) -> None:
        """`cells` are texts, indexed by their rows' positions in the table."""
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        counter = CountVectorizer(binary=True, min_df=2, stop_words="english", token_pattern=_WORD)
        self._rows, texts = cells.index, [" ".join(map(_text, row)) for row in cells.to_numpy()]
        try:
            self._counts = counter.fit_transform(texts)
            self._words = counter.get_feature_names_out()
        except ValueError:  # there are no words
            self._counts, self._words = np.empty((len(texts), 0)), np.empty(0)

    def marking(self, rows: np.ndarray, others: np.ndarray) -> list[str]:
        """Words that are common in these rows and far rarer in the others, the best first."""
        inside, outside = (self._rows.isin(each) @ self._counts for each in (rows, others))
        here, there = inside / max(len(rows), 1), outside / max(len(others), 1)
        merit = here * np.log((here + 0.01) / (there + 0.01))
        best = np.argsort(-merit, kind="stable")[:_WORDS]
        return [str(self._words[i]) for i in best if here[i] > 2 * there[i] + _RARE]


def _text(cell: object) -> str:
    return cell[:_LONGEST] if isinstance(cell, str) else ""
