"""The wanted columns of Parquet and Arrow files, in one type each and as pandas meant them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from blockband.inputs.labels import as_labels
from blockband.inputs.names import match_name
from blockband.inputs.selection import Role, Selection
from blockband.inputs.table import Table
from blockband.readers.folders import folder_texts, folder_values
from blockband.readers.no_pandas import allow_pandas
from blockband.readers.parts import wanted

_IF_UNLIKE = "save the files with one type for it, or summarize them apart"


class TypedFile(Protocol):
    path: Path
    schema: Any

    @property
    def rows(self) -> int: ...

    def is_all_null(self, name: str) -> bool:
        """Whether it is known, without a read, that a column has no value."""


class TypedColumns:
    """Besides the stored ones there are those of folders' names, and a pandas RangeIndex."""

    def __init__(self, files: Sequence[TypedFile], selection: Selection) -> None:
        self._files = files
        self._pandas = [_PandasNotes(file) for file in files]
        self._stored = [set(file.schema.names) for file in files]
        folders = folder_texts([file.path for file in files])
        own = (
            [*f.schema.names, *notes.ranges] for f, notes in zip(files, self._pandas, strict=True)
        )
        names = list(dict.fromkeys([*(name for found in own for name in found), *folders]))
        self._selection = selection = selection.mapped(lambda _, n: names[match_name(n, names)])
        numeric = {selection.x[1], selection.weights, *(name for _, name in selection.ys)}
        self._folders = {
            name: folder_values(name, folders[name], name in numeric)
            for name in selection.names()
            if name in folders and not all(name in stored for stored in self._stored)
        }
        self._types = {name: self._common_type(name) for name in selection.names()}
        self._pandas_types = {name: self._pandas_type(name) for name in selection.names()}

    def stored(self, file: int, x_only: bool) -> list[str]:
        """The names to read from a file."""
        return [
            name for name in wanted(self._selection, x_only).names() if name in self._stored[file]
        ]

    def no_rows(self) -> Table:
        return self._table({name: _no_values(own) for name, own in self._types.items()}, False)

    def table(self, file: int, batch: Any, first_row: int, x_only: bool) -> Table:
        columns = {}
        for name in wanted(self._selection, x_only).names():
            if name in self._stored[file]:
                values = batch[name]
            elif span := self._pandas[file].ranges.get(name):
                rows = np.arange(first_row, first_row + len(batch))
                values = pa.array(span.start + span.step * rows)
            else:
                values = pa.repeat(self._folders[name][file], len(batch))
            _refuse_infinite_times(values, name, self._files[file].path)
            columns[name] = self._cast(values, name, file)
        return self._table(columns, x_only)

    def _table(self, columns: dict[str, Any], x_only: bool) -> Table:
        def meant(role: Role, name: str) -> Any:
            kind = self._pandas_types[name]
            if kind.startswith("period"):
                return _periods(columns[name], kind, name)
            is_category = kind == "categorical" and role == "control"
            return as_labels(columns[name], name) if is_category else name

        return wanted(self._selection, x_only).mapped(meant).table(columns)

    def _own_type(self, file: int, name: str) -> Any:
        if name in self._stored[file]:
            schema = self._files[file].schema
            kind = schema.field(match_name(name, schema.names)).type
            return pa.int64() if self._pandas[file].type_of(name).startswith("period") else kind
        if name in self._pandas[file].ranges:
            return pa.int64()
        if name in self._folders:
            return self._folders[name].type
        raise ValueError(f"{self._files[file].path} has no column {name!r}, though other files do")

    def _common_type(self, name: str) -> Any:
        types = [self._own_type(file, name) for file in range(len(self._files))]
        if len(set(types)) == 1:
            return pa.float64() if pa.types.is_null(types[0]) else types[0]
        holders = {
            kind: file.path
            for kind, file in zip(types, self._files, strict=True)
            if not (name in file.schema.names and file.is_all_null(name))
        }
        zone = next((kind.tz for kind in holders if getattr(kind, "tz", None)), None)
        schemas = [pa.schema({name: _comparable(kind, zone)}) for kind in holders or [pa.float64()]]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except (pa.ArrowTypeError, pa.ArrowInvalid):
            listed = " and ".join(f"{kind} in {path}" for kind, path in holders.items())
            raise ValueError(f"column {name!r} is {listed}; {_IF_UNLIKE}") from None

    def _pandas_type(self, name: str) -> str:
        kinds = {notes.type_of(name) for notes in self._pandas}
        if len(kinds) > 1 and any(kind.startswith("period") for kind in kinds):
            raise ValueError(f"column {name!r} holds periods in only some files, or unlike ones")
        return max(kinds)

    def _cast(self, values: Any, name: str, file: int) -> Any:
        kind = self._types[name]
        if values.type == kind:
            return values
        if values.null_count == len(values):
            return pa.nulls(len(values), kind)
        if pa.types.is_dictionary(values.type):
            values = values.dictionary.cast(_comparable(values.type, None)).take(values.indices)
        try:
            # Integers may round as they become floats, but nothing may wrap.
            return values.cast(kind, safe=not pa.types.is_floating(kind))
        except pa.ArrowInvalid:
            raise ValueError(
                f"column {name!r} of {self._files[file].path} has values beyond the range of "
                f"{kind}, which other files need; {_IF_UNLIKE}"
            ) from None


