"""The engine for a caller's own iterator of chunks."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from blockband.engines.memory import InMemory
from blockband.engines.source import Job, S
from blockband.engines.stream import Stream, Witness, digest_of, run_over
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table, stack

_SMALL_CHUNK = 1 << 16  # rows; shorter chunks are joined, so that each pass costs few calls
_MOST_JOINED = 1 << 21


class Chunks(Stream):
    """Reads on the caller's thread, and is done with each chunk before it asks for the next.

    So the iterator may use a thread-bound connection, or fill one buffer again and again.
    """

    def __init__(
        self, read: Callable[[], Iterable[Any]], selection: Selection, threads: int
    ) -> None:
        if not callable(read):
            raise TypeError(
                "read must be a function that returns a fresh iterator of chunks, since the "
                "data are read more than once; for a single pass, add summaries on fixed edges"
            )
        selection.names()
        self._read, self._selection, self._threads = read, selection, threads
        self._witness, self._passes = Witness(), 0

    def _fold(self, job: Job[S], model: Table | None) -> S:
        def run(table: Table) -> S:
            if model is None or not len(table):
                return run_over(job, [table], table.first_row, model)
            return InMemory(table.like(model), self._threads).fold(job)

        least = min(max(_SMALL_CHUNK, job.least_rows), _MOST_JOINED)
        return reduce(job.merge, map(run, _joined(self._tables(), least)))

    def _tables(self) -> Iterator[Table]:
        rows = digest = 0
        table = None
        for chunk in self._read():
            table = self._selection.table(chunk)
            table.first_row, digest = rows, digest + digest_of(table, rows, self.order_matters)
            rows += len(table)
            yield table
        if table is None:
            again = "on a second pass; it must return a fresh iterator each time it is called"
            raise ValueError(f"read() gave no chunks {again if self._passes else 'at all'}")
        self._passes += 1
        self._witness.check(rows, digest)


def _joined(tables: Iterable[Table], least: int) -> Iterator[Table]:
    waiting: list[Table] = []
    rows = 0
    for table in tables:
        rows += len(table)
        if rows < least:
            waiting.append(table.mapped(lambda column: column.copy()))
        else:
            yield stack([*waiting, table]) if waiting else table
            waiting, rows = [], 0
    if waiting:
        yield stack(waiting)
