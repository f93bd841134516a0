"""Real processes that start at once, by forking one that has already loaded the package."""

import asyncio
import functools
import multiprocessing
import os
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

import distributed
import psutil

from relcon_dask.cli import main
from relcon_dask.store.backends import Folder


@functools.cache
def context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm", "processes"])
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        forkserver.ensure_running()
    return context


class Process:
    """Runs `function(*arguments)` in a process group of its own, and keeps what it prints."""

    def __init__(self, function, *arguments, env=None):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        env = dict(os.environ) if env is None else env
        self._process = context().Process(
            target=_child, args=(self._log.name, env, function, arguments)
        )
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    @property
    def alive(self):
        return self._process.is_alive()

    def wait(self):
        """The exit code."""
        self._process.join(240)
        assert not self.alive, self.output
        return self._process.exitcode

    def kill(self):
        self._process.kill()
        self._process.join()


def _child(log, env, function, arguments):
    os.setpgrp()
    os.environ.clear()
    os.environ.update(env)
    multiprocessing.set_start_method("spawn", force=True)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.exit(function(*arguments))


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def relcon(arguments, *hooks, env=None):
    """The command, started after each of `hooks` has been called in its process."""
    return Process(_relcon, list(map(str, arguments)), hooks, env=env)


def finished(arguments, *hooks, env=None):
    """The command's exit code and output."""
    with relcon(arguments, *hooks, env=env) as process:
        return process.wait(), process.output


def _relcon(arguments, hooks):
    for hook in hooks:
        hook()
    return main(arguments)


def signal_in(stage, number):
    """A hook: signal the whole process group, as a terminal would, at a stage's first chunk."""
    return functools.partial(_after_first_write, stage, functools.partial(os.killpg, 0, number))


def _after_first_write(stage, action):
    write, pending = Folder.write, [action]

    def watched(self, path, *arguments):
        write(self, path, *arguments)
        if path.startswith(f"stages/{stage}-") and pending:
            pending.pop()()

    Folder.write = watched


def worker(address, *hooks, **options):
    return Process(_worker, address, hooks, options)


def _worker(address, hooks, options):
    async def serve():
        settings = {"nthreads": 1, "memory_limit": "4GiB", "dashboard_address": "127.0.0.1:0"}
        async with distributed.Worker(address, host="127.0.0.1", **settings | options) as running:
            await running.finished()

    for hook in hooks:
        hook()
    asyncio.run(serve())


def scheduler(**options):
    """A scheduler in this process, with no workers yet."""
    return distributed.LocalCluster(n_workers=0, dashboard_address="127.0.0.1:0", **options)
