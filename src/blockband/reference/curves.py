"""Curves, fixed effects, cuts and blocks of equal weight, from dense least squares and sorting."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def block_starts(
    x: ArrayLike, blocks: int, cuts: Sequence[float] = (), weights: ArrayLike | None = None
) -> Any:
    """Each block's least x, where blocks cross no cut and have equal counts, or equal weights."""
    x = np.asarray(x)
    w = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    sides = [(low <= x) & (x < high) for low, high in pairwise([-math.inf, *cuts, math.inf])]
    sides = [side for side in sides if side.any()]
    # Each side has one block, and shares the rest by how many more than one it would be due.
    claims = np.array([max(blocks * w[side].sum() / w.sum() - 1, 0) for side in sides])
    reached = np.rint(max(blocks - len(sides), 0) * claims.cumsum() / (claims.sum() or 1))
    starts: list[Any] = []
    for side, count in zip(sides, 1 + np.diff(reached, prepend=0), strict=True):
        values, runs = np.unique(x[side], return_inverse=True)
        sizes = np.bincount(runs, w[side])
        middles = sizes.cumsum() - sizes / 2 - (0.5 if weights is None else 0)
        starts += list(values[np.diff(count * middles // sizes.sum(), prepend=-1) > 0])
    return np.array(starts)


def regress(
    columns: ArrayLike,
    y: ArrayLike,
    absorb: Sequence[ArrayLike] = (),
    weights: ArrayLike | None = None,
    clusters: Sequence[ArrayLike] = (),
) -> SimpleNamespace:
    """Least squares on rows × columns, beside an indicator for each level of each effect.

    Its `covariance` is HC2 or, with clusters, the usual one, for data without singletons. Its
    `effects` are each row's less their mean, and its `level` is that mean.
    """
    design, y = np.asarray(columns, float), np.asarray(y, float)
    w = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    levels = [_indicators(labels) for labels in absorb]
    whole = np.hstack([design, *levels])
    influence = np.linalg.pinv(whole * np.sqrt(w)[:, None], 1e-10) * np.sqrt(w)
    own = slice(design.shape[1])
    coefficients = influence @ y
    residuals = y - whole @ coefficients
    scores = influence[own] * residuals
    if ways := [_indicators(labels) for labels in clusters]:
        unnested = [d for d in levels if all(((d.T @ c > 0).sum(axis=1) > 1).any() for c in ways)]
        ones = [np.ones((len(y), 1))] * bool(levels)
        rank = np.linalg.matrix_rank(np.hstack([design, *ones, *unnested]))
        fewest = min(way.shape[1] for way in ways)
        shared = np.any([way @ way.T > 0 for way in ways], axis=0)
        covariance = scores @ shared @ scores.T * fewest / (fewest - 1)
        covariance *= (len(y) - 1) / (len(y) - rank)
    else:
        leverage = np.minimum(np.sum(whole * influence.T, axis=1), 0.99)
        covariance = scores / (1 - leverage) @ scores.T
    effects = y - residuals - design @ coefficients[own]
    level = np.average(effects, weights=w)
    return SimpleNamespace(
        coefficients=coefficients[own], covariance=covariance, effects=effects - level, level=level
    )


def curve(
    x: ArrayLike,
    y: ArrayLike,
    knots: Sequence[float],
    degree: int = 2,
    smooth: int | None = None,
    cuts: Sequence[float] = (),
    controls: ArrayLike | None = None,
    absorb: Sequence[ArrayLike] = (),
    weights: ArrayLike | None = None,
    clusters: Sequence[ArrayLike] = (),
) -> SimpleNamespace:
    """The spline on these inner knots, with the controls and effects at their means.

    It has `predict(x, derivative)` and `stderr(x, derivative)`.
    """
    x = np.asarray(x, float)
    smooth = degree if smooth is None else smooth
    repeats = [degree + 1 - (0 if at in cuts else smooth) for at in knots]
    ends = np.nextafter(x.max(), np.inf)
    every = np.repeat([x.min(), *knots, ends], [degree + 1, *repeats, degree + 1])
    basis = partial(_b_splines, every, degree)
    w = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    z = np.empty((len(x), 0)) if controls is None else np.column_stack([controls])
    fit = regress(np.hstack([basis(x, 0), z - w @ z / w.sum()]), y, absorb, w, clusters)
    own = slice(len(every) - degree - 1)

    def predict(at: ArrayLike, derivative: int = 0) -> Any:
        return basis(at, derivative) @ fit.coefficients[own] + fit.level * (not derivative)

    def stderr(at: ArrayLike, derivative: int = 0) -> Any:
        values = basis(at, derivative)
        return np.sqrt(np.sum(values @ fit.covariance[own, own] * values, axis=1))

    return SimpleNamespace(predict=predict, stderr=stderr)


def _b_splines(knots: Any, degree: int, at: ArrayLike, derivative: int) -> Any:
    """Points × functions, by the recursion of Cox and de Boor."""
    x = np.asarray(at, float)[:, None]
    if not degree:
        return 1.0 * ((knots[:-1] <= x) & (x < knots[1:]) & (not derivative))
    spans = knots[degree:] - knots[:-degree]
    lower = _b_splines(knots, degree - 1, at, max(derivative - 1, 0))
    lower /= np.where(spans > 0, spans, np.inf)
    if derivative:
        return -degree * np.diff(lower)
    return (x - knots[: -degree - 1]) * lower[:, :-1] + (knots[degree + 1 :] - x) * lower[:, 1:]


def _indicators(labels: ArrayLike) -> Any:
    values, codes = np.unique(labels, return_inverse=True)
    return np.eye(len(values))[codes]
