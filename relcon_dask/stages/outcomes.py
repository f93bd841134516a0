"""Each row's outcomes. They are kept for the summary, and no other stage reads them."""

import json

import numpy as np

from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.store import Stage
from relcon_dask.tables.outcomes import Outcome

_CHUNK_ROWS = 2**18


def keep_outcomes(context: Context, outcomes: list[Outcome]) -> None:
    if outcomes:
        about = [
            {name: value for name, value in each._asdict().items() if name != "values"}
            for each in outcomes
        ]
        _keep(context, json.dumps(about), np.column_stack([each.values for each in outcomes]))


@stage("outcomes")
def _keep(work: Work, columns: str, values: np.ndarray) -> None:
    work.keep(columns=[columns])
    work.put(work.stage.add_chunked("values", values.shape, (_CHUNK_ROWS,)), values)


def stored_outcomes(stored: Stage) -> list[Outcome]:
    about, values = json.loads(str(stored["columns"].read()[0])), stored["values"].read()
    return [Outcome(values=own, **each) for each, own in zip(about, values.T, strict=True)]
