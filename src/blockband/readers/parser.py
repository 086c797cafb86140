"""Parsing one piece of whole lines into a Table."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.csv

from blockband.core.errors import Advice, AdvisedError, value_error
from blockband.inputs.column import Column
from blockband.inputs.labels import as_labels
from blockband.inputs.names import match_name
from blockband.inputs.selection import Role, Selection
from blockband.inputs.table import Table
from blockband.inputs.values import as_column
from blockband.readers.dates import as_times, looks_like_times
from blockband.readers.dialect import Header, TextOptions
from blockband.readers.entries import (
    IF_MISSING,
    MISSING,
    NOT_A_NUMBER,
    Ambiguous,
    BadEntry,
    Conventions,
    as_label_texts,
    as_numbers,
    share_of_numbers,
    tidied,
    without_numbers,
)

_FOR_X = Advice(
    f"{IF_MISSING.in_python}; for times give date_format=, for labels by=",
    f"{IF_MISSING.in_command}; for times give --date-format, for labels --by",
)


@dataclass(frozen=True)
class Piece:
    text: bytes | bytearray
    line: int  # the number of its first line in the file


class Undecided(AdvisedError):
    """A piece that may yet be read, once later ones have shown the file's conventions."""


Wanted = tuple[Role, int]  # what a column is wanted as, and its place in the line


