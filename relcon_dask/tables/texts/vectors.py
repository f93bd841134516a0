"""The words and the embedding of each distinct text: made once, on the workers, and then kept.

Texts go by their hashes, so any later table can use what an earlier one left. They are kept in
shards, each of which one task writes whole.
"""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.errors import DamageError, InputError
from relcon_dask.guided.layout import WORD_UNIT
from relcon_dask.progress import Progress, Quiet
from relcon_dask.runtime import active_runtime
from relcon_dask.store import Store, fingerprint
from relcon_dask.store.backends import Folder
from relcon_dask.store.blobs import Blobs
from relcon_dask.store.embeddings import EMBEDDINGS, KEYS, LINES, shard_number
from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.kinds.prose import Prose, text_keys
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import computed, task
from relcon_dask.tables.texts.embedders import Embedder
from relcon_dask.tables.texts.words import MOST_CODES, word_codes
from relcon_dask.wording import count, duration

_SHARD = 128, 1024  # the fewest and the most texts
_TIMED, _LONG = 3, 10  # seconds before the time is estimated, and from which that is worth telling

# A line of 16-bit cells for each of some texts: the codes of its words, and its embedding.
Shard = np.ndarray | tuple[Blobs, int]
# For some ascending places among the keys that were asked for: lists of their texts, or tasks.
Reader = Callable[[list[np.ndarray]], list[Any]]


