"""Searching sorted values for many rows at once, and evaluating the pieces that they fall in."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import stretch
from blockband.kernels.jit import inline, lean

_TOGETHER = 256  # rows that take each step of a search at once, so that none waits for its last


@inline
def _advance(places: Array, x: Array, starts: Array, ends: Array, step: int) -> None:
    """Move each place to the last before its end whose start x reaches, if under 2·step on."""
    while step:
        for i in range(len(places)):
            further = min(places[i] + step, ends[i] - 1)
            places[i] += (further - places[i]) * (starts[np.uint32(further)] <= x[i])
        step >>= 1


@inline
def _first_step(length: int) -> int:
    step = 1
    while 2 * step < length:
        step *= 2
    return step


@lean
def find_parts(
    into: Array, old: Array, x: Array, firsts: Array, starts: Array, slots: Array, room: Array
) -> None:
    """Each row's slot, where old slot s has parts firsts[s] … firsts[s + 1] − 1."""
    rows, places, ends, values = room[0], room[1], room[2], room[3].view(np.float64)
    for start in range(0, len(x), _TOGETHER):
        n = longest = 0
        for row in range(start, min(start + _TOGETHER, len(x))):
            slot = np.uint32(old[row])
            first, end = firsts[slot], firsts[slot + 1]
            into[row] = slots[np.uint32(first)]
            rows[n], places[n], ends[n], values[n] = row, first, end, x[row]
            n += end - first > 1
            longest = max(longest, end - first)
        _advance(stretch(places, 0, n), values, starts, ends, _first_step(longest))
        for i in range(n):
            into[rows[i]] = slots[places[i]]


@lean
def fill_piecewise(
    into: Array, x: Array, starts: Array, end: float, terms: Array, room: Array
) -> None:
    """Polynomials in x − start, whose highest terms come first; NaN outside starts[0] … end."""
    ends = room[1]
    ends[:] = len(starts)
    for start in range(0, len(x), _TOGETHER):
        own = stretch(x, start, start + _TOGETHER)
        places = stretch(room[0], 0, len(own))
        places[:] = 0
        _advance(places, own, starts, ends, _first_step(len(starts)))
        for i in range(len(own)):
            piece = np.uint32(places[i])
            value, step = 0.0, own[i] - starts[piece]
            for k in range(terms.shape[1]):
                value = value * step + terms[piece, k]
            into[start + i] = value if (step >= 0) & (own[i] <= end) else np.nan


@lean
def find_places(places: Array, wanted: Array, known: Array, room: Array) -> None:
    """Where each stands among the known ones, or −1."""
    ends = room[0]
    ends[:] = len(known)
    for start in range(0, len(wanted), _TOGETHER):
        found, own = stretch((places, wanted), start, start + _TOGETHER)
        found[:] = 0
        _advance(found, own, known, ends, _first_step(len(known)))
        for i in range(len(own)):
            found[i] = found[i] if known[found[i]] == own[i] else -1


def room_to_search() -> Array:
    return np.empty((4, _TOGETHER), np.int64)


@lean
def fill_lines(into: Array, x: Array, blocks: Array, lines: Array) -> None:
    """A line is a height, a slope, and the two parts of its mean x. Block −1 has the last."""
    for i in range(len(into)):
        j = blocks[i]
        into[i] = lines[j, 0] + lines[j, 1] * ((x[i] - lines[j, 2]) - lines[j, 3])
