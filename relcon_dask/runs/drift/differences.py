"""The one test of drift: has the share of rows that have some trait changed?

It has if the change is large enough to matter, and too large to be chance. Size is Cohen's
h = 2 |asin √p − asin √q|, by which 0% to 1% is as large a change as 50% to 60%.
"""

from typing import Any

import numpy as np
from scipy.stats import hypergeom

from relcon_dask.guided.outliers import FEWEST_ROWS

SMALLEST_SIZE = 0.2  # Cohen's "small"
FALSE_ALARMS = 0.001  # the chance of any at all, in a table that has not changed


def change_sizes(
    least: Any, most: Any, n_fitted: Any, new: Any, n_new: Any, n_tests: int
) -> np.ndarray:
    """Cohen's h for each share that has changed, and else 0. The arguments broadcast.

    The share among `n_fitted` rows was from `least` to `most`, and it is `new` among `n_new` rows.
    Chance is judged by Fisher's exact test, with Bonferroni's correction for `n_tests`.
    """
    least, most, n_fitted, new, n_new = np.broadcast_arrays(least, most, n_fitted, new, n_new)
    fitted = np.clip(new, least, most).clip(0, 1)
    sizes = 2 * np.abs(np.arcsin(np.sqrt(new.clip(0, 1))) - np.arcsin(np.sqrt(fitted)))
    large = (sizes >= SMALLEST_SIZE) & (n_fitted >= FEWEST_ROWS) & (n_new > 0)
    level = FALSE_ALARMS / (2 * n_tests)
    changed = np.zeros(sizes.shape, bool)
    changed[large] = _beyond_chance(fitted[large], n_fitted[large], new[large], n_new[large], level)
    return np.where(changed, sizes, 0.0)


def _beyond_chance(
    fitted: np.ndarray, n_fitted: np.ndarray, new: np.ndarray, n_new: np.ndarray, level: float
) -> np.ndarray:
    # A fall in the rows that have a trait is a rise in those that lack it.
    has_fallen = new < fitted
    fitted, new = np.where(has_fallen, 1 - fitted, fitted), np.where(has_fallen, 1 - new, new)
    n_fitted, having = np.rint(n_fitted), np.rint(new * n_new)
    had = np.maximum(np.rint(fitted * n_fitted), FEWEST_ROWS - 1)  # so few are kept as none
    table = np.array([having, n_fitted + n_new, had + having, n_new], np.int64)
    # The tail's first term is quick to find, and rules out most.
    found = hypergeom.logpmf(*table) < np.log(level)
    having, *margins = table[:, found]
    found[found] = hypergeom.sf(having - 1, *margins) < level
    return found
