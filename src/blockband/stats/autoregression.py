"""A first-order autoregression, perhaps beneath independent noise, that explains blocks' bends.

Its memory is the number of rows over which a correlation falls by the factor e.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats

_SURE = 1.5  # standard deviations of the bends' ratio, beyond which roughness may be dependence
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


def fitted_process(ratio: float, roughness: float, df: float, rows: float) -> Process:
    """From the blocks' squared bends and their means', each over what independence would give."""
    if ratio <= 1:
        return Process(df=df)
    steps = min(round(rows), _MOST_STEPS)
    step = rows / steps
    expected = _expected(steps)
    memory = np.interp(ratio / step, expected.ratios, expected.memories)
    noise = 0.0
    if ratio > 1 + _SURE * np.sqrt(2 / df):
        rough = (roughness - 1) / (ratio - 1)
        hidden = np.interp(rough, expected.roughness, expected.memories)
        # The longer it is, the less roughness can tell of it, and the more an underestimate costs.
        hidden = min(hidden * (0.5 + 4 * hidden / steps), expected.memories[-1])
        # No memory makes the means far rougher than the bends; a cycle does.
        if hidden > memory and rough < 3 * expected.roughness[-1]:
            noise, memory = 1.0, hidden
    variance = (ratio - noise) / np.interp(memory, expected.memories, expected.bends)
    process = Process(noise, variance, memory * step, step)
    # The further the bends are carried, the more their own error grows.
    carried = min(max(float(process.factor(rows)) / ratio, 1), 2)
    return process._replace(df=max(df / carried, min(df, 3)))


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
