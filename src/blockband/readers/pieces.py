"""Cutting a stream of text into pieces of whole records, each of which knows its line."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from blockband.core.errors import Advice, AdvisedError
from blockband.kernels.arrays import Array
from blockband.readers.header import Header
from blockband.readers.records import Dialect, Text, keep_record_ends, line_ends

_FIRST_PIECE, _PIECE = 1 << 16, 1 << 22  # pieces grow, so that threads can share a small file
_TAIL = 1 << 15  # bytes that the last piece has at least, so that it holds any footer whole
_READ = 1 << 18
LONGEST_RECORD = 1 << 26
_IF_STRAY = Advice(
    "close it, or give quotes=False if quotes are only text",
    "close it, or give --no-quotes if quotes are only text",
)
_IF_DITTO = Advice(
    "write out what it stands for, or give quotes=False to read it as text",
    "write out what it stands for, or give --no-quotes to read it as text",
)


def stray_quote(line: int) -> AdvisedError:
    return AdvisedError(f"line {line} has a quote that is never closed properly", _IF_STRAY)


class Piece(NamedTuple):
    text: Text
    line: int  # the number of its first line in the file
    is_first: bool
    is_last: bool
    keys: Mapping[str, str | None] = {}  # the columns that the file's folders give


def filled(stream: Any, text: bytearray, size: int) -> bytearray:
    """`text`, extended to `size` bytes unless the stream ends first."""
    while len(text) < size and (more := stream.read(min(size - len(text), _READ))):
        text += more
    return text


def pieces_of(stream: Any, unread: bytearray, header: Header) -> Iterator[Piece]:
    """At least one. `unread` follows the header, and comes before the stream."""
    line, dialect = header.lines + 1, header.dialect
    total = 0
    size = max(_FIRST_PIECE, min(8 * header.size, _PIECE))  # so as to hold any rows of units
    while len(filled(stream, unread, size + _TAIL)) >= size + _TAIL or len(unread) > 3 * _TAIL:
        size = min(size, len(unread) - _TAIL)
        text, unread = unread, unread[size:]
        del text[size:]
        end, lines = _whole_records(text, line, dialect)
        unread[:0] = text[end:]
        del text[end:]
        if end:
            yield Piece(text, line, not total, False)
        elif len(unread) <= size + _TAIL and len(filled(stream, unread, 2 * size)) < 2 * size:
            break  # one long record reaches into the tail
        total, line = total + end, line + lines
        size = min(_PIECE, max(total // 4, 4 * _FIRST_PIECE)) if end else 2 * size
    unread += b"\n"
    if dialect.quotes_in(unread):
        end, lines = _whole_records(unread, line, dialect)
        if end < len(unread):
            raise stray_quote(line + lines)
    yield Piece(unread, line, not total, True)


def _whole_records(text: Text, line: int, dialect: Dialect) -> tuple[int, int]:
    """The bytes and the lines up to the end of the last whole record."""
    ends = line_ends(text)
    breaks = ends.copy() if dialect.quotes_in(text) else ends
    stray = keep_record_ends(ends, text, dialect)
    end = _past_last(ends) if stray < 0 else stray
    lines = int(np.count_nonzero(breaks[:end]))
    if breaks is not ends and (ditto := _first_ditto(text, breaks, ends, dialect)) >= 0:
        fault = f"line {line + np.count_nonzero(breaks[:ditto])} has a lone quote, as a ditto mark"
        raise AdvisedError(f"{fault}, which would join it to the next", _IF_DITTO)
    if stray >= 0 or (len(text) - end > LONGEST_RECORD and dialect.quotes_in(text)):
        raise stray_quote(line + lines)
    if len(text) - end > LONGEST_RECORD:
        raise ValueError(f"line {line + lines} exceeds {LONGEST_RECORD >> 20} MB, the limit")
    return end, lines


def _first_ditto(text: Text, breaks: Array, ends: Array, dialect: Dialect) -> int:
    """The offset of a quote that is a whole entry, and that another closes in the same column."""
    if np.count_nonzero(breaks) == np.count_nonzero(ends):
        return -1
    codes, sep = np.frombuffer(text, np.uint8), ord(dialect.sep)
    edge = breaks | (codes == sep) | (codes == ord("\r"))
    alone = (codes[:-1] == ord('"')) & edge[1:]
    alone[1:] &= edge[:-2]
    if len(quotes := np.flatnonzero(alone)) < 2:
        return -1
    pairs = np.diff(np.flatnonzero(breaks > ends).searchsorted(quotes)) > 0
    cuts = np.r_[0, np.flatnonzero(breaks), len(text)]

    def column(at: int) -> tuple[int, int]:
        """The separators before and after it in its line."""
        line = cuts.searchsorted(at, "right")
        return text.count(sep, cuts[line - 1], at), text.count(sep, at, cuts[line])

    both = zip(quotes[:-1][pairs].tolist(), quotes[1:][pairs].tolist(), strict=True)
    joined = (pair for pair in both if not ends[slice(*pair)].any())
    return next((start for start, stop in joined if column(start) == column(stop) != (0, 0)), -1)


def _past_last(marks: Array) -> int:
    near = max(len(marks) - _FIRST_PIECE, 0)
    start = near if marks[near:].any() else 0
    return start + marks[start:].tobytes().rfind(1) + 1
