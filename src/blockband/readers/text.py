"""Reading delimited text once, piece by piece, into a temporary file of binary columns."""

import codecs
import gzip
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from blockband.core.errors import Advice, AdvisedError
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table
from blockband.kernels.text import count_lines, last_record_end
from blockband.readers.dialect import Header, TextOptions, find_header
from blockband.readers.parser import Piece, PieceParser, Undecided
from blockband.readers.paths import Part
from blockband.readers.spool import Spool

_HEAD = 1 << 20  # bytes in which the header must lie
_FIRST_PIECE, _PIECE = 1 << 16, 1 << 22  # pieces grow, so that threads can share a small file
_READ = 1 << 18
_LONGEST_RECORD = 1 << 26

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


@contextmanager
def text_parts(
    source: Any,
    selection: Selection,
    options: TextOptions,
    each: Mapper,
    report: Callable[[str], None],
) -> Iterator[list[Part]]:
    """The needed columns, for as long as the context lasts. `each` maps work over threads."""
    # The file has no name, so it is gone however the process ends.
    with tempfile.TemporaryFile() as file:
        try:
            with _opened(source, options.encoding) as stream:
                parts = _parse(stream, Spool(file), selection, options, each, report)
        except UnicodeError:
            advice = Advice.naming(
                "name its encoding, such as cp1252 or utf-16, with {}", "encoding"
            )
            raise AdvisedError(f"the file is not {options.encoding.upper()} text", advice) from None
        yield parts


@contextmanager
def _opened(source: Any, encoding: str) -> Iterator[Any]:
    """A stream of UTF-8."""
    try:
        plain = codecs.lookup(encoding).name == "utf-8"
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    with ExitStack() as stack:
        if isinstance(source, Path):
            opener: Any = gzip.open if source.suffix.lower() == ".gz" else open
            source = stack.enter_context(opener(source, "rb"))
        elif not hasattr(source, "readinto"):
            raise TypeError("a file must be open in binary mode, as by open(path, 'rb')")
        yield (
            source
            if plain
            else pa.transcoding_input_stream(pa.PythonFile(source, "r"), encoding, "utf-8")
        )


def _parse(
    stream: Any,
    spool: Spool,
    selection: Selection,
    options: TextOptions,
    each: Mapper,
    report: Callable[[str], None],
) -> list[Part]:
    head = _filled(stream, bytearray(), _HEAD)
    head = (head + b"\n" * (len(head) < _HEAD)).removeprefix(codecs.BOM_UTF8)
    text = codecs.getincrementaldecoder("utf-8")().decode(head)
    if "\0" in text[:4]:
        raise UnicodeError  # UTF-16 without a mark is valid UTF-8, but no text
    header = find_header(text, selection.names(), options.sep)
    parser = PieceParser(header, selection, options)

    def work(piece: Piece, last_try: bool = False) -> Part | Callable[[], Piece]:
        try:
            table = parser.parse(piece)
        except Undecided as error:
            if last_try:
                raise AdvisedError(*error.args) from None
            return spool.keep(piece)
        return Part(len(table), partial(_read, spool.keep(table)))

    def finish(result: Any) -> Any:
        return result if isinstance(result, Part) else work(result(), True)

    pieces = _pieces(stream, head[header.size :], header, report)
    # The first piece, which is small, shows the columns' kinds before threads need them.
    results: list[Any] = [work(next(pieces)), *each(work, pieces)]
    if not all(isinstance(result, Part) for result in results):
        results = each(finish, results)
    return [part for part in results if part.rows] or results[:1]


def _read(load: Callable[[], Table], x_only: bool) -> list[Table]:
    table = load()
    return [Table(table.x, groups=table.groups) if x_only else table]


def _filled(stream: Any, text: bytearray, size: int) -> bytearray:
    """`text`, extended to `size` bytes unless the stream ends first."""
    while len(text) < size and (more := stream.read(min(size - len(text), _READ))):
        text += more
    return text


def _pieces(
    stream: Any, unread: bytearray, header: Header, report: Callable[[str], None]
) -> Iterator[Piece]:
    """Pieces that end where records do; at least one. `unread` comes before the stream."""
    line = header.lines + 1
    total = 0
    size = _FIRST_PIECE
    ended = False
    while not ended:
        text = _filled(stream, unread[:size], size)
        unread = unread[size:]
        if ended := len(text) < size:
            text += b"\n"
        end, has_strays = last_record_end(np.frombuffer(text, np.uint8), ord(header.sep))
        if has_strays or (ended and end < len(text)) or len(text) - end > _LONGEST_RECORD:
            line += count_lines(np.frombuffer(text, np.uint8)[:end])
            raise ValueError(
                f"line {line} has a quote that is never closed properly, or exceeds 64 MB"
            )
        unread[:0] = text[end:]
        total = total + end
        size = len(text) - end + min(_PIECE, max(total // 4, len(text) - end, 4 * _FIRST_PIECE))
        del text[end:]
        report(f"reading: {total / 1e6:,.0f} MB")
        piece = Piece(text, line)
        line = line + count_lines(np.frombuffer(text, np.uint8))
        yield piece