def _refuse_infinite_times(values: Any, name: str, path: Path) -> None:
    """DuckDB stores them as the greatest integer and its negative."""
    if not (pa.types.is_timestamp(values.type) or pa.types.is_date32(values.type)):
        return
    bits = values.type.bit_width
    ticks = values.view(pa.int64() if bits == 64 else pa.int32()).drop_null().to_numpy()
    if max(int(ticks.max(initial=0)), -int(ticks.min(initial=0))) == 2 ** (bits - 1) - 1:
        raise ValueError(
            f"column {name!r} of {path} holds an infinite time; drop those rows, or make it null"
        )


def _no_values(kind: Any) -> Any:
    """Text is given its plainest type, since PyArrow 18 cannot encode an empty array of others."""
    return pa.nulls(0, pa.string() if _comparable(kind, None) == pa.large_string() else kind)


def _comparable(kind: Any, zone: str | None) -> Any:
    """A type that holds the same values, without the differences that Arrow will not bridge."""
    if pa.types.is_dictionary(kind):
        return _comparable(kind.value_type, zone)
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_date(kind):
        return pa.timestamp("s")
    return pa.timestamp(kind.unit, zone or kind.tz) if getattr(kind, "tz", None) else kind


class _PandasNotes:
    """What pandas recorded in a file about columns that Arrow has no type for."""

    def __init__(self, file: TypedFile) -> None:
        notes = file.schema.pandas_metadata or {}
        self._columns = {column.get("field_name"): column for column in notes.get("columns", ())}
        ranges = {
            index["name"]: range(index["start"], index["stop"], index["step"])
            for index in notes.get("index_columns", ())
            if isinstance(index, dict) and isinstance(index.get("name"), str)
        }
        # A tool that filters or splits the rows may have passed the note on unchanged.
        self.ranges = {name: own for name, own in ranges.items() if len(own) == file.rows}

    def type_of(self, name: str) -> str:
        """Such as "period[M]" or "categorical"; empty where Arrow's own type says all."""
        column = self._columns.get(name, {})
        if str(column.get("numpy_type")).startswith("period["):
            return str(column["numpy_type"])
        return "categorical" if column.get("pandas_type") == "categorical" else ""


def _periods(ordinals: Any, kind: str, name: str) -> Any:
    allow_pandas()
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise ValueError(f"column {name!r} holds periods of pandas; install pandas") from None
    numbers = np.asarray(ordinals.fill_null(np.iinfo(np.int64).min))  # which is NaT
    return pd.Series(pd.arrays.PeriodArray(numbers, dtype=kind), name=name)
