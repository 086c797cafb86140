"""Quantiles of the residuals about each block's line, for plots of scatter that is not normal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blockband.core.blocks import Blocks, Figure
from blockband.kernels.arrays import Floats
from blockband.passes.device import Device
from blockband.passes.moments import Blocked
from blockband.passes.outskirts import outer_quantiles
from blockband.passes.quantiles import quantiles_in
from blockband.passes.residuals import ByResidual
from blockband.sources.source import Source
from blockband.stats.scatter import RESIDUALS, automatic_kind

_CHANCE = 3  # standard errors, within which a block's own slope says nothing new


@dataclass(frozen=True)
class ResidualQuantiles:
    """Each is the inner of two: about the block's line, and about its mean.

    A wrong slope smears an edge outward, and a hard edge need not follow the mean: that of a
    positive y stays near 0 however the mean rises.
    """

    levels: Sequence[float]
    name = RESIDUALS

    def find(self, source: Source, blocked: Blocked, y: int) -> Figure | None:
        blocks = blocked.blocks
        groups = map(blocks.group, range(blocks.group_count))
        if isinstance(source, Device) or source.head().controls or automatic_kind(groups) != "sd":
            return None
        lines = blocked.by_slot()
        levels = _for_new_rows(np.array(self.levels), np.fmax(lines.size, 2)[:, None])
        slopes = np.zeros(len(lines))
        slopes[blocked.slots] = _steady_slopes(blocks)
        view = ByResidual(
            blocked.layout, y, lines.mean_parts("x"), lines.mean_parts("y")[0], slopes
        )
        views = [view, replace(view, slopes=0 * slopes)] if slopes.any() else [view]
        found = outer_quantiles(source, views, lines.count.copy(), levels)
        if found is None:
            found = np.array([quantiles_in(source, own, levels) for own in views])
        return Figure(list(map(str, self.levels)), _inner(found[0], found[-1]), list(self.levels))


def _inner(about_line: Floats, plain: Floats) -> Floats:
    """For levels that mirror each other. Where a far x drags the mean along the line, the plain
    quantiles are left behind, on the wrong side of the band's middle."""
    middle = (about_line + about_line[:, ::-1]) / 2
    return np.where(np.sign(plain - about_line) == np.sign(middle - plain), plain, about_line)


def _steady_slopes(blocks: Blocks) -> Floats:
    """That of the means on either side, which is far less noisy, unless a block refutes it."""
    filled = blocks.count.nonzero()[0]
    group = np.searchsorted(blocks.bounds, filled, "right")
    joined = np.diff(group) == 0
    before, after = np.arange(len(blocks)), np.arange(len(blocks))
    before[filled[1:][joined]], after[filled[:-1][joined]] = filled[:-1][joined], filled[1:][joined]
    rise, run = (blocks.take(after).gap_from(blocks.take(before), name) for name in ("y", "x"))
    with np.errstate(all="ignore"):
        trend, error = rise / run, np.sqrt(blocks.residual / blocks.xx / (blocks.df - 1))
        slopes = np.where(np.abs(blocks.slope - trend) <= _CHANCE * error, trend, blocks.slope)
    return np.nan_to_num(slopes)


def _for_new_rows(levels: Floats, rows: Floats) -> Floats:
    """A new row falls below the k-th of m with the chance k/(m + 1), and not (k − 1)/(m − 1)."""
    return np.asarray(np.clip((levels * (rows + 1) - 1) / (rows - 1), 0, 1))
