"""From one group's blocks to the knots of its splines."""

import numpy as np

from blockband.core.blocks import Blocks
from blockband.inputs.distances import distances
from blockband.kernels.arrays import Array, Floats
from blockband.passes.design import Design
from blockband.stats.curvature import bend_of
from blockband.stats.splines import Space


class Knots:
    """x is in floats from an origin. The design's blocks may be parts of the table's."""

    def __init__(self, table: Blocks, design: Design, group: int) -> None:
        self.table = table
        self.filled = table.count.nonzero()[0]
        self.parts = parts = design.states[group]
        counts = table.count[self.filled]
        self.starts = parts.count.cumsum().searchsorted(counts.cumsum() - counts, "right")
        # A part with one value of x has no powers but the 0th, and so no scale.
        self._scales, self._powers = design.scales[group] * (parts.xx > 0), design.powers
        axis, (means, rests) = table.axis, parts.mean_parts("x")
        self.origin = 0.0 if axis.dtype.kind == "f" else float(np.floor(means[0]))
        ends = (axis.extremes(keys, parts.count == 0) for keys in parts.x_keys)
        self._least, self._greatest = map(self._steps, ends)
        self.centres = ((means - self.origin) + rests).clip(self._least, self._greatest)

    def _steps(self, x: Array) -> Floats:
        return distances(x, self.table.axis, self.origin)

    @property
    def values(self) -> int:
        """How many distinct x there seem to be."""
        spans = self._greatest - self._least
        whole = self.table.axis.dtype.kind != "f"
        most = np.minimum(self.parts.count, 1 + spans if whole else np.inf)
        return int(np.where(bend_of(self.parts)[1] > 0, most, 1 + (spans > 0)).sum())

    def spaces(self, degree: int, smooth: int) -> tuple[Space, Space]:
        """That of the curve, on the table's blocks, and that of its bands, on all the parts.

        Knots lie at cuts and given edges, and otherwise at each block's least x.
        """
        table, knots, end = self.table, self._least.copy(), float(self._greatest[-1])
        if table.edges is not None and len(inner := self.starts[1:]):
            knots[inner] = np.minimum(self._steps(table.edges[self.filled[1:]]), knots[inner])
        places = self.filled.searchsorted(table.cut_places())
        between = (places > 0) & (places < len(self.filled))
        cuts = self.starts[places[between]]
        if (np.diff(cuts) == 0).any():
            raise ValueError("two of the cuts have no rows between them; leave one out")
        if table.cuts is not None:
            knots[cuts] = self._steps(table.cuts[between])
        last = end if end > knots[-1] else end + ((end - knots[0]) / len(knots) or abs(end) or 1)
        space = Space(np.append(knots, last), cuts, end, degree, smooth)
        return space.on(np.append(self.starts, len(knots))), space.richer()

    def in_powers(self, space: Space) -> Floats:
        return space.in_powers(self.centres, self._scales, self._powers)
