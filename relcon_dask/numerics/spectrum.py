"""The leading eigenpairs of the walk P = diag(d)⁻¹ K, and the diffusion map that they give."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, qr
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from relcon_dask.errors import ConvergenceError
from relcon_dask.numerics.jit import vector_kernel

Product = Callable[[np.ndarray], np.ndarray]
MAX_RESTARTS = 1000
# ARPACK draws a new vector if the start spans too little. SciPy 1.17 and later leave that unseeded.
_SEEDED = {"rng": 0} if "rng" in inspect.signature(eigsh).parameters else {}
_DIRECT_UP_TO = 2000  # points; LAPACK takes over if their eigenvalues bunch too tightly for Lanczos


class Spectrum(NamedTuple):
    values: np.ndarray  # (m,) λ, falling, after the constant eigenvector's 1
    vectors: np.ndarray  # (n, m) ψ, each with Σ d ψ² = Σ d
    residual: float  # the largest ‖S u − λ u‖ of the symmetric twin's unit eigenvectors


def walk_spectrum(
    product: Product,
    counts: np.ndarray,
    component: np.ndarray,
    m: int,
    tolerance: float = 1e-12,
    find_repeats: bool = True,
) -> Spectrum:
    """The top m eigenpairs after the constant one, or as many as there are.

    `product(x)` is K x between distinct points, which stand for `counts` rows each. ARPACK gets
    the walk's symmetric twin S = diag(d)^-½ K diag(d)^-½. Lanczos can miss the repeats of an
    eigenvalue, so those of 1 are built from the graph's components, and with `find_repeats`
    further solves look for any others, where there can be some.
    """
    n = len(counts)
    degree = product(counts.astype(np.float64))
    root, scale = np.sqrt(counts * degree / (counts @ degree)), np.sqrt(counts / degree)
    share = np.bincount(component, root**2)
    steps = _component_steps(share, m)[component]
    wanted = min(m, n - 1) - steps.shape[1]
    unit = root / np.sqrt(share)[component]

    def twin(x: np.ndarray) -> np.ndarray:
        """S x + x, with the components' own vectors moved to 0, below all that is wanted."""
        x = x.ravel()
        known = unit * np.bincount(component, unit * x)[component]
        return scale * product(scale * x) + x - 2 * known

    # Eigenvalues repeat only if the graph nearly falls apart, or has a symmetry, which makes
    # the degrees of some points equal.
    symmetric = (np.diff(np.sort(degree)) < 1e-12 * degree.max()).any()
    if not find_repeats:
        doubt_above = np.inf
    elif symmetric or len(share) > 1:
        doubt_above = -np.inf
    else:
        doubt_above = 1.99  # λ = 0.99, as `twin` adds 1
    values, vectors = _leading(twin, n, wanted, tolerance, doubt_above)
    errors = [np.linalg.norm(twin(u) - value * u) for value, u in _ends(values, vectors)]
    residual = float(max(errors, default=0.0))
    if not residual <= max(1e-8, 100 * tolerance):
        raise _unconverged(f"its residual is {residual:.1e}")
    vectors = vectors / root[:, None]
    vectors *= np.where(np.random.default_rng(0).normal(size=n) @ vectors < 0, -1, 1)
    values = np.r_[np.ones(steps.shape[1]), np.minimum(values - 1, 1)]
    return Spectrum(values, np.hstack([steps, vectors]), residual)


