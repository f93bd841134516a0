"""Guided: the segments' names, as the model takes them."""

import re

import numpy as np

from relcon_dask.answers import Standing
from relcon_dask.guided.evidence import Names
from relcon_dask.tables.texts.vectors import Vectors
from relcon_dask.taxonomy import SEPARATOR

# Names that say nothing: a listed name must fit the texts better than these do.
_IDLE = "class 1", "class 12", "group B", "segment 7", "category C", "type 4", "label 23", "item x"


def names_of(standing: Standing, vectors: Vectors | None) -> Names:
    """Their `points` are still plain embeddings. `vectors` are those of the table's prose."""
    names, place = standing.names, {name: i for i, name in enumerate(standing.names)}
    pairs = [(place[p], place[c]) for p, children in standing.parents.items() for c in children]
    listed = [name in standing.descriptions and name not in standing.parents for name in names]
    texts = [_text(standing.wordings.get(n, n), standing.descriptions.get(n)) for n in names]
    if any(listed):
        texts += _IDLE
    points = vectors.embeddings(texts) if vectors and texts else np.empty((len(texts), 0))
    return Names(
        points=points[: len(names)],
        listed=np.array(listed, bool),
        parents=np.array(pairs, np.int64).reshape(-1, 2),
        idle=points[len(names) :],
    )


def _text(name: str, description: str | None) -> str:
    words = re.sub(f"{SEPARATOR}|_", " ", name)
    return f"{words}: {description}" if description else words
