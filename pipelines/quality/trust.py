"""Whether the model's account of itself is true, on the real sets. The analyst is simulated.

After a ten-minute interview, over the rows that no answer named:
  ari      as in `real`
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
from pipelines.quality.real_sets import CUSTOMERS, RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon


def after_an_interview(name: str, task: RealTask, draw: int) -> board.Cells:
    x, y = task
    analyst = TimedAnalyst(y, np.random.default_rng(draw), TIMED["ten_minutes"])
    model, unseen = interviewed(x, analyst), ~analyst.seen
    right = (model.labels_at(1) == analyst.believed.astype(str))[unseen]
    low, high = model.agreement_interval_
    return {
        "ari": ari(y[unseen], model.labels_[unseen]),
        "miss": abs(model.agreement_ - right.mean()),
        "covered": float(low <= right.mean() <= high),
        "ece": calibration_error(model.strengths_[unseen], right),
    }


def gain_on_unnamed_classes(name: str, task: RealTask, draw: int) -> board.Cells:
    x, y = task
    if name in CUSTOMERS or y.max() < 8:
        return {}
    rest = y % 2 == 1
    examples = {int(row): f"class {k}" for k in set(y[~rest]) for row in np.flatnonzero(y == k)[:5]}
    helped, alone = RelCon().fit_predict(x, examples=examples), RelCon().fit_predict(x)
    return {"novel": ari(y[rest], helped[rest]) - ari(y[rest], alone[rest])}


def main(argv: list[str] | None = None) -> None:
    measures = {"interview": after_an_interview, "novel": gain_on_unnamed_classes}
    args = board.options(__doc__, measures).parse_args(argv)
    board.tabulate(args, real_suites(args.data), measures)


if __name__ == "__main__":
    main()
