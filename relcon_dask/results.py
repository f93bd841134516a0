"""A finished run, read from its store as it is needed."""

import json
import os
from functools import cached_property
from typing import Any

import numpy as np

from relcon_dask.errors import StoreError
from relcon_dask.inputs import Encoding, Origins
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers, Settings
from relcon_dask.stages.data import sample_values
from relcon_dask.stages.space import Space
from relcon_dask.store import Stage, Store


class Run:
    """`record` names each stage by fingerprint, so later runs in the same store don't change it."""

    def __init__(self, store: Store, record: dict[str, Any]) -> None:
        self.store, self.record = store, record

    @classmethod
    def open(cls, location: str | os.PathLike[str]) -> "Run":
        store = Store.open(location)
        record = store.run_record()
        if record is None:
            raise StoreError(
                f"No run has finished in the store {store.url}. The same fit again will resume it."
            )
        return cls(store, record)

    def __reduce__(self) -> tuple[Any, ...]:
        # Nothing reads these two once the run is over, and a dense kernel is n × n.
        return Run, (self.store.portable(self.record["stages"], {"nearest", "kernel"}), self.record)

    def __contains__(self, stage: str) -> bool:
        return stage in self.record["stages"]

    def __getitem__(self, stage: str) -> Stage:
        return self.store.finished(stage, self.record["stages"][stage])

    @cached_property
    def settings(self) -> Settings:
        return Settings.checked(self.record["parameters"])

    @property
    def notes(self) -> list[str]:
        return self.record["notes"]

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.from_json(str(self["data"]["encoding"].read()[0]))

    @cached_property
    def ids(self) -> np.ndarray | None:
        data = self["data"]
        return data["ids"].read().astype(object) if "ids" in data else None

    @cached_property
    def answers(self) -> Answers:
        stage = self["answers"]
        names = "triplets", "weights", "must_link", "cannot_link"
        return Answers(*(stage[name].read() for name in names))

    @cached_property
    def origins(self) -> Origins:
        return Origins(**json.loads(str(self["answers"]["origins"].read()[0])))

    @cached_property
    def labels(self) -> np.ndarray:
        return self["labels"]["cluster"].read()

    @cached_property
    def point_of_row(self) -> np.ndarray:
        return self["points"]["point_of_row"].read()

    @property
    def space(self) -> Space:
        return Space(self["points"], self["links"] if "links" in self else None)

    def sample(self) -> tuple[np.ndarray, Rows]:
        """The sampled rows' numbers, and their encoded cells."""
        return self["sample"]["rows"].read(), sample_values(self["sample"], self.encoding.width)

    def by_row(self, stage: str, array: str) -> np.ndarray:
        """An array that is stored by point, with an entry for each row of the input instead."""
        return self[stage][array].read()[self.point_of_row]

    def embedding(self) -> np.ndarray:
        """The diffusion map Ψ."""
        vectors = self.by_row("eigenpairs", "vectors")
        vectors *= self["features"]["time_weights"].read().astype(vectors.dtype)
        return vectors
