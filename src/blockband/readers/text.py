"""Reading text files once, piece by piece, into binary columns."""

import codecs
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from blockband.core.errors import Advice, AdvisedError, blamed_on
from blockband.inputs.names import plain_name
from blockband.readers.folders import folder_texts
from blockband.readers.formats import is_json_lines, opened_text, refuse_json_of_columns
from blockband.readers.header import TITLE_LINES, Header, find_header
from blockband.readers.json_lines import JsonParser, field_names
from blockband.readers.notes import in_percent, lines_left_out
from blockband.readers.parser import PieceParser, Undecided
from blockband.readers.parts import Part, Reading
from blockband.readers.paths import File
from blockband.readers.pieces import LONGEST_RECORD, Piece, filled, pieces_of
from blockband.readers.records import Dialect
from blockband.readers.sections import Suspects, Totals, totals_among
from blockband.readers.totals import Tally, tally_of

_HEAD = 1 << 16  # bytes, which double until they hold every line that may be the header
_HEAD_LINES = TITLE_LINES + 100
_TASK = 1 << 18  # bytes that repay handing them to a thread
_NO_HEADER = Header(Dialect("\n", quotes=False), (), 0, 0, ())


def read_parts(files: list[File], reading: Reading) -> list[list[Part]]:
    return _Texts(files, reading).parts()


class _Done(NamedTuple):
    part: Part
    tally: Tally | None
    left_out: dict[str, list[int]]
    suspects: Suspects | None
    piece: Callable[[], Piece] | None  # kept if it has suspects


_Outcome = _Done | Callable[[], Piece]  # a piece may have been put off


@dataclass
class _Text:
    """One file, and what has been read of it."""

    file: File
    blame: str | None  # its name, if errors must say which file they are about
    keys: dict[str, str | None]  # the columns that its folders give
    units: Mapping[int, frozenset[str]] = field(default_factory=dict)
    parser: Any = None
    header: Header = _NO_HEADER
    outcomes: list[_Outcome] = field(default_factory=list)
    totals: Totals = field(default_factory=dict)

    def done(self) -> list[_Done]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, _Done)]


