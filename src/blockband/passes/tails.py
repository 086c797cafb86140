"""More blocks for the long tails of x, where one polynomial would have too far to reach."""

import numpy as np

from blockband.core.blocks import Blocks
from blockband.kernels.arrays import Array
from blockband.passes.indexes import run_bounds
from blockband.passes.moments import Blocked
from blockband.passes.splits import split_blocks
from blockband.sources.source import Source
from blockband.stats.curvature import bend_of

_LONG = 2.5  # standard deviations from a block's mean to its end; even rows reach 1.7
_SPLITS = np.array([0, 1, 2.5, 5, 9, 16, 28, 50])  # likewise
_LEAST_ROWS = 10  # in a part


def with_split_tails(source: Source, blocked: Blocked, y: int) -> Blocked:
    blocks = blocked.blocks
    varied = (blocks.xx > 0).nonzero()[0]
    mean, sd = blocks.mean("x")[varied], np.sqrt(blocks.xx[varied])
    owners, values = [], []
    for keys, side in zip(blocks.x_keys, (-1, 1), strict=True):
        end = blocks.axis.extremes(keys[varied], varied < 0).view(blocks.axis.storage)
        reach = (side * (end - mean) / sd)[:, None]
        long, split = ((reach > _LONG) & (reach > _SPLITS)).nonzero()
        owners.append(varied[long])
        values.append(mean[long] + side * sd[long] * _SPLITS[split])
    if not sum(map(len, owners)):
        return blocked
    splits = np.concatenate(owners), np.concatenate(values)
    return split_blocks(source, blocked, y, splits, _large_enough)


def _large_enough(parts: Blocks, owners: Array) -> Array:
    """From each end inward, parts with few rows or values of x join the next."""
    numbers = np.arange(len(parts))
    bounds = run_bounds(owners)
    rows, values = parts.count.tolist(), (1 + (parts.xx > 0) + (bend_of(parts)[1] > 0)).tolist()
    for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        middle = start + int(np.argmax(rows[start:stop]))
        for inward in range(start, middle), range(stop - 1, middle, -1):
            waiting: list[int] = []
            for part in inward:
                waiting.append(part)
                if (
                    sum(rows[p] for p in waiting) >= _LEAST_ROWS
                    and sum(values[p] for p in waiting) > 2
                ):
                    numbers[waiting], waiting = part, []
            numbers[waiting] = middle
    return numbers
