"""Guided: the segments' names, as the model takes them."""

import re

import numpy as np

from relcon_dask.answers import Standing
from relcon_dask.guided.evidence import Names
from relcon_dask.tables.texts.vectors import Vectors
from relcon_dask.taxonomy import SEPARATOR


def names_of(standing: Standing, vectors: Vectors | None) -> Names:
    """Their `points` are still plain embeddings. `vectors` are those of the table's prose."""
    names, place = standing.names, {name: i for i, name in enumerate(standing.names)}
    pairs = [(place[p], place[c]) for p, children in standing.parents.items() for c in children]
    listed = [name in standing.descriptions and name not in standing.parents for name in names]
    points = np.empty((len(names), 0), np.float32)
    if vectors is not None and names:
        points = vectors.embeddings(
            [_text(name, standing.descriptions.get(name)) for name in names]
        )
    return Names(points, np.array(listed, bool), np.array(pairs, np.int64).reshape(-1, 2))


def _text(name: str, description: str | None) -> str:
    words = re.sub(f"{SEPARATOR}|_", " ", name)
    return f"{words}: {description}" if description else words
