"""The answers that stand, beside what the model makes of them.

The latest come first, and all of people's before any of an assistant's.
"""

from collections import Counter
from typing import Any

import pandas as pd

from relcon_dask.answers.table import INTERVIEW, MODEL_LABELLED, NAMINGS, STEERING
from relcon_dask.explain.audit import PHRASES
from relcon_dask.interview.overview import Overview
from relcon_dask.interview.review import QUESTIONS
from relcon_dask.page.cards import CardMaker
from relcon_dask.page.request import Json, Request
from relcon_dask.page.team_list import UNSIGNED

_LINES = 50
_STEERED = {
    "rename": "{} is now {}",
    "merge": "{} were merged as {}",
    "split": "{} was split into {}",
}


def listed(
    answers: pd.DataFrame,
    *,
    own_steps: set[str],
    overview: Overview,
    present: dict[str, str],
    cards: CardMaker,
    request: Request,
) -> Json:
    """`present` has the names that the overview's segments have been given since."""
    placed = overview.rows()["segment"].map(present).to_dict()
    doubts = overview.overruled.set_index("answer")
    lines = answers[::-1].assign(
        person=answers["by"].fillna(answers["source"].replace(INTERVIEW, UNSIGNED)),
        model_labelled=answers["source"] == MODEL_LABELLED,
    )
    lines["segments"] = [
        {name} if kind in (*NAMINGS, *STEERING, "listed") else {placed.get(row) for row in rows}
        for kind, name, rows in zip(lines["kind"], lines["name"], lines["rows"], strict=True)
    ]
    segments = Counter(name for own in lines["segments"] for name in own if name is not None)
    found = {
        "segments": sorted(segments.items(), key=lambda each: each[0].casefold()),
        "people": sorted(Counter(lines["person"]).items()),
    }
    together = Counter(lines["step"])
    if request.get("doubted", bool):
        lines = lines.loc[doubts.index[::-1].intersection(lines.index, sort=False)]
    if (segment := request.get("segment", str)) is not None:
        lines = lines.loc[[segment in own for own in lines["segments"]]]
    if (person := request.get("person", str)) is not None:
        lines = lines[lines["person"] == person]
    lines = lines.sort_values("model_labelled", kind="stable")
    start = max(min(request.get("start", int, 0), len(lines) - 1), 0)
    start -= start % _LINES
    shown = []
    for line in lines[start : start + _LINES].itertuples():
        own, reason = [placed.get(row) for row in line.rows], None
        if line.Index in doubts.index:
            likelier, reason = doubts.loc[line.Index, ["segments", "reason"]]
            if len(likelier) == len(own):
                own = [present[name] for name in likelier]
        more = {"reason": reason, "together": together[line.step], "own": line.step in own_steps}
        shown.append(_line(line, own, cards) | more)
    return found | {"lines": shown, "count": len(lines), "start": start, "size": _LINES}


def _line(line: Any, segments: list[str | None], cards: CardMaker) -> Json:
    """`placed` has the rows in the order in which the sentence names them."""
    ids = [
        f"{known} (gone)" if row is None and known else cards.id_of(row)
        for row, known in zip(line.rows, line.ids, strict=True)
    ]
    phrase = PHRASES[line.kind]
    order = sorted(range(len(ids)), key=lambda place: phrase.index(f"{{{place}}}"))
    a, b, c = [*ids, "", "", ""][:3]
    sentence = phrase.format(a, b, c, line.name)
    if line.replaced and (line.kind != "merge" or len(line.replaced) > 1):
        sentence = _STEERED[line.kind].format(" and ".join(line.replaced), line.name)
    return {
        "answer": line.Index,
        "step": line.step,
        "kind": line.kind,
        "question": None if None in line.rows else QUESTIONS.get(len(ids)),
        "rows": line.rows,
        "name": line.name,
        "sentence": sentence,
        "person": line.person,
        "model_labelled": line.model_labelled,
        "placed": [{"id": ids[place], "segment": segments[place]} for place in order],
    }
