"""How often `predict` reports drift, after a fit on the other half of a real table.

A cell counts the batches, of ten with so many rows, in which it does; `whole` is the whole half.
In the suite `unchanged` any report is false. In `changed`, only one of the changed column counts.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelines.quality import board
from pipelines.quality.real_sets import CUSTOMERS, TABLES, TEXTS
from relcon_dask import RelCon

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


class Halves(NamedTuple):
    fitted: pd.DataFrame
    new: pd.DataFrame
    changed_column: str | None = None


def halves(path: Path) -> Halves:
    """Of a table; of texts, without their classes; or of the embeddings in an .npy file."""
    if path.suffix == ".npy":
        table = pd.DataFrame({"embedding": list(np.load(path).astype(np.float32))})
    else:
        table = pd.read_parquet(path)
        table = table[["text"]] if "text" in table else table
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    return Halves(table[: len(table) // 2], table[len(table) // 2 :])


def telco_changed(folder: Path, column: str, change: Change) -> Halves:
    fitted, new, _ = halves(folder / "telco.parquet")
    return Halves(fitted, new.assign(**{column: change(new[column])}), column)


def other_subject(folder: Path, share: float) -> Halves:
    fitted, new, _ = halves(folder / "banking77.npy")
    cut = int(share * len(new))
    return Halves(fitted, pd.concat([halves(folder / "clinc.npy").new[:cut], new[cut:]]))


def measure(name: str, task: Halves, draw: int) -> board.Cells:
    model = RelCon(embedder="words").fit(task.fitted)

    def is_reported(batch: pd.DataFrame) -> bool:
        found = [each["column"] for each in model.predict_table(batch).attrs["drift"]]
        return task.changed_column in found if task.changed_column else bool(found)

    seeds, cells = range(draw * BATCHES, (draw + 1) * BATCHES), {}
    for size in SIZES:
        cells[str(size)] = sum(is_reported(task.new.sample(size, random_state=s)) for s in seeds)
    return cells | {"whole": is_reported(task.new)}


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__).parse_args(argv)
    unchanged, changed = {}, {}
    if args.data is not None:
        stems = {*TABLES, *(file for file, _ in [*CUSTOMERS.values(), *TEXTS.values()])}
        paths = [path for path in sorted(args.data.iterdir()) if path.stem in stems]
        unchanged = {path.name: partial(halves, path) for path in paths}
    if "telco.parquet" in unchanged:
        changed |= {name: partial(telco_changed, args.data, *how) for name, how in CHANGES.items()}
    if unchanged.keys() >= {"banking77.npy", "clinc.npy"}:
        changed |= {f"{p:.0%} from clinc": partial(other_subject, args.data, p) for p in (1, 0.2)}
    board.tabulate(args, {"unchanged": unchanged, "changed": changed}, {"all": measure})


if __name__ == "__main__":
    main()
