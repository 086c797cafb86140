"""Serial dependence where x is a time, judged from the moments alone so that it merges.

Errors that persist make a block's rows bend about its line more than independent ones would. That
bend, less the one that the neighbouring means show the trend to have, measures them at the scale
of a block. A first-order autoregression then carries the measure to a mean of any length. Where the
means are rougher than that explains, the persistent part is taken to lie beneath independent noise.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats

TOO_FEW_PERIODS = 'too few periods to judge serial dependence; errors="robust" assumes none'

_LEAST_ROWS = 6  # for a bend to say anything
_LEAST_DF = 3  # for a ratio near 1 to show that there is no dependence
_CHANCE = 0.7  # standard deviations of the ratio, up to which it is taken as 1
_SURE = 1.5  # of them, beyond which the means' roughness may be put down to dependence
_MODEL_ROWS = 256  # longer blocks are modelled as this many steps
_LONGEST_MEMORY = 4  # blocks; what lasts longer is trend
_NOISIEST_TREND = 0.25  # the variance that the neighbours may add to a bend's
_COSINES = 8, 30  # the fewest and the most to begin with


_INDEPENDENT = 0, 1, 1e-9, 1, np.inf  # as a `Dependence`


class Dependence(NamedTuple):
    """For each block: its group's model, and the scatter that this multiplies."""

    noise: Floats
    gain: Floats  # 1 for independent rows; NaN where it cannot be judged
    memory: Floats  # the rows over which a correlation falls by the factor e
    step: Floats  # the rows in one step of the model
    df: Floats  # inf for independent rows
    scatter: Floats

    def factor(self, rows: Floats) -> Floats:
        """The variance of a mean of that many adjacent rows, over what independence would give."""
        steps = np.maximum(rows / self.step, 1)
        return np.asarray(
            self.noise + self.gain * _mean_factor(np.exp(-self.step / self.memory), steps)
        )

    def take(self, places: Array) -> "Dependence":
        return Dependence(*(part[places] for part in self))

    def excess(self, blocks: States) -> Floats:
        """What dependence adds to the variance of each mean."""
        with np.errstate(all="ignore"):
            more = np.maximum(self.factor(blocks.count * 1.0) - 1, 0)
            return np.asarray(more * self.scatter / blocks.variance_rows)

    def by_block(self, blocks: States) -> Floats:
        """Likewise, but NaN for a block that is one period, as for one that is one cluster."""
        return np.where(blocks.xx > 0, self.excess(blocks), np.nan)


def is_significant(ratio: Floats | float, df: Floats | float) -> Array:
    """Whether a ratio of variances lies far enough above 1 to be acted on."""
    return np.asarray((ratio > 1 + _CHANCE * np.sqrt(2 / df)) | (df < _LEAST_DF))


def dependence_in(blocks: Blocks) -> Dependence:
    """For a table of any number of groups."""
    groups = np.arange(blocks.group_count).repeat(np.diff(blocks.bounds))
    filled = blocks.count.nonzero()[0]
    starts = _stretch_starts(blocks.take(filled), groups[filled])
    stretches = blocks.take(filled).pooled(starts)
    owners = groups[filled][starts]
    with np.errstate(all="ignore"):
        three = _neighbourhoods(owners)
        around = _smoothed(_smoothed(_scatter(stretches), three), three)
        ratio, df, rows, roughness = _bend_ratios(
            stretches, owners, three, around, blocks.group_count
        )
        models = np.tile(_INDEPENDENT, (len(df), 1)) * np.where(df > 0, 1, np.nan)[:, None]
        for g in ((df > 0) & is_significant(ratio, df)).nonzero()[0]:
            own = roughness[slice(*owners.searchsorted([g, g + 1]))]
            models[g] = _autoregression(max(ratio[g], 1), _typical(own), df[g], rows[g])
    scatter = np.zeros(len(blocks))
    scatter[filled] = around.repeat(np.diff(starts, append=len(filled)))
    return Dependence(*models[groups].T, scatter)  # type: ignore[call-arg]


def _can_bend(blocks: States) -> Array:
    return np.asarray((blocks.bend()[1] > 0) & (blocks.count >= _LEAST_ROWS))


