"""Small batches that wait to be measured together, since a pass costs much to begin."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from blockband.inputs.column import Column, Vocabulary
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.kernels.batches import MODERATE, find_codes, is_moderate
from blockband.kernels.rows import NO_LABEL

LONGEST_BATCH = 1 << 16  # rows
_WIDEST_LABELS = 1 << 20  # the range of whole numbers that a table may span
_GREATEST_Y = {"f": MODERATE} | dict.fromkeys("iub", 2.0**53 - 1)  # that a float holds, by kind


class Room(NamedTuple):
    """What may wait, so that measuring it is sure to stay within every limit."""

    rows: int
    new_labels: int
    x_range: tuple[float, float] = (-np.inf, np.inf)


class Pending:
    """Copies of rows like the model's. It declines whatever might be refused later."""

    def __init__(self, model: Table, room: Room) -> None:
        self._model = model = model[:0].mapped(Column.copy)
        self._room = room
        self.rows = 0
        self._x_type = model.x.values.dtype
        self._x = np.empty(room.rows, model.x.axis.dtype)
        self._x_stored = self._x.view(model.x.axis.storage)
        self._y = np.empty(room.rows)
        self._weights = np.empty(room.rows * (model.weights is not None))
        self._labels = None if model.groups is None else _Labels(model.groups, room)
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
        x, y = table.x, table.ys[0]
        is_like = x.mask is None and x.vocabulary is None and x.tz == self._model.x.tz
        if not is_like or y.needs_integers():
            return False
        weights = None if table.weights is None else table.weights.floats()
        if not self._copied(x.values[:], y.floats(), weights):
            return False
        groups = table.groups
        if self._labels and groups is not None and not self._labels.took(groups, self.rows):
            return False
        self.rows += len(table)
        return True

    def _copied(self, x: Array, y: Array, weights: Array | None) -> bool:
        """To the room after the waiting rows. Says whether they may stay."""
        start = self.rows
        stop = start + len(x)
        limits = self._limits.get(y.dtype.kind)
        if limits is None or x.dtype != self._x_type or stop > len(self._x):
            return False
        if stop - start > LONGEST_BATCH or (weights is None) != (self._model.weights is None):
            return False
        self._x[start:stop] = x
        self._y[start:stop] = y
        if weights is not None:
            self._weights[start:stop] = weights
        return is_moderate(self._x_stored, self._y, self._weights, limits, start, stop)

    def table(self) -> Table:
        model, n = self._model, self.rows
        # A narrow float goes back to its type, by which edges are rounded.
        x = (
            self._x[:n].astype(self._x_type, copy=False)
            if self._x_type.kind == "f"
            else self._x[:n]
        )
        return Table(
            _holding(model.x, x),
            [_holding(model.ys[0], self._y[:n])],
            None if model.weights is None else _holding(model.weights, self._weights[:n]),
            self._labels.column(n) if self._labels else None,
        )

    def emptied(self, room: Room) -> "Pending":
        labels = self._labels.column(0) if self._labels else None
        return Pending(replace(self._model, groups=labels), room)


def _is_array(values: Any, shape: tuple[int, ...]) -> bool:
    return type(values) is ndarray and values.shape == shape


def _holding(model: Column, values: Array) -> Column:
    return replace(model, values=values, mask=None)


class _Labels:
    """The waiting rows' groups, whose codes count in the order that the labels came."""

    def __init__(self, model: Column, room: Room) -> None:
        self._model = model
        self._in_order = model.vocabulary or Vocabulary([])
        self._known: dict[Hashable, int] = dict(self._in_order.codes)
        self._most = len(self._known) + room.new_labels
        self._codes = np.empty(room.rows, np.int32)
        self._numbers = np.empty(LONGEST_BATCH, np.int64)
        self._by_number = _by_number(self._known)

    def took_numbers(self, labels: Array, start: int) -> bool:
        if self._by_number is None or not np.can_cast(labels.dtype, np.int64):
            return False
        self._numbers[: len(labels)] = labels
        table, lowest = self._by_number
        return find_codes(self._codes, self._numbers, table, lowest, start, len(labels))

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
            codes = Vocabulary(came).translated(codes, self._in_order)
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
