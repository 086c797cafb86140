"""Sources that show another's rows changed, or repeated by their counts."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from blockband.inputs.table import Table
from blockband.kernels.arrays import Array
from blockband.sources.memory import InMemory
from blockband.sources.source import CHUNK, Job, S, Source

MOST_COUNTED = 10**11  # rows that the counts may add up to
MOST_SPELLED_OUT = 10**9  # and for a pass that must see each of them

Change = Callable[[Table], Table]


def viewed(source: Source, change: Change) -> Source:
    """With other columns for the same rows."""
    if isinstance(source, Repeated):
        return Repeated(viewed(source.once, change), source.tally)
    if source.whole() is None:
        return _Viewed(source, change)
    return InMemory(change(source.head()), source.threads)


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
        self.once, self._change, self._head = source, change, change(source.head())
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
        counts = np.nan_to_num(chunk.counts.floats(), nan=1)
        wrong = (counts < 0) | (counts != np.floor(counts))
        remedy = "counts are whole numbers ≥ 0, and others can be given as weights"
        chunk.forbid(wrong, chunk.counts, "is not a count", remedy)
        self.merge(state, [int(min(counts.sum(), 1e300)), int(counts.max(initial=0))])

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

    A job that only adds up takes one pass for each binary digit of the counts, and doubles its
    state between them. Any other sees every copy.
    """

    def __init__(self, source: Source, tally: list[int]) -> None:
        super().__init__(source, lambda table: _counted(table)[0])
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
        for digit in reversed(range(self.tally[1].bit_length())):
            state = job.merge(state, deepcopy(state))
            state = job.merge(state, self.once.fold(_Through(job, partial(_with_digit, digit))))
        return state


def _counted(table: Table) -> tuple[Table, Array]:
    """Without its counts, and those. A row that has none stands for one that has no y."""
    assert table.counts is not None
    counts, ys = table.counts.floats(), table.ys
    if (missing := np.isnan(counts)).any():
        ys = [replace(y, mask=missing if y.mask is None else y.mask | missing) for y in ys]
    return replace(table, ys=ys, counts=None), np.where(missing, 1, counts).astype(np.int64)


def _with_digit(digit: int, table: Table) -> list[Table]:
    table, counts = _counted(table)
    return [table[(counts >> digit & 1).nonzero()[0]]]


def _copies(table: Table) -> Iterator[Table]:
    table, counts = _counted(table)
    ends = np.append(0, counts.cumsum())
    for start in range(0, ends[-1], CHUNK):
        yield table[np.arange(len(counts)).repeat(np.diff(ends.clip(start, start + CHUNK)))]