def _stretch_starts(blocks: States, groups: Array) -> Array:
    """Each block is a stretch, unless most of its group's have too few rows or periods."""
    sizes = np.bincount(groups)[groups]
    enough = 2 * np.bincount(groups, _can_bend(blocks))[groups] >= sizes
    pairs = np.bincount(groups, blocks.count)[groups] >= 2 * sizes
    length = np.where(enough, 1, np.where(pairs, 3, _LEAST_ROWS))
    return np.flatnonzero((np.arange(len(groups)) - groups.searchsorted(groups)) % length == 0)


def _scatter(blocks: States) -> Floats:
    df = blocks.size - 2
    return np.asarray(blocks.residual.clip(0) * blocks.size / np.where(df > 0, df, np.nan))


def _neighbourhoods(groups: Array) -> Array:
    """3 × blocks: the places of each one and its two nearest in the same group."""
    first, last = groups.searchsorted(groups), groups.searchsorted(groups, "right") - 1
    middle = np.minimum(np.maximum(np.arange(len(groups)), first + 1), last - 1)
    return np.asarray(np.clip(middle + np.arange(-1, 2)[:, None], first, last))


def _smoothed(values: Floats, three: Array) -> Floats:
    known = np.isfinite(values[three])
    return np.asarray(np.nan_to_num(values[three]).sum(axis=0) / np.maximum(known.sum(axis=0), 1))


def _bend_ratios(
    blocks: States, groups: Array, three: Array, around: Floats, size: int
) -> tuple[Array, Array, Array, Floats]:
    """For each group: its squared bends over those of independent rows, their df and their rows.

    And for each block, the like ratio for the bend in its and its neighbours' means.
    """
    scatter = _scatter(blocks)
    squares, roughness = _squared_bends(blocks, three, around)
    usable = _can_bend(blocks) & (scatter >= 0)
    # Each counts by its scatter beside its neighbours', so that no noisy stretch decides alone.
    weights = np.where(usable & (around > 0), 1 / around, 0)
    top, bottom = (
        np.bincount(groups, np.nan_to_num(v * weights), size) for v in (squares, scatter)
    )
    df = np.bincount(groups, usable, size)
    rows = np.bincount(groups, usable * blocks.count, size) / df
    return np.where(bottom > 0, top / bottom, 1), df, rows, roughness


def _squared_bends(blocks: States, three: Array, scatter: Floats) -> tuple[Floats, Floats]:
    """The rows' own, which for independent rows average their variance; and the means' roughness."""
    bend, norm = blocks.bend()
    near = [blocks.take(places) for places in three]
    x = [each.gap_from(blocks, "x") / np.sqrt(blocks.xx) for each in near]
    # The parabola through three means bends by the sum of each times its pull.
    pulls = np.array([1 / ((x[i] - x[i - 1]) * (x[i] - x[i - 2])) for i in range(3)])
    trend = (pulls * [each.gap_from(blocks, "y") for each in near]).sum(axis=0)
    rows = blocks.variance_rows
    trend_variance = (pulls**2 * (scatter / blocks.size)[three]).sum(axis=0)
    noise = norm * rows * trend_variance / scatter
    squares = np.where(noise <= _NOISIEST_TREND, (bend - trend) ** 2 / (1 + noise), bend**2)
    return squares * norm * rows, trend**2 / trend_variance


def _typical(squares: Floats) -> float:
    """The variance of normal values, from their squares, with no say for a few steps in y."""
    if not len(squares := squares[np.isfinite(squares)]):
        return 1.0
    return float(squares[squares <= 14.6 * np.median(squares)].mean() / 0.925)  # the lower 99%


class _Model(NamedTuple):
    """For a range of memories, what an autoregression of variance 1 gives on average."""

    memories: Floats
    bends: Floats
    ratios: Floats  # those over δ²
    roughness: Floats  # over the bends


