"""Taking back a rename. Answers that have used the new name since must stay with its segment."""

import json

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.errors import InputError
from relcon_dask.wording import quoted

RESTORE = "restore"  # the kind of step that undoes a rename, and brings later answers along


def renames_in(answers: Answers) -> list[tuple[str, str]]:
    """The old name and the new one, for each named segment that these answers rename."""
    lines = np.flatnonzero(answers.is_in("kind", ["rename"])).tolist()
    details = map(answers.details, lines)
    return [(old, each["names"][0]) for each in details for old in each["named"]]


def rejoining(standing: Standing, step: str | None) -> Answers:
    """The renames that keep each segment whole once the `step` is taken back."""
    answers = standing.answers
    own = np.flatnonzero(answers["step"] == step)
    if step is None or not (renames := renames_in(answers.only(own))):
        return Answers()
    later = Standing(answers.only(np.arange(len(answers)) > own[-1]), standing.shape)
    _refuse_if_built_on(later, {name for pair in renames for name in pair})
    used = [(old, new) for old, new in reversed(renames) if new in later.names]
    return Answers.joined([_restoring(new, old) for old, new in used])


def _refuse_if_built_on(later: Standing, names: set[str]) -> None:
    """Without the rename, a later step about either name would be about other rows."""
    steers = later.answers.is_in("kind", ["rename", "merge", "split"]) & (later.replaced_by < 0)
    for line in np.flatnonzero(steers).tolist():
        details, kind = later.answers.details(line), later.answers["kind"][line]
        about = names & {*details["named"], *details["names"]}
        if about and not details.get(RESTORE):
            raise InputError(
                f"This rename can't be taken back, since a later {kind} is about"
                f" {quoted(min(about))}. Take that back first, or rename the segment again."
            )


def _restoring(new: str, old: str) -> Answers:
    details = {"named": [new], "names": [old], "groups": [], RESTORE: True}
    text, no_rows = json.dumps(details, ensure_ascii=False), np.empty(0, np.int64)
    return Answers.of([0], no_rows, kind="rename", value=old, sampling="shown", details=text)
