"""Another source's rows, in groups that a function gives them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from blockband.inputs.column import Column
from blockband.inputs.table import Table
from blockband.sources.memory import InMemory
from blockband.sources.source import Job, S, Source

Grouping = Callable[[Table], Column]


def regrouped(source: Source, grouping: Grouping) -> Source:
    head = _in_groups(source.head(), grouping)
    if source.whole() is None:
        return _Regrouped(source, grouping, head)
    return InMemory(head, source.threads, source.x_alone_is_cheaper, source.order_matters)


def _in_groups(table: Table, grouping: Grouping) -> Table:
    return replace(table, groups=grouping(table))


@dataclass
class _InGroups(Job[S]):
    job: Job[S]
    grouping: Grouping

    def __post_init__(self) -> None:
        self.least_rows, self.exact = self.job.least_rows, self.job.exact

    def start(self) -> S:
        return self.job.start()

    def add(self, state: S, chunk: Table) -> None:
        self.job.add_all(state, _in_groups(chunk, self.grouping))

    def merge(self, state: S, later: S) -> S:
        return self.job.merge(state, later)


class _Regrouped:
    x_alone_is_cheaper = False

    def __init__(self, source: Source, grouping: Grouping, head: Table) -> None:
        self._source, self._grouping, self._head = source, grouping, head
        self.order_matters, self.threads = source.order_matters, source.threads

    def __len__(self) -> int:
        return len(self._source)

    def head(self) -> Table:
        return self._head

    def whole(self) -> None:
        return None

    def sample(self, size: int) -> Table:
        return _in_groups(self._source.sample(size), self._grouping)

    def fold(self, job: Job[S]) -> S:
        return self._source.fold(_InGroups(job, self._grouping))
