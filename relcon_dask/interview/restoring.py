"""Taking back a rename. Answers that have used the new name since must stay with its segment."""

import json

import numpy as np

from relcon_dask.answers import Answers, Standing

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
    lines = []
    for old, new in reversed(renames):
        now = later.successors.get(new, new)
        if now == old:
            continue
        if now != new:  # it has been renamed again, or merged, and that step stands
            lines.append(_rename(old, now))
        elif new in later.names:
            lines.append(_rename(new, old))
    return Answers.joined(lines)


def _rename(old: str, new: str) -> Answers:
    details = json.dumps({"named": [old], "names": [new], "groups": []}, ensure_ascii=False)
    no_rows = np.empty(0, np.int64)
    return Answers.of([0], no_rows, kind="rename", value=new, sampling="shown", details=details)
