"""An online grocer's simulated customers, for `relcon demo`."""

import numpy as np
import pandas as pd

# The share of customers; their usual orders a month, basket, share of it on offer, and days since
# the last order; and what they tend to buy.
_SEGMENTS = {
    "Regulars": (0.30, 7, 32, 0.08, 3, "milk,bread,apples,coffee,eggs,yoghurt,salad,soup"),
    "Families": (0.22, 3.5, 145, 0.12, 6, "nappies,cereal,pasta,milk,juice,fish fingers,bananas"),
    "Bargain hunters": (0.20, 3, 38, 0.55, 9, "rice,tinned beans,pasta,soap,tea,flour,oil,oats"),
    "Lapsed": (0.17, 0.4, 42, 0.14, 130, "milk,pizza,crisps,tea,bread,batteries,soap,cola"),
    "Party hosts": (0.11, 0.7, 190, 0.06, 24, "wine,olives,cheese,flowers,ice,salmon,cake,candles"),
}
# Where they live sets them further apart than how they shop, which is what answers are for.
_AREAS = {"city": (2, 25), "suburb": (9, 45), "country": (28, 110)}
# The chance of leaving within a quarter.
_CHURN = dict(zip(_SEGMENTS, [0.04, 0.06, 0.2, 0.55, 0.15], strict=True))
OUTCOMES = "churned", "next_quarter_eur"


def two_months(count: int = 3000) -> tuple[pd.DataFrame, pd.DataFrame]:
    """With outcomes. In the second, some have left or joined, and some regulars have lapsed."""
    rng, first = np.random.default_rng(1), customers(count)
    joined = customers(count // 20)
    joined["customer"] = [f"C-{count + 1 + number:04}" for number in range(len(joined))]
    second = pd.concat([first[rng.random(count) > 0.03], joined], ignore_index=True)
    lapsing = (second["segment"] == "Regulars") & (rng.random(len(second)) < 0.15)
    lapsed = first[first["segment"] == "Lapsed"].sample(lapsing.sum(), random_state=rng)
    for column in "orders_a_month", "days_since_order", "segment":
        second.loc[lapsing, column] = lapsed[column].to_numpy()
    return _with_outcomes(first, rng), _with_outcomes(second, rng)


def _with_outcomes(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    churned = rng.random(len(table)) < table["segment"].map(_CHURN)
    spent = 3 * table["orders_a_month"] * table["basket_eur"] * rng.lognormal(0, 0.3, len(table))
    return table.assign(
        churned=np.where(churned, "yes", "no"), next_quarter_eur=spent.mask(churned, 0).round(2)
    )


def customers(count: int = 3000) -> pd.DataFrame:
    """The last column is the segment that each was drawn from."""
    rng = np.random.default_rng(0)
    shares, *usual, goods = zip(*_SEGMENTS.values(), strict=True)
    kind, area = rng.choice(len(shares), count, p=shares), rng.choice(list(_AREAS), count)
    orders, basket, offers, days = np.array(usual)[:, kind] * rng.lognormal(0, 0.28, (4, count))
    km, minutes = np.array([_AREAS[a] for a in area]).T * rng.lognormal(0, 0.15, (2, count))
    ages = pd.Series(rng.integers(19, 80, count), dtype="Int64")
    return pd.DataFrame(
        {
            "customer": [f"C-{number:04}" for number in range(1, count + 1)],
            "orders_a_month": orders.round(1),
            "basket_eur": basket.round(2),
            "percent_on_offer": (100 * offers).clip(0, 100).round().astype(int),
            "days_since_order": days.round().astype(int),
            "area": area,
            "km_from_depot": km.round(1),
            "delivery_minutes": minutes.round().astype(int),
            "age": ages.mask(rng.random(count) < 0.06),
            "last_order": [", ".join(rng.permutation(goods[k].split(","))[:4]) for k in kind],
            "segment": np.array(list(_SEGMENTS))[kind],
        }
    )
