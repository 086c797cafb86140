"""Shapes of x that strain blocking, for the tests and the benchmarks."""

import numpy as np


def _with(values, rows, value):
    values[rows] = value
    return values


def _clusters(rng, n):
    return rng.integers(-3, 9, n) * 1000.0 + rng.normal(size=n) * 1e-6


def _timestamps(rng, n):
    return np.datetime64("2024-01-01", "ns") + rng.integers(0, 365 * 86400 * 10**9, n)


COMMON = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "clusters": _clusters,
    "outlier": lambda rng, n: _with(rng.normal(size=n), 0, 1e15),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "1000-values": lambda rng, n: rng.integers(0, 1000, n).astype(float),
    "90%-zeros": lambda rng, n: _with(rng.normal(size=n), rng.random(n) < 0.9, 0.0),
    "timestamps": _timestamps,
    "float32": lambda rng, n: rng.standard_normal(n, np.float32),
    "1%-nan": lambda rng, n: _with(rng.normal(size=n), rng.random(n) < 0.01, np.nan),
}

AWKWARD = {
    "reversed": lambda rng, n: np.arange(n, 0, -1.0),
    "periodic": lambda rng, n: np.arange(n) % 64 + rng.random(n) * (np.arange(n) % 2),
    "constant": lambda rng, n: np.full(n, 1.81),
    "two-values": lambda rng, n: rng.random(n) < 0.3,
    "signed-zeros": lambda rng, n: rng.choice([-0.0, 0.0, 1.0, -1e-99, 1e-99, -2.0], n),
    "counts": lambda rng, n: rng.poisson(4, n).astype(np.int16),
    "zipf": lambda rng, n: rng.zipf(1.5, n),
    "all-int64": lambda rng, n: rng.integers(-(2**63), 2**63 - 1, n),
    "high-uint64": lambda rng, n: np.uint64(2**64 - 1) - rng.integers(0, 3 * n, n).astype("u8"),
    "nanoseconds": lambda rng, n: np.datetime64("2024-06-01", "ns") + rng.permutation(n),
    "days": lambda rng, n: np.datetime64("1960-01-01") + rng.integers(0, 30_000, n),
    "all-magnitudes": lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-100, 100, n),
    "adjacent-floats": lambda rng, n: 1 + rng.integers(0, 5000, n) * 2.0**-52,
    "many-clusters": lambda rng, n: rng.integers(0, 3000, n) + rng.random(n) * 1e-9,
}

SHAPES = COMMON | AWKWARD


def make(shape, n, seed=0):
    """x of that shape, and a y with a trend in it."""
    rng = np.random.default_rng(seed)
    x = SHAPES[shape](rng, n)
    y = rng.standard_normal(n, np.float32 if shape == "float32" else float)
    if x.dtype.kind == "f":
        y += np.tanh(np.nan_to_num(x))
    if shape == "1%-nan":
        y[rng.random(n) < 0.01] = np.nan
    return x, y
