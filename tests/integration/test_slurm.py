"""`relcon submit`, through stand-ins for sbatch and scancel that run the scripts here."""

import contextlib
import json
import os
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import jobs
import psutil
import pytest
from processes import ended
from services import program, unshare, until

from relcon_dask.cli import main
from relcon_dask.runtime import batch_scripts
from relcon_dask.runtime.spec import ClusterSpec

AWKWARD = """it's a "run" $(touch oops) `touch oops` #1; 100%j é"""


class Slurm:
    def __init__(self, home, folder, capsys):
        self.home, self.folder, self._capsys = home, folder, capsys
        self.configure()

    def configure(self, **starts):
        (self.home / "config.json").write_text(json.dumps(starts))

    def write_job(self, method="paper", **cluster):
        jobs.write_inputs(self.folder)
        top = {"data": "data.csv", "triplets": "triplets.csv", "method": method}
        top |= {"store": "run.zarr", "labels": "labels.csv"}
        top |= {"block_size": jobs.BLOCK, "n_eigenpairs": 4}
        cluster = {"kind": "slurm", "interface": "lo", "dashboard": ":0"} | cluster
        lines = [[f"{k} = {json.dumps(v)}" for k, v in part.items()] for part in (top, cluster)]
        (self.folder / "my job.toml").write_text("\n".join([*lines[0], "[cluster]", *lines[1]]))
        return str(self.folder / "my job.toml")

    def submit(self, *arguments, **cluster):
        assert main(["submit", self.write_job(*arguments, **cluster)]) == 0
        return int(self._capsys.readouterr().out)

    def jobs(self, role):
        found = [json.loads(path.read_text()) for path in sorted(self.home.glob("*.job"))]
        return [job for job in found if job["role"] == role]

    def log(self, number):
        return (self.folder / "logs" / f"relcon-{number}.log").read_text()

    @property
    def driver(self):
        return self.jobs("driver")[0]["pid"]

    def wait_until(self, condition):
        until(lambda: condition() or ended(self.driver))
        assert condition(), self.log(100)

    def assert_nothing_is_left(self):
        until(lambda: ended(self.driver))
        for job in self.jobs("worker") + self.jobs("held"):
            assert (self.home / f"{job['id']}.cancelled").exists()
            until(lambda job=job: job["pid"] is None or ended(job["pid"]))
        assert not list(self.folder.glob("logs/.relcon-*"))
        assert "Traceback" not in self.log(100)


@pytest.fixture
def slurm(tmp_path, monkeypatch, capsys):
    home, folder = tmp_path / "slurm", tmp_path / AWKWARD
    home.mkdir()
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STANDIN_SLURM", str(home))
    monkeypatch.setenv("PATH", str(Path(__file__).parents[1] / "standin_slurm"), prepend=os.pathsep)
    yield (slurm := Slurm(home, folder, capsys))
    for job in slurm.jobs("driver") + slurm.jobs("worker"):
        if job["pid"] and not ended(job["pid"]):
            os.killpg(job["pid"], signal.SIGKILL)
    assert not list(tmp_path.rglob("oops"))


@contextlib.contextmanager
def two_nodes():
    """Commands that start a job in either of two network namespaces, joined by `fabric0`."""
    ip, hold = program("ip"), ["sh", "-c", "echo; exec cat"]
    with contextlib.ExitStack() as stack:

        def node(start):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(subprocess.Popen([*start, *hold], **pipes))
            holder.stdout.readline()
            return str(holder.pid)

        first = node(unshare("--net"))
        on_first = ["nsenter", "--target", first, "--user", "--net", "--preserve-credentials"]
        second = node([*on_first, "unshare", "--net"])
        to_second = ["nsenter", "--target", second, "--net"]
        link = f"link add fabric0 type veth peer name fabric0 netns {second}"
        subprocess.run([*on_first, ip, *link.split()], check=True)
        for number, start in enumerate([on_first, on_first + to_second], 1):
            address = f"address add 10.77.0.{number}/24 dev fabric0"
            for step in address, "link set fabric0 up", "link set lo up":
                subprocess.run([*start, ip, *step.split()], check=True)
        yield {"driver": on_first, "worker": to_second}


