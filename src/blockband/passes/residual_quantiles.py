"""Quantiles of the residuals about each block's line, for plots of scatter that is not normal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blockband.core.blocks import Figure
from blockband.kernels.arrays import Floats
from blockband.passes.device import Device
from blockband.passes.moments import Blocked
from blockband.passes.outskirts import outer_quantiles
from blockband.passes.quantiles import quantiles_in
from blockband.passes.residuals import ByResidual
from blockband.sources.source import Source
from blockband.stats.scatter import RESIDUALS, automatic_kind


@dataclass(frozen=True)
class ResidualQuantiles:
    """The figure's headings are the levels asked for, and its settings those that it took."""

    levels: Sequence[float]
    name = RESIDUALS

    def find(self, source: Source, blocked: Blocked, y: int) -> Figure | None:
        blocks = blocked.blocks
        groups = map(blocks.group, range(blocks.group_count))
        if isinstance(source, Device) or source.head().controls or automatic_kind(groups) != "sd":
            return None
        levels = _for_new_rows(np.array(self.levels), float(np.nanmedian(blocks.size)))
        lines = blocked.by_slot()
        means = lines.mean_parts("x"), lines.mean_parts("y")[0]
        view = ByResidual(blocked.layout, y, *means, np.nan_to_num(lines.slope))
        values = outer_quantiles(source, view, lines.count.copy(), levels)
        values = quantiles_in(source, view, levels) if values is None else values
        return Figure(list(map(str, self.levels)), values, levels.tolist())


def _for_new_rows(levels: Floats, rows: float) -> Floats:
    """A new row falls below the k-th of m with the chance k/(m + 1), and not (k − 1)/(m − 1)."""
    return np.asarray(np.clip((levels * (rows + 1) - 1) / max(rows - 1, 1), 0, 1))
