"""Rows seen as their residuals about each block's line."""

from dataclasses import dataclass

import numpy as np

from blockband.inputs.column import frozen
from blockband.inputs.table import NO_FLOATS, Table
from blockband.kernels.arrays import Floats
from blockband.kernels.residuals import deviate, take_out_lines
from blockband.kernels.rows import FIRST_SLOT, Rows
from blockband.passes.grid import bare_rows
from blockband.passes.quantiles import ByY


@dataclass(frozen=True)
class ByResidual(ByY):
    x_means: tuple[Floats, Floats]  # by slot, as are the next two
    y_means: Floats
    slopes: Floats

    def __call__(self, chunk: Table) -> Rows:
        rows = chunk.rows(self.y)
        slots = self.layout.slots_of(rows)
        residuals = np.empty(len(slots))
        deviate(residuals, frozen(slots, slots.dtype), rows.x, *self.x_means)
        y = rows.y if rows.y.dtype.kind == "f" else chunk.ys[self.y].floats()
        take_out_lines(residuals, slots, y, self.y_means, self.slopes)
        slots = slots - FIRST_SLOT  # a copy, since they may be the layout's own
        return bare_rows(residuals, slots, NO_FLOATS if chunk.weights is None else rows.weights)
