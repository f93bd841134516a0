"""A small job for the `relcon` command, and what to look for in its results."""

import functools
import re
from pathlib import Path

import numpy as np
import pandas as pd
from samples import blobs, picked

from relcon_dask import RelCon, locations

METHODS = ["guided", "paper"]
BLOCK = 50  # three blocks, and an eigensolver whose products are tasks
X, Y = blobs(gap=7.0)
TRIPLETS = picked(Y)


def model(method, **settings):
    return RelCon(method, **{"block_size": BLOCK, "n_eigenpairs": 4} | settings)


@functools.cache
def _undisturbed(method):
    return model(method).fit(X, triplets=TRIPLETS)


def run_undisturbed():
    """Before a test starts a client or plants a fault."""
    for method in METHODS:
        _undisturbed(method)


def expected(method):
    return _undisturbed(method).labels_.tolist()


def stages(method):
    return list(_undisturbed(method)._run.record["stages"])


def halfway(method):
    """The stages of a run's first half, and the one that follows them."""
    names = stages(method)
    return names[: len(names) // 2], names[len(names) // 2]


def reused(log):
    return [stage for stage, outcome in logged_outcomes(log).items() if outcome == "reused"]


def write_inputs(folder):
    pd.DataFrame(X, columns=["u", "v"]).to_csv(folder / "data.csv", index=False)
    pd.DataFrame(TRIPLETS, columns=list("abc")).to_csv(folder / "triplets.csv", index=False)


def command(folder, method, store=None, data=None):
    """The arguments of a run, whose inputs this writes into `folder`."""
    write_inputs(folder)
    flags = {
        "method": method,
        "block-size": BLOCK,
        "n-eigenpairs": 4,
        "triplets": folder / "triplets.csv",
        "labels": folder / "labels.csv",
        "store": store or folder / "run.zarr",
    }
    return ["run", str(data or folder / "data.csv"), *(f"--{k}={v}" for k, v in flags.items())]


def as_if_large(set_attribute=setattr):
    """Workers read even this input for themselves, and not the driver once for all."""
    set_attribute(locations, "SMALL_BYTES", 0)


def labels(folder):
    return pd.read_csv(folder / "labels.csv")["cluster"].tolist()


def logged_outcomes(log):
    return dict(re.findall(r"(\w+) +(computed|resumed|repaired|reused) in", log))


def chunks(store, stage="*"):
    """Each chunk's file, with a mark that changes if it is written again."""
    found = Path(store).glob(f"stages/{stage}-*/**/c*")
    found = [path for path in found if re.fullmatch(r"c(\.\d+)*", path.name)]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in sorted(found)}


def fit(method, store, x=X, triplets=TRIPLETS, **settings):
    return model(method, store=store, **settings).fit(np.asarray(x), triplets=triplets)
