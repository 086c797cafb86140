"""Reading delimited text once, block by block, into a temporary file of binary columns."""

import codecs
import gzip
import mmap
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np
import pyarrow as pa

from blockband.inputs.files.block import Block, BlockParser, Undecided
from blockband.inputs.files.dialect import TextOptions, find_header
from blockband.inputs.files.paths import Part
from blockband.inputs.selection import Selection
from blockband.inputs.table import Table
from blockband.kernels.text import count_lines, last_record_end

_HEAD = 1 << 20  # bytes in which the header must lie
_FIRST_BLOCK, _BLOCK = 1 << 14, 1 << 22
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
                parts = _parse(stream, _Spool(file), selection, options, each, report)
        except UnicodeError:
            raise ValueError(
                f"the file is not {options.encoding.upper()} text; name its encoding, such as "
                "cp1252 or utf-16, with encoding= (--encoding)"
            ) from None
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
    spool: "_Spool",
    selection: Selection,
    options: TextOptions,
    each: Mapper,
    report: Callable[[str], None],
) -> list[Part]:
    head = _filled(stream, b"", _HEAD)
    head = (head + b"\n" * (len(head) < _HEAD)).removeprefix(codecs.BOM_UTF8)
    text = codecs.getincrementaldecoder("utf-8")().decode(head)
    if "\0" in text[:4]:
        raise UnicodeError  # UTF-16 without a mark is valid UTF-8, but no text
    header = find_header(text, selection.names(), options.sep)
    parser = BlockParser(header, selection, options)

    def work(block: Block, last_try: bool = False) -> Part | Callable[[], Block]:
        try:
            table = parser.parse(block)
        except Undecided as error:
            if last_try:
                raise ValueError(*error.args) from None
            return spool.keep(block)
        return Part(len(table), partial(_read, spool.keep(table)))

    def finish(result: Any) -> Any:
        return result if isinstance(result, Part) else work(result(), True)

    blocks = _blocks(stream, head[header.size :], header.sep, header.lines + 1, report)
    # The first block, which is small, shows the columns' kinds before threads need them.
    results = [work(next(blocks)), *each(work, chain(blocks, [Block(b"", 0)]))]
    return [part for part in each(finish, results) if part.rows] or results[-1:]  # type: ignore[return-value]


def _read(load: Callable[[], Table], x_only: bool) -> list[Table]:
    table = load()
    return [Table(table.x, groups=table.groups) if x_only else table]


def _filled(stream: Any, start: bytes | bytearray, more: int) -> bytearray:
    """`start`, and then `more` bytes unless the stream ends first."""
    text = bytearray(len(start) + more)
    text[: len(start)], size = start, len(start)
    with memoryview(text) as view:
        while size < len(text) and (read := stream.readinto(view[size:])):
            size += read
    del text[size:]
    return text


def _blocks(
    stream: Any, rest: bytearray, sep: str, line: int, report: Callable[[str], None]
) -> Iterator[Block]:
    """Blocks that end where records do; at least one."""
    text, rest = rest[:_FIRST_BLOCK], rest[_FIRST_BLOCK:]
    ended, total = False, 0
    while True:
        end = last_record_end(np.frombuffer(text, np.uint8), ord(sep))
        if end < 0 or (ended and end < len(text)) or len(text) - end > _LONGEST_RECORD:
            line += count_lines(np.frombuffer(text, np.uint8)[: max(end, ~end)])
            raise ValueError(
                f"line {line} has a quote that is never closed properly, or exceeds 64 MB"
            )
        rest = text[end:] + rest
        del text[end:]
        block = Block(text, line)
        line, total = line + count_lines(np.frombuffer(text, np.uint8)), total + end
        report(f"reading: {total / 1e6:,.0f} MB")
        yield block
        if ended:
            return
        text = _filled(stream, rest, _BLOCK)
        if ended := len(text) < len(rest) + _BLOCK:
            text += b"\n"
        rest = bytearray()


class _Spool:
    """Objects kept on disk. Their arrays come back memory-mapped, so unused ones cost nothing."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, Lock()

    def keep(self, value: object) -> Callable[[], Any]:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        places = []
        with self._lock:
            for piece in (memoryview(outline), *(buffer.raw() for buffer in buffers)):
                self._file.write(bytes(-self._file.tell() % 8))
                places.append((self._file.tell(), self._file.write(piece)))
            self._file.flush()
        return partial(self._load, places)

    def _load(self, places: list[tuple[int, int]]) -> Any:
        first, end = places[0][0], sum(places[-1])
        first -= first % mmap.ALLOCATIONGRANULARITY
        view = memoryview(
            mmap.mmap(self._file.fileno(), end - first, access=mmap.ACCESS_READ, offset=first)
        )
        outline, *buffers = (view[start - first :][:size] for start, size in places)
        return pickle.loads(outline, buffers=buffers)
