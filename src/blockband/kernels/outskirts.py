"""Keeping the few residuals that lie far below or far above their slot's line."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import lean

TILE = 1 << 10
X_MEAN, X_REST, Y_MEAN, SLOPE, LOW, HIGH = range(6)  # of a slot's line, and its two fences


class Tails(NamedTuple):
    """Tail 2j is slot j's lower, and 2j + 1 its upper. Values are negated in an upper one."""

    values: Array  # tail t has room from starts[t] to starts[t + 1]
    starts: Array
    beyond: Array  # how many lie beyond each fence, even if there is no room for them
    on_fence: Array


@lean
def add_tails(
    tails: Tails, room: tuple[Array, Array], lines: Array, rows: tuple[Array, ...]
) -> None:
    """`rows` has slots, x and y. `room` has a TILE of floats and one of integers."""
    (residuals, owners), (slots, x, y) = room, rows
    for start in range(0, len(slots), TILE):
        found = np.uint32(0)
        for i in range(np.uint64(start), np.uint64(min(start + TILE, len(slots)))):
            j = np.uint32(slots[i])
            dx = (x[i] - lines[j, X_MEAN]) - lines[j, X_REST]
            residual = (y[i] - lines[j, Y_MEAN]) - lines[j, SLOPE] * dx
            residuals[found], owners[found] = residual, j
            found += np.uint32((residual <= lines[j, LOW]) | (residual >= lines[j, HIGH]))
        for k in range(found):
            j = np.uint32(owners[k])
            upper = residuals[k] > lines[j, LOW]
            tail, sign = np.uint32(2 * j + upper), 1.0 - 2.0 * upper
            if residuals[k] == lines[j, LOW + upper]:  # which may be both fences
                tails.on_fence[2 * j] += residuals[k] == lines[j, LOW]
                tails.on_fence[2 * j + 1] += residuals[k] == lines[j, HIGH]
                continue
            place = tails.starts[tail] + tails.beyond[tail]
            tails.beyond[tail] += 1
            if place < tails.starts[tail + 1]:
                tails.values[np.uint64(place)] = sign * residuals[k]
