"""The start of a text file, from which to tell its encoding and its form."""

import codecs
import re
from typing import NamedTuple

import chardet

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.wording import size

MAX_ROW_BYTES = 16 * 2**20
_HEAD_BYTES = 2**20
# Among all the encodings there are, a few accents in a table of numbers cannot pick the right one.
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"


class Text(NamedTuple):
    location: Location
    head: str  # the first lines: a megabyte of them, and at least three
    codec: str
    is_small: bool
    notes: list[str]


def open_text(location: Location, encoding: str | None) -> Text:
    name, limit = location.name, locations.SMALL_BYTES
    data = location.read(
        0, max(limit + 1, _HEAD_BYTES) if location.size() <= limit else _HEAD_BYTES
    )
    is_small = max(len(data), location.size()) <= limit
    codec = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False
        )["encoding"]
    )
    if codec is None or data.startswith(b"%PDF"):
        raise InputError(
            f"{name} is not a text file, nor Parquet, a workbook, npy, npz, h5ad or Zarr. If it is"
            " text with NUL bytes or other control characters, remove them, or set text_encoding."
        )
    codec = "utf-8" if codec in ("ascii", "utf-8-sig") else codec  # accents may come later
    notes = []
    if codec == "cp1252" and not encoding:
        notes.append(
            f"Read {name} as Windows-1252, since it is not UTF-8. "
            "Set text_encoding (--text-encoding) if accented letters look wrong."
        )
    if not is_small and data.count(b"\n") < 3:
        data = location.read(0, 3 * MAX_ROW_BYTES)
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data, is_small).lstrip("\ufeff")
    except UnicodeError as error:
        raise undecodable(
            name, codec, 1 + data.count(b"\n", 0, getattr(error, "start", 0))
        ) from None
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if re.match(r"(?i)\s*(<(!doctype|\?xml|html|head|body|table|meta|style|div)\b|MIME-V)", text):
        raise InputError(
            f"{name} is a web page (HTML) or XML, whatever its name says. Open it in a spreadsheet"
            " program, and save it as .xlsx or CSV."
        )
    end = 0
    for least in 0, 0, _HEAD_BYTES - 1:
        end = text.find("\n", max(end, least)) + 1 or len(text)
    return Text(location, text[: min(end, MAX_ROW_BYTES)], codec, is_small, notes)


def undecodable(name: str, codec: str, line: int, or_later: bool = False) -> InputError:
    return InputError(
        f"{name}, line {line}{' or later' if or_later else ''}: the text is not valid {codec}."
        " Save the file as UTF-8, or set text_encoding."
    )


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: a row may be up to {size(MAX_ROW_BYTES)} long. If this one is not"
        " so long, a quotation mark is never closed."
    )