class _Texts:
    """Files that have the same columns share a parser, and so what it learns of conventions."""

    def __init__(self, files: list[File], reading: Reading) -> None:
        self._reading = reading
        folders = folder_texts([Path(file.name or "") for file in files])
        self._texts = [
            _Text(
                file, file.name if len(files) > 1 else None, {k: v[j] for k, v in folders.items()}
            )
            for j, file in enumerate(files)
        ]
        self._parsers: dict[Any, PieceParser | JsonParser] = {}
        self._bytes = 0

    def parts(self) -> list[list[Part]]:
        for text in self._texts[1:]:  # so that a missing column is found before the work
            if text.file.name and text.file.source.is_file():
                with self._opened(text):
                    pass
        pieces = chain.from_iterable(map(self._pieces, self._texts))
        # The first piece, which is small, shows the columns' kinds before threads need them.
        outcomes = self._first_tries([next(pieces)])
        if isinstance(done := outcomes[0][1], _Done):
            self._reading.check(next(iter(done.part.read(False))))
        outcomes += chain.from_iterable(self._reading.each(self._first_tries, _batched(pieces)))
        for text, outcome in outcomes:
            text.outcomes.append(outcome)
        self._finish()
        for text in self._texts:
            _put_off_totals(text)
        self._finish()
        _require_same_units(self._texts)
        self._notify()
        return [[done.part for done in text.done()] for text in self._texts]

    @contextmanager
    def _blamed(self, text: _Text) -> Iterator[None]:
        with blamed_on(text.blame):
            try:
                yield
            except UnicodeError:
                hint = "name its encoding, such as cp1252 or utf-16, with {}"
                fault = f"the file is not {self._reading.text.encoding.upper()} text"
                raise AdvisedError(fault, Advice.naming(hint, "encoding")) from None
            except OSError as error:
                if error.errno:
                    raise
                raise ValueError(f"the file is damaged: {error}") from None

    @contextmanager
    def _opened(self, text: _Text) -> Iterator[tuple[Any, bytearray]]:
        """The stream, and those of the rows' bytes that have been taken from it."""
        with self._blamed(text), opened_text(text.file.source, self._reading.text) as stream:
            head = _head_of(stream)
            if text.parser is None:
                self._find_columns(text, head)
            yield stream, head[text.header.size :]

    def _find_columns(self, text: _Text, head: bytearray) -> None:
        start = codecs.getincrementaldecoder("utf-8")().decode(head)
        if "\0" in start[:4]:
            raise UnicodeError  # UTF-16 without a mark is valid UTF-8, but no text
        keys = list(text.keys)
        if is_json_lines(head):
            refuse_json_of_columns(head)
            header = replace(_NO_HEADER, names=field_names(head))
            make: Any = partial(JsonParser, header.names)
        else:
            header = find_header(start + "\n", self._reading.selection, self._reading.text, keys)
            make = partial(PieceParser, header)
        key = header.dialect, header.names, header.is_written
        if key not in self._parsers:
            self._parsers[key] = make(head[header.size :], keys, self._reading)
        text.parser, text.header = self._parsers[key], header

    def _pieces(self, text: _Text) -> Iterator[tuple[_Text, Piece]]:
        with self._opened(text) as (stream, unread):
            for piece in pieces_of(stream, unread, text.header):
                self._bytes += len(piece.text)
                self._reading.report(f"reading: {self._bytes / 1e6:,.0f} MB")
                yield text, piece._replace(keys=text.keys)

    def _first_tries(self, pieces: Sequence[tuple[_Text, Piece]]) -> list[tuple[_Text, _Outcome]]:
        return [(text, self._first_try(text, piece)) for text, piece in pieces]

    def _first_try(self, text: _Text, piece: Piece) -> _Outcome:
        if piece.is_last and not piece.is_first:
            # A total shows only beside all the other rows, but conventions may be needed sooner.
            with suppress(ValueError):
                text.parser.parse(piece, (), {})
        else:
            with suppress(Undecided):
                return self._done(text, piece)
        return self._reading.spool.keep(piece)

    def _finish(self) -> None:
        """Read the pieces that were put off: each file's last one after its others."""

        def last_try(job: tuple[_Text, int, Callable[[], Piece]]) -> None:
            text, index, load = job
            try:
                text.outcomes[index] = self._done(text, load())
            except Undecided as error:
                raise AdvisedError(*error.args) from None

        for which in (slice(-1), slice(-1, None)):
            jobs = [
                (text, index, outcome)
                for text in self._texts
                for index, outcome in list(enumerate(text.outcomes))[which]
                if not isinstance(outcome, _Done)
            ]
            self._reading.each(last_try, jobs)

    def _done(self, text: _Text, piece: Piece) -> _Done:
        before = [done.tally for done in text.done() if done.tally] if piece.is_last else []
        with self._blamed(text):
            table, left_out, suspects, units = text.parser.parse(piece, before, text.totals)
        if piece.is_first:
            text.units = units
        is_alone = piece.is_first and piece.is_last and not suspects
        tally = None if is_alone else tally_of(table)
        again = self._reading.spool.keep(piece) if suspects else None
        return _Done(self._reading.kept(table), tally, left_out, suspects, again)

    def _notify(self) -> None:
        for text in self._texts:
            left_out = defaultdict(list, title=list(text.header.titles))
            for done in text.done():
                for kind, lines in done.left_out.items():
                    left_out[kind] += lines
            for kind, lines in left_out.items():
                if lines:
                    self._reading.notify(lines_left_out(text.file.name, kind, sorted(lines)))
        for parser, file in {text.parser: text.file for text in reversed(self._texts)}.items():
            for name in parser.columns.in_percent():
                self._reading.notify(in_percent(file.name, name))


def _require_same_units(texts: Sequence[_Text]) -> None:
    """A file may say less about a column than others do, but nothing else."""
    fullest: dict[str, tuple[frozenset[str], _Text]] = {}
    for text in texts:
        for place, units in text.units.items():
            name = text.header.names[place]
            known, first = fullest.setdefault(plain_name(name), (units, text))
            if units > known:
                fullest[plain_name(name)] = units, text
            elif not units <= known:
                raise ValueError(
                    f"column {name!r} is in {min(known - units)} in {first.file.name} but in "
                    f"{min(units - known)} in {text.file.name}; give the files one unit, spelled "
                    "one way, or summarize them apart"
                )


def _put_off_totals(text: _Text) -> None:
    """The pieces that turn out to hold totals are to be read again, without them."""
    pieces = text.done()
    if any(done.suspects for done in pieces):
        found = [(done.suspects, done.part.rows, done.tally) for done in pieces if done.tally]
        text.totals = totals_among(found, bool(pieces[-1].left_out.get("total")))
    for index, done in enumerate(pieces):
        lines = done.suspects.lines.tolist() if done.suspects else ()
        if done.piece and any(line in text.totals for line in lines):
            text.outcomes[index] = done.piece


def _head_of(stream: Any) -> bytearray:
    head, size = bytearray(), _HEAD
    while len(filled(stream, head, size)) == size < LONGEST_RECORD:
        if max(head.count(b"\n"), head.count(b"\r")) > _HEAD_LINES:
            break
        size *= 2
    return head.removeprefix(codecs.BOM_UTF8)


def _batched(pieces: Iterator[tuple[_Text, Piece]]) -> Iterator[list[tuple[_Text, Piece]]]:
    batch, size = [], 0
    for text, piece in pieces:
        batch.append((text, piece))
        if (size := size + len(piece.text)) >= _TASK:
            yield batch
            batch, size = [], 0
    yield batch
