"""How an interview has gone, and whether more answers still help."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import Step
from relcon_dask.answers.table import COMPARISONS, NAMINGS, STEERING
from relcon_dask.wording import count

_RECENT = 20  # answers over which progress is judged
_SMOOTHED = 5  # estimates that are averaged at either end of those
_GAIN = 0.02  # in agreement over those, to count as progress
_FALL = 0.04  # from the highest of those, to be more than a wobble
_ROUGH = 0.2  # the width of an interval that leaves the matter open
_GOOD = 0.8  # the share of replies that a settled model foresees


class AnswerCounts(NamedTuple):
    """Of people's answers about rows that stand."""

    answers: int  # that were given one by one
    brought: int  # those of them that came from files and earlier tables
    selected: int  # rows that were named many at once

    @classmethod
    def of(cls, steps: list[Step], standing: Standing) -> "AnswerCounts":
        answers = standing.answers
        own = answers.is_in("step", [name for step in steps for name in step.held])
        single = _given_singly(standing)
        named = standing.stands & answers.is_in("kind", NAMINGS) & ~answers.model_labelled
        return cls(
            answers=int(single.sum()),
            brought=int((single & ~own).sum()),
            selected=int((named & ~single).sum()),
        )


def _given_singly(standing: Standing) -> np.ndarray:
    answers = standing.answers
    about_rows = standing.stands & answers.is_in("kind", [*COMPARISONS, *NAMINGS])
    return about_rows & ~answers.model_labelled & (standing.sampling != "selected")


def trend(steps: list[Step], standing: Standing, now: tuple[float, ...] | None) -> pd.DataFrame:
    """The agreement and its interval after each number of answers, where it was known.

    A step has the agreement from before its reply, and a reply is one line of the answers.
    """
    single = _given_singly(standing)
    n_before = dict(zip(standing.answers["step"], (single.cumsum() - single).tolist(), strict=True))
    known = {n_before[step.held[0]]: step.agreement for step in _answered(steps)}
    known[int(single.sum())] = list(now or ())
    lines = [(n, *agreement) for n, agreement in known.items() if agreement]
    return pd.DataFrame(lines, columns=["answers", "agreement", "low", "high"])


def advice(steps: list[Step], standing: Standing, now: tuple[float, ...] | None) -> str:
    """A plain sentence or two."""
    recent = _answered(steps)[-_RECENT:]
    lacking = _RECENT - AnswerCounts.of(steps, standing).answers
    if lacking > 0:
        return f"Too early to tell. Give {count(lacking, 'more answer')}."
    if any(step.kind == "split" for step in steps[-_RECENT // 2 :]):
        return "You have just split a segment. More answers will settle its halves."
    if _has_new_name(recent[-_RECENT // 2 :], standing):
        return "New segments are still turning up, so keep going."
    if now is None:
        return _by_guesses(recent)
    estimate, low, high = now
    if moving := movement([*(step.agreement[0] for step in recent if step.agreement), estimate]):
        return moving
    if high - low > _ROUGH or not all(step.agreement for step in recent):
        return "The estimate is still rough. More answers will sharpen it."
    if len(recent) < _RECENT:
        more = count(_RECENT - len(recent), "more answer")
        return f"This rests on earlier answers. Give {more} to see if it holds."
    if estimate < _GOOD:
        return (
            "The agreement has stopped rising. Look for segments that need a name, a merge or a"
            " split."
        )
    return "The agreement has levelled off. This is a good time to finish."


def movement(lately: list[float]) -> str | None:
    """Of the last estimates, in figures that are on their chart. None if they are level."""
    first, highest, now = lately[0], max(lately), lately[-1]
    if highest - now >= _FALL:
        return (
            f"Lately the agreement fell from {highest:.0%} to {now:.0%}. Keep going, and look at"
            " any answers that are worth a second look."
        )
    gain = float(np.mean(lately[-_SMOOTHED:]) - np.mean(lately[:_SMOOTHED]))
    if min(gain, now - first) >= _GAIN > highest - now:
        return f"Answers still help: lately the agreement rose from {first:.0%} to {now:.0%}."
    return None


def _answered(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.subject is not None and step.reply is not None]


def _has_new_name(last: list[Step], standing: Standing) -> bool:
    """Whether these replies gave a name that nothing else has."""
    is_last = standing.answers.is_in("step", [step.name for step in last])
    lines = np.flatnonzero(standing.answers.is_in("kind", STEERING)).tolist()
    steered = [name for line in lines for _, name in standing.steered_rows(line)]
    others = {None, *standing.values[standing.stands & ~is_last], *steered}
    return not set(standing.values[standing.stands & is_last]) <= others


def _by_guesses(recent: list[Step]) -> str:
    if len(recent) < _RECENT:
        return "The earlier answers count. Name a few dozen rows to measure the agreement."
    foreseen = sum(step.reply == step.guess for step in recent)
    text = f"The model foresaw {foreseen} of your last {_RECENT} answers"
    if foreseen < _GOOD * _RECENT:
        return f"{text}, so it is still learning from them."
    return f"{text}, so more will change little."
