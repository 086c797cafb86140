"""The bands around block means."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.checks import choice, probability
from blockband.core.errors import Advice, AdvisedError
from blockband.kernels.arrays import Floats
from blockband.stats.distributions import special, t_limit, z_limit
from blockband.stats.estimates import Means, block_means, independent_tail

BandKind: TypeAlias = Literal["spread", "prediction", "mean", "simultaneous", "quantile"]
Slope: TypeAlias = Literal["local", "global"]
KINDS = get_args(BandKind)

Bounds = tuple[Floats, Floats]


def block_band(
    blocks: Blocks, kind: str, level: float, slope: str
) -> tuple[Floats, Floats, Floats]:
    """The centre, and the lower and upper bounds."""
    choice(kind, "the band", KINDS)
    level, local = probability(level), is_local(slope)
    center = blocks.mean("y")
    tail = (1 - level) / 2
    if kind == "quantile":
        lower, center, upper = (_quantile(blocks, q, level) for q in quantile_levels(level))
    elif kind == "spread":
        lower, upper = around(center, z_limit(tail) * spread(blocks, local))
    elif kind == "prediction":
        lower, upper = around(center, _prediction_width(blocks, tail, local))
    elif blocks.binary:
        proportion = _wilson if kind == "mean" else _clopper_pearson
        lower, upper = proportion(center, blocks.df + 1, level)
    else:
        lower, upper = mean_bounds(block_means(blocks), kind, level)
    return center, lower, upper


def band_pairs(kinds: Any, levels: Any) -> list[tuple[Any, float]]:
    """The bands of a plot. One kind goes with each level, or one level with each kind."""
    kinds = [] if kinds is None else list(kinds) if np.ndim(kinds) else [kinds]
    levels = [probability(level) for level in (levels if np.ndim(levels) else [levels])]
    if len(kinds) > 1 < len(levels) and len(kinds) != len(levels):
        raise ValueError(f"{len(kinds)} bands need one level or {len(kinds)}, not {len(levels)}")
    count = max(len(kinds), len(levels)) if kinds and levels else 0
    return [
        (choice(kinds[i % len(kinds)], "the band", KINDS), levels[i % len(levels)])
        for i in range(count)
    ]


def is_local(slope: str) -> bool:
    return choice(slope, "slope", ("local", "global")) == "local"


def spread(blocks: Blocks, local: bool) -> Floats:
    return np.sqrt(blocks.scatter(None if local else blocks.pooled().slope[0]))


def around(center: Floats, width: Floats) -> Bounds:
    return center - width, center + width


def mean_bounds(means: Means, kind: str, level: float) -> Bounds:
    if kind == "simultaneous":
        return means.simultaneous(level)
    return around(means.value, t_limit((1 - level) / 2, means.df) * np.sqrt(means.variance))


def quantile_levels(level: float) -> list[float]:
    """The quantiles that a quantile band needs."""
    return [round((1 - level) / 2, 15), 0.5, round((1 + level) / 2, 15)]


def _quantile(blocks: Blocks, wanted: float, level: float) -> Floats:
    if found := blocks.figures.get("quantiles"):
        for column in np.flatnonzero(np.abs(np.subtract(found.settings, wanted)) < 1e-12):
            values = found.values[:, column].copy()
            return values if wanted == 0.5 else np.where(np.isnan(blocks.df), np.nan, values)
    levels = quantile_levels(level)
    advice = Advice(
        f"use summarize(..., quantiles={levels})",
        f"summarize the rows with --quantiles {','.join(map(str, levels))}",
    )
    raise AdvisedError("this band needs quantiles that the summary lacks", advice)


def _prediction_width(blocks: Blocks, tail: float, local: bool) -> Floats:
    df = blocks.df - (local & (blocks.xx > 0))  # a fitted slope costs one more
    df[~(df > 0)] = np.nan
    inflation = np.sqrt(blocks.df / df * (1 + 1 / blocks.size))
    return np.asarray(t_limit(tail, df) * spread(blocks, local) * inflation)


def _wilson(share: Floats, n: Floats, level: float) -> Bounds:
    pull = z_limit((1 - level) / 2) ** 2 / n
    width = np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    lower, upper = around((share + pull / 2) / (1 + pull), width / (1 + pull))
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def _clopper_pearson(share: Floats, n: Floats, level: float) -> Bounds:
    tail = independent_tail(level, int(np.isfinite(n).sum()))
    ones = np.round(share * n)
    lower = np.where(ones == 0, 0, special().betaincinv(ones, n - ones + 1, tail))
    upper = np.where(ones == n, 1, special().betaincinv(ones + 1, n - ones, 1 - tail))
    return lower, upper
