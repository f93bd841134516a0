"""Fit a million distinct rows, report on them, and assign a million more, by the `relcon` command.

It needs about 2 GiB of memory and 2 GiB of disk.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from pipelines.quality import analyst, generators

ROWS = 1_000_000
COMMANDS = [
    "run fitted.npy --triplets triplets.csv --store run.zarr --labels fitted.csv --quiet",
    "report run.zarr --out report.html",
    "predict run.zarr new.npy --labels new.csv",
]


def main(folder: Path = Path("out/million")) -> None:
    x, y = generators.curved(2 * ROWS)
    halves = {"fitted": slice(ROWS), "new": slice(ROWS, None)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, half in halves.items():
        np.save(folder / f"{name}.npy", x[half])
    triplets = analyst.clean(x[:ROWS], y[:ROWS], np.random.default_rng(0), 300)
    pd.DataFrame(triplets, columns=["a", "b", "c"]).to_csv(folder / "triplets.csv", index=False)

    for command in COMMANDS:
        print(f"$ relcon {command}", flush=True)
        started = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "relcon_dask", *command.split()], cwd=folder, check=True
        )
        print(f"({time.monotonic() - started:.0f} s)\n")

    print(f"The report takes {(folder / 'report.html').stat().st_size / 1000:.0f} kB.")
    for name, half in halves.items():
        score = adjusted_rand_score(y[half], pd.read_csv(folder / f"{name}.csv")["cluster"])
        print(f"ARI of the {name} rows: {score:.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
