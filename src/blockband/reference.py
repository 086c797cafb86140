"""The definition of a summary, in plain NumPy: slow, short, and sharing no code with the rest.

The tests hold the kernels to it. It checks little of its input.
"""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

FIELDS = (
    *("count", "x_mean", "y_mean", "x_var", "y_var"),
    *("xy_cov", "x_min", "x_max", "slope", "y_sem"),
)


class Reference(SimpleNamespace):
    """The per-block fields of a `Summary`, with `edges`, `dropped`, `outside` and `quantiles`."""

    def __len__(self) -> int:
        return len(self.count)

    def spread(self, slope: str = "local") -> Any:
        return {"local": self.local_spread, "global": self.global_spread}[slope]


def summarize(
    x: ArrayLike,
    y: ArrayLike,
    blocks: int | Literal["unique"] | None = None,
    *,
    edges: Sequence[object] | NDArray[Any] | None = None,
    ties: Literal["keep", "split"] = "keep",
    weights: ArrayLike | None = None,
    quantiles: ArrayLike | None = None,
    controls: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Reference:
    """As `blockband.summarize`, for arrays.

    Args:
        x: Numbers or times.
        y: Numbers.
        blocks: How many, or "unique".
        edges: In place of `blocks`.
        ties: Whether equal x stay together.
        weights: Relative weights.
        quantiles: Levels of y.
        controls: Numbers, as rows × controls.
        clusters: Labels.

    Returns:
        The per-block fields.

    Examples:
        >>> np.allclose(bb.reference.summarize(x, y).y_mean, bb.summarize(x, y).y_mean)
        True
    """
    x, y = np.asarray(x), np.asarray(y, float)
    x_type = x.dtype
    x = x.astype({"f": float, "b": int}.get(x.dtype.kind, x.dtype))
    w = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    z = np.empty((len(x), 0)) if controls is None else np.column_stack([controls]).astype(float)
    usable = np.flatnonzero((x == x) & (y == y) & (w > 0) & (z == z).all(axis=1))
    rows = usable[np.argsort(x[usable], kind="stable")]
    if edges is None:
        bounds = _equal_counts(x[rows], blocks, ties)
    else:
        bounds = _between_edges(x[rows], edges, x_type)
    members = [rows[start:stop] for start, stop in pairwise(bounds)]
    inside = rows[bounds[0] : bounds[-1]]
    errors = None
    if controls is not None or clusters is not None:
        y, errors = _regress(y, w, z, members, clusters)
    overall = _block(x[inside], y[inside], w[inside], math.nan)["slope"]
    figures = [_block(x[m], y[m], w[m], overall) for m in members]
    result = Reference(**{name: np.array([f[name] for f in figures]) for name in figures[0]})
    result.y_sem = result.y_sem if errors is None else errors
    result.dropped, result.outside = len(x) - len(rows), len(rows) - len(inside)
    result.edges = np.append(result.x_min, result.x_max[-1]) if edges is None else np.array(edges)
    if quantiles is not None:
        given = [None if weights is None else w[m] for m in members]
        pairs = zip(members, given, strict=True)
        result.quantiles = np.array([_quantiles(y[m], own, quantiles) for m, own in pairs])
    return result


def summarize_groups(
    x: ArrayLike,
    y: ArrayLike,
    by: ArrayLike,
    blocks: int | Literal["unique"] | None = None,
    *,
    edges: Sequence[object] | NDArray[Any] | None = None,
    ties: Literal["keep", "split"] = "keep",
    weights: ArrayLike | None = None,
    quantiles: ArrayLike | None = None,
    controls: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> dict[Hashable, Reference]:
    """`summarize` on each label's rows.

    Args:
        x: Numbers or times.
        y: Numbers.
        by: Labels.
        blocks: How many, but no more than half a group's usable rows; or "unique".
        edges: In place of `blocks`.
        ties: Whether equal x stay together.
        weights: Relative weights.
        quantiles: Levels of y.
        controls: Numbers, as rows × controls.
        clusters: Labels.

    Returns:
        Each label's per-block fields.

    Examples:
        >>> bb.reference.summarize_groups(x, y, side, 2)["left"].count
        array([250, 250])
    """
    columns = {"x": x, "y": y, "weights": weights, "controls": controls, "clusters": clusters}
    results = {}
    for label in np.unique(by).tolist():
        rows = np.asarray(by) == label
        own: dict[str, Any] = {"edges": edges, "ties": ties, "quantiles": quantiles}
        own |= {name: np.asarray(v)[rows] for name, v in columns.items() if v is not None}
        count = blocks
        if isinstance(blocks, int):
            count = max(1, min(blocks, summarize(blocks=1, **own).count[0] // 2))
        results[label] = summarize(blocks=count, **own)
    return results


def _equal_counts(x: Any, blocks: int | str | None, ties: str) -> Any:
    """Where each block begins and the last one ends, among sorted x."""
    n = len(x)
    first, last = np.searchsorted(x, x, "left"), np.searchsorted(x, x, "right") - 1
    k: Any = min(150, math.isqrt(n)) if blocks is None else blocks
    if k == "unique":
        block = first
    elif ties == "split":
        block = k * np.arange(n) // n
    else:
        block = k * (first + last) // (2 * n)
    return np.concatenate([[0], np.flatnonzero(np.diff(block)) + 1, [n]])


def _between_edges(x: Any, edges: Any, x_type: np.dtype[Any]) -> Any:
    if x_type.kind == "f" and x_type.itemsize < 8:
        edges = [None if edge is None else float(x_type.type(edge)) for edge in edges]
    *lefts, right = edges
    starts = [0 if left is None else np.searchsorted(x, left, "left") for left in lefts]
    return [*starts, len(x) if right is None else np.searchsorted(x, right, "right")]


def _block(x: Any, y: Any, w: Any, global_slope: float) -> dict[str, Any]:
    nan = math.nan
    timed = x.dtype.kind in "mM"
    figures: dict[str, Any] = dict.fromkeys((*FIELDS, "local_spread", "global_spread"), nan)
    figures |= dict.fromkeys(
        ("x_mean", "x_min", "x_max"), np.array("NaT", x.dtype) if timed else nan
    )
    figures["count"] = len(x)
    if not len(x):
        return figures
    share = w / w.sum()
    if timed:
        dx = (x - x[0]) / np.timedelta64(1, "s")
    else:  # x is sorted, so a difference of integers fits an unsigned one
        dx = (
            x - x[0] if x.dtype.kind == "f" else (x.astype("u8") - x[:1].astype("u8")).astype(float)
        )
    dy = y - np.median(y)
    x_step, y_step = share @ dx, share @ dy
    x_mean = x[0] + (np.timedelta64(round(x_step * 1e9), "ns") if timed else x_step)
    figures |= {"x_mean": x_mean, "y_mean": np.median(y) + y_step, "x_min": x[0], "x_max": x[-1]}
    if len(x) == 1:
        return figures
    dx = dx - x_step
    dy = dy - y_step
    unbiased = 1 / (1 - share @ share)

    def covariance(a: Any, b: Any) -> float:
        return float(unbiased * (share @ (a * b)))

    def spread(slope: float) -> float:
        error = dy - np.nan_to_num(slope) * dx
        return math.sqrt(covariance(error, error))

    x_var = covariance(dx, dx)
    slope = covariance(dx, dy) / x_var if x_var else nan
    return figures | {
        "x_var": x_var,
        "y_var": covariance(dy, dy),
        "xy_cov": covariance(dx, dy),
        "slope": slope,
        "y_sem": math.sqrt(unbiased * np.sum((share * dy) ** 2)),
        "local_spread": nan if len(x) == 2 and x_var else spread(slope),
        "global_spread": spread(global_slope),
    }


def _quantiles(y: Any, weights: Any, levels: Any) -> Any:
    if not len(y):
        return np.full(len(levels), math.nan)
    if weights is None:
        return np.quantile(y, levels)
    return np.quantile(y, levels, weights=weights, method="inverted_cdf")


def _regress(y: Any, w: Any, z: Any, members: list[Any], clusters: Any) -> tuple[Any, Any]:
    """Adjusted y and the blocks' sandwich errors, from a dense dummy-variable regression."""
    rows = np.concatenate(members)
    filled = [m for m in members if len(m)]
    z = z - np.average(z[rows], axis=0, weights=w[rows])
    dummies = np.repeat(np.eye(len(filled)), [len(m) for m in filled], axis=0)
    design = np.hstack([dummies, z[rows]])
    influence = np.linalg.solve(design.T * w[rows] @ design, design.T * w[rows])
    coefficients = influence @ y[rows]
    scores = influence * (y[rows] - design @ coefficients)
    if clusters is None:
        size = np.array([w[m].sum() ** 2 / (w[m] @ w[m]) for m in filled])
        known = np.array([len(m) > 1 for m in filled])
        variance = scores**2 @ dummies @ (size / np.where(known, size - 1, np.inf))
    else:
        ids = np.unique(np.asarray(clusters)[rows], return_inverse=True)[1]
        n = len(rows)
        groups = ids.max() + 1
        known = np.array([len(set(np.asarray(clusters)[m])) > 1 for m in filled])
        factor = groups / (groups - 1) * (n - 1) / (n - design.shape[1])
        variance = factor * np.array([np.sum(np.bincount(ids, row) ** 2) for row in scores])
    errors = np.full(len(members), math.nan)
    errors[[len(m) > 0 for m in members]] = (
        np.where(known, variance[: len(filled)], math.nan) ** 0.5
    )
    return y - z @ coefficients[len(filled) :], errors
