"""`relcon submit` and `relcon run` on a real SLURM with two compute nodes, and what it does."""

import contextlib
import ctypes
import functools
import json
import os
import re
import shlex
import signal
import socket
import ssl
import subprocess

import jobs
import processes
import psutil
import pytest
import slurm_cluster
from services import lacking, program, until
from slurm_cluster import ADDRESSES, INTERFACE

AWKWARD = """it's a "run" $(touch oops) `touch oops` #1; 100%j é"""
# As sitecustomize, it holds the driver before a stage, for as long as the file `hold` is there.
HOLD = """
import os, sys, time
if "relcon_dask" in sys.orig_argv:
    from relcon_dask.cli.display import Console
    start = Console.start
    def held(self, stage):
        if stage == {stage!r} and os.path.exists("hold"):
            print("held", file=sys.stderr, flush=True)
            while os.path.exists("hold"):
                time.sleep(0.05)
        start(self, stage)
    Console.start = held
"""
NEVER_STARTS = {"walltime": "09:00:00"}  # over the partition's limit


def _enter(pid):
    """Move this process to a node. It keeps its process id."""
    with contextlib.ExitStack() as stack:
        spaces = [stack.enter_context(open(f"/proc/{pid}/ns/{n}")) for n in ("net", "uts")]
        assert not any(ctypes.CDLL(None).setns(space.fileno(), 0) for space in spaces)


def _on_login_node(pid, hosts):
    _enter(pid)
    new_mounts = 0x20000
    assert ctypes.CDLL(None).unshare(new_mounts) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)


