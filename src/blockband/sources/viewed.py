"""Another source's rows, with each chunk changed on its way to a pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from blockband.inputs.table import Table
from blockband.sources.memory import InMemory
from blockband.sources.source import Job, S, Source

View: TypeAlias = Callable[[Table], Table]  # it must pickle, for Dask


def viewed(source: Source, view: View) -> Source:
    if (table := source.whole()) is not None:
        return InMemory(view(table), source.threads)
    return _Viewed(source, view, source.threads, source.order_matters)


@dataclass(slots=True)
class _Viewed:
    source: Source
    view: View
    threads: int
    order_matters: bool
    x_alone_is_cheaper: bool = False  # a view may need any column

    def __len__(self) -> int:
        return len(self.source)

    def head(self) -> Table:
        return self.view(self.source.head())

    def whole(self) -> None:
        return None

    def sample(self, size: int) -> Table:
        return self.view(self.source.sample(size))

    def fold(self, job: Job[S]) -> S:
        return self.source.fold(_Through(job, self.view))


@dataclass
class _Through(Job[S]):
    job: Job[S]
    view: View

    def __post_init__(self) -> None:
        self.least_rows, self.exact = self.job.least_rows, self.job.exact

    def start(self) -> S:
        return self.job.start()

    def add(self, state: S, chunk: Table) -> None:
        self.job.add_all(state, self.view(chunk))

    def merge(self, state: S, later: S) -> S:
        return self.job.merge(state, later)
