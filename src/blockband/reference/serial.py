"""The errors of block means where x is a time, from the rows. docs/inference.md has the reasons."""

import math
from typing import Any

import numpy as np


def excess_variances(seconds: Any, y: Any, w: Any, members: list[Any]) -> Any:
    """What serial dependence adds to the variance of each block's mean."""
    filled = [m for m in members if len(m)]
    excess = np.full(len(members), math.nan)
    if not filled:
        return excess
    length = 1
    if 2 * sum(_stretch(seconds[m], y[m], w[m])["bends"] for m in filled) < len(filled):
        length = 3 if sum(map(len, filled)) >= 2 * len(filled) else 6
    joined = [np.concatenate(filled[i : i + length]) for i in range(0, len(filled), length)]
    each = [_stretch(seconds[m], y[m], w[m]) for m in joined]
    s = {name: np.array([own[name] for own in each]) for name in each[0]}
    middles = np.minimum(np.maximum(np.arange(len(each)), 1), len(each) - 2)
    three = np.clip(middles[:, None] + [-1, 0, 1], 0, len(each) - 1)
    around = s["scatter"]
    for _ in range(2):
        around = np.nansum(around[three], 1) / np.maximum(np.isfinite(around[three]).sum(1), 1)
    with np.errstate(all="ignore"):
        factor = _factor(s, three, around)
    rows = np.concatenate(filled)
    ceiling = np.average((y[rows] - np.average(y[rows], weights=w[rows])) ** 2, weights=w[rows])
    counted = s["count"][s["bends"] & np.isfinite(s["scatter"])]
    for i, (place, m) in enumerate(zip(np.flatnonzero([*map(len, members)]), filled, strict=True)):
        if np.ptp(seconds[m]) > 0 or (len(counted) >= 5 and len(m) <= counted.mean()):
            more = np.maximum(factor(len(m)) - 1, 0)
            excess[place] = np.minimum(more * around[i // length] / variance_rows(w[m]), ceiling)
    return excess


def variance_rows(w: Any) -> float:
    """How many rows a variance rests on."""
    p = w / w.sum()
    return max(float((p @ p) ** 5 / (p @ p**2) ** 3), 1)


def _stretch(t: Any, y: Any, w: Any) -> dict[str, Any]:
    p = w / w.sum()
    q = p * p / (p @ p)
    dt = (t - t[0]) - p @ (t - t[0])
    sd = math.sqrt(p @ dt**2)
    u = dt / (sd or 1)
    e = y - p @ y - u * (p @ (u * y))
    du = u - q @ u
    curve = u * u - q @ u**2
    curve -= du * (q @ (du * curve)) / (q @ du**2 or 1)
    norm = q @ curve**2
    size = 1 / (p @ p)
    return {
        "t": p @ t,
        "y": p @ y,
        "sd": sd,
        "count": len(t),
        "size": size,
        "rows": variance_rows(w),
        "scatter": p @ e**2 * size / (size - 2) if size > 2 else math.nan,
        "norm": norm * (norm > 1e-6),
        "bend": q @ (curve * e) / norm if norm > 1e-6 else 0.0,
        "bends": bool(norm > 1e-6 and len(t) >= 6),
    }


def _factor(s: dict[str, Any], three: Any, around: Any) -> Any:
    """A function from a number of rows to the factor on their mean's variance."""
    squares, roughness = np.empty((2, len(around)))
    for i, near in enumerate(three):
        u = (s["t"][near] - s["t"][i]) / s["sd"][i]
        pulls = 1 / ((u - np.roll(u, 1)) * (u - np.roll(u, 2)))
        trend = pulls @ (s["y"][near] - s["y"][i])
        variance = pulls**2 @ (around / s["size"])[near]
        scale = s["norm"][i] * s["rows"][i]
        noise = scale * variance / around[i]
        bend = (s["bend"][i] - trend) / np.sqrt(1 + noise) if noise <= 0.25 else s["bend"][i]
        squares[i] = bend * bend * scale
        roughness[i] = trend * trend / variance
    usable = s["bends"] & np.isfinite(s["scatter"])
    df = usable.sum()
    if not df:
        return lambda rows: math.nan
    counted = usable & (around > 0)
    ratio = np.sum((squares / around)[counted]) / np.sum((s["scatter"] / around)[counted])
    known = roughness[np.isfinite(roughness)]
    rough = known[known <= 14.6 * np.median(known)].mean() / 0.925 if len(known) else math.nan
    rows = s["count"][usable].mean()
    chance, short = math.sqrt(2 / df), max(df, rows) < 10
    sure = ratio > 1 + 1.5 * chance
    cycles = ratio > 2 and rough * math.exp(3.5 * chance) < ratio
    most = 1 + 12 * (max(ratio - 1, -chance) + 1.5 * chance)
    if cycles or (not sure and 1 + (0.8 if short else 2.3) * 1.4 * chance < rough < most):
        return _autoregression(None, rough, df, rows)
    if ratio > 1 + (df >= 3) * min(chance, 0.3):
        return _autoregression(ratio, rough if sure else 1, df, rows)
    return lambda rows: 1.0


def _autoregression(ratio: float | None, roughness: float, df: int, rows: float) -> Any:
    """From the bends' ratio or, without one, from the means' roughness alone."""
    steps = min(round(rows), 256)
    memories = np.geomspace(0.05, 4 * steps, 64)
    x = np.arange(steps) - (steps - 1) / 2
    curve = x**2 - np.mean(x**2)
    trend = np.repeat([1, -2, 1], steps) * (curve @ curve) / (2 * steps**3)

    def variances(c: Any) -> Any:
        lags = np.abs(np.subtract.outer(np.arange(len(c)), np.arange(len(c))))
        by_lag = np.bincount(lags.ravel(), np.outer(c, c).ravel()) / (c @ c)
        return np.exp(-np.arange(len(c)) / memories[:, None]) @ by_lag

    bends = variances(np.pad(curve, steps) - trend)
    scatter = (steps - variances(np.ones(steps)) - variances(x)) / (steps - 2)
    roughs = np.maximum.accumulate(variances(trend) / bends)
    if ratio is None:
        noise, memory = True, float(steps)
        variance = max(roughness - 1, 0) / np.interp(memory, memories, bends * roughs)
    else:
        longest = steps * min(4, max(df / 6, 0.5))
        rough = (roughness - 1) / (ratio - 1)
        memory = np.interp(ratio * steps / rows, np.maximum.accumulate(bends / scatter), memories)
        hidden = float(np.interp(rough, roughs, memories))
        hidden = min(hidden * (0.5 + 4 * hidden / steps), longest)
        noise = bool(hidden > min(memory, longest) and rough < 3 * roughs[-1])
        memory = hidden if noise else min(memory, longest)
        variance = (ratio - noise) / np.interp(memory, memories, bends)
    phi = math.exp(-1 / memory)

    def factor(count: int) -> Any:
        k = max(count * steps / rows, 1)
        unit = (1 + phi) / (1 - phi) - 2 * phi * (1 - phi**k) / (k * (1 - phi) ** 2)
        return noise + variance * unit

    return factor
