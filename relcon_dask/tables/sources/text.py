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
_HEAD_BYTES = 4 * 2**20
# Among all the encodings there are, a few accents in a table of numbers cannot pick the right one.
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"


class TextFile(NamedTuple):
    location: Location
    head: str  # the first lines: a megabyte of them, and at least three
    codec: str
    is_small: bool
    notes: list[str]


def open_text(location: Location, encoding: str | None) -> TextFile:
    """The encoding goes by all of a small file, and by the start of a large one."""
    name, limit, stored = location.name, locations.SMALL_BYTES, location.size()
    data = location.read(0, max(limit + 1 if stored <= limit else 0, _HEAD_BYTES))
    is_small = max(len(data), stored) <= limit
    if len(data) >= _HEAD_BYTES and data.count(b"\n", 0, _HEAD_BYTES) < 3:
        data = location.read(0, 3 * MAX_ROW_BYTES)
    elif data.isascii():
        data = data[:_HEAD_BYTES]  # the rest would tell nothing more
    codec, notes = (encoding, []) if encoding else _detected(data, name)
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data).lstrip("\ufeff")
    except UnicodeError as error:
        line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
        raise undecodable(name, codec, line) from None
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if re.match(r"(?i)\s*(<(!doctype|\?xml|html|head|body|table|meta|style|div)\b|MIME-V)", text):
        raise InputError(
            f"{name} is a web page (HTML) or XML, whatever its name says. Open it in a spreadsheet"
            " program, and save it as .xlsx or CSV."
        )
    end = 0
    for least in 0, 0, 2**20:
        end = text.find("\n", max(end, least)) + 1 or len(text)
    head = text[: min(end, MAX_ROW_BYTES)]
    return TextFile(location, head=head, codec=codec, is_small=is_small, notes=notes)


def _detected(data: bytes, name: str) -> tuple[str, list[str]]:
    codec = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    if codec is None or data.startswith(b"%PDF"):
        raise InputError(
            f"{name} is not a text file, nor Parquet, a workbook, npy, npz, h5ad or Zarr. If it is"
            " text with NUL bytes or other control characters, remove them, or set text_encoding."
        )
    if codec == "cp1252":
        return codec, [
            f"Read {name} as Windows-1252, since it is not UTF-8. "
            "Set text_encoding (--text-encoding) if accented letters look wrong."
        ]
    return "utf-8" if codec in ("ascii", "utf-8-sig") else codec, []  # accents may come later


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
