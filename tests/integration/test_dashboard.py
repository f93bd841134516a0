"""Dask's dashboard during a run, in a real browser."""

import json

import distributed
import jobs
import processes
import pytest
from dask.utils import key_split
from services import program, until

from pipelines.chromium import chromium
from relcon_dask.progress import Progress
from relcon_dask.store import Store
from relcon_dask.store.status import last_attempt

# Bokeh draws on a canvas, so the names are read from the data behind the page's plots.
NAMES = """
const models = (window.Bokeh?.documents ?? []).flatMap(page => [...page.all_models])
return JSON.stringify(models.flatMap(model => [...(model.data?.name ?? [])]))
"""


@pytest.mark.parametrize("method", ["guided", pytest.param("paper", marks=pytest.mark.slow)])
def test_stages_are_named_on_the_page_and_are_spans(tmp_path, monkeypatch, method):
    store, names, shown = tmp_path / "run.zarr", jobs.stages(method), []

    def task_names():
        found = {key_split(task["key"]) for task in client.get_task_stream()}
        return {name for name in found if name.split("-")[0] in names}

    def look(_, stage):
        if stage == names[-1]:
            browser.get(cluster.dashboard_link)
            wanted = task_names()
            assert "eigenpairs-eigsh" in wanted
            assert len(wanted & set(names)) >= 5
            until(lambda: wanted <= set(json.loads(browser.execute_script(NAMES))))
            browser.get("about:blank")
            shown.append(last_attempt(Store.open(store).folder)["dashboard"])

    program("chromium")
    program("chromedriver")
    with (
        chromium() as browser,
        processes.scheduler() as cluster,
        processes.worker(cluster.scheduler_address),
        distributed.Client(cluster) as client,
    ):
        browser.set_script_timeout(120)
        client.get_task_stream()  # from now on, the scheduler keeps the history that the page shows
        monkeypatch.setattr(Progress, "start", look)
        jobs.fit(method, store)
        spans = cluster.scheduler.extensions["spans"].spans_search_by_name
        assert shown == [cluster.dashboard_link]
        assert {(name.split("-")[0],) for name in task_names()} <= set(spans)
