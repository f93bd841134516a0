"""The stage that keeps a run's table of answers."""

import json
from typing import Any

import numpy as np

from relcon_dask.answers import Answers
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage
from relcon_dask.tables import Encoding


def answer_arrays(answers: Answers) -> dict[str, Any]:
    encodings = {key: encoding.to_json() for key, encoding in answers.encodings.items()}
    lines = np.frombuffer(answers.to_bytes(), np.uint8)
    return {"lines": lines, "encodings": np.array([json.dumps(encodings, sort_keys=True)], object)}


@stage("answers", revision=3)
def keep_answers(work: Work, arrays: dict[str, Any]) -> None:
    work.keep(**arrays)


def stored_answers(stored: Stage) -> Answers:
    texts = json.loads(str(stored["encodings"].read()[0]))
    encodings = {key: Encoding.from_json(text) for key, text in texts.items()}
    return Answers.from_bytes(stored["lines"].read().tobytes(), encodings)
