"""Parsing one block of whole lines into a Table."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.csv

from blockband.inputs.column import Column
from blockband.inputs.files.cells import (
    MISSING,
    NOT_A_NUMBER,
    Ambiguous,
    BadCell,
    Conventions,
    as_label_texts,
    as_numbers,
    share_of_numbers,
    tidied,
    without_numbers,
)
from blockband.inputs.files.dates import as_times, looks_like_times
from blockband.inputs.files.dialect import Header, TextOptions
from blockband.inputs.labels import as_labels
from blockband.inputs.names import match_name
from blockband.inputs.selection import Role, Selection
from blockband.inputs.table import Table
from blockband.inputs.values import as_column


@dataclass(frozen=True)
class Block:
    text: bytes | bytearray
    line: int  # the number of its first line in the file


class Undecided(ValueError):
    """A block that may yet be read, once later ones have shown the file's conventions."""


Cell = tuple[Role, int]  # what a column is wanted as, and its place in the line


class BlockParser:
    """Reads each block in the quickest of three ways that works.

    Arrow converts plain numbers itself. Failing that it splits the cells, whose spelling is then
    looked at. Failing that Python splits them, which allows untidy lines and can name a bad one.
    """

    def __init__(self, header: Header, selection: Selection, options: TextOptions) -> None:
        self._header, self._options = header, options
        self._selection = selection.mapped(lambda _, name: match_name(name, header.names))
        self._wanted: dict[Cell, Any] = {}  # each one's Arrow type, once some value has shown it
        self._selection.mapped(lambda *cell: self._wanted.setdefault(cell))
        self._places = sorted({place for _, place in self._wanted})
        self._conventions = Conventions(options.decimal, options.dayfirst)
        self._named = max(place for place, name in enumerate(header.names) if name) + 1
        self._width = len(header.names)  # beyond the named cells, lines may have empty ones

    def parse(self, block: Block) -> Table:
        for numbers in self._arrow_tries(block.text):
            with suppress(pa.ArrowInvalid, BadCell):
                cells = self._split_by_arrow(block, numbers)
                table = self._table(cells, numbers)
                if not self._may_hide_blank_rows(block, table):
                    return table
        lines, cells = self._split_by_python(block)
        try:
            return self._table(cells, {})
        except BadCell as bad:
            kind = Undecided if isinstance(bad, Ambiguous) else ValueError
            raise kind(f"line {lines[bad.index]}: {bad.fault}") from None

    def _arrow_tries(self, text: bytes | bytearray) -> list[dict[int, Any]]:
        """Which columns to let Arrow convert at each try; no try where it would misread."""
        sep, numbers = self._header.sep.encode(), self._plain_numbers()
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

    def _may_hide_blank_rows(self, block: Block, table: Table) -> bool:
        separators = self._header.sep.encode() * max(self._width - 1, 1)
        return bool(table.x.missing().any()) and (
            block.text.startswith(separators) or b"\n" + separators in block.text
        )

    def _split_by_arrow(self, block: Block, numbers: dict[int, Any]) -> dict[int, Any]:
        width = self._width
        types = {place: numbers.get(place, pa.string()) for place in self._places}
        types |= dict.fromkeys(range(self._named, width), pa.null())
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.text),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(block.text) + 1,
                column_names=[*map(str, range(width))],
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._header.sep, newlines_in_values=b'"' in block.text
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=[*map(str, types)],
                column_types={str(place): kind for place, kind in types.items()},
                null_values=[*MISSING, *self._options.na_values],
                decimal_point=self._conventions.known.get("decimal", "."),
            ),
        )
        return {place: table[str(place)].combine_chunks() for place in self._places}

    def _split_by_python(self, block: Block) -> tuple[list[int], dict[int, Any]]:
        lines, rows = [], []
        for line, cells in self._records(block):
            if len(cells) < self._named or any(cells[self._named :]):
                raise ValueError(
                    f"line {line} has {len(cells)} cells, but the header has {self._named}"
                )
            lines.append(line)
            rows.append([cells[place] for place in self._places])
            self._width = len(cells)
        columns = (
            pa.array([row[j] for row in rows], pa.string()) for j in range(len(self._places))
        )
        return lines, dict(zip(self._places, columns, strict=True))

    def _records(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        """Rows and their line numbers, without blank ones and repeats of the header."""
        text, sep = io.StringIO(block.text.decode(), newline=""), self._header.sep
        reader, line = csv.reader(text, delimiter=sep, skipinitialspace=True), block.line
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells) and cells != self._header.names:
                    yield line, cells
                line = block.line + reader.line_num
        except csv.Error as error:
            raise ValueError(f"line {line}: {error}") from None

    def _table(self, cells: dict[int, Any], numbers: dict[int, Any]) -> Table:
        columns = {}
        for cell in self._wanted:
            with suppress(Ambiguous):  # until the other columns have had their say
                columns[cell] = self._column(cell, cells[cell[1]], cell[1] in numbers)
        for cell in [cell for cell in self._wanted if cell not in columns]:
            columns[cell] = self._column(cell, cells[cell[1]], False)
        return self._selection.mapped(lambda *cell: columns[cell]).table()

    def _column(self, cell: Cell, values: Any, converted: bool) -> Column:
        name = self._header.names[cell[1]]
        try:
            values = values if converted else self._converted(cell, values)
        except BadCell as bad:
            if cell[0] == "x" and bad.fault == NOT_A_NUMBER:
                bad.fault += "; for times give date_format= (--date-format), for labels by= (--by)"
            bad.fault = f"{values[bad.index].as_py().strip()[:60]!r} in column {name!r} {bad.fault}"
            raise
        if values.type == pa.string():
            return as_labels(values, name)
        values = without_numbers(values, self._options.na_values, self._conventions)
        return as_column(values, name, times=True)

    def _converted(self, cell: Cell, texts: Any) -> Any:
        role, missing = cell[0], [*MISSING, *self._options.na_values]
        labels = as_label_texts(texts, missing) if role in ("label", "control") else None
        if role == "label" or self._wanted[cell] == pa.string():
            return labels
        values, known = tidied(texts, [*missing, "None"], any_case=True), self._wanted[cell]
        if values.null_count == len(values):
            return values.cast(pa.float64())
        if known is None and role == "control" and share_of_numbers(values) < 0.5:
            values = labels
        elif role == "x" and self._holds_times(known, values):
            values = as_times(values, self._conventions, self._options.date_format)
        else:
            values = as_numbers(values, self._conventions, self._header.sep != ";")
        if known != pa.float64():
            self._wanted[cell] = values.type
        return values

    def _holds_times(self, known: Any, values: Any) -> bool:
        if known is not None:
            return bool(pa.types.is_timestamp(known))
        return self._options.date_format is not None or looks_like_times(values)
