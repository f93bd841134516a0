"""A phone company's simulated customers, and a simulated analyst who knows their segments."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

CUSTOMERS, TURNOVER = 2000, 100
USAGE = ["minutes", "data_gb", "texts", "days_abroad"]
SEGMENTS = {
    "talkers": (900, 2, 60, 0.5),
    "streamers": (150, 40, 40, 0.5),
    "travellers": (400, 12, 50, 9),
    "light users": (60, 1, 8, 0.5),
}
# Regions differ more than segments do, but they are not what the analyst is after.
REGIONS = {"city": (0.3, 95, 80), "town": (2, 70, 45), "country": (9, 35, 15)}


def everyone() -> pd.DataFrame:
    """All who are customers in either month, with their true segment."""
    rng, count = np.random.default_rng(0), CUSTOMERS + TURNOVER
    segment = rng.choice(list(SEGMENTS), count, p=[0.3, 0.3, 0.15, 0.25])
    region = rng.choice(list(REGIONS), count)
    usage = np.array([SEGMENTS[name] for name in segment]) * rng.lognormal(0, 0.25, (count, 4))
    network = np.array([REGIONS[name] for name in region]) * rng.lognormal(0, 0.1, (count, 3))
    table = pd.DataFrame(
        np.c_[usage, network].round(1),
        columns=[*USAGE, "mast_km", "signal", "speed"],
    )
    table.insert(0, "customer", [f"C-{number:05}" for number in range(count)])
    age = pd.Series(rng.integers(18, 80, count), dtype="Int64").mask(rng.random(count) < 0.05)
    return table.assign(age=age, payment=rng.choice(["card", "debit"], count), segment=segment)


def write_tables(folder: Path) -> None:
    """Two months' tables, and those who sign up in between."""
    table = everyone().drop(columns="segment")
    folder.mkdir(parents=True, exist_ok=True)
    parts = {"january": table[:CUSTOMERS], "new": table[CUSTOMERS:], "february": table[TURNOVER:]}
    for name, part in parts.items():
        part.to_csv(folder / f"{name}.csv", index=False)


def fill_in(path: Path) -> None:
    """Pair the two of one segment, or of three the closest in usage. Of three segments, pass."""
    sheet, table = pd.read_csv(path), everyone().set_index("customer")
    usage, segment = np.log(table[USAGE]), table["segment"]

    def odd(a: str, b: str, c: str) -> str:
        gaps = [
            (segment[p] != segment[q], np.linalg.norm(usage.loc[p] - usage.loc[q]))
            for p, q in [(b, c), (a, c), (a, b)]
        ]
        return "?" if min(gaps)[0] else "abc"[gaps.index(min(gaps))]

    sheet.assign(odd=list(map(odd, sheet["a"], sheet["b"], sheet["c"]))).to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "answer"])
    parser.add_argument("path", type=Path, help="the folder to make, or the sheet to answer")
    args = parser.parse_args()
    (write_tables if args.action == "make" else fill_in)(args.path)


if __name__ == "__main__":
    main()
