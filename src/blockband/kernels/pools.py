"""Cutting each group's blocks into pools of neighbours."""

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import stretch
from blockband.kernels.jit import inline, lean

FEWEST_POOLS = 4


@lean
def mark_pools(begins: Array, counts: Array, bounds: Array, pools: Array) -> None:
    """Mark the blocks that begin group g's pools[g] pools of about as many rows, two at least."""
    for g in range(len(pools)):
        own = stretch(counts, bounds[g], bounds[g + 1])
        marks = stretch(begins, bounds[g], bounds[g + 1])
        total = 0
        for count in own:
            total += count
        if _mark_even(marks, own, total, pools[g]) < FEWEST_POOLS:  # one block holds most rows
            for i in range(len(own)):
                marks[i] = i * FEWEST_POOLS // len(own) != (i - 1) * FEWEST_POOLS // len(own)
        passed = pooled = 0
        for i in range(len(own)):
            marks[i] = i == 0 or (marks[i] and min(pooled, total - passed) > 1)
            pooled = own[i] + (0 if marks[i] else pooled)
            passed += own[i]


@inline
def _mark_even(marks: Array, counts: Array, total: int, pools: int) -> int:
    """Each block goes where its middle row would. Returns the number of pools that leaves."""
    passed = found = 0
    last = -1
    for i in range(len(counts)):
        pool = (2 * passed + counts[i]) * pools // max(2 * total, 1)
        marks[i] = pool != last
        found += pool != last
        passed, last = passed + counts[i], pool
    return found
