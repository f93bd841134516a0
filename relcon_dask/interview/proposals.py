"""Names that an assistant proposes for unnamed segments. They shape nothing until they are used."""

import json
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.errors import InputError
from relcon_dask.guided import shown_segments
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.questions import checked_name

_SHOWN = 8  # typical rows of a segment
_FEWEST = 4  # sampled rows, for a segment to be described
_AMONG = 300  # random rows, of which the typical ones are chosen
_LONGEST = 500  # characters of a description that are kept


def typical_rows(draft: Draft, described: np.ndarray) -> list[list[int]]:
    """Of each unnamed segment, the largest first, unless it has some `described` rows."""
    pool, points = draft.pool, draft.placed.sample.smooth
    labels, found = draft.labels[: pool.n_drawn], []
    done = np.bincount(labels, np.isin(pool.rows[: pool.n_drawn], described)) > _FEWEST / 2
    sizes = np.bincount(labels)
    for label in np.argsort(-sizes, kind="stable"):
        if label >= draft.n_named and sizes[label] >= _FEWEST and not done[label]:
            own = np.flatnonzero(labels == label)[:_AMONG]
            found.append(pool.rows[own[shown_segments.typical_rows(points[own], _SHOWN)]].tolist())
    return found


def checked(reply: Any) -> tuple[str, str | None]:
    """The name and the details, from a name alone or with its description."""
    is_pair = isinstance(reply, tuple | list) and len(reply) == 2
    name, description = reply if is_pair else (reply, "")
    if not isinstance(description, str | None):
        raise InputError(f"A description must be some text, not {description!r}.")
    text = " ".join((description or "").split())[:_LONGEST]
    return checked_name(name), json.dumps({"description": text}, ensure_ascii=False)


def descriptions(standing: Standing, by: str) -> dict[str, str]:
    """Those of one assistant's proposed names, as the names are now."""
    answers = standing.answers
    own = standing.proposals[answers["by"][standing.proposals] == by]
    return {standing.values[line]: answers.details(line)["description"] for line in own.tolist()}


def proposed(draft: Draft) -> pd.DataFrame:
    """As `Overview.proposals`. Each is for the segment that has most of its rows."""
    standing, found = draft.pooled.standing, {}
    answers, n_own = standing.answers, len(standing.peoples_names)
    for line in standing.proposals.tolist():
        rows = standing.items[answers.offsets[line] : answers.offsets[line + 1]]
        places = draft.pool.places_of_rows(rows)
        votes = np.bincount(draft.labels[places[places >= 0]], minlength=1)
        name, segment = standing.values[line], draft.names[votes.argmax()]
        is_free = name == segment or name not in draft.earned_names
        if 2 * votes.max() > len(rows) and votes.argmax() >= n_own and is_free:
            found[segment] = name, answers.details(line)["description"], answers["by"][line]
    lines = pd.DataFrame(found.values(), list(found), ["name", "description", "by"], object)
    return lines.drop_duplicates("name").rename_axis("segment")
