"""The kernel that sums rows between cuts. Each thread owns part of one block, in registers.

A tile's rows are chained into one list for each thread, so no row is added atomically. A block of
threads serves a *window* of adjacent blocks. Its threads, over all the windows, are *lanes*.
"""

from functools import cache
from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from blockband.gpu import sizes
from blockband.gpu.columns import TYPES, Sort, gap, is_refused, is_usable, reader
from blockband.gpu.launch import rawkernel, rawkernel_part
from blockband.gpu.search import end_of, load_cuts, place_of
from blockband.kernels.adopted import FRAME
from blockband.kernels.numbers import FLOAT

ENDS = 5  # the flipped least and the greatest of x, those of y, and the greatest weight
TOP_BIT = np.uint64(1 << 63)  # which makes a key unsigned


def window_size() -> int:
    """In blocks. The rows below and above a window take two more places."""
    return sizes.OWNERS - 2


def tile_size(weighted: bool) -> int:
    return sizes.OWNERS * sizes.EACH >> weighted


@rawkernel_part
def _store(totals: Any, at: Any, lanes: Any, a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    """Add five sums to a lane's totals, and return its next place there."""
    jit.atomic_add(totals, at, a)
    jit.atomic_add(totals, at + lanes, b)
    jit.atomic_add(totals, at + 2 * lanes, c)
    jit.atomic_add(totals, at + 3 * lanes, d)
    jit.atomic_add(totals, at + 4 * lanes, e)
    return at + 5 * lanes


@rawkernel_part
def _key_of(value: Any, kind: Any) -> Any:
    """The CPU's key, as unsigned, which alone CuPy has a maximum for. It cannot view the bits."""
    if kind != FLOAT:
        return cp.uint64(value) ^ TOP_BIT
    size, exponent = cp.absolute(cp.float64(value)), -1022
    for bit in range(10, -1, -1):
        if cp.ldexp(cp.float64(1), exponent + (1 << bit)) <= size:
            exponent += 1 << bit
    bits = (cp.uint64(exponent + 1022) << cp.uint64(52)) + cp.uint64(cp.ldexp(size, 52 - exponent))
    return TOP_BIT - bits if value < 0 else TOP_BIT + bits


@rawkernel_part
def _widened(least: Any, greatest: Any, value: Any, is_first: Any) -> Any:
    return (
        value if is_first or value < least else least,
        value if is_first or value > greatest else greatest,
    )


@cache
def adder(sort: Sort, framed: bool, listed: bool) -> Any:
    """If `framed`, it takes a second look. If `listed`, each window has its own rows."""
    x_kind, y_kind, weighted, read = sort.x_kind, sort.y_kind or FLOAT, sort.weighted, reader(sort)
    x_type, y_type = TYPES[x_kind], TYPES[y_kind]
    threads, tile, window_blocks = sizes.OWNERS, tile_size(weighted), window_size()
    each, bits = tile // threads, threads.bit_length() - 1

    @rawkernel
    def add_rows(
        x: Any,
        y: Any,
        weights: Any,
        order: Any,  # if listed, window i has the rows order[bounds[i]:bounds[i + 1]]
        bounds: Any,
        given: Any,  # the cuts, and one spare
        first_lanes: Any,  # of each block, and then the number of lanes
        x_pivots: Any,
        y_pivots: Any,
        frames: Any,  # each block's scale of weights or, if framed, that and its FRAME
        totals: Any,  # the count, and then the CPU's totals, × lanes
        keys: Any,  # ENDS × lanes, and then how far from the end the first refused row is
    ) -> None:
        xs, ys = jit.shared_memory(x_type, tile), jit.shared_memory(y_type, tile)
        ws = jit.shared_memory(cp.float64, tile * weighted + 1)
        heads, links = jit.shared_memory(cp.int32, threads), jit.shared_memory(cp.int16, tile)
        cuts, spans = jit.shared_memory(x_type, threads), jit.shared_memory(cp.int32, threads)
        guide = jit.shared_memory(cp.int16, sizes.GUIDE)

        me, blocks = cp.int32(jit.threadIdx.x), cp.int32(x_pivots.size)
        lanes = first_lanes[blocks]
        peers = cp.int32(jit.gridDim.x) // cp.int32(lanes // threads)  # that share the window
        window = cp.int32(jit.blockIdx.x) // peers
        low, high = window * window_blocks, min((window + 1) * window_blocks, blocks)
        below, lane = max(low - 1, 0), window * threads + me
        middle, zoom = load_cuts(cuts, guide, given, below, min(high, blocks - 1) - below, x_kind)
        heads[me], spans[me] = -1, 0
        if low <= below + me and below + me < high:  # its first thread, and how many it has
            first, stop = first_lanes[below + me], first_lanes[below + me + 1]
            spans[me] = cp.int32((first - window * threads) << 16 | (stop - first))
        block = end_of(lane, first_lanes, low, high, True) - 1
        x_pivot, y_pivot, scale = x_pivots[block], y_pivots[block], frames[block]
        start, rows = cp.int64(0), cp.int64(x.size)
        if listed:
            start, rows = bounds[window], bounds[window + 1] - bounds[window]
        jit.syncthreads()

        # With w the scaled weight: sij is Σ w²·dxⁱ·dyʲ, mij is Σ w·dxⁱ·dyʲ, and cj is Σ w³·dyʲ.
        n, zero = 0, scale * 0
        s00, s10, s01, s20, s11, s02, s30, s21 = zero, zero, zero, zero, zero, zero, zero, zero
        s12, s03, s40, s31, s22, s13, s04, c0 = zero, zero, zero, zero, zero, zero, zero, zero
        m00, m10, m01, m20, m11, m02, c1, c2 = zero, zero, zero, zero, zero, zero, zero, zero
        c3, heaviest, x_min, x_max, y_min, y_max = zero, zero, x_pivot, x_pivot, y_pivot, y_pivot
        tiles = (rows + tile - 1) // tile
        for turn in range(cp.int64(jit.blockIdx.x) % peers, tiles, cp.int64(peers)):
            # Each warp's 32 rows come from a different stretch, so sorted x keeps all threads busy.
            mine = (cp.int64(me >> 5) * tiles + turn) * 32 + (me & 31)
            for step in jit.range(each, unroll=sizes.AT_ONCE):
                row, place = min(mine + step * tiles * threads, rows - 1), step * threads + me
                if listed:
                    row = order[start + row]
                xs[place], ys[place], weight = read(x, y, weights, row)
                if weighted:
                    ws[place] = weight
            for step in jit.range(each, unroll=sizes.AT_ONCE):
                row, place = mine + step * tiles * threads, step * threads + me
                if weighted:
                    weight = ws[place]
                if row < rows and is_usable(xs[place], ys[place], weight):
                    span = spans[place_of(xs[place], cuts, guide, middle, zoom, x_kind)]
                    dealt = (me * 157 + step) & (threads - 1)  # any odd number shuffles them
                    owner = (span >> 16) + (dealt * (span & 0xFFFF) >> bits)
                    if span > 0:
                        links[place] = cp.int16(jit.atomic_exch(heads, owner, place))
                elif row < rows and is_refused(xs[place], ys[place], weight):
                    if listed:
                        row = order[start + row]
                    jit.atomic_max(keys, ENDS * lanes, cp.uint64(x.size - row))
            jit.syncthreads()
            place, heads[me] = heads[me], -1
            while place >= 0:
                x_min, x_max = _widened(x_min, x_max, xs[place], n == 0)
                y_min, y_max = _widened(y_min, y_max, ys[place], n == 0)
                dx, dy = gap(xs[place], x_pivot, x_kind), gap(ys[place], y_pivot, y_kind)
                if framed:
                    at = blocks + FRAME * block
                    dx, dy = dx - frames[at], dy - frames[at + 1]
                    dx, dy = dx * frames[at + 3], (dy - frames[at + 2] * dx) * frames[at + 4]
                xx, xy, yy, square = dx * dx, dx * dy, dy * dy, cp.float64(1)
                if weighted:
                    w, heaviest = ws[place] * scale, max(heaviest, ws[place])
                    m00, m10, m01 = m00 + w, m10 + w * dx, m01 + w * dy
                    m20, m11, m02 = m20 + w * xx, m11 + w * xy, m02 + w * yy
                    square, cube = w * w, w * w * w
                    c0, c1, c2, c3 = c0 + cube, c1 + cube * dy, c2 + cube * yy, c3 + cube * dy * yy
                a, b, c = square * xx, square * xy, square * yy
                n, s00, s10, s01 = n + 1, s00 + square, s10 + square * dx, s01 + square * dy
                s20, s11, s02 = s20 + a, s11 + b, s02 + c
                s30, s21, s12, s03 = s30 + a * dx, s21 + a * dy, s12 + c * dx, s03 + c * dy
                s40, s31, s22 = s40 + a * xx, s31 + a * xy, s22 + a * yy
                s13, s04 = s13 + c * xy, s04 + c * yy
                place = cp.int32(links[place])
            jit.syncthreads()

        if n > 0:
            jit.atomic_add(totals, lane, cp.float64(n))
            to = lane + lanes
            if weighted:
                to = _store(totals, to, lanes, m00, m10, m01, m20, m11)
                to = _store(totals, to, lanes, m02, s00, s10, s01, s20)
                to = _store(totals, to, lanes, s11, s02, s30, s21, s12)
                to = _store(totals, to, lanes, s03, s40, s31, s22, s13)
                _store(totals, to, lanes, s04, c0, c1, c2, c3)
                jit.atomic_max(keys, lane + 4 * lanes, _key_of(heaviest, FLOAT))
            else:
                to = _store(totals, to, lanes, cp.float64(n), s10, s01, s20, s11)
                to = _store(totals, to, lanes, s02, s30, s21, s12, s03)
                _store(totals, to, lanes, s40, s31, s22, s13, s04)
            jit.atomic_max(keys, lane, ~_key_of(x_min, x_kind))
            jit.atomic_max(keys, lane + lanes, _key_of(x_max, x_kind))
            jit.atomic_max(keys, lane + 2 * lanes, ~_key_of(y_min, y_kind))
            jit.atomic_max(keys, lane + 3 * lanes, _key_of(y_max, y_kind))

    return add_rows
