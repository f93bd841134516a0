"""Write the frozen sample of a new format version: `python storage/freeze.py storage/v2`.

A sample is written once, by the release that introduces its version, and never again.
"""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from relcon_dask import RelCon


def main(folder: Path) -> None:
    folder.mkdir()
    rng, group = np.random.default_rng(0), np.arange(72) % 3
    table = pd.DataFrame(
        {
            "customer": [f"{row:04}" for row in range(len(group))],
            "calls": (rng.normal(size=len(group)) + 12 * group).round(1),
            "minutes": (rng.normal(size=len(group)) + 12 * (group == 1)).round(1),
            "plan": np.array(["basic", "basic", "gold"])[group],
        }
    )
    table.loc[7, "minutes"] = np.nan
    table[:60].to_csv(folder / "table.csv", index=False)
    table[60:].to_csv(folder / "new.csv", index=False)
    ids = table["customer"].to_numpy()
    answers = {
        "triplets": ids[np.arange(0, 50, 5)[:, None] + [0, 3, 4]],
        "must_link": ids[[[0, 9]]],
        "cannot_link": ids[[[1, 2]]],
    }
    expected = {}
    for method in "guided", "paper":
        store = folder / f"{method}.zarr"
        model = RelCon(method, id_column="customer", n_eigenpairs=4, store=store)
        model.fit(folder / "table.csv", **answers)
        shutil.rmtree(store / "status")  # it names the machine
        record = store / "zarr.json"  # and this names the table's folder
        record.write_text(record.read_text().replace(f"{folder.resolve()}/", ""))
        in_memory = RelCon(method, id_column="customer", n_eigenpairs=4)
        in_memory.fit(table[:60], **answers)
        (folder / f"{method}.pickle").write_bytes(pickle.dumps(in_memory))
        expected[method] = {
            "predicted": model.predict(folder / "new.csv").tolist(),
            **{
                name: getattr(model, name).round(6).tolist()
                for name in ("labels_", "eigenvalues_", "embedding_", "features_", "ndf_")
            },
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