class Site:
    """A user's folder on the cluster."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.run = cluster, folder, cluster.run
        self.store, self.job = folder / "run.zarr", folder / "my job.toml"
        self.hosts = cluster.folder / "login.hosts"

    def write_job(self, method="guided", **cluster):
        jobs.write_inputs(self.folder)
        top = {"data": "data.csv", "triplets": "triplets.csv", "method": method}
        top |= {"store": "run.zarr", "labels": "labels.csv"}
        top |= {"block_size": jobs.BLOCK, "n_eigenpairs": 4}
        cluster = {"kind": "slurm", "dashboard": ":0"} | cluster
        cluster = {key: value for key, value in cluster.items() if value is not None}
        lines = [[f"{k} = {json.dumps(v)}" for k, v in part.items()] for part in (top, cluster)]
        self.job.write_text("\n".join([*lines[0], "[cluster]", *lines[1]]))
        return self.job

    def start(self, *arguments, **env):
        hook = functools.partial(_on_login_node, self.cluster.pid("login"), self.hosts)
        return processes.relcon(arguments, hook, env=self.cluster.env | env)

    def relcon(self, *arguments, code=0, **env):
        with self.start(*arguments, **env) as process:
            assert process.wait() == code, process.output
            assert "Traceback" not in process.output
            return process.output

    def submit(self, *arguments, **cluster):
        return self.relcon("submit", self.write_job(*arguments, **cluster)).split()[0]

    def submit_and_hold(self, **cluster):
        """A job with a worker on each node, which waits halfway for `release`."""
        (hooks := self.folder / "hooks").mkdir()
        (hooks / "sitecustomize.py").write_text(HOLD.format(stage=jobs.halfway("guided")[1]))
        (self.folder / "hold").touch()
        setup = [f'export PYTHONPATH={shlex.quote(str(hooks))}:"$PYTHONPATH"']
        number = self.submit(workers=2, threads=2, setup=setup, **cluster)
        self.wait_for_log(number, "held\n")
        self.wait_for_log(number, " joined.", times=2)
        assert {job["node"] for job in self.queue("-worker")} == {"node1", "node2"}
        return number

    def release(self):
        (self.folder / "hold").unlink()

    def queue(self, name_ends="", *flags):
        lines = self.run("squeue", "--noheader", "--format=%i|%N|%j", *flags).splitlines()
        found = [line.split("|") for line in lines if "|" in line]
        return [{"id": id, "node": node} for id, node, name in found if name.endswith(name_ends)]

    def shown(self, number):
        return self.run("scontrol", "show", "job", number)

    def log(self, number):
        path = self.folder / "logs" / f"relcon-{number}.log"
        return path.read_text() if path.exists() else ""

    def wait_for_log(self, number, text, times=1):
        until(lambda: self.log(number).count(text) >= times or not self.queue("my job"))
        assert self.log(number).count(text) >= times, self.log(number)

    @property
    def keys(self):
        return list(self.folder.glob("logs/.relcon-*"))

    def assert_nothing_is_left(self, number=None):
        until(lambda: not self.queue())
        assert not self.keys
        assert "Traceback" not in self.log(number)

    def assert_finishes(self, number, method="guided"):
        self.assert_nothing_is_left(number)
        assert "JobState=COMPLETED" in self.shown(number), self.log(number)
        assert jobs.labels(self.folder) == jobs.expected(method)

    def kill(self, node, name=None):
        for process in self.cluster.processes(node):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.name() == name if name else process.name() != "cat":
                    process.kill()


def need_slurm(*more):
    if os.geteuid():
        lacking("root, to run SLURM's daemons")
    for name in *slurm_cluster.PROGRAMS, *more:
        program(name)


@pytest.fixture(scope="module")
def slurm():
    need_slurm()
    with slurm_cluster.running() as cluster:
        yield cluster


@pytest.fixture
def site(slurm, tmp_path):
    (tmp_path / AWKWARD).mkdir()
    yield (site := Site(slurm, tmp_path / AWKWARD))
    site.run("scancel", "--me")
    until(lambda: not site.queue())
    assert not list(tmp_path.rglob("oops"))


def test_a_whole_job_over_two_nodes_whose_names_resolve_to_loopback(site):
    number = site.submit_and_hold(scratch="scratch " + AWKWARD, dashboard=None)
    dial = "bash", "-c", ": </dev/tcp/$0/8787"
    site.run(*dial, "127.0.0.1", node="node1")
    assert not site.cluster.succeeds(*dial, ADDRESSES["node1"])  # from the login node
    shown = site.relcon("status", site.store)
    assert f"SLURM job {number} is running.\n2 worker jobs: running." in shown
    site.release()
    site.assert_finishes(number)
    assert "Dashboard: http://127.0.0.1:8787/" in site.log(number)
    assert "ssh -N -L 8787:127.0.0.1:8787 node1" in site.log(number)
    joined = re.findall(r"The worker tls://([\d.]+):\d+ joined", site.log(number))
    assert sorted(joined) == [ADDRESSES["node1"], ADDRESSES["node2"]]
    assert (site.folder / ("scratch " + AWKWARD)).is_dir()
    assert "SLURM job" not in site.relcon("status", site.store)


def test_the_script_passes_shellcheck_and_sbatch_reads_it_as_meant(site):
    cluster = {"account": "lab\\ '7", "partition": "other", "walltime": "01:30:00"}
    cluster |= {"setup": ["export A=1"], "directives": ['--comment="a b"']}
    script = site.relcon("submit", site.write_job(**cluster), "--dry-run")
    assert "\nexport A=1\n" in script
    assert not site.queue()
    assert not (site.folder / "logs").exists()
    (path := site.folder / "script.sh").write_text(script)
    shown = site.shown(site.run("sbatch", "--parsable", "--hold", path).strip())
    for text in "Account=lab\\ '7 ", "Partition=other", "TimeLimit=01:30:00", "Comment=a b":
        assert text in shown
    assert f"StdOut={site.folder.parent}/{AWKWARD.split('%')[0]}%" in shown

    with site.start("run", site.write_job(threads=3, scratch=AWKWARD, **cluster | NEVER_STARTS)):
        (worker,) = until(lambda: site.queue("-worker"))
    assert "CPUs/Task=3" in site.shown(worker["id"])
    for text in script, site.run("scontrol", "write", "batch_script", worker["id"], "-"):
        # SC2016 points out that a $ within single quotes stays text, which is the intent.
        command = [program("shellcheck"), "--exclude=SC2016", "-"]
        assert subprocess.run(command, input=text, text=True).returncode == 0


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"partition": "nope"}, "sbatch refused: sbatch: error: invalid partition"),
        ({"memory_limit": "99GiB"}, "Memory specification can not be satisfied"),
        ({"driver_memory": "99GiB"}, "Memory specification can not be satisfied"),
        ({"threads": 64}, "configuration is not available\nA worker asks for 64 cores"),
        ({"account": "a\nrm x"}, "an option on one line"),
        ({"directives": ['--comment="a']}, "is not whole"),
        ({"logs": "a\\b"}, "has a backslash"),
        ({"kind": "local", "interface": "lo"}, 'interface is for a cluster of kind "slurm"'),
    ],
)
def test_a_bad_job_is_refused_before_it_queues(site, cluster, message):
    assert message in site.relcon("submit", site.write_job(**cluster), code=1)
    assert not site.queue()
    assert not site.store.exists()


def test_missing_input_and_missing_sbatch(site):
    job = site.write_job()
    code, log = processes.finished(["submit", job], env=os.environ | {"PATH": str(site.folder)})
    assert (code, "There is no sbatch" in log) == (1, True)
    (site.folder / "triplets.csv").unlink()
    assert "triplets.csv: no such file" in site.relcon("submit", job, code=1)


def test_a_job_that_waits_for_nodes_to_come_up_is_taken(site):
    site.run("scontrol", "update", "nodename=node1,node2", "state=drain", "reason=repairs")
    try:
        number = site.submit()
        assert [job["id"] for job in site.queue()] == [number]
        site.run("scancel", number)
    finally:
        site.run("scontrol", "update", "nodename=node1,node2", "state=resume")


def test_submit_and_status_give_the_reason_for_a_pending_job(site):
    said = site.relcon("submit", site.write_job(**NEVER_STARTS))
    number = said.split()[0]
    # SLURM starts with the vaguer reason, and comes to the other within seconds.
    assert re.search(rf"SLURM job {number} is pending \(Partition(Config|TimeLimit)\)", said)
    until(lambda: "Reason=PartitionTimeLimit" in site.shown(number))
    line = f"SLURM job {number} is pending (PartitionTimeLimit)."
    assert line in site.relcon("status", site.store)
    record = json.loads(site.relcon("status", site.store, "--json"))
    assert record == {"state": "queued", "slurm": [line]}


@pytest.mark.slow
def test_workers_that_stay_pending_are_explained_and_cancelled(site):
    said = site.relcon("run", site.write_job(wait=6, **NEVER_STARTS), code=1)
    assert "Note: A worker's job is pending (Partition" in said
    assert re.search(r"No worker joined .* within 6 s. A worker's job is pending \(Partition", said)
    site.assert_nothing_is_left()


def test_the_job_file_wins_over_variables(site):
    variables = {"SBATCH_PARTITION": "other", "SBATCH_TIMELIMIT": "5", "SBATCH_JOB_NAME": "x"}
    variables |= {"SBATCH_MEM_PER_CPU": "7", "SBATCH_NO_REQUEUE": "1", "SBATCH_ARRAY_INX": "1-3"}
    variables |= {"SBATCH_ACCOUNT": "default", "SBATCH_OUTPUT": "/dev/null", "SBATCH_WAIT": "1"}
    job = site.write_job(directives=["--partition batch"], **NEVER_STARTS)
    site.relcon("submit", job, **variables)
    with site.start("run", job, SQUEUE_PARTITION="other", **variables):
        until(lambda: site.queue("-worker"))
    assert len(site.queue("my job")) == len(site.queue("-worker")) == 1
    for queued in site.queue():
        shown = site.shown(queued["id"])
        for text in "Partition=batch", "TimeLimit=09:00:00", "MinMemoryNode=4G", "Requeue=1":
            assert text in shown
        assert "/logs/relcon-" in shown
        assert "Account=default" in shown  # of which the file says nothing


def test_memory_per_cpu_replaces_our_request(site):
    job = site.write_job(directives=["--mem-per-cpu=1500"], threads=2, **NEVER_STARTS)
    site.relcon("submit", job)
    with site.start("run", job):
        (worker,) = until(lambda: site.queue("-worker"))
    assert ["MinMemoryCPU=1500M" in site.shown(job["id"]) for job in site.queue()] == [True] * 2
    script = site.run("scontrol", "write", "batch_script", worker["id"], "-")
    assert f"--memory-limit={3000 * 2**20} " in script


def test_a_worker_that_sbatch_refuses_is_reported_at_once(site):
    """The partition closes after the trial, and before the first worker is queued."""
    job = site.write_job(partition="other", wait=3600)
    (site.folder / "bin").mkdir()
    closing = "scontrol update partition=other state=drain"
    wrapper = f'#!/bin/sh\n{program("scancel")} "$@" && {closing}\n'
    (site.folder / "bin" / "scancel").write_text(wrapper)
    (site.folder / "bin" / "scancel").chmod(0o755)
    try:
        said = site.relcon("run", job, code=1, PATH=f"{site.folder}/bin:{os.environ['PATH']}")
    finally:
        site.run("scontrol", "update", "partition=other", "state=up")
    assert re.search("error: No worker will join .* Required partition not available", said)
    site.assert_nothing_is_left()


def test_a_worker_that_cannot_start_is_reported_with_its_log(site):
    said = site.relcon("run", site.write_job(setup=["module_that_is_not_there"], wait=3600), code=1)
    assert re.search("error: No worker will join .* module_that_is_not_there: command not", said)
    site.assert_nothing_is_left()


def test_no_route_to_the_nodes_is_an_error_that_names_interface(site):
    site.run("scontrol", "update", "nodename=node1", "nodeaddr=10.78.0.1")
    try:
        assert "Set interface to" in site.relcon("run", site.write_job(**NEVER_STARTS), code=1)
    finally:
        site.run("scontrol", "update", "nodename=node1", f"nodeaddr={ADDRESSES['node1']}")


def test_the_next_run_removes_a_killed_runs_key_and_workers_and_no_others(site):
    job = site.write_job(**NEVER_STARTS)
    with site.start("run", job):
        until(lambda: site.queue("-worker"))
        kept = site.queue(), site.keys
        with site.start("run", job):
            until(lambda: len(site.queue("-worker")) == 2)
        (site.folder / "logs" / ".relcon-99999-tls").mkdir()  # of a driver's job that has ended
        assert len(site.keys) == 3
        site.relcon("run", job, "--wait=1", code=1)
        assert (site.queue(), site.keys) == kept


def _greeted(node, address, keys, with_key):
    _enter(node)
    context = ssl.create_default_context(cafile=keys / "cert.pem")
    context.check_hostname = False
    if with_key:
        context.load_cert_chain(keys / "cert.pem", keys / "key.pem")
    plain = socket.create_connection(address, 60)
    with contextlib.suppress(ssl.SSLError, ConnectionError), context.wrap_socket(plain) as stream:
        return 10 + bool(stream.recv(1))
    return 10


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_scheduler_wants_the_jobs_key_and_a_signal_leaves_no_workers(site, stop):
    with site.start("run", site.write_job(workers=3, interface=INTERFACE, **NEVER_STARTS)) as run:
        until(lambda: len(site.queue("-worker")) == 3)
        (keys,) = site.keys
        assert [p.stat().st_mode & 0o777 for p in (keys, keys / "key.pem")] == [0o700, 0o600]
        listening = site.run("ss", "--no-header", "--listening", "--tcp", "--numeric").splitlines()
        ours = {line.split()[3] for line in listening} - {"0.0.0.0:6817"}
        assert {address.split(":")[0] for address in ours} == {ADDRESSES["login"]}
        script = site.run("scontrol", "write", "batch_script", site.queue()[0]["id"], "-")
        address = ADDRESSES["login"], int(re.search(r"tls://[\d.]+:(\d+)", script)[1])
        for with_key in True, False:
            node = site.cluster.pid("node1")
            with processes.Process(_greeted, node, address, keys, with_key) as stranger:
                assert stranger.wait() == 10 + with_key, stranger.output
        os.killpg(run.pid, stop)
        assert run.wait() == 128 + stop
    assert f"stopped by {stop.name}" in run.output
    assert "Traceback" not in run.output
    site.assert_nothing_is_left()


@pytest.mark.slow
@pytest.mark.parametrize("method", jobs.METHODS)
def test_adaptive_workers_on_a_named_interface(site, method):
    setup = ['echo "$SLURM_JOB_ID" >> set-up']
    number = site.submit(method, interface=INTERFACE, workers=0, max_workers=1, setup=setup)
    site.assert_finishes(number, method)
    assert (site.folder / "set-up").read_text().split() == [number, str(int(number) + 2)]
    assert f"The worker tls://{ADDRESSES['node2']}:" in site.log(number)


@pytest.mark.slow
def test_requeued_workers_rejoin(site):
    number = site.submit_and_hold()
    workers = [job["id"] for job in site.queue("-worker")]
    site.run("scontrol", "requeue", ",".join(workers))
    site.wait_for_log(number, " left.", times=2)
    site.release()
    site.assert_finishes(number)
    assert "A worker's job is pending (BeginTime)" in site.log(number)
    assert all("Restarts=1" in site.shown(worker) for worker in workers)


@pytest.mark.slow
def test_workers_whose_jobs_end_are_replaced(site):
    number = site.submit_and_hold()
    site.run("scancel", *[job["id"] for job in site.queue("-worker")])
    site.wait_for_log(number, " left.", times=2)
    site.release()
    site.assert_finishes(number)
    assert "Another takes its place" in site.log(number)


@pytest.mark.slow
@pytest.mark.parametrize("node", ["node2", "node1"], ids=["a worker's", "the driver's"])
@pytest.mark.parametrize("victim", ["slurmd", None], ids=["slurmd", "all processes"])
def test_a_node_fails(site, node, victim):
    number = site.submit_and_hold()
    (job, *_) = [job["id"] for job in site.queue("my job") + site.queue() if job["node"] == node]
    site.kill(node, victim)
    try:
        until(lambda: "Restarts=1" in site.shown(job) and "=RUNNING" in site.shown(job))
        site.release()
        site.assert_finishes(number)
    finally:
        site.kill(node)
        site.cluster.start_slurmd(node)


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True], ids=["stopped", "killed"])
def test_a_requeued_driver_resumes_and_clears_its_old_workers(site, killed):
    number = site.submit_and_hold()
    held = site.queue("-worker")[0]["id"]
    site.run("scontrol", "requeuehold", held)  # so that it cannot end by itself
    if killed:
        (driver,) = [p for p in site.cluster.processes("node1") if "relcon_dask" in p.cmdline()]
        driver.suspend()
    site.run("scontrol", "requeue", number)
    if killed:
        driver.kill()
    until(lambda: "JobState=PENDING" in site.shown(number))
    site.release()
    site.assert_finishes(number)
    assert "JobState=CANCELLED" in site.shown(held)
    assert jobs.reused(site.log(number)) == jobs.halfway("guided")[0]


@pytest.mark.slow
def test_scancel_on_the_driver_cancels_its_workers(site):
    number = site.submit_and_hold()
    site.run("scancel", number)
    site.assert_nothing_is_left(number)
    assert "stopped by SIGTERM" in site.log(number)


@pytest.mark.slow
def test_a_driver_stops_before_its_walltime_and_the_same_submit_resumes(site):
    number = site.submit_and_hold(walltime="2")
    site.assert_nothing_is_left(number)
    assert "walltime is nearly up. With a store, the same command resumes" in site.log(number)
    assert "TIME LIMIT" not in site.log(number)
    assert site.relcon("status", site.store).startswith("Stopped by a signal")
    site.release()
    number = site.relcon("submit", site.job).split()[0]
    site.assert_finishes(number)
    assert jobs.reused(site.log(number)) == jobs.halfway("guided")[0]


@pytest.mark.slow
def test_jobs_on_another_cluster_are_found_and_cancelled_there(tmp_path):
    need_slurm("slurmdbd", "mariadbd")
    with slurm_cluster.running(with_second=True) as cluster:
        site = Site(cluster, tmp_path)
        for _ in range(6):  # they have the numbers that the other cluster will give out
            site.run("sbatch", "--hold", "--wrap=true")
        job = site.write_job(directives=["--clusters=away"], interface=INTERFACE)
        assert "A worker's job is pending" in site.relcon("run", job, "--wait=5", code=1)
        assert not site.queue("", "--clusters=away")
        number = site.relcon("submit", job).split()[0]
        assert [job["id"] for job in site.queue("", "--clusters=away")] == [number]
        assert f"job {number} on the cluster away is pending" in site.relcon("status", site.store)
        assert len(site.queue()) == 6
