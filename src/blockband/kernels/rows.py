"""A chunk of rows as the kernels take it, and the screening of its missing values."""

from typing import NamedTuple

import numpy as np

from blockband.arrays import Array
from blockband.kernels.jit import inline, loop
from blockband.kernels.numbers import LOWEST_KEY

# A row's label is a cell or a slot. Both series of numbers start with these two.
REFUSED, DROPPED = 0, 1  # holds inf or a negative weight; holds NaN, NaT or weight 0
FIRST_CELL = 2
ASIDE = 2  # the slot of rows whose block is not known yet
FIRST_SLOT = 3


class Rows(NamedTuple):
    """Contiguous read-only columns. Those that do not apply are empty."""

    x: Array  # float64, int64 or uint64
    y: Array
    weights: Array
    groups: Array  # int32; negative where the label is missing
    numbers: Array  # each row's number in the whole input, if not first_row + its index
    first_row: int
    timed: bool  # x's lowest int64 means NaT


@inline
def row_number(rows: Rows, index: int) -> int:
    return int(rows.numbers[index]) if len(rows.numbers) else rows.first_row + index


@loop
def screen(labels: Array, x: Array, y: Array, weights: Array, timed: bool) -> None:
    """Relabel the rows that cannot be used. Any of the columns may be empty."""
    if isinstance(x[0], float):
        _screen_floats(labels, x)
    elif timed:
        for i in range(len(x)):
            labels[i] = min(labels[i], DROPPED) if x[i] == LOWEST_KEY else labels[i]
    if isinstance(y[0], float):
        _screen_floats(labels, y)
    if _any_outside(weights, 0.0):
        for i in range(len(weights)):
            if not 0 < weights[i] < np.inf:
                labels[i] = min(labels[i], REFUSED if abs(weights[i]) > 0 else DROPPED)


@loop
def all_usable(x: Array, y: Array, weights: Array, timed: bool) -> bool:
    """Whether `screen` would find nothing."""
    wrong = _any_outside(weights, 0.0)
    if isinstance(x[0], float):
        wrong |= _any_outside(x, -np.inf)
    elif timed:
        for i in range(len(x)):
            wrong |= x[i] == LOWEST_KEY
    if isinstance(y[0], float):
        wrong |= _any_outside(y, -np.inf)
    return not wrong


@inline
def _screen_floats(labels: Array, values: Array) -> None:
    if _any_outside(values, -np.inf):
        for i in range(len(values)):
            label = min(labels[i], DROPPED) if values[i] != values[i] else labels[i]
            labels[i] = REFUSED if abs(values[i]) == np.inf else label


@inline
def _any_outside(values: Array, floor: float) -> bool:
    usable = 0
    for i in range(len(values)):
        usable += (floor < values[i]) & (values[i] < np.inf)
    return usable < len(values)