def _autoregression(ratio: float, roughness: float, df: float, rows: float) -> tuple[float, ...]:
    """The noise, gain, memory, step and df that explain these two ratios."""
    steps = min(round(rows), _MODEL_ROWS)
    step = rows / steps
    model = _model(steps)
    chance = np.sqrt(2 / df)
    memory = np.interp(ratio / step, model.ratios, model.memories)
    noise = 0.0
    if ratio > 1 + _SURE * chance:
        rough = (roughness - 1) / (ratio - 1)
        hidden = np.interp(rough, model.roughness, model.memories)
        # The longer it is, the less roughness can tell of it, and the more an underestimate costs.
        hidden = min(hidden * (0.5 + 4 * hidden / steps), model.memories[-1])
        # No memory makes the means far rougher than the bends; a cycle does.
        if hidden > memory and rough < 3 * model.roughness[-1]:
            noise, memory = 1.0, hidden
    gain = (ratio - noise) / np.interp(memory, model.memories, model.bends)
    # The further the bends are carried, the more their own error grows.
    carried = (noise + gain * _mean_factor(np.exp(-1 / memory), np.float64(steps))) / ratio
    return (
        noise,
        float(gain),
        float(memory * step),
        step,
        max(df / min(max(carried, 1), 2), min(df, 3)),
    )


@lru_cache(maxsize=_MODEL_ROWS)
def _model(steps: int) -> _Model:
    x = np.arange(steps) - (steps - 1) / 2
    curve = x * x - np.mean(x * x)
    trend = np.repeat([1, -2, 1], steps) * (curve @ curve) / (2 * steps**3)
    memories = np.geomspace(0.05, _LONGEST_MEMORY * steps, 64)

    def mean_square(weights: Array) -> Array:
        lags = np.abs(np.arange(1 - len(weights), len(weights)))
        products = np.correlate(weights, weights, "full") / (weights @ weights)
        return np.asarray(np.exp(-lags / memories[:, None]) @ products)

    bends = mean_square(np.pad(curve, steps) - trend)
    scatter = (steps - mean_square(np.ones(steps)) - mean_square(x)) / (steps - 2)
    rising = (np.maximum.accumulate(r) for r in (bends / scatter, mean_square(trend) / bends))
    return _Model(memories, bends, *rising)


def _mean_factor(phi: Floats, steps: Floats) -> Floats:
    """steps × the variance of the mean of a unit autoregression."""
    return np.asarray((1 + phi) / (1 - phi) - 2 * phi * (1 - phi**steps) / (steps * (1 - phi) ** 2))


def long_run(blocks: Blocks) -> tuple[float, float]:
    """The factor by which dependence raises the variances of one group's line, and its df.

    A line takes all that lies off it as error, so the slowest cosines in the means measure this.
    """
    filled = blocks.take(blocks.count.nonzero()[0])
    spare = len(filled) - 2
    if spare < _COSINES[0] and len(filled):
        inside = dependence_in(blocks).take(blocks.count.nonzero()[0])
        if np.isfinite(factor := inside.factor(np.full(len(filled), filled.count.sum()))[0]):
            return max(float(factor), 1.0), float(inside.df[0])
    if spare < _LEAST_DF:
        return np.nan, np.nan
    squares = _cosine_squares(filled, min(max(len(filled) // 3, _COSINES[0]), _COSINES[1], spare))
    while (half := len(squares) // 2) >= _LEAST_DF and _falls(squares[:half], squares[half:]):
        squares = squares[:half]
    ratio, df = squares.mean(), np.float64(len(squares))
    return (float(ratio), float(df)) if is_significant(ratio, df) else (1.0, np.inf)


def _falls(slow: Floats, quick: Floats) -> bool:
    """Whether the quicker cosines miss power that the slower have, at about the 5% level."""
    return bool(slow.mean() > quick.mean() * np.exp(1.65 * np.sqrt(4 / (len(slow) - 1))))


def _cosine_squares(blocks: States, count: int) -> Floats:
    """Those of the means' slowest cosines beyond the line; 1 on average for independent rows."""
    whole = blocks.whole()
    if not (whole.residual > 0 and whole.xx > 0):
        return np.ones(count)
    x = blocks.centred("x")
    misses = (blocks.centred("y") - whole.xy / whole.xx * x) / np.sqrt(whole.residual)
    angles = np.pi * (np.arange(len(x)) + 0.5) / len(x)
    waves = np.cos(angles[:, None] * np.arange(2, count + 2))
    roots = np.sqrt(blocks.size)
    basis = np.linalg.qr(
        np.column_stack([x * 0 + 1, x / np.sqrt(whole.xx), waves]) * roots[:, None]
    )
    return np.asarray(((misses * roots) @ basis[0][:, 2:]) ** 2)
