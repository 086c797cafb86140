"""The general accumulator: means and covariances of any number of columns."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import also_compiled, inline, kernel, loop, summing
from blockband.kernels.numbers import deviation, shifted
from blockband.kernels.runs import PIVOT_TRIES, cancels, gather
from blockband.kernels.state import gap_between, merged_mean
from blockband.kernels.sums import heaviest_of, unit_scale

_PIECE = 1024


class Crossed(NamedTuple):
    """One state per slot. As in a pair's state, moments are averages over weight / total weight."""

    count: Array  # type: ignore[assignment]
    weight: Array
    squares: Array  # Σ (weight / total weight)²
    origin: Array  # slots × columns
    offset: Array
    covariance: Array  # slots × columns × columns


@also_compiled
def empty_crossed(slots: int, columns: int) -> Crossed:
    return Crossed(
        np.zeros(slots, np.int64),
        np.zeros(slots),
        np.zeros(slots),
        np.zeros((slots, columns)),
        np.zeros((slots, columns)),
        np.zeros((slots, columns, columns)),
    )


@kernel
def add_crossed(
    states: Crossed, columns: Array, weights: Array, order: Array, bounds: Array
) -> None:
    """Merge rows order[bounds[i]:bounds[i + 1]] of columns × rows into each slot i.

    An empty `order` takes rows as they stand.
    """
    # A row for each column's deviations, then their means, gathered values and √shares.
    scratch = np.empty((len(columns) + 3, max(_PIECE + 8, len(columns))))
    _add(states, empty_crossed(1, len(columns)), scratch, columns, weights, order, bounds)


@loop
def _add(
    states: Crossed,
    part: Crossed,
    scratch: Array,
    columns: Array,
    weights: Array,
    order: Array,
    bounds: Array,
) -> None:
    for slot in range(len(bounds) - 1):
        for start in range(bounds[slot], bounds[slot + 1], _PIECE):
            n = min(_PIECE, bounds[slot + 1] - start)
            roots = scratch[-1][: n if len(weights) else 0]
            heaviest = _weigh(part, roots, weights, order, start, n)
            rests = scratch[-3]
            for j in range(len(columns)):
                deviations = scratch[j][:n]
                if len(order):
                    gather(scratch[-2], columns[j], order[start : start + n])
                    rests[j] = _centre(part, j, deviations, scratch[-2][:n], roots, heaviest)
                else:
                    rests[j] = _centre(
                        part, j, deviations, columns[j][start : start + n], roots, heaviest
                    )
                for k in range(j):
                    product = _mean_product(deviations, scratch[k], roots) - rests[j] * rests[k]
                    part.covariance[0, j, k] = part.covariance[0, k, j] = product
            _absorb(states, slot, part, 0)


@kernel
def merge_crossed(into: Crossed, parts: Crossed) -> None:
    """Merge each slot of `parts` into the same slot of `into`."""
    for slot in range(len(parts.count)):
        _absorb(into, slot, parts, slot)


@inline
def _weigh(part: Crossed, roots: Array, weights: Array, order: Array, start: int, n: int) -> int:
    """Note the piece's size, fill `roots` with each row's √share, and find its heaviest row."""
    part.count[0] = n
    part.weight[0] = n
    part.squares[0] = 1 / n
    if not len(weights):
        return 0
    if len(order):
        gather(roots, weights, order[start : start + n])
    else:
        for i in range(n):
            roots[i] = weights[np.uint64(start + i)]
    heaviest = heaviest_of(roots)
    part.weight[0], part.squares[0] = _to_root_shares(roots, unit_scale(roots[heaviest]))
    return heaviest


@loop
def _centre(
    part: Crossed, j: int, into: Array, column: Array, roots: Array, heaviest: int
) -> float:
    """Note a column's mean and variance; write its deviations from a pivot; return their mean."""
    pivot = column[heaviest]
    rest = 0.0
    square = 0.0
    for _ in range(PIVOT_TRIES):
        pivot += rest
        rest, square = _deviate(into, column, roots, pivot)
        if not cancels(rest, square):
            break
    part.origin[0, j], part.offset[0, j] = shifted(pivot, 0.0, rest)
    part.covariance[0, j, j] = square - rest * rest
    return rest


@summing
def _to_root_shares(weights: Array, scale: float) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(weights)):
        total += weights[i] * scale
    total /= scale
    for i in range(len(weights)):
        share = weights[i] / total
        squares += share * share
        weights[i] = np.sqrt(share)
    return total, squares


@summing
def _deviate(into: Array, column: Array, roots: Array, pivot: float) -> tuple[float, float]:
    """Write deviations, each times any √share; return their mean and mean square."""
    total = squares = 0.0
    if len(roots):
        for i in range(len(column)):
            into[i] = step = roots[i] * deviation(column[i], pivot)
            total = total + roots[i] * step
            squares = squares + step * step
        return total, squares
    for i in range(len(column)):
        into[i] = step = deviation(column[i], pivot)
        total = total + step
        squares = squares + step * step
    return total / len(column), squares / len(column)


@summing
def _mean_product(a: Array, b: Array, roots: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total if len(roots) else total / len(a)


@loop
def _absorb(into: Crossed, slot: int, part: Crossed, source: int) -> None:
    if part.count[source] == 0:
        return
    weight = into.weight[slot] + part.weight[source]
    a, b = into.weight[slot] / weight, part.weight[source] / weight
    origin, offset = into.origin[slot], into.offset[slot]
    new_origin, new_offset = part.origin[source], part.offset[source]
    for j in range(len(origin)):
        row, new_row = into.covariance[slot, j], part.covariance[source, j]
        gap = gap_between(origin[j], offset[j], new_origin[j], new_offset[j])
        for k in range(len(origin)):
            other_gap = gap_between(origin[k], offset[k], new_origin[k], new_offset[k])
            between = (a * b) * (gap * other_gap) if a else 0.0
            row[k] = a * row[k] + b * new_row[k] + between
    for j in range(len(origin)):
        origin[j], offset[j], _ = merged_mean(
            origin[j], offset[j], new_origin[j], new_offset[j], a, b
        )
    into.count[slot] += part.count[source]
    into.weight[slot] = weight
    into.squares[slot] = a * a * into.squares[slot] + b * b * part.squares[source]
