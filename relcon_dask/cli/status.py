"""Show a store's stages, progress and timings, and a running job's dashboard."""

import argparse
import json
import time
from typing import Any

from relcon_dask.cli.display import printable, steps
from relcon_dask.wording import duration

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
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--json", action="store_true", help="print the record, for scripts")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.store import Store, lock
    from relcon_dask.store.status import last_attempt

    store = Store.open(arguments.store)
    record, has_result = last_attempt(store.folder), store.run_record() is not None
    if arguments.json:
        print(json.dumps(record, indent=1))
        return
    if record is None:
        print("Finished." if has_result else "No run has begun.")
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
    if has_result and record["state"] != "finished":
        lines.append("The store also holds the result of an earlier run.")
    print(printable("\n".join(lines)))


def _stage(stage: dict[str, Any], now: float, running: bool) -> str:
    if "outcome" in stage:
        return f"{stage['outcome']} in {duration(stage['seconds'])}"
    text = "running for" if running else "unfinished after"
    text += f" {duration(now - stage.get('started', now))}"
    return f"{text}: {steps(stage['done'], stage['total'])}" if "done" in stage else text
