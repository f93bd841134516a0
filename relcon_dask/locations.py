"""Paths and URLs: where a file is, how to open it, and what to call it without its secrets."""

import bz2
import gzip
import lzma
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Any

import fsspec

from relcon_dask.errors import InputError, RelConError
from relcon_dask.wording import did_you_mean, install_hint

SMALL_BYTES = 64 * 2**20  # a file up to this size is read on the driver
MAX_UNPACKING = 500  # how many times its own size a compressed table may unpack to

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_PACKED |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}

_A_DATABASE = "database://hidden"
_DATABASES = {"postgresql", "postgres", "duckdb", "sqlite", "mysql", "mariadb", "mssql", "oracle"}
_DATABASES |= {"snowflake", "bigquery", "redshift", "trino", "clickhouse", "flightsql"}


def _unpacker(file: IO[bytes]) -> Any:
    start = file.read(8)
    file.seek(0)
    return next((unpack for magic, unpack in _PACKED.items() if start.startswith(magic)), None)


def is_path(value: object) -> bool:
    """Whether an argument names a file."""
    return isinstance(value, str | os.PathLike)


def is_database(value: Any) -> bool:
    """Whether it is a database's URL, or was meant as one: a Path loses one of the slashes."""
    text = os.fspath(value) if is_path(value) else ""
    if not (start := re.match(r"\s*([a-z]\w*)(\+\w+)?:/(/.*#)?", text, re.ASCII | re.I | re.S)):
        return False
    scheme = start[1].lower()
    is_file_system = scheme in fsspec.available_protocols() or scheme in fsspec.registry
    return scheme in _DATABASES or (bool(start[3]) and not is_file_system)


def without_secrets(text: str) -> str:
    """Text with the user, password and query taken out of every URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)


@dataclass(frozen=True)
class Location:
    """An absolute path or URL."""

    url: str = field(repr=False)  # Dask logs the arguments of a task that fails
    name: str  # as the user wrote it, for messages

    @classmethod
    def of(cls, path: Any) -> "Location":
        """The location of a user's path. That of a database keeps nothing, and can't be opened."""
        text = os.fspath(path)
        if is_database(text):
            return cls(_A_DATABASE, "a database")
        url = text if "://" in text else os.path.abspath(os.path.expanduser(text))
        return cls(url, without_secrets(text))

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.url.rstrip('/')}/{name}", f"{self.name.rstrip('/')}/{name}")

    @property
    def canonical(self) -> PurePath:
        """With links followed, to tell whether one location is, or lies within, another."""
        url = self.url.removeprefix("file://")
        return PurePath(url if "://" in url else os.path.realpath(url))

    def resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        """The file system, with credentials from its usual places, and the path within it."""
        if self.url.startswith(_A_DATABASE):
            raise InputError(
                "A database's URL was given where a file is needed. A database can hold the table"
                " to cluster or to label, and the labels."
            )
        if "://" not in self.url:  # a local name may hold "::", which fsspec would take for a chain
            return fsspec.filesystem("file"), self.url
        # A cached listing would hide what another process has written since.
        return fsspec.core.url_to_fs(self.url, use_listings_cache=False)

    @contextmanager
    def explained(self, action: str = "read") -> Iterator[None]:
        """Turn what file systems and decoders raise into an error that names this location."""
        try:
            yield
        except RelConError:
            raise
        except FileNotFoundError:
            raise InputError(f"{self.name}: no such file or folder.{self._hint()}") from None
        except ImportError as error:
            remedy = f" {install_hint('s3')}" if self.url.startswith("s3") else ""
            raise InputError(f"Cannot {action} {self.name}: {error}.{remedy}") from None
        except Exception as error:
            if type(error) is MemoryError:  # NumPy's and Arrow's own say how much was asked for
                raise
            # Each fsspec backend and each decoder has its own exceptions, with no common base.
            cause = without_secrets(str(error) or type(error).__name__).rstrip(".")
            raise InputError(f"Cannot {action} {self.name}: {cause}.") from None

    def check_exists(self) -> None:
        with self.explained():
            files, path = self.resolve()
            files.info(path)

    def _hint(self) -> str:
        folder, name = os.path.split(self.url)
        return did_you_mean(name, os.listdir(folder)) if os.path.isdir(folder) else ""

    @contextmanager
    def open(self, unpacked: bool = True) -> Iterator[IO[bytes]]:
        """The file's bytes, by default decompressed if its first bytes say so."""
        with self.explained(), ExitStack() as stack:
            filesystem, path = self.resolve()
            file = stack.enter_context(filesystem.open(path, "rb"))
            unpack = _unpacker(file) if unpacked else None
            yield stack.enter_context(unpack(file)) if unpack else file

    def read(self, start: int = 0, size: int = -1) -> bytes:
        """Some or all of the decompressed bytes."""
        with self.open() as file:
            file.seek(start)
            return file.read(size)

    def is_file(self) -> bool:
        with self.explained():
            files, inside = self.resolve()
            return files.isfile(inside)

    def size(self) -> int:
        """The size in bytes, as it is stored."""
        with self.explained():
            filesystem, path = self.resolve()
            return filesystem.size(path) or 0

    def check_unpacking(self) -> None:
        """Refuse a compressed file whose start alone unpacks out of all proportion."""
        with self.explained():
            filesystem, path = self.resolve()
            with filesystem.open(path, "rb") as file:
                if (unpack := _unpacker(file)) is None:
                    return
                with unpack(file) as unpacked:
                    if len(unpacked.read(2**26)) <= max(2**24, MAX_UNPACKING * file.tell()):
                        return
        raise InputError(
            f"{self.name} unpacks to over {MAX_UNPACKING} times its size, which is the limit."
            " If that is as it should be, unpack it first."
        )

    def version(self) -> list[Any]:
        """What changes when the file is written to."""
        with self.explained():
            filesystem, path = self.resolve()
            info = filesystem.info(path)
        return [info.get(key) for key in ("size", "mtime", "ETag")]


