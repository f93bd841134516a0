"""The numbers that an interview's segments go by. The store keeps them, so that they last."""

import numpy as np
import pandas as pd

from relcon_dask.answers.journal import Journal
from relcon_dask.interview.drafts import Draft
from relcon_dask.stages.numbering import NEW_ROW, Earlier


def last_shown(journal: Journal, key: str, rows: np.ndarray) -> Earlier | None:
    """The segments of these rows of the table `key`. Of another table, only the names are known."""
    if (record := journal.segments) is None:
        return None
    known, labels = (np.array(record[name].split(), np.int64) for name in ("rows", "labels"))
    places = pd.Index(known if record["table"] == key else known[:0]).get_indexer(rows)
    names = {each["name"]: each["number"] for each in record["named"]}
    return Earlier(np.append(labels, NEW_ROW)[places], names, record["retired"])


def keep_shown(journal: Journal, key: str, rows: np.ndarray, shown: Earlier) -> None:
    known = (rows >= 0) & (shown.labels >= 0)
    record = {
        "table": key,
        "named": [{"number": number, "name": name} for name, number in shown.names.items()],
        "retired": shown.retired,
        "rows": " ".join(map(str, rows[known].tolist())),
        "labels": " ".join(map(str, shown.labels[known].tolist())),
    }
    journal.keep_if_possible("segments", record)


class Numbers:
    """`familiar` are those in use since the interview was opened, or most rows got a name."""

    def __init__(self, journal: Journal, key: str) -> None:
        self._journal, self._key = journal, key
        self.familiar: frozenset[int] = frozenset()
        self._is_first = True

    def renumbered(self, draft: Draft) -> Draft:
        """The draft under the numbers that were last shown, which are now the draft's."""
        rows = draft.pool.rows
        if earlier := last_shown(self._journal, self._key, rows):
            draft = draft.numbered_after(earlier)
        names = dict(zip(draft.pooled.standing.names, draft.numbers.tolist(), strict=False))
        shown = Earlier(draft.numbers[draft.labels], names, earlier.retired if earlier else 0)
        keep_shown(self._journal, self._key, rows, shown)
        if self._is_first:
            self.familiar, self._is_first = frozenset((earlier or shown).labels.tolist()), False
        elif np.mean(draft.labels < draft.n_named) < 0.5:  # an unnamed one is no news yet
            self.familiar = frozenset(shown.labels.tolist())
        self.familiar &= frozenset(shown.labels.tolist())
        return draft
