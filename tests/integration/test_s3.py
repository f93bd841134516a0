"""`dask scheduler` and `dask worker` processes that share nothing but a real S3 server."""

import contextlib
import functools
import io
import json
import os
import signal
import subprocess
import sys
import urllib.request

import dask
import distributed
import jobs
import pandas as pd
import processes
import pytest
import s3fs
import zarr
from services import free_ports, over_tmpfs, program, until

from relcon_dask.cli.display import Console
from relcon_dask.locations import Location
from relcon_dask.store import Store, lock

KEY, SECRET = "dummy-key-id", "dummy-secret-7f3a"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class Server:
    """SeaweedFS, on loopback."""

    def __init__(self, folder):
        self.folder, self.ports = folder, dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "FSSPEC_"))}
        self.env |= {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
        }
        self.files = s3fs.S3FileSystem(
            key=KEY,
            secret=SECRET,
            endpoint_url=self.url,
            client_kwargs={"region_name": "us-east-1"},
            config_kwargs={"proxies": {}},
            use_listings_cache=False,
        )

    def start(self):
        ports = {name: port for name, port in self.ports.items() if not name.startswith("s3")}
        flags = {"dir": self.folder, "ip": "127.0.0.1", "filer": "true", **ports}
        flags |= {"volume.max": 32, "master.volumeSizeLimitMB": 64, "volume.preStopSeconds": 0}
        flags |= {"master.electionTimeout": "200ms", "master.heartbeatInterval": "50ms"}
        self._storage = self._weed("server", flags | {"master.telemetry": "false"})
        self.start_endpoint()
        self.files.makedirs("bucket", exist_ok=True)
        self.files.pipe("bucket/ready", b"ready")

    def start_endpoint(self):
        """The process that speaks S3. It restarts at once, where the storage would take 15 s."""
        filer = f"127.0.0.1:{self.ports['filer.port']}.{self.ports['filer.port.grpc']}"
        ports = {"port": self.ports["s3.port"], "port.grpc": self.ports["s3.port.grpc"]}
        self.process = self._weed("s3", {"filer": filer, "port.iceberg": 0, **ports})
        until(self._answers)

    def _weed(self, command, flags):
        flags = [f"-{k}={v}" for k, v in (flags | {"ip.bind": "127.0.0.1"}).items()]
        with open(self.folder / "log", "a") as log:
            return subprocess.Popen(
                [program("weed"), command, *flags],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def _answers(self):
        assert self.process.poll() is self._storage.poll() is None, (
            self.folder / "log"
        ).read_text()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), opener.open(f"{self.url}/healthz", timeout=5):
            return True

    def stop(self):
        for process in self.process, self._storage:
            process.kill()
            process.wait()

    def labels(self, name):
        return pd.read_csv(io.BytesIO(self.files.cat(f"bucket/{name}.csv")))["cluster"].tolist()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    program("weed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server, local = Server(tmp_path_factory.mktemp("s3")), tmp_path_factory.mktemp("input")
        try:
            server.start()
            zarr.create_array(local / "x.zarr", data=jobs.X, chunks=(60, 2))
            jobs.write_inputs(local)
            for path in filter(os.path.isfile, local.rglob("*")):
                server.files.pipe(f"bucket/{path.relative_to(local)}", path.read_bytes())
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """The driver's folder. Where it is, the scheduler and each worker have an empty disk."""
    return tmp_path_factory.mktemp("private")


@pytest.fixture(scope="module")
def scheduler(s3, private):
    (port,) = free_ports(1)
    address, env = f"tcp://127.0.0.1:{port}", s3.env | {"TMPDIR": str(private)}
    start = [*over_tmpfs(private), sys.executable, "-m", "dask"]
    quiet = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    worker = ["worker", address, "--nthreads=1", "--no-nanny"]
    commands = [["scheduler", f"--port={port}"], worker, worker]
    started = [subprocess.Popen([*start, *command, *quiet], env=env) for command in commands]
    try:
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in started:
            process.kill()
            process.wait()


def command(folder, method, name, *more):
    arguments = jobs.command(folder, method, f"s3://bucket/{name}.zarr", "s3://bucket/x.zarr")
    arguments = [a for a in arguments if not a.startswith(("--triplets", "--labels"))]
    files = ["--triplets=s3://bucket/triplets.csv", f"--labels=s3://bucket/{name}.csv"]
    return [*arguments, *files, *more]


def _kill_at(stage, pid):
    start = Console.start

    def killing(self, name):
        if name == stage:
            os.kill(pid, signal.SIGKILL)
        start(self, name)

    Console.start = killing


@pytest.mark.slow
@pytest.mark.parametrize("method", ["paper", "guided"])
def test_the_server_stops_and_starts_again(s3, scheduler, private, method):
    arguments = command(private, method, method, f"--scheduler={scheduler}")
    done, stage = jobs.halfway(method)
    outage = functools.partial(_kill_at, stage, s3.process.pid)
    code, failed = processes.finished(arguments, jobs.as_if_large, outage, env=s3.env)
    s3.process.wait(60)
    s3.start_endpoint()
    assert code == 1, failed
    assert f"the store s3://bucket/{method}.zarr" in failed
    assert "Traceback" not in failed

    code, log = processes.finished(arguments, jobs.as_if_large, env=s3.env)
    assert code == 0, log
    assert jobs.reused(log) == done
    assert s3.labels(method) == jobs.expected(method)
    stored = b"".join(s3.files.cat(s3.files.find(f"bucket/{method}.zarr")).values())
    for secret in KEY, SECRET:
        assert secret not in failed + log
        assert secret.encode() not in stored


@pytest.mark.slow
def test_status_verify_repair_and_prune(s3, tmp_path):
    def relcon(*arguments):
        return processes.finished(arguments, env=s3.env)

    arguments, store = command(tmp_path, "paper", "kept"), "s3://bucket/kept.zarr"
    assert relcon(*arguments, "--n-neighbors=9")[0] == 0
    deleted, cut_short = [n for n in s3.files.find("bucket/kept.zarr") if "/tiles/c" in n][:2]
    s3.files.rm(deleted)
    s3.files.pipe(cut_short, s3.files.cat(cut_short)[:-9])
    code, log = relcon("verify", store)
    assert code == 1
    assert "tiles: chunks 0, 1" in log
    assert jobs.logged_outcomes(relcon(*arguments)[1])["kernel"] == "repaired"
    assert s3.labels("kept") == jobs.expected("paper")
    assert "Deleted 3 superseded stages" in relcon("prune", store)[1]
    assert len(s3.files.glob("bucket/kept.zarr/stages/labels-*/zarr.json")) == 1
    assert relcon("status", store)[1].startswith("Finished")


@pytest.mark.slow
def test_an_empty_folder_that_a_console_made_can_be_a_store(s3, tmp_path):
    s3.files.call_s3("put_object", Bucket="bucket", Key="console/", Body=b"")
    arguments = jobs.command(tmp_path, "paper", "s3://bucket/console")
    code, log = processes.finished([*arguments, "--block-size=150"], env=s3.env)
    assert code == 0, log
    assert jobs.labels(tmp_path) == jobs.expected("paper")

    s3.files.call_s3("put_object", Bucket="bucket", Key="theirs/photos/", Body=b"")
    code, log = processes.finished([*arguments, "--store=s3://bucket/theirs"], env=s3.env)
    assert code == 1
    assert "holds other files (such as photos)" in log


@pytest.mark.parametrize("output", ["store", "distances"])
def test_a_missing_bucket_is_refused_before_the_input_is_read(s3, tmp_path, output):
    arguments = [*jobs.command(tmp_path, "paper"), f"--{output}=s3://absent/out.zarr"]
    (tmp_path / "data.csv").write_bytes(b"")
    code, log = processes.finished(arguments, env=s3.env)
    assert code == 1
    assert "There is no bucket absent" in log
    assert not s3.files.exists("absent")


def _list_twice(url, steps):
    folder = Store.create(url).folder
    print(list(lock.claims(folder)), flush=True)
    until((steps / "claimed").exists)
    print(list(lock.claims(folder)))


def test_a_writers_claim_is_seen_by_a_process_that_has_listed_the_store_before(s3, tmp_path):
    """The lock rests on this, and s3fs by default keeps listings for good."""
    with processes.Process(_list_twice, "s3://bucket/seen", tmp_path, env=s3.env) as reader:
        until(lambda: reader.output)
        group = {"zarr_format": 3, "node_type": "group", "attributes": {"relcon_dask": {}}}
        s3.files.pipe("bucket/seen/writer-0/zarr.json", json.dumps(group).encode())
        (tmp_path / "claimed").touch()
        assert reader.wait() == 0, reader.output
        assert reader.output == "[]\n['writer-0']\n"


def _read_twice(url, steps):
    def show():
        files, folder = Location.of(url).resolve()
        print([Location.of(f"s3://{name}").read() for name in files.ls(folder)], flush=True)

    show()
    until((steps / "written").exists)
    show()


def test_an_input_is_read_as_another_process_has_since_written_it(s3, tmp_path):
    s3.files.pipe("bucket/parts/a.csv", b"1")
    with processes.Process(_read_twice, "s3://bucket/parts", tmp_path, env=s3.env) as reader:
        until(lambda: reader.output)
        s3.files.pipe({"bucket/parts/a.csv": b"123", "bucket/parts/b.csv": b"4"})
        (tmp_path / "written").touch()
        assert reader.wait() == 0, reader.output
        assert reader.output == "[b'1']\n[b'123', b'4']\n"


@pytest.mark.slow
def test_what_workers_cannot_see_is_refused_before_any_work(s3, scheduler, private):
    zarr.create_array(private / "x.zarr", data=jobs.X)
    local = jobs.command(private, "guided", data="s3://bucket/x.zarr")
    shared = functools.partial(jobs.command, private, "guided", "s3://bucket/b")
    cases = {
        f"The store {private}/run.zarr is not there": local,
        "Pass store= (or --store)": local[:-1],
        "x.zarr: no such file": shared(private / "x.zarr"),
        "data.csv: no such file or folder.\nEvery worker needs the": shared(),
    }
    hook = functools.partial(dask.config.set, {"temporary-directory": str(private)})
    for message, arguments in cases.items():
        arguments = [a for a in arguments if not a.startswith("--triplets")]
        arguments += ["--triplets=s3://bucket/triplets.csv", f"--scheduler={scheduler}"]
        code, log = processes.finished(arguments, jobs.as_if_large, hook, env=s3.env)
        assert code == 1
        assert message in log
        assert "started" not in log
    assert not list(private.glob("relcon-*"))


def test_wrong_credentials_and_passwords_in_urls_are_not_shown(s3, tmp_path):
    (closed,) = free_ports(1)
    host = s3.url.removeprefix("http://")
    cases = [
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, {}),
        ({"AWS_ENDPOINT_URL": f"http://me:hunter2@127.0.0.1:{closed}"}, {}),
        ({}, {"store": "s3://me:hunter2@bucket/run.zarr"}),
        ({}, {"store": "s3://me:hunter2/x@bucket/run.zarr"}),
        ({}, {"store": "s3://bucket/run.zarr?token=hunter2"}),
        ({}, {"data": f"http://me:hunter2@{host}/bucket/absent.csv"}),
    ]
    for env, places in cases:
        arguments = jobs.command(tmp_path, "paper", **{"store": "s3://bucket/no.zarr"} | places)
        code, log = processes.finished(arguments, env=s3.env | env)
        assert code == 1
        assert log.startswith("relcon: error: ")
        assert "hunter2" not in log
