"""A first-order autoregression, perhaps beneath independent noise, that explains blocks' bends.

Its memory is the number of rows over which a correlation falls by the factor e.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats

LEAST_DF = 3  # for a ratio near 1 to show that there is no dependence
_NEGLIGIBLE = 0.3  # the most that a ratio may exceed 1 by chance and still be taken as 1
_SURE = 1.5  # standard deviations of the bends' ratio, beyond which they show dependence
_ROUGH = 2.3  # and of the means' roughness, beyond which it does so alone
_SHORT = 10  # blocks, and rows in each, under which bends show so little that less is asked
_ROUGH_IF_SHORT = 0.8
_MOST_STEPS = 256  # longer blocks are modelled as this many
_LONGEST_MEMORY = 4  # blocks; what lasts longer is trend


class Process(NamedTuple):
    """Variances are in units of δ². The fields are numbers, or arrays of them."""

    noise: Any = 0.0
    variance: Any = 1.0
    memory: Any = 1e-9
    step: Any = 1.0  # the rows in one step of the model
    df: Any = np.inf

    def factor(self, rows: Any) -> Floats:
        """The variance of a mean of that many adjacent rows, over what independence would give."""
        steps = np.maximum(rows / self.step, 1)
        phi = np.exp(-self.step / self.memory)
        unit = (1 + phi) / (1 - phi) - 2 * phi * (1 - phi**steps) / (steps * (1 - phi) ** 2)
        return np.asarray(self.noise + self.variance * unit)


class _Expected(NamedTuple):
    """For a range of memories, what an autoregression of variance 1 gives on average."""

    memories: Floats  # in steps
    bends: Floats
    ratios: Floats  # those over δ²
    roughness: Floats  # over the bends


def is_significant(ratio: float, df: float) -> bool:
    """Whether a ratio of variances lies over one standard deviation above 1."""
    return df < LEAST_DF or ratio > 1 + min(math.sqrt(2 / df), _NEGLIGIBLE)


def fitted_process(ratio: float, roughness: float, df: float, rows: float) -> Process:
    """From the blocks' squared bends and their means', each over what independence would give.

    Dependence raises both, the second by up to about eight times as much. A cycle raises one alone.
    """
    chance = math.sqrt(2 / df)
    short = max(df, rows) < _SHORT
    if ratio > 2 and roughness * math.exp(3.5 * chance) < ratio:  # a cycle within the blocks
        return _from_roughness(roughness, df, rows)
    if ratio > 1 + _SURE * chance:
        return _from_bends(ratio, roughness, df, rows)
    rough = roughness > 1 + (_ROUGH_IF_SHORT if short else _ROUGH) * 1.4 * chance
    if rough and roughness - 1 < 12 * (max(ratio - 1, -chance) + _SURE * chance):
        return _from_roughness(roughness, df, rows)
    return _from_bends(ratio, 1, df, rows) if is_significant(ratio, df) else Process()


def _from_bends(ratio: float, roughness: float, df: float, rows: float) -> Process:
    if ratio <= 1:
        return Process(df=df)
    steps = min(round(rows), _MOST_STEPS)
    expected = _expected(steps)
    longest = steps * min(_LONGEST_MEMORY, max(df / 6, 0.5))
    memory = min(
        float(np.interp(ratio * steps / rows, expected.ratios, expected.memories)), longest
    )
    rough = (roughness - 1) / (ratio - 1)
    hidden = float(np.interp(rough, expected.roughness, expected.memories))
    # The longer it is, the less roughness can tell of it, and the more an underestimate costs.
    hidden = min(hidden * (0.5 + 4 * hidden / steps), longest)
    noise = float(hidden > memory and rough < 3 * expected.roughness[-1])
    memory = hidden if noise else memory
    variance = (ratio - noise) / np.interp(memory, expected.memories, expected.bends)
    process = Process(noise, variance, memory * rows / steps, rows / steps)
    # The further the bends are carried, the more their own error grows.
    carried = min(max(float(process.factor(rows)) / ratio, 1), 2)
    return process._replace(df=max(df / carried, min(df, LEAST_DF)))


def _from_roughness(roughness: float, df: float, rows: float) -> Process:
    """With nothing to tell its memory by, that is taken to be one block."""
    steps = min(round(rows), _MOST_STEPS)
    expected = _expected(steps)
    unit = np.interp(steps, expected.memories, expected.bends * expected.roughness)
    return Process(1.0, max(roughness - 1, 0) / unit, rows, rows / steps, max(df / 2, LEAST_DF))


@lru_cache(maxsize=_MOST_STEPS)
def _expected(steps: int) -> _Expected:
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
    return _Expected(memories, bends, *rising)
