"""Totals for each pair of two numbers that occurs, in memory that grows only with those pairs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.passes.indexes import run_bounds

Part = tuple[Array, Floats]  # pairs in order, and a row of totals for each
_LEAST_BACKLOG = 1 << 21  # rows, before any are added up


class PairTotals:
    """A pair's number is first · `seconds` + second. Its first total is above 0 if it occurs."""

    def __init__(self, firsts: int, seconds: int, width: int) -> None:
        self._seconds = seconds
        self._shape = firsts * seconds, width
        self._table: Floats | None = None  # a row for every pair, if the rows repay that
        self._parts: list[Part] = []
        self._backlog = 0
        self._total: Part | None = None

    @contextmanager
    def adding(self, first: Array | np.int32, second: Array) -> Iterator[tuple[Floats, Array]]:
        """Totals to add some rows to, and each row's place in them."""
        pairs = first * np.int64(self._seconds) + np.maximum(second, 0)
        if self._table is None and self._shape[0] <= 2 * len(pairs):
            self._table = np.zeros(self._shape)
        if self._table is not None:
            yield self._table, pairs
            return
        pairs, places = np.unique(pairs, return_inverse=True)
        totals = np.zeros((len(pairs), self._shape[1]))
        yield totals, places
        self._extend([(pairs, totals)])

    def merge(self, later: "PairTotals") -> None:
        if self._table is None:
            self._table = later._table
        elif later._table is not None:
            self._table += later._table
        self._extend(later._parts)

    def _extend(self, parts: list[Part]) -> None:
        self._parts += parts
        self._backlog += sum(len(pairs) for pairs, _ in parts)
        if self._table is None and self._shape[0] <= 2 * self._backlog:
            self._table = np.zeros(self._shape)
        if self._table is not None:
            while self._parts:
                pairs, totals = self._parts.pop()
                self._table[pairs] += totals
        # Adding up only when the backlog has doubled keeps the time linear.
        elif self._parts and self._backlog > 2 * len(self._parts[0][0]):
            self._parts = [_added_up(self._parts)]
            self._backlog = len(self._parts[0][0])

    def of(self, firsts: Array) -> tuple[Array, Array, Floats]:
        """Once all the rows are in: where these firsts' pairs begin, their seconds and totals.

        The firsts are in order, and any between them have no pair.
        """
        pairs, totals = self._total = self._total or self._occurring()
        bounds = pairs.searchsorted(np.append(firsts, firsts[-1] + 1) * np.int64(self._seconds))
        own = slice(bounds[0], bounds[-1])
        return bounds - bounds[0], pairs[own] % self._seconds, totals[:, own]

    def _occurring(self) -> Part:
        table, self._table = self._table, None
        pairs, totals = _added_up(self._parts) if table is None else (None, table)
        self._parts = []
        occurs = totals[:, 0].nonzero()[0]
        return occurs if pairs is None else pairs[occurs], totals.T.take(occurs, axis=1)


def _added_up(parts: list[Part]) -> Part:
    """The distinct pairs in order, and the sum of each one's rows."""
    if len(parts) == 1:
        return parts[0]
    pairs = np.concatenate([pairs for pairs, _ in parts])
    pairs.sort(kind="stable")  # which is quick on runs that are sorted already
    pairs = pairs[run_bounds(pairs)[:-1]]
    totals = np.zeros((len(pairs), parts[0][1].shape[1]))
    for own, more in parts:
        totals[pairs.searchsorted(own)] += more
    return pairs, totals


class SparseTotals:
    """One total for each pair that occurs, as a sparse matrix."""

    def __init__(self, firsts: int, seconds: int) -> None:
        from scipy.sparse import csr_array

        self._matrix = csr_array((firsts, seconds))
        self._waiting: list[tuple[Floats, Array, Array]] = []

    def add(self, first: Array, second: Array, values: Floats) -> None:
        self._waiting.append((values, first, second))
        self._catch_up()

    def merge(self, later: "SparseTotals") -> None:
        self._waiting += later._waiting
        if later._matrix.nnz:
            self._matrix = self._matrix + later._matrix
        self._catch_up()

    def _catch_up(self) -> None:
        if sum(len(part[0]) for part in self._waiting) > max(self._matrix.nnz, _LEAST_BACKLOG):
            self.matrix()

    def matrix(self) -> Any:
        if self._waiting:
            values, *places = map(np.concatenate, zip(*self._waiting, strict=True))
            self._waiting = []
            more = type(self._matrix)((values, places), self._matrix.shape)
            self._matrix = self._matrix + more if self._matrix.nnz else more
        return self._matrix
