"""What is measured, and what each measurement is held against."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

PAPER = {"method": "paper", "bandwidth": 10.0, "n_eigenpairs": 20, "t": 1, "n_neighbors": 10}
WARM_UP = 9000  # rows: enough for every kernel, ours and the peers', to be compiled
WAITS = "first question", "Finish", "second Finish"  # the steps that an analyst waits for


@dataclass(frozen=True)
class Case:
    data: str
    rows: int
    triplets: int = 300
    peer: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    workers: int = 0  # processes of one thread each, which read the input from Zarr or `file`
    memory: str = "2GiB"  # per worker
    stored: bool = False  # whether it is given a store
    file: bool = False  # whether the input is a Parquet file with ids, whose reading is timed too
    names_from: str | None = None  # the interview whose named rows a peer learns from
    # "cold": with nothing compiled. "again": a warm start. "command": by `relcon run`, all told.
    # "resumed": after all its processes were killed halfway.
    # "interview": 60 names, Finish, ten more names, Finish. "job": then exports and predicts too.
    mode: str = "warm"


def _waiting(name: str, data: str, rows: int) -> dict[str, Case]:
    """An interview, and then the usual way to label a file from the same names."""
    interview = f"{name}-interview"
    return {
        interview: Case(data, rows, stored=True, file=True, mode="interview"),
        f"{name}-forest": Case(data, rows, peer="forest", file=True, names_from=interview),
    }


CASES = {
    "1k": Case("curved", 1000),
    "1k-cold": Case("curved", 1000, mode="cold"),
    "100k": Case("curved", 100_000),
    "100k-scanpy": Case("curved", 100_000, peer="scanpy"),
    "100k-spectral": Case("curved", 100_000, peer="spectral"),
    "100k-triplets": Case("curved", 100_000, triplets=100_000),
    "100k-again": Case("curved", 100_000, settings={"warm_start": True}, mode="again"),
    "100k-command": Case("curved", 100_000, workers=2, mode="command"),
    "birch1": Case("birch1", 100_000),
    "200k-texts": Case("texts", 200_000, triplets=0),
    "200k-texts-evoc": Case("texts", 200_000, triplets=0, peer="evoc"),
    "200-blobs-told": Case("200-blobs", 200_000, triplets=0, settings={"n_clusters": 200}),
    "2000-blobs-told": Case("2000-blobs", 200_000, triplets=0, settings={"n_clusters": 2000}),
    "2000-blobs": Case("2000-blobs", 200_000, triplets=0),
    "20k-families": Case("100-families", 20_000, file=True),
    "20k-families-wider": Case("1000-families", 20_000, file=True),
    "200k-families": Case("100-families", 200_000, file=True),
    "200k-families-kmeans": Case("100-families", 200_000, peer="kmeans", file=True),
    **_waiting("200k-families", "100-families", 200_000),
    **_waiting("1m-telco", "telco", 1_000_000),
    **_waiting("1m", "curved", 1_000_000),
    "1m": Case("curved", 1_000_000),
    "1m-noise": Case("noise", 1_000_000, triplets=0),
    "1m-telco": Case("telco", 1_000_000),
    "1m-plane": Case("plane", 1_000_000),
    "1m-wide": Case("wide", 1_000_000, workers=2, memory="1.5GiB"),
    "1m-1-worker": Case("curved", 1_000_000, workers=1, stored=True),
    "1m-2-workers": Case("curved", 1_000_000, workers=2, stored=True),
    "1m-resumed": Case("curved", 1_000_000, workers=2, stored=True, mode="resumed"),
    "4m-2-workers": Case("curved", 4_000_000, workers=2, stored=True),
    "10m-1-worker": Case("curved", 10_000_000, workers=1, stored=True),
    "10m-2-workers": Case("curved", 10_000_000, workers=2, stored=True),
    "10m-resumed": Case("curved", 10_000_000, workers=2, stored=True, mode="resumed"),
    "10m-interview": Case(
        "curved", 10_000_000, workers=2, stored=True, file=True, mode="interview"
    ),
    "10m-job": Case("curved", 10_000_000, workers=2, stored=True, file=True, mode="job"),
    "30m-2-workers": Case("curved", 30_000_000, workers=2, memory="6GiB", stored=True),
    "paper-10k": Case("curved", 10_000, settings=PAPER),
    "paper-10k-dense": Case("curved", 10_000, settings=PAPER, peer="dense"),
    "paper-40k": Case("curved", 40_000, settings=PAPER, workers=2, memory="1GiB"),
}


class Target(NamedTuple):
    """A figure of `case`, divided by that of `against` if there is one, and its bound, if any."""

    case: str
    figure: str  # a key of `tables.FIGURES`, or one of WAITS, over the whole time of `against`
    against: str | None = None
    least: float | None = None
    most: float | None = None


COMPARISONS = {
    "scanpy": [Target("100k-scanpy", "time", "100k", least=7)],
    "texts": [
        Target("200k-texts-evoc", "time", "200k-texts", least=1.5),
        Target("200k-texts", "ARI", least=0.95),
    ],
    "customers": [Target("1m-telco", "time", "1m", most=2), Target("1m-telco", "ARI", least=0.95)],
    "triplets": [
        Target("100k-triplets", "time", "100k", most=4),
        Target("100k-triplets", "ARI", "100k", least=1),
    ],
    "blobs": [
        Target("2000-blobs-told", "time", "200-blobs-told", most=2),
        Target("2000-blobs", "time", "200-blobs-told", most=2),
    ],
    "command": [Target("100k-command", "time", "100k", most=5)],
    "waiting": [
        *(
            Target(f"{name}-interview", wait, f"{name}-forest", most=3)
            for name in ("200k-families", "1m-telco", "1m")
            for wait in WAITS
        ),
        Target("200k-families-interview", "ARI", least=0.8),
        Target("1m-telco-interview", "ARI", least=0.98),
        Target("1m-interview", "ARI", least=0.965),
    ],
    "families": [
        Target("200k-families", "time", "200k-families-kmeans", most=5),
        Target("200k-families", "ARI", least=0.8),
    ],
    "columns": [Target("20k-families-wider", "time", "20k-families", most=12)],
    "noise": [Target("1m-noise", "time", "1m")],
    "workers": [
        Target("1m-1-worker", "time", "1m-2-workers", least=1.6),
        Target("1m-resumed", "same labels", "1m-2-workers", least=1),
    ],
    "4m": [
        Target("4m-2-workers", "reads", "1m-2-workers", most=4.8),
        Target("4m-2-workers", "driver GiB", most=1),
    ],
    "10m": [
        Target("10m-2-workers", "time", "1m-2-workers", most=11.5),
        Target("10m-2-workers", "reads", "1m-2-workers", most=11.5),
        Target("10m-2-workers", "share of CPU alone", most=0.1),
        Target("10m-2-workers", "driver GiB", most=1),
        Target("10m-2-workers", "ARI", least=0.97),
    ],
    "10m-waiting": [
        Target("10m-interview", "first question", "10m-2-workers", most=0.25),
        Target("10m-interview", "Finish", "10m-2-workers", most=0.25),
    ],
    "10m-workers": [
        Target("10m-1-worker", "time", "10m-2-workers", least=1.6),
        Target("10m-1-worker", "same labels", "10m-2-workers", least=1),
    ],
    "10m-resume": [Target("10m-resumed", "same labels", "10m-2-workers", least=1)],
    "30m": [Target("30m-2-workers", "ARI", least=0.97)],
    "paper": [Target("paper-10k-dense", "time", "paper-10k", least=5)],
}
