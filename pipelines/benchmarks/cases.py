"""What is measured, and which measurements are compared."""

from dataclasses import dataclass, field
from typing import Any, Literal

WARM_UP = 9000  # rows: enough for nearly every kernel, ours and the peers', to be compiled


@dataclass(frozen=True)
class Case:
    data: str
    rows: int
    triplets: int = 300
    peer: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    workers: int = 0  # processes of one thread each, which have a store and read Zarr or `file`
    memory: str = "2GiB"  # per worker
    file: bool = False  # whether the input is a Parquet file with ids, whose reading is timed too
    names_from: str | None = None  # the interview whose named rows a peer learns from
    # "command": by `relcon run`, all told. "resumed": after all its processes were killed halfway.
    # "interview": 60 names, Finish, ten more names, Finish.
    mode: Literal["fit", "command", "resumed", "interview"] = "fit"


WAITING = {
    "200k-families": ("100-families", 200_000),
    "1m-telco": ("telco", 1_000_000),
    "1m": ("curved", 1_000_000),
}
CASES = {
    "100k": Case("curved", 100_000),
    "100k-scanpy": Case("curved", 100_000, peer="scanpy"),
    "100k-triplets": Case("curved", 100_000, triplets=100_000),
    "100k-command": Case("curved", 100_000, workers=2, mode="command"),
    "200k-texts": Case("texts", 200_000, triplets=0),
    "200k-texts-evoc": Case("texts", 200_000, triplets=0, peer="evoc"),
    "200-blobs-told": Case("200-blobs", 200_000, triplets=0, settings={"n_clusters": 200}),
    "2000-blobs": Case("2000-blobs", 200_000, triplets=0),
    "20k-families": Case("100-families", 20_000, file=True),
    "20k-families-wider": Case("1000-families", 20_000, file=True),
    "200k-families": Case("100-families", 200_000, file=True),
    "200k-families-kmeans": Case("100-families", 200_000, peer="kmeans", file=True),
    "1m": Case("curved", 1_000_000),
    "1m-noise": Case("noise", 1_000_000, triplets=0),
    "1m-telco": Case("telco", 1_000_000),
    "1m-1-worker": Case("curved", 1_000_000, workers=1),
    "1m-2-workers": Case("curved", 1_000_000, workers=2),
    "1m-resumed": Case("curved", 1_000_000, workers=2, mode="resumed"),
    "10m-1-worker": Case("curved", 10_000_000, workers=1),
    "10m-2-workers": Case("curved", 10_000_000, workers=2),
    "10m-resumed": Case("curved", 10_000_000, workers=2, mode="resumed"),
    "10m-interview": Case("curved", 10_000_000, workers=2, file=True, mode="interview"),
    "30m": Case("curved", 30_000_000, workers=2, memory="6GiB"),
}
for name, table in WAITING.items():
    CASES[f"{name}-interview"] = Case(*table, file=True, mode="interview")
    CASES[f"{name}-forest"] = Case(*table, file=True, peer="forest", names_from=f"{name}-interview")

# In each pair, the figures of the first case are divided by those of the second.
COMPARISONS = {
    "waiting": [(f"{name}-interview", f"{name}-forest") for name in WAITING],
    "scanpy": [("100k-scanpy", "100k")],
    "texts": [("200k-texts-evoc", "200k-texts")],
    "customers": [("1m-telco", "1m")],
    "triplets": [("100k-triplets", "100k")],
    "blobs": [("2000-blobs", "200-blobs-told")],
    "command": [("100k-command", "100k")],
    "families": [("200k-families", "200k-families-kmeans")],
    "columns": [("20k-families-wider", "20k-families")],
    "noise": [("1m-noise", "1m")],
    "workers": [("1m-1-worker", "1m-2-workers"), ("1m-resumed", "1m-2-workers")],
    "10m": [("10m-2-workers", "1m-2-workers")],
    "10m-waiting": [("10m-interview", "10m-2-workers")],
    "10m-workers": [("10m-1-worker", "10m-2-workers")],
    "10m-resume": [("10m-resumed", "10m-2-workers")],
}
