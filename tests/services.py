"""Programs that some tests need. `.ci/services` installs them."""

import contextlib
import functools
import os
import secrets
import shutil
import socket
import subprocess
import time

import pytest


def lacking(what):
    reason = f"needs {what} (see .ci/services)"
    if os.environ.get("RELCON_REQUIRE_SERVICES") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or lacking(f"{name} on the PATH")


@functools.cache
def _can_unshare():
    trial = [program("unshare"), "--map-root-user", "--mount", "--net", "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def unshare(*flags):
    """The start of a command that runs in namespaces of its own."""
    if not _can_unshare():
        lacking("leave to make user, mount and network namespaces")
    return ["unshare", "--map-root-user", *flags]


def over_tmpfs(folder, size="64m"):
    """The start of a command that sees an empty disk of its own at `folder`."""
    mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    return [*unshare("--mount"), "sh", "-c", mount, str(folder)]


def free_ports(count):
    """Below those that the system hands out, or a worker might get one before its server starts."""
    ports = set()
    while len(ports) < count:
        port = 10_000 + secrets.randbelow(22_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.add(port)
    return list(ports)


def until(condition, seconds=180):
    """Wait for `condition()` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result
