"""Which answers the segments bear out, which they overrule, and which contradict each other."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.answers import Answers, Standing, table
from relcon_dask.answers.ids import id_heading
from relcon_dask.answers.sheets import hash_cell
from relcon_dask.guided.evidence import NO_ROW
from relcon_dask.notes import contradictions
from relcon_dask.params import Settings
from relcon_dask.results import Run
from relcon_dask.tables.table import row_names
from relcon_dask.wording import count

VERDICTS = BORNE_OUT, OVERRULED, UNDECIDED = "borne out", "overruled", "undecided"
CHANGED = "changed"  # one of its rows has other cells now
DROPPED = "dropped"  # one of its rows has left the table
NOTED = "noted"  # it is about no row, so the segments can neither bear it out nor overrule it
# What each kind of answer says of its rows a, b and c.
PHRASES = {
    "triplet": "{0} is more like {1} than {2}",
    "odd one out": "{2} is the odd one out beside {0} and {1}",
    "must link": "{0} belongs with {1}",
    "cannot link": "{0} is apart from {1}",
    "all alike": "{0}, {1} and {2} are all alike",
    "all different": "{0}, {1} and {2} are all different",
    "example": "{0} is an example of {3}",
    "move": "{0} goes in {3}",
    "rename": "a segment is called {3}",
    "merge": "some segments are one, {3}",
    "split": "a segment is two, {3}",
    "listed": "there is a segment {3}",
    "matters": "the column {3} matters",
    "ignore": "ignore the column {3}",
}
_MOST_ORIGINS = 12  # in one cell


class Clustering(NamedTuple):
    """What the answers are held against."""

    standing: Standing
    labels: Callable[[np.ndarray], np.ndarray]  # of rows of the table
    names: dict[int, str]  # those that the analyst gave
    ids: pa.Array | None
    settings: Settings

    @classmethod
    def of(cls, run: Run) -> "Clustering":
        return cls(run.standing, run.labels.take, run.given_names, run.ids, run.settings)


def audit(clustering: Clustering, to_show: bool = False) -> pd.DataFrame:
    """One line per standing answer, in their order: kind, origin, a, b, c, verdict and contradicts.

    The kinds are those of `PHRASES`. If any answer gives a name, or has an author, the columns
    `name` and `by` follow; and `model_labelled`, if any is. `contradicts` has the origins of
    people's answers that cannot all be true together with this one, separated by "; ", or is "".

    a, b and c are ids if the user named the id column, and else row numbers. Inferred ids then come
    last, under such as "customer (a)"; or in their place, if the lines are just `to_show`.
    """
    standing, answers = clustering.standing, clustering.standing.answers
    kinds, origins, against = answers["kind"], answers["origin"], dict[int, set[int]]()
    for answer, others in contradictions(standing, clustering.settings):
        against.setdefault(answer, set()).update(others)
        for other in others:
            if kinds[other] == "must link":
                against.setdefault(other, {answer, *others} - {other})
    contradicts = np.full(len(answers), "", object)
    contradicts[list(against)] = [_origins_cell(origins, each) for each in against.values()]
    encoding, ids = standing.shape.encoding, _ids(clustering)
    are_added = encoding.id_is_inferred and not to_show
    items = ids if ids and not are_added else _row_numbers(answers)
    columns = {"kind": kinds, "origin": origins, **items}
    columns |= {"verdict": _verdicts(clustering), "contradicts": contradicts}
    for heading, name in ("name", "value"), ("by", "by"):
        if answers.has(name)[standing.stands].any():
            columns[heading] = answers[name]
    if answers.model_labelled[standing.stands].any():
        columns["model_labelled"] = answers.model_labelled
    if are_added:
        columns |= {id_heading(encoding.id_column, letter): ids[letter] for letter in ids}
    typed = {name: pd.Series(each, dtype=each.dtype) for name, each in columns.items()}
    return pd.DataFrame(typed)[standing.stands].reset_index(drop=True)


def answers_file(clustering: Clustering) -> pd.DataFrame:
    """The audit, with all else that it takes to read the answers back. It has no cell of a row."""
    standing = clustering.standing
    lines = audit(clustering).drop(columns="model_labelled", errors="ignore")  # `source` says so
    answers, replaces = standing.answers, standing.answers["replaces"].copy()
    earlier = np.flatnonzero(standing.replaced_by >= 0)
    replaces[standing.replaced_by[earlier]] = answers["step"][earlier]
    columns = {name: answers[name] for name in ("step", "by", "source", "weight", "sampling")}
    columns |= {"replaces": replaces, "hashes": np.array(_hash_cells(answers), object)}
    columns |= {"details": answers["details"], "sequence": np.cumsum(standing.stands)}
    return lines.assign(**{name: each[standing.stands] for name, each in columns.items()})


def by_people(lines: pd.DataFrame) -> pd.DataFrame:
    """The lines of an audit that are not model-labelled."""
    return lines[~lines["model_labelled"]] if "model_labelled" in lines else lines


def audit_summary(lines: pd.DataFrame) -> str:
    """An audit in a sentence or two. Model-labelled answers have a sentence of their own."""
    own = by_people(lines)
    if len(own) == len(lines):
        return _peoples_summary(own)
    others = lines["verdict"][lines["model_labelled"]]
    n_borne_out = np.sum(others == BORNE_OUT)
    first = _peoples_summary(own) if len(own) else "No answers by people."
    answers = count(len(others), "model-labelled answer")
    return f"{first} Apart from those, {answers}: {n_borne_out:,} borne out."


def _peoples_summary(lines: pd.DataFrame) -> str:
    found = lines["verdict"].value_counts()
    tally = ", ".join(f"{found[each]:,} {each}" for each in VERDICTS if each in found)
    judged = sum(found.get(each, 0) for each in VERDICTS)
    sentences = [f"{count(judged, 'answer')}: {tally}."] if judged else []
    is_mark = lines["kind"].isin(table.MARKS)
    if is_mark.any():
        sentences.append(f"Marks on columns: {is_mark.sum():,}.")
    if n_listed := np.sum(lines["kind"] == table.LISTED):
        sentences.append(f"Listed segments: {n_listed:,}.")
    if n_steps := np.sum(lines["kind"].isin(table.STEERING) & (lines["verdict"] == NOTED)):
        sentences.append(f"Changes of name: {n_steps:,}.")
    found = lines["verdict"][~is_mark].value_counts()
    for verdict, fate in (CHANGED, "have changed"), (DROPPED, "are gone"):
        if verdict in found:
            sentences.append(f"About rows that {fate}: {found[verdict]:,}.")
    text = " ".join(sentences) or "No answers."
    conflicting = (lines["contradicts"] != "").sum()
    return f"{text} {conflicting:,} contradict each other." if conflicting else text


def doubtful_answers(lines: pd.DataFrame) -> pd.DataFrame:
    """People's lines of an audit that deserve a second look, contradictions first."""
    lines = by_people(lines)
    doubtful = lines[
        lines["verdict"].isin([OVERRULED, CHANGED, DROPPED]) | (lines["contradicts"] != "")
    ]
    return doubtful.sort_values("contradicts", key=lambda cells: cells == "", kind="stable")


