"""Small batches that wait to be measured together, since a pass costs much to begin."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ascontiguousarray as packed
from numpy import ndarray

from blockband.inputs.column import Column, Vocabulary
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.batches import MODERATE, copy_pair, copy_weights, find_codes
from blockband.kernels.rows import NO_LABEL

_FLOAT, _INT = np.dtype(np.float64), np.dtype(np.int64)
_WHOLE_NUMBERS = set(map(np.dtype, ["i1", "i2", "i4", "i8", "u1", "u2", "u4"]))  # that fit _INT
_WIDEST_LABELS = 1 << 20  # the range of whole numbers that a table may span
_GREATEST_Y = {"f": MODERATE} | dict.fromkeys("iub", 2.0**53 - 1)  # that a float holds, by kind


class Room(NamedTuple):
    """What may wait, so that measuring it is sure to stay within every limit."""

    rows: int  # that are due to be measured
    new_labels: int
    x_range: tuple[float, float] = (-np.inf, np.inf)

    @property
    def longest_batch(self) -> int:
        return self.rows // 2


class Pending:
    """Copies of rows like the model's. It declines whatever might be refused later.

    It takes over the memory of any `earlier` one, since fresh pages take longer than the rows that
    fill them. The earlier rows stay whole until it is offered some.
    """

    def __init__(self, model: Table, room: Room, earlier: "Pending | None") -> None:
        self._model = model = model[:0].mapped(Column.copy)
        self.rows, self.due, self._longest = 0, room.rows, room.longest_batch
        shape = 4, room.rows + room.longest_batch  # of which only the columns in use get pages
        self._space: Array = (
            earlier._space if earlier and earlier._space.shape == shape else np.empty(shape)
        )
        x, y, weights, codes = self._space
        self._y: Array = y
        self._weights: Array = weights
        self._x, self._x_type = x.view(model.x.axis.storage), model.x.values.dtype
        self._x_axis, self._timed = model.x.axis.dtype, model.x.axis.timed
        self._labels = None if model.groups is None else _Labels(model.groups, room, codes)
        self._limits = {kind: np.array([*room.x_range, y]) for kind, y in _GREATEST_Y.items()}
        self._is_plain = not any(column.tz or column.unit for column in model.columns())

    @property
    def takes_arrays(self) -> bool:
        """Whether the short way is worth a try."""
        return self._is_plain and (self._labels is None or self._labels.are_numbers)

    def took_arrays(self, x: Any, y: Any, weights: Any, by: Any) -> bool:
        """The short way, for NumPy's plain arrays, with labels that are known whole numbers."""
        if not (type(x) is type(y) is ndarray and x.ndim == y.ndim == 1 and self._is_plain):
            return False
        rows, labels = len(x), self._labels
        if weights is not None and not (_is_array(weights, rows) and weights.dtype.kind in "fiub"):
            return False
        if len(y) != rows or (by is None) != (labels is None) or not self._copied(x, y, weights):
            return False
        if labels and not (_is_array(by, rows) and labels.took_numbers(by, self.rows)):
            return False
        self.rows += rows
        return True

    def took(self, table: Table) -> bool:
        """Its units, weights and groups are known to go with the model's."""
        x, y, groups = table.x, table.ys[0], table.groups
        is_like = x.vocabulary is None and x.tz == self._model.x.tz
        if not is_like or len(table) > self._longest or y.needs_integers():
            return False
        weights = None if table.weights is None else table.weights.floats()
        values = y.floats()
        if x.mask is not None:  # those rows are dropped all the same, but inf must be seen
            values = np.where(x.mask & np.isfinite(values), np.nan, values)
        if not self._copied(x.values[:], values, weights):
            return False
        if self._labels and groups is not None and not self._labels.took(groups, self.rows):
            return False
        self.rows += len(table)
        return True

    def _copied(self, x: Array, y: Array, weights: Array | None) -> bool:
        """To the room after the waiting rows. Says whether they may stay."""
        start = self.rows
        limits = self._limits.get(y.dtype.kind)
        if limits is None or x.dtype != self._x_type or start >= self.due:
            return False
        if len(x) > self._longest or (weights is None) != (self._model.weights is None):
            return False
        if weights is not None and not copy_weights(self._weights, packed(weights, _FLOAT), start):
            return False
        x = packed(x, self._x_axis)
        steps = x.view(_INT) if self._timed else x
        return copy_pair(self._x, self._y, steps, packed(y, _FLOAT), limits, start)

    def table(self) -> Table:
        model, n = self._model, self.rows
        x = self._x[:n].view(self._x_axis)
        if self._x_type.kind == "f":  # a narrow one, as which edges are rounded
            x = x.astype(self._x_type, copy=False)
        return Table(
            _holding(model.x, x),
            [_holding(model.ys[0], self._y[:n])],
            None if model.weights is None else _holding(model.weights, self._weights[:n]),
            self._labels.column(n) if self._labels else None,
        )

    def emptied(self, room: Room) -> "Pending":
        labels = self._labels.column(0) if self._labels else None
        return Pending(replace(self._model, groups=labels), room, self)


def _is_array(values: Any, rows: int) -> bool:
    return type(values) is ndarray and values.ndim == 1 and len(values) == rows


def _holding(model: Column, values: Array) -> Column:
    return replace(model, values=values, mask=None)


class _Labels:
    """The waiting rows' groups, whose codes count in the order that the labels came."""

    def __init__(self, model: Column, room: Room, space: Array) -> None:
        self._model = model
        self._in_order = model.vocabulary or Vocabulary([])
        self._known: dict[Hashable, int] = dict(self._in_order.codes)
        self._most = len(self._known) + room.new_labels
        self._codes = space.view(np.int32)
        self._by_number = _by_number(self._known)

    @property
    def are_numbers(self) -> bool:
        return self._by_number is not None

    def took_numbers(self, labels: Array, start: int) -> bool:
        if self._by_number is None or labels.dtype not in _WHOLE_NUMBERS:
            return False
        table, lowest = self._by_number
        return find_codes(self._codes, packed(labels, _INT), table, lowest, start)

    def took(self, groups: Column, start: int) -> bool:
        own = groups.vocabulary or Vocabulary([])
        if new := [label for label in own.labels if label not in self._known]:
            if len(self._known) + len(new) > self._most:
                return False
            known = self._known | {label: i for i, label in enumerate(new, len(self._known))}
            changed = known, self._in_order.joined(own), _by_number(known)
            self._known, self._in_order, self._by_number = changed
        codes = np.array([*map(self._known.__getitem__, own.labels), NO_LABEL], np.int32)
        self._codes[start : start + len(groups)] = codes.take(groups.values[:])
        return True

    def column(self, rows: int) -> Column:
        codes, came = self._codes[:rows], list(self._known)
        if came != list(self._in_order.labels):
            table = np.array([*map(self._in_order.codes.__getitem__, came), NO_LABEL], np.int32)
            codes = np.empty_like(codes)
            find_codes(codes, self._codes[:rows], table, 0, 0)
        return replace(self._model, values=codes, vocabulary=self._in_order)


def _by_number(known: dict[Any, int]) -> tuple[Array, int] | None:
    """A table of codes and the label that it begins at, if they are whole numbers near together."""
    if set(map(type, known)) != {int}:
        return None
    lowest, highest = min(known), max(known)
    if highest - lowest > _WIDEST_LABELS or max(-lowest, highest) >= 2**62:
        return None
    table = np.full(highest - lowest + 2, NO_LABEL, np.int32)
    table[np.fromiter(known, np.int64) - lowest] = np.arange(len(known))
    return table, lowest
