"""Controls, clusters and the fitted line, from dense least squares on the rows."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from blockband.reference.serial import variance_rows

_MANY_CLUSTERS = 40


def adjusted(
    x: Any, y: Any, w: Any, z: Any, centre: Any, members: list[Any], clusters: Any, classical: bool
) -> tuple[Any, Any]:
    """y with the controls z at `centre`, and the variance of each block's mean of it."""
    filled = [m for m in members if len(m)]
    rows = np.concatenate(filled)
    counts = np.array([len(m) for m in filled])
    dummies = np.repeat(np.eye(len(filled)), counts, axis=0)
    sloped = np.array([len(m) >= 4 and np.ptp(x[m]) > 0 for m in filled])
    p = w[rows] / w[rows].sum()
    to_means = dummies.T * p / (p @ dummies)[:, None]
    dx = x[rows] - dummies @ (to_means @ x[rows])
    lines = np.hstack([dummies, (dummies * dx[:, None])[:, sloped]])
    off_lines = _residuals(lines, np.column_stack([z[rows], y[rows]]), p)
    to_gamma = _influence(off_lines[:, :-1], p)
    gamma = to_gamma @ off_lines[:, -1]
    y = y - (z - centre) @ gamma
    # What each row adds to each mean's error: through that mean itself, and through γ.
    own = to_means * (y[rows] - dummies @ (to_means @ y[rows]))
    residuals = off_lines[:, -1] - off_lines[:, :-1] @ gamma
    levers = -(to_means @ (z[rows] - centre)) @ to_gamma
    n, rank = len(rows), z.shape[1]
    if clusters is None:
        size = 1 / np.sum(to_means**2, axis=1)
        known = counts > 1
        spare = np.sum(counts - 1 - sloped)
        squares = residuals**2 * (dummies @ (size / np.where(known, size - 1 - sloped, np.inf)))
        variance = np.sum(own**2, axis=1) * size / np.where(known, size - 1, np.inf)
        variance = (
            (variance + (levers * (levers + 2 * to_means)) @ squares) * spare / (spare - rank)
        )
    else:
        ids = np.unique(np.asarray(clusters)[rows], return_inverse=True)[1]
        shares, own, shared = (_by_cluster(a, ids) for a in (to_means, own, levers * residuals))
        held = np.sum(shares > 0, axis=1, keepdims=True)
        known = held[:, 0] > 1
        usual = math.sqrt(_usual_factor(ids.max() + 1, n, len(filled) + rank))
        few = (1 / np.sum(shares**2, axis=1, keepdims=True) < _MANY_CLUSTERS) & (not classical)
        jackknife = np.sqrt((1 - 1 / held) * n / (n - rank)) / (1 - np.minimum(shares, 0.99))
        variance = np.sum((np.where(few, jackknife, usual) * own + usual * shared) ** 2, axis=1)
    variances = np.full(len(members), math.nan)
    variances[[len(m) > 0 for m in members]] = np.where(known, variance, math.nan)
    return y, variances


def line(x: Any, y: Any, w: Any, z: Any, clusters: Any, classical: bool) -> SimpleNamespace:
    """x's slope beside the controls, and its standard error were the rows in no order."""
    p = w / w.sum()
    others = np.column_stack([np.ones(len(x)), z - p @ z])
    t, rest = _residuals(others, np.column_stack([x - p @ x, y - p @ y]), p).T
    sd = math.sqrt(p @ t**2)
    size, rank = 1 / (p @ p), z.shape[1]
    spare = size - 2 - rank
    if not (sd and spare > 0):
        return SimpleNamespace(slope=p @ (t * rest) / (sd * sd or math.nan), stderr=math.nan)
    t = t / sd
    slope = p @ (t * rest)
    r = rest - slope * t
    if clusters is not None:
        variance = _clustered(t, r, p, np.unique(clusters, return_inverse=True)[1], rank, classical)
    else:
        variance = p @ r**2 / spare if classical else _robust(t, r, p, rank)
    return SimpleNamespace(slope=slope / sd, stderr=math.sqrt(variance) / sd)


def _robust(t: Any, r: Any, p: Any, rank: int) -> Any:
    q = p * p / (p @ p)
    size, rows = 1 / (p @ p), variance_rows(p)
    if not r.any():
        return 0.0
    x_kurtosis, r_kurtosis = (q @ v**4 / (q @ v**2) ** 2 for v in (t, r / np.abs(r).max()))
    sandwich, if_equal = q @ (t * r) ** 2 / size, (q @ t**2) * (q @ r**2) / size
    outlying = min(x_kurtosis * max(sandwich / if_equal, 1), math.sqrt(x_kurtosis * rows))
    sandwich /= 1 - min((1 + rank) / size + outlying / rows, 1 - 1 / size)
    shortfall = max(if_equal * size / (size - 2 - rank) - sandwich, 0)
    return sandwich + 0.4 * shortfall / (1 + (rows / (x_kurtosis * r_kurtosis)) ** 2)


def _clustered(t: Any, r: Any, p: Any, ids: Any, rank: int, classical: bool) -> Any:
    count, n = ids.max() + 1, len(t)
    shares, leverages, scores = _by_cluster(p * np.array([t**0, t * t, t * r]), ids)
    if classical or 1 / max(shares @ shares, leverages @ leverages) >= _MANY_CLUSTERS:
        return _usual_factor(count, n, 2 + rank) * (scores @ scores)
    design = np.column_stack([t**0, t])
    moves = [_influence(design[ids != g], p[ids != g])[1] @ r[ids != g] for g in range(count)]
    return (count - 1) / count * n / (n - rank) * np.sum(np.square(moves))


def _usual_factor(clusters: int, rows: int, parameters: int) -> float:
    return clusters / (clusters - 1) * (rows - 1) / (rows - parameters)


def _by_cluster(values: Any, ids: Any) -> Any:
    return np.array([np.bincount(ids, row) for row in values])


def _influence(design: Any, p: Any) -> Any:
    """The matrix that takes y to its weighted least-squares coefficients."""
    return np.linalg.solve(design.T * p @ design, design.T * p)


def _residuals(design: Any, columns: Any, p: Any) -> Any:
    return columns - design @ (_influence(design, p) @ columns)
