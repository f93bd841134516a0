"""Generated tables with known classes."""

import numpy as np

Task = tuple[np.ndarray, np.ndarray]  # rows, and classes from 1 up (0 marks noise)


def _blobs(rng: np.random.Generator, n: int, groups: int, dims: int, gap: float) -> Task:
    """Unit-variance groups whose centres are `gap` apart."""
    axes = np.linalg.qr(rng.normal(size=(dims, dims)))[0][:groups]
    y = rng.integers(groups, size=n)
    return axes[y] * gap / np.sqrt(2) + rng.normal(size=(n, dims)), y + 1


def two_views(wanted: int, seed: int = 0) -> Task:
    """Two unrelated groupings in one table; only the triplets say which is wanted."""
    rng = np.random.default_rng(seed)
    views = [_blobs(rng, 1500, 3, 4, 9.0), _blobs(rng, 1500, 4, 4, 6.0)]
    return np.hstack([x for x, _ in views]), views[wanted][1]


def two_levels(fine: bool, seed: int = 0) -> Task:
    """Three families of three groups; the triplets say which level is wanted."""
    rng = np.random.default_rng(seed)
    family, y = _blobs(rng, 1500, 3, 6, 18.0)
    offsets = rng.normal(size=(9, 6))
    offsets *= 5.0 / np.linalg.norm(offsets, axis=1, keepdims=True)
    group = 3 * (y - 1) + rng.integers(3, size=len(y))
    return family + offsets[group], group + 1 if fine else y


def customers(n: int = 3000, dims: int = 1000, seed: int = 0) -> Task:
    """Five segments in 20 columns; 100 columns hold an unwanted grouping, the rest noise."""
    rng = np.random.default_rng(seed)
    wanted, y = _blobs(rng, n, 5, 20, 8.0)
    unwanted, _ = _blobs(rng, n, 4, 100, 12.0)
    x = np.hstack([wanted, unwanted, rng.normal(size=(n, dims - 120))])
    return (x / x.std(axis=0))[:, rng.permutation(dims)], y


def billing(n: int = 1500, dims: int = 1500, seed: int = 0) -> Task:
    """`customers` as a billing system holds them: skewed, mostly zero and yes/no columns."""
    x, y = customers(n, dims, seed)
    kind = np.random.default_rng([seed, 1]).integers(4, size=dims)
    skewed = np.exp(1.5 * x)
    return np.choose(kind, [x, skewed, np.where(x > 0.5, skewed, 0), x > 1.3]), y


def curved(n: int, dims: int = 32, seed: int = 0, part: int = 0) -> Task:
    """The speed workload: twelve touching groups of unequal size on a curved 8-D surface."""
    rng = np.random.default_rng(seed)
    centres, widths = rng.normal(size=(12, 8)) * 2.4, rng.uniform(0.5, 1.3, size=(12, 8))
    flat, bend = rng.normal(size=(2, 8, dims)) / np.sqrt(8)
    rng = np.random.default_rng([seed, part]) if part else rng  # further rows of the same groups
    y = rng.choice(12, size=n, p=np.arange(4, 16) / 114)
    z = centres[y] + widths[y] * rng.normal(size=(n, 8))
    x = z @ flat + np.sin(z @ bend) + 0.1 * rng.normal(size=(n, dims))
    return x.astype(np.float32), y + 1


def ratings(seed: int = 0) -> Task:
    """Four kinds of respondent answer four questions from 1 to 5, so most rows are repeats."""
    rng = np.random.default_rng(seed)
    typical = np.array([[1, 2, 4, 5], [5, 4, 4, 2], [2, 5, 1, 2], [4, 1, 2, 4]])
    y = rng.choice(4, size=3000, p=[0.4, 0.3, 0.2, 0.1])
    return np.clip(np.rint(typical[y] + 0.7 * rng.normal(size=(3000, 4))), 1, 5), y + 1


def visits(seed: int = 0) -> Task:
    """Small Poisson counts: each of three classes favours two of six columns."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=2000)
    return rng.poisson(0.15 + 2.5 * np.repeat(np.eye(3), 2, axis=1)[y]).astype(float), y + 1


def overlapping(groups: int, dims: int, seed: int = 0) -> Task:
    """Round classes so close that no gap in density parts them."""
    return _blobs(np.random.default_rng(seed), 150 * groups, groups, dims, 3.8)


def unequal(seed: int = 0) -> Task:
    """Six classes, from 1,500 rows down to 25."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(6), [1500, 500, 150, 80, 40, 25])
    widths = np.array([1.3, 1.0, 0.8, 1.0, 0.6, 0.6])
    return 5.0 * np.eye(6)[y] + widths[y, None] * rng.normal(size=(len(y), 6)), y + 1


def many(groups: int = 60, seed: int = 0) -> Task:
    """Many small classes in eight dimensions."""
    rng = np.random.default_rng(seed)
    y = rng.integers(groups, size=40 * groups)
    return 3.2 * rng.normal(size=(groups, 8))[y] + rng.normal(size=(len(y), 8)), y + 1


def embeddings(seed: int = 0) -> Task:
    """Unit-length rows of 256 numbers: 20 unequal topics in 5 families, under strong styles."""
    rng = np.random.default_rng(seed)
    share = 1 / np.arange(3, 23)
    y = rng.choice(20, size=1200, p=share / share.sum())
    topics = 0.7 * rng.normal(size=(5, 256))[np.arange(20) % 5] + 0.6 * rng.normal(size=(20, 256))
    styles = 0.55 * rng.normal(size=(len(y), 8)) @ rng.normal(size=(8, 256))
    x = 1 + topics[y] + styles + 1.5 * rng.normal(size=(len(y), 256))
    return x / np.linalg.norm(x, axis=1, keepdims=True), y + 1


def units(seed: int = 0) -> Task:
    """Four classes in six columns, beside four of noise, all in very different units."""
    rng = np.random.default_rng(seed)
    x, y = _blobs(rng, 800, 4, 6, 6.5)
    return np.hstack([x, rng.normal(size=(800, 4))]) * 10 ** rng.uniform(-2, 3, size=10), y


def amounts(dims: int, groups: int, seed: int = 0) -> Task:
    """Spend, visits and the like: classes differ by factors, and scatter in proportion."""
    rng = np.random.default_rng([seed, dims, groups])
    y = rng.choice(groups, size=1500, p=rng.dirichlet(np.full(groups, 6)))
    logs = 1.3 * rng.normal(size=(groups, dims))[y]
    logs += 0.22 * dims**0.5 * rng.normal(size=(1500, dims))
    return np.round(np.exp(logs + rng.uniform(1, 6, dims)), 2), y + 1


def survey(questions: int, options: int, groups: int, seed: int = 0) -> Task:
    """Categories alone, as a yes/no column for each option. Each class has its own leanings."""
    rng = np.random.default_rng([seed, questions, options])
    y = rng.integers(groups, size=1000)
    leanings = rng.dirichlet(np.full(options, 0.6), (groups, questions)).cumsum(axis=2)
    chosen = (rng.random((len(y), questions, 1)) > leanings[y, :, :-1]).sum(axis=2)
    return np.eye(options)[chosen].reshape(len(y), -1), y + 1


def rings(seed: int = 0) -> Task:
    """Three noisy concentric rings."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, size=1200, p=[1 / 6, 1 / 3, 1 / 2])
    angle, radius = rng.uniform(0, 2 * np.pi, len(y)), y + 1 + 0.12 * rng.normal(size=len(y))
    return radius[:, None] * np.c_[np.cos(angle), np.sin(angle)], y + 1
