"""How often `predict` reports drift: falsely, on the held-out half of each real table; and
rightly, after a change to the held-out half of a table of customers or of texts.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from relcon_dask import RelCon
from relcon_dask.progress import Quiet, reported_to

SIZES = 2, 10, 30, 300
BATCHES = 10
_FLIPPED = {"Yes": "No", "No": "Yes"}
Change = Callable[[pd.Series], pd.Series]

CHANGES: dict[str, tuple[str, Change]] = {
    "Month-to-month renamed": ("Contract", lambda c: c.replace("Month-to-month", "Monthly")),
    "Mailed check renamed": ("PaymentMethod", lambda c: c.replace("Mailed check", "Cheque")),
    "less 10": ("MonthlyCharges", lambda c: c - 10),
    "plus 5%": ("MonthlyCharges", lambda c: c * 1.05),
    "in cents": ("MonthlyCharges", lambda c: c * 100),
    "blank": ("tenure", lambda c: c * np.nan),
    "a tenth blank": ("tenure", lambda c: c.mask(np.arange(len(c)) % 10 == 0)),
    "always 12": ("tenure", lambda c: 0 * c + 12),
    "flipped, from 90% yes": ("PhoneService", lambda c: c.map(_FLIPPED)),
    "flipped, from 59% yes": ("PaperlessBilling", lambda c: c.map(_FLIPPED)),
}


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        if "text" in table:
            yield f"{path.stem} (texts)", table[["text"]]
            yield f"{path.stem} (embeddings)", embedded(path)
        else:
            yield path.stem, table


def embedded(path: Path) -> pd.DataFrame:
    return pd.DataFrame({"embedding": list(np.load(path.with_suffix(".npy")).astype(np.float32))})


def halves(table: pd.DataFrame, seed: int) -> tuple[RelCon, pd.DataFrame]:
    """A model of one, and the other."""
    table = table.sample(frac=1, random_state=seed, ignore_index=True)
    return RelCon(embedder="words").fit(table[: len(table) // 2]), table[len(table) // 2 :]


def reported(model: RelCon, rows: pd.DataFrame, column: str | None = None) -> list[int]:
    """For each size, the batches in which that column is reported, or any; and then all rows."""

    def is_reported(batch: pd.DataFrame) -> bool:
        found = [each["column"] for each in model.predict_table(batch).attrs["drift"]]
        return column in found if column else bool(found)

    batches = ([rows.sample(size, random_state=seed) for seed in range(BATCHES)] for size in SIZES)
    return [*(sum(map(is_reported, each)) for each in batches), int(is_reported(rows))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/data.md")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(f"Of {BATCHES} batches with each of {SIZES} rows, and of the whole half")
    for name, table in tables(args.data):
        print(name, "unchanged", reported(*halves(table, args.seed)), flush=True)
    model, rows = halves(pd.read_parquet(args.data / "telco.parquet"), args.seed)
    for name, (column, change) in CHANGES.items():
        print(column, name, reported(model, rows.assign(**{column: change(rows[column])}), column))
    model, rows = halves(embedded(args.data / "banking77.parquet"), args.seed)
    others = embedded(args.data / "clinc.parquet").sample(len(rows), random_state=args.seed)
    for share in 1, 0.2:
        cut = int(share * len(rows))
        print(f"{share:.0%} from clinc", reported(model, pd.concat([others[:cut], rows[cut:]])))


if __name__ == "__main__":
    with reported_to(Quiet()):
        main()
