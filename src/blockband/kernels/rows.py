"""A chunk of rows as the kernels take it, and the screening of its missing values."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import inline, loop
from blockband.kernels.numbers import LOWEST_KEY

# A row is marked with its cell, and then with its slot. Both series start with these two.
REFUSED = 0
DROPPED = 1  # holds inf or a negative weight; holds NaN, NaT or weight 0
FIRST_CELL = 2
ASIDE = 2  # the slot of rows whose block is not known yet
FIRST_SLOT = 3
NO_LABEL = -1  # the code of a missing label; as an index, it finds a spare place at the end
_NO_CODES = np.frombuffer(b"", np.int32)


class Rows(NamedTuple):
    """Contiguous read-only columns. Those that do not apply are empty."""

    x: Array  # float64, int64 or uint64
    y: Array
    weights: Array
    groups: Array  # int32; codes, or NO_LABEL
    numbers: Array  # each row's number in the whole input, if not first_row + its index
    first_row: int
    timed: bool  # x's lowest int64 means NaT
    within: Array = _NO_CODES  # of the strata that x is ranked in, for layouts' finders alone


@inline
def row_number(rows: Rows, index: int) -> int:
    return int(rows.numbers[index]) if len(rows.numbers) else rows.first_row + index


@loop
def screen(marks: Array, x: Array, y: Array, weights: Array, timed: bool) -> None:
    """Mark the rows that cannot be used. Any of the columns may be empty."""
    if _holds_floats(x):
        _screen_floats(marks, x)
    elif timed:
        for i in range(len(x)):
            marks[i] = min(marks[i], DROPPED) if x[i] == LOWEST_KEY else marks[i]
    if _holds_floats(y):
        _screen_floats(marks, y)
    if _any_outside(weights, 0.0):
        for i in range(len(weights)):
            if not 0 < weights[i] < np.inf:
                marks[i] = min(marks[i], REFUSED if abs(weights[i]) > 0 else DROPPED)


@loop
def all_usable(x: Array, y: Array, weights: Array, timed: bool) -> bool:
    """Whether `screen` would find nothing."""
    wrong = _any_outside(weights, 0.0)
    if _holds_floats(x):
        wrong |= _any_outside(x, -np.inf)
    elif timed:
        for i in range(len(x)):
            wrong |= x[i] == LOWEST_KEY
    if _holds_floats(y):
        wrong |= _any_outside(y, -np.inf)
    return not wrong


@inline
def _holds_floats(values: Array) -> bool:
    return isinstance(values.dtype.type(0), float)  # an empty column has no first value to ask


@inline
def _screen_floats(marks: Array, values: Array) -> None:
    if _any_outside(values, -np.inf):
        for i in range(len(values)):
            mark = min(marks[i], DROPPED) if values[i] != values[i] else marks[i]
            marks[i] = REFUSED if abs(values[i]) == np.inf else mark


@inline
def _any_outside(values: Array, floor: float) -> bool:
    usable = 0
    for i in range(len(values)):
        usable += (floor < values[i]) & (values[i] < np.inf)
    return usable < len(values)
