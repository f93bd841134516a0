"""The ways to use the product that a scoreboard can score, and how `--method` names one.

A method is `function(x, triplets)` or, if it asks its own questions, `function(x, analyst)`. It
gives labels. One that has a parameter `true_count` is told the number of classes.
"""

import argparse
import contextlib
import importlib
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.quality.timed_analyst import OutOfTime, TimedAnalyst

if TYPE_CHECKING:  # a peer may run in an environment that lacks the product
    from relcon_dask import RelCon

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
    told = "true_count" in inspect.signature(method).parameters
    return np.asarray(method(x, given, **({"true_count": true_count} if told else {})))


def _model(**settings: Any) -> "RelCon":
    from relcon_dask import RelCon

    return RelCon(**settings)


def product(x: Any, triplets: np.ndarray) -> np.ndarray:
    return _model().fit_predict(x, triplets=triplets)


def product_told(x: Any, triplets: np.ndarray, true_count: int) -> np.ndarray:
    return _model(n_clusters=true_count).fit_predict(x, triplets=triplets)


def interviewed(x: Any, analyst: TimedAnalyst) -> "RelCon":
    """The model after an interview that ends, unannounced, when the analyst's time is spent."""
    talk = _model().interview(x, kinds=analyst.kinds)
    with contextlib.suppress(OutOfTime):
        while question := talk.ask():
            talk.tell(question, getattr(analyst, question.kind)(*question.rows))
    return talk.finish()


def interview(x: Any, analyst: TimedAnalyst) -> np.ndarray:
    return interviewed(x, analyst).labels_
