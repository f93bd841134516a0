"""Cluster scikit-learn's handwritten digits on two Dask workers, steered by simulated triplets.

The data is the UCI optical digits set, by Alpaydin and Kaynak.
"""

import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from pipelines.quality import analyst
from relcon_dask import RelCon, cli


def main(folder: Path = Path("out/demo")) -> int:
    digits = load_digits(as_frame=True)
    x, y = digits.data, digits.target.to_numpy()
    folder.mkdir(parents=True, exist_ok=True)
    x.to_csv(folder / "digits.csv", index=False)
    triplets = analyst.clean(x.to_numpy(), y + 1, np.random.default_rng(0), 300)
    pd.DataFrame(triplets, columns=["a", "b", "c"]).to_csv(folder / "triplets.csv", index=False)

    command = ["run", f"{folder}/digits.csv", "--triplets", f"{folder}/triplets.csv"]
    command += ["--store", f"{folder}/run.zarr", "--labels", f"{folder}/labels.csv"]
    command += ["--workers", "2"]
    print(f"$ relcon {shlex.join(command)}", flush=True)
    if status := cli.main(command):
        return status

    steered = adjusted_rand_score(y, pd.read_csv(folder / "labels.csv")["cluster"])
    alone = adjusted_rand_score(y, RelCon().fit_predict(x))
    print(f"\nAgreement with the ten true digits (ARI): {steered:.2f} with 300 simulated triplets,")
    print(f"{alone:.2f} with none. The run is in {folder}.")
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
