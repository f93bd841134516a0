"""The settings of the guided method, and the numbers that shape its fit to the answers.

The numbers were chosen on the scoreboards. An ablation changes them; a user doesn't.
"""

# ruff: noqa: RUF009 (the defaults are tuples, which can safely be shared)

from dataclasses import dataclass
from typing import NamedTuple


class Learning(NamedTuple):
    """Of the metric."""

    rows: int = 2000  # the random ones that are used
    donors: int = 256  # rows that lend their cells to blanks
    # Columns share a unit unless one spreads so many times as far as the median.
    same_unit: float = 10.0
    # Logs are preferred if they bring the density's unevenness down to this share.
    log_gain: float = 0.8
    kept_spread: float = 0.9  # of a wide table, on its principal axes
    most_triplets: int = 2000
    gain: float = 3.0  # nats that each change to the plain metric must gain
    leak: float = 0.2  # the share of its optimism that a change pays, for what holding out misses
    # Nats by which reweighted columns may predict worse, and their segments be tried.
    behind: float = 20.0
    stiffness: float = 4.0  # nats for a unit of squared change in the linear map


class Starts(NamedTuple):
    """The partitions that a fit may begin with."""

    level_ratio: float = 1.15  # between the numbers of cells that are tried
    voted_trees: tuple[int, ...] = (0, 1)  # the `tree.LINKAGES` that are grown again with votes
    # The share of its edge over held-out answers that a voted tree gives back.
    optimism: float = 0.6
    most_rules: int = 24
    rule_credit: float = 3.2  # nats of their cost that rules get back, with many answers
    rule_answers: int = 8  # for half of that
    clear_gap: float = 5.0  # nats of a rival level's gap, at which they get none
    smallest_set: int = 2  # of linked rows, to be a segment
    # Nats for such sets, which were drawn up from the answers that judge them.
    linked_prior: float = -6.0


class Forced(NamedTuple):
    """The price of taking comparisons as forced."""

    price: float = 10.0  # in nats, for the most natural level
    # More nats for each unit of modularity less, times the root of their number.
    shortfall: float = 2.0
    fineness: float = 0.3  # the modularity that a nat of entropy costs
    half_way: float = 100.0  # so many of them replace half of a level's prior


class Turns(NamedTuple):
    """How the search spends its turns of expectation-maximisation."""

    reach: float = 0.15  # in nats for each comparison: how far behind the best a start may be
    margin: float = 10.0  # nats more
    levels: int = 5  # that get a quick turn
    finalists: int = 3  # of those, that get a full one
    more: int = 2  # turns for the winner
    noise: float = 3.0  # nats that a turn may lose and still be kept
    leak: float = 0.3  # the share of what turns gain that is put down to the answers they have seen


class Labels(NamedTuple):
    """How labels are put on segments."""

    founding: float = 0.2  # a label founds a segment unless so many of its rows are in a free one
    joining: float = 1.5  # the weight of a segment's examples, in whether it joins their label
    stand_in: int = 3  # the answered rows that a stand-in counts as, in its cell
    densest: int = 600  # the most stand-ins for the whole table, beyond one for each segment
    half_life: float = 2.0  # later answers that halve the rows by which a steering step counts
    typical: int = 4  # rows of a steered segment that stay, until it has as many examples
    # An example is, if other rows give its name lower odds against the likeliest.
    doubted: float = 0.3


class ExpertPrior(NamedTuple):
    """The weight to expect of an expert. It moves from one to the next as answers come."""

    name: str
    unanswered: float  # with no answers
    compared: float  # with many comparisons, from which the rows' segments are inferred
    labelled: float  # when every answered row has a label
    wide: float  # the same in many dimensions, where a Gaussian clings to its only example


class Weighing(NamedTuple):
    """Of the experts."""

    spread: float = 0.4  # the prior's standard deviation for a weight
    compared: int = 60  # rows, for the weights to reach `ExpertPrior.compared`
    labelled: int = 5  # rows with labels, for them to come half way to `ExpertPrior.labelled`
    gap: float = 0.15  # the start's least weight, for each nat that its level owes to a gap
    negligible: float = 0.05  # an expert with less weight is left out


class ForestShape(NamedTuple):
    name: str
    trees: int
    tried: float  # the share of the columns that a node tries; it tries their root at least
    price: float  # of a split, in nats


class Training(NamedTuple):
    """Of the experts."""

    gaussian_rows: int = 8  # the fewest sampled rows for each Gaussian
    gaussian_steps: int = 4
    # The share of a row's own point in what each one sees.
    kernels: tuple[tuple[str, float], ...] = (("smooth", 0.15), ("rough", 0.6))
    ridge: float = 0.2
    kernel_scale: float = 8.0  # puts a kernel machine's outputs on the scale of log chances
    forests: tuple[ForestShape, ...] = (
        ForestShape(name="rules", trees=48, tried=0.7, price=2.0),
        ForestShape(name="forest", trees=64, tried=0.0, price=-0.5),
    )
    left_out: float = 0.25  # the share of rows that a tree doesn't see
    longest_sum: int = 8  # of columns, that the forests may ask about


@dataclass(frozen=True)
class Config:
    n_clusters: int | None = None
    answer_kind: str = "auto"
    scaling: str = "auto"
    learning: Learning = Learning()
    starts: Starts = Starts()
    forced: Forced = Forced()
    turns: Turns = Turns()
    labels: Labels = Labels()
    experts: tuple[ExpertPrior, ...] = (
        ExpertPrior("start", unanswered=1.2, compared=0.6, labelled=0.3, wide=0.3),
        ExpertPrior("gaussians", unanswered=0.5, compared=0.5, labelled=0.1, wide=0.0),
        ExpertPrior("smooth", unanswered=0.0, compared=0.2, labelled=0.3, wide=0.3),
        ExpertPrior("rough", unanswered=0.0, compared=0.2, labelled=0.3, wide=0.3),
        ExpertPrior("rules", unanswered=0.0, compared=0.06, labelled=0.3, wide=0.3),
        ExpertPrior("forest", unanswered=0.0, compared=0.2, labelled=0.3, wide=0.3),
    )
    weighing: Weighing = Weighing()
    training: Training = Training()