class PieceParser:
    """Reads each piece in the quickest of three ways that works.

    Arrow converts plain numbers itself. Failing that it splits the entries, whose spelling is then
    looked at. Failing that Python splits them, which allows untidy lines and can name a bad one.
    """

    def __init__(self, header: Header, selection: Selection, options: TextOptions) -> None:
        self._header = header
        self._options = options
        self._selection = selection.mapped(lambda _, name: match_name(name, header.names))
        self._wanted: dict[Wanted, Any] = {}  # each one's Arrow type, once some value has shown it
        self._selection.mapped(lambda *wanted: self._wanted.setdefault(wanted))
        self._places = sorted({place for _, place in self._wanted})
        self._conventions = Conventions(options.decimal, options.dayfirst)
        self._named = max(place for place, name in enumerate(header.names) if name) + 1
        self._width = len(header.names)  # beyond the named entries, lines may have empty ones

    def parse(self, piece: Piece) -> Table:
        for numbers in self._arrow_tries(piece.text):
            with suppress(pa.ArrowInvalid, BadEntry):
                entries = self._split_by_arrow(piece, numbers)
                table = self._table(entries, numbers)
                if not self._may_hide_blank_rows(piece, table):
                    return table
        lines, entries = self._split_by_python(piece)
        try:
            return self._table(entries, {})
        except BadEntry as bad:
            fault = f"line {lines[bad.index]}: {bad.fault}"
            if isinstance(bad, Ambiguous) and bad.advice:
                raise Undecided(fault, bad.advice) from None
            raise value_error(fault, bad.advice) from None

    def _arrow_tries(self, text: bytes | bytearray) -> list[dict[int, Any]]:
        """Which columns to let Arrow convert at each try; no try where it would misread."""
        sep = self._header.sep.encode()
        numbers = self._plain_numbers()
        if (b'"' in text and sep + b' "' in text) or (
            sep == b" " and re.search(rb"(?m)(^| ) ", text)
        ):
            return []
        hexadecimal = pa.int64() in numbers.values() and any(
            letter in text and b"0" + letter in text for letter in (b"x", b"X")
        )
        return [numbers, {}] if numbers and not hexadecimal else [{}]

    def _plain_numbers(self) -> dict[int, Any]:
        """The columns that Arrow may convert, by place."""
        plain = [pa.int64(), pa.float64()][: 1 + ("decimal" in self._conventions.known)]
        kinds = {place: kind for (_, place), kind in self._wanted.items() if kind in plain}
        for (_, place), kind in self._wanted.items():
            if kinds.get(place) != kind:
                kinds.pop(place, None)
        return kinds

    def _may_hide_blank_rows(self, piece: Piece, table: Table) -> bool:
        separators = self._header.sep.encode() * max(self._width - 1, 1)
        return bool(table.x.missing().any()) and (
            piece.text.startswith(separators) or b"\n" + separators in piece.text
        )

    def _split_by_arrow(self, piece: Piece, numbers: dict[int, Any]) -> dict[int, Any]:
        width = self._width
        types = {place: numbers.get(place, pa.string()) for place in self._places}
        types |= dict.fromkeys(range(self._named, width), pa.null())
        table = pyarrow.csv.read_csv(
            pa.py_buffer(piece.text),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(piece.text) + 1,
                column_names=[*map(str, range(width))],
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._header.sep, newlines_in_values=b'"' in piece.text
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=[*map(str, types)],
                column_types={str(place): kind for place, kind in types.items()},
                null_values=[*MISSING, *self._options.na_values],
                decimal_point=self._conventions.known.get("decimal", "."),
            ),
        )
        return {place: table[str(place)].combine_chunks() for place in self._places}

    def _split_by_python(self, piece: Piece) -> tuple[list[int], dict[int, Any]]:
        lines, rows = [], []
        for line, entries in self._records(piece):
            if len(entries) < self._named or any(entries[self._named :]):
                raise ValueError(
                    f"line {line} has {len(entries)} cells, but the header has {self._named}"
                )
            lines.append(line)
            rows.append([entries[place] for place in self._places])
            self._width = len(entries)
        columns = (
            pa.array([row[j] for row in rows], pa.string()) for j in range(len(self._places))
        )
        return lines, dict(zip(self._places, columns, strict=True))

    def _records(self, piece: Piece) -> Iterator[tuple[int, list[str]]]:
        """Rows and their line numbers, without blank ones and repeats of the header."""
        text = io.StringIO(piece.text.decode(), newline="")
        sep = self._header.sep
        reader = csv.reader(text, delimiter=sep, skipinitialspace=True)
        line = piece.line
        try:
            for record in reader:
                entries = [wanted.strip() for wanted in record]
                if any(entries) and entries != self._header.names:
                    yield line, entries
                line = piece.line + reader.line_num
        except csv.Error as error:
            raise ValueError(f"line {line}: {error}") from None

    def _table(self, entries: dict[int, Any], numbers: dict[int, Any]) -> Table:
        columns = {}
        for wanted in self._wanted:
            with suppress(Ambiguous):  # until the other columns have had their say
                columns[wanted] = self._column(wanted, entries[wanted[1]], wanted[1] in numbers)
        for wanted in [wanted for wanted in self._wanted if wanted not in columns]:
            columns[wanted] = self._column(wanted, entries[wanted[1]], False)
        return self._selection.mapped(lambda *wanted: columns[wanted]).table()

    def _column(self, wanted: Wanted, values: Any, converted: bool) -> Column:
        name = self._header.names[wanted[1]]
        try:
            values = values if converted else self._converted(wanted, values)
        except BadEntry as bad:
            if wanted[0] == "x" and bad.fault == NOT_A_NUMBER:
                bad.advice = _FOR_X
            bad.fault = f"{values[bad.index].as_py().strip()[:60]!r} in column {name!r} {bad.fault}"
            raise
        if values.type == pa.string():
            return as_labels(values, name)
        values = without_numbers(values, self._options.na_values, self._conventions)
        return as_column(values, name, times=True)

    def _converted(self, wanted: Wanted, texts: Any) -> Any:
        role = wanted[0]
        missing = [*MISSING, *self._options.na_values]
        labels = as_label_texts(texts, missing) if role in ("label", "control") else None
        if role == "label" or self._wanted[wanted] == pa.string():
            return labels
        values = tidied(texts, [*missing, "None"], any_case=True)
        known = self._wanted[wanted]
        if values.null_count == len(values):
            return values.cast(pa.float64())
        if known is None and role == "control" and share_of_numbers(values) < 0.5:
            values = labels
        elif role == "x" and self._holds_times(known, values):
            values = as_times(values, self._conventions, self._options.date_format)
        else:
            values = as_numbers(values, self._conventions, self._header.sep != ";")
        if known != pa.float64():
            self._wanted[wanted] = values.type
        return values

    def _holds_times(self, known: Any, values: Any) -> bool:
        if known is not None:
            return bool(pa.types.is_timestamp(known))
        return self._options.date_format is not None or looks_like_times(values)
