"""The `relcon` command, as its users type it."""

import csv
import inspect
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import dask
import distributed
import jobs
import numpy as np
import pandas as pd
import processes
import pytest
import zarr
from scipy import sparse
from services import free_ports, until
from sklearn.neighbors import NearestNeighbors

from relcon_dask import RelCon, __version__
from relcon_dask.cli import main, options
from relcon_dask.cli.display import Console
from relcon_dask.runtime.spec import ClusterSpec

JOB = 'data = "data.csv"\ntriplets = "triplets.csv"\nlabels = "labels.csv"\n'


@pytest.fixture
def relcon(tmp_path, monkeypatch, capsys):
    """Runs a line in a folder with the inputs. Gives what it printed, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    jobs.write_inputs(tmp_path)

    def run(line, code=0):
        result = main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert result == code, err
        return out + err

    return run


def test_help_and_version_need_no_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "relcon_dask", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"relcon-dask {__version__}\n"
    assert not re.search(r"\| +(dask|zarr|numba|sklearn|pandas)$", done.stderr, re.M)


def test_every_parameter_is_an_option_and_every_option_is_documented():
    assert {o.name for o in options.PARAMETERS} == set(inspect.signature(RelCon).parameters)
    cluster = {o.name for o in [*options.CLUSTER, *options.CLUSTER_FILE_ONLY]}
    assert cluster == set(inspect.signature(ClusterSpec).parameters) - {"folder"}
    # The manual's reference is made from the help, which lacks the keys that are no flags.
    assert all(option.help for option in [*options.JOB, *options.CLUSTER])
    pages = Path(__file__).parents[2].glob("docs/**/*.md")
    words = set(re.findall(r"\w+", " ".join(page.read_text("utf-8") for page in pages)))
    assert {option.name for option in options.CLUSTER_FILE_ONLY} <= words


@pytest.mark.parametrize("method", jobs.METHODS)
def test_run_writes_the_labels_and_a_dated_log(relcon, tmp_path, method):
    shown = relcon([*jobs.command(tmp_path, method), "--distances=d.zarr"])
    table = pd.read_csv("labels.csv")
    assert list(table) == ["row", "cluster", "strength"][: 3 if method == "guided" else 2]
    assert table["row"].tolist() == list(range(150))
    assert table["cluster"].tolist() == jobs.expected(method)
    assert list(jobs.logged_outcomes(shown)) == jobs.stages(method)
    assert re.search(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  kernel +computed", shown, re.M)
    assert f"150 rows in {max(jobs.expected(method)) + 1} segments" in shown
    assert not set(shown) & {"\r", "\x1b"}
    assert np.isfinite(distances := zarr.open_array("d.zarr")[:]).all()
    assert distances.shape == (150, 150)


def test_a_terminal_gets_a_live_line(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr("relcon_dask.cli.display._REDRAW", 0)
    with Console() as console:
        console.start("kernel")
        console.advance("kernel", 1, 2)
        console.finish("kernel", 2.0, "computed")
        console.start("eigenpairs")
        console.advance("eigenpairs", 7, None)
    drawn = [line.strip(" ") for line in terminal.getvalue().split("\r")]
    assert "kernel      [############            ] 1 of 2 tasks" in drawn
    assert drawn[-3:] == ["eigenpairs  round 7", "", ""]
    assert [line for line in drawn if "\n" in line] == ["kernel      computed in 2.0 s\n"]


def test_a_job_file_is_relative_to_itself_and_flags_overrule_it(relcon, tmp_path):
    (tmp_path / "jobs").mkdir()
    lines = ['data = "../data.csv"', 'triplets = ["../triplets.csv"]', 'store = "s.zarr"']
    lines += ['method = "paper"', "t = 2", "n_neighbors = 5", 'labels = "no.csv"']
    Path("jobs/job.toml").write_text("\ufeff" + "\n".join(lines))
    relcon("run jobs/job.toml --n-neighbors 7 --labels new/yes.csv")
    model = RelCon.load("jobs/s.zarr")
    assert (model.method, model.t, model.n_neighbors) == ("paper", 2, 7)
    assert pd.read_csv("new/yes.csv")["cluster"].tolist() == model.labels_.tolist()
    assert not Path("jobs/no.csv").exists()


def test_flags_that_ask_for_another_cluster_replace_the_section():
    slurm = {"kind": "slurm", "workers": 4, "account": "lab", "wait": 9.0}
    assert ClusterSpec.checked(slurm, {"workers": 2}) == ClusterSpec(**slurm | {"workers": 2})
    remote = ClusterSpec.checked(slurm, {"scheduler": "tcp://a:1"})
    assert remote == ClusterSpec("scheduler", scheduler="tcp://a:1", wait=9.0)
    assert ClusterSpec.checked({"scheduler": "a:1"}, {"workers": 2}) == ClusterSpec("local", 2)
    assert ClusterSpec.checked({}, {}).kind == "threads"


def test_ids_come_out_as_they_went_in_but_for_formulas(relcon):
    ids = ["007", "C-01", "1-Dec", "-5", "+1e3", 'é,"x"', "'q", "TRUE", "=1+1", "@a", "-A1"]
    ids += [f"n{i}" for i in range(150 - len(ids))]
    frame = pd.DataFrame({"name": ids, "u": jobs.X[:, 0], "v": jobs.X[:, 1]})
    frame.to_csv("t.txt", sep="|", decimal=",", index=False, encoding="cp1252")
    for name, rows in ("t1", jobs.TRIPLETS[:9]), ("t2", jobs.TRIPLETS[9:]):
        pd.DataFrame(np.array(ids)[rows], columns=list("abc")).to_csv(name, index=False)
    Path("with").write_text("a,b\nn1,n2\n")
    Path("apart").write_text("a,b\nn3,n4\n")
    relcon(
        "run t.txt --id-column name --separator | --decimal , --text-encoding cp1252 --header"
        " --triplets t1 --triplets t2 --must-link with --cannot-link apart --labels l.csv --store s"
    )
    with open("l.csv", encoding="utf-8", newline="") as file:
        written = [line["name"] for line in csv.DictReader(file)]
    assert written == [*ids[:8], "'=1+1", "'@a", "'-A1", *ids[11:]]
    answers = RelCon.load("s")._run.answers
    assert answers.lines["rows"].to_pylist() == [*jobs.TRIPLETS.tolist(), [12, 13], [14, 15]]
    assert answers["kind"][-2:].tolist() == ["must link", "cannot link"]
    relcon("export s --labels l.parquet")
    assert pd.read_parquet("l.parquet")["name"].tolist() == ids
    pd.DataFrame({"id": written[8:11], "segment": "'=A"}).to_csv("examples.csv", index=False)
    standing = RelCon(id_column="name").fit(frame, examples="examples.csv").audit()
    assert standing[["a", "name"]].to_numpy().tolist() == [[each, "=A"] for each in ids[8:11]]


def test_a_neighbor_graph_from_either_kind_of_file(relcon, tmp_path):
    finder = NearestNeighbors(n_neighbors=20).fit(jobs.X)
    rows = finder.kneighbors(return_distance=False)
    np.save("g.npy", rows)
    sparse.save_npz("g.npz", finder.kneighbors_graph())
    np.save("pickled.npy", rows.astype(object))
    expected = RelCon().fit_predict(jobs.X, triplets=jobs.TRIPLETS, neighbor_graph=rows).tolist()
    line = "run data.csv --triplets triplets.csv --labels labels.csv --neighbor-graph "
    for name in "g.npy", "g.npz":
        relcon(line + name)
        assert jobs.labels(tmp_path) == expected
    assert "Cannot read pickled.npy" in relcon(line + "pickled.npy", 1)
    assert "needs method" in relcon(line + "g.npy --method paper", 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "The result would be lost"),
        ("--labels data.csv", "Cannot write data.csv: it is an input"),
        ("--labels link.csv", "it is an input"),
        ("--labels t.csv --triplets ./t.csv", "it is an input"),
        ("--labels s/zarr.json --store s", "it is in s, another output"),
        ("--labels folder", "it is a folder"),
        ("--labels data.csv.d/l.csv", "Not a directory"),
        ("--store folder", "holds other files"),
        ("--store data.csv.d", "is a file"),
        ("--store data.csv.d/s", "Not a directory"),
        ("--store nope://x/y", "Cannot open nope://x/y"),
        ("--labels l.csv --distances folder", "holds other files"),
        ("--labels l.csv --triplets triplet.csv", 'Did you mean "triplets.csv"?'),
        ("--labels l.csv --n-neighbors 0", "n_neighbors must be a whole number, 1 or more"),
        ("--labels l.csv --workers 0", "workers must be 1 or more"),
        ("--labels l.csv --workers 3 --max-workers 2", "max_workers must be 3 or more"),
        ("--labels l.csv --memory-limit lots", "memory_limit must be a size"),
        ("--labels l.csv --workers 1 --dashboard 80", "dashboard must be HOST:PORT"),
        ("--labels l.csv --workers 2 --scheduler 127.0.0.1:1", "workers is for a cluster of kind"),
        ("--labels l.csv --performance-report r.html", "needs workers"),
        ("--labels l.csv --scheduler nope://127.0.0.1:1", "Cannot connect to the scheduler"),
        ("--labels l.csv --scheduler tls://127.0.0.1:1", "Cannot connect to the scheduler"),
        ("--labels l.csv --scheduler tcp://127.0.0.1:{port} --wait 1", "Cannot connect to the"),
    ],
)
def test_mistakes_are_refused_before_any_work(relcon, tmp_path, flags, message):
    Path("folder").mkdir()
    Path("folder/thesis.tex").write_text("mine")
    Path("data.csv.d").touch()
    Path("link.csv").symlink_to("data.csv")
    before = {path: path.stat().st_size for path in tmp_path.rglob("*")}
    shown = relcon("run data.csv " + flags.format(port=free_ports(1)[0]), 1)
    assert shown.startswith("relcon: error: ")
    assert message in shown
    assert {path: path.stat().st_size for path in tmp_path.rglob("*")} == before
    assert dask.config.get("scheduler", None) is None  # no failed client is left as the default
    with pytest.raises(ValueError, match="No clients found"):
        distributed.default_client()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOB + "n_neighbours = 5", 'no setting "n_neighbours".\nDid you mean "n_neighbors"?'),
        (JOB + "[clusters]\nworkers = 2", 'Did you mean "cluster"?'),
        (JOB + "[cluster]\nworker = 2", 'job.toml, [cluster]: there is no setting "worker"'),
        (JOB + "workers = 2", "workers belongs in the [cluster] section"),
        (JOB + '[cluster]\nstore = "s"', "store belongs above the [cluster] section"),
        (JOB + 'n_neighbors = "5"', "n_neighbors must be a whole number"),
        (JOB + "n_clusters = true", "n_clusters must be a whole number"),
        (JOB + 'method = "papers"', 'method must be one of "guided", "paper"'),
        (JOB + 'cluster = "slurm"', "cluster must be a section"),
        (JOB + '[cluster]\nkind = "scheduler"', "needs scheduler ="),
        (JOB + "store = run.zarr", "line 4"),
        ('labels = "l.csv"', "names no data"),
    ],
)
def test_mistakes_in_a_job_file(relcon, text, message):
    Path("job.toml").write_text(text + "\n")
    assert message in relcon("run job.toml", 1)


def test_plan_starts_and_writes_nothing(relcon, tmp_path):
    Path("job.toml").write_text(JOB + 'store = "s"\n[cluster]\nkind = "slurm"\nworkers = 8')
    before = set(tmp_path.iterdir())
    shown = relcon("plan job.toml --block-size 64 --memory-limit 3GiB")
    assert "150 rows, 2 encoded columns, 30 triplets" in shown
    assert "8 workers with 1 thread each" in shown
    assert re.search(r"Block size +64 points\nMemory per worker +\d+ .iB of 3.0 GiB", shown)
    assert "in this process" in relcon("plan data.csv")
    assert "memory" in relcon("plan data.csv --workers 2 --memory-limit 20MiB", 1)
    assert set(tmp_path.iterdir()) == before


def test_cut_leaves_the_store_alone(relcon, tmp_path):
    relcon(jobs.command(tmp_path, "guided"))
    before = {path: path.stat().st_mtime_ns for path in Path("run.zarr").rglob("*")}
    assert "in 2 segments" in relcon("cut run.zarr --n-clusters 2 --labels labels.csv")
    assert jobs.labels(tmp_path) == RelCon.load("run.zarr").cut(2).tolist()
    assert "1 or more" in relcon("cut run.zarr --n-clusters 0 --labels labels.csv", 1)
    assert {path: path.stat().st_mtime_ns for path in Path("run.zarr").rglob("*")} == before


def test_status_of_a_finished_and_of_a_failed_run(relcon):
    relcon("run data.csv --store s")
    assert re.match(r"Finished at .*\n  data +computed in", relcon("status s"))
    relcon("run data.csv --store s --n-clusters 151", 1)
    assert re.match(r"Failed at .*: n_clusters is 151", shown := relcon("status s"))
    assert "the result of an earlier run" in shown
    assert json.loads(relcon("status s --json"))["stages"]["data"]["outcome"] == "reused"
    for command in "status", "verify", "prune":
        assert "There is no relcon-dask store at" in relcon(f"{command} nothing", 1)
    assert not Path("nothing").exists()


def test_a_report_does_without_the_slow_imports_that_only_a_fit_needs(relcon):
    relcon("run data.csv --store s")
    script = "import sys, relcon_dask.cli as c; c.main(['report', 's']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "matplotlib" in loaded
    assert not loaded & {"distributed", "dask.array", "scipy.optimize", "sklearn"}


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["bokeh", "s3fs"]))
"""


