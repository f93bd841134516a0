import pytest

from relcon_dask import locations
from relcon_dask.tables import parts
from relcon_dask.tables.sources import delimited, json_files


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(locations, "SMALL_BYTES", 2000)
    monkeypatch.setattr(delimited, "PART_BYTES", 50_000)
    monkeypatch.setattr(json_files, "PART_BYTES", 50_000)
    monkeypatch.setattr(parts, "PART_CELLS", 2000)
