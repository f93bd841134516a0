"""What is measured, and what each measurement is held against."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

PAPER = {"method": "paper", "bandwidth": 10.0, "n_eigenpairs": 20, "t": 1, "n_neighbors": 10}


@dataclass(frozen=True)
class Case:
    data: str
    rows: int
    triplets: int = 300
    peer: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    workers: int = 0  # processes of one thread each, which read the input from Zarr
    memory: str = "4GiB"  # per worker
    stored: bool = False  # whether it is given a store
    mode: str = "warm"  # or "cold": with nothing compiled; or "again": a warm start


CASES = {
    "1k": Case("curved", 1000),
    "1k-cold": Case("curved", 1000, mode="cold"),
    "100k": Case("curved", 100_000),
    "100k-scanpy": Case("curved", 100_000, peer="scanpy"),
    "100k-spectral": Case("curved", 100_000, peer="spectral"),
    "100k-3000": Case("curved", 100_000, triplets=3000),
    "100k-again": Case("curved", 100_000, settings={"warm_start": True}, mode="again"),
    "birch1": Case("birch1", 100_000),
    "1m": Case("curved", 1_000_000),
    "1m-stored": Case("curved", 1_000_000, stored=True),
    "1m-plane": Case("plane", 1_000_000),
    "1m-1-worker": Case("curved", 1_000_000, workers=1),
    "1m-2-workers": Case("curved", 1_000_000, workers=2),
    "1m-customers": Case("customers", 1_000_000, workers=2, memory="1.5GiB"),
    "paper-10k": Case("curved", 10_000, settings=PAPER),
    "paper-10k-stored": Case("curved", 10_000, settings=PAPER, stored=True),
    "paper-10k-dense": Case("curved", 10_000, settings=PAPER, peer="dense"),
    "paper-40k": Case("curved", 40_000, settings=PAPER, workers=2, memory="1GiB"),
}


class Ratio(NamedTuple):
    """The time of `case`, over the least of the times of `against`, should be at most `limit`."""

    case: str
    against: tuple[str, ...]
    limit: float


RATIOS = [
    Ratio("100k", ("100k-scanpy", "100k-spectral"), 1 / 3),
    Ratio("100k-3000", ("100k",), 3),
    Ratio("100k-again", ("100k",), 1 / 2),
    Ratio("birch1", ("100k",), 2),
    Ratio("1m", ("100k",), 13),
    Ratio("1m-plane", ("1m",), 2),
    Ratio("1m-customers", ("1m-2-workers",), 3),
    Ratio("1m-2-workers", ("1m-1-worker",), 1 / 1.5),
    Ratio("paper-10k", ("paper-10k-dense",), 1 / 5),
]
