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
        if (count := len(every - {*standing.taxonomy.parents(every)})) > most:
            raise InputError(f"n_clusters is {most}, so there can't be {count} names.")
    return spelled


def relisted(standing: Standing, given: Answers, add: bool) -> Answers:
    """The lines that make `given` the list of segments, or `add` it to that."""
    old = standing.answers.only(standing.listed)
    before = dict(zip(old["value"], old["details"], strict=True))
    spellings = Spellings([*standing.names, *([] if add else before)])
    given = given.with_columns(value=list(map(spellings.of, given["value"])))
    now = dict(zip(given["value"], given["details"], strict=True))
    if add:  # a name that was listed, and then renamed, would keep its old description
        present = dict(zip(old["value"], standing.values[standing.listed], strict=True))
        before = {name: each for name, each in before.items() if present[name] in now}
    added = given.only(np.array([before.get(n, "") != now[n] for n in given["value"]], bool))
    dropped = listing(dict.fromkeys(name for name in before if name not in now), weight=0)
    return Answers.joined([added, dropped])
