"""The ways to use the product that a scoreboard can score, and how `--method` names one.

A method is `function(x, triplets)` or, if it asks its own questions, `function(x, analyst)`. It
gives labels. One that has a parameter `true_count` is told the number of classes.
"""

import argparse
import contextlib
import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from pipelines.quality.timed_analyst import OutOfTime, TimedAnalyst
from relcon_dask import RelCon
from relcon_dask.tables.texts.embedders import Embedder

Method = Callable[..., np.ndarray]


def named(text: str) -> Method:
    """The function that "module:function" names, in this folder."""
    module, _, function = text.partition(":")
    try:
        return getattr(importlib.import_module(f"{__package__}.{module}"), function)
    except (AttributeError, ModuleNotFoundError) as error:
        message = f"{error}. Name a function such as peers:kmeans."
        raise argparse.ArgumentTypeError(message) from None


def labels_of(method: Method, x: Any, given: Any, true_count: int) -> np.ndarray:
    if "true_count" in inspect.signature(method).parameters:
        return np.asarray(method(x, given, true_count=true_count))
    return np.asarray(method(x, given))


def product(x: Any, triplets: np.ndarray) -> np.ndarray:
    return RelCon().fit_predict(x, triplets=triplets)


def interviewed(
    x: Any, analyst: TimedAnalyst, segments: list[str] | None = None, **settings: Any
) -> RelCon:
    """The model after an interview that ends, unannounced, when the analyst's time is spent."""
    talk = RelCon(**settings).interview(x, kinds=analyst.kinds, segments=segments)
    with contextlib.suppress(OutOfTime):
        while question := talk.ask():
            talk.tell(question, getattr(analyst, question.kind)(*question.rows))
    return talk.finish()


def interview(x: Any, analyst: TimedAnalyst) -> np.ndarray:
    return interviewed(x, analyst).labels_


@functools.cache
def remembering(embedder: str | None) -> Callable[[list[str]], np.ndarray]:
    """That embedder as a function, which embeds each text once for all interviews."""
    embed, known = Embedder.of(embedder, None), {}

    def vectors(texts: list[str]) -> np.ndarray:
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        return np.array([known[text] for text in texts])

    return vectors
