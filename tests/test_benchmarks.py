"""The benchmarks count what they say they do."""

import numpy as np
import pandas as pd
import pytest
import zarr

from pipelines.benchmarks import data
from pipelines.benchmarks.__main__ import main, ratios
from pipelines.benchmarks.cases import CASES, COMPARISONS, Case
from pipelines.benchmarks.measure import Meter


def test_every_comparison_names_cases_and_a_forest_follows_its_interview():
    assert {name for pairs in COMPARISONS.values() for pair in pairs for name in pair} <= {*CASES}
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


def test_the_meter_puts_reads_and_memory_with_their_step(tmp_path):
    (file := tmp_path / "file").write_bytes(bytes(10**8))
    meter = Meter([])
    file.read_bytes()
    meter.lap("reading")
    meter.lap("nothing")
    reading, nothing = meter.costs()["steps"].values()
    assert (reading["GB read"], nothing["GB read"]) == pytest.approx((0.1, 0), abs=0.01)
    assert reading["driver MiB"] > nothing["driver MiB"] + 50


def test_a_wait_is_held_against_the_peers_whole_time():
    ours = {"total": {"seconds": 9}, "steps": {"Finish": {"seconds": 1}}, "labels": np.arange(4)}
    peer = {"total": {"seconds": 2}, "steps": {}, "labels": np.zeros(4)}
    assert ratios(ours, peer) == {"seconds": 4.5, "Finish": 0.5, "same labels": 0.25}


def test_a_case_whose_data_is_absent_is_named_and_fails_the_run(tmp_path, capsys):
    assert main(["1m-telco", "--out", str(tmp_path)]) == 1
    assert "1m-telco is left out: it is made from public data" in capsys.readouterr().err
