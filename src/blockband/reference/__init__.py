"""The definition of a summary, in plain NumPy: slow, short, and sharing no code with the rest.

The tests hold the kernels to it. It checks little of its input.
"""

import math
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blockband.reference import curves as curves
from blockband.reference import regressions, serial

FIELDS = (
    *("count", "x_mean", "y_mean", "x_var", "y_var"),
    *("xy_cov", "x_min", "x_max", "slope", "y_sem"),
)


class Reference(SimpleNamespace):
    """The per-block fields of a `Summary`, with `edges`, `dropped`, `outside` and `quantiles`."""

    def __len__(self) -> int:
        return len(self.count)

    @property
    def fit(self) -> Any:
        return self.fitted()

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
    errors: Literal["auto", "robust", "classical"] = "auto",
    at: ArrayLike | None = None,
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
        errors: Their kind.
        at: The controls' values that y is adjusted to; by default their means.

    Returns:
        The per-block fields, and the `slope` and `stderr` of `fit` before any serial dependence.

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
    steps = np.zeros(len(x))
    steps[rows] = _from_first(x[rows])
    classical = errors == "classical"
    labels = None if clusters is None else np.asarray(clusters)[inside]
    fit = partial(
        regressions.line, steps[inside], y[inside], w[inside], z[inside], labels, classical
    )
    means = w[inside] @ z[inside] / (w[inside].sum() or 1)
    variances = None
    if controls is not None or clusters is not None:
        centre = means if at is None else at
        y, variances = regressions.adjusted(steps, y, w, z, centre, members, clusters, classical)
    overall = _block(x[inside], y[inside], w[inside], math.nan)["slope"]
    figures = [_block(x[m], y[m], w[m], overall) for m in members]
    result = Reference(**{name: np.array([f[name] for f in figures]) for name in figures[0]})
    result.y_sem = result.y_sem if variances is None else np.sqrt(variances)
    if x.dtype.kind in "mM" and errors == "auto" and clusters is None:
        result.y_sem = np.sqrt(result.y_sem**2 + serial.excess_variances(steps, y, w, members))
    result.fitted, result.controls, result.weight = fit, means, w[inside].sum()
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
    errors: Literal["auto", "robust", "classical"] = "auto",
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
        errors: Their kind.

    Returns:
        Each label's per-block fields.

    Examples:
        >>> bb.reference.summarize_groups(x, y, side, 2)["left"].count
        array([250, 250])
    """
    columns = {"x": x, "y": y, "weights": weights, "controls": controls, "clusters": clusters}
    calls = {}
    for label in np.unique(by).tolist():
        rows = np.asarray(by) == label
        own: dict[str, Any] = {"edges": edges, "ties": ties, "quantiles": quantiles}
        own |= {name: np.asarray(v)[rows] for name, v in columns.items() if v is not None}
        count = blocks
        if isinstance(blocks, int):
            count = max(1, min(blocks, summarize(blocks=1, **own).count[0] // 2))
        calls[label] = partial(summarize, blocks=count, errors=errors, **own)
    alone = {label: call() for label, call in calls.items()}
    if controls is None:
        return alone
    at = np.average([r.controls for r in alone.values()], 0, [r.weight for r in alone.values()])
    return {label: call(at=at) for label, call in calls.items()}


def _from_first(x: Any) -> Any:
    """How far each of these sorted x lies from the first; for times, in seconds."""
    if x.dtype.kind in "mM":
        step = np.array(1, x.dtype.str.replace("M8", "m8")) / np.timedelta64(1, "s")
        return _from_first(x.astype(np.int64)) * step
    # A difference of sorted integers fits an unsigned one.
    return x - x[:1] if x.dtype.kind == "f" else (x.astype("u8") - x[:1].astype("u8")).astype(float)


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
    dx = _from_first(x)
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
