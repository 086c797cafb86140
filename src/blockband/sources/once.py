"""The source for rows that can be read only once. They are kept in a spool for the passes."""

from collections.abc import Iterable, Sequence
from typing import Any

from blockband.inputs.lazy_tables import LazyTable
from blockband.inputs.names import require_column
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table
from blockband.readers.parts import spooled
from blockband.readers.spool import Spool
from blockband.sources.files import source_of_parts
from blockband.sources.source import Source


def on_lazy_table(selection: Selection, lazy: LazyTable, threads: int) -> Source:
    tables = map(selection.table, _read(lazy, selection.names()))
    return on_tables(tables, selection, threads, of_one_type=True)


def on_tables(
    tables: Iterable[Table], selection: Selection, threads: int, of_one_type: bool
) -> Source:
    """From one table or more, whose memory nobody will change."""
    spool = Spool()
    parts = [spooled(table, spool) for table in tables]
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
