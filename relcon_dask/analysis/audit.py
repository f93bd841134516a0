"""Which answers the clusters bear out, which they overrule, and which contradict each other."""

import numpy as np
import pandas as pd

from relcon_dask.notes import contradictions
from relcon_dask.params import Answers
from relcon_dask.results import Run
from relcon_dask.wording import count

VERDICTS = BORNE_OUT, OVERRULED, UNDECIDED = "borne out", "overruled", "undecided"
DROPPED = "dropped"  # an answer of the previous run, one of whose rows is gone
# What each kind of answer says of its rows a, b and c.
PHRASES = {
    "triplet": "{0} is more like {1} than {2}",
    "odd one out": "{2} is the odd one out beside {0} and {1}",
    "must link": "{0} belongs with {1}",
    "cannot link": "{0} is apart from {1}",
    "all alike": "{0}, {1} and {2} are all alike",
    "all different": "{0}, {1} and {2} are all different",
    "example": "{0} is an example of {3}",
}
_LISTED = 12  # origins in one cell


def audit(run: Run) -> pd.DataFrame:
    """One line per answer: kind, origin, a, b, c, verdict and contradicts.

    `kind` is "triplet", "odd one out" (c is the odd one), "must link", "cannot link", "all alike",
    "all different" or "example". If there are examples, a last column has each one's `name`. a, b
    and c are ids, or row numbers if the table has no ids. `contradicts` has the origins of answers
    that cannot all be true together with this one, separated by "; ", or is "".
    """
    answers, origins = run.answers, run.origins
    kinds, places = origins.kinds, origins.places
    rows = answers.padded()
    against: list[set[int]] = [set() for _ in kinds]
    for answer, others in contradictions(answers, origins, run.settings):
        against[answer].update(others)
        for other in others:
            if kinds[other] == "must link" and not against[other]:
                against[other].update({answer, *others} - {other})
    lines = pd.DataFrame(
        {
            "kind": pd.Series(kinds, dtype=object),
            "origin": pd.Series(places, dtype=object),
            **{name: _named(run, column) for name, column in zip("abc", rows.T, strict=True)},
            "verdict": _verdicts(answers, run),
            "contradicts": pd.Series([_listed(places, each) for each in against], dtype=object),
        }
    )
    if dropped := [[*[*each, None, None][:5], DROPPED, ""] for each in origins.dropped]:
        lines = pd.concat([lines, pd.DataFrame(dropped, columns=lines.columns)], ignore_index=True)
    if len(answers.names):
        lines["name"] = pd.Series(
            answers.names, np.arange(-len(answers.names), 0) + len(kinds), object
        )
    return lines


def audit_summary(lines: pd.DataFrame) -> str:
    """An audit in a sentence or two."""
    found = lines["verdict"].value_counts()
    tally = ", ".join(f"{found[each]:,} {each}" for each in VERDICTS if each in found)
    dropped = found.get(DROPPED, 0)
    text = f"{count(len(lines) - dropped, 'answer')}: {tally}." if tally else "No answers."
    text += f" {dropped:,} dropped, as their rows are gone." if dropped else ""
    conflicting = (lines["contradicts"] != "").sum()
    return f"{text} {conflicting:,} contradict each other." if conflicting else text


def doubtful_answers(lines: pd.DataFrame) -> pd.DataFrame:
    """The lines of an audit that deserve a second look, contradictions first."""
    doubtful = lines[lines["verdict"].isin([OVERRULED, DROPPED]) | (lines["contradicts"] != "")]
    return doubtful.sort_values("contradicts", key=lambda cells: cells == "", kind="stable")


def comparison_verdicts(answers: Answers, labels: np.ndarray) -> np.ndarray:
    """A triplet is undecided if its rows are all in one cluster, or all in different ones."""

    def together(pairs: np.ndarray) -> np.ndarray:
        first, second = labels[pairs.T]
        return (first == second) & (first >= 0)

    def sides(rows: np.ndarray) -> np.ndarray:
        return np.array([together(rows[:, pair]) for pair in ([0, 1], [0, 2], [1, 2])])

    ab, ac, bc = sides(answers.triplets)
    triplets = np.select([ab & ~ac, ~ab & (ac | bc)], [BORNE_OUT, OVERRULED], UNDECIDED)
    holds = np.r_[together(answers.must_link), ~together(answers.cannot_link)]
    holds = np.r_[
        holds, sides(answers.all_alike).all(axis=0), ~sides(answers.all_different).any(axis=0)
    ]
    return np.r_[triplets, np.where(holds, BORNE_OUT, OVERRULED)]


def _verdicts(answers: Answers, run: Run) -> np.ndarray:
    placed = [run.given_names.get(label) for label in run.labels[answers.examples[:, 0]].tolist()]
    examples = np.where(np.array(placed, object) == answers.names, BORNE_OUT, OVERRULED)
    examples = examples if run.given_names else np.full(len(placed), UNDECIDED)
    return np.r_[comparison_verdicts(answers, run.labels), examples].astype(object)


def _named(run: Run, rows: np.ndarray) -> pd.Series:
    names = (
        pd.Series(rows, dtype="Int64") if run.ids is None else pd.Series(run.names(rows.clip(0)))
    )
    return names.mask(rows < 0)


def _listed(places: list[str], answers: set[int]) -> str:
    text = "; ".join(places[answer] for answer in sorted(answers)[:_LISTED])
    return text if len(answers) <= _LISTED else f"{text}; and {len(answers) - _LISTED:,} more"
