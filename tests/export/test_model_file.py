"""A damaged model file is refused, by name."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import subscribers
from scipy import sparse

from relcon_dask import RelCon, RelConError
from relcon_dask.cli import main

STORAGE = Path(__file__).parents[2] / "storage"
FORMS = ["forest", "network", "imitation", "version 1"]


def fitted(form):
    """A model whose file has that classifier, an array of it, and some rows."""
    rng, y = np.random.default_rng(0), np.arange(200) % 3
    if form == "forest":
        table, names = subscribers(200)
        return RelCon().fit(table, examples=dict(enumerate(names[:30]))), "roots", table
    x = np.maximum(rng.normal(size=(3, 310))[y] + rng.normal(size=(200, 310)), 0)
    if form == "network":
        return RelCon(n_clusters=3).fit(x := sparse.csr_array(x)), "weights_1", x
    words = np.array([["card", "pin", "fee"], ["seat", "gate", "meal"], ["tyre", "oil", "fuel"]])
    texts = [f"please help with {' '.join(rng.choice(words[k], 6))}" for k in y]
    table = pd.DataFrame({"ticket": texts})
    model = RelCon(embedder="words").fit(table, examples=dict(enumerate(words[y[:30], 0])))
    return model, "word_weights", table


class Sound:
    """A sound file, and the place for damaged copies of it."""

    def __init__(self, form, folder):
        self.path, self.rows, part = STORAGE / "model-v1.npz", STORAGE / "v1/new.csv", "roots"
        if form != "version 1":
            model, part, self.rows = fitted(form)
            self.path = Path(*model.export(folder, ["model.npz"]))
        with np.load(self.path) as archive:
            self.arrays = dict(archive)
        assert part in self.arrays
        self.header, self.copy = json.loads(self.arrays["header"].tobytes()), folder / "hurt.npz"

    def write(self, **arrays):
        """With these in place of its own. None drops one."""
        np.savez(self.copy, **{n: a for n, a in (self.arrays | arrays).items() if a is not None})

    def write_header(self, header):
        self.write(header=np.frombuffer(json.dumps(header).encode(), np.uint8))

    def refusal(self):
        try:
            RelCon.load(self.copy)
        except RelConError as error:
            assert "hurt.npz" in str(error)
            return str(error)
        return None

    def predicts_the_same(self):
        sound, copy = (RelCon.load(p).predict_table(self.rows) for p in (self.path, self.copy))
        return sound.equals(copy)


@pytest.fixture(scope="module", params=FORMS)
def sound(request, tmp_path_factory):
    return Sound(request.param, tmp_path_factory.mktemp("sound"))


def test_a_copy_with_no_damage_is_taken(sound):
    sound.write_header(sound.header)
    assert sound.predicts_the_same()


def test_a_file_that_is_cut_short(sound, rng):
    whole = sound.path.read_bytes()
    for size in [0, 1, 4, len(whole) - 1, *rng.integers(len(whole), size=20)]:
        sound.copy.write_bytes(whole[:size])
        assert sound.refusal(), size


def test_a_flipped_bit_is_refused_unless_nothing_reads_it(sound, rng):
    """Such as one in a member's date. The archive's directory, at its end, has no checksum."""
    whole, n_refused = sound.path.read_bytes(), 0
    for place in [*rng.integers(len(whole), size=40), *-rng.integers(1, 600, size=40)]:
        content = bytearray(whole)
        content[place] ^= 1 << rng.integers(8)
        sound.copy.write_bytes(content)
        if sound.refusal():
            n_refused += 1
            continue
        with np.load(sound.copy) as archive:
            assert archive.keys() == sound.arrays.keys()
            assert all(np.array_equal(archive[name], each) for name, each in sound.arrays.items())
    assert n_refused > 30


def test_a_member_that_is_lost(sound):
    for name in sound.arrays:
        sound.write(**{name: None})
        assert sound.refusal(), name


def test_a_member_of_another_shape_or_type(sound):
    for name, array in sound.arrays.items():
        if name == "header":
            continue
        others = [array[None], np.zeros(array.shape, "U1")]
        if array.dtype.kind == "f" and array.size:
            others.append(np.full_like(array, np.nan))
        # Any number of these makes sense.
        is_free = name in ("roots", "usual_centres", "usual_texts", "word_columns")
        if array.ndim and len(array) > 1 and not is_free:
            others.append(array[:1])
        if name.endswith("columns") and array.size:
            others += [np.full_like(array, -1), array + 10**6]
        for other in others:
            sound.write(**{name: other})
            assert sound.refusal(), (name, other)


def test_a_spoilt_header(sound):
    header, encoding = sound.header, sound.header["encoding"]
    spoilt = [None, [], {}, *(header | {key: None} for key in header.keys() - {"match"})]
    needed = header.keys() - {"match", "paths", "outliers"}
    spoilt += [{key: header[key] for key in header.keys() - {lost}} for lost in needed]
    spoilt += [
        header | {key: value}
        for key, value in [
            ("version", "2"),
            ("missing", "guess"),
            ("labels", header["labels"][1:]),
            ("labels", [0] * len(header["labels"])),
            ("labels", header["names"]),
            ("names", header["labels"]),
            ("ceiling", float("nan")),
            ("quantities", [[[-1]] for _ in header["quantities"] or "a"]),
            ("quantities", [[[10**6]] for _ in header["quantities"] or "a"]),
            ("wordless", {"columns": [0], "label": 99}),
            ("encoding", encoding | {"columns": []}),
            ("encoding", encoding | {"source_columns": [1, 2]}),
            ("encoding", encoding | {"kinds": {"x": "colour"}}),
            ("encoding", encoding | {"fills": ["a"] * len(encoding["fills"] or "a")}),
        ]
    ]
    for each in spoilt:
        sound.write_header(each)
        assert sound.refusal(), each
    for content in b"", b"\xff\xfe{", b"[" * 100_000, sound.arrays["header"].tobytes()[:-1]:
        sound.write(header=np.frombuffer(content, np.uint8))
        assert sound.refusal()


@pytest.mark.parametrize("sound", ["forest", "version 1"], indirect=True)
def test_nodes_that_lead_outside_or_in_a_circle(sound):
    asks, below = sound.arrays["asks"], sound.arrays["below"]
    root, leaf = np.flatnonzero(asks >= 0)[0], np.flatnonzero(asks < 0)[0]
    child = next(node for node in below[asks >= 0] if asks[node] >= 0)
    faults = [("roots", 0, -1), ("roots", 0, len(asks)), ("asks", root, -2)]
    faults += [("asks", root, len(sound.header["quantities"]))]
    faults += [("below", leaf, -1), ("below", leaf, len(sound.header["labels"]))]
    for link in "below", "above":
        faults += [(link, root, root), (link, child, root), (link, root, -1)]
        faults += [(link, root, len(asks)), (link, root, 2**31 - 1)]
    for name, node, value in faults:
        array = sound.arrays[name].copy()
        array[node] = value
        sound.write(**{name: array})
        assert "not made of trees" in sound.refusal(), (name, node, value)
    sound.write(roots=sound.arrays["roots"][:0])
    assert "not made of trees" in sound.refusal()


@pytest.mark.parametrize("sound", ["version 1"], indirect=True)
def test_the_command_says_so_and_writes_nothing(sound, tmp_path, capsys):
    sound.write(cuts=None)
    assert main(["predict", str(sound.copy), str(sound.rows), "--labels", str(tmp_path / "a")]) != 0
    assert 'hurt.npz is damaged: it lacks the array "cuts".' in capsys.readouterr().err
    assert not (tmp_path / "a").exists()
