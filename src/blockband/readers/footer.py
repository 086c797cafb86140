"""Opening a Parquet file that has 128-bit integers, for the sake of its other columns.

Arrow refuses the whole file on seeing that width in the schema that Polars stores in the footer.
So a copy of the footer is given to it in which those columns claim 64 bits.
"""

import base64
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_STORED_SCHEMA = re.compile(rb"(?s)ARROW:schema.{2,6}?(/////[\w+/]+=*)")
# From Arrow's Message.fbs and Schema.fbs: the places of fields in their tables.
_HEADER, _FIELDS, _TYPE_TAG, _TYPE, _CHILDREN, _BIT_WIDTH = 2, 1, 2, 3, 5, 0
_INTEGER = 2
_PREFIX = 8  # bytes before a message, and after a footer


def metadata_without_wide_integers(path: Path) -> Any:
    with path.open("rb") as file:
        file.seek(-_PREFIX, 2)
        file.seek(-_PREFIX - int.from_bytes(file.read(4), "little"), 2)
        footer = file.read()
    footer = _STORED_SCHEMA.sub(
        lambda found: found[0].replace(found[1], _narrowed(found[1])), footer
    )
    return pq.read_metadata(pa.py_buffer(b"PAR1" + footer))


def _narrowed(encoded: bytes) -> bytes:
    message = bytearray(base64.b64decode(encoded))

    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(message[at : at + size], "little", signed=True)

    def followed(at: int) -> int:
        return at + number(at)

    def field(table: int, place: int) -> int:
        """Where it lies, or 0 if it is left out."""
        index, entry = table - number(table), 4 + 2 * place
        offset = number(index + entry, 2) if entry < number(index, 2) else 0
        return offset and table + offset

    def narrow(columns: int) -> None:
        start = followed(columns)
        for column in map(followed, range(start + 4, start + 4 + 4 * number(start), 4)):
            if message[field(column, _TYPE_TAG)] == _INTEGER:
                width = field(followed(field(column, _TYPE)), _BIT_WIDTH)
                message[width] = min(message[width], 64)
            if children := field(column, _CHILDREN):
                narrow(children)

    narrow(field(followed(field(followed(_PREFIX), _HEADER)), _FIELDS))
    return base64.b64encode(message)
