"""Which lines of a sheet an interview has had already, so that telling it again adds only news."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import INTERVIEW, SKIP
from relcon_dask.interview.review import ANSWER_WIDTHS


class _Line(NamedTuple):
    number: int
    question: tuple[frozenset[int], bool]  # its rows, and whether a model answered
    by: str | None
    source: str
    reply: tuple[str, tuple[int, ...], float]  # its kind, the rows whose order counts, its weight
    name: str | None  # as it is now
    written: str | None  # as it was given


def with_earlier_authors(answers: Answers, standing: Standing) -> Answers:
    """A line with no author has the one that it was last told under, if its file is the same."""
    earlier = {(each.question, each.source): each.by for each in _earlier(standing)}
    lines = _given(answers, answers["value"].tolist())
    authors = [each.by or earlier.get((each.question, each.source)) for each in lines]
    return answers.with_columns(by=authors)


def compared(
    answers: Answers, names: Sequence[str | None], standing: Standing
) -> tuple[np.ndarray, np.ndarray]:
    """Flags for the new lines, and the standing lines that are withdrawn to make way for them.

    One author's lines about the same rows are new together, since a later step replaces them all.
    """
    asked, groups = defaultdict[tuple, list[_Line]](list), defaultdict[tuple, dict](dict)
    for line in _earlier(standing):
        asked[line.question].append(line)
    for line in _given(answers, names):
        groups[line.question, line.by].setdefault((line.reply, line.name), line)
    is_new, withdrawn = np.zeros(len(answers), bool), []
    for (question, by), group in groups.items():
        lines = list(group.values())
        earlier = asked[question] if by is None else _possibly_by(by, asked[question])
        if all(_is_repeat(line, earlier, standing) for line in lines):
            continue
        is_new[[line.number for line in lines]] = True
        stand = [each for each in earlier if standing.stands[each.number]]
        withdrawn += [each.number for each in stand if any(_supersedes(x, each) for x in lines)]
    return is_new, np.array(withdrawn, np.int64)


def _possibly_by(by: str, lines: list[_Line]) -> list[_Line]:
    """Theirs, and any with no author that nobody else's sheet has taken over since."""
    others = [each for each in lines if each.by not in (by, None) and each.source != INTERVIEW]
    since = others[-1].number if others else -1
    return [each for each in lines if each.by == by or (each.by is None and each.number > since)]


def _supersedes(line: _Line, earlier: _Line) -> bool:
    """Whether it corrects or copies that one, which must not stand again if this is withdrawn."""
    is_related = earlier.source == line.source or _says_the_same(line, earlier)
    return is_related and earlier.by in (line.by, None)


def _is_repeat(line: _Line, earlier: list[_Line], standing: Standing) -> bool:
    """Whether it stands already, or was told before and has since been changed or withdrawn.

    It is no repeat of a line that it would give an author, nor of one that only the store's last
    run has. It replaces such a line, and so is kept when another run replaces that one.
    """
    same = [each for each in earlier if _says_the_same(line, each)]
    stand = [each for each in same if standing.stands[each.number]]
    if stand:
        own = [each for each in stand if each.by == line.by]
        if own:
            return not all(standing.answers.filed[each.number] for each in own)
        return line.by is None
    told = [each for each in earlier if each.source != INTERVIEW]
    return bool(told) and told[-1] in same


def _says_the_same(line: _Line, earlier: _Line) -> bool:
    if line.reply != earlier.reply:
        return False
    if line.name == earlier.name:
        return True
    # A split has no one successor, so its rows are known by the name that they were given.
    return Spellings([earlier.written or ""]).known(line.written or "") is not None


def _earlier(standing: Standing) -> list[_Line]:
    return _lines(standing.answers, standing.rows, standing.values.tolist())


def _given(answers: Answers, names: Sequence[str | None]) -> list[_Line]:
    return _lines(answers, answers.first_three(answers["rows"]), names)


def _lines(answers: Answers, rows: np.ndarray, names: Sequence[str | None]) -> list[_Line]:
    """Those that answer or skip a question."""
    by, sources, kinds, weights, values = (
        answers[name] for name in ("by", "source", "kind", "weight", "value")
    )
    found, sizes = [], np.diff(answers.offsets)
    for i in np.flatnonzero(answers.is_in("kind", [*ANSWER_WIDTHS, SKIP])).tolist():
        own = tuple(rows[i, : sizes[i]].tolist())
        ordered = {"triplet": own, "odd one out": own[-1:]}.get(kinds[i], ())
        found.append(
            _Line(
                number=i,
                question=(frozenset(own), bool(answers.model_labelled[i])),
                by=by[i],
                source=sources[i],
                reply=(kinds[i], ordered, weights[i]),
                name=names[i],
                written=values[i],
            )
        )
    return found
