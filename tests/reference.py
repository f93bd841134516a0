"""The published method over whole n × n arrays, row by row: what the pipeline must equal.

It shares nothing with the package but two stated constants.
"""

from types import SimpleNamespace

import numpy as np
from scipy.spatial.distance import cdist

TIE_TOLERANCE = 1e-9
SCALE_RANK = 7


def cluster(
    x,
    triplets=(),
    must_link=(),
    cannot_link=(),
    *,
    metric="euclidean",
    kernel="gaussian",
    layout="dense",
    bandwidth=None,
    kernel_neighbors=15,
    n_eigenpairs=20,
    t=1,
    alpha=None,
    n_neighbors=10,
):
    x = np.asarray(x, np.float64)
    if metric == "cosine":
        x = x / np.linalg.norm(x, axis=1, keepdims=True)
    plain = cdist(x, x)
    original = (plain == 0).argmax(axis=1)  # the first copy of each row
    distinct = np.unique(original)
    if bandwidth is None:
        between = plain[np.ix_(distinct, distinct)][np.triu_indices(len(distinct), 1)]
        bandwidth = np.median(between) if len(between) else 1.0
    d = with_must_links(plain, must_link)
    k = kernel_matrix(d, original, kernel, layout, bandwidth, kernel_neighbors)
    values, psi = diffusion_map(k, n_eigenpairs, t)
    phi = cdist(psi[original], psi[original])
    columns = [contrast(np.minimum(phi[a], phi[b]), phi[c]) for a, b, c in triplets]
    columns += [contrast(phi[second], phi[first]) for first, second in cannot_link]
    v = np.reshape(columns, (len(columns), len(x))).T
    if columns:
        d = d + (plain.max() if alpha is None else alpha) * cdist(v, v, "cityblock")
    labels, ndf = nbc(d, n_neighbors)
    return SimpleNamespace(labels=labels, ndf=ndf, values=values, phi=phi, v=v, distances=d)


def with_must_links(d, pairs):
    if not len(pairs):
        return d
    smallest, d = d[d > 0].min(), d.copy()
    for a, b in pairs:
        d[a, b] = d[b, a] = min(smallest, d[a, b])
    for via in range(len(d)):
        d = np.minimum(d, d[:, via, None] + d[via])
    return d


def kernel_matrix(d, original, kernel, layout, bandwidth, k):
    ranked = np.sort(d[:, np.unique(original)], axis=1)  # column 0 is the row's own point
    last = ranked.shape[1] - 1
    scale = ranked[:, min(SCALE_RANK, k, last)]
    values = {
        "gaussian": lambda: np.exp(-((d / bandwidth) ** 2)),
        "laplacian": lambda: np.exp(-d / bandwidth),
        "cauchy": lambda: 1 / (1 + (d / bandwidth) ** 2),
        "local": lambda: np.exp(-(d**2) / np.outer(scale, scale)),
    }[kernel]()
    near = d <= ranked[:, min(k, last), None] * (1 + TIE_TOLERANCE)
    return values if layout == "dense" else values * (near | near.T)


def diffusion_map(kernel, m, t):
    degree = kernel.sum(axis=1)
    constant = np.sqrt(degree / degree.sum())
    twin = kernel / np.sqrt(np.outer(degree, degree)) - 3 * np.outer(constant, constant)
    values, vectors = np.linalg.eigh(twin)  # the constant vector is now first, at -2
    values, vectors = values[:0:-1][:m], vectors[:, :0:-1][:, :m]
    values = np.where(np.abs(values) < 1e-14, 0, values)
    return values, vectors / constant[:, None] * np.abs(values) ** t


def contrast(near, far):
    return np.divide(near - far, near + far, out=np.zeros(len(far)), where=near + far > 0)


def nbc(d, k):
    n, neighborhoods = len(d), []
    for p in range(n):
        others = np.delete(np.arange(n), p)
        reach = np.sort(d[p, others])[:k].max(initial=0) * (1 + TIE_TOLERANCE)
        neighborhoods.append(others[d[p, others] <= reach])
    listed = np.bincount(np.concatenate(neighborhoods), minlength=n)
    ndf = np.array([listed[p] / len(own) if len(own) else 1 for p, own in enumerate(neighborhoods)])
    labels, count = np.full(n, -1), 0
    for seed in range(n):
        if labels[seed] < 0 and ndf[seed] >= 1:
            labels[seed], queue = count, [seed]
            for member in queue:
                new = [q for q in neighborhoods[member] if labels[q] < 0]
                labels[new] = count
                queue += [q for q in new if ndf[q] >= 1]
            count += 1
    return labels, ndf
