"""The benchmarks count what they say they do."""

import time

import distributed
import numpy as np
import pandas as pd
import pytest
import zarr

from pipelines.benchmarks import data
from pipelines.benchmarks.cases import CASES, COMPARISONS, Case
from pipelines.benchmarks.measure import Meter


def test_every_target_names_cases_and_a_forest_follows_its_interview():
    targets = [target for each in COMPARISONS.values() for target in each]
    assert {name for each in targets for name in (each.case, each.against)} <= {*CASES, None}
    order = list(CASES)
    for name, case in CASES.items():
        if case.names_from:
            assert order.index(case.names_from) < order.index(name)


def test_a_file_in_several_parts_has_the_rows_of_the_array(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "_PART", 400)
    array = data.prepare(Case("curved", 1000), tmp_path, None)
    file = data.prepare(Case("curved", 1000, file=True), tmp_path, None)
    table = pd.read_parquet(file / "table.parquet")
    assert list(table.pop("id")) == [f"C{row}" for row in range(1000)]
    np.testing.assert_array_equal(table, zarr.open_array(array / "x.zarr")[:])


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_only_tasks_without_company_count_as_alone(workers):
    def spin(_):
        end = time.thread_time() + 0.3
        while time.thread_time() < end:
            pass

    with distributed.Client(
        n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as client:
        meter = Meter(client)
        client.gather(client.map(spin, range(5)))
        meter.lap("round")
        client.submit(spin, "single").result()
        meter.lap("single")
        client.submit(spin, client.map(spin, ["a", "b", "c"])).result()
        meter.lap("combined")
    alone = {name: lap["alone"] for name, lap in meter.stages.items()}
    assert alone == pytest.approx({"round": 0, "single": 0.3, "combined": 0.3}, abs=0.14)
