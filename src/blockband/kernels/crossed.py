"""The general accumulator: means and covariances of any number of columns."""

from typing import NamedTuple

import numpy as np

from blockband.arrays import Array
from blockband.kernels.jit import inline, kernel, loop, summing
from blockband.kernels.numbers import deviation, shifted
from blockband.kernels.runs import gather, unit_scale
from blockband.kernels.state import gap_between, merged_mean

_PIECE = 512


class Crossed(NamedTuple):
    """One state per slot. As in a pair's state, moments are averages over weight / total weight."""

    count: Array  # type: ignore[assignment]
    weight: Array
    squares: Array  # Σ (weight / total weight)²
    origin: Array  # slots × columns
    offset: Array
    covariance: Array  # slots × columns × columns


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
    states: Crossed, part: Crossed, columns: Array, weights: Array, order: Array, bounds: Array
) -> None:
    """Merge rows order[bounds[i]:bounds[i + 1]] of columns × rows into each slot i.

    An empty `order` takes rows as they stand. `part` is scratch space with one slot.
    """
    values, ws = np.empty((len(columns), _PIECE)), np.empty(_PIECE)
    for slot in range(len(bounds) - 1):
        for start in range(bounds[slot], bounds[slot + 1], _PIECE):
            stop = min(start + _PIECE, bounds[slot + 1])
            for j in range(len(columns)):
                _load(values[j], columns[j], order, start, stop)
            if len(weights):
                _load(ws, weights, order, start, stop)
            _measure(part, values, ws[: stop - start if len(weights) else 0], stop - start)
            _absorb(states, slot, part, 0)


@kernel
def merge_crossed(into: Crossed, parts: Crossed) -> None:
    """Merge each slot of `parts` into the same slot of `into`."""
    for slot in range(len(parts.count)):
        _absorb(into, slot, parts, slot)


@inline
def _load(into: Array, column: Array, order: Array, start: int, stop: int) -> None:
    if len(order):
        gather(into, column, order[start:stop])
    else:
        piece = column[start:stop]
        for i in range(len(piece)):
            into[i] = piece[i]


@loop
def _measure(part: Crossed, values: Array, weights: Array, n: int) -> None:
    """Fill slot 0 of `part`. Overwrites values with deviations, and weights with √share."""
    part.count[0], part.weight[0], part.squares[0] = n, n, 1 / n
    heaviest = 0
    if len(weights):
        heaviest = int(np.argmax(weights))
        part.weight[0], part.squares[0] = _to_root_shares(weights, unit_scale(weights[heaviest]))
    for j in range(len(values)):
        column = values[j][:n]
        pivot = column[heaviest] + _mean_deviation(column, weights, column[heaviest])
        rest = _mean_deviation(column, weights, pivot)
        part.origin[0, j], part.offset[0, j] = shifted(pivot, 0.0, rest)
        for i in range(n):
            column[i] = ((column[i] - pivot) - rest) * (weights[i] if len(weights) else 1.0)
        for k in range(j + 1):
            product = _dot(column, values[k]) / (1 if len(weights) else n)
            part.covariance[0, j, k] = part.covariance[0, k, j] = product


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
def _mean_deviation(column: Array, root_shares: Array, pivot: float) -> float:
    total = 0.0
    for i in range(len(column)):
        share = root_shares[i] * root_shares[i] if len(root_shares) else 1.0
        total += share * deviation(column[i], pivot)
    return total if len(root_shares) else total / len(column)


@summing
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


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
