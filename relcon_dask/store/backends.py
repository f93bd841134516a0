"""Where a store's arrays live: in a Zarr folder, or in memory for a small run with no store."""

import contextlib
import copy
import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import FsspecStore, LocalStore, StorePath, WrapperStore

from relcon_dask.errors import DamageError, StoreError
from relcon_dask.store import access
from relcon_dask.store.chunks import encode_chunk, read_chunk, read_range
from relcon_dask.store.schema import MARK
from relcon_dask.wording import install_hint

Shape = tuple[int, ...]
_CODECS = {"bytes", "vlen-utf8", "crc32c"}
_SECRETS = re.compile(r"(?<=://)[^/\s]*@|\?[^\s'\"]*=[^\s'\"]*")  # as in a server's address
_OUR_FILE = re.compile(r"(zarr\.json|c(\.\d+)*)(\.[0-9a-f]{32}\.partial)?")


def damage(url: str | None, path: str, cause: object) -> DamageError:
    return DamageError(
        f"The store {url} is damaged at {path}: {cause}. Run the same fit again to repair it."
    )


class Memory:
    """Plain arrays. Zarr costs milliseconds per array, which would be most of a small fit."""

    url = None

    def __init__(self) -> None:
        self._items: dict[str, Any] = {}

    def attributes(self, path: str) -> dict[str, Any] | None:
        return copy.deepcopy(self._items.get(f"{path}/"))

    def set_attributes(self, path: str, attributes: dict[str, Any]) -> None:
        self._items[f"{path}/"] = copy.deepcopy(attributes)

    def create(self, path: str, shape: Shape, chunks: Shape, dtype: str, names: list[str]) -> None:
        self._items[path] = np.empty(shape, object if dtype == "str" else dtype)

    def write(self, path: str, where: Any, values: np.ndarray) -> None:
        self._items[path][where] = values

    def read(self, path: str, where: Any = ...) -> np.ndarray:
        return self._items[path][where]

    def read_ranges(self, paths: list[str], starts: list[int], stops: list[int]) -> list[Any]:
        ranges = zip(paths, starts, stops, strict=True)
        return [self._items[path][start:stop] for path, start, stop in ranges]

    def remove(self, path: str) -> None:
        for key in [key for key in self._items if f"{key}/".startswith(f"{path}/")]:
            del self._items[key]


class _NoMissingChunks(WrapperStore):
    """Zarr reads a missing chunk as fill values. We write every chunk, so it is damage."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        value = await super().get(key, prototype, byte_range)
        if value is None:
            raise FileNotFoundError(f"{key} is missing")
        return value


class _LocalFiles(LocalStore):
    """Zarr's own would leave it to the umask who may read a chunk."""

    async def set(self, key: str, value: Any) -> None:
        access.write_file(self.root, key, [value.as_buffer_like()])


def _group_metadata(attributes: dict[str, Any]) -> bytes:
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": {MARK: attributes}}
    return json.dumps(metadata, indent=1).encode()


