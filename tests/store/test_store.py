"""What a store keeps, skips, notices and repairs."""

import dataclasses
import json
import pickle
import shutil

import jobs
import numpy as np
import pyarrow as pa
import pytest
import zarr

from relcon_dask import RelCon, driver
from relcon_dask.cli import main
from relcon_dask.errors import DamageError, InputError, StoreError
from relcon_dask.plan import make_plan
from relcon_dask.progress import Progress
from relcon_dask.results import Run
from relcon_dask.runs.verify import verify
from relcon_dask.store import Store, fingerprint
from relcon_dask.store.backends import Folder
from relcon_dask.store.prune import prune


@pytest.fixture(scope="module", params=jobs.METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def original(method, tmp_path_factory):
    jobs.run_undisturbed()
    path = tmp_path_factory.mktemp(method) / "run.zarr"
    jobs.fit(method, path)
    return path


@pytest.fixture
def store(original, tmp_path):
    """A finished store, which has been moved since."""
    return shutil.copytree(original, tmp_path / "run.zarr")


def one(store, pattern):
    (path,) = store.glob(f"stages/{pattern}")
    return path


def damage(store):
    return {path: n for found in verify(Run.open(store)) for path, n in found.damaged.items()}


def redone(outcomes):
    return {stage for stage, outcome in outcomes.items() if outcome != "reused"}


def test_a_rerun_writes_no_chunk(store, method, outcomes):
    before, expected = jobs.chunks(store), jobs.expected(method)
    assert jobs.fit(method, store).labels_.tolist() == expected
    assert set(outcomes.values()) == {"reused"}
    assert jobs.chunks(store) == before
    assert RelCon.load(store).labels_.tolist() == expected


def test_new_triplets_redo_only_what_depends_on_them(store, method, outcomes):
    jobs.fit(method, store, triplets=jobs.TRIPLETS[:20], warm_start=method == "guided")
    assert {"answers", "features", "neighbors", "labels"} <= redone(outcomes)
    assert not redone(outcomes) & {"data", "points", "kernel", "eigenpairs"}


def test_a_rerun_with_more_memory_keeps_the_smaller_blocks(method, tmp_path, monkeypatch, outcomes):
    def cramped(*arguments):
        return dataclasses.replace(make_plan(*arguments), block_rows=75)

    with monkeypatch.context() as patch:
        patch.setattr(driver, "make_plan", cramped)
        jobs.fit(method, tmp_path, block_size=None)
    jobs.fit(method, tmp_path, block_size=None)
    assert not redone(outcomes)


def test_an_input_overwritten_in_place_is_noticed(store, method, tmp_path, outcomes, monkeypatch):
    jobs.as_if_large(monkeypatch.setattr)
    x = zarr.create_array(tmp_path / "x.zarr", data=jobs.X)
    model = jobs.model(method, store=store)
    model.fit(tmp_path / "x.zarr", triplets=jobs.TRIPLETS)
    assert outcomes["kernel"] == "reused"
    x[7] = jobs.X[7] + 1e-3
    model.fit(tmp_path / "x.zarr", triplets=jobs.TRIPLETS)
    assert {"points", "kernel", "labels"} <= redone(outcomes)

    x[7] = jobs.X[7] + 2e-3
    monkeypatch.setattr(
        Progress, "start", lambda _, s: s == "points" and x.set_basic_selection(7, 0)
    )
    with pytest.raises(InputError, match="changed during the run"):
        model.fit(tmp_path / "x.zarr", triplets=jobs.TRIPLETS)


def _flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[0] ^= 1
    path.write_bytes(content)


HARMS = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
    "flipped": _flip_a_bit,
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_chunk_harmed_in_each_stage_is_found_and_alone_repaired(store, method, outcomes, harm):
    rng, names = np.random.default_rng(len(harm)), jobs.stages(method)
    before = jobs.chunks(store)
    harmed = [rng.choice(list(jobs.chunks(store, stage))) for stage in names]
    contents = [path.read_bytes() for path in harmed]
    for path in harmed:
        HARMS[harm](path)
    assert [len(pieces) for pieces in damage(store).values()] == [1] * len(names)

    assert jobs.fit(method, store).labels_.tolist() == jobs.expected(method)
    assert set(outcomes.values()) == {"repaired"}
    assert {path for path, mark in jobs.chunks(store).items() if mark != before[path]} == {*harmed}
    assert [path.read_bytes() for path in harmed] == contents
    assert not damage(store)


def test_a_deleted_chunk_is_never_read_as_fill_values(store, capsys):
    assert main(["verify", str(store)]) == 0
    model = RelCon.load(store)
    one(store, "eigenpairs-*/vectors/c.1.0").unlink()
    with pytest.raises(DamageError, match="Run the same fit again"):
        model.embedding_  # noqa: B018
    assert main(["verify", str(store)]) == 1
    assert "/vectors: chunk 1\n" in capsys.readouterr().out


def _edit(path, change):
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))


