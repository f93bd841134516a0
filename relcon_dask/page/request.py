"""A request's fields. One that is missing or of the wrong type is refused by name."""

import json
from typing import Any

from relcon_dask.errors import InputError, RelConError
from relcon_dask.wording import quoted

Json = dict[str, Any]
_TYPES = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}


class OutOfDate(RelConError):
    """A request that was meant for an earlier state."""


class Request:
    def __init__(self, fields: Json) -> None:
        self._fields = fields

    @classmethod
    def parsed(cls, body: bytes) -> "Request":
        try:
            fields = json.loads(body)
            json.dumps(fields, ensure_ascii=False).encode()  # JSON allows half a character
        except (ValueError, RecursionError) as error:
            raise InputError(f"The request must be a JSON object in UTF-8: {error}.") from None
        if not isinstance(fields, dict):
            raise InputError(f"The request must be a JSON object, not {quoted(fields)}.")
        return cls(fields)

    def __contains__(self, name: str) -> bool:
        return self._fields.get(name) is not None

    def replaced(self, **fields: Any) -> "Request":
        return Request(self._fields | fields)

    def any(self, name: str) -> Any:
        if name not in self._fields:
            raise InputError(f"The request lacks {quoted(name)}.")
        return self._fields[name]

    def get(self, name: str, kind: type, default: Any = None) -> Any:
        return self.one(name, kind) if name in self else default

    def one(self, name: str, kind: type) -> Any:
        return _checked(self.any(name), kind, f"The request's {quoted(name)}")

    def many(self, name: str, kind: type) -> list:
        what = f"Each of the request's {quoted(name)}"
        return [_checked(each, kind, what) for each in self.one(name, list)]


def _checked(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        raise InputError(f"{what} must be {_TYPES[kind]}, not {quoted(value)}.")
    return value
