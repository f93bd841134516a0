"""What turns texts into embeddings: a sentence model, the user's own function, or their words."""

import contextlib
import functools
import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.numerics.rows import unit_rows
from relcon_dask.tables.kinds.prose import Prose
from relcon_dask.tables.texts.words import LONGEST, embedded_words
from relcon_dask.wording import count, quoted

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_BY_WORDS = "words"
_PROBE = "Where is my order? It was due on Monday, and nobody has answered my two messages."
# One thread, since Dask runs tasks side by side; and batches that stay in a core's cache.
_SESSION: dict[str, Any] = {"threads": 1, "max_batch_tokens": 512}
_MARKS = 8  # numbers that are kept of the probe's embedding
_ONNX_FILES = "onnx/model.onnx", "model.onnx", "model_optimized.onnx"
_POOLING = "1_Pooling/config.json"
_CHOICES = (
    "Set embedder (--embedder) to the name of a model with ONNX weights on the Hugging Face hub, to"
    ' a folder that holds one, or to "words", which downloads nothing. In Python a function from'
    " a list of texts to their vectors will do too."
)
_calling, _loading = threading.Lock(), threading.Lock()


@dataclass(frozen=True)
class Embedder:
    source: str | Callable[[list[str]], Any]

    @classmethod
    def of(cls, setting: Any, fitted: Prose | None) -> "Embedder":
        """The one that is set; or else that of an earlier table; or else the default."""
        if setting is None:
            return cls(DEFAULT if fitted is None else fitted.embedder)
        if callable(setting):
            return cls(setting)
        path = os.path.expanduser(setting)
        return cls(os.path.abspath(path) if path != _BY_WORDS and os.path.isdir(path) else path)

    def __call__(self, texts: list[str]) -> np.ndarray:
        """(texts, width) float16, each of length 1 or 0."""
        if callable(self.source):
            with _calling:  # few such functions may be called by two threads at once
                given = self.source(texts)
        elif self.source == _BY_WORDS:
            given = embedded_words(texts)
        else:
            with _loading:
                model = _model(self.source)
            given = list(model.embed([text[:LONGEST] for text in texts]))
        return np.asarray(unit_rows(_checked(given, texts)), np.float16)

    def kind(self) -> Prose:
        """Of the columns that it embeds. Embedders are told apart by what they make of one text."""
        [probe] = self([_PROBE])
        marks = np.random.RandomState(0).normal(size=(_MARKS, len(probe))) @ probe
        name = "" if callable(self.source) else self.source
        return Prose(len(probe), name, tuple(marks.round(3).tolist()))


def _checked(given: Any, texts: list[str]) -> np.ndarray:
    vectors = np.empty(0)
    with contextlib.suppress(TypeError, ValueError):
        vectors = np.asarray(given, np.float64)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
        shape = getattr(given, "shape", vectors.shape)
        raise InputError(
            "The embedder must give a dense array with a vector for each text. For"
            f" {count(len(texts), 'text')} it gave a {type(given).__name__} of shape {shape}."
        )
    if (broken := ~np.isfinite(vectors).all(axis=1)).any():
        raise InputError(f"The embedder gave NaN or infinity for {quoted(texts[broken.argmax()])}.")
    return vectors


@functools.lru_cache(maxsize=2)
def _model(name: str) -> Any:
    if not name:
        raise InputError(
            "These texts were embedded by a Python function, which a store or a model file can't"
            " hold. Give it again, as in RelCon.load(path).set_params(embedder=function)."
        )
    from fastembed import TextEmbedding  # slow to import
    from huggingface_hub.constants import HF_HUB_CACHE

    try:
        listed = {each["model"].lower() for each in TextEmbedding.list_supported_models()}
        if name.lower() in listed:
            return TextEmbedding(name, HF_HUB_CACHE, **_SESSION)
        folder = Path(name if os.path.isabs(name) else _downloaded(name))
        return TextEmbedding(
            _registered(folder), HF_HUB_CACHE, specific_model_path=str(folder), **_SESSION
        )
    except Exception as error:  # the hub, the tokenizer and the runtime each have their own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot load the embedder {name}: {cause}.\n{_CHOICES}") from None


def _downloaded(name: str) -> str:
    """The hub is asked only if this machine lacks the model."""
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "*token*.json", _POOLING, *_ONNX_FILES]
    with contextlib.suppress(FileNotFoundError):
        folder = snapshot_download(name, allow_patterns=wanted, local_files_only=True)
        _weights_in(Path(folder))
        return folder
    return snapshot_download(name, allow_patterns=wanted)


def _weights_in(folder: Path) -> str:
    if found := [file for file in _ONNX_FILES if (folder / file).is_file()]:
        return found[0]
    raise FileNotFoundError(f"it has no {_ONNX_FILES[0]}" if folder.is_dir() else "no such folder")


@functools.cache
def _registered(folder: Path) -> str:
    """The name by which fastembed now knows the model. Tokens are averaged unless it says not."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    weights, name = _weights_in(folder), f"relcon:{folder}"
    pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
    how = PoolingType.CLS if pooling.get("pooling_mode_cls_token") else PoolingType.MEAN
    TextEmbedding.add_custom_model(name, how, True, ModelSource(hf=name), dim=0, model_file=weights)
    return name
