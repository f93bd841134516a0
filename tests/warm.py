"""Imported once by the process that `processes` forks from: it loads all that a run needs."""

import jobs

import relcon_dask.cli.job  # noqa: F401

jobs.run_undisturbed()
