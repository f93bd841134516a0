"""A real SLURM on this machine, which needs root: a login node and two compute nodes.

Each node has its own network, host name and process ids, and they share the file system. Nothing
listens outside their network. `python tests/slurm_cluster.py` opens a shell on the login node, and
stops the cluster when that ends.
"""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

ADDRESSES = {"login": "10.77.0.1", "node1": "10.77.0.11", "node2": "10.77.0.12"}
INTERFACE = "fabric0"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter"]
# cred_expire is how long a requeued job is held back: by default two minutes, here 20 s, which is
# still longer than Dask would wait for a lost worker.
CONFIGURATION = """
ClusterName={cluster}
SlurmctldHost=login({login})
SlurmctldPort={port}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=20
StateSaveLocation={folder}/{cluster}-state
SlurmctldPidFile={folder}/{cluster}.pid
SlurmdSpoolDir={folder}/%n-spool
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
SlurmdTimeout=15
ReturnToService=2
NodeName=node1 NodeAddr={node1} CPUs=8 RealMemory=16000
NodeName=node2 NodeAddr={node2} CPUs=8 RealMemory=16000
PartitionName=batch Nodes=ALL Default=YES MaxTime=2:00:00 LLN=YES
PartitionName=other Nodes=ALL MaxTime=2:00:00
"""
# Commands find a site's other clusters through its accounting database.
ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={login}
AccountingStoragePass={folder}/munge.socket
"""
DATABASE = """
AuthInfo=socket={folder}/munge.socket
DbdHost=login
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
"""


class Cluster:
    def __init__(self, folder, stack, with_second):
        self._with_second = with_second
        self.folder, self._stack, self._nodes = folder, stack, {}
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM_", "SBATCH_"))}
        self.env["SLURM_CONF"] = str(self.configure("home", 6817))

    def configure(self, cluster, port):
        path = self.folder / f"{cluster}.conf"
        values = {"cluster": cluster, "port": port, "folder": self.folder}
        text = CONFIGURATION + ACCOUNTING * self._with_second
        path.write_text(text.format(**values, **ADDRESSES))
        return path

    def start(self):
        for node in ADDRESSES:
            self._boot(node)
        (self.folder / "munge.key").write_bytes(os.urandom(64))
        (self.folder / "munge.key").chmod(0o600)
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        flags = [f"--{flag}={self.folder}/munge.{suffix}" for flag, suffix in files.items()]
        self.daemon("login", "munged", "--foreground", "--force", *flags)
        self.wait_for((self.folder / "munge.socket").exists)
        if self._with_second:
            self._start_second()
        self.daemon("login", "slurmctld", "-D")
        self.wait_for(lambda: self.succeeds("scontrol", "ping"))
        self.start_slurmd("node1", "node2")

    def _start_second(self):
        """The cluster "away", whose nodes never come up."""
        (data := self.folder / "database").mkdir()
        flags = ["--no-defaults", "--user=root", "--skip-grant-tables", "--bind-address=127.0.0.1"]
        self.daemon("login", "mariadbd", *flags, f"--datadir={data}", f"--socket={data}/socket")
        self.wait_for((data / "socket").exists)
        (self.folder / "slurmdbd.conf").write_text(DATABASE.format(folder=self.folder))
        (self.folder / "slurmdbd.conf").chmod(0o600)
        self.daemon("login", "slurmdbd", "-D")
        self.wait_for(lambda: self.succeeds("sacctmgr", "--immediate", "add", "cluster", "away"))
        away = self.configure("away", 6827)
        away.write_text(away.read_text() + "SlurmdPort=6828\n")
        self.daemon("login", "slurmctld", "-D", env={"SLURM_CONF": str(away)})
        self.wait_for(lambda: self.succeeds("squeue", "--clusters=away"))

    def _boot(self, node):
        """All of a node's processes end with its first one, which ends with its standard input."""
        hosts = self.folder / f"{node}.hosts"
        # As Debian sets a machine up, its own name stands for a loopback address.
        known = {"localhost": "127.0.0.1"} | ADDRESSES | {node: "127.0.1.1"}
        hosts.write_text("".join(f"{address} {name}\n" for name, address in known.items()))
        first = 'hostname "$0" && mount --bind "$1" /etc/hosts && echo && cat'
        spaces = ["--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        holder = subprocess.Popen(
            ["unshare", *spaces, "bash", "-c", f"{first}; exit", node, hosts],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._stack.enter_context(holder)
        assert holder.stdout.readline(), f"{node} did not start"
        (self._nodes[node],) = psutil.Process(holder.pid).children()
        if node == "login":
            self.run("ip", "link", "add", INTERFACE, "type", "bridge")
        else:
            cable = f"link add {node} up master {INTERFACE} type veth peer name {INTERFACE}"
            login = ["nsenter", f"--target={self.pid('login')}", "--net"]
            subprocess.run([*login, "ip", *cable.split(), "netns", str(self.pid(node))], check=True)
        address = f"address add {ADDRESSES[node]}/24 dev {INTERFACE}"
        for step in address, f"link set {INTERFACE} up", "link set lo up":
            self.run("ip", *step.split(), node=node)

    def pid(self, node):
        return self._nodes[node].pid

    def on(self, node):
        """The start of a command that runs on a node."""
        return ["nsenter", f"--target={self.pid(node)}", "--net", "--uts", "--pid", "--mount"]

    def run(self, *command, node="login"):
        command = [*self.on(node), *map(str, command)]
        return subprocess.check_output(command, env=self.env, text=True)

    def succeeds(self, *command):
        done = subprocess.run([*self.on("login"), *command], env=self.env, capture_output=True)
        return done.returncode == 0

    def daemon(self, node, *command, env=None):
        with open(self.folder / f"{node}-{command[0]}.log", "a") as log:
            subprocess.run(
                [*self.on(node), "setsid", "--fork", *command],
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=True,
            )

    def start_slurmd(self, *nodes):
        for node in nodes:
            self.daemon(node, "slurmd", "-D", "-N", node)
        idle = ["sinfo", "--noheader", "--Node", "--partition=batch", "--format=%t"]
        self.wait_for(lambda: self.run(*idle).split() == ["idle", "idle"])

    def processes(self, node):
        return self._nodes[node].children(recursive=True)

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                logs = (f"{log.name}:\n{log.read_text()}" for log in self.folder.glob("*.log"))
                raise TimeoutError("\n".join(logs))
            time.sleep(0.1)


@contextlib.contextmanager
def running(with_second=False):
    with contextlib.ExitStack() as stack:
        # A short path, since sockets lie in it.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp"))
        cluster = Cluster(Path(folder), stack, with_second)
        cluster.start()
        yield cluster


if __name__ == "__main__":
    with running() as started:
        shell = [*started.on("login"), f"--wd={os.getcwd()}", "bash"]
        raise SystemExit(subprocess.run(shell, env=started.env).returncode)
