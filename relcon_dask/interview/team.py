"""`Team`: who has answered, and where they differ."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.guided.synonyms import synonyms
from relcon_dask.interview.disputes import agree, disputed, replies
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.review import QUESTIONS
from relcon_dask.tables.table import row_names


class Team:
    """Who has answered, and where they differ. `Overview.team` and `RelCon.team` give one.

    Attributes
    ----------
    authors : DataFrame
        Indexed by `by`, or by the file of answers that have none: how many `answers` about rows
        stand, whether they are `model_labelled`, and their `reliability`. For a person that is the
        fitted share of answers that are no slips. For an assistant it is the share that people
        would give too, as far as their answers show; of comparisons, 0.5 is chance. `shared`
        answers are about rows that another person has answered about too, and `agreed` counts those
        of them that are the same, or synonyms.
    disputes : DataFrame
        A line for each question that people have answered differently: its `kind`, `rows` and
        `ids`, and the `replies` by author. `Interview.settle` takes the rows and the right reply.
    synonyms : DataFrame
        Names that different people seem to use for one segment: the more used `name`, the `other`,
        and who mostly uses each, `by` and `other_by`. `Interview.merge` takes the two.
    """

    def __init__(self, draft: Draft, ids: pa.Array | None) -> None:
        self._draft, self._standing, self._ids = draft, draft.pooled.standing, ids

    @cached_property
    def authors(self) -> pd.DataFrame:
        standing, fitted = self._standing, self._draft.verdicts.fitted
        answers, lines = standing.answers, np.r_[standing.lines, standing.delegated_lines]
        reliability = np.full(len(answers), np.nan)
        sources = standing.evidence.sources
        known = sources < len(fitted.slips)
        reliability[standing.lines[known]] = 1 - fitted.slips[sources[known]]
        reliability[standing.delegated_lines[self._draft.pooled.delegated_used]] = fitted.upheld
        shared, agreed = self._overlap()
        each = pd.DataFrame(
            {
                "model_labelled": answers.model_labelled,
                "reliability": reliability,
                "shared": shared,
                "agreed": agreed,
            }
        ).iloc[lines]
        return each.groupby(pd.Index(answers.authors[lines], object, name="by"), sort=False).agg(
            answers=("shared", "size"),
            model_labelled=("model_labelled", "all"),
            reliability=("reliability", "mean"),
            shared=("shared", "sum"),
            agreed=("agreed", "sum"),
        )

    @cached_property
    def disputes(self) -> pd.DataFrame:
        lines = [
            (
                QUESTIONS[len(rows)],
                rows,
                tuple(row_names(self._ids, np.array(rows)).tolist()),
                given,
            )
            for rows, given in disputed(self._standing, self._pairs).items()
        ]
        return pd.DataFrame(lines, columns=["kind", "rows", "ids", "replies"], dtype=object)

    @cached_property
    def synonyms(self) -> pd.DataFrame:
        draft, standing = self._draft, self._standing
        authors, lines = standing.answers.authors[standing.lines], []
        for pair in synonyms(draft.pooled.evidence, draft.verdicts.fitted.held_out).tolist():
            names = [standing.names[each] for each in pair]
            users = [pd.Series(authors[standing.evidence.names == each]).mode()[0] for each in pair]
            if not agree(standing, *names):
                lines.append((*names, *users))
        return pd.DataFrame(lines, columns=["name", "other", "by", "other_by"], dtype=object)

    @cached_property
    def _pairs(self) -> list[set[str]]:
        return [{line.name, line.other} for line in self.synonyms.itertuples()]

    def _overlap(self) -> tuple[np.ndarray, np.ndarray]:
        """Flags for the answers that are `shared`, and for those that are `agreed`."""
        standing, answers = self._standing, self._standing.answers
        shared, agreed = np.zeros((2, len(answers)), bool)
        authors, is_persons = answers.authors, ~answers.model_labelled
        for given in replies(standing, np.r_[standing.lines, standing.delegated_lines]).values():
            for line, reply in given.items():
                others = [given[i] for i in given if is_persons[i] and authors[i] != authors[line]]
                shared[line] = bool(others)
                agreed[line] = any(
                    agree(standing, reply, each) or {reply, each} in self._pairs for each in others
                )
        return shared, agreed
