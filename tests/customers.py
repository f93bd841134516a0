"""A simulated table of customers whose segments go by rules, and an analyst who knows them."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from relcon_dask import RelCon


def customers(count=600, seed=0):
    """The largest difference between rows, their region, has no bearing on their segment."""
    rng = np.random.default_rng(seed)
    region = rng.integers(3, size=count)
    return pd.DataFrame(
        {
            "id": [f"C{row:05}" for row in range(count)],
            "contract": rng.choice(["monthly", "yearly"], count, p=[0.6, 0.4]),
            "minutes": (rng.choice([120, 300], count) + rng.normal(0, 25, count)).round(1),
            "region": np.array(["north", "south", "east"])[region],
            "km": (40 * region + rng.normal(0, 3, count)).round(1),
            "age": pd.Series(rng.integers(19, 80, count), dtype=float).mask(
                rng.random(count) < 0.05
            ),
        }
    )


def segments_of(table):
    kinds = 2 * (table["contract"] == "yearly") + (table["minutes"] > 210)
    return np.array(["quiet", "chatty", "steady", "best"])[kinds]


def begin(table, store=None, **given):
    return RelCon(id_column="id", store=store).interview(table, **given)


def true_reply(question, y):
    meant = [y[row] for row in question.rows]
    alone = [x for x, each in zip("abc", meant, strict=False) if meant.count(each) == 1]
    odd = {0: "all alike", 1: "".join(alone)}.get(len(alone), "all different")
    return {"name": str(meant[0]), "same": not alone, "odd_one_out": odd}[question.kind]


def answer(talk, y, count, kind="name"):
    for _ in range(count):
        question = talk.ask(kind)
        talk.tell(question, true_reply(question, y))
    return talk


def shown(talk):
    """Each sampled row's segment on the page."""
    return talk.overview().rows()["segment"].sort_index()


def on_page(talk, y):
    segments = shown(talk)
    return adjusted_rand_score(y[segments.index], segments)


def names(model, labels=None):
    labels = model.labels_ if labels is None else labels
    return pd.Series(labels).map(model.cluster_names_).to_numpy(str)
