"""A command's files: find out before any work whether they can be written, and name them after."""

import os
import tempfile
import uuid
from collections.abc import Iterable

from relcon_dask.errors import InputError
from relcon_dask.locations import Location


def check_output(path: str, inputs: Iterable[str]) -> None:
    check_apart([path], inputs)
    check_writable(path)


def check_apart(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Refuse an output that is, or lies within, an input or another output."""
    taken = [(Location.of(path), "an input") for path in inputs]
    for output in map(Location.of, outputs):
        for other, role in taken:
            if output.canonical.is_relative_to(other.canonical):
                relation = "is" if output.canonical == other.canonical else f"is in {other.name},"
                raise InputError(f"Cannot write {output.name}: it {relation} {role} of this job.")
        taken.append((output, "another output"))


def check_writable(path: str) -> None:
    """Try a file beside `path`, and leave nothing behind."""
    location = Location.of(path)
    with location.explained("write"):
        files, target = location.resolve()
        if files.isdir(target) or path.endswith("/"):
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


def print_written(title: str, path: str) -> None:
    print(f"{title}: {Location.of(path).name}")
