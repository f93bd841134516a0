"""The files under deploy/ fit their published schemas and this release, and expose nothing."""

import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from services import lacking, program

from relcon_dask.cli import main
from relcon_dask.cli.app import build_parser
from relcon_dask.cli.job import Job

DEPLOY = Path(__file__).parents[2] / "deploy"
KUBERNETES = "1.31"


def manifest(name):
    return yaml.safe_load((DEPLOY / "kubernetes" / name).read_text())


def strict(schema):
    """Kubernetes drops unknown fields in silence, so that a misspelt one would pass."""
    if isinstance(schema, dict):
        if "properties" in schema and schema.get("type") == "object":
            schema.setdefault("additionalProperties", False)
        for part in schema.values():
            strict(part)
    return schema


def test_the_dask_job_fits_the_operators_schema():
    folder = os.environ.get("RELCON_DASK_CRDS") or lacking("the Dask operator's CRDs")
    definition = yaml.load(Path(folder, "daskjob.yaml").read_text(), yaml.CSafeLoader)["spec"]
    (version,), job = definition["versions"], manifest("job.yaml")
    assert job["apiVersion"] == f"{definition['group']}/{version['name']}"
    assert job["kind"] == definition["names"]["kind"]
    schema = strict(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    validator = jsonschema.Draft4Validator(schema)
    validator.validate(job["spec"])
    job["spec"]["cluster"]["spec"]["worker"]["replica"] = 2
    assert not validator.is_valid(job["spec"])


def test_the_kubernetes_scheduler_is_internal_and_its_job_is_a_valid_command():
    policy, job = manifest("network-policy.yaml"), manifest("job.yaml")
    kubernetes_validate.validate(policy, KUBERNETES, strict=True)
    assert policy["spec"]["podSelector"]["matchLabels"] == {
        "dask.org/cluster-name": job["metadata"]["name"]
    }
    assert job["spec"]["cluster"]["spec"]["scheduler"]["service"]["type"] == "ClusterIP"
    (driver,) = job["spec"]["job"]["spec"]["containers"]
    parsed = Job.from_arguments(build_parser().parse_args(driver["args"][1:]))
    assert parsed.cluster.scheduler == "$(DASK_SCHEDULER_ADDRESS)"


def test_a_kubernetes_job_that_fails_ends_its_pod_which_frees_the_workers():
    """The operator deletes the cluster when the pod's phase becomes Succeeded or Failed."""
    folder = os.environ.get("RELCON_DASK_CRDS") or lacking("the Dask operator's source")
    source = (Path(folder).parents[3] / "controller" / "controller.py").read_text()
    handlers = [part for part in source.split("@kopf.on.") if "await cluster.delete()" in part]
    phases = {re.search(r'new="(\w+)"', part)[1] for part in handlers if "job-runner" in part}
    assert phases == {"Succeeded", "Failed"}
    assert manifest("job.yaml")["spec"]["job"]["spec"]["restartPolicy"] == "Never"


def test_compose_is_valid_and_publishes_no_scheduler():
    command = [program("docker-compose"), "-f", DEPLOY / "compose.yaml", "--profile=driver"]
    command += ["config", "--format=json"]
    env = os.environ | {"RELCON_S3_SECRET": "dummy"}
    services = json.loads(subprocess.check_output(command, env=env))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {(port["host_ip"], port["target"]) for port in ports} == {
        ("127.0.0.1", 8333),
        ("127.0.0.1", 8787),
    }
    job = Job.from_arguments(build_parser().parse_args(["run", str(DEPLOY / "job.toml")]))
    assert job.cluster.scheduler in services["worker"]["command"]
    with pytest.raises(subprocess.CalledProcessError):
        subprocess.check_output(command, env=env | {"RELCON_S3_SECRET": ""})


def test_the_slurm_example_finds_the_examples_data(tmp_path, capsys):
    job = shutil.copy(DEPLOY / "slurm" / "job.toml", tmp_path)
    runpy.run_path(str(DEPLOY / "example.py"))["main"](str(tmp_path))
    assert main(["plan", job]) == main(["submit", job, "--dry-run"]) == 0
    shown = capsys.readouterr().out
    assert "1,797 rows, 64 encoded columns, 300 triplets" in shown
    assert "#SBATCH --time=00:30:00" in shown
