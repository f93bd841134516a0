"""Whether the parts of a model file fit together.

The archive's checksums catch changed bytes. But with a member lost or of another shape, NumPy
might still broadcast its way to wrong labels.
"""

from typing import Any

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.export.quantities import Quantity
from relcon_dask.runs.drift.reference import QUANTILES
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds.category import Category

_NUMBER = (int, float)
# The type of each entry of the header. One in a list is that of its items.
_ALWAYS = {
    "missing": str,
    "cosine": bool,
    "named": bool,
    "labels": [int],
    "names": [str],
    "quantities": [list],
    "ceiling": _NUMBER,
}
_IN_VERSION: dict[int, dict[str, Any]] = {
    1: {"reach": _NUMBER},
    2: {"filled": bool, "facts": [list]},
}
_SOMETIMES = {"paths": [str], "outliers": bool, "wordless": dict}

# A file has all of a part's arrays, or none. Each has what it holds, and then its dimensions.
_PARTS = {
    "scaling": {
        "columns": "column scaled",
        "centre": "number scaled",
        "scale": "number scaled",
    },
    "forest": {
        "roots": "integer trees",
        "asks": "integer nodes",
        "cuts": "number nodes",
        "below": "integer nodes",
        "above": "integer nodes",
    },
    "network": {
        "weights_1": "number inputs hidden",
        "bias_1": "number hidden",
        "weights_2": "number hidden labels",
        "bias_2": "number labels",
    },
    "imitation": {
        "imitation_centres": "number centres scaled",
        "imitation_weights": "number features labels",
    },
    "words": {
        "word_columns": "column worded",
        "word_codes": "integer words",
        "word_rarities": "number words",
        "word_weights": "number words labels",
    },
    "usual": {
        "usual_cosine": "flag",
        "usual_columns": "column placed",
        "usual_medians": "number placed",
        "usual_spans": "number placed",
        "usual_stretch": "number placed",
        "usual_centres": "number usual placed",
        "usual_axes": "number placed axes",
        "usual_limit": "number",
        "usual_amounts": "column amounts",
        "usual_middles": "number amounts",
        "usual_reaches": "number amounts",
        "usual_texts": "column texts",
    },
    "drift": {
        "drift_n_rows": "number",
        "drift_is_filled": "flag",
        "drift_columns": "column compared",
        "drift_cuts": "number compared quantiles",
        "drift_below": "share compared quantiles",
        "drift_above": "share compared quantiles",
        "drift_origins": "integer watched",
        "drift_blank": "share watched",
        "drift_strange": "share watched",
        "drift_rare": "share watched",
    },
}


def check_header(header: dict[str, Any], encoding: Encoding) -> None:
    present = {key: kind for key, kind in _SOMETIMES.items() if key in header}
    for key, kind in (_ALWAYS | _IN_VERSION[header["version"]] | present).items():
        _require(_is_a(header.get(key), kind), f'its header has no sound "{key}"')
    labels = header["labels"]
    are_distinct = len(set(labels)) == len(labels) == len(header["names"]) > 0
    _require(are_distinct and min(labels) >= -1, "its labels and names don't match")
    _require(header["missing"] in ("auto", "error", "impute"), 'its header has no sound "missing"')
    _require(0 <= header["ceiling"] <= 1, 'its header has no sound "ceiling"')
    _require(_is_sound(encoding), 'its header has no sound "encoding"')

    asked = [Quantity(*each) for each in header["quantities"] + header.get("facts", [])]
    columns = [column for each in asked for column in each.inputs]
    if "wordless" in header:
        columns += header["wordless"]["columns"]
        _require(header["wordless"]["label"] in labels, 'its header has no sound "wordless"')
    is_inside = _is_a(columns, [int]) and all(0 <= each < encoding.width for each in columns)
    _require(is_inside, "its header asks about a column that it lacks")


def check_arrays(arrays: dict[str, np.ndarray], header: dict[str, Any], encoding: Encoding) -> None:
    """Of a file whose header is sound."""
    parts = {part for part, members in _PARTS.items() if members.keys() & arrays.keys()}
    _require(bool(parts & {"forest", "network", "imitation"}), "it has no classifier")
    is_needed = {
        "scaling": True,
        "usual": header["version"] > 1,
        "forest": bool(header["quantities"]),
        "network": bool(header.get("facts")),
        "imitation": "words" in parts,
    }
    sizes = {"labels": len(header["labels"]), "quantiles": len(QUANTILES)}
    for part, members in _PARTS.items():
        if part not in parts and not is_needed.get(part):
            continue
        for name, form in members.items():
            _require(name in arrays, f'it lacks the array "{name}"')
            array = arrays[name]
            holds, *dimensions = form.split()
            each = zip(dimensions, array.shape, strict=False)
            shape = tuple(sizes.setdefault(dimension, size) for dimension, size in each)
            fits = array.ndim == len(dimensions) and array.shape == shape
            _require(fits, f'its array "{name}" does not fit the others')
            _require(_holds(array, holds, encoding), f'its array "{name}" has impossible values')
    if "drift" in parts:
        origins, compared = arrays["drift_origins"], encoding.origins[arrays["drift_columns"]]
        are_columns = np.array_equal(origins, np.intersect1d(origins, encoding.origins))
        is_sound = are_columns and np.isin(compared, origins).all()
        _require(is_sound, 'its array "drift_origins" has impossible values')
        _require(0 < arrays["drift_n_rows"] < 2**31, 'its "drift_n_rows" is impossible')


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise InputError(fault)


def _is_a(value: Any, kind: Any) -> bool:
    if isinstance(kind, list):
        return isinstance(value, list) and all(isinstance(item, kind[0]) for item in value)
    return isinstance(value, kind)


def _is_sound(encoding: Encoding) -> bool:
    words = [*encoding.columns, *encoding.source_columns, encoding.id_column or ""]
    for kind in encoding.kinds.values():
        if isinstance(kind, Category):
            words += [*kind.levels, *kind.others]
    return (
        _is_a(words, [str])
        and isinstance(encoding.named, bool)
        and _is_a(list(encoding.fills or ()), [_NUMBER])
        and encoding.kinds.keys() <= set(encoding.columns) <= set(encoding.source_columns)
    )


def _holds(array: np.ndarray, what: str, encoding: Encoding) -> bool:
    kinds = {"flag": "b", "integer": "iu", "column": "iu", "number": "fiu", "share": "f"}
    if array.dtype.kind not in kinds[what]:
        return False
    if what == "column":
        return bool(((array >= 0) & (array < encoding.width)).all())
    if what == "share":
        return bool(((array >= 0) & (array <= 1)).all())
    return not np.isnan(array).any()
