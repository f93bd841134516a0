"""What the others have last done, in a few words."""

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import CARRIED, DELEGATED, UNDO, Step
from relcon_dask.wording import count

# These leave out the rows and the reply, since the reader may be asked the same question.
_DONE = {
    "name": "named a row",
    "same": "compared two rows",
    "odd_one_out": "compared three rows",
    "move": "put rows in a segment",
    "correct": "changed an answer",
    UNDO: "undid a step",
}


def news(steps: list[Step], standing: Standing, reader: str | None) -> list[str]:
    """A line on the last of these steps that another person took, and one on the last assistant."""
    others = [step for step in steps if step.by != reader and step.kind != CARRIED]
    taken = [step for step in others if step.kind != DELEGATED]
    delegated = [step for step in others if step.kind == DELEGATED]
    lines = [_in_words(taken[-1])] if taken else []
    if delegated:
        by = delegated[-1].by
        if given := int((standing.answers["by"][standing.delegated_lines] == by).sum()):
            lines.append(f"{by} has given {count(given, 'model-labelled answer')}")
    return lines


def _in_words(step: Step) -> str:
    who = step.by or "Someone"
    if step.subject is not None and step.reply is None:
        return f"{who} skipped a question"
    if step.kind in _DONE:
        return f"{who} {_DONE[step.kind]}"
    return f"{who} {step.reply[0].lower()}{step.reply[1:]}"
