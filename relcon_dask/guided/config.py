"""The settings of the guided method, and the numbers that shape its fit to the answers.

The numbers were chosen on the scoreboards. An ablation changes them; a user doesn't.
"""

# ruff: noqa: RUF009 (the defaults are tuples, which can safely be shared)

from dataclasses import dataclass
from typing import NamedTuple


class Learning(NamedTuple):
    """Of the metric."""

    rows: int  # the random ones that are used
    donors: int  # rows that lend their cells to blanks
    same_unit: float  # columns share a unit unless one spreads so many times as far as the median
    log_gain: float  # logs are preferred if they bring the density's unevenness down to this share
    kept_spread: float  # of a wide table, on its principal axes
    most_triplets: int
    gain: float  # nats that each change to the plain metric must gain
    leak: float  # the share of its optimism that a change pays, for what holding out misses
    behind: float  # nats by which reweighted columns may predict worse, and their segments be tried
    stiffness: float  # nats for a unit of squared change in the linear map


class Starts(NamedTuple):
    """The partitions that a fit may begin with."""

    level_ratio: float  # between the numbers of cells that are tried
    voted_trees: tuple[int, ...]  # the `tree.LINKAGES` that are grown again with votes
    optimism: float  # the share of its edge over held-out answers that a voted tree gives back
    most_rules: int
    rule_prior: float  # nats for rules, against the likeliest level, before each rule's cost
    smallest_set: int  # of linked rows, to be a segment
    linked_prior: float  # nats for such sets, which were drawn up from the answers that judge them


class Forced(NamedTuple):
    """The price of taking comparisons as forced."""

    price: float  # in nats, for the most natural level
    shortfall: float  # more nats for each unit of modularity less, times the root of their number
    fineness: float  # the modularity that a nat of entropy costs
    half_way: float  # so many of them replace half of a level's prior


class Turns(NamedTuple):
    """How the search spends its turns of expectation-maximisation."""

    reach: float  # in nats for each comparison: how far behind the best a start may be
    margin: float  # nats more
    levels: int  # that get a quick turn
    finalists: int  # of those, that get a full one
    more: int  # turns for the winner
    noise: float  # nats that a turn may lose and still be kept
    leak: float  # the share of what turns gain that is put down to the answers they have seen


class Labels(NamedTuple):
    """How labels are put on segments."""

    founding: float  # a label founds a segment unless so many of its rows are in a free one
    joining: float  # the weight of a segment's examples, in whether it joins their label
    stand_in: int  # the answered rows that a stand-in counts as, in its cell
    densest: int  # the most stand-ins for the whole table, beyond one for each segment
    half_life: float  # later answers that halve the rows by which a steering step counts
    typical: int  # rows of a steered segment that stay, until it has as many examples
    doubted: float  # an example is, if other rows give its name lower odds against the likeliest


class ExpertPrior(NamedTuple):
    """The weight to expect of an expert. It moves from one to the next as answers come."""

    name: str
    unanswered: float  # with no answers
    compared: float  # with many comparisons, from which the rows' segments are inferred
    labelled: float  # when every answered row has a label


class Weighing(NamedTuple):
    """Of the experts."""

    spread: float  # the prior's standard deviation for a weight
    compared: int  # rows, for the weights to reach `ExpertPrior.compared`
    labelled: int  # rows with labels, for them to come half way to `ExpertPrior.labelled`
    gap: float  # the start's least weight, for each nat that its level owes to a gap
    negligible: float  # an expert with less weight is left out


class ForestShape(NamedTuple):
    name: str
    trees: int
    tried: float  # the share of the columns that a node tries; it tries their root at least
    price: float  # of a split, in nats


class Training(NamedTuple):
    """Of the experts."""

    gaussian_rows: int  # the fewest sampled rows for each Gaussian
    gaussian_steps: int
    kernels: tuple[tuple[str, float], ...]  # the share of a row's own point in what each one sees
    ridge: float
    kernel_scale: float  # puts a kernel machine's outputs on the scale of log chances
    forests: tuple[ForestShape, ...]
    left_out: float  # the share of rows that a tree doesn't see
    longest_sum: int  # of columns, that the forests may ask about


@dataclass(frozen=True)
class Config:
    n_clusters: int | None = None
    answer_kind: str = "auto"
    scaling: str = "auto"
    learning: Learning = Learning(
        rows=2000,
        donors=256,
        same_unit=10.0,
        log_gain=0.8,
        kept_spread=0.9,
        most_triplets=2000,
        gain=3.0,
        leak=0.2,
        behind=20.0,
        stiffness=4.0,
    )
    starts: Starts = Starts(
        level_ratio=1.15,
        voted_trees=(0, 1),
        optimism=0.6,
        most_rules=24,
        rule_prior=2.5,
        smallest_set=2,
        linked_prior=-6.0,
    )
    forced: Forced = Forced(price=10.0, shortfall=2.0, fineness=0.3, half_way=100.0)
    turns: Turns = Turns(
        reach=0.15, margin=10.0, levels=5, finalists=3, more=2, noise=3.0, leak=0.3
    )
    labels: Labels = Labels(
        founding=0.2, joining=0.5, stand_in=3, densest=600, half_life=2.0, typical=4, doubted=0.3
    )
    experts: tuple[ExpertPrior, ...] = (
        ExpertPrior("start", unanswered=1.2, compared=0.6, labelled=0.3),
        ExpertPrior("gaussians", unanswered=0.5, compared=0.5, labelled=0.1),
        ExpertPrior("smooth", unanswered=0.0, compared=0.2, labelled=0.3),
        ExpertPrior("rough", unanswered=0.0, compared=0.2, labelled=0.3),
        ExpertPrior("rules", unanswered=0.0, compared=0.06, labelled=0.3),
        ExpertPrior("forest", unanswered=0.0, compared=0.2, labelled=0.3),
    )
    weighing: Weighing = Weighing(spread=0.4, compared=60, labelled=5, gap=0.15, negligible=0.05)
    training: Training = Training(
        gaussian_rows=8,
        gaussian_steps=4,
        kernels=(("smooth", 0.15), ("rough", 0.6)),
        ridge=0.2,
        kernel_scale=8.0,
        forests=(
            ForestShape("rules", trees=48, tried=0.7, price=2.0),
            ForestShape("forest", trees=64, tried=0.0, price=-0.5),
        ),
        left_out=0.25,
        longest_sum=8,
    )
