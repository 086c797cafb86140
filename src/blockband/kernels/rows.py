"""A chunk of rows as the kernels take it, and the screening of its missing values."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import bits
from blockband.kernels.jit import inline, lean, loop, summing
from blockband.kernels.numbers import FLOAT, LOWEST_KEY, TIMED, as_raw

# A row is marked with its cell, and then with its slot. Both series start with these two.
REFUSED = 0
DROPPED = 1  # holds inf or a negative weight; holds NaN, NaT or weight 0
FIRST_CELL = 2
ASIDE = 2  # the slot of rows whose block is not known yet
FIRST_SLOT = 3
NO_LABEL = -1  # the code of a missing label; as an index, it finds a spare place at the end
_NO_CODES = np.frombuffer(b"", np.int32)


class Columns(NamedTuple):
    """What is measured. x and y are raw, and `weights` is empty for unweighted rows."""

    x: Array
    x_kind: int
    y: Array
    y_kind: int
    weights: Array


class Chunk(NamedTuple):
    """`Rows`, in a form that has one type for the compiler."""

    columns: Columns
    groups: Array
    numbers: Array
    first_row: int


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

    def columns(self) -> Columns:
        x, kind = as_raw(self.x)
        kind = TIMED if self.timed and kind != FLOAT else kind
        return Columns(x, kind, *as_raw(self.y), self.weights)

    def chunk(self) -> Chunk:
        return Chunk(self.columns(), self.groups, self.numbers, self.first_row)


@inline
def row_number(chunk: Chunk, index: int) -> int:
    return int(chunk.numbers[index]) if len(chunk.numbers) else chunk.first_row + index


@loop
def screen(marks: Array, columns: Columns) -> None:
    """Mark the rows that cannot be used. Any of the columns may be empty."""
    _screen_column(marks, columns.x, columns.x_kind)
    _screen_column(marks, columns.y, columns.y_kind)
    weights = columns.weights
    if _any_unusable(weights):
        for i in range(len(weights)):
            if not 0 < weights[i] < np.inf:
                marks[i] = min(marks[i], REFUSED if abs(weights[i]) > 0 else DROPPED)


@lean
def mark_unusable(marks: Array, columns: Columns) -> None:
    """`screen`, for Python."""
    screen(marks, columns)


@inline
def all_usable(columns: Columns) -> bool:
    """Whether `screen` would find nothing."""
    wrong = _any_missing(columns.x, columns.x_kind) or _any_missing(columns.y, columns.y_kind)
    return not (wrong or _any_unusable(columns.weights))


@loop
def _screen_column(marks: Array, raw: Array, kind: int) -> None:
    if _any_missing(raw, kind):
        floating = kind == FLOAT
        for i in range(len(raw)):
            missing = raw[i] != raw[i] if floating else bits(raw[i]) == LOWEST_KEY
            mark = min(marks[i], DROPPED) if missing else marks[i]
            marks[i] = REFUSED if floating & (abs(raw[i]) == np.inf) else mark


@loop
def _any_missing(raw: Array, kind: int) -> bool:
    """Or infinite."""
    if kind == FLOAT:
        return not _all_finite(raw)
    missing = 0
    for i in range(len(raw) if kind == TIMED else 0):
        missing += bits(raw[i]) == LOWEST_KEY
    return missing > 0


@summing
def _all_finite(values: Array) -> bool:
    total = 0.0
    for i in range(len(values)):
        total += 0.0 * values[i]
    return total == 0


@loop
def _any_unusable(weights: Array) -> bool:
    usable = 0
    for i in range(len(weights)):
        usable += (weights[i] > 0) & (weights[i] < np.inf)
    return usable < len(weights)