def test_without_the_extras_local_workers_run_and_the_rest_says_what_to_install(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_EXTRAS)
    arguments = jobs.command(tmp_path, "paper")
    lines = [
        [*arguments, "--workers=1", "--threads=2", "--memory-limit=2GiB"],
        [*arguments, "--workers=1", "--performance-report=r.html"],
        ["status", "s3://bucket/run.zarr"],
    ]
    script = f"from relcon_dask.cli import main; print([main(line) for line in {lines}])"
    env = os.environ | {"PYTHONPATH": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout.endswith("[0, 1, 1]\n"), done.stderr
    assert re.findall(r'pip install "\.\[(\w+)]"', done.stderr) == ["cluster", "cluster", "s3"]
    assert "Traceback" not in done.stderr
    assert jobs.labels(tmp_path) == jobs.expected("paper")


def test_a_scheduler_over_tls_with_a_plan_and_a_performance_report(relcon, tmp_path):
    from relcon_dask.runtime.slurm import _credentials

    security, keys = _credentials(tmp_path / "keys"), tmp_path / "keys"
    arguments = jobs.command(tmp_path, "guided")
    with processes.scheduler(security=security, protocol="tls://") as cluster:
        arguments += [f"--scheduler={cluster.scheduler_address}", f"--tls-key={keys}/key.pem"]
        arguments += [f"--tls-ca-file={keys}/cert.pem", f"--tls-cert={keys}/cert.pem"]
        assert "has no workers yet" in relcon(["plan", *arguments[1:]], 1)
        with processes.worker(cluster.scheduler_address, security=security, protocol="tls"):
            until(lambda: cluster.scheduler.workers)
            assert "of 4.0 GiB" in relcon(["plan", *arguments[1:]])
            shown = relcon([*arguments, "--performance-report=report.html"])
    assert f"Dashboard: {cluster.dashboard_link}" in shown
    assert jobs.labels(tmp_path) == jobs.expected("guided")
    assert "eigenpairs-eigsh" in Path("report.html").read_text()
