"""Pools of neighbouring blocks, for one group or for many at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Array
from blockband.kernels.pools import mark_pools


class Pooling(NamedTuple):
    """Where pools begin among the blocks. Group g has the pools bounds[g] … bounds[g + 1] − 1."""

    starts: Array
    bounds: Array

    @classmethod
    def of(cls, counts: Array, bounds: Array, pools: Array | int) -> "Pooling":
        """About that many for each group's blocks, each with about as many rows."""
        begins = np.empty(len(counts), bool)
        mark_pools(begins, counts.copy(), bounds, np.full(len(bounds) - 1, pools, np.int64))
        starts = begins.nonzero()[0]
        return cls(starts, starts.searchsorted(bounds))

    @property
    def sizes(self) -> Array:
        return np.asarray(self.bounds[1:] - self.bounds[:-1])

    def batches(self, blocks: States, wanted: Array) -> Iterator[tuple[Array | int, States]]:
        """Wanted groups that have as many pools, and their states as groups × pools.

        A lone group comes without that first axis.
        """
        pooled = blocks.pooled(self.starts)
        if len(wanted) == 1:
            yield from [(0, pooled)] * int(wanted[0])
            return
        for size in np.unique(self.sizes[wanted]):
            groups = np.flatnonzero(wanted & (self.sizes == size))
            yield groups, pooled.take(self.bounds[groups, None] + np.arange(size))


def owners(bounds: Array) -> Array:
    """For each item, the i whose items are bounds[i] … bounds[i + 1] − 1."""
    return np.arange(len(bounds) - 1).repeat(np.diff(bounds))


def group_sums(values: Array, bounds: Array) -> Array:
    """Each group's, with no rounding from the others."""
    return np.bincount(owners(bounds), values, len(bounds) - 1)
