"""Each block's sums, about given pivots: sharing the threads out, and gathering what they found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import cupy as cp
import numpy as np

from blockband.gpu import sizes
from blockband.gpu.adder import ENDS, TOP_BIT, adder, tile_size, window_size
from blockband.gpu.columns import DeviceRows
from blockband.gpu.launch import launch, processors, uploaded
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.numbers import flipped, values_of
from blockband.kernels.shape import TERMS
from blockband.kernels.sums import SUMS, TOTALS
from blockband.passes.indexes import running_total

_RESIDENT = {False: 3, True: 2}  # blocks whose registers fit a processor, by `weighted`
_LEAST_TILES = 4  # that repay a block's start and its stores


@dataclass(slots=True)
class Summer:
    rows: DeviceRows
    cuts: Array  # finite and rising
    first_lanes: Array
    refuse: Callable[[int], NoReturn]  # given a row

    def take(
        self, x: Array, y: Array, scales: Floats, frames: Floats | None
    ) -> tuple[Array, Floats]:
        """About these pivots, or in these frames; and each block's greatest weight."""
        weighted, lanes = self.rows.sort.weighted, int(self.first_lanes[-1])
        given = np.append(self.cuts, x[:1])
        floats = scales if frames is None else np.append(scales, frames)
        tables = uploaded([given, self.first_lanes, x, y, floats])
        terms = TOTALS if weighted else TERMS
        split = (1 + terms) * lanes
        found = cp.zeros(split + ENDS * lanes + 1, np.uint64)
        self._launch(tables, frames is not None, found[:split].view(float), found[split:])
        found = found.get()
        if found[-1]:
            self.refuse(self.rows.x.size - int(found[-1]))
        starts = self.first_lanes[:-1]
        with np.errstate(all="ignore"):  # sums that overflow are taken again
            totals = np.add.reduceat(found[:split].view(float).reshape(-1, lanes), starts, 1)
        keys = np.maximum.reduceat(found[split:-1].reshape(-1, lanes), starts, 1)
        keys = (keys ^ TOP_BIT).view(np.int64)
        sums = np.zeros(len(starts), SUMS)
        sums["count"], sums["scale"], sums["totals"][:, :terms] = totals[0], scales, totals[1:].T
        for side, (least, greatest) in ((sums["x"], keys[:2]), (sums["y"], keys[2:4])):
            side["least"], side["greatest"] = flipped(least), greatest
        return sums, values_of(keys[4], scales.dtype) if weighted else scales

    def _launch(self, tables: list[Any], framed: bool, *outputs: Any) -> None:
        sort, windows = self.rows.sort, int(self.first_lanes[-1]) // sizes.OWNERS
        listed = windows > sizes.MOST_WINDOWS
        kernel, spare = adder(sort, framed, listed), tables[1]
        shares = self._shares(tables[0]) if listed else [(spare, spare)]
        for order, bounds in shares:
            rows = order.size // windows if listed else self.rows.x.size
            most = -(-_RESIDENT[sort.weighted] * processors() // (windows if listed else 1))
            peers = min(rows // (_LEAST_TILES * tile_size(sort.weighted)) + 1, most)
            peers *= rows // (most * sizes.OWNERS * sizes.LONGEST_SUM) + 1
            columns = self.rows[1:]
            launch(
                kernel, windows * peers, sizes.OWNERS, *columns, order, bounds, *tables, *outputs
            )

    def _shares(self, cuts: Any) -> Iterator[tuple[Any, Any]]:
        """Some rows at a time, in order of x, and where each window's begin among those."""
        x = self.rows.x
        between = cuts[window_size() - 1 : -1 : window_size()]
        size = max(self.rows.most_aside() // 3, sizes.LEAST_ASIDE)
        for start in range(0, x.size, size):
            own = x[start : start + size].astype(cuts.dtype, copy=False)
            order = own.argsort()
            bounds = cp.zeros(between.size + 2, np.int64)
            bounds[1:-1], bounds[-1] = own[order].searchsorted(between), own.size
            order += start
            yield order, bounds


def lanes_for(shares: Array) -> Array:
    """Each block's first lane. All have one, and their window's others go by these shares."""
    size = window_size()
    windows, places = np.divmod(np.arange(len(shares)), size)
    firsts = np.arange(0, len(shares), size)
    spare = sizes.OWNERS - np.bincount(windows)
    widths = 1 + spare[windows] * shares // np.add.reduceat(shares, firsts)[windows]
    # Adjacent blocks take what is left, since a warp is as slow as its busiest thread.
    widths += places < (sizes.OWNERS - np.add.reduceat(widths, firsts))[windows]
    return running_total(widths)
