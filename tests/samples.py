"""Small seeded tables and simulated answers."""

import numpy as np
import pandas as pd


def odd_one(segments):
    alone = [x for x, own in zip("abc", segments, strict=True) if segments.count(own) == 1]
    return "all alike" if not alone else alone[0] if len(alone) == 1 else "all different"


def blobs(groups=3, size=50, dims=2, gap=20.0, seed=0):
    """Round groups of unit spread along a zigzag, in shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(groups), size))
    x = rng.normal(size=(len(y), dims))
    x[:, 0] += gap * y
    x[:, -1] += gap * (y % 2)
    return x, y


def picked(y, count=30, seed=0):
    """Triplets in which a and b share a class and c is of another."""
    rows = np.random.default_rng(seed).integers(len(y), size=(count * 100 + 100, 3))
    a, b, c = y[rows.T]
    return rows[(a == b) & (a != c) & (rows[:, 0] != rows[:, 1])][:count]


def same_partition(first, second):
    pairs = set(zip(first, second, strict=True))
    return len(pairs) == len(set(first)) == len(set(second))


def rows_of(answers, *kinds):
    """The rows of each answer of these kinds in a table of answers; by default, of each triplet."""
    own = answers.only(answers.is_in("kind", kinds or ["triplet", "odd one out"]))
    return own.lines["rows"].to_pylist()


def subscribers(count, seed=0):
    """Four clear segments in skewed amounts. The plan goes with them, and the region doesn't."""
    rng = np.random.default_rng(seed)
    y = rng.choice(4, count, p=[0.4, 0.25, 0.2, 0.15])
    usual = np.array([[100, 2, 20, 30], [900, 3, 45, 60], [250, 30, 60, 18], [500, 14, 110, 48]])
    amounts = usual[y] * rng.lognormal(0, 0.2, (count, 4))
    table = pd.DataFrame(amounts, columns=["minutes", "data", "bill", "tenure"]).assign(
        roaming=rng.gamma(3, 3, count),
        texts=rng.gamma(5, 8, count),
        region=rng.choice(list("NSEW"), count),
        plan=np.where(rng.random(count) < np.where(y == 0, 0.8, 0.1), "prepaid", "contract"),
    )
    return table, np.array(["light", "talker", "streamer", "family"])[y]


REQUESTS = {
    "refund": ["please refund my money", "I want a refund of the payment", "give my money back"],
    "delivery": [
        "the parcel delivery is late",
        "where is my delivery",
        "the courier lost the parcel",
    ],
    "repair": [
        "it arrived broken and needs repair",
        "can you repair the fault",
        "a part is broken",
    ],
    "invoice": ["send the invoice", "the invoice lacks our tax number", "I need a tax invoice"],
    "password": ["I forgot my password", "reset the login password", "my login does not work"],
}
CHATTER = [
    "hello",
    "thanks",
    "today",
    "urgent",
    "sorry",
    "regards",
    "team",
    "monday",
    "friday",
    "again",
    "dear",
    "soon",
    "kindly",
]


def tickets(n_rows=600, seed=0, requests=tuple(REQUESTS)[:4]):
    """Simulated support tickets, and the request that each was made with."""
    rng = np.random.default_rng(seed)
    wanted = rng.choice(requests, n_rows)
    texts = [f"{rng.choice(REQUESTS[each])}, {' '.join(rng.choice(CHATTER, 3))}" for each in wanted]
    return pd.DataFrame({"text": texts}), wanted
