"""Who has answered, and what is left to settle between them."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.answers.table import INTERVIEW
from relcon_dask.interview.disputes import disputed
from relcon_dask.interview.team import Team
from relcon_dask.page.cards import CardMaker
from relcon_dask.page.request import Json

UNSIGNED = "An interview"  # the author of answers that were given under no name
_DISPUTES = 20  # that are shown at once


def counted(team: Team, standing: Standing) -> Json | None:
    """What waits to be settled. None for someone who works alone."""
    if len(set(standing.answers.authors[standing.lines])) < 2 and not _assistants(standing):
        return None
    return {"disputes": len(team.disputes), "synonyms": len(team.synonyms)}


def listed(team: Team, standing: Standing, cards: CardMaker, columns: list[str]) -> Json:
    """The `standing` may be later than the team. What has been settled since is left out."""
    synonyms = _synonyms(team, standing)
    still = disputed(standing, [{name for name, _ in pair} for pair in synonyms])
    disputes = [line for line in team.disputes.itertuples() if line.rows in still]
    return {
        "authors": _authors(team, standing),
        "synonyms": [[{"name": name, "by": _shown(by)} for name, by in pair] for pair in synonyms],
        "disputes": [
            {
                "kind": line.kind,
                "rows": cards.of(line.rows, columns),
                "replies": _by_reply(still[line.rows]),
            }
            for line in disputes[:_DISPUTES]
        ],
        "count": len(disputes),
        "columns": columns,
    }


def _assistants(standing: Standing) -> list[str]:
    """Those that have an answer or a proposal to withdraw."""
    lines = [*standing.delegated_lines, *standing.proposals]
    return list(dict.fromkeys(standing.answers.authors[lines]))


def _authors(team: Team, standing: Standing) -> list[Json]:
    """People first."""
    known, assistants = team.authors.to_dict("index"), _assistants(standing)
    people = [by for by, line in known.items() if not line["model_labelled"]]
    authors = standing.answers.authors
    counts, lines = Counter([*authors[standing.lines], *authors[standing.delegated_lines]]), []
    for by in people + assistants:
        line = known.get(by, {"shared": 0, "agreed": 0, "reliability": None})
        reliability = None if pd.isna(line["reliability"]) else line["reliability"]
        shown = {"by": _shown(by), "reliability": reliability, "model_labelled": by in assistants}
        lines.append(line | shown | {"answers": counts[by]})
    return lines


def _synonyms(team: Team, standing: Standing) -> list[list[tuple[str, str]]]:
    """Each pair's names as they are now, with who uses them."""
    found = []
    for line in team.synonyms.itertuples():
        name, other = map(standing.present_name, (line.name, line.other))
        if name != other and {name, other} <= set(standing.names):
            found.append([(name, line.by), (other, line.other_by)])
    return found


def _by_reply(replies: dict[str, Any]) -> list[Json]:
    authors = defaultdict[Any, list[str]](list)
    for by, reply in replies.items():
        authors[reply].append(_shown(by))
    return [{"reply": reply, "by": own} for reply, own in authors.items()]


def _shown(author: str) -> str:
    return UNSIGNED if author == INTERVIEW else author
