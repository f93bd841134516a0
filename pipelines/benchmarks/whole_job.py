"""An analyst's whole job on a Parquet file of `curved` with ids, on two workers of 2 GiB.

    python -m pipelines.benchmarks.whole_job 10000000

The answers are simulated.
"""

import os
import sys
import tempfile
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zarr

from pipelines.benchmarks.cases import Case
from pipelines.benchmarks.data import prepare
from pipelines.benchmarks.measure import Meter
from pipelines.quality.measures import ari
from relcon_dask import RelCon

ANSWERS = 100
_GROUP = 2**17  # rows of the file at a time


def _rows(x: zarr.Array, start: int) -> pd.DataFrame:
    frame = pd.DataFrame(x[start : start + _GROUP]).add_prefix("x")
    return frame.assign(customer=[f"C-{start + row:08}" for row in frame.index])


def _write(x: zarr.Array, file: Path) -> None:
    schema = pa.Schema.from_pandas(_rows(x, 0))
    with pq.ParquetWriter(file, schema, compression=None, use_dictionary=False) as writer:
        for start in range(0, x.shape[0], _GROUP):
            writer.write_table(pa.Table.from_pandas(_rows(x, start), schema))


def main(rows: int) -> None:
    data = prepare(Case("curved", rows), Path("out/benchmarks"), None)
    assert data is not None
    x, y = zarr.open_array(data / "x.zarr"), np.load(data / "y.npy")
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GiB"}
    with (
        tempfile.TemporaryDirectory(dir=data) as folder,
        distributed.Client(**workers, dashboard_address="127.0.0.1:0") as client,
    ):
        _write(x, file := Path(folder, "table.parquet"))
        meter = Meter(list(client.run(os.getpid).values()))
        talk = RelCon(id_column="customer", store=Path(folder, "store")).interview(file, ["name"])
        meter.lap("Read and cluster, with no answers")
        for _ in range(ANSWERS):
            question = talk.ask()
            talk.tell(question, f"group {y[question.rows[0]]}")
        meter.lap(f"{ANSWERS} questions")
        model = talk.finish()
        meter.lap("Finish")
        for name in "labels.csv", "report.html":
            model.export(Path(folder, "results"), [name])
            meter.lap(f"Write `{name}`")
        model.predict(new := _rows(x, 0))
        meter.lap(f"Predict {len(new):,} rows")
    print("| Step | Seconds | Driver MiB | Worker MiB |\n|---|---|---|---|")
    for step, lap in meter.stages.items():
        memory = f"{lap['driver'] / 2**20:,.0f} | {lap['worker'] / 2**20:,.0f}"
        print(f"| {step} | {lap['seconds']:.1f} | {memory} |")
    print(f"ARI {ari(y, model.labels_):.3f}, with {model.n_clusters_} clusters")


if __name__ == "__main__":
    main(int(sys.argv[1]))
