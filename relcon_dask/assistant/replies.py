"""A model's text, read as an answer to its question and as nothing else."""

import json
import re
from collections.abc import Sequence
from typing import Any

from relcon_dask.interview.delegation import DESCRIBE
from relcon_dask.interview.questions import ODD_REPLIES
from relcon_dask.taxonomy import SEPARATOR

NONE_FITS = "none fits"
LONGEST_NAME = 60  # characters of one that is proposed

_REASONING_START = re.compile(r"<(?:think|thinking|reasoning)>", re.IGNORECASE)
_REASONING_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_FENCED = re.compile(r"```(?:\w*\n)?(.*)```", re.DOTALL)
_LABEL = re.compile(r"\A\W*answer\W*?:", re.IGNORECASE)
_DECORATION = " \t\r\n\"'`*.“”‘’"


class Unusable(Exception):
    """The text is not one answer to the question."""


def choices(kind: str, names: Sequence[str]) -> dict[str, Any]:
    """The words that the model may give, and the reply that each stands for."""
    if kind == "same":
        return {"yes": True, "no": False}
    if kind == "odd_one_out":
        return {word: word for word in ODD_REPLIES}
    offered: dict[str, Any] = {name: name for name in names}
    offered.setdefault(NONE_FITS, None)
    return offered


def parsed(text: str, kind: str, names: Sequence[str]) -> Any:
    """The reply, as `Interview.delegate` takes it. It is None if no name fits."""
    text = _REASONING_END.split(text)[-1].strip()
    if _REASONING_START.search(text):
        raise Unusable
    fields = _object_in(text)
    if kind == DESCRIBE:
        return _proposal(fields.get("name"), fields.get("description") or "")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    answer = fields.get("answer", text)
    if isinstance(answer, bool) and kind == "same":
        return answer
    if not isinstance(answer, str | int):
        raise Unusable
    return _chosen(str(answer), choices(kind, names))


def _proposal(name: Any, description: Any) -> tuple[str, str]:
    """Only people put a segment under a parent, so a name loses any that it comes with."""
    if not isinstance(name, str) or not isinstance(description, str):
        raise Unusable
    name = _printable(name).rpartition(SEPARATOR)[2].strip()
    if not 0 < len(name) <= LONGEST_NAME or _bare(name) in ("", NONE_FITS):
        raise Unusable
    return name, _printable(description)


def _chosen(answer: str, offered: dict[str, Any]) -> Any:
    """All of the answer must be one choice. A choice that is merely mentioned doesn't count."""
    for text in answer.strip(), _LABEL.sub("", answer).strip():
        for loosened in str, _caseless, _bare:
            found = [word for word in offered if loosened(word) == loosened(text)]
            if len(found) == 1 and loosened(text):
                return offered[found[0]]
    raise Unusable


def _caseless(text: str) -> str:
    return " ".join(text.casefold().split())


def _bare(text: str) -> str:
    return _caseless(text).strip(_DECORATION)


def _object_in(text: str) -> dict[str, Any]:
    """The fields of its JSON object, if it has just one. Words or a code fence may surround it."""
    try:
        found = json.loads(text[text.index("{") : text.rindex("}") + 1], object_pairs_hook=_once)
    except (ValueError, RecursionError):
        return {}
    return found


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.casefold(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise Unusable
    return fields


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split()))).strip()
