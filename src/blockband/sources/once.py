"""The source for rows that can be read only once. They are kept in a spool for the passes."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from blockband.inputs.lazy_tables import LazyTable
from blockband.inputs.names import require_column
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table, stack
from blockband.readers.parts import spooled
from blockband.readers.spool import Spool
from blockband.sources.files import rows_to_hold, source_of_parts
from blockband.sources.memory import InMemory
from blockband.sources.source import Source


def on_lazy_table(selection: Selection, lazy: LazyTable, threads: int) -> Source:
    tables = map(selection.table, _read(lazy, selection.names()))
    return on_tables(tables, selection, threads, of_one_type=True, compact=lazy.is_compact)


def on_tables(
    tables: Iterable[Table], selection: Selection, threads: int, of_one_type: bool, compact: bool
) -> Source:
    """From one table or more, whose memory nobody will change.

    If they are `compact`, and so keep no other memory alive, few enough are never spooled.
    """
    tables, room = iter(tables), rows_to_hold(selection)
    held: deque[Table] = deque()
    for table in tables if compact else ():
        held.append(table)
        if (room := room - len(table)) < 0:
            break
    if compact and room >= 0:
        return InMemory(stack([own for own in held if len(own)] or [held[0]], copy=False), threads)
    spool = Spool()
    parts = [spooled(held.popleft(), spool) for _ in range(len(held))]
    parts += [spooled(table, spool) for table in tables]
    filled = [part for part in parts if part.rows]
    return source_of_parts(filled or parts[:1], selection, threads, of_one_type)


def replayed(lazy: LazyTable, names: Sequence[str]) -> LazyTable:
    """These columns, read once, for a call that makes several sources of them."""
    spool = Spool()
    loaders = [spool.keep(_compact(batch)) for batch in _read(lazy, list(names))]
    return LazyTable(list(names), lambda _: (load() for load in loaders))


def _read(lazy: LazyTable, names: list[str]) -> Iterable[Any]:
    for name in names:
        require_column(name, lazy.names)
    return lazy.read(names)


def _compact(batch: Any) -> Any:
    """A slice of an Arrow array would be pickled with all that it was cut from."""
    if not hasattr(batch, "column_names"):
        return batch
    import pyarrow as pa

    columns = ([pa.concat_arrays([chunk]) for chunk in column.chunks] for column in batch.columns)
    return pa.table(list(map(pa.chunked_array, columns, batch.schema.types)), schema=batch.schema)
