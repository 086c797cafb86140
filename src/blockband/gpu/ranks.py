"""The values at given ranks: count rows in cells, then copy out and sort only those ranks' cells.

Splitters from a sample make the cells. A splitter's equals have their own, so ties need no sort.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from blockband.gpu import sizes
from blockband.gpu.columns import TYPES, DeviceRows, Sort, gap, is_usable, reader
from blockband.gpu.launch import launch, processors, rawkernel, rawkernel_part, uploaded
from blockband.gpu.search import end_of, load_cuts, place_of
from blockband.inputs.column import changed_error
from blockband.kernels.arrays import Array
from blockband.kernels.numbers import keys_of
from blockband.passes.indexes import run_bounds, running_total
from blockband.passes.search import Found, Targets

_UNWANTED = -1  # as a cell's cursor


def values_at(
    rows: DeviceRows, sample: Array, targets: Callable[[Array], Targets]
) -> tuple[Found, int]:
    """As `Device.values_at`, with a sorted sample of x that is not empty."""
    splitters = _splitters(sample)
    on_device, counts = cp.asarray(splitters), cp.zeros(sizes.PARTS * (len(splitters) + 1), "u8")
    _sweep(rows, on_device, counts, on_device, collects=False)
    counts = counts.get().view(np.int64)
    ends = counts.cumsum()
    ranks = targets(ends[-1:]).ranks
    cells = ends.searchsorted(ranks, "right")
    last = ends[cells] - 1
    values, first = splitters[cells // sizes.PARTS - 1], last + 1 - counts[cells]
    for batch in _batches((cells % sizes.PARTS).nonzero()[0], cells, counts, rows.most_aside()):
        begun = first[batch]
        found = _within_cells(rows, on_device, counts, cells[batch], ranks[batch] - begun)
        values[batch], first[batch], last[batch] = found[0], begun + found[1], begun + found[2]
    return Found(keys_of(values), first, last, ranks), int(ends[-1])


def _splitters(sample: Array) -> Array:
    chosen = sample[np.arange(1, sizes.SPLITTERS + 1) * len(sample) // (sizes.SPLITTERS + 1)]
    return np.asarray(chosen[run_bounds(chosen)[:-1]])


def _batches(targets: Array, cells: Array, counts: Array, most: int) -> list[Array]:
    """These targets, in stretches whose cells hold about as many rows as may be copied at once."""
    if not len(targets):
        return []
    starts = run_bounds(cells[targets])[:-1]
    rows_before = running_total(counts[cells[targets[starts]]])[:-1]
    firsts = run_bounds(rows_before // max(most, sizes.LEAST_ASIDE))[1:-1]
    return np.split(targets, starts[firsts]) if len(firsts) else [targets]


def _within_cells(
    rows: DeviceRows, splitters: Any, counts: Array, cells: Array, ranks: Array
) -> tuple[Array, Array, Array]:
    """The value at each rank of its cell, and the first and last rank there of its equals."""
    wanted = cells[run_bounds(cells)[:-1]]
    bounds = running_total(counts[wanted])
    cursors = np.full(len(counts), _UNWANTED)
    cursors[wanted] = bounds[:-1]
    starts = cursors[cells]
    moved, places = uploaded([cursors.view(np.uint64), starts + ranks])
    aside, found = cp.empty(int(bounds[-1]), splitters.dtype), cp.empty(3 * len(cells), np.int64)
    _sweep(rows, splitters, moved, aside, collects=True)
    aside.sort()
    threads = sizes.OWNERS
    launch(
        _find_runs,
        -(-len(cells) // threads),
        threads,
        aside,
        places,
        found,
        found.view(aside.dtype),
    )
    values, first, stop = found.get().reshape(3, -1)
    if (first < starts).any() or (stop - starts > counts[cells]).any():
        raise changed_error()
    return values.view(aside.dtype), first - starts, stop - 1 - starts


def _sweep(rows: DeviceRows, splitters: Any, cells: Any, aside: Any, collects: bool) -> None:
    # Enough blocks that none has rows enough to overflow its own counts.
    blocks = min(sizes.COUNTING * processors(), rows.x.size // (32 * sizes.COUNTERS)) + (
        rows.x.size >> 31
    )
    kernel = _sweeper(rows.sort, collects)
    launch(kernel, max(blocks, 1), sizes.COUNTERS, *rows[1:], splitters, cells, aside)


@rawkernel_part
def _cell_of(value: Any, place: Any, splitters: Any, count: Any, scale: Any, kind: Any) -> Any:
    low, high = splitters[max(place - 1, 0)], splitters[min(place, count - 1)]
    share = cp.float32(gap(value, low, kind) * scale) / cp.float32(gap(high, low, kind) * scale)
    inside = share >= 0 and share < 0.99  # which NaN is not, nor anything beyond the splitters
    part = 1 + cp.int32((share if inside else 0.99) * (sizes.PARTS - 1))
    return place * sizes.PARTS + (0 if value == low and place > 0 else part)


@cache
def _sweeper(sort: Sort, collects: bool) -> Any:
    """A kernel that counts each cell's rows or, if it `collects`, copies those of wanted cells."""
    x_kind, x_type, read = sort.x_kind, TYPES[sort.x_kind], reader(sort)

    @rawkernel
    def sweep(x: Any, y: Any, weights: Any, given: Any, cells: Any, aside: Any) -> None:
        """`cells` holds their counts, or else where each one's next row goes `aside`."""
        splitters = jit.shared_memory(x_type, sizes.SPLITTERS)
        guide = jit.shared_memory(cp.int16, sizes.GUIDE)
        tally = jit.shared_memory(cp.uint32, sizes.PARTS * (sizes.SPLITTERS + 1))
        me, count = cp.int32(jit.threadIdx.x), cp.int32(given.size)
        for cell in range(me, cp.int32(cells.size), sizes.COUNTERS):
            tally[cell] = cp.uint32(collects and cp.int64(cells[cell]) != _UNWANTED)
        middle, scale = load_cuts(splitters, guide, given, 0, count, x_kind)
        jit.syncthreads()
        # A stretch of rows for each block, so that sorted x keeps many cells' cursors busy.
        step = cp.int64(2 * sizes.COUNTERS)
        length = (cp.int64(x.size) // cp.int64(jit.gridDim.x) // step + 1) * step
        start = cp.int64(jit.blockIdx.x) * length
        stop = min(start + length, cp.int64(x.size))
        for row in range(start + me, stop, step):
            later = row + sizes.COUNTERS  # two rows at once keep the memory busy
            one, other = read(x, y, weights, row), read(x, y, weights, min(later, stop - 1))
            for i in jit.range(2, unroll=True):
                value, y_value, weight = one
                one = other
                if is_usable(value, y_value, weight) and (i == 0 or later < stop):
                    after = place_of(value, splitters, guide, middle, scale, x_kind)
                    cell = _cell_of(value, after, splitters, count, scale, x_kind)
                    if not collects:
                        jit.atomic_add(tally, cell, cp.uint32(1))
                    elif tally[cell] > 0:
                        place = cp.int64(jit.atomic_add(cells, cell, cp.uint64(1)))
                        if place < aside.size:  # unless the caller has changed x
                            aside[place] = value
        if not collects:
            jit.syncthreads()
            for cell in range(me, cp.int32(cells.size), sizes.COUNTERS):
                if tally[cell] > 0:
                    jit.atomic_add(cells, cell, cp.uint64(tally[cell]))

    return sweep


@rawkernel
def _find_runs(aside: Any, places: Any, found: Any, values: Any) -> None:
    """Write the values at these places, then where their equals begin, then where they end."""
    i, zero, size = cp.int64(jit.grid(1)), cp.int64(0), cp.int64(aside.size)
    if i < places.size:
        value = aside[places[i]]
        values[i] = value
        found[places.size + i] = end_of(value, aside, zero, size, False)
        found[2 * places.size + i] = end_of(value, aside, zero, size, True)