class Folder:
    """Zarr format 3 at a local path or an fsspec URL: uncompressed chunks with checksums."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        text = os.fspath(location).removeprefix("file://")
        self.is_local = "://" not in text
        if not self.is_local and re.search(r"://[^/]*@|://[^/]*:[^/]*[^/\d]|\?", text):
            raise StoreError(
                "A store's URL may hold no user, password or query, since it is logged. Give"
                " credentials in the usual way, such as AWS_ACCESS_KEY_ID or ~/.aws/credentials."
            )
        self.url = os.path.abspath(os.path.expanduser(text)) if self.is_local else text.rstrip("/")

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder, (self.url,)  # each process finds its own connections and credentials

    @cached_property
    def files(self) -> fsspec.AbstractFileSystem:
        try:
            protocol = "file" if self.is_local else self.url.split("://")[0]
            return fsspec.filesystem(protocol, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            hint = f" {install_hint('s3')}" if self.url.startswith("s3") else ""
            raise StoreError(f"Cannot open {self.url}: {error}.{hint}") from error

    @cached_property
    def _zarr(self) -> LocalStore | FsspecStore:
        if self.is_local:
            return _LocalFiles(self.url)
        return FsspecStore.from_url(self.url, storage_options=self.files.storage_options)

    @contextlib.contextmanager
    def explained(self, action: str) -> Iterator[None]:
        """Name the store and the cause when the disk or the server fails."""
        try:
            yield
        except StoreError:
            raise
        except Exception as error:
            # Object stores raise their own client libraries' errors.
            if self.is_local and not isinstance(error, OSError):
                raise
            cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
            cause = _SECRETS.sub("", cause).rstrip(".")
            raise StoreError(
                f"Cannot {action} the store {self.url}: {cause}. Finished work is kept, so the"
                " same command will resume once that is put right."
            ) from (error if self.is_local else None)

    def children(self, path: str = "") -> list[str]:
        """The names in a folder; none if there is no such folder."""
        with self.explained("list"):
            try:
                found = self.files.ls(f"{self.url}/{path}".rstrip("/"), detail=True)
            except FileNotFoundError:
                self._check_bucket()
                return []
        # A console makes a folder as an empty object whose key ends in "/", which lists itself.
        found = [f for f in found if f["type"] == "directory" or not f["name"].endswith("/")]
        return sorted(f["name"].rstrip("/").rsplit("/", 1)[-1] for f in found)

    def _check_bucket(self) -> None:
        """A folder comes into being with its first file, and a bucket does not."""
        protocol, _, place = self.url.partition("://")
        if protocol in ("s3", "s3a"):
            bucket = place.partition("/")[0]
            try:
                self.files.call_s3("head_bucket", Bucket=bucket)
            except FileNotFoundError:
                raise StoreError(
                    f"There is no bucket {bucket} for {self.url}. Make it, or check its name and"
                    " AWS_ENDPOINT_URL."
                ) from None
            except PermissionError:  # to a user who may see only some of its keys
                pass

    def size(self, path: str) -> int:
        """The bytes of our own files under `path`."""
        with self.explained("list"):
            found = self.files.find(f"{self.url}/{path}", detail=True)
        return sum(f["size"] for n, f in found.items() if _OUR_FILE.fullmatch(n.split("/")[-1]))

    def attributes(self, path: str) -> dict[str, Any] | None:
        """What we noted on a group; None if it is absent, unreadable or somebody else's."""
        with self.explained("read"):
            try:
                group = zarr.open_group(
                    self._zarr, path=path, mode="r", zarr_format=3, use_consolidated=False
                )
            except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
                return None
        noted = group.attrs.get(MARK)
        return noted if isinstance(noted, dict) else None

    def start(self, attributes: dict[str, Any]) -> None:
        """Write the root of a new store, which settles who may use a local one."""
        if not self.is_local:
            self.set_attributes("", attributes)
            return
        with self.explained("write to"):
            mode = access.claim_folder(Path(self.url))
            access.write_file(Path(self.url), "zarr.json", [_group_metadata(attributes)], mode)

    def set_attributes(self, path: str, attributes: dict[str, Any]) -> None:
        """Replace a group's metadata in one write, which a reader sees whole or not at all."""
        self.put(f"{path}/zarr.json".lstrip("/"), _group_metadata(attributes))

    def put(self, key: str, *content: Any) -> None:
        with self.explained("write to"):
            if self.is_local:
                access.write_file(Path(self.url), key.lstrip("/"), content)
            else:
                self.files.pipe_file(f"{self.url}/{key}", b"".join(content))

    def create(self, path: str, shape: Shape, chunks: Shape, dtype: str, names: list[str]) -> None:
        """Write an array's metadata. Chunks that are already there stay."""
        scratch: dict[str, Any] = {}
        zarr.create_array(
            scratch,
            shape=shape,
            chunks=tuple(max(1, size) for size in chunks),
            dtype=dtype,
            compressors=[Crc32cCodec()],
            dimension_names=names or None,
            chunk_key_encoding={"name": "default", "separator": "."},
        )
        self.put(f"{path}/zarr.json", scratch["zarr.json"].to_bytes())

    def write(self, path: str, where: Any, values: np.ndarray) -> None:
        with self.explained("write to"):
            if self.is_local:
                metadata = json.loads(Path(self.url, path, "zarr.json").read_bytes())
                if chunk := encode_chunk(metadata, where, values):
                    name, body, checksum = chunk
                    self.put(f"{path}/{name}", body, checksum)
                    return
            array = zarr.open_array(self._zarr, path=path, mode="r+", zarr_format=3)
            array.with_config({"write_empty_chunks": True})[where] = values

    def read(self, path: str, where: Any = ...) -> np.ndarray:
        with self.explained("read"):
            try:
                # Zarr loads whatever codec the metadata names, so it sees the metadata second.
                metadata = json.loads(self.files.cat_file(f"{self.url}/{path}/zarr.json"))
                if not {"crc32c"} <= {codec["name"] for codec in metadata["codecs"]} <= _CODECS:
                    raise ValueError("it has codecs that the format does not allow")
                if self.is_local:
                    values = read_chunk(f"{self.url}/{path}", metadata, where)
                    if values is not None:
                        return values
                place = StorePath(_NoMissingChunks(self._zarr), path)
                return np.asarray(zarr.Array.from_dict(place, metadata)[where])
            except (FileNotFoundError, ValueError, TypeError, KeyError, IndexError) as error:
                raise damage(self.url, path, error) from error

    def read_ranges(self, paths: list[str], starts: list[int], stops: list[int]) -> list[Any]:
        """Some bytes of each of these one-chunk vectors, unchecked."""
        names = [f"{self.url}/{path}/c.0" for path in paths]
        with self.explained("read"):
            try:
                if self.is_local:
                    return list(map(read_range, names, starts, stops))
                found = self.files.cat_ranges(names, starts, stops, on_error="return")
                if faults := [each for each in found if isinstance(each, Exception)]:
                    raise faults[0]
            except FileNotFoundError as error:
                raise damage(self.url, paths[0].rpartition("/")[0], error) from error
        return found

    def remove(self, path: str) -> None:
        """Delete the array or group at `path`, but only files of the kinds that we write."""
        root = f"{self.url}/{path}"
        with self.explained("delete from"):
            folders = []
            for folder, _, names in self.files.walk(root):
                if "zarr.json" in names:
                    folders.append(folder)
                    ours = [name for name in names if _OUR_FILE.fullmatch(name)]
                    # The metadata goes last, so that an interrupted deletion can be done again.
                    for name in sorted(ours, key=lambda name: name == "zarr.json"):
                        self.files.rm_file(f"{folder}/{name}")
            if self.is_local:
                for folder in reversed(folders):
                    with contextlib.suppress(OSError):  # it holds somebody else's files
                        os.rmdir(folder)

    def remove_file(self, key: str) -> None:
        with self.explained("delete from"):
            self.files.rm_file(f"{self.url}/{key}")

    def remove_partial_files(self, path: str) -> None:
        """Those that a killed writer left in one folder."""
        for name in self.children(path):
            if _OUR_FILE.fullmatch(name) and name.endswith(".partial"):
                self.remove_file(f"{path}/{name}")


class TemporaryFolder(Folder):
    """A folder that this process made, and will delete."""


Backend = Memory | Folder