def _ends(values: np.ndarray, vectors: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """The first and last pair: Lanczos converges from the first towards the last."""
    if not len(values):
        return []
    return [(values[i], vectors[:, i]) for i in {0, len(values) - 1}]


def _component_steps(share: np.ndarray, m: int) -> np.ndarray:
    """(components, ≤ m) eigenvectors of 1 other than the constant. The largest parts come first."""
    count = min(len(share) - 1, m)
    basis = np.zeros((len(share), count + 1))
    basis[:, 0] = np.sqrt(share)
    basis[np.argsort(-share, kind="stable")[:count], np.arange(1, count + 1)] = 1
    steps = qr(basis, mode="economic")[0][:, 1:] / np.sqrt(share)[:, None]
    rest = ~basis[:, 1:].any(axis=1)
    steps[rest] = steps[rest][0]  # equal but for rounding, which v would blow up
    return steps


def _leading(
    product: Product, n: int, count: int, tolerance: float, doubt_above: float
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenpairs, falling, of a symmetric operator with none below 0.

    If the largest is above `doubt_above`, it looks for repeats that Lanczos missed.
    """
    if count <= 0:
        return np.empty(0), np.empty((n, 0))
    if n > max(4 * count, 100):  # or else Lanczos would span the whole space anyway
        try:
            return _by_lanczos(product, n, count, tolerance, doubt_above)
        except ConvergenceError:
            if n > _DIRECT_UP_TO:
                raise
    values, vectors = eigh(np.array([product(column) for column in np.eye(n)]), driver="evd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _by_lanczos(
    product: Product, n: int, count: int, tolerance: float, doubt_above: float
) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    values, vectors = _lanczos(product, rng.normal(size=n), count, tolerance)
    while values[0] > doubt_above:

        def rest(x: np.ndarray, values: np.ndarray = values, u: np.ndarray = vectors) -> np.ndarray:
            return product(x) - u @ (values * (x.ravel() @ u))

        # A Ritz value never exceeds the true one, so a rough solve raises no false alarm.
        rough = max(tolerance, 1e-2 * min(abs(values[-1] - 1), 2 - values[-1]))
        top, start = _lanczos(rest, rng.normal(size=n), 1, rough)
        if top[0] <= values[-1] + 100 * tolerance:
            break
        more, their_vectors = _lanczos(rest, start[:, 0], count, tolerance)
        order = np.argsort(-np.r_[values, more], kind="stable")[:count]
        values, vectors = np.r_[values, more][order], np.hstack([vectors, their_vectors])[:, order]
    return values, vectors


def _lanczos(
    product: Product, start: np.ndarray, count: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    n = len(start)
    operator = LinearOperator((n, n), matvec=product, dtype=np.float64)
    width = min(n, max(2 * count + 10, 20))
    restarts = MAX_RESTARTS if n > _DIRECT_UP_TO else 40
    try:
        values, vectors = eigsh(
            operator,
            count,
            which="LA",
            v0=start,
            ncv=width,
            tol=tolerance,
            maxiter=restarts,
            **_SEEDED,
        )
    except ArpackError as error:
        raise _unconverged(str(error)) from error
    return values[::-1], vectors[:, ::-1]


def _unconverged(cause: str) -> ConvergenceError:
    return ConvergenceError(
        f"The eigensolver did not converge ({cause}). The kernel barely connects the points: raise"
        ' bandwidth or kernel_neighbors, use kernel="local", or change n_eigenpairs. With a'
        " store, finished stages are kept."
    )


def with_copies(spectrum: Spectrum, n_rows: int, m: int) -> Spectrum:
    """The spectrum over rows: each repeated row adds an eigenvalue 0, which moves no point."""
    n, found = spectrum.vectors.shape
    values = np.r_[spectrum.values, np.zeros(min(n_rows - n, m))]
    order = np.argsort(-values, kind="stable")[:m]
    vectors = np.zeros((n, len(order)))
    vectors[:, order < found] = spectrum.vectors[:, order[order < found]]
    return Spectrum(values[order], vectors, spectrum.residual)


def time_weights(values: np.ndarray, t: float | None) -> np.ndarray:
    """What each ψ is multiplied by in the diffusion map: |λ|^t.

    With no t, all times at once: the damped sum Σ_t λ^t = 1 / (1 − λ + 10⁻⁴).
    """
    return 1 / (1 - values + 1e-4) if t is None else np.abs(values) ** t


@vector_kernel
def add_tile_product(tile: np.ndarray, x: np.ndarray, y: np.ndarray, row: int, column: int) -> None:
    """y += K x for one tile and, off the diagonal, its mirror image: in one pass over memory."""
    height, width = min(tile.shape[0], len(x) - row), min(tile.shape[1], len(x) - column)
    across, mirrored = x[column : column + width], np.zeros(width)
    for i in range(0, height - 3, 4):  # four rows share each load and store of the vectors
        a, b, c, d = tile[i], tile[i + 1], tile[i + 2], tile[i + 3]
        xa, xb, xc, xd = x[row + i], x[row + i + 1], x[row + i + 2], x[row + i + 3]
        ya = yb = yc = yd = 0.0
        for j in range(width):
            ya += a[j] * across[j]
            yb += b[j] * across[j]
            yc += c[j] * across[j]
            yd += d[j] * across[j]
            mirrored[j] += a[j] * xa + b[j] * xb + c[j] * xc + d[j] * xd
        for k, total in enumerate((ya, yb, yc, yd)):
            y[row + i + k] += total
    for i in range(height - height % 4, height):
        values, mine, total = tile[i], x[row + i], 0.0
        for j in range(width):
            total += values[j] * across[j]
            mirrored[j] += values[j] * mine
        y[row + i] += total
    if row != column:
        for j in range(width):
            y[column + j] += mirrored[j]
