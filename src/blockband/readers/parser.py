"""Parsing one piece of whole records into a Table."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from blockband.core.errors import AdvisedError, value_error
from blockband.inputs.table import Table
from blockband.readers import words
from blockband.readers.columns import FIRST_LINES, Columns
from blockband.readers.entries import Ambiguous, BadEntry
from blockband.readers.header import Header
from blockband.readers.parts import Reading
from blockband.readers.pieces import Piece
from blockband.readers.records import NULLS, Records, Spelling, Text, needs_tidying, split
from blockband.readers.rows import Rows
from blockband.readers.sections import MANY_SUSPECTS, Suspects, Totals, outer_sums, suspects_among
from blockband.readers.totals import CLOSING_ROWS, Tally, closing_totals, ends_in_total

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
    suspects: Suspects | None = None
    units: Mapping[int, frozenset[str]] = {}  # by place


class PieceParser:
    """Reads each piece in the quickest of three ways that works.

    Arrow converts plain numbers itself. Failing that it gives the entries, whose spelling is then
    looked at. Failing that the records are looked at first, to set some aside or name a bad one.
    """

    def __init__(self, header: Header, start: Text, keys: Sequence[str], reading: Reading) -> None:
        """`start` is the first of the rows' text."""
        self._header = header
        self._reading = reading
        first = partial(_first_entries, start, header)
        self.columns = Columns(header.names, keys, reading, header.dialect.sep != ";", first)
        self._width = len(header.names)  # beyond which the lines may all have empty entries
        self._seeks_totals = "total" not in reading.text.keep
        self._has_category_total = False  # in which case the word is worth no search

    def parse(self, piece: Piece, before: Sequence[Tally], totals: Totals) -> Parsed:
        """`before` tallies the file's other pieces, if this is its last.

        `totals` are those that an earlier reading of all the pieces has found.
        """
        for numbers in () if totals else self._quick_tries(piece.text):
            with suppress(pa.ArrowInvalid, BadEntry):
                if parsed := self._as_all_rows(piece, numbers, before):
                    return parsed
                break
        rows = Rows(piece, self._header, self.columns, self._reading.text, totals)
        try:
            table = self._table_of(rows, piece, before)
        except BadEntry as bad:
            raise at_line(bad, rows.records().lines) from None
        suspects = None
        if self._seeks_totals and len(table) and not totals:
            suspects = self._suspects(rows, piece, table, before)
        return Parsed(table, rows.left_out, suspects, rows.units())

    def _suspects(
        self, rows: Rows, piece: Piece, table: Table, before: Sequence[Tally]
    ) -> Suspects | None:
        sure = []
        if piece.is_last:
            labelled = rows.labelled_at_end(words.IS_CHECKABLE, CLOSING_ROWS)
            sure = closing_totals(table, before, labelled)
        outer = self._outer_rows(piece, table)
        return suspects_among(rows.records(), table, outer, sure, rows.left_out["header"])

    def _as_all_rows(
        self, piece: Piece, numbers: dict[int, Any], before: Sequence[Tally]
    ) -> Parsed | None:
        """Nothing, if some line may be no row."""
        entries = self._split(piece.text, numbers)
        table = self.columns.checked(self.columns.table(entries, piece.keys), entries)
        if self._may_hold_other_lines(piece, table, before):
            return None
        outer = self._outer_rows(piece, table)
        is_named = not self._has_category_total and words.mentions_total(piece.text)
        if not (self._seeks_totals and len(table) and (outer or is_named)):
            return Parsed(table, {})
        records = Records.of(piece.text, piece.line, self._header.dialect)
        if len(records) != len(table):
            return None
        suspects = suspects_among(records, table, outer, [], [])
        if piece.is_first and not suspects and piece.text.lower().count(b"total") > MANY_SUSPECTS:
            self._has_category_total = True
        return Parsed(table, {}, suspects)

    def _outer_rows(self, piece: Piece, table: Table) -> list[int]:
        """Those at the file's ends that lack a label, and so may be grand totals."""
        sep = self._header.dialect.sep
        ends = ((0, _first_line(piece)), (len(table) - 1, _last_lines(piece)[-1:]))
        texts = ((row, line.decode(errors="replace")) for row, lines in ends for line in lines)
        rows = [row for row, text in texts if set(NULLS) & set(text.replace('"', "").split(sep))]
        if not (rows and len(table)):
            return []
        is_whole = piece.is_first and piece.is_last
        return [row for row in outer_sums(table) if row in rows] if is_whole else rows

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
            types |= dict.fromkeys(range(self._header.named, width), pa.null())
        return split(text, self._header.dialect, width, types, self.columns.spelling())

    def _may_hold_other_lines(self, piece: Piece, table: Table, before: Sequence[Tally]) -> bool:
        """Blank rows and comments can pass for rows with missing values, and a total for a row."""
        missing = table.x.missing()
        if missing.any():
            blank = self._header.dialect.sep.encode() * max(self._width - 1, 1)
            is_blank = _begins_a_line(piece.text, blank) and _no_number_after(piece.text, blank)
            if is_blank or _begins_a_line(piece.text, b"#", b'"#', b'""', b" "):
                return True
        if not len(table):
            return False
        last = _last_lines(piece)
        outer = _first_line(piece) + last[-1:]
        if any(map(words.may_be_no_row, outer)) or words.mentions_subtotal(piece.text):
            return True
        if not piece.is_last:
            return False
        is_marked = missing[-1] or words.may_be_checkable(b"\n".join(last))
        return bool(is_marked or closing_totals(table, before))

    def _table_of(self, rows: Rows, piece: Piece, before: Sequence[Tally]) -> Table:
        table = self.columns.table(entries := rows.entries(), piece.keys)
        labelled = piece.is_last and any(rows.labelled_at_end(words.IS_SUM_OR_MEAN, 1))
        if piece.is_last and ends_in_total(table, before, labelled):
            rows.set_aside_total()
            table = self.columns.table(entries := rows.entries(), piece.keys)
        if len(rows.widths):
            self._width = max(int(np.median(rows.widths)), len(self._header.names))
        return self.columns.checked(table, entries)


def _first_line(piece: Piece) -> list[bytes]:
    start = bytes(piece.text[:_OUTER_LINE]) if piece.is_first else b""
    return re.findall(rb"\A[\r\n]*([^\r\n]+)", start)


def _last_lines(piece: Piece) -> list[bytes]:
    end = bytes(piece.text[-_OUTER_LINE:]) if piece.is_last else b""
    end = end.rstrip()
    return end.rsplit(b"\n" if b"\n" in end else b"\r", CLOSING_ROWS)[-CLOSING_ROWS:] if end else []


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


def _no_number_after(text: Text, start: bytes) -> bool:
    """Whether some line begins thus, and does not go on with a number."""
    pattern = re.escape(start) + rb"(?!-?\.?\d)"
    breaks = [b"\n", b"\r"] if b"\r" in text else [b"\n"]
    return bool(re.match(pattern, text)) or any(re.search(own + pattern, text) for own in breaks)
