"""Which band shows best where the rows lie."""

from collections.abc import Iterable

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.core.uncertainty import FORMER
from blockband.stats.steadying import squared_skew

RESIDUALS = "residual quantiles"  # the figure that a plot of skewed y asks for

_SHAPE_ROWS = 30  # the fewest that a skew or a kurtosis is measured on
# Within these, a 95% band for normal scatter leaves from 1.5 to 3.5% of the rows on each side.
_MOST_SKEW = 0.3
_MOST_KURTOSIS = 0.8


def automatic_kind(groups: Iterable[Blocks]) -> str:
    """The one kind that serves all these groups: "mean", "residual", "spread" or "sd"."""
    groups = [own for own in groups if own.count.any()]
    if len({end for own in groups for end in own.y_range()}) == 1:
        return "spread"  # of no width, even for a y that is always 0 or 1
    outcomes = {own.outcomes() for own in groups}
    if len(outcomes) == 1 and None not in outcomes:
        return "mean"
    if None not in outcomes and len({value for own in groups for value in _values(own)}) <= 2:
        return "mean"
    if any(own.has_controls or own.error_kind == FORMER for own in groups):
        return "sd"
    if groups and all(RESIDUALS in own.figures for own in groups):
        return "residual"
    return "spread" if all(map(is_near_normal, groups)) else "sd"


def _values(blocks: Blocks) -> tuple[float, ...]:
    low, high = blocks.y_range()
    return (low,) if low == high else blocks.outcomes() or ()


def is_near_normal(blocks: States) -> bool:
    """Whether the scatter about the blocks' lines shows no marked skew or kurtosis."""
    blocks = blocks.take(blocks.count.nonzero()[0])
    length = -(-_SHAPE_ROWS * len(blocks) // int(blocks.count.sum()))
    blocks = blocks.pooled(np.arange(0, max(len(blocks) - length, 0) + 1, length))
    known = (blocks.count > 3) & (blocks.residual > 1e-20 * blocks.yy)
    if not known.any():
        return True
    blocks = blocks.take(known.nonzero()[0])
    rows = blocks.variance_rows
    excess = np.average(blocks.scatter_kurtosis - 3 * (rows - 1) / (rows + 1), weights=rows)
    chance = 3 * np.sqrt(24 / rows.sum())
    return bool(squared_skew(blocks) <= _MOST_SKEW**2 and abs(excess) - chance <= _MOST_KURTOSIS)
