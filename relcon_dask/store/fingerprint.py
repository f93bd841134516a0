"""Fingerprints: short names for a stage's settings and the content of its inputs."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
import pyarrow as pa


def fingerprint(*values: Any) -> str:
    text = json.dumps(describe(values), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def describe(value: Any) -> Any:
    """`value` as JSON, with a digest in place of each array and each fingerprinted input."""
    if isinstance(known := getattr(value, "fingerprint", None), str):
        return known
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return fingerprint(json.dumps(value.tolist()))
        digest = hashlib.sha256(np.ascontiguousarray(value).ravel().data).hexdigest()[:32]
        return f"{value.dtype.name}{list(value.shape)}:{digest}"
    if isinstance(value, pa.Array):
        return _of_texts(value)
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        return {f.name: describe(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    return value


def _of_texts(texts: pa.Array) -> str:
    """What `describe` gives for a NumPy array of the same, worked out a few at a time."""
    digest = hashlib.sha256(b'["[')
    for start in range(0, len(texts), 2**16):
        if start:
            digest.update(b", ")
        listed = json.dumps(texts[start : start + 2**16].tolist())[1:-1]
        digest.update(json.dumps(listed)[1:-1].encode())
    digest.update(b']"]')
    return digest.hexdigest()[:32]
