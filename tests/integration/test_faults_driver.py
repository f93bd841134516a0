"""The driver is killed or interrupted, or its disk fills. The same command then finishes."""

import functools
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import weakref

import jobs
import psutil
import pytest
from processes import ended, finished, relcon, signal_in
from services import over_tmpfs, until

from relcon_dask.cli.display import Console
from relcon_dask.store import lock
from relcon_dask.store.backends import Folder


def state(store):
    return json.loads(finished(["status", store, "--json"])[1])["state"]


def assert_resumes(arguments, folder, method):
    code, log = finished(arguments)
    assert code == 0, log
    assert jobs.labels(folder) == jobs.expected(method)
    return jobs.logged_outcomes(log)


@pytest.mark.parametrize("method", jobs.METHODS)
def test_sigkill_in_each_stage_in_turn_loses_no_chunk(tmp_path, method):
    arguments, store = jobs.command(tmp_path, method), tmp_path / "run.zarr"
    names, kept = jobs.stages(method), {}
    for done, stage in enumerate(names):
        code, log = finished(arguments, signal_in(stage, signal.SIGKILL))
        assert code == -signal.SIGKILL, log
        assert list(jobs.logged_outcomes(log).values()) == (["reused"] * done + ["resumed"])[1:]
        assert "Waiting" not in log
        assert jobs.chunks(store, stage)
        kept = {p: mark for p, mark in jobs.chunks(store).items() if "scratch" not in str(p)} | kept
    assert state(store) == "killed"
    assert assert_resumes(arguments, tmp_path, method)["labels"] == "resumed"
    assert kept.items() <= jobs.chunks(store).items()
    assert state(store) == "finished"


def _signal_in_the_eigensolve(number):
    def advance(self, stage, done, total):
        if (stage, done, total) == ("eigenpairs", 5, None):
            os.kill(os.getpid(), number)

    Console.advance = advance


@pytest.mark.parametrize("method", jobs.METHODS)
def test_signals_in_the_eigensolve(tmp_path, method):
    arguments = jobs.command(tmp_path, method)
    for number, exit_code in (signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130):
        code, log = finished(arguments, functools.partial(_signal_in_the_eigensolve, number))
        assert code == exit_code, log
        assert "Traceback" not in log
    assert "stopped by SIGINT" in log
    assert state(tmp_path / "run.zarr") == "stopped"
    assert not lock.claims(Folder(tmp_path / "run.zarr"))
    outcomes = assert_resumes(arguments, tmp_path, method)
    assert (outcomes["kernel"], outcomes["eigenpairs"]) == ("reused", "resumed")


def _hang_in(stage):
    write = Folder.write

    def endless(self, path, *arguments):
        if path.startswith(f"stages/{stage}-"):
            print("hanging", flush=True)
            time.sleep(3600)
        write(self, path, *arguments)

    Folder.write = endless


def test_a_live_writer_is_shown_and_refused_and_does_not_outstay_a_signal(tmp_path):
    arguments = jobs.command(tmp_path, "paper")
    with relcon(arguments, functools.partial(_hang_in, "kernel")) as first:
        until(lambda: "hanging" in first.output)
        for second in arguments, ["prune", tmp_path / "run.zarr"]:
            code, log = finished(second)
            assert code == 1
            assert f"is being written by process {first.pid}" in log
        shown = finished(["status", tmp_path / "run.zarr"])[1]
        assert shown.startswith("Running for")
        assert "points      computed in" in shown
        assert "kernel      running for" in shown
        os.kill(first.pid, signal.SIGTERM)
        assert first.wait() == 143  # although its task would go on for an hour
    assert_resumes(arguments, tmp_path, "paper")


def _hold_before(held):
    """The run cannot finish, however late the test gets round to its signal."""
    start = Console.start

    def waiting(self, stage):
        if stage == held:
            time.sleep(200)
        start(self, stage)

    Console.start = waiting


