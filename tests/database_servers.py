"""Real database servers, on loopback. `.ci/services` installs them."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pymysql
from services import free_ports, program, until

USER = "analyst"
# PostgreSQL refuses to run as root.
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


@contextlib.contextmanager
def postgresql(folder):
    """Yields the URL of an empty database, with a user and a password that the server checks.

    The server's log goes to `folder`. Its data go elsewhere, since only its owner may enter a
    folder that pytest makes.
    """
    initdb, server, is_ready = (program(name) for name in ("initdb", "postgres", "pg_isready"))
    password, (port,) = f"pw{secrets.token_hex(8)}", free_ports(1)
    with tempfile.TemporaryDirectory(prefix="postgresql-", dir="/tmp") as home:
        as_owner = []
        if os.geteuid() == 0:
            shutil.chown(home, "nobody")
            as_owner = AS_NOBODY
        (password_file := Path(home, "password")).write_text(password)
        password_file.chmod(0o644)
        data = f"{home}/data"
        access = [f"--username={USER}", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        text = ["--encoding=UTF8", "--locale=C.UTF-8"]
        made = [*as_owner, initdb, "--no-sync", *access, *text, data]
        subprocess.run(made, cwd=home, check=True, stdout=subprocess.DEVNULL)

        command = [*as_owner, server, "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        probe = [is_ready, "--quiet", "--host=127.0.0.1", f"--port={port}", f"--username={USER}"]
        log = Path(folder, "postgresql.log")
        # An interrupt is the shutdown that doesn't wait for clients to leave.
        with _running(command, log, lambda: subprocess.call(probe) == 0, signal.SIGINT, home):
            yield f"postgresql://{USER}:{password}@127.0.0.1:{port}/postgres"


@contextlib.contextmanager
def mariadb(folder):
    """Yields the arguments of `pymysql.connect` for an empty database."""
    server, (port,) = program("mariadbd"), free_ports(1)
    access = {"host": "127.0.0.1", "port": port, "user": USER, "charset": "utf8mb4"}

    def create_database():
        with contextlib.suppress(pymysql.OperationalError), pymysql.connect(**access) as connection:
            connection.cursor().execute("CREATE DATABASE shop CHARACTER SET utf8mb4")
            return True
        return False

    # A short path, since a socket lies in it.
    with tempfile.TemporaryDirectory(prefix="mariadb-", dir="/tmp") as home:
        command = [server, "--no-defaults", "--skip-grant-tables", f"--datadir={home}"]
        command += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={home}/socket"]
        if os.geteuid() == 0:
            command.append("--user=root")
        with _running(command, Path(folder, "mariadb.log"), create_database, signal.SIGTERM, home):
            yield access | {"database": "shop"}


@contextlib.contextmanager
def _running(command, log, is_ready, stop_signal, home):
    with open(log, "w") as output:
        server = subprocess.Popen(command, cwd=home, stdout=output, stderr=output)
    try:
        until(lambda: server.poll() is not None or is_ready())
        assert server.poll() is None, log.read_text()
        yield
    finally:
        server.send_signal(stop_signal)
        server.wait()
