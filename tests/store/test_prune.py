"""Pruning frees what has left the table, and spares what is still in use."""

import shutil

import jobs
import numpy as np
import pandas as pd
import pytest

from relcon_dask import RelCon
from relcon_dask.errors import DamageError
from relcon_dask.store import Store, lock
from relcon_dask.store.prune import prune
from relcon_dask.tables.kinds.prose import text_keys
from relcon_dask.tables.texts.words import embedded_words

TEXTS = [f"my {thing} number {i} has not come yet" for i in range(100) for thing in ("card", "box")]
STAYING = TEXTS[:60]


class Embedder:
    """It notes which of `TEXTS` it is given, and fails after so many calls with any."""

    def __init__(self, calls=np.inf):
        self.seen, self.calls = set(), calls

    def __call__(self, texts):
        if own := set(texts) & set(TEXTS):
            self.calls -= 1
            if self.calls < 0:
                raise ConnectionError
            self.seen |= own
        return embedded_words(texts)[:, :16]


def pruned(store, **options):
    notes = []
    return prune(Store.open(store), notes.append, **options), " ".join(notes)


def traceable(store):
    """The texts whose hashes are in any file of the store."""
    content = b"".join(path.read_bytes() for path in store.rglob("c.*"))
    keys = text_keys(TEXTS).astype("<u8")
    return [text for text, key in zip(TEXTS, keys, strict=True) if key.tobytes() in content]


@pytest.fixture(scope="module")
def after_two_tables(tmp_path_factory):
    store = tmp_path_factory.mktemp("texts") / "run.zarr"
    for texts in TEXTS, STAYING:
        RelCon("paper", embedder=Embedder(), store=store).fit(texts)
    return store


@pytest.fixture
def store(after_two_tables, tmp_path):
    return shutil.copytree(after_two_tables, tmp_path / "run.zarr")


def test_texts_that_have_left_the_table_lose_their_embeddings_and_no_others_do(store, tmp_path):
    before = RelCon.load(store)
    listed, _ = pruned(store, dry_run=True)
    assert traceable(store) == TEXTS
    assert pruned(store) == (listed, "")
    assert traceable(store) == STAYING
    assert pruned(store) == ({}, "")

    again = Embedder()
    following = RelCon("paper", embedder=again).fit(STAYING, previous=store)
    assert not again.seen
    np.testing.assert_array_equal(following.embedding_, before.embedding_)


def test_a_table_with_no_texts_leaves_no_embeddings(store):
    RelCon("paper", store=store).fit(jobs.X)
    pruned(store)
    assert not list(store.glob("embeddings/*/c.*"))


def test_a_stopped_run_keeps_the_embeddings_that_it_made(store):
    pruned(store)
    first = Embedder(calls=1)
    with pytest.raises(ConnectionError):
        RelCon("paper", embedder=first, store=store).fit(TEXTS)
    assert "resumed" in pruned(store)[1]
    assert set(traceable(store)) == {*STAYING, *first.seen} != {*STAYING}


def test_a_store_that_lists_no_texts_keeps_them_all_and_says_so(store):
    for path in store.glob("stages/texts-*"):
        shutil.rmtree(path)
    assert "no list of its table's texts" in pruned(store)[1]
    assert traceable(store) == TEXTS


def test_an_open_interview_keeps_its_cells_and_embeddings_until_it_ends(
    store, tmp_path, monkeypatch
):
    jobs.as_if_large(monkeypatch.setattr)
    pd.DataFrame({"n": range(60), "text": STAYING}).to_csv(tmp_path / "t.csv", index=False)
    talk = RelCon(embedder=Embedder(), store=store).interview(tmp_path / "t.csv")
    assert "has the interview open" in pruned(store)[1]
    talk.tell(talk.ask("name"), "cards")
    assert len(talk.finish().labels_) == len(STAYING)

    monkeypatch.setattr(lock, "process_gone", lambda _: True)
    assert any(path.startswith("stages/cells-") for path in pruned(store)[0])
    assert traceable(store) == STAYING
    with pytest.raises(DamageError, match=r"pruned.*open the interview"):
        talk.tell(talk.ask("name"), "boxes")
        talk.finish()


def test_a_model_whose_run_was_replaced_and_pruned_says_so(store):
    earlier = RelCon.load(store)
    RelCon("paper", embedder=Embedder(), n_eigenpairs=3, store=store).fit(STAYING)
    pruned(store)
    with pytest.raises(DamageError, match="a later run has replaced this model's"):
        earlier.embedding_  # noqa: B018
