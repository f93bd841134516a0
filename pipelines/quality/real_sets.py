"""Public tables and sentence embeddings, read from a folder that docs/data.md describes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.quality.board import Suite

RealTask = tuple[pd.DataFrame | np.ndarray, np.ndarray]  # rows, and classes from 1 up
Rule = Callable[[pd.DataFrame], list[pd.Series]]  # a segment is a combination of these values

# The tables are real, but their segments are not: these rules were written for the scoreboard.
CUSTOMERS: dict[str, tuple[str, Rule]] = {
    "telco_service": (
        "telco",
        lambda t: [t.InternetService, (t.StreamingTV == "Yes") | (t.StreamingMovies == "Yes")],
    ),
    "telco_loyalty": ("telco", lambda t: [t.Contract == "Month-to-month", t.tenure > 24]),
    "cards_habits": ("cards", lambda t: [t.PURCHASES_FREQUENCY > 0.5, t.CASH_ADVANCE > 0]),
    "cards_payment": ("cards", lambda t: [t.ONEOFF_PURCHASES > 0, t.INSTALLMENTS_PURCHASES > 0]),
    "shop_family": ("marketing", lambda t: [t.Kidhome > 0, t.Teenhome > 0]),
    "shop_spend": (
        "marketing",
        lambda t: [pd.cut(t.filter(like="Mnt").sum(axis=1), [0, 200, 1000, 9999])],
    ),
    "calls_plans": ("calls", lambda t: [t["International plan"], t["Voice mail plan"]]),
}
TEXTS = {  # each set's file, and its column of classes
    "banking77": ("banking77", "class"),
    "clinc_intents": ("clinc", "class"),
    "clinc_domains": ("clinc", "domain"),
    "stackoverflow": ("stackoverflow", "class"),
    "agnews": ("agnews", "class"),
}
TABLES = ["mushroom", "splice", "soybean", "pendigits", "spambase", "page_blocks"]


def real_suites(folder: Path | None) -> dict[str, Suite]:
    """The sets whose files the folder holds."""
    listed = {
        "customers": {name: (file, _customers, rule) for name, (file, rule) in CUSTOMERS.items()},
        "texts": {name: (file, embedded_texts, column) for name, (file, column) in TEXTS.items()},
        "tables": {name: (name, _table, "class") for name in TABLES},
    }
    return {
        title: {
            name: partial(load, path, classes)
            for name, (file, load, classes) in sets.items()
            if folder is not None and (path := folder / f"{file}.parquet").exists()
        }
        for title, sets in listed.items()
    }


def _customers(path: Path, rule: Rule) -> RealTask:
    frame = pd.read_parquet(path)
    return frame, _numbered(*rule(frame))


def embedded_texts(path: Path, column: str) -> RealTask:
    embeddings = np.load(path.with_suffix(".npy")).astype(np.float32)
    return embeddings, _numbered(pd.read_parquet(path)[column])


def _table(path: Path, column: str) -> RealTask:
    frame = pd.read_parquet(path)
    return frame.drop(columns=column), _numbered(frame[column])


def _numbered(*keys: pd.Series) -> np.ndarray:
    """From 1, in order of first appearance."""
    return pd.MultiIndex.from_arrays([key.astype(str) for key in keys]).factorize()[0] + 1
