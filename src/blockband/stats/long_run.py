"""The errors of a line through rows that may be serially dependent."""

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.core.uncertainty import LineErrors
from blockband.kernels.arrays import Floats
from blockband.stats.autoregression import LEAST_DF, is_significant
from blockband.stats.line import errors_of_line
from blockband.stats.serial import dependence_in

_COSINES = 8, 30  # the fewest and the most to begin with


def serial_line(blocks: Blocks) -> LineErrors:
    """The errors of the line through one group's rows."""
    own = blocks.own_errors
    errors = (own and own.line) or errors_of_line(blocks.pooled(), classical=False)
    factor, df = _long_run(blocks)
    root = factor**0.5
    return LineErrors(
        root * errors.height, root * errors.slope, errors.correlation, min(df, errors.df)
    )


def _long_run(blocks: Blocks) -> tuple[float, float]:
    """The factor by which dependence raises the variances of one group's line, and its df.

    A line takes all that lies off it as error, so the slowest cosines in the means measure this.
    """
    filled = blocks.take(blocks.count.nonzero()[0])
    spare = len(filled) - 2
    if spare < _COSINES[0] and len(filled):
        process = dependence_in(blocks).process
        if np.isfinite(factor := process.factor(filled.count.sum())[0]):
            return max(float(factor), 1.0), float(process.df[0])
    if spare < LEAST_DF:
        return np.nan, np.nan
    squares = _cosine_squares(filled, min(max(len(filled) // 3, _COSINES[0]), _COSINES[1], spare))
    while (half := len(squares) // 2) >= LEAST_DF and _falls(squares[:half], squares[half:]):
        squares = squares[:half]
    ratio, df = float(squares.mean()), len(squares)
    return (ratio, df) if is_significant(ratio, df) else (1.0, np.inf)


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