def check_apart(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Refuse an output that is, or lies within, an input or another output."""
    taken = [(Location.of(path), "an input") for path in inputs]
    for output in map(Location.of, outputs):
        for other, role in taken:
            if output.canonical.is_relative_to(other.canonical):
                relation = "is" if output.canonical == other.canonical else f"is in {other.name},"
                raise InputError(f"Cannot write {output.name}: it {relation} {role} of this job.")
        taken.append((output, "another output"))


def check_writable(path: str | os.PathLike[str]) -> None:
    """Try a file beside `path`, and leave nothing behind."""
    location = Location.of(path)
    with location.explained("write"):
        files, target = location.resolve()
        if files.isdir(target) or os.fspath(path).endswith("/"):
            raise InputError(f"Cannot write {location.name}: it is a folder. Name a file.")
        if "://" in location.url:
            probe = f"{target}.{uuid.uuid4().hex}.part"
            files.pipe_file(probe, b"")
            files.rm_file(probe)
        elif os.path.exists(target) and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {location.name}: it is read-only.")
        elif os.path.isfile(target) or not os.path.exists(target):  # and not, say, /dev/stdout
            folder = next(f for f in location.canonical.parents if os.path.exists(f))
            try:
                tempfile.TemporaryFile(dir=folder).close()
            except OSError as error:
                raise InputError(
                    f"Cannot write {location.name} in {folder}: {error.strerror}."
                ) from None


def write_whole(path: Any, chunks: Iterable[bytes]) -> None:
    """Any file, to a path or URL. It appears whole or not at all."""
    location = Location.of(path)
    with location.explained("write"):
        filesystem, target = location.resolve()
        if "://" in location.url or (os.path.exists(target) and not os.path.isfile(target)):
            with filesystem.open(target, "wb") as file:
                file.write(b"".join(chunks))
            return
        target = os.path.realpath(target)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        draft = f"{target}.{uuid.uuid4().hex[:8]}.part"
        try:
            with open(draft, "xb") as file:
                file.writelines(chunks)
            os.replace(draft, target)
        finally:
            if os.path.exists(draft):
                os.remove(draft)
