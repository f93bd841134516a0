"""The names that a step may give: how they are spelled, how many there may be, and their list."""

from collections.abc import Sequence

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.listing import listing
from relcon_dask.answers.spelling import Spellings
from relcon_dask.errors import InputError
from relcon_dask.interview.questions import checked_name


def admitted(
    standing: Standing, names: Sequence[str], freed: list[str], most: int | None
) -> list[str]:
    """The names as they are spelled already, by any segment that the step does not free."""
    kept = [name for name in standing.names if name not in freed]
    spelled = list(map(Spellings(kept).of, map(checked_name, names)))
    if most is not None:
        every = {*kept, *spelled}
        count = len(every - {*standing.taxonomy.parents(every)})
        if count > most:
            raise InputError(f"n_clusters is {most}, so there can't be {count} names.")
    return spelled


def relisted(standing: Standing, given: Answers) -> Answers:
    """The lines that make `given` the list of segments."""
    listed = standing.answers["value"][standing.listed]
    return _changes(standing, _spelled(given, [*standing.names, *listed]), standing.listed)


def added(standing: Standing, given: Answers) -> Answers:
    """The lines that add to the list. A name that comes with no description keeps any it had."""
    given = _spelled(given, standing.names)
    is_news = given.has("details") | ~given.is_in("value", standing.descriptions)
    return described(standing, given.only(is_news))


def described(standing: Standing, given: Answers) -> Answers:
    """The lines that list these names just as given, whatever they were listed as before."""
    given = _spelled(given, standing.names)
    own = np.isin(standing.values[standing.listed], given["value"])
    return _changes(standing, given, standing.listed[own])


def _spelled(given: Answers, known: list[str]) -> Answers:
    return given.with_columns(value=list(map(Spellings(known).of, given["value"])))


def _changes(standing: Standing, given: Answers, lines: np.ndarray) -> Answers:
    """Those that put `given` in the place of some listed `lines`."""
    answers = standing.answers
    before = dict(zip(answers["value"][lines], answers["details"][lines], strict=True))
    now = dict(zip(given["value"], given["details"], strict=True))
    new = given.only(np.array([before.get(n, "") != now[n] for n in given["value"]], bool))
    dropped = listing(dict.fromkeys(name for name in before if name not in now), weight=0)
    return Answers.joined([new, dropped])
