"""Feather and Arrow IPC, as files or streams, whose batches are read once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from blockband.readers.parts import Part, Reading, Stamp, unreadable_if
from blockband.readers.paths import File
from blockband.readers.typed import TypedColumns

_PART = 1 << 17  # rows


def read_parts(given: list[File], reading: Reading) -> list[list[Part]]:
    files = [_File(file.source) for file in given]
    columns = TypedColumns(files, reading.selection)
    reading.check(no_rows := columns.no_rows())

    def parts(number: int) -> list[Part]:
        found, first_row = [], 0
        for batch in files[number].batches(columns.stored(number, False)):
            found.append(reading.kept(columns.table(number, batch, first_row, False)))
            first_row += len(batch)
        return found or [reading.kept(no_rows)]

    return reading.each(parts, range(len(files)))


class _File:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = Stamp(path)
        with self._opened(None) as reader:
            self.schema = reader.schema

    @property
    def rows(self) -> int:
        with self._opened([0]) as reader:
            return sum(map(len, _batches_of(reader)))

    def is_all_null(self, name: str) -> bool:
        with self._opened([self.schema.names.index(name)]) as reader:
            return all(batch[name].null_count == len(batch) for batch in _batches_of(reader))

    @contextmanager
    def _opened(self, places: list[int] | None) -> Iterator[Any]:
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=places)
        with (
            unreadable_if(self.path, pa.ArrowException, OSError),
            self._stamp.unchanged(),
            pa.OSFile(str(self.path)) as file,
        ):
            opener = pa.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
            file.seek(0)
            yield opener(file, options=options)

    def batches(self, names: list[str]) -> Iterator[Any]:
        with self._opened(sorted(map(self.schema.names.index, names))) as reader:
            for batch in _batches_of(reader):
                batch.validate(full=True)  # Arrow trusts the offsets in a file
                yield from (batch.slice(start, _PART) for start in range(0, len(batch), _PART))


def _batches_of(reader: Any) -> Iterator[Any]:
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        reader = map(reader.get_batch, range(reader.num_record_batches))
    yield from reader