def phrase_of(line: Any) -> str:
    """That of `PHRASES` for a line of an audit."""
    if line.kind == "example" and pd.isna(getattr(line, "name", None)):
        return "{0} was given a name"  # a store of format 2 lacks it, if the row has gone
    return PHRASES[line.kind]


def comparison_verdicts(kinds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From the (answers, 3) labels of their rows. Noise, −1, is with no row.

    A triplet is undecided if its rows are all in one segment, or all in different ones.
    """
    a, b, c = labels.T
    ab, ac, bc = ((p == q) & (p >= 0) for p, q in ((a, b), (a, c), (b, c)))
    holds = {
        "must link": ab,
        "cannot link": ~ab,
        "all alike": ab & ac,
        "all different": ~(ab | ac | bc),
    }
    found = np.select([ab & ~ac, ~ab & (ac | bc)], [BORNE_OUT, OVERRULED], UNDECIDED)
    for kind, flags in holds.items():
        found = np.where(kinds == kind, np.where(flags, BORNE_OUT, OVERRULED), found)
    return found.astype(object)


def _verdicts(clustering: Clustering) -> np.ndarray:
    """For each line of the table of answers."""
    standing, answers = clustering.standing, clustering.standing.answers

    def labels_of(rows: np.ndarray) -> np.ndarray:
        found, present = np.full(rows.shape, -1), (rows > NO_ROW) & (rows < standing.shape.n_rows)
        found[present] = clustering.labels(rows[present])
        return found

    labels = labels_of(standing.rows)
    numbers = {name: k for k, name in clustering.names.items()}
    found = comparison_verdicts(answers["kind"], labels)
    is_naming = answers.is_in("kind", table.NAMINGS)
    pairs = list(zip(labels[is_naming, 0].tolist(), standing.values[is_naming], strict=True))
    is_within, given = standing.taxonomy.is_within, clustering.names
    true = {(k, name) for k, name in set(pairs) if k in given and is_within(given[k], name)}
    found[is_naming] = [BORNE_OUT if pair in true else OVERRULED for pair in pairs]
    found[standing.listed] = NOTED
    steering = answers.is_in("kind", table.STEERING)
    for line in np.flatnonzero(steering).tolist():
        groups = [
            (labels_of(rows), numbers.get(name or "")) for rows, name in standing.steered_rows(line)
        ]
        holds = all(2 * np.sum(own == number) >= np.sum(own >= 0) for own, number in groups)
        found[line] = BORNE_OUT if holds else OVERRULED
        if not groups:  # it only renamed examples, which have verdicts of their own
            found[line] = NOTED
    if clustering.settings.method == "paper":
        found[is_naming | steering] = UNDECIDED
    states = answers.worst_states()
    found[states == table.CHANGED] = CHANGED
    found[states == table.GONE] = DROPPED
    for line, column in standing.column_of.items():
        found[line] = NOTED if column in standing.shape.encoding.spans else DROPPED
    return found


def _row_numbers(answers: Answers) -> dict[str, Any]:
    rows = answers.first_three(answers["rows"])
    numbers = (pd.arrays.IntegerArray(own.copy(), own < 0) for own in rows.T)
    return dict(zip("abc", numbers, strict=True))


def _ids(clustering: Clustering) -> dict[str, Any]:
    """Of a, b and c, if the table has any. A row that is gone keeps the id that it had."""
    if clustering.ids is None:
        return {}
    answers = clustering.standing.answers
    rows, ids = answers.first_three(answers["rows"]), answers.first_three(answers["ids"], None)
    ids[rows >= 0] = row_names(clustering.ids, rows[rows >= 0])
    return dict(zip("abc", ids.T, strict=True))


def _hash_cells(answers: Answers) -> list[str]:
    return ["" if None in own else hash_cell(own) for own in answers.lines["hashes"].to_pylist()]


def _origins_cell(origins: np.ndarray, answers: set[int]) -> str:
    text = "; ".join(origins[answer] for answer in sorted(answers)[:_MOST_ORIGINS])
    return (
        text
        if len(answers) <= _MOST_ORIGINS
        else f"{text}; and {len(answers) - _MOST_ORIGINS:,} more"
    )
