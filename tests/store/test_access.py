"""A store holds rows, so it is its owner's alone unless its folder is set up for a group."""

import os
import stat
import struct

import pytest
from customers import answer, customers, segments_of

from relcon_dask import RelCon
from relcon_dask.store import Store

TABLE = customers(80)


@pytest.fixture(params=[0o000, 0o077])
def umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


def used(store):
    talk = RelCon(store=store).interview(TABLE)
    answer(talk, segments_of(TABLE), 1)
    return store


def access(store):
    """What the group and others may do: with its folders, and with its files."""
    paths = [store, *store.rglob("*")]
    folders = {path.stat().st_mode & 0o077 for path in paths if path.is_dir()}
    return folders, {path.stat().st_mode & 0o077 for path in paths if path.is_file()}


@pytest.mark.parametrize("name", ["new/store", "."])
def test_a_store_is_for_its_owner_alone(name, tmp_path, umask):
    tmp_path.chmod(0o777)
    assert access(used(tmp_path / name)) == ({0}, {0})


@pytest.mark.parametrize("name", ["new/store", "."])
def test_a_folder_with_the_group_bit_shares_it(name, tmp_path, umask):
    tmp_path.chmod(0o2775)
    assert access(used(tmp_path / name)) == ({0o070}, {0o060})
    assert all(each.stat().st_mode & stat.S_ISGID for each in tmp_path.rglob("*") if each.is_dir())
    assert access(tmp_path)[0] <= {0o070, 0o075}


def test_a_default_acl_shares_it(tmp_path, umask):
    unset = 2**32 - 1
    entries = (1, 7, unset), (4, 5, unset), (8, 7, 1234), (16, 7, unset), (32, 5, unset)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)
    try:
        os.setxattr(tmp_path, "system.posix_acl_default", acl)
    except (OSError, AttributeError):
        pytest.skip("this file system has no ACLs")
    assert access(used(tmp_path / "store")) == ({0o070}, {0o060})


def test_a_store_that_exists_keeps_its_modes(tmp_path):
    Store.create(tmp_path)
    for path in tmp_path, *tmp_path.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
    before = os.umask(0o022)
    try:
        assert access(used(tmp_path)) == ({0o055}, {0o044})
    finally:
        os.umask(before)