def _signal_in_a_finalizer(number):
    finish = Console.finish

    def dropping(self, *arguments):
        Console.finish = finish
        weakref.finalize(set(), signal.raise_signal, number)

    Console.finish = dropping


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_finalizer_still_stops_the_run(tmp_path, number):
    """Python drops an exception raised there, as in a `__del__` or a collector's callback."""
    hooks = [
        functools.partial(_signal_in_a_finalizer, number),
        functools.partial(_hold_before, "labels"),
    ]
    code, log = finished(jobs.command(tmp_path, "paper"), *hooks)
    assert code == 128 + number, log
    assert "Traceback" not in log
    assert state(tmp_path / "run.zarr") == "stopped"


def test_ctrl_c_ends_local_workers_which_listen_on_loopback_alone(tmp_path):
    arguments, hold = jobs.command(tmp_path, "paper"), functools.partial(_hold_before, "labels")
    with relcon([*arguments, "--workers=2", "--dashboard=:0"], hold) as run:
        until(lambda: "answers     started" in run.output or not run.alive)
        children = psutil.Process(run.pid).children(recursive=True)
        sockets = [c for p in [psutil.Process(run.pid), *children] for c in p.net_connections()]
        listening = [c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN]
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait() == 130, run.output
    assert len(listening) >= 6
    assert set(listening) == {"127.0.0.1"}
    assert "Dashboard: http://127.0.0.1:" in run.output
    assert "Traceback" not in run.output
    until(lambda: all(ended(child.pid) for child in children))
    assert_resumes(arguments, tmp_path, "paper")


FULL_DISK = """
import contextlib, io, json, os, shutil, sys
from relcon_dask.cli import main

disk, logs = sys.argv[1], []
for arguments in json.loads(sys.argv[2]):
    shutil.rmtree(disk + "/run.zarr", ignore_errors=True)
    with open(disk + "/ballast", "wb", buffering=0) as ballast:
        ballast.write(bytes(shutil.disk_usage(disk).free))
    logs.append([])
    while not logs[-1] or logs[-1][-1][0]:
        with contextlib.redirect_stderr(io.StringIO()) as log:
            logs[-1].append((main(arguments), log.getvalue()))
        os.truncate(disk + "/ballast", os.path.getsize(disk + "/ballast") - 96 * 1024)
    os.remove(disk + "/ballast")
print(json.dumps(logs))
"""


def test_a_full_disk(tmp_path):
    """The disk is full at first, and gains a little room before each rerun."""
    disk = tmp_path / "disk"
    for name in "disk", *jobs.METHODS:
        (tmp_path / name).mkdir()
    commands = [jobs.command(tmp_path / m, m, store=disk / "run.zarr") for m in jobs.METHODS]
    script = [sys.executable, "-c", FULL_DISK, disk, json.dumps(commands)]
    done = subprocess.run([*over_tmpfs(disk, "4m"), *script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for method, runs in zip(jobs.METHODS, json.loads(done.stdout.splitlines()[-1]), strict=True):
        assert len(runs) > 4
        for code, log in runs[:-1]:
            assert code == 1
            assert f"the store {disk}/run.zarr: No space left on device" in log
            assert "Waiting" not in log
        assert jobs.logged_outcomes(runs[-1][1])["kernel"] == "reused"
        assert jobs.labels(tmp_path / method) == jobs.expected(method)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "number"),
    list(itertools.product(jobs.METHODS, [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])),
)
def test_each_signal_in_each_stage_then_one_rerun(tmp_path, method, number):
    for stage in jobs.stages(method):
        arguments = jobs.command(tmp_path, method, store=tmp_path / stage)
        code, log = finished(arguments, signal_in(stage, number))
        assert code == (-9 if number == signal.SIGKILL else 128 + number), log
        assert "Traceback" not in log
        assert_resumes(arguments, tmp_path, method)