def test_the_scripts_pass_shellcheck_and_carry_the_settings(slurm, capsys):
    cluster = {"account": "lab 7", "partition": "batch", "walltime": "01:30:00", "threads": 3}
    cluster |= {"setup": ["export A=1"], "directives": ["--qos=low"], "scratch": AWKWARD}
    assert main(["submit", slurm.write_job(**cluster), "--dry-run"]) == 0
    spec = ClusterSpec(kind="slurm", folder=str(slurm.folder), **cluster)
    worker = batch_scripts.worker_script(spec, "w", AWKWARD, "tls://10.0.0.1:1", "0")
    assert "#SBATCH --cpus-per-task=3\n" in worker
    for script in capsys.readouterr().out, worker:
        for line in '--account="lab 7"', "--partition=batch", "--time=01:30:00", "--qos=low":
            assert f"\n#SBATCH {line}\n" in script
        assert "\nexport A=1\n" in script
        checked = subprocess.run([program("shellcheck"), "-"], input=script, text=True)
        assert checked.returncode == 0
    assert not slurm.jobs("driver")
    assert not (slurm.folder / "logs").exists()


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"partition": "nope"}, "sbatch refused: sbatch: error: invalid partition"),
        ({"account": "a\nrm x"}, "an option on one line"),
        ({"logs": "a\\b"}, "has a backslash"),
        ({"kind": "local"}, 'interface is for a cluster of kind "slurm"'),
    ],
)
def test_a_bad_job_is_refused_before_it_queues(slurm, capsys, cluster, message):
    assert main(["submit", slurm.write_job(**cluster)]) == 1
    assert message in capsys.readouterr().err
    assert not slurm.jobs("driver")


def test_missing_input_and_missing_sbatch(slurm, capsys, monkeypatch):
    job = slurm.write_job()
    monkeypatch.setenv("PATH", str(slurm.home))
    assert main(["submit", job]) == 1
    assert "There is no sbatch" in capsys.readouterr().err
    (slurm.folder / "triplets.csv").unlink()
    assert main(["submit", job]) == 1
    assert "triplets.csv: no such file" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["guided", pytest.param("paper", marks=pytest.mark.slow)])
def test_adaptive_workers_in_another_network_namespace(slurm, method):
    with two_nodes() as starts:
        slurm.configure(**starts)
        number = slurm.submit(
            method,
            interface="fabric0",
            workers=0,
            max_workers=1,
            scratch="scratch " + AWKWARD,
            setup=['echo "$SLURM_JOB_ID" >> set-up'],
        )
        slurm.assert_nothing_is_left()
    assert "Dashboard: http://10.77.0.1:" in slurm.log(number)
    assert jobs.labels(slurm.folder) == jobs.expected(method), slurm.log(number)
    assert (slurm.folder / "set-up").read_text().split() == ["100", "101"]
    assert (slurm.folder / ("scratch " + AWKWARD)).is_dir()
    worker_log = (slurm.folder / "logs" / "relcon-100-worker-101.log").read_text()
    assert "tls://10.77.0.2:" in worker_log


@pytest.mark.parametrize("method", ["paper", pytest.param("guided", marks=pytest.mark.slow)])
def test_a_requeued_job_resumes_and_clears_its_old_workers(slurm, method):
    number = slurm.submit(method)
    slurm.wait_until(lambda: "eigenpairs  started" in slurm.log(number))
    os.killpg(slurm.driver, signal.SIGKILL)
    env = os.environ | {"STANDIN_REQUEUE": str(number)}
    subprocess.run(["sbatch", slurm.home / f"{number}.sh"], env=env, check=True)
    slurm.assert_nothing_is_left()
    assert len(slurm.jobs("worker")) == 2
    assert jobs.logged_outcomes(slurm.log(number))["kernel"] == "reused"
    assert jobs.labels(slurm.folder) == jobs.expected(method)


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGINT"])
def test_the_scheduler_wants_the_jobs_key_and_cancelling_leaves_no_workers(slurm, stop):
    slurm.configure(worker="hold")
    number = slurm.submit(workers=3)
    slurm.wait_until(lambda: len(slurm.jobs("worker")) == 3)

    keys = slurm.folder / "logs" / f".relcon-{number}-tls"
    assert [p.stat().st_mode & 0o777 for p in (keys, keys / "key.pem")] == [0o700, 0o600]
    sockets = psutil.Process(slurm.driver).net_connections()
    assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    port = int((slurm.home / "101.sh").read_text().split("tls://127.0.0.1:")[1].split()[0])
    assert _greeted(port, keys, with_key=True)
    assert not _greeted(port, keys, with_key=False)

    if stop == "SIGTERM":
        subprocess.run(["scancel", str(number)], check=True)
    else:
        os.kill(slurm.driver, signal.SIGINT)
    slurm.assert_nothing_is_left()
    assert f"stopped by {stop}" in slurm.log(number)


def _greeted(port, keys, with_key):
    context = ssl.create_default_context(cafile=keys / "cert.pem")
    context.check_hostname = False
    if with_key:
        context.load_cert_chain(keys / "cert.pem", keys / "key.pem")
    plain = socket.create_connection(("127.0.0.1", port), 60)
    with contextlib.suppress(ssl.SSLError, ConnectionError), context.wrap_socket(plain) as stream:
        return bool(stream.recv(1))
    return False


def test_workers_that_never_arrive(slurm, capsys):
    slurm.configure(worker="hold")
    assert main(["run", slurm.write_job(wait=2)]) == 1
    assert "No worker joined the scheduler at tls://127.0.0.1:" in capsys.readouterr().err
    (worker,) = slurm.jobs("worker")
    assert (slurm.home / f"{worker['id']}.cancelled").exists()
