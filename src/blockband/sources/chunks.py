"""The source for a caller's own iterator of chunks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any

from blockband.core.lazy import cached_property
from blockband.inputs.column import Column
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table, stack
from blockband.sources.memory import InMemory
from blockband.sources.source import Job, S
from blockband.sources.stream import Stream, Survey, Witness, digest_of, in_sequence

MOST_HELD = 1 << 22  # values
_SMALL_CHUNK = 1 << 16  # rows; shorter chunks are joined, so that each pass costs few calls
_CHUNK_COST = 64  # rows that take as much memory as a chunk's own objects
_MOST_JOINED = 1 << 21
_ONE_PASS_ROWS = 1 << 19  # that repay a result of their own


class Chunks(Stream):
    """Reads on the caller's thread, and is done with each chunk before it asks for the next.

    So the iterator may use a thread-bound connection, or fill one buffer again and again.
    """

    def __init__(
        self, read: Callable[[], Iterable[Any]], selection: Selection, threads: int
    ) -> None:
        selection.names()
        self._read = read
        self._selection = selection
        self.threads = threads
        self._witness = Witness()
        self._passes = 0
        self._is_whole = False

    @cached_property
    def _survey(self) -> tuple[list[int], Table]:
        tables = self._tables()
        room = MOST_HELD
        held: list[Table] = []
        for table in tables:
            if (room := room - max(len(table), _CHUNK_COST) * len(table.columns())) < 0:
                surveyed = self._fold_over(Survey(), None, chain(held, [table], tables))
                return surveyed.lengths, stack(surveyed.samples)
            held.append(table.mapped(Column.copy))
        # These are all the rows. They are read again all the same, so that a source which would
        # fail once it has grown fails now.
        deque(self._tables(), maxlen=0)
        self._is_whole = True
        return [sum(map(len, held))], stack(held, copy=False)

    def whole(self) -> Table | None:
        head = self.head()
        return head if self._is_whole else None

    def _fold(self, job: Job[S], model: Table | None) -> S:
        if model is not None and self._is_whole:
            return InMemory(model, self.threads).fold(job)
        return self._fold_over(job, model, self._tables())

    def _fold_over(self, job: Job[S], model: Table | None, tables: Iterable[Table]) -> S:
        def run(table: Table) -> S:
            if model is None or not len(table):
                return job.run(in_sequence([table], table.first_row, model))
            return InMemory(table.like(model), self.threads).fold(job)

        least = min(max(_SMALL_CHUNK, job.least_rows), _MOST_JOINED)
        return reduce(job.merge, map(run, _joined(tables, least)))

    def _tables(self) -> Iterator[Table]:
        """One pass."""
        rows = digest = 0
        table = None
        for given in map(self._selection.table, self._read()):
            # Pieces are joined and nulls filled once, for both the digest and the job.
            table = given.mapped(lambda column: replace(column, values=column.values[:]))
            digest = digest + digest_of(table, rows, self.order_matters)
            table.first_row = rows
            rows += len(table)
            yield table
        if table is None:
            again = "on a second pass; it must return a fresh iterator each time it is called"
            raise ValueError(f"read() gave no chunks {again if self._passes else 'at all'}")
        self._passes += 1
        self._witness.check(rows, digest)


def tables_in(chunks: Iterable[Any], selection: Selection) -> Iterator[Table]:
    """An iterator's only pass. Each table is valid until the next is asked for."""
    selection.names()
    tables = _joined(map(selection.table, chunks), _ONE_PASS_ROWS)
    if (first := next(tables, None)) is None:
        raise ValueError("the iterator gave no chunks; it may have been used up already")
    return in_sequence(chain([first], tables), 0, None)


def _joined(tables: Iterable[Table], least: int) -> Iterator[Table]:
    waiting: list[Table] = []
    rows = 0
    for table in tables:
        rows += len(table)
        if rows < least:
            waiting.append(table.mapped(Column.copy))
        else:
            yield stack([*waiting, table]) if waiting else table
            waiting = []
            rows = 0
    if waiting:
        yield stack(waiting)
