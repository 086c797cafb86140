"""Sources that show another's rows changed, or repeated by their counts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from blockband.inputs.column import Column
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.sources.memory import InMemory
from blockband.sources.source import CHUNK, Job, S, Source

MOST_COUNTED = 10**11  # rows that the counts may add up to
MOST_SPELLED_OUT = 10**9  # and for a pass that must see each of them
MOST_CHANGED = 1 << 19  # rows in memory that are changed all at once

Change = Callable[[Table], Table]


def viewed(source: Source, change: Change) -> Source:
    """With other columns for the same rows. For many, each pass makes them on its own threads."""
    if isinstance(source, Repeated):
        return Repeated(viewed(source.once, change), source.tally)
    # Labels are quicker to rank within where all the rows are at hand.
    whole = source.whole()
    if whole is None or (len(whole) > MOST_CHANGED and whole.groups is whole.within is None):
        return _Viewed(source, change)
    return InMemory(change(source.head()), source.threads, source.x_alone_is_cheaper)


@dataclass
class _Through(Job[S]):
    """Gives another job what a function makes of each chunk."""

    job: Job[S]
    tables: Callable[[Table], Iterable[Table]]

    def __post_init__(self) -> None:
        self.least_rows, self.exact = self.job.least_rows, self.job.exact

    def start(self) -> S:
        return self.job.start()

    def add(self, state: S, chunk: Table) -> None:
        for table in self.tables(chunk):
            self.job.add_all(state, table)

    def merge(self, state: S, later: S) -> S:
        return self.job.merge(state, later)


def _changed(change: Change, table: Table) -> list[Table]:
    return [change(table)]


class _Viewed:
    x_alone_is_cheaper = False

    def __init__(self, source: Source, change: Change) -> None:
        head = source.head()
        self.once, self._change = source, change
        self._head = change(head[:1024] if len(head) > CHUNK else head)
        self.order_matters, self.threads = source.order_matters, source.threads

    def __len__(self) -> int:
        return len(self.once)

    def head(self) -> Table:
        return self._head

    def whole(self) -> None:
        return None

    def sample(self, size: int) -> Table:
        return self._change(self.once.sample(size))

    def fold(self, job: Job[S]) -> S:
        return self.once.fold(_Through(job, partial(_changed, self._change)))


class _Tally(Job[list[int]]):
    """Checks the counts, and finds their total and the greatest."""

    def start(self) -> list[int]:
        return [0, 0]

    def add(self, state: list[int], chunk: Table) -> None:
        assert chunk.counts is not None
        chunk.refuse_if_wrong()  # while rows still have their own numbers
        counts = chunk.counts.values[:]
        if not _is_whole(chunk.counts):
            counts = np.nan_to_num(chunk.counts.floats(), nan=1)
        wrong = counts < 0
        if counts.dtype.kind == "f":
            wrong |= counts != np.floor(counts)
        remedy = "counts are whole numbers ≥ 0, and others can be given as weights"
        chunk.forbid(wrong, chunk.counts, "is not a count", remedy)
        self.merge(state, [int(min(counts.sum(dtype=float), 1e300)), int(counts.max(initial=0))])

    def merge(self, state: list[int], later: list[int]) -> list[int]:
        state[:] = state[0] + later[0], max(state[1], later[1])
        if state[0] > MOST_COUNTED:
            raise ValueError(f"the counts add up to more than the limit of {MOST_COUNTED:,} rows")
        return state


def repeated(source: Source) -> Source:
    """As it is, unless it has counts."""
    return source if source.head().counts is None else Repeated(source, source.fold(_Tally()))


class Repeated(_Viewed):
    """Each row as many times as its count says.

    A job that only adds up takes the rows of each binary digit of the counts, and doubles its
    state between them. Any other sees every copy.
    """

    def __init__(self, source: Source, tally: list[int]) -> None:
        super().__init__(source, lambda table: counted(table)[0])
        self.tally = tally

    def __len__(self) -> int:
        return self.tally[0]

    def fold(self, job: Job[S]) -> S:
        if not job.only_adds:
            if len(self) > MOST_SPELLED_OUT:
                raise ValueError(
                    f"the counts add up to {len(self):,} rows, and the limit with "
                    f"quantiles or within is {MOST_SPELLED_OUT:,}"
                )
            return self.once.fold(_Through(job, _copies))
        state = job.start()
        digits = range(self.tally[1].bit_length())[::-1]
        for together in [digits] if job.is_small else [[digit] for digit in digits]:
            for own in self.once.fold(_ByDigit(job, together, np.min_scalar_type(self.tally[1]))):
                state = job.merge(job.merge(state, deepcopy(state)), own)
        return state


@dataclass
class _ByDigit(Job[list[S]]):
    """Another job's state for the rows whose counts have each of these binary digits."""

    job: Job[S]
    digits: Sequence[int]
    count_type: np.dtype[Any]

    def __post_init__(self) -> None:
        self.least_rows = self.job.least_rows * len(self.digits)

    def start(self) -> list[S]:
        return [self.job.start() for _ in self.digits]

    def chunk_rows(self, table: Table) -> int:
        return max(CHUNK, min(self.job.least_rows, 16 * CHUNK))

    def add(self, state: list[S], chunk: Table) -> None:
        table, counts = counted(chunk)
        counts = counts.astype(self.count_type)
        for own, digit in zip(state, self.digits, strict=True):
            self.job.add_all(own, table[np.flatnonzero(counts & (1 << digit) != 0)])

    def merge(self, state: list[S], later: list[S]) -> list[S]:
        return list(map(self.job.merge, state, later))


def _is_whole(counts: Column) -> bool:
    return counts.mask is None and counts.values.dtype.kind in "iu"


def counted(table: Table) -> tuple[Table, Array]:
    """Without its counts, and those. A row that has none stands for one that has no y."""
    assert table.counts is not None
    if _is_whole(table.counts):
        return replace(table, counts=None), table.counts.values[:].astype(np.int64, copy=False)
    counts, ys = table.counts.floats(), table.ys
    if (missing := np.isnan(counts)).any():
        ys = [replace(y, mask=missing if y.mask is None else y.mask | missing) for y in ys]
    return replace(table, ys=ys, counts=None), np.where(missing, 1, counts).astype(np.int64)


def _copies(table: Table) -> Iterator[Table]:
    table, counts = counted(table)
    ends = np.append(0, counts.cumsum())
    for start in range(0, ends[-1], CHUNK):
        yield table[np.arange(len(counts)).repeat(np.diff(ends.clip(start, start + CHUNK)))]
