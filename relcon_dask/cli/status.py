"""Show a store's stages, progress and timings, and a running job's dashboard."""

import argparse
import json
import time
from collections import Counter
from typing import Any

from relcon_dask.cli import options
from relcon_dask.cli.display import printable, steps
from relcon_dask.errors import ResourceError
from relcon_dask.wording import count, duration

_RESUME = " The same command resumes it."
_STATES = {
    "running": "Running for {lasted}, as {writer}.",
    "finished": "Finished at {updated}, in {lasted}.",
    "failed": "Failed at {updated}: {error}",
    "stopped": "Stopped by a signal at {updated}." + _RESUME,
    "killed": "Killed: {writer} was last heard from at {updated}." + _RESUME,
    "silent": "Probably killed: {writer} was last heard from at {updated}." + _RESUME,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument("--json", action="store_true", help="print the record, for scripts")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.store import Store, lock
    from relcon_dask.store.status import SUBMITTED, last_attempt

    store = Store.open(arguments.store)
    record, result = last_attempt(store.folder), store.run_record()
    submitted = store.folder.attributes(SUBMITTED)
    in_slurm = queue_lines(submitted) if submitted else []
    if arguments.json:
        if in_slurm:
            record = (record or {"state": "queued"}) | {"slurm": in_slurm}
        print(json.dumps(record, indent=1))
        return
    if record is None:
        print(printable("\n".join(["Finished." if result else "No run has begun.", *in_slurm])))
        return
    running = record["state"] == "running"
    lines = [
        _STATES[record["state"]].format(
            lasted=duration(record["updated"] - record["started"]),
            updated=time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(record["updated"])),
            writer=lock.writer(record),
            error=record.get("error"),
        )
    ]
    if running and record["dashboard"]:
        lines.append(f"Dashboard: {record['dashboard']}")
    for name, stage in record["stages"].items():
        lines.append(f"  {name:<11} {_stage(stage, record['updated'], running)}")
    if result and record["state"] != "finished":
        lines.append("The store also holds the result of an earlier run.")
    if result and result.get("steps", 0) is None:  # as `Run.has_all_labels`, without its imports
        lines.append("That opened an interview. Only its sample has labels until it is finished.")
    print(printable("\n".join(lines + in_slurm)))


def queue_lines(submitted: dict[str, Any]) -> list[str]:
    """What SLURM says of a submitted job and its workers, for as long as they are in its queue."""
    from relcon_dask.runtime.submission import queued_jobs

    try:
        driver, workers = queued_jobs(submitted)
    except ResourceError as error:
        return [f"SLURM cannot be asked about its jobs. {error}"]
    where = f" on the cluster {submitted['cluster']}" if submitted["cluster"] else ""
    lines = [f"SLURM job {driver.number}{where} is {driver.state_text}."] if driver else []
    state_texts = Counter(worker.state_text for worker in workers)
    return lines + [
        f"{count(n, 'worker job')}: {state_text}." for state_text, n in state_texts.items()
    ]


def _stage(stage: dict[str, Any], now: float, running: bool) -> str:
    if "outcome" in stage:
        return f"{stage['outcome']} in {duration(stage['seconds'])}"
    text = "running for" if running else "unfinished after"
    text += f" {duration(now - stage.get('started', now))}"
    return f"{text}: {steps(stage['done'], stage['total'])}" if "done" in stage else text
