"""Show the memory, disk and time that a run would need, without starting it.

It takes the arguments of `relcon run`.
"""

import argparse

from relcon_dask.cli import options, run
from relcon_dask.wording import count, duration, size

add_arguments = run.add_arguments


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask import driver
    from relcon_dask.cli.job import Job
    from relcon_dask.estimator import read_inputs
    from relcon_dask.params import Settings
    from relcon_dask.runtime import connect

    job = Job.from_arguments(arguments)
    resources = connect.resources(job.cluster)
    model, table = job.opened(keep=False)
    settings = Settings.checked(model.get_params())
    answers = read_inputs(model, table, None, **options.picked(job.values, options.ANSWERS))[1]
    plan = driver.plan_fit(table, answers, model.get_params(), resources)
    threads = count(resources.threads, "thread")
    workers = f"{count(resources.workers, 'worker')} with {threads} each"
    triplets = int(answers.is_in("kind", ["triplet", "odd one out"]).sum())
    others = len(answers) - triplets - int(answers.is_in("kind", ["skip"]).sum())
    inputs = [
        count(table.n_rows, "row"),
        count(table.n_columns, "encoded column"),
        count(triplets, "triplet"),
    ]
    if others:
        inputs.append(count(others, "other answer"))
    lines = {
        "Input": ", ".join(inputs),
        "Method": f"{settings.method}, with a {settings.layout} kernel",
        "Runs on": f"{threads} in this process" if resources.in_process else workers,
        "Block size": count(plan.block_rows, "point"),
        "Memory per worker": f"{size(plan.worker_bytes)} of {size(resources.memory)}",
        "Memory on the driver": f"{size(plan.driver_bytes)} of {size(resources.driver_memory)}",
        "Disk": size(plan.disk_bytes),
        "Time": f"roughly {duration(plan.seconds)}",
    }
    if table.prose is not None:
        lines["Time"] += ", after the texts are embedded: a run says how long that will take"
    for title, text in lines.items():
        print(f"{title:<22}{text}")
