"""Telling a piece's rows from the other lines that people put among them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc

from blockband.core.errors import Advice, AdvisedError
from blockband.core.lazy import cached_property
from blockband.kernels.arrays import Array
from blockband.readers import words
from blockband.readers.columns import Columns
from blockband.readers.header import Header
from blockband.readers.options import TextOptions
from blockband.readers.pieces import Piece, stray_quote
from blockband.readers.records import Records, Spelling, marked
from blockband.readers.sections import Totals
from blockband.readers.totals import CLOSING_ROWS

_MOST_UNITS = 5  # lines
_MOST_ENDING = 200
_NEARLY_A_NUMBER = r"^\W{0,3}\d[\d.,]* ?\w{0,2}\W{0,2}$"
_COMMENT = r'^\s*"?(?:#|//)'
_SPREADSHEET_ERROR = r'^\s*"?#(?:N/A|[A-Z/0]+[!?])'
_IF_SUBTOTAL = Advice(
    "bad_lines='skip' leaves such lines out, and keep='total' reads them as rows",
    "--bad-lines skip leaves such lines out, and --keep total reads them as rows",
)
_IF_FOLLOWING = Advice(
    "bad_lines='skip' leaves out the lines that follow, and keep='footer' reads them as rows",
    "--bad-lines skip leaves out the lines that follow, and --keep footer reads them as rows",
)
_IF_PADDED = Advice(
    "spaces hide which cell is which, but bad_lines='skip' leaves such lines out",
    "spaces hide which cell is which, but --bad-lines skip leaves such lines out",
)
_IF_SINGLE = Advice(
    "give sep=' ' if each space ends a cell, or else bad_lines='skip' to leave such lines out",
    "give --sep ' ' if each space ends a cell, or else --bad-lines skip to leave such lines out",
)
_IF_RAGGED = Advice(
    "bad_lines='fit' pads or cuts such lines at their end, and bad_lines='skip' leaves them out",
    "--bad-lines fit pads or cuts such lines at their end, and --bad-lines skip leaves them out",
)


class Rows:
    """A piece's records and their wanted entries, from which other lines are set aside."""

    def __init__(
        self, piece: Piece, header: Header, columns: Columns, options: TextOptions, totals: Totals
    ) -> None:
        self._header = header
        self._columns = columns
        self._options = options
        self._records = Records.of(piece.text, piece.line, header.dialect)
        self.widths = self._records.widths(len(header.names))
        spelling = columns.spelling()._replace(even_in_quotes=False)
        self._entries = self._records.entries(columns.places, self.widths, spelling)
        self._left = np.ones(len(self._records), bool)
        self.left_out: dict[str, list[int]] = defaultdict(list)
        self._set_aside("comment", self._comments())
        self._set_aside("header", self._headers())
        if piece.is_first:
            self._set_aside("units", self._units())
            self._set_aside("total", self._leading_total())
        if piece.is_last:
            self._set_aside_ending(piece.is_first)
        if totals:
            self._settle_totals(totals, piece.is_last)
        if "total" not in options.keep and words.mentions_subtotal(piece.text):
            self._settle_subtotals()
        self._settle_misfits()

    def entries(self) -> dict[int, Any]:
        return {place: own.filter(self._left) for place, own in self._entries.items()}

    def records(self) -> Records:
        return self._records[self._left]

    def units(self) -> dict[int, frozenset[str]]:
        """What the lines of units say of each numeric column, by its place."""
        rows = self._records.lines.searchsorted(self.left_out["units"])
        said = {place: self._entries[place].take(rows) for place in self._columns.numeric}
        return {
            place: frozenset(unit.strip(" []()") for unit in own.drop_null().to_pylist())
            - {"", "-"}
            for place, own in said.items()
        }

    def labelled_at_end(self, pattern: re.Pattern[str], most: int) -> list[bool]:
        """For each of the last rows."""
        return [self._is_labelled(row, pattern) for row in self._last(most).tolist()]

    def set_aside_total(self) -> None:
        self._set_aside("total", self._last(1))

    def _last(self, most: int) -> Array:
        return np.flatnonzero(self._left)[-most:]

    def _set_aside(self, kind: str, rows: Array) -> None:
        rows = rows[self._left[rows]]
        if len(rows) and kind not in self._options.keep:
            self._left[rows] = False
            self.left_out[kind] += self._records.lines[rows].tolist()

    def _judged(self, rows: Array, strictly: bool = False) -> tuple[Array, Array]:
        """Whether each has some value in a numeric column, and whether some other text."""
        judged, places = self._columns.judged, self._columns.numeric
        found = [judged(self._entries[place].take(rows), place, strictly) for place in places]
        has_value, has_text = np.any(found, axis=0)
        return has_value, has_text

    @cached_property
    def _padded(self) -> Array:
        """Records in which an empty entry would leave no mark among the spaces."""
        return self._records.padded & self._header.dialect.is_loose

    @cached_property
    def _misfits(self) -> Array:
        """Records whose entries cannot be matched to the columns."""
        names, widths = self._header.names, self.widths
        short = (widths <= self._columns.places[-1]) | (self._padded & (widths < len(names)))
        long = widths > len(names)
        if long.any():
            long &= widths - self._records.empty_ends() > self._header.named
        return np.asarray(short | long)

    def _comments(self) -> Array:
        """A line that merely begins with a marker is a row if it reads as one: #1 may be a name."""
        marked_ones = self._records.holding(_COMMENT)
        if not marked_ones.any():
            return np.flatnonzero(marked_ones)
        rows = np.flatnonzero(marked_ones & ~self._records.holding(_SPREADSHEET_ERROR))
        has_value, has_text = self._judged(rows)
        is_prose = self._records.holding(r"^\s*(?:#+ |//)")[rows]
        is_alone = (self.widths - self._records.empty_ends())[rows] <= 1
        is_alone |= is_prose & (self._header.dialect.sep == " ")
        unreadable = has_text | self._misfits[rows]
        return rows[np.flatnonzero(is_alone | (unreadable & (is_prose | ~has_value)))]

    def _headers(self) -> Array:
        same = np.full(len(self._left), self._header.is_written)
        for place in self._columns.numeric:
            entries = pc.utf8_lower(pc.utf8_trim_whitespace(self._entries[place]))
            same &= marked(pc.equal(entries, self._header.names[place].lower()))
        rows = np.flatnonzero(same)
        if not (len(rows) and self._judged(rows)[0].any()):
            return rows
        # Names that are numbers may be a row's values too.
        return rows[[self._records.cells(row) == self._header.names for row in rows.tolist()]]

    def _units(self) -> Array:
        """Lines of text alone between the header and the first values."""
        rows = np.flatnonzero(self._left)[: _MOST_UNITS + 1]
        has_value, has_text = self._judged(rows)
        is_text = ~has_value & (has_text | self._misfits[rows])
        return rows[: is_text.argmin()] if len(rows) else rows

    def _leading_total(self) -> Array:
        """Some exports begin with it."""
        rows = np.flatnonzero(self._left)[:1]
        return rows[[self._is_labelled(row, words.IS_TOTAL) for row in rows.tolist()]]

    def _set_aside_ending(self, is_whole_file: bool) -> None:
        """From the first line that is surely no row, if none after it is surely one."""
        rows = np.flatnonzero(self._left)[-_MOST_ENDING:]
        ending = list(self._ending(rows))[::-1]
        if is_whole_file and len(ending) == self._left.sum():
            ending = ending[-1:] * (len(ending) > 1)  # for want of rows to set them apart from
        while ending and not ending[0][2]:
            ending.pop(0)
        for row, kind, _ in ending:
            self._set_aside(kind, np.array([row]))

    def _ending(self, rows: Array) -> Iterator[tuple[int, str, bool]]:
        """The last lines that may be no rows, from the end, and whether each surely is none."""
        has_value, has_text = self._judged(rows)
        for place in self._columns.numeric:  # 3K is a bad cell, not prose
            entries = self._entries[place].take(rows)
            has_value |= marked(pc.match_substring_regex(entries, _NEARLY_A_NUMBER))
        unreadable = has_text | self._misfits[rows]
        for index, row in reversed(list(enumerate(rows.tolist()))):
            if not (verdict := self._as_ending(row, has_value[index], unreadable[index])):
                return
            yield row, *verdict

    def _as_ending(self, row: int, has_value: bool, unreadable: bool) -> tuple[str, bool] | None:
        blanks = self._records.after_blank
        apart = blanks[row] and not blanks[row - 1 : row].any()
        if self._is_labelled(row, words.IS_SUM):
            return "total", True
        if self._is_labelled(row, words.IS_FIGURE):
            following = range(len(self._left))[row + 1 : row + 2]
            in_a_run = any(self._is_labelled(own, words.IS_FIGURE) for own in following)
            return "total", unreadable or apart or in_a_run
        if (unreadable or apart) and self._is_labelled(row, words.IS_SUM_OR_MEAN):
            return "total", True
        if unreadable and not has_value:
            return "footer", True
        first, *others = [cell for cell in self._records.cells(row) if cell] or [""]
        prose = " ".join([first, *others]) if self._misfits[row] else first
        if re.search(r"[^\W\d]{3}", prose) and (unreadable or not (others or has_value)):
            return "footer", apart or ": " in f"{first} "
        return None

    def _is_labelled(self, row: int, pattern: re.Pattern[str]) -> bool:
        """A label that other rows have too is a category, whatever it says."""
        cells = self._records.cells(row)
        places = (j for j, cell in enumerate(cells) if len(cell) < 99 and pattern.fullmatch(cell))
        return any(not self._recurs(cells[place], place, row) for place in islice(places, 3))

    def _recurs(self, label: str, place: int, row: int) -> bool:
        column = self._records.entries([place], self.widths, Spelling())[place]
        alike = marked(pc.equal(pc.utf8_trim_whitespace(column), label))
        alike[row] = False
        return bool(alike.any())

    def _settle_totals(self, totals: Totals, is_last: bool) -> None:
        """Set them aside, with the few lines between a closing one and its table's end."""
        lines = self._records.lines
        rows = np.flatnonzero(np.isin(lines, list(totals)))
        self._set_aside("total", rows)
        ends = [*lines.searchsorted(self.left_out["header"]), *[len(lines)] * is_last]
        for start, end in pairwise([0, *ends]):
            for row in rows[(start <= rows) & (rows < end)][-1:].tolist():
                following = row + np.flatnonzero(self._left[row:end])
                if totals[lines[row]] and 0 < len(following) < CLOSING_ROWS:
                    self._settle_following(row, following)

    def _settle_following(self, total: int, rows: Array) -> None:
        """They may be further figures, or rows that were added later."""
        if all(self._is_further_figure(row, total) for row in rows.tolist()):
            self._set_aside("total", rows)
        elif self._options.bad_lines == "skip" or "footer" in self._options.keep:
            self._set_aside("footer", rows)
        else:
            line = self._records.lines[total]
            fault = f"line {line} is a total, and what follows it may be rows or further figures"
            raise AdvisedError(fault, _IF_FOLLOWING)

    def _is_further_figure(self, row: int, total: int) -> bool:
        """By what it has in the place of the total's label, which both may leave out."""
        above = self._records.cells(max(total - 1, 0))
        return any(
            words.MAY_FOLLOW.fullmatch(own[:99]) if label else usual and not own
            for own, label, usual in zip(
                self._records.cells(row), self._records.cells(total), above, strict=False
            )
            if not label or words.MAY_FOLLOW.fullmatch(label[:99])
        )

    def _settle_subtotals(self) -> None:
        """The word may be a category too, and no sum can show which."""
        begins = rf"(?i)^[^\pL\d]*{words.SUBTOTAL}s?\b"
        rows = np.flatnonzero(self._left & self._records.holding(begins))
        if len(rows) and self._options.bad_lines != "skip":
            line = self._records.lines[rows[0]]
            raise AdvisedError(f"line {line} is labelled as a subtotal", _IF_SUBTOTAL)
        self._set_aside("total", rows)

    def _settle_misfits(self) -> None:
        if self._options.bad_lines == "skip":
            has_text = self._judged(rows := np.flatnonzero(self._left), strictly=True)[1]
            self._set_aside("bad", rows[self._misfits[rows] | has_text])
        refused = misfits = self._misfits & self._left
        if self._options.bad_lines == "fit":
            refused = misfits & (self._padded | (self.widths == 0))
            self.left_out["fitted"] = self._records.lines[misfits].tolist()
        for row in np.flatnonzero(refused)[:1]:
            raise self._misfit_error(row)

    def _misfit_error(self, row: int) -> AdvisedError:
        line, width = int(self._records.lines[row]), int(self.widths[row])
        if not width:
            return stray_quote(line)
        usual = len(self._header.names)
        model = "the header" if self._header.is_written else "the first row"
        fault = f"line {line} has {width} cell{'s' * (width > 1)}, but {model} has {usual}"
        hint = "; quote any cell that holds the separator" * (width > usual)
        if not (self._padded[row] or (self._header.dialect.is_loose and width > usual)):
            return AdvisedError(fault + hint, _IF_RAGGED)
        may_be_single = self._options.sep is None and (width < usual or not self._padded[row])
        return AdvisedError(fault + hint, _IF_SINGLE if may_be_single else _IF_PADDED)
