"""Parquet files as row groups, of which only the needed columns are read."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from blockband.inputs.column import changed_error
from blockband.inputs.names import match_name
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table
from blockband.readers.paths import Part

_BATCH = 1 << 17
_BUFFER = 1 << 20  # bytes of a column read at a time, so that a huge row group is never held


def parquet_parts(paths: list[Path], selection: Selection) -> list[Part]:
    files = [
        _File(path, constants)
        for path, constants in zip(paths, _folder_columns(paths), strict=True)
    ]
    schemas = [file.schema for file in files]
    names = list(dict.fromkeys(name for schema in schemas for name in schema.names))
    selection = selection.mapped(lambda _, name: names[match_name(name, names)])
    for file in files:
        if lacking := set(selection.names()).difference(file.schema.names):
            raise ValueError(f"{file.path} has no column {min(lacking)!r}, though other files do")
    needed = [pa.schema([schema.field(name) for name in selection.names()]) for schema in schemas]
    if any(schema != needed[0] for schema in needed):
        needed = [pa.schema(map(_decoded, schema)) for schema in needed]
    schema = pa.unify_schemas(needed, promote_options="permissive")
    parts = [
        Part(rows, partial(file.read, group, selection, schema))
        for file in files
        for group in range(file.metadata.num_row_groups)
        if (rows := file.metadata.row_group(group).num_rows)
    ]
    return parts or [Part(0, lambda _: [selection.table(schema.empty_table())])]


def _decoded(field: Any) -> Any:
    return field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field


def _folder_columns(paths: list[Path]) -> list[dict[str, Any]]:
    """For each file, the columns that folders such as year=2024 stand for, as Arrow scalars."""
    found = [dict(n.split("=", 1) for n in path.parent.parts if "=" in n) for path in paths]
    constants: list[dict[str, Any]] = [{} for _ in paths]
    for name in set.intersection(*map(set, found)):
        texts = [
            None if f[name] == "__HIVE_DEFAULT_PARTITION__" else unquote(f[name]) for f in found
        ]
        whole = all(text is None or re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in texts)
        values = pa.array(texts, pa.string()).cast(pa.int64() if whole else pa.string())
        for own, value in zip(constants, values, strict=True):
            own[name] = value
    return constants


class _File:
    def __init__(self, path: Path, constants: dict[str, Any]) -> None:
        self.path = path
        self._stamp = _stamp(path)
        try:
            self.metadata = pq.read_metadata(path)
        except pa.ArrowInvalid as error:
            raise ValueError(f"cannot read {path}: {error}") from None
        stored = self.metadata.schema.to_arrow_schema()
        self._constants = {
            name: value for name, value in constants.items() if name not in stored.names
        }
        self.schema = pa.schema([*stored, *((name, v.type) for name, v in self._constants.items())])

    def read(self, group: int, selection: Selection, schema: Any, x_only: bool) -> Iterator[Table]:
        if _stamp(self.path) != self._stamp:
            raise changed_error()
        selection = Selection(selection.x, by=selection.by) if x_only else selection
        stored = [name for name in selection.names() if name not in self._constants]
        options = {"metadata": self.metadata, "buffer_size": _BUFFER, "pre_buffer": False}
        with pq.ParquetFile(self.path, **options) as file:
            for batch in file.iter_batches(_BATCH, [group], stored, use_threads=False):
                columns = {}
                for name in selection.names():
                    column = (
                        batch[name]
                        if name in stored
                        else pa.repeat(self._constants[name], len(batch))
                    )
                    wanted = schema.field(name).type
                    columns[name] = (
                        column if column.type == wanted else column.cast(wanted, safe=False)
                    )
                yield selection.table(columns)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
