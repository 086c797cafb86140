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


class _Space:
    """Memory that is handed on, since fresh pages take longer than the rows that fill them."""

    def __init__(self) -> None:
        self._bytes: dict[str, Array] = {}

    def array(self, name: str, length: int, dtype: Any) -> Array:
        size = length * np.dtype(dtype).itemsize
        if name not in self._bytes or len(self._bytes[name]) < size:
            self._bytes[name] = np.empty(size, np.uint8)
        return np.asarray(self._bytes[name][:size].view(dtype))


class Pending:
    """Copies of rows like the model's. It declines whatever might be refused later.

    It takes over the memory of any `earlier` one, whose rows stay whole until it is offered some.
    """

    def __init__(self, model: Table, room: Room, earlier: "Pending | None") -> None:
        self._model = model = model[:0].mapped(Column.copy)
        self._space: _Space = earlier._space if earlier else _Space()
        self.due, self._longest = room.rows, room.longest_batch
        self.rows = 0
        most = room.rows + room.longest_batch
        self._x_type = model.x.values.dtype
        self._x_axis, self._timed = model.x.axis.dtype, model.x.axis.timed
        self._x = self._space.array("x", most, model.x.axis.storage)
        self._y = self._space.array("y", most, float)
        self._weights = self._space.array("weights", most * (model.weights is not None), float)
        self._labels = None if model.groups is None else _Labels(model.groups, room, self._space)
        self._limits = {kind: np.array([*room.x_range, y]) for kind, y in _GREATEST_Y.items()}
        self._is_plain = not any(column.tz or column.unit for column in model.columns())

    def took_arrays(self, x: Any, y: Any, weights: Any, by: Any) -> bool:
        """The short way, for NumPy's plain arrays, with labels that are known whole numbers."""
        if not (self._is_plain and type(x) is ndarray and type(y) is ndarray and x.ndim == 1):
            return False
        shape = x.shape
        if weights is not None and not (_is_array(weights, shape) and weights.dtype.kind in "fiub"):
            return False
        if y.shape != shape or (by is None) != (self._labels is None):
            return False
        if not self._copied(x, y, weights):
            return False
        if self._labels and not (_is_array(by, shape) and self._labels.took_numbers(by, self.rows)):
            return False
        self.rows += len(x)
        return True

    def took(self, table: Table) -> bool:
        """Its units, weights and groups are known to go with the model's."""
        x, y, groups = table.x, table.ys[0], table.groups
        is_like = x.mask is None and x.vocabulary is None and x.tz == self._model.x.tz
        if not is_like or len(table) > self._longest or y.needs_integers():
            return False
        weights = None if table.weights is None else table.weights.floats()
        if not self._copied(x.values[:], y.floats(), weights):
            return False
        if self._labels and groups is not None and not self._labels.took(groups, self.rows):
            return False
        self.rows += len(table)
        return True

    def _copied(self, x: Array, y: Array, weights: Array | None) -> bool:
        """To the room after the waiting rows. Says whether they may stay."""
        start = self.rows
        stop = start + len(x)
        limits = self._limits.get(y.dtype.kind)
        if limits is None or x.dtype != self._x_type or start >= self.due:
            return False
        if stop - start > self._longest or (weights is None) != (self._model.weights is None):
            return False
        if weights is not None and not copy_weights(self._weights, packed(weights, _FLOAT), start):
            return False
        x, y = packed(x, self._x_axis), packed(y, _FLOAT)
        return copy_pair(self._x, self._y, x.view(_INT) if self._timed else x, y, limits, start)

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


def _is_array(values: Any, shape: tuple[int, ...]) -> bool:
    return type(values) is ndarray and values.shape == shape


def _holding(model: Column, values: Array) -> Column:
    return replace(model, values=values, mask=None)


class _Labels:
    """The waiting rows' groups, whose codes count in the order that the labels came."""

    def __init__(self, model: Column, room: Room, space: _Space) -> None:
        self._model = model
        self._in_order = model.vocabulary or Vocabulary([])
        self._known: dict[Hashable, int] = dict(self._in_order.codes)
        self._most = len(self._known) + room.new_labels
        self._codes = space.array("codes", room.rows + room.longest_batch, np.int32)
        self._by_number = _by_number(self._known)

    def took_numbers(self, labels: Array, start: int) -> bool:
        kind = labels.dtype.kind
        if self._by_number is None or not (kind == "i" or (kind == "u" and labels.itemsize < 8)):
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
