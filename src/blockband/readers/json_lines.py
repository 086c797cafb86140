"""JSON Lines: one object on each line, whose wanted fields Arrow reads."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from blockband.core.errors import Advice
from blockband.readers.columns import FIRST_LINES, Columns
from blockband.readers.entries import BadEntry
from blockband.readers.header import TITLE_LINES
from blockband.readers.parser import Parsed, at_line
from blockband.readers.parts import Reading
from blockband.readers.pieces import Piece
from blockband.readers.records import Text
from blockband.readers.sections import Totals
from blockband.readers.totals import Tally

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*+")|NaN')
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def field_names(head: Text) -> tuple[str, ...]:
    early = islice(_objects(head), TITLE_LINES)
    return tuple(dict.fromkeys(name for record in early for name in record))


class JsonParser:
    def __init__(
        self, names: Sequence[str], start: Text, keys: Sequence[str], reading: Reading
    ) -> None:
        def first(place: int) -> Any:
            values = (own.get(names[place]) for own in islice(_objects(start), FIRST_LINES))
            return pa.array([own for own in values if isinstance(own, str)], pa.string())

        self.columns = Columns(names, keys, reading, True, first)
        if not self.columns.places:
            raise ValueError("x and y are both names of folders; take one from the files")

    def parse(self, piece: Piece, before: Sequence[Tally], totals: Totals) -> Parsed:
        try:
            entries = self._entries(piece.text)
            table = self.columns.checked(self.columns.table(entries, piece.keys), entries)
        except BadEntry as bad:
            numbered = enumerate(bytes(piece.text).splitlines(), piece.line)
            lines = [number for number, line in numbered if line.strip()]
            raise at_line(bad, lines + lines[-1:] * bad.index) from None
        return Parsed(table, {})

    def _entries(self, text: Text) -> dict[int, Any]:
        if b"N" in text and b"NaN" in text:  # which is no JSON, though Python writes it
            text = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", text)
        # Arrow would guess a type for every field, and fail on one that is unused and mixed.
        names = {place: self.columns.names[place] for place in self.columns.places}
        types = {name: _first_type(text, name) for name in names.values()}
        widened = {name: pa.float64() if own == pa.int64() else own for name, own in types.items()}
        table = _read(text, types)
        if isinstance(table, str) and isinstance(table := _read(text, widened), str):
            raise _first_fault(text, widened)
        entries = {place: table[name].combine_chunks() for place, name in names.items()}
        return entries | {place: entries[place].cast(pa.string()) for place in self.columns.labels}


def _objects(text: Text) -> Iterator[dict[str, Any]]:
    """Arrow says what is wrong with the other lines."""
    for line in re.finditer(rb"[^\r\n]+", text):
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line[0]), dict):
                yield record


def _first_type(text: Text, name: str) -> Any:
    value = next((record[name] for record in _objects(text) if record.get(name) is not None), "")
    return _TYPES.get(type(value), pa.string())


def _read(text: Text, types: dict[str, Any]) -> Any:
    """The table, or else what is wrong."""
    schema = pa.schema(types)
    if text.isspace():
        return schema.empty_table()
    try:
        table = pyarrow.json.read_json(
            pa.py_buffer(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)  # the reader does not check the encoding
    except pa.ArrowInvalid as error:
        return str(error).partition(" in row ")[0]
    return table


def _first_fault(text: Text, types: dict[str, Any]) -> BadEntry:
    """Arrow does not always say where it is."""
    text.decode()
    lines = [line for line in text.splitlines(keepends=True) if line.strip()]

    def up_to(index: int) -> Any:
        return _read(b"".join(lines[: index + 1]), types)

    index = bisect_left(range(len(lines) - 1), True, key=lambda at: isinstance(up_to(at), str))
    fault = up_to(index) if isinstance(up_to(index), str) else _read(text, types)
    return BadEntry(
        index, fault, Advice.plain("give each line one object, and each field one type")
    )
