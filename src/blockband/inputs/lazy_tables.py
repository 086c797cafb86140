"""Queries and Arrow streams, whose rows come in batches and perhaps only once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from weakref import WeakSet

BATCH = 1 << 18  # rows
_USED_UP: WeakSet[Any] = WeakSet()  # readers, which would now pass for empty ones


@dataclass(frozen=True)
class LazyTable:
    names: list[str]
    read: Callable[[list[str]], Iterable[Any]]  # runs the query; gives one dataframe or more
    is_compact: bool = False  # whether those keep no memory alive but that of the wanted columns


def is_lazy(data: Any) -> bool:
    return _opener(data.__class__) is not None


def as_lazy(data: Any) -> LazyTable:
    """No row is read yet."""
    opener = _opener(data.__class__)
    assert opener is not None
    return opener(data)


@lru_cache(maxsize=64)
def _opener(kind: type) -> Callable[[Any], LazyTable] | None:
    """Found without importing any of the libraries."""
    for base in kind.__mro__:
        if opener := _OPENERS.get((base.__module__.partition(".")[0].lstrip("_"), base.__name__)):
            return opener
    in_memory = hasattr(kind, "shape") or hasattr(kind, "null_count") or issubclass(kind, Mapping)
    return _from_stream if hasattr(kind, "__arrow_c_stream__") and not in_memory else None


def _from_polars(query: Any) -> LazyTable:
    if not hasattr(query, "collect_batches"):
        raise TypeError(
            "this Polars cannot give a query's rows in batches; upgrade it, or collect()"
        )

    def read(names: list[str]) -> Iterator[Any]:
        import polars as pl

        # By position, since Polars would take a name such as "*" or "^a$" for a pattern.
        chosen = query.select(pl.nth([known.index(name) for name in names]))
        batches = iter(chosen.collect_batches(chunk_size=BATCH))
        yield next(batches, pl.DataFrame(schema=chosen.collect_schema()))
        yield from batches

    known = query.collect_schema().names()
    return LazyTable(known, read, is_compact=True)


def _from_duckdb(relation: Any) -> LazyTable:
    def read(names: list[str]) -> Iterator[Any]:
        quoted = ('"' + name.replace('"', '""') + '"' for name in names)
        reader = _reader_of(relation.project(", ".join(quoted)))
        return map(_with_ordered_enums, _batches(reader, names))

    return LazyTable(relation.columns, read, is_compact=True)


def _with_ordered_enums(table: Any) -> Any:
    """DuckDB gives an ENUM's values in their order, but does not mark that as meant."""
    import pyarrow as pa

    for place, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type):
            ordered = pa.dictionary(column.type.index_type, column.type.value_type, ordered=True)
            table = table.set_column(place, table.column_names[place], column.cast(ordered))
    return table


def _from_dataset(dataset: Any) -> LazyTable:
    import pyarrow.dataset as ds

    is_parquet = isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat)

    def read(names: list[str]) -> Iterator[Any]:
        # By default Arrow reads hundreds of megabytes ahead.
        options = {"batch_size": BATCH, "batch_readahead": 1, "use_threads": False}
        options["fragment_readahead"] = 1
        if is_parquet:
            parquet = dataset.format.default_fragment_scan_options
            if getattr(parquet, "parquet_decryption_config", None) is None:
                options["fragment_scan_options"] = ds.ParquetFragmentScanOptions(pre_buffer=False)
        return _batches(dataset.scanner(columns=names, **options).to_reader(), names)

    return LazyTable(dataset.schema.names, read, is_compact=is_parquet)


def _from_scanner(scanner: Any) -> LazyTable:
    names = scanner.projected_schema.names
    return LazyTable(names, lambda wanted: _batches(scanner.to_reader(), wanted))


def _from_stream(stream: Any) -> LazyTable:
    if (reader := _reader_of(stream)) in _USED_UP:
        raise ValueError("this stream is used up, since an earlier call read it; open a new one")
    return LazyTable(reader.schema.names, partial(_batches, reader))


def _reader_of(stream: Any) -> Any:
    try:
        import pyarrow as pa
    except ModuleNotFoundError:
        hint = "reading an Arrow stream needs PyArrow; install blockband with its [files] extra"
        raise ModuleNotFoundError(hint, name="pyarrow") from None
    is_own = isinstance(stream, pa.RecordBatchReader)  # whose errors then keep their types
    return stream if is_own else pa.RecordBatchReader.from_stream(stream)


def _batches(reader: Any, names: list[str]) -> Iterator[Any]:
    """With short ones joined, since each costs a call in every pass."""
    import pyarrow as pa

    schema = pa.schema(map(reader.schema.field, names))
    waiting: list[Any] = []
    rows = 0
    for batch in reader:
        _USED_UP.add(reader)
        waiting.append(batch.select(names))
        if (rows := rows + len(batch)) >= BATCH // 4:
            yield pa.Table.from_batches(waiting, schema)
            waiting, rows = [], 0
    yield pa.Table.from_batches(waiting, schema) if waiting else schema.empty_table()


_OPENERS: dict[tuple[str, str], Callable[[Any], LazyTable]] = {
    ("blockband", "LazyTable"): lambda table: table,
    ("polars", "LazyFrame"): _from_polars,
    ("duckdb", "DuckDBPyRelation"): _from_duckdb,
    ("pyarrow", "Dataset"): _from_dataset,
    ("pyarrow", "Scanner"): _from_scanner,
}
