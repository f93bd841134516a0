"""Whether the model's account of itself is true, on the real sets. The analyst is simulated.

After a ten-minute interview, over the rows that no answer named:
  miss     how far `agreement_` is from the share of rows that the analyst names as the model does
  covered  1 if `agreement_interval_` holds that share, and otherwise 0
  ece      the expected calibration error of `strengths_`
Where eight or more classes came with the data, with five examples of every second class:
  novel    what the examples add to the ARI on the rows of the other classes
"""

import numpy as np

from pipelines.quality import board
from pipelines.quality.measures import ari, calibration_error
from pipelines.quality.methods import interviewed
from pipelines.quality.real import TIMED
from pipelines.quality.real_sets import CUSTOMERS, HALVES, RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon


def after_an_interview(task: RealTask) -> board.Cells:
    x, y = task
    analyst = TimedAnalyst(y, np.random.default_rng(0), TIMED["ten_minutes"])
    model, unseen = interviewed(x, analyst), ~analyst.seen
    names = model.cluster_names_
    said = np.array([names[label] for label in model.labels_[unseen]])
    right = said == analyst.believed[unseen].astype(str)
    low, high = model.agreement_interval_
    return {
        "miss": abs(model.agreement_ - right.mean()),
        "covered": float(low <= right.mean() <= high),
        "ece": calibration_error(model.strengths_[unseen], right),
    }


def gain_on_unnamed_classes(task: RealTask) -> float:
    x, y = task
    rest = y % 2 == 1
    examples = {int(row): f"class {k}" for k in set(y[~rest]) for row in np.flatnonzero(y == k)[:5]}
    helped, alone = RelCon().fit_predict(x, examples=examples), RelCon().fit_predict(x)
    return ari(y[rest], helped[rest]) - ari(y[rest], alone[rest])


def measure(name: str, task: RealTask) -> board.Cells:
    many = name not in CUSTOMERS and task[1].max() >= 8
    return {**after_an_interview(task), "novel": gain_on_unnamed_classes(task) if many else np.nan}


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__, draws=None).parse_args(argv)
    suites = board.chosen(real_suites(args.data), args)
    board.tabulate(suites, measure, ["miss", "covered", "ece", "novel"], args.json, HALVES)


if __name__ == "__main__":
    main()
