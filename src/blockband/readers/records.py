"""Splitting text into entries, which but for one plain record is left to Arrow's CSV reader."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from blockband.kernels.arrays import Array
from blockband.kernels.text import unmark_quoted

Text = bytes | bytearray
_NEWLINE, _RETURN, _SPACE = b"\n\r "
NULLS = ("", "NULL", r"\N")  # as databases write them
_FILLER = " \t\u00a0\x1a"  # that a blank line may hold
_NEEDS_ARROW = re.compile('["\r\n\ufeff]')  # without these, a record is only cut at separators
_IN_QUOTES = r'"(?:[^"]|"")*"'


class Dialect(NamedTuple):
    sep: str
    quotes: bool = True
    single: bool = False  # whether each space separates, so that two enclose an empty entry

    @property
    def is_loose(self) -> bool:
        """Whether any run of spaces and tabs is one separator."""
        return self.sep == " " and not self.single

    @property
    def pattern(self) -> str:
        """The separator, for a regular expression."""
        return rf"\x{ord(self.sep):02x}"

    def quotes_in(self, text: Text) -> bool:
        return self.quotes and b'"' in text


class Spelling(NamedTuple):
    """What Arrow needs to know to convert entries."""

    missing: Sequence[str] = ()
    even_in_quotes: bool = False  # whether those spellings mean missing there too
    decimal: str = "."


def line_ends(text: Text) -> Array:
    """True at the last byte of each LF, CR LF or CR. A CR at the very end may yet get its LF."""
    codes = np.frombuffer(text, np.uint8)
    ends: Array = codes == _NEWLINE
    if b"\r" in text:
        ends[:-1] |= (codes[:-1] == _RETURN) > ends[1:]
    return ends


def keep_record_ends(ends: Array, text: Text, dialect: Dialect) -> int:
    """Clear the line ends inside quotes. The result is the offset of stray quotes, or −1."""
    if not dialect.quotes_in(text):
        return -1
    codes = np.frombuffer(text, np.uint8)
    codes.flags.writeable = False  # as for bytes, which saves a compile
    return int(unmark_quoted(ends, codes, ord(dialect.sep)))


def split(
    text: Any,
    dialect: Dialect,
    width: int,
    types: Mapping[int, Any],
    spelling: Spelling,
    on_other_width: Callable[[Any], str] | None = None,
) -> dict[int, Any]:
    """The entries at the places in `types`, of records that have `width` entries."""
    table = pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(text) + 1, column_names=[*map(str, range(width))]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.sep,
            quote_char=dialect.quotes and '"',
            newlines_in_values=dialect.quotes_in(text),
            invalid_row_handler=on_other_width,
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=[*map(str, types)],
            column_types={str(place): kind for place, kind in types.items()},
            null_values=spelling.missing,
            strings_can_be_null=True,
            quoted_strings_can_be_null=spelling.even_in_quotes,
            decimal_point=spelling.decimal,
        ),
    )
    return {place: _whole(column) for place, column in zip(types, table.columns, strict=True)}


def _whole(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def needs_tidying(text: Text, dialect: Dialect) -> bool:
    """Whether Arrow would take padding for entries, or miss the quotes that follow it."""
    if dialect.is_loose:
        codes = np.frombuffer(text, np.uint8)
        space, gap = codes == _SPACE, codes <= _SPACE
        beside_gap = (space[1:] & gap[:-1]).any() or (space[:-1] & gap[1:]).any()
        return bool(beside_gap) or text.startswith(b" ") or b"\t" in text
    if dialect.single or not (dialect.quotes_in(text) and b" " in text and b' "' in text):
        return False
    return any(
        start + b' "' in text for start in (dialect.sep.encode(), b" ", b"\n", b"\r")
    ) or text.startswith(b" ")


def _tidied(texts: Any, dialect: Dialect, quoted: bool) -> Any:
    if dialect.sep != " ":
        opening = rf"(^|{dialect.pattern}) *({_IN_QUOTES})"
        return pc.replace_substring_regex(texts, opening, r"\1\2")
    texts = pc.ascii_trim_whitespace(texts)
    if not quoted:
        return pc.binary_join(pc.ascii_split_whitespace(texts), " ")
    entry = rf"({_IN_QUOTES}[^ \t]*|[^ \t]+)[ \t]*"
    return pc.ascii_rtrim(pc.replace_substring_regex(texts, entry, r"\1 "), " ")


def marked(found: Any) -> Array:
    """Arrow's answers as NumPy's, with a null as no."""
    return np.asarray(found.fill_null(False).to_numpy(zero_copy_only=False))


@dataclass(frozen=True)
class Records:
    """The records of a piece that are not blank, each of which may have any width."""

    texts: Any
    lines: Array  # where each begins
    after_blank: Array
    padded: Array  # whether it had more space than separates its entries
    dialect: Dialect

    @classmethod
    def of(cls, text: Text, line: int, dialect: Dialect) -> "Records":
        text.decode()  # Arrow would not say why it fails on another encoding
        ends = line_ends(text)
        ends[-1:] = True
        breaks = np.flatnonzero(ends)
        keep_record_ends(ends, text, dialect)
        closing = np.flatnonzero(ends[breaks])
        offsets = np.append(0, breaks[closing] + 1).astype(np.int32)
        raw = pa.StringArray.from_buffers(len(closing), pa.py_buffer(offsets), pa.py_buffer(text))
        texts = raw = pc.utf8_ltrim(pc.ascii_rtrim(raw, "\r\n"), "\ufeff")
        if needs_tidying(text, dialect):
            texts = pc.utf8_ltrim(_tidied(raw, dialect, dialect.quotes_in(text)), "\ufeff")
        filler = _FILLER + dialect.sep + '"' * dialect.quotes
        blank = marked(pc.equal(pc.utf8_ltrim(texts, filler), ""))
        padded = marked(pc.not_equal(texts, pc.ascii_rtrim(raw, " ")))
        lines = line + np.append(0, closing + 1)[:-1]
        return cls(texts, lines, np.append(False, blank)[:-1], padded, dialect)[~blank]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, kept: Array) -> "Records":
        """Those that a mask marks."""
        if kept.all():
            return self
        lines, after_blank, padded = self.lines[kept], self.after_blank[kept], self.padded[kept]
        return Records(self.texts.filter(kept), lines, after_blank, padded, self.dialect)

    def cells(self, row: int) -> tuple[str, ...]:
        return entries_of(self.texts[row].as_py(), self.dialect)

    def holding(self, pattern: str) -> Array:
        return marked(pc.match_substring_regex(self.texts, pattern))

    def lacking(self, places: Sequence[int], usual: int) -> Array:
        """Whether each has no value at one of these places, where others have one."""
        entries = self.entries(places, self.widths(usual), Spelling(NULLS))
        nulls = (marked(own.is_null()) for own in entries.values() if own.null_count < len(own))
        return np.asarray(np.any([np.zeros(len(self), bool), *nulls], axis=0))

    def widths(self, usual: int) -> Array:
        """Each one's number of entries, or 0 if it leaves a quote open."""
        widths = np.array(pc.count_substring(self.texts, self.dialect.sep)) + 1
        quoted = marked(pc.match_substring(self.texts, '"')) & self.dialect.quotes
        if quoted.any():
            other = rf'[^"{self.dialect.pattern}\r\n][^{self.dialect.pattern}\r\n]*'
            entry = f"(?:{_IN_QUOTES})?(?:{other})?"
            closed = quoted & self.holding(f"^{entry}(?:{self.dialect.pattern}{entry})*$")
            widths[quoted] = 0
            widths[closed] = self[closed]._quoted_widths(usual)
        return np.asarray(widths)

    def _quoted_widths(self, usual: int) -> Array:
        widths = np.full(len(self), usual)

        def note(record: Any) -> str:
            widths[record.number - 1] = record.actual_columns
            return "skip"

        split(self._joined(), self.dialect, usual, {0: pa.string()}, Spelling(), note)
        return widths

    def empty_ends(self) -> Array:
        """How many empty entries each one ends in."""
        sep = self.dialect.sep
        texts = pc.replace_substring(self.texts, '""', "")
        counts = (pc.count_substring(t, sep) for t in (texts, pc.utf8_rtrim(texts, sep + " \t")))
        return np.asarray(pc.subtract(*counts))

    def entries(self, places: Iterable[int], widths: Array, spelling: Spelling) -> dict[int, Any]:
        """Null beyond a record's end. Arrow takes the records of one width at a time."""
        found: dict[int, list[Any]] = {place: [pa.nulls(0, pa.string())] for place in places}
        for width, count in zip(*np.unique(widths, return_counts=True), strict=True):
            types = {place: pa.string() for place in found if place < width}
            alike = self[widths == width]._joined()
            entries = split(alike, self.dialect, width, types, spelling) if types else {}
            for place, own in found.items():
                own.append(entries.get(place, pa.nulls(count, pa.string())))
        order = widths.argsort(kind="stable").argsort(kind="stable")
        return {place: pa.concat_arrays(own).take(order) for place, own in found.items()}

    def _joined(self) -> bytes:
        together = pa.ListArray.from_arrays([0, len(self)], self.texts)
        return bytes(pc.binary_join(together, "\n")[0].as_buffer()) + b"\n"


@lru_cache(maxsize=32)
def entries_of(record: str, dialect: Dialect) -> tuple[str, ...]:
    """Those of one record, without the space around them; none if it is not one."""
    if dialect.sep != " " and not _NEEDS_ARROW.search(record):
        is_blank = not record.strip(_FILLER + dialect.sep)
        return () if is_blank else tuple(entry.strip() for entry in record.split(dialect.sep))
    records = Records.of(f"{record}\n".encode(), 1, dialect)
    if len(records) != 1 or not (width := int(records.widths(1)[0])):
        return ()
    types = dict.fromkeys(range(width), pa.string())
    entries = split(records._joined(), dialect, width, types, Spelling())
    return tuple(entry[0].as_py().strip() for entry in entries.values())
