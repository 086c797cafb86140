"""What the driver asks of a source: a sample, and passes over the rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

import numpy as np

from blockband.core.errors import IF_OMITTED
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array

S = TypeVar("S")

CHUNK = 1 << 17  # rows converted at a time


class Job(ABC, Generic[S]):
    """One pass. Its results for separate stretches of rows merge, in the rows' order."""

    least_rows = 0  # the fewest rows that repay a state of their own
    x_only = False  # whether x and the groups are all that it reads
    exact = False  # whether its result is the same to the bit however the rows are divided
    only_adds = False  # whether its state is sums, which twice the rows would not make larger
    is_small = False  # whether dozens of its states take little memory

    @abstractmethod
    def start(self) -> S: ...

    @abstractmethod
    def add(self, state: S, chunk: Table) -> None: ...

    @abstractmethod
    def merge(self, state: S, later: S) -> S:
        """Combine two results; the first may be overwritten."""

    def run(self, tables: Iterable[Table]) -> S:
        state = self.start()
        for table in tables:
            self.add_all(state, table)
        return state

    def add_all(self, state: S, table: Table) -> None:
        for chunk in table.chunks(self.chunk_rows(table)):
            self.add(state, chunk)

    def chunk_rows(self, table: Table) -> int:
        """Each chunk takes turns at the GIL, which many threads would wait for if it were small."""
        usual = CHUNK if table.is_adjusted else 4 * CHUNK if table.needs_copies() else 8 * CHUNK
        return max(usual, min(self.least_rows, 16 * CHUNK))


class RefuseMissing(Job[None]):
    def start(self) -> None:
        return None

    def add(self, state: None, chunk: Table) -> None:
        for column in chunk.columns():
            chunk.forbid(column.missing(), column, "is missing", IF_OMITTED)

    def merge(self, state: None, later: None) -> None:
        return None


class Source(Protocol):
    """Rows that can be read many times."""

    x_alone_is_cheaper: bool  # whether a pass gains by not reading y
    order_matters: (
        bool  # set before the first pass: whether every pass must see the rows in one order
    )
    threads: int

    def __len__(self) -> int: ...

    def head(self) -> Table:
        """Any rows, for the columns' names, types and labels; all of them, if they are `whole`."""

    def whole(self) -> Table | None:
        """All the rows, if they are in memory."""

    def sample(self, size: int) -> Table:
        """Roughly that many rows. They shape the cells, so they affect only the speed."""

    def fold(self, job: Job[S]) -> S: ...


def sample_rows(n: int, size: int) -> Array:
    """Sorted indexes, one from each of `size` stretches, jittered to escape periodic data."""
    if size >= n:
        return np.arange(n)
    steps = np.arange(size)
    jitter = steps * steps * 0.6180339887498949
    jitter -= np.floor(jitter)
    return np.asarray(np.minimum((steps + jitter) * (n / size), n - 1), np.int64)
