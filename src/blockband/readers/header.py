"""Finding a text file's columns and separator from the names that were asked for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from blockband.core.errors import Advice, AdvisedError
from blockband.inputs.names import matches, plain_name, unknown_name
from blockband.inputs.selection import Selection
from blockband.readers.dates import are_times
from blockband.readers.entries import are_numbers, present
from blockband.readers.options import TextOptions
from blockband.readers.records import Dialect, entries_of, needs_tidying

TITLE_LINES = 1000
_SEPARATORS = ",;\t| "
_BETWEEN_VALUES = "\t;|, "  # commas late, since they may be decimal marks
_HEADER_LINES = 5
_SAMPLED_LINES = 20
_SHOWN = 200  # characters of a name
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)")
_MARKER = re.compile(r"\s*(?:#+|//|%(?= ))\s*")
_FILLED = re.compile(r'[^\s,;|"]')
_WHICH_HEADER = Advice(
    "give header=False if it is data, or header=True if it names the columns",
    "give --no-header if it is data, or --header if it names the columns",
)
_IF_ROW_NAMES = Advice(
    "give row_names=True if the first names the row", "give --row-names if the first names the row"
)
_IF_INDEXED = Advice(
    "give sep=' ' if the header's first space ends a cell, as above pandas' index",
    "give --sep ' ' if the header's first space ends a cell, as above pandas' index",
)
_WHICH_END = Advice(
    "give row_names=True if the first names the row, or bad_lines='fit' to drop the last",
    "give --row-names if the first names the row, or --bad-lines fit to drop the last",
)


@dataclass(frozen=True)
class Header:
    dialect: Dialect
    names: tuple[str, ...]  # positions, if the file has no names
    lines: int  # before the rows
    size: int  # of those lines, in bytes
    titles: tuple[int, ...]  # the lines above that are not blank
    is_written: bool = True

    @property
    def named(self) -> int:
        """How many columns there are up to the last that has a name."""
        return max(place for place, name in enumerate(self.names) if name) + 1


class _Line(NamedTuple):
    number: int
    text: str
    start: int
    end: int


def find_header(
    text: str, selection: Selection, options: TextOptions, keys: Sequence[str]
) -> Header:
    """`text` is the start of the file, and `keys` are columns that its folders give."""
    if not _FILLED.search(text):
        raise ValueError("the file is empty")
    if options.sep == " ":
        with suppress(ValueError):
            search = _Search(text, selection, options, keys, single=True)
            if search.has_single_spaces(header := _found_by(search, options)):
                return header
    return _found_by(_Search(text, selection, options, keys), options)


def _found_by(search: "_Search", options: TextOptions) -> Header:
    by_position = options.header is False or (options.header is None and search.has_positions)
    headless = search.headless() if by_position else None
    named = None if options.header is False else search.named()
    if named and headless and named.lines == headless.lines + 1 and named.names[0]:
        raise AdvisedError(f"line {named.lines} may be a header or a row", _WHICH_HEADER)
    if named and not (headless and headless.lines < named.lines - 1):
        return named
    return headless or search.refuse()


class _Search:
    def __init__(
        self,
        text: str,
        selection: Selection,
        options: TextOptions,
        keys: Sequence[str],
        single: bool = False,
    ) -> None:
        self._text = text
        self._single = single
        self._options = options
        ys = [name for _, name in selection.ys]
        self._wanted = [n for n in selection.names() if n in ys or not matches(n, list(keys))]
        self._numeric = [name for name in (selection.x[1], *ys) if name in self._wanted]
        self._takes_labels = selection.takes_labels
        # Splitting a line costs more than seeing that it lacks a name.
        self._words = [word for name in self._wanted for word in _words(name)]
        self.has_positions = all(re.fullmatch("[0-9]{1,9}", str(name)) for name in self._wanted)

    def _lines(self, after: int = 0, number: int = 0) -> Iterator[_Line]:
        """The early ones that are not blank."""
        found = islice(_LINE.finditer(self._text, after), TITLE_LINES + 1)
        lines = (_Line(n, line[1], *line.span()) for n, line in enumerate(found, number + 1))
        return (line for line in lines if _FILLED.search(line.text))

    def _rows(self, line: _Line) -> Iterator[_Line]:
        following = self._lines(line.end, line.number)
        return islice((row for row in following if not _MARKER.match(row.text)), _SAMPLED_LINES)

    def _dialects(self, separators: str, text: str) -> list[Dialect]:
        marks = self._options.sep or [mark for mark in separators if mark in text] or ","
        return [Dialect(mark, self._options.quotes, self._single) for mark in marks]

    def _header(self, dialect: Dialect, names: tuple[str, ...], last: _Line) -> Header:
        """`last` stands for the header, whose number is that of its last line."""
        above = islice(self._lines(), last.number)
        titles = tuple(line.number for line in above if line.start < last.start)
        return Header(dialect, names, last.number, len(self._text[: last.end].encode()), titles)

    def has_single_spaces(self, header: Header) -> bool:
        """Whether the columns stay in place when every space separates, as aligned ones do not."""
        start = len(self._text.encode()[: header.size].decode())
        rows = self._rows(_Line(header.lines, "", start, start))
        cells = [entries_of(row.text.rstrip(" "), header.dialect) for row in rows]
        width = len(header.names)
        filled = {place for row in cells for place, cell in enumerate(row) if cell}
        is_full = all(header.names[1:-1]) if header.is_written else len(filled) == width
        return is_full and max(filled, default=0) < width

    def headless(self) -> Header | None:
        """The rows begin at the first line that has values at the wanted positions."""
        if not self.has_positions:
            raise ValueError("without a header, columns go by position: 0, 1 and so on")
        labelled = None
        for line in self._lines():
            if labelled and line.number > labelled.lines + _SAMPLED_LINES:
                break  # x has shown no value beside all those of y, so it holds labels
            for dialect in self._dialects(_BETWEEN_VALUES, line.text):
                entries = entries_of(line.text, dialect)
                if self._has_ys(entries) and not re.match(r"\s*(# |//)", line.text):
                    names = tuple(map(str, range(len(entries))))
                    before = _Line(line.number - 1, "", line.start, line.start)
                    header = replace(self._header(dialect, names, before), is_written=False)
                    if self._are_values([entries[int(self._numeric[0])]]):
                        return header
                    labelled = labelled or (header if self._takes_labels else None)
        return labelled

    def _has_ys(self, entries: tuple[str, ...]) -> bool:
        if len(entries) <= max(map(int, self._wanted)):
            return False
        return self._are_values([entries[int(place)] for place in self._numeric[1:]])

    def _are_values(self, entries: Sequence[str]) -> bool:
        texts = present(pa.array(entries), self._options.na_values)
        found = pc.or_(are_numbers(texts), are_times(texts, self._options.date_format))
        return pc.all(found).as_py() is not False

    def named(self) -> Header | None:
        """The first line that holds all the wanted names."""
        # Splitting on spaces finds words in any title, so it is the last resort.
        for separators in (_SEPARATORS[:-1], _SEPARATORS[-1]):
            found = None
            for line in self._lines():
                candidate = self._names_on(line, separators)
                if found and not candidate and not _MARKER.match(line.text):
                    break
                found = candidate or found
                # A remark or a title may use the same words as the header below it.
                if candidate and candidate[0].sep != " " and not _MARKER.match(line.text):
                    break
            if found:
                return self._fitted(*found)
        return None

    def _names_on(
        self, line: _Line, separators: str
    ) -> tuple[Dialect, tuple[str, ...], _Line] | None:
        for record in self._records_from(line):
            plain = plain_name(record.text)
            if not all(word in plain for word in self._words):
                continue
            for dialect in self._dialects(separators, record.text):
                for text in (_unmarked(record.text), record.text):
                    names = entries_of(text, dialect)
                    if all(matches(name, list(names)) for name in self._wanted):
                        return dialect, names, record
        return None

    def _records_from(self, line: _Line) -> Iterator[_Line]:
        """The line, and then with more lines while a quote is open."""
        yield line
        for more in islice(_LINE.finditer(self._text, line.end), _HEADER_LINES - 1):
            if not line.text.count('"') % 2:
                break
            text = self._text[line.start : more.end(1)]
            yield (line := _Line(line.number + 1, text, line.start, more.end()))

    def _fitted(self, dialect: Dialect, names: tuple[str, ...], line: _Line) -> Header:
        """With the names where the rows below show their columns to be."""
        first = next(self._rows(line), None)
        is_marked = bool(_MARKER.match(line.text))
        if first and (is_marked or dialect.sep == " "):
            dialect, names = self._as_rows_are(dialect, names, line, first.text)
        if self._has_row_names(dialect, names, line, first):
            names = ("", *names)
        return self._header(dialect, names, line)

    def _as_rows_are(
        self, dialect: Dialect, names: tuple[str, ...], line: _Line, row: str
    ) -> tuple[Dialect, tuple[str, ...]]:
        """numpy.savetxt writes any text after a #, so that only the rows show the separator."""
        has_lead = names[0].endswith(":") and dialect.sep == " "  # as in "Data: y x"
        readings = [names, names[1:]] if has_lead else [names]
        others = self._dialects(_BETWEEN_VALUES, row) if _MARKER.match(line.text) else []
        for own in sorted([dialect, *others], key=lambda own: own.sep == " "):
            for reading in readings:
                if len(entries_of(row, own)) == len(reading):
                    return own, reading
        return dialect, names

    def _has_row_names(
        self, dialect: Dialect, names: tuple[str, ...], line: _Line, first: _Line | None
    ) -> bool:
        """R writes one more entry in each row than in the header."""
        if self._options.row_names is not None or self._options.bad_lines == "fit":
            return bool(self._options.row_names)
        if first is None or first.text.count(dialect.sep) < len(names):
            return False
        rows = []
        for row in self._rows(line):
            if len(entries := entries_of(row.text, dialect)) != len(names) + 1:
                break
            rows.append(entries)
        if len(rows) < min(2, len(list(self._rows(line)))) or not any(row[-1] for row in rows):
            return False
        as_r_writes = all(text.lstrip().startswith('"') for text in (line.text, first.text))
        if as_r_writes and len({row[0] for row in rows}) == len(rows):
            return True
        fault = f"line {first.number} has {len(names) + 1} cells, as the next ones do"
        is_padded = dialect.is_loose and needs_tidying(first.text.encode(), dialect)
        advice = _IF_ROW_NAMES if is_padded else _WHICH_END
        if dialect.is_loose and not is_padded and line.text.startswith(" "):
            advice = _IF_INDEXED
        raise AdvisedError(f"{fault}, but the header has {len(names)}", advice)

    def refuse(self) -> NoReturn:
        """Name a column that the likeliest header lacks."""
        if self._options.header is False:
            listed = ", ".join(map(str, self._wanted))
            raise ValueError(f"no line has values in columns {listed}, counting from 0")
        names = max(self._guesses(), key=self._likelihood, default=(Dialect(","), ()))[1]
        lacking = [name for name in self._wanted if not matches(name, list(names))]
        error = unknown_name((lacking or self._wanted)[0], [name[:_SHOWN] for name in names])
        if names and not self.has_positions and self._are_values(names):
            error = ValueError(f"{error}; if the file has no header, give positions: 0, 1, …")
        raise error

    def _guesses(self) -> Iterator[tuple[Dialect, tuple[str, ...]]]:
        for index, line in enumerate(self._lines()):
            plain = plain_name(line.text)
            if index < _SAMPLED_LINES or any(len(w) > 2 and w in plain for w in self._words):
                for dialect in self._dialects(_SEPARATORS, line.text):
                    yield dialect, entries_of(_unmarked(line.text), dialect)

    def _likelihood(self, guess: tuple[Dialect, tuple[str, ...]]) -> tuple[int, int]:
        dialect, names = guess
        found = sum(bool(matches(name, list(names))) for name in self._wanted)
        return found, len(set(names) - {""}) * (dialect.sep != " ")


def _unmarked(text: str) -> str:
    return text[marker.end() :] if (marker := _MARKER.match(text)) else text


def _words(name: Any) -> list[str]:
    return plain_name(name).replace('"', " ").split()
