"""How an interview has gone, and whether more answers still help."""

import numpy as np
import pandas as pd

from relcon_dask.answers.journal import Step
from relcon_dask.wording import count

_RECENT = 20  # answers over which progress is judged
_SMOOTHED = 5  # estimates that are averaged at either end of those
_GAIN = 0.02  # in agreement over those, to count as progress
_ROUGH = 0.2  # the width of an interval that leaves the matter open
_GOOD = 0.8  # the share of replies that a settled model foresees


def trend(steps: list[Step], now: tuple[float, ...] | None) -> pd.DataFrame:
    """The agreement and its interval after each number of answers, where it was known."""
    known = [*(step.agreement for step in _answered(steps)), now]
    lines = [(answers, *each) for answers, each in enumerate(known) if each]
    return pd.DataFrame(lines, columns=["answers", "agreement", "low", "high"])


def _answered(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.subject is not None and step.reply is not None]


def _names_given(step: Step) -> list[str]:
    answers = step.answers.only(~step.answers.about_columns)
    steered = np.flatnonzero(answers.has("details")).tolist()
    return answers.distinct("value") + [n for i in steered for n in answers.details(i)["names"]]


def advice(steps: list[Step], now: tuple[float, ...] | None) -> str:
    """A plain sentence or two."""
    answered = _answered(steps)
    if len(answered) < _RECENT:
        return f"Too early to tell. Give {count(_RECENT - len(answered), 'more answer')}."
    if any(step.kind == "split" for step in steps[-_RECENT // 2 :]):
        return "You have just split a segment. More answers will settle its halves."
    recent = answered[-_RECENT:]
    known = {name for step in steps if step.subject is None for name in _names_given(step)}
    known |= {step.reply for step in answered[: -_RECENT // 2]}
    if any(step.kind == "name" and step.reply not in known for step in recent):
        return "New segments are still turning up, so keep going."
    if now is None:
        foreseen = sum(step.reply == step.guess for step in recent)
        text = f"The model foresaw {foreseen} of your last {_RECENT} answers"
        if foreseen < _GOOD * _RECENT:
            return f"{text}, so it is still learning from them."
        return f"{text}, so more will change little."
    lately = np.array([*(step.agreement[0] for step in recent if step.agreement), now[0]])
    if (gain := lately[-_SMOOTHED:].mean() - lately[:_SMOOTHED].mean()) >= _GAIN:
        return f"Answers are still helping: lately the agreement rose {gain * 100:.0f} points."
    if now[2] - now[1] > _ROUGH or not recent[0].agreement:
        return "The estimate is still rough. More answers will sharpen it."
    if now[0] < _GOOD:
        return (
            "The agreement has stopped rising. Look for segments that need a name, a merge or a"
            " split."
        )
    return "The agreement has levelled off. This is a good time to finish."
