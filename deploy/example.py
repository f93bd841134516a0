"""Write scikit-learn's digits and 300 simulated triplets to a folder or an s3:// prefix."""

import sys

import fsspec
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits


def main(folder: str) -> None:
    table, digit = load_digits(return_X_y=True, as_frame=True)
    rows = np.random.default_rng(0).integers(len(table), size=(10_000, 3))
    a, b, c = digit.to_numpy()[rows.T]
    triplets = rows[(a == b) & (a != c) & (rows[:, 0] != rows[:, 1])][:300]

    files, path = fsspec.url_to_fs(folder)
    files.makedirs(path, exist_ok=True)  # on S3, this makes the bucket
    table.to_csv(f"{folder}/digits.csv", index=False)
    pd.DataFrame(triplets, columns=list("abc")).to_csv(f"{folder}/triplets.csv", index=False)


if __name__ == "__main__":
    main(sys.argv[1])
