"""Parsing one piece of whole records into a Table."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from blockband.core.errors import AdvisedError, value_error
from blockband.inputs.table import Table
from blockband.readers.columns import FIRST_LINES, Columns
from blockband.readers.entries import Ambiguous, BadEntry
from blockband.readers.header import Header
from blockband.readers.parts import Reading
from blockband.readers.pieces import Piece
from blockband.readers.records import Records, Spelling, Text, needs_tidying, split
from blockband.readers.rows import Rows, may_be_no_row, may_hold_subtotals
from blockband.readers.totals import Tally, ends_in_total

_START = 1 << 16  # bytes
_OUTER_LINE = 1 << 12  # bytes of the first or last one that are looked at


class Undecided(AdvisedError):
    """A piece that may yet be read, once later ones have shown the file's conventions."""


def at_line(bad: BadEntry, lines: Any) -> ValueError:
    """`lines` has each row's."""
    fault = f"line {lines[bad.index]}: {bad.fault}"
    if isinstance(bad, Ambiguous) and bad.advice:
        return Undecided(fault, bad.advice)
    return value_error(fault, bad.advice)


class Parsed(NamedTuple):
    table: Table
    left_out: dict[str, list[int]]  # line numbers, by kind


class PieceParser:
    """Reads each piece in the quickest of three ways that works.

    Arrow converts plain numbers itself. Failing that it gives the entries, whose spelling is then
    looked at. Failing that the records are looked at first, to set some aside or name a bad one.
    """

    def __init__(self, header: Header, start: Text, reading: Reading) -> None:
        """`start` is the first of the rows' text."""
        self._header = header
        self._reading = reading
        first = partial(_first_entries, start, header)
        self.columns = Columns(header.names, reading, header.dialect.sep != ";", first)
        self._width = len(header.names)  # beyond which the lines may all have empty entries

    def parse(self, piece: Piece, before: Sequence[Tally]) -> Parsed:
        """`before` tallies the file's other pieces, if this is its last."""
        for numbers in self._quick_tries(piece.text):
            with suppress(pa.ArrowInvalid, BadEntry):
                entries = self._split(piece.text, numbers)
                table = self.columns.table(entries)
                self.columns.refuse_wrong_values(table, entries)
                if not self._may_hold_other_lines(piece, table, before):
                    return Parsed(table, {})
                break
        rows = Rows(piece, self._header, self.columns, self._reading.text)
        try:
            return Parsed(self._table_of(rows, piece.is_last, before), rows.left_out)
        except BadEntry as bad:
            raise at_line(bad, rows.lines()) from None

    def _quick_tries(self, text: Text) -> list[dict[int, Any]]:
        """Which columns to let Arrow convert at each try; no try where it would misread."""
        if needs_tidying(text, self._header.dialect) or _begins_a_line(text, b"# ", b"//"):
            return []
        numbers = self.columns.plain_numbers()
        hexadecimal = pa.int64() in numbers.values() and any(
            letter in text and b"0" + letter in text for letter in (b"x", b"X")
        )
        return [numbers, {}] if numbers and not hexadecimal else [{}]

    def _split(self, text: Text, numbers: dict[int, Any]) -> dict[int, Any]:
        names, width = self._header.names, self._width
        types = {place: numbers.get(place, pa.string()) for place in self.columns.places}
        if width > len(names):
            named = max(place for place, name in enumerate(names) if name) + 1
            types |= dict.fromkeys(range(named, width), pa.null())
        return split(text, self._header.dialect, width, types, self.columns.spelling())

    def _may_hold_other_lines(self, piece: Piece, table: Table, before: Sequence[Tally]) -> bool:
        """Blank rows and comments can pass for rows with missing values, and a total for a row."""
        missing = table.x.missing()
        if missing.any():
            blank = self._header.dialect.sep.encode() * max(self._width - 1, 1)
            if _begins_a_line(piece.text, blank, b"#", b'"#', b'""', b" "):
                return True
        if not len(table):
            return False
        first = bytes(piece.text[:_OUTER_LINE]).lstrip().splitlines()[:1]
        last = bytes(piece.text[-_OUTER_LINE:]).rstrip().splitlines()[-1:]
        outer = first * piece.is_first + last * piece.is_last
        if any(map(may_be_no_row, outer)) or may_hold_subtotals(piece.text):
            return True
        return piece.is_last and (bool(missing[-1]) or ends_in_total(table, before))

    def _table_of(self, rows: Rows, is_last: bool, before: Sequence[Tally]) -> Table:
        entries = rows.entries()
        table = self.columns.table(entries)
        if is_last and ends_in_total(table, before, rows.ends_in_sum_or_mean()):
            rows.set_aside_total()
            table = self.columns.table(entries := rows.entries())
        self.columns.refuse_wrong_values(table, entries)
        if len(rows.widths):
            self._width = max(int(np.median(rows.widths)), len(self._header.names))
        return table


def _first_entries(start: Text, header: Header, place: int) -> Any:
    lines = bytes(start[:_START]).splitlines()
    lines = lines[: min(FIRST_LINES, len(lines) - (len(start) > _START))]
    records = Records.of(b"\n".join([*lines, b""]), 1, header.dialect)
    return records.entries([place], records.widths(len(header.names)), Spelling())[place]


def _begins_a_line(text: Text, *starts: bytes) -> bool:
    # One byte is found far sooner than several.
    return any(
        text.startswith(start) or b"\n" + start in text or (b"\r" in text and b"\r" + start in text)
        for start in starts
        if start[:1] in text
    )
