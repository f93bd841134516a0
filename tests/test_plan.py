"""The planner, apart from any data; and its figures against a real run."""

import json
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest
from samples import blobs

from relcon_dask import RelCon
from relcon_dask.errors import ResourceError
from relcon_dask.params import Settings
from relcon_dask.plan import MIB, Problem, Resources, make_plan

GIB = 1024 * MIB


def settings(**given):
    return Settings.checked(RelCon(**given).get_params())


def workers(count, memory, threads=1, driver=16 * GIB):
    return Resources(count, threads, int(memory), driver, in_process=False)


def test_every_plan_fits_or_is_refused():
    rng, planned = np.random.default_rng(0), 0
    for _ in range(2000):
        problem = Problem(*(int(10 ** rng.uniform(0, most)) for most in (7.5, 4, 4)))
        has = workers(rng.integers(1, 50), GIB * 2 ** rng.uniform(-1, 5), rng.integers(1, 9))
        try:
            plan = make_plan(problem, settings(method=rng.choice(["guided", "paper"])), has)
        except ResourceError as error:
            assert "iB" in str(error)
            continue
        planned += 1
        assert 1 <= plan.block_rows <= problem.rows
        assert 0 <= plan.cache_bytes < plan.worker_bytes <= 0.8 * has.memory
        assert plan.driver_bytes <= has.driver_memory
    assert 1000 < planned < 2000


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_blocks_depend_on_the_cluster_only_when_memory_is_short(method):
    def block(has):
        return make_plan(Problem(300_000, 8, 300), settings(method=method), has).block_rows

    assert block(workers(1, 2 * GIB)) == block(workers(40, 64 * GIB, threads=8))
    assert block(workers(1, GIB, threads=8)) < block(workers(1, 2 * GIB))


def test_refusals_give_the_number_and_the_remedy():
    with pytest.raises(ResourceError, match=r"limit of \d+ MiB on each worker.*256 MiB.*Give"):
        make_plan(Problem(10_000, 8, 0), settings(), workers(2, 256 * MIB))
    with pytest.raises(ResourceError, match=r"GiB of memory on the driver, which has 2.0 GiB"):
        make_plan(Problem(10**8, 8, 0), settings(), workers(2, 64 * GIB, driver=2 * GIB))
    small = workers(2, 2 * GIB, driver=GIB)
    make_plan(Problem(10**7, 8, 0), settings(), small)
    with pytest.raises(ResourceError, match=r"GiB of memory on the driver"):
        make_plan(Problem(10**7, 8, 0, id_bytes=44 * 10**7), settings(), small)
    with pytest.raises(ResourceError, match="at most 2,147,483,646"):
        make_plan(Problem(2**31, 8, 0), settings(), workers(2, GIB))


@pytest.mark.parametrize(("columns", "memory"), [(32, GIB), (384, 1.5 * GIB), (1500, 1.5 * GIB)])
def test_a_million_rows_fit_small_workers(columns, memory):
    plan = make_plan(Problem(10**6, columns, 300), settings(), workers(2, memory))
    assert plan.worker_bytes <= 0.8 * memory


def test_ten_million_rows_fit_small_workers_and_thirty_million_name_what_they_need():
    has = workers(2, 2 * GIB)
    plan = make_plan(Problem(10**7, 32, 300), settings(), has)
    assert plan.driver_bytes < GIB
    assert plan.cache_bytes > 24 * 10**7  # the vectors that every task reads
    assert plan.worker_bytes > 1474 * MIB  # a peak that was measured at this size
    with pytest.raises(ResourceError, match=r"limit of 2\.\d GiB on each worker"):
        make_plan(Problem(3 * 10**7, 32, 300), settings(), has)


def test_a_kernel_too_large_for_the_disk_is_refused_unless_its_rows_are_copies(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(GIB))
    with pytest.raises(ResourceError, match=r"needs 3\.\d GiB of disk.*layout=\"sparse\""):
        RelCon("paper").fit(blobs(size=10_000)[0])
    assert len(RelCon("paper").fit_predict(np.tile(blobs()[0], (200, 1)))) == 30_000


MEASURED = """
import json, sys
import numpy as np
from pipelines.benchmarks.measure import peak_bytes
from relcon_dask import RelCon
from relcon_dask.params import Settings
from relcon_dask.plan import Problem, make_plan
from relcon_dask.runtime import active_runtime

model, n = RelCon(sys.argv[1]), int(sys.argv[2])
x = np.random.default_rng(0).normal(size=(n, 6))
model.fit(x, triplets=np.arange(300).reshape(-1, 3))
with active_runtime() as runtime:
    settings = Settings.checked(model.get_params())
    plan = make_plan(Problem(n, 6, 100, held_bytes=x.nbytes), settings, runtime.resources())
print(json.dumps([peak_bytes(), plan.driver_bytes]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize(("method", "rows"), [("guided", 40_000), ("paper", 4000)])
@pytest.mark.slow
def test_planned_memory_bounds_the_real_peak(method, rows, pytestconfig):
    RelCon(method).fit(blobs(size=3000 if method == "guided" else 50)[0], triplets=[(0, 1, 2)])
    command = [sys.executable, "-c", MEASURED, method, str(rows)]
    peak, planned = json.loads(subprocess.check_output(command, cwd=pytestconfig.rootpath))
    assert peak <= planned <= 2 * peak


def test_a_stored_run_is_not_planned_as_if_it_were_in_memory():
    here = Resources(workers=1, threads=2, memory=24 << 30, driver_memory=24 << 30, in_process=True)
    job = Problem(10**6, 32, 300), settings(), here
    loose, stored = make_plan(*job), make_plan(*job, stored=True)
    assert (loose.in_memory, stored.in_memory) == (True, False)
    assert stored.driver_bytes < loose.driver_bytes
    assert stored.block_rows == loose.block_rows


def test_an_interview_needs_less_than_a_fit_of_the_same_table():
    has = workers(2, 2 * GIB, driver=8 * GIB)
    with pytest.raises(ResourceError):
        make_plan(Problem(22_000_000, 32, 0), settings(), has)
    assert make_plan(Problem(22_000_000, 32, 0, interview=True), settings(), has).disk_bytes < 5e9
