"""The settings of the guided method, and the numbers that shape its result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    n_clusters: int | None = None
    answer_kind: str = "auto"
    scaling: str = "auto"
