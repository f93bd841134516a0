"""The settings of the guided method, and the numbers that shape its fit to the answers.

The numbers were chosen on the scoreboards. An ablation changes them; a user doesn't.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

FOLDS = 4  # one answer in so many is held out at a time


class ExpertPrior(NamedTuple):
    """The weight to expect of an expert. It moves from one to the next as answers come."""

    name: str
    unanswered: float  # with no answers
    compared: float  # with many comparisons, from which the rows' segments are inferred
    labelled: float  # when every answered row has a label


class Kernel(NamedTuple):
    """Of a kernel machine."""

    own: float  # the share of a row's own point in its smoothed one
    height: float  # see `experts.directions`; in radii of the table
    width: float  # in median squared distances
    ridge: float  # over the root of its rows: more bear finer borders


@dataclass(frozen=True)
class Config:
    # The user's settings.
    n_clusters: int | None = None
    answer_kind: str = "auto"
    scaling: str = "auto"

    # The share of its optimism that a choice pays, for what holding answers out misses.
    optimism: float = 0.5

    # The metric.
    learning_size: int = 2000  # the most random rows that it is learned on, and the most triplets
    same_unit: float = 10.0  # columns share one, unless one spreads so many times the median
    log_gain: float = 0.8  # logs are preferred if they leave this share of the density's unevenness
    kept_spread: float = 0.9  # of a wide table, on its principal axes
    gain: float = 3.0  # nats that each change to the plain metric must gain
    # The shares of an embedding's weight that are tried.
    embedding_shares: tuple[float, ...] = 1, 1 / 4, 1 / 16, 1 / 64, 1 / 256
    stiffness: float = 4.0  # nats for a unit of squared change in the linear map

    # The prior for a handful of segments.
    handful: tuple[int, int] = 8, 9  # the fewest, by their entropy, and the most
    handful_until: int = 20  # comparisons, over which it fades
    too_few: float = 2.0  # nats for each factor of e, times the share of the variance that is left
    too_many: float = 2.0  # nats for each factor of e
    too_loose: float = 20.0  # the same, for more variance within than another tree's level leaves
    faint_gaps_from: int = 32  # dimensions, from which all of that counts in full

    # The starts.
    level_ratio: float = 1.15  # between the numbers of cells that are tried
    voted_trees: tuple[int, ...] = (0, 1)  # the `tree.LINKAGES` that are grown again with votes
    rule_prior: float = 2.5  # nats for rules, which pay their full cost where a level pays none
    linked_prior: float = -6.0  # nats for linked sets, which come from the answers that judge them
    shortlist: int = 6  # the levels that get a turn
    reach: float = 3.0  # nats that a start may be behind, times the root of the comparisons
    exactness: float = 0.05  # in ARI: what it is worth to pick the very start that is right

    # The price of taking comparisons as forced.
    forced_price: float = 10.0  # in nats, for the most natural level
    shortfall: float = 3.0  # more for each unit of modularity less, times the root of their number
    fineness: float = 0.3  # the modularity that a nat of entropy costs

    # Names and steering.
    unlikely: float = 0.3  # an example with less of a chance in a segment is taken not to be in it
    most_stand_ins: int = 600  # for the whole table, beyond one for each segment
    half_life: float = 2.0  # later answers that halve the rows by which a steering step counts
    typical: int = 4  # rows that vouch for a segment with no examples: a steered or an unnamed one

    # Assistants.
    trusted: tuple[float, float] = 2.0, 1.0  # the Beta prior of the share of its names that hold
    misses: float = 0.1  # the share of rows that people name otherwise, where its name holds
    earning: float = 1.0  # nats by which its names must beat chance, and help people's model
    telling: float = 0.3  # how much more often it must join rows of one segment than rows of two
    sure: float = 0.5  # the least chance at which one of its answers becomes an example

    # The experts.
    experts: tuple[ExpertPrior, ...] = (
        ExpertPrior("start", unanswered=1.2, compared=0.6, labelled=0.3),
        ExpertPrior("gaussians", unanswered=0.5, compared=0.5, labelled=0.1),
        ExpertPrior("smooth", unanswered=0.0, compared=0.4, labelled=0.6),
        ExpertPrior("directions", unanswered=0.0, compared=0.0, labelled=0.7),
        ExpertPrior("rules", unanswered=0.0, compared=0.26, labelled=1.1),
        # These two count as far as texts make up the metric.
        ExpertPrior("words", unanswered=0.0, compared=0.2, labelled=0.7),
        ExpertPrior("names", unanswered=0.5, compared=0.5, labelled=0.5),
    )
    spread: float = 0.4  # the prior's standard deviation for a weight
    many_compared: int = 60  # for a prior that comparisons move, as to `ExpertPrior.compared`
    few_labelled: int = 5  # for a prior that a few answers move, as half way to `labelled`
    gap_weight: float = 0.15  # more for the start, for each nat that its level owes to a gap
    gaussian_rows: int = 8  # the fewest sampled rows for each Gaussian
    kernels: dict[str, Kernel] = field(
        default_factory=lambda: {
            "smooth": Kernel(own=0.3, height=0.0, width=1.0, ridge=3.0),
            "directions": Kernel(own=0.8, height=0.3, width=4.0, ridge=1.0),
        }
    )
    trees: int = 64  # in the forest
    longest_sum: int = 8  # of columns, that the forest may ask about
    most_categories: int = 3  # that the forest may part into any two sets of values

    # Texts.
    concentration: float = 20.0  # nats for a unit of cosine with a topic or a name
    word_ridge: float = 0.3
    topic_weights: tuple[float, float] = 2.2, 0.2  # with no answers, and with many for each segment
    topic_words: float = 1.1  # what a topic's words count for, beside its embedding
    topic_own: float = 0.9  # as `Kernel.own`
    topic_answer: float = 3.0  # the sampled rows that an answered one counts as
    topic_rounds: int = 8
    least_fit: float = 0.2  # a listed name that fits no text so well gets no rows by its meaning
    over_chance: float = 1.2  # nor unless it fits one so many times as well as idle names do
    share_of_fit: float = 0.5  # of the list's usual fit for that, and of its own for a segment
    mixing_price: float = 50.0  # nats, times the outvoted share of `names.clear_cases`
