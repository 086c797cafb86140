"""Totals for each pair of two numbers that occurs, in memory that grows only with those pairs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pairs import add_at, unpack_distinct

Part = tuple[Array, Floats]  # pairs in order, and a row of totals for each
_LEAST_BACKLOG = 1 << 21  # totals, before any parts are added up
_ROOMY = 6  # rows of a table that cost about as much as one row that must be sorted
_SCRAMBLE = 0x61C8864680B583EB  # 2⁶⁴ over the square of the golden ratio
_SAMPLE_BITS = 7


def paired(both: Sequence[Array] | Array, seconds: int) -> Array:
    """Each pair's number."""
    return np.asarray(both[0] * np.int64(seconds) + both[1])


class PairTotals:
    """Pairs have int64 numbers below `size`. A pair's first total is above 0 if it occurs."""

    def __init__(self, size: int, width: int = 1) -> None:
        self._size, self._width = size, width
        self._table: Floats | None = None  # a row for every pair, if the rows repay that
        self._parts: list[Part] = []
        self._backlog = 0  # their rows
        self._patience = _LEAST_BACKLOG // width

    @contextmanager
    def adding(self, pairs: Array) -> Iterator[tuple[Floats, Array]]:
        """Totals to add some rows to, and each row's place in them."""
        self._settle(len(pairs))
        if self._table is not None:
            yield self._table, pairs
            return
        pairs, places = _distinct(pairs.copy(), self._size)
        totals = np.zeros((len(pairs), self._width))
        yield totals, places
        self._parts.append((pairs, totals))
        self._backlog += len(pairs)

    def add(self, pairs: Array, values: Floats) -> None:
        """Where each has one total."""
        with self.adding(pairs) as (totals, places):
            add_at(totals, places, values.reshape(-1, 1))

    def merge(self, later: "PairTotals") -> None:
        if self._table is None:
            self._table = later._table
        elif later._table is not None:
            self._table += later._table
        self._parts += later._parts
        self._backlog += later._backlog
        self._settle(0)

    def occurring(self) -> Part:
        """Those that occur, in order, and their totals. This leaves it empty."""
        self._settle(0)
        if self._table is not None:
            pairs = np.flatnonzero(self._table[:, 0] > 0)
            self._parts, self._table = [(pairs, self._table.take(pairs, axis=0))], None
        elif len(self._parts) != 1:
            self._add_up()
        pairs, totals = self._parts.pop()
        self._backlog = 0
        occurs = totals[:, 0] > 0
        return (pairs, totals) if occurs.all() else (pairs[occurs], totals.compress(occurs, axis=0))

    def _settle(self, coming: int) -> None:
        if self._table is None and self._size <= max(2 * self._backlog, _ROOMY * coming):
            self._table = np.zeros((self._size, self._width))
        if self._table is not None:
            while self._parts:
                add_at(self._table, *self._parts.pop())
        elif self._backlog > self._patience:
            if 2 * _about_distinct(self._parts) < self._backlog:
                self._add_up()
            self._patience = max(self._patience, 2 * self._backlog)  # which keeps the time linear

    def _add_up(self) -> None:
        given = np.concatenate([np.zeros(0, np.int64), *(pairs for pairs, _ in self._parts)])
        pairs, places = _distinct(given, self._size)
        totals = np.zeros((len(pairs), self._width))
        for _, more in self._parts:
            add_at(totals, places[: len(more)], more)
            places = places[len(more) :]
        self._parts, self._backlog = [(pairs, totals)], len(pairs)


def _about_distinct(parts: list[Part]) -> int:
    """How many pairs they have, from a sample that takes a pair wherever it occurs or nowhere."""
    sample = [pairs[(pairs * _SCRAMBLE) >> (64 - _SAMPLE_BITS) == 0] for pairs, _ in parts]
    return len(np.unique(np.concatenate(sample))) << _SAMPLE_BITS


def _distinct(pairs: Array, size: int) -> tuple[Array, Array]:
    """As np.unique with its inverse, but by a plain sort, which is far quicker. It overwrites."""
    shift = len(pairs).bit_length()
    if size.bit_length() + shift > 63:
        return np.unique(pairs, return_inverse=True)
    places = np.arange(len(pairs))
    pairs <<= shift
    pairs += places
    pairs.sort()
    count = unpack_distinct(pairs, places, shift)
    return pairs[:count].copy() if 2 * count < len(pairs) else pairs[:count], places
