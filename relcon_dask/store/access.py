"""Who may use a local store. It holds rows, so that is its owner alone, or its folder's group.

That is settled when the store is made, as the mode of its root's zarr.json. Every later file and
folder follows that mode, whatever the umask of the process that writes it.
"""

import contextlib
import os
import stat
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_OWNER, _OWNER_AND_GROUP = 0o600, 0o660


def claim_folder(root: Path) -> int:
    """Make a new store's folder, or take over an empty one. Gives the mode for its files."""
    nearest = next(each for each in (root, *root.parents) if each.exists())
    is_shared = _is_for_a_group(nearest)
    mode = _OWNER_AND_GROUP if is_shared else _OWNER
    if nearest != root:
        _make_folders(root.parent, mode if is_shared else 0o666, is_shared)
        _make_folders(root, mode, is_shared)
        return mode
    old = stat.S_IMODE(root.stat().st_mode)
    new = old & ~(stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG)
    if is_shared and not _has_default_acl(root):
        new |= stat.S_IRWXG
    # It may be another's, such as a mounted volume. What it will hold is closed all the same.
    with contextlib.suppress(OSError):
        root.chmod(new)
    return mode


def write_file(root: Path, key: str, content: Iterable[Any], mode: int | None = None) -> None:
    """It appears whole or not at all. `mode` is for the first file of a store."""
    mode, is_shared = mode or _mode_of_files(root), _is_for_a_group(root)
    partial = root / f"{key}.{uuid.uuid4().hex}.partial"
    _make_folders(partial.parent, mode, is_shared)
    try:
        with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.writelines(content)
        if is_shared:
            _let_group_in(partial, mode)
        partial.replace(root / key)
    except BaseException:
        partial.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # unless it holds something
            partial.parent.rmdir()
        raise


def _mode_of_files(root: Path) -> int:
    for model in root / "zarr.json", root:  # the first is missing in a damaged store
        with contextlib.suppress(FileNotFoundError):
            return model.stat().st_mode & 0o666 | _OWNER
    return _OWNER


def _make_folders(folder: Path, mode: int, is_shared: bool) -> None:
    """With any that are missing above it. Whoever may read the files may enter."""
    if folder.is_dir():
        return
    _make_folders(folder.parent, mode, is_shared)
    mode |= (mode & 0o444) >> 2
    folder.mkdir(mode, exist_ok=True)
    if is_shared:
        _let_group_in(folder, mode)


def _let_group_in(path: Path, mode: int) -> None:
    """Give back what the umask took. Under a default ACL it takes nothing."""
    old = stat.S_IMODE(path.stat().st_mode)
    new = old | (mode & stat.S_IRWXG)
    if new != old and not _has_default_acl(path.parent):
        with contextlib.suppress(PermissionError):  # a file system with no modes of its own
            path.chmod(new)


def _is_for_a_group(folder: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return bool(folder.stat().st_mode & stat.S_ISGID) or _has_default_acl(folder)
    return False


def _has_default_acl(folder: Path) -> bool:
    with contextlib.suppress(OSError, AttributeError):  # only Linux has the call
        return "system.posix_acl_default" in os.listxattr(folder)
    return False