def test_damaged_metadata_is_found_and_repaired(store, method):
    one(store, "points-*/x/zarr.json").write_text("{")
    one(store, "features-*/ends/zarr.json").unlink()
    one(store, "kernel-*/zarr.json").write_bytes(b"\xff\x00")
    one(store, "sample-*/zarr.json").write_text("[]")
    one(store, "sample-*/rows/zarr.json").write_text("null")
    _edit(one(store, "density-*/zarr.json"), lambda m: m["attributes"]["relcon_dask"].pop("arrays"))
    _edit(one(store, "labels-*/cluster/zarr.json"), lambda m: m.update(data_type="float64"))
    _edit(one(store, "eigenpairs-*/vectors/zarr.json"), lambda m: m.update(shape=[100, 4]))
    shutil.rmtree(one(store, "neighbors-*"))
    found = {path.split("/")[1].split("-")[0] for path in damage(store)}
    assert found == set(
        "points features kernel sample density labels eigenpairs neighbors".split()  # noqa: SIM905
    )
    (store / "zarr.json").write_text("")
    (store / "status" / "zarr.json").write_text("")
    with pytest.raises(DamageError):
        RelCon.load(store)
    assert jobs.fit(method, store).labels_.tolist() == jobs.expected(method)
    assert not damage(store)


class Bomb:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("codec", ["numcodecs.pickle", "pickle", "zstd"])
def test_a_foreign_codec_is_refused_and_nothing_is_unpickled(store, tmp_path, codec):
    array = one(store, "labels-*/cluster")
    foreign = {"name": codec, "configuration": {}}
    _edit(array / "zarr.json", lambda metadata: metadata["codecs"].append(foreign))
    (array / "c.0").write_bytes(pickle.dumps(Bomb(tmp_path / "ran")))
    with pytest.raises(DamageError, match="codecs that the format does not allow"):
        RelCon.load(store)
    assert not (tmp_path / "ran").exists()


def test_a_later_format_is_refused(store, method):
    _edit(store / "zarr.json", lambda m: m["attributes"]["relcon_dask"].update(format=99))
    with pytest.raises(StoreError, match="format 99"):
        jobs.fit(method, store)


def test_folders_of_others_are_refused_and_untouched(tmp_path):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "thesis.tex").write_text("mine")
    zarr.create_array(tmp_path / "array.zarr", data=jobs.X)
    zarr.create_group(tmp_path / "group.zarr").create_group("stages")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    for name in "papers", "array.zarr", "group.zarr":
        with pytest.raises(StoreError, match="holds other files"):
            jobs.fit("guided", tmp_path / name)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_prune_keeps_the_last_run_an_unfinished_one_and_files_of_others(
    store, method, monkeypatch, outcomes
):
    old = one(store, "labels-*")
    theirs = [store / "notes.txt", old / "notes.txt", old / "cluster" / "c.txt"]
    for path in theirs:
        path.write_text("mine")
    last = jobs.fit(method, store, n_neighbors=7).labels_

    def interrupt(_, stage):
        if stage == "labels":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "start", interrupt)
        jobs.fit(method, store, n_neighbors=8)
    before = jobs.chunks(store)
    listed = prune(Store.open(store), print, dry_run=True)
    assert jobs.chunks(store) == before
    assert prune(Store.open(store), print) == listed
    assert f"stages/{old.name}" in listed
    assert not prune(Store.open(store), print)

    assert {path for path in old.rglob("*") if path.is_file()} == {*theirs[1:]}
    assert theirs[0].exists()
    assert not damage(store)
    assert RelCon.load(store).labels_.tolist() == last.tolist()
    jobs.fit(method, store, n_neighbors=8)
    assert redone(outcomes) == {"labels"}


def test_a_long_stage_resumes_at_the_block(method, tmp_path, monkeypatch, outcomes):
    store, write, left = tmp_path / "run.zarr", Folder.write, iter(range(2))

    def failing(self, path, *arguments):
        if path.endswith("/x") and next(left, None) is None:
            raise StoreError("pre-empted")
        write(self, path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="pre-empted"):
        patch.setattr(Folder, "write", failing)
        jobs.fit(method, store)
    kept = {path: mark for path, mark in jobs.chunks(store).items() if path.parent.name == "x"}
    assert len(kept) == 2

    steps = []
    monkeypatch.setattr(Progress, "advance", lambda _, *step: steps.append(step))
    assert jobs.fit(method, store).labels_.tolist() == jobs.expected(method)
    assert outcomes["points"] == "resumed"
    assert [step for step in steps if step[0] == "points"][-1] == ("points", 1, 1)
    assert kept.items() < jobs.chunks(store, "points").items()


@pytest.mark.parametrize("count", [1, 2**16, 2**16 + 3])
def test_ids_have_the_fingerprint_that_earlier_stores_gave_them(count):
    ids = [f'é"\\ \U0001f600{i}' for i in range(count)]
    assert fingerprint(pa.array(ids, pa.large_string())) == fingerprint(np.array(ids))
