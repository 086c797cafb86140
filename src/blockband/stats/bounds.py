"""The bands around block means."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from blockband.core.blocks import SKETCH, Blocks
from blockband.core.checks import choice, probability
from blockband.core.errors import Advice, AdvisedError
from blockband.kernels.arrays import Floats
from blockband.stats.distributions import special, t_limit, z_limit
from blockband.stats.estimates import Means, block_means, independent_tail
from blockband.stats.scatter import RESIDUALS
from blockband.stats.sketch import sketched_quantiles
from blockband.stats.steadying import reach_for, with_neighbours

BandKind: TypeAlias = Literal["auto", "spread", "prediction", "mean", "simultaneous", "quantile"]
Slope: TypeAlias = Literal["local", "global"]
KINDS = get_args(BandKind)

Bounds = tuple[Floats, Floats]
_MANY_EVENTS = 10


def block_band(
    blocks: Blocks, kind: str, level: float, slope: str, automatic: str = ""
) -> tuple[Floats, Floats, Floats]:
    """The centre, and the lower and upper bounds. "auto" is drawn as the `automatic` kind."""
    choice(kind, "the band", KINDS)
    level, local = probability(level), is_local(slope)
    center = blocks.mean("y")
    tail = (1 - level) / 2
    drawn = automatic if kind == "auto" else kind
    if drawn == "quantile":
        lower, center, upper = (_quantile(blocks, q, level) for q in quantile_levels(level))
    elif drawn == "residual":
        lower, upper = (center + _residual_quantile(blocks, q) for q in quantile_levels(level)[::2])
    elif drawn == "prediction" or (kind, drawn) == ("auto", "spread"):
        lower, upper = around(center, _prediction_width(blocks, tail, local))
    elif drawn in ("spread", "sd"):
        lower, upper = around(center, z_limit(tail) * spread(blocks, local))
    else:
        lower, upper = _mean_band(blocks, drawn, level)
    if kind in ("auto", "spread") and drawn != "mean" and not blocks.has_controls:
        lower, upper = (np.clip(bound, *blocks.y_range()) for bound in (lower, upper))
    return center, lower, upper


def _mean_band(blocks: Blocks, kind: str, level: float) -> Bounds:
    means = block_means(blocks)
    outcomes = blocks.outcomes()
    plain = outcomes == (0, 1) and not (blocks.weighted or blocks.errors)
    if outcomes is None or (blocks.classical and not plain):
        return mean_bounds(means, kind, level)
    low, span = outcomes[0], outcomes[1] - outcomes[0]
    share = ((means.value - low) / span).clip(0, 1)
    tail = (1 - level) / 2
    if kind == "simultaneous":
        tail = independent_tail(level, int(np.isfinite(means.variance).sum()))
    trials = _trials(blocks, means, share, span, tail)
    lower, upper = (_wilson if kind == "mean" else _clopper_pearson)(share, trials, tail)
    return np.minimum(low + span * lower, means.value), np.maximum(low + span * upper, means.value)


def _trials(blocks: Blocks, means: Means, share: Floats, span: float, tail: float) -> Floats:
    """How many plain trials would tell as much as each block does (Korn and Graubard)."""
    size = blocks.df + 1
    if not (blocks.weighted or blocks.errors or blocks.serial):
        return size
    plain = share * (1 - share) / blocks.df
    own = means.variance / span**2
    # A block's own ratio of the two is sound only if it has many events, so it borrows until then.
    events = np.nan_to_num(share * (1 - share) * blocks.variance_rows)
    weights = np.isfinite(own) * np.nan_to_num(size) ** 2
    around_it = (
        with_neighbours(v, weights, reach_for(blocks)) for v in (own * (blocks.yy > 0), plain)
    )
    top, bottom = around_it
    borrowed = np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), 1)
    trust = events / (events + _MANY_EVENTS)
    effect = borrowed + trust * (own / np.where(plain > 0, plain, 1) - borrowed)
    if means.clusters or means.serial_df < np.inf:
        effect *= (t_limit(tail, np.minimum(means.df, means.serial_df)) / z_limit(tail)) ** 2
    return np.asarray(size / np.maximum(effect, 1e-6))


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
    return means.simultaneous(level) if kind == "simultaneous" else means.pointwise(level)


def quantile_levels(level: float) -> list[float]:
    """The quantiles that a quantile band needs."""
    return [round((1 - level) / 2, 15), 0.5, round((1 + level) / 2, 15)]


def _quantile(blocks: Blocks, wanted: float, level: float) -> Floats:
    values = sketched_quantiles(blocks, [wanted])[:, 0] if SKETCH in blocks.figures else None
    if values is None and (found := blocks.figures.get("quantiles")):
        for column in np.flatnonzero(np.abs(np.subtract(found.settings, wanted)) < 1e-12)[:1]:
            values = found.values[:, column].copy()
    if values is not None:
        return values if wanted == 0.5 else np.where(np.isnan(blocks.df), np.nan, values)
    levels = quantile_levels(level)
    advice = Advice(
        f"use summarize(..., quantiles={levels})",
        f"summarize the rows with --quantiles {','.join(map(str, levels))}",
    )
    raise AdvisedError("this band needs quantiles that the summary lacks", advice)


def _residual_quantile(blocks: Blocks, wanted: float) -> Floats:
    found = blocks.figures[RESIDUALS]
    values = found.values[:, list(found.headings).index(str(wanted))]
    return np.where(np.isnan(blocks.scatter()), np.nan, values)


def _prediction_width(blocks: Blocks, tail: float, local: bool) -> Floats:
    df = blocks.df - (local & (blocks.xx > 0))  # a fitted slope costs one more
    df[~(df > 0)] = np.nan
    inflation = np.sqrt(blocks.df / df * (1 + 1 / blocks.size))
    return np.asarray(t_limit(tail, df) * spread(blocks, local) * inflation)


def _wilson(share: Floats, n: Floats, tail: float) -> Bounds:
    pull = z_limit(tail) ** 2 / n
    width = np.sqrt(pull * share * (1 - share) + pull * pull / 4)
    lower, upper = around((share + pull / 2) / (1 + pull), width / (1 + pull))
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def _clopper_pearson(share: Floats, n: Floats, tail: float) -> Bounds:
    ones = share * n
    lower = np.where(share == 0, 0 * n, special().betaincinv(ones, n - ones + 1, tail))
    upper = np.where(share == 1, 1 + 0 * n, special().betaincinv(ones + 1, n - ones, 1 - tail))
    return lower, upper
