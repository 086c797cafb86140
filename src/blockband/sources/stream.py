"""What the sources for data that are not in memory share: a first look, and a check on the rest."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from blockband.core.lazy import cached_property
from blockband.inputs.column import Column, changed_error, frozen
from blockband.inputs.table import Table, stack
from blockband.kernels.arrays import Array
from blockband.kernels.random import checksum
from blockband.sources.source import Job, S, sample_rows

_WORD = np.dtype(np.uint64)
_KEPT_ROWS = 1 << 15
_LEAST_PER_CHUNK = 256


@dataclass(slots=True)
class Surveyed:
    lengths: list[int]  # of each task
    samples: list[Table] = field(default_factory=list)
    stride: int = 64  # rows to each sampled one


class Survey(Job[Surveyed]):
    """Counts the rows and keeps a sample, whose columns end up knowing every type and label."""

    def start(self) -> Surveyed:
        return Surveyed([0])

    def add(self, state: Surveyed, chunk: Table) -> None:
        n = len(chunk)
        state.lengths[-1] += n
        rows = sample_rows(n, max(n // state.stride, _LEAST_PER_CHUNK))
        # One present value of each column, in case the sample holds none to show its type.
        blank = [column for column in chunk.columns() if n and column[rows].is_blank()]
        present = np.array([column.missing().argmin() for column in blank], np.int64)
        rows = np.union1d(rows, present) if len(present) else rows
        self.merge(state, Surveyed([], [chunk[rows]], state.stride))

    def merge(self, state: Surveyed, later: Surveyed) -> Surveyed:
        stride = max(state.stride, later.stride)
        state.samples = [_thinned(t, stride // s.stride) for s in (state, later) for t in s.samples]
        state.lengths += later.lengths
        state.stride = stride
        if sum(map(len, state.samples)) > 2 * _KEPT_ROWS:
            state.samples = [_thinned(stack(state.samples), 2)]
            state.stride = 2 * stride
        return state


def _thinned(table: Table, step: int) -> Table:
    if step == 1:
        return table
    present = [column.missing().argmin() for column in table.columns() if len(table)]
    return table[np.union1d(np.arange(0, len(table), step), np.array(present, np.int64))]


class Stream(ABC):
    """A source whose length, types and labels take a pass to learn."""

    x_alone_is_cheaper = False
    order_matters = False
    threads = 1

    @abstractmethod
    def _fold(self, job: Job[S], model: Table | None) -> S:
        """One pass, with the chunks made like `model` if there is one."""

    @cached_property
    def _survey(self) -> tuple[list[int], Table]:
        surveyed = self._fold(Survey(), None)
        return surveyed.lengths, stack(surveyed.samples)

    def __len__(self) -> int:
        return sum(self._survey[0])

    def head(self) -> Table:
        return self._survey[1]

    def whole(self) -> Table | None:
        return None

    def sample(self, size: int) -> Table:
        rows = self._survey[1]
        return rows[sample_rows(len(rows), size)]

    def fold(self, job: Job[S]) -> S:
        return self._fold(job, self.head())


def in_sequence(tables: Iterable[Table], first_row: int, model: Table | None) -> Iterator[Table]:
    """Consecutive tables, numbered on from `first_row` and made like any `model`."""
    for table in tables:
        table = table if model is None else table.like(model)
        table.first_row = first_row
        first_row += len(table)
        yield table


class Witness:
    """Refuses a source that gives other rows than it did on an earlier pass."""

    def __init__(self) -> None:
        self._seen: tuple[int, int] | None = None

    def check(self, rows: int, digest: int) -> None:
        self._seen = self._seen or (rows, digest % 2**64)
        if self._seen != (rows, digest % 2**64):
            raise changed_error()


def digest_of(table: Table, first_row: int, ordered: bool) -> int:
    """A hash that adds up over chunks, however the rows are divided into them."""
    total = 0
    for j, column in enumerate(table.columns()):
        total += (2 * j + 1) * int(checksum(_words(column), first_row, ordered))
    return total % 2**64


def _words(column: Column) -> Array:
    if column.vocabulary is None:
        timed = column.values.dtype.kind in "mM"
        return (column.exact() if timed else column.floats()).view(_WORD)
    hashes = [zlib.crc32(str(label).encode(errors="replace")) for label in column.vocabulary.labels]
    return frozen(np.array([*hashes, 0], _WORD)[column.values[:]], _WORD)
