"""Parquet files as row groups, of which only the needed columns are read."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from blockband.inputs.names import matches
from blockband.inputs.table import Table
from blockband.readers.footer import metadata_without_wide_integers
from blockband.readers.parts import Part, Reading, Stamp, unreadable_if
from blockband.readers.paths import File
from blockband.readers.typed import TypedColumns

_BATCH = 1 << 17
_BUFFER = 1 << 20  # bytes of a column read at a time, so that a huge row group is never held
_NANOSECONDS_REACH = 2**63 // 1000  # in microseconds


def read_parts(given: list[File], reading: Reading) -> list[list[Part]]:
    files = [_File(file.source, reading.selection.names()) for file in given]
    columns = TypedColumns(files, reading.selection)
    reading.check(no_rows := columns.no_rows())
    nothing = [Part(0, lambda _: [no_rows])]
    return [file.parts(columns, number) or nothing for number, file in enumerate(files)]


class _File:
    def __init__(self, path: Path, wanted: list[Any]) -> None:
        self.path = path
        self._stamp = Stamp(path)
        with unreadable_if(path, pa.ArrowException, OSError):
            self._metadata = _metadata(path)
        self.schema = self._metadata.schema.to_arrow_schema()
        self.rows: int = self._metadata.num_rows
        self._time_unit = "us" if self._has_far_old_times(wanted) else "ns"
        if self._time_unit == "us":
            with self._opened("us") as file:
                self.schema = file.schema_arrow

    def _opened(self, time_unit: str) -> Any:
        return pq.ParquetFile(
            self.path,
            metadata=self._metadata,
            buffer_size=_BUFFER,
            pre_buffer=False,
            coerce_int96_timestamp_unit=time_unit,
        )

    def _has_far_old_times(self, wanted: list[Any]) -> bool:
        """Spark's INT96 times are read as nanoseconds, in which the year 9999 would wrap."""
        old = [own.path for own in self._metadata.schema if own.physical_type == "INT96"]
        names = [old[place] for name in wanted for place in matches(name, old)]
        if not names:
            return False
        with self._opened("us") as file:
            batches = file.iter_batches(_BATCH, columns=names, use_threads=False)
            ticks = (own.cast(pa.int64()).drop_null() for batch in batches for own in batch.columns)
            return any((abs(own.to_numpy()) >= _NANOSECONDS_REACH).any() for own in ticks)

    def _groups(self) -> Iterator[Any]:
        return map(self._metadata.row_group, range(self._metadata.num_row_groups))

    def is_all_null(self, name: str) -> bool:
        chunks = ((g, g.column(j)) for g in self._groups() for j in range(g.num_columns))
        return all(
            chunk.is_stats_set and chunk.statistics.null_count == group.num_rows
            for group, chunk in chunks
            if chunk.path_in_schema == name and group.num_rows
        )

    def parts(self, columns: TypedColumns, number: int) -> list[Part]:
        sizes = [group.num_rows for group in self._groups()]
        return [
            Part(rows, partial(self._read, columns, number, group, end - rows))
            for group, (rows, end) in enumerate(zip(sizes, accumulate(sizes), strict=True))
            if rows
        ]

    def _read(
        self, columns: TypedColumns, number: int, group: int, first_row: int, x_only: bool
    ) -> Iterator[Table]:
        names = columns.stored(number, x_only)
        with self._stamp.unchanged(), self._opened(self._time_unit) as file:
            for batch in file.iter_batches(_BATCH, [group], names, use_threads=False):
                yield columns.table(number, batch, first_row, x_only)
                first_row += len(batch)


def _metadata(path: Path) -> Any:
    try:
        return pq.read_metadata(path)
    except pa.ArrowNotImplementedError:
        return metadata_without_wide_integers(path)