class Vectors:
    """New ones go to `store`, or else stay in memory. An `earlier` store is only read."""

    def __init__(self, kind: Prose, embedder: Embedder, store: Any, earlier: Any) -> None:
        self.kind, self._embedder, self._store, self._earlier = kind, embedder, store, earlier
        self._path = f"{EMBEDDINGS}/{fingerprint(kind.width, kind.marks)}"
        self._lock = threading.RLock()
        self._is_confirmed = False
        self._shards: list[Shard] = []
        self._unchecked: set[int] = set()  # the shards that were there before

    @classmethod
    def of(cls, encoding: Encoding, setting: Any, store: Any, earlier: Any) -> "Vectors | None":
        """For the encoding's prose, if it has any. `setting` is the user's `embedder`."""
        kind = next(iter(encoding.prose.values()), None)
        return None if kind is None else cls(kind, Embedder.of(setting, kind), store, earlier)

    def embeddings(self, texts: list[str]) -> np.ndarray:
        """Of a few, such as the names of segments."""
        keys = text_keys(texts)

        def read(chunks: list[np.ndarray]) -> list[list[str]]:
            return [[texts[i] for i in chunk] for chunk in chunks]

        self.make(keys, read, Quiet(), local=True)
        return self.reader(keys)()[:, MOST_CODES:]

    def reader(self, keys: np.ndarray) -> Callable[[], np.ndarray]:
        """For keys that have been made. A worker can call it, to get (keys, words + items)."""
        with self._lock:
            shard, place = self._places(keys)
        width, numbers = MOST_CODES + self.kind.width, np.unique(shard[shard >= 0])
        shards = {i: self._shards[i] for i in numbers}
        if any(isinstance(each, np.ndarray) for each in shards.values()):
            # So that a worker is sent no more than it needs.
            return partial(_as_numbers, _gathered(shards, shard, place, width))
        return lambda: _as_numbers(_gathered(shards, shard, place, width))

    def make(self, keys: np.ndarray, read: Reader, progress: Progress, local: bool) -> None:
        """See that each key has its line. Without `local`, the workers do that."""
        with self._lock:
            places = np.sort(np.unique(keys, return_index=True)[1])
            places = places[keys[places] > 0]
            self._check(self._places(keys[places])[0], local)
            shard = self._places(keys[places])[0]
            is_foreign = np.array([*map(self._is_foreign, self._shards), False])
            new, copied = _chunks(places[shard < 0]), _chunks(places[is_foreign[shard]])
            if not new and not copied:
                return
            if self._own is not None:
                self._own.folder.set_attributes(EMBEDDINGS, {})
                self._own.folder.set_attributes(self._path, asdict(self.kind))
            embed = partial(_embedded, self._embedder, self.kind.width)
            jobs: list[tuple] = []
            if new:
                self._confirm_embedder()
                jobs += [(embed, texts) for texts in read(new)]
            jobs += [(_copied, self.reader(keys[each])) for each in copied]
            chunks = [keys[each] for each in new + copied]
            arguments = [(*job, own, self._own) for job, own in zip(jobs, chunks, strict=True)]
            started, n_texts = time.perf_counter(), sum(map(len, new))
            progress.start(EMBEDDINGS)
            with active_runtime(local=local) as runtime, runtime.span(EMBEDDINGS):
                done = _counter(progress, len(new), len(chunks), n_texts)
                self._add(chunks, runtime.map(EMBEDDINGS, _kept, arguments, done))
            if n_texts == len(places):
                outcome = "computed"
            elif new:
                outcome = "resumed"
            else:
                outcome = "reused"
            progress.finish(EMBEDDINGS, time.perf_counter() - started, outcome)

    def _confirm_embedder(self) -> None:
        """That it is the one that the kind was made with. It is loaded only for new texts."""
        if not self._is_confirmed and not self.kind.is_like(self._embedder.kind()):
            raise InputError(
                f"The model was fitted on the embeddings of {self.kind.embedder or 'a function'},"
                " and this embedder gives others. Use the same one, or fit afresh."
            )
        self._is_confirmed = True

    @cached_property
    def _own(self) -> Blobs | None:
        return None if self._store is None else Blobs(Store.create(self._store).folder, self._path)

    def _is_foreign(self, shard: Shard) -> bool:
        """Whether it must be copied, since next month the earlier store may be gone."""
        own = self._own
        return own is not None and isinstance(shard, tuple) and shard[0].folder is not own.folder

    @cached_property
    def _index(self) -> pd.DataFrame:
        """The shard and the place of each key."""
        chunks, earlier = [], self._earlier and Blobs(Folder(self._earlier), self._path)
        for blobs in filter(None, [earlier, self._own]):
            for number in [number for number, part in blobs.listed() if part == KEYS]:
                try:
                    chunks.append(blobs.read((number, KEYS)).view("<u8").copy())
                except DamageError:
                    continue
                self._shards.append((blobs, number))
        self._unchecked = set(range(len(chunks)))
        return _latest([_entries(chunks, 0)])

    def _add(self, chunks: list[np.ndarray], lines: list[np.ndarray | None]) -> None:
        self._index = _latest([self._index, _entries(chunks, len(self._shards))])
        for keys, own in zip(chunks, lines, strict=True):
            self._shards.append((self._own, shard_number(keys)) if self._own else np.asarray(own))

    def _places(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self._index.reindex(keys, fill_value=-1)
        return found["shard"].to_numpy(), found["place"].to_numpy()

    def _check(self, shards: np.ndarray, local: bool) -> None:
        """Forget those of them that are damaged."""
        if numbers := sorted(self._unchecked.intersection(np.unique(shards).tolist())):
            intact = computed([task(_is_intact, self._shards[i]) for i in numbers], local)
            self._unchecked.difference_update(numbers)
            damaged = self._index["shard"].isin(np.array(numbers)[~np.array(intact)])
            self._index = self._index[~damaged]


def kind_of_prose(options: Options) -> Prose:
    """With the marks of an earlier run or attempt, if the embedder is the same.

    Another machine may round them otherwise, and the embeddings that are kept go by them.
    """
    known = [kind for kind in options.earlier_kinds.values() if isinstance(kind, Prose)]
    kind = Embedder.of(options.embedder, next(iter(known), None)).kind()
    if options.store:
        folder = Folder(options.store)
        for name in folder.children(EMBEDDINGS):
            if kept := folder.attributes(f"{EMBEDDINGS}/{name}"):
                known.append(Prose(kept["width"], kept["embedder"], tuple(kept["marks"])))
    return next((replace(kind, marks=each.marks) for each in known if kind.is_like(each)), kind)


def _chunks(places: np.ndarray) -> list[np.ndarray]:
    size = int(np.clip(len(places) // 50, *_SHARD))
    return [places[start : start + size] for start in range(0, len(places), size)]


def _entries(chunks: list[np.ndarray], first: int) -> pd.DataFrame:
    sizes = np.array([len(each) for each in chunks], np.int64)
    shard = np.repeat(np.arange(first, first + len(chunks), dtype=np.int32), sizes)
    place = np.arange(len(shard)) - np.repeat(sizes.cumsum() - sizes, sizes)
    keys = np.concatenate([np.empty(0, np.uint64), *chunks])
    return pd.DataFrame({"shard": shard, "place": place.astype(np.int32)}, keys)


def _latest(entries: list[pd.DataFrame]) -> pd.DataFrame:
    index = pd.concat(entries)
    return index[~index.index.duplicated(keep="last")]


def _counter(progress: Progress, n_new: int, total: int, n_texts: int) -> Callable[[], None]:
    """To call after each task. Once the pace is known, it says how long the rest will take."""
    counted, started, is_told = itertools.count(1), time.perf_counter(), False

    def done() -> None:
        nonlocal is_told
        number = next(counted)
        progress.advance(EMBEDDINGS, number, total)
        if not is_told and number > 1 and (spent := time.perf_counter() - started) > _TIMED:
            is_told, left = True, spent * (n_new - number) / number
            if left > _LONG:
                progress.note(
                    f"Embedding {count(n_texts, 'text')} will take about {duration(left)} more."
                )

    return done


def _embedded(embedder: Embedder, width: int, texts: list[str]) -> np.ndarray:
    if (items := embedder(texts)).shape[1] != width:
        raise InputError(f"The embedder gave vectors of {width} and of {items.shape[1]} numbers.")
    return np.c_[word_codes(texts), items.view(np.uint16)].astype("<u2")


def _copied(read: Callable[[], np.ndarray]) -> np.ndarray:
    words, items = np.hsplit(read(), [MOST_CODES])
    return np.c_[words / WORD_UNIT, items.astype(np.float16).view(np.uint16)].astype("<u2")


def _kept(make: Any, given: Any, keys: np.ndarray, blobs: Blobs | None) -> np.ndarray | None:
    lines = make(given)
    if blobs is None:
        return lines
    blobs.write((shard_number(keys), LINES), np.ascontiguousarray(lines))
    blobs.write((shard_number(keys), KEYS), keys.astype("<u8"))
    return None


def _is_intact(shard: tuple[Blobs, int]) -> bool:
    return shard[0].intact((shard[1], LINES))


def _gathered(
    shards: dict[int, Shard], shard: np.ndarray, place: np.ndarray, width: int
) -> np.ndarray:
    lines = np.zeros((len(shard), width), np.uint16)
    for number, own in shards.items():
        if isinstance(own, tuple):
            own = own[0].read((own[1], LINES)).view("<u2").reshape(-1, width)
        lines[shard == number] = own[place[shard == number]]
    return lines


def _as_numbers(lines: np.ndarray) -> np.ndarray:
    words, items = lines[:, :MOST_CODES], lines[:, MOST_CODES:].view(np.float16)
    return np.hstack([words * np.float32(WORD_UNIT), items], dtype=np.float32)
