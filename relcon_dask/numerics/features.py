"""The v-vectors: one feature per answer, read off the diffusion map."""

import numpy as np

from relcon_dask.numerics.jit import vector_kernel


def triplet_features(psi: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """One column per triplet, from -1 at a or b to +1 at c.

    v = (near - far) / (near + far), where near is the diffusion distance to the closer of
    a and b, and far the distance to c. A point that coincides with both gets 0.

    psi is (n, m); a, b and c are (T, m) rows of the same map; the result is (n, T), in psi's
    dtype. Distances come from differences, so that they are exactly 0 at the triplet's own points.
    """
    ends = np.ascontiguousarray(np.concatenate([a, b, c]).T, dtype=psi.dtype)
    out = np.empty((len(psi), len(a)), psi.dtype)
    _fill(np.ascontiguousarray(psi), ends, np.empty(ends.shape[1], psi.dtype), out)
    return out


def feature_triplets(triplets: np.ndarray, cannot_link: np.ndarray) -> np.ndarray:
    """The (a, b, c) of every feature. A cannot-link pair (c1, c2) is the triplet (c2, c2, c1)."""
    return np.concatenate([triplets, cannot_link[:, [1, 1, 0]]])


@vector_kernel
def _fill(psi: np.ndarray, ends: np.ndarray, squares: np.ndarray, out: np.ndarray) -> None:
    count, m = out.shape[1], psi.shape[1]
    to_a, to_b, to_c = squares[:count], squares[count : 2 * count], squares[2 * count :]
    for i in range(len(psi)):
        for e in range(len(squares)):
            squares[e] = 0
        for j in range(0, m - 3, 4):
            p, q, r, s = psi[i, j], psi[i, j + 1], psi[i, j + 2], psi[i, j + 3]
            for e in range(len(squares)):
                w, x = p - ends[j, e], q - ends[j + 1, e]
                y, z = r - ends[j + 2, e], s - ends[j + 3, e]
                squares[e] += w * w + x * x + y * y + z * z
        for j in range(m - m % 4, m):
            p = psi[i, j]
            for e in range(len(squares)):
                squares[e] += (p - ends[j, e]) * (p - ends[j, e])
        row = out[i]
        for t in range(count):
            near, far = np.sqrt(to_a[t] if to_a[t] < to_b[t] else to_b[t]), np.sqrt(to_c[t])
            row[t] = (near - far) / (near + far)
            row[t] = row[t] if near + far > 0 else 0
