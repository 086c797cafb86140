"""Codes for a long column's distinct values, by a hash of their bytes and on several threads."""

from collections.abc import Callable, Iterable, Sequence
from ctypes import string_at
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.encoding import (
    DAMAGED,
    FIXED,
    OFFSETS,
    TEXT,
    VIEWS,
    Numbering,
    Texts,
    number_known,
    number_texts,
    recode,
)
from blockband.kernels.rows import NO_LABEL

_PIECE = 1 << 17  # rows for one call of a kernel
_LEAST_SHARE = 1 << 18  # rows that repay a thread
ARROW_LAYOUTS = {"string": (OFFSETS, 4), "large_string": (OFFSETS, 8), "string_view": (VIEWS, 16)}


class Workers(NamedTuple):
    """The threads that a call may use, and what runs a function over tasks on that many."""

    threads: int = 1
    run: Callable[[Callable[[Any], Any], Iterable[Any], int], list[Any]] = (
        lambda work, tasks, threads: list(map(work, tasks))
    )

    def over_shares(self, work: Callable[[slice], Any], rows: int) -> list[Any]:
        """The work on a stretch of the rows for each thread."""
        shares = max(min(self.threads, rows // _LEAST_SHARE), 1)
        cuts = [rows * i // shares for i in range(shares + 1)]
        return self.run(work, [slice(*ends) for ends in pairwise(cuts)], self.threads)


ALONE = Workers()
Ranker = Callable[[Array], tuple[Any, Any]]  # from distinct TEXTs to their codes and the labels


def code_type(size: int) -> type[np.signedinteger[Any]]:
    """The narrowest, since a copy's time goes on its fresh memory."""
    return np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32


def array_codes(values: Array, rank: Ranker, workers: Workers) -> tuple[Array, Any]:
    """`rank` is given some of the values, of which no two have the same bytes."""
    values = np.ascontiguousarray(values)
    base, width = values.ctypes.data, values.itemsize
    texts = Texts(FIXED, base, width, np.array([[base, values.nbytes]], np.int64), 0)

    def ranked(known: Array) -> tuple[Any, Any]:
        return rank(values[(known["address"] - base) // max(width, 1)])

    return _codes([(texts, 0, len(values))], ranked, workers)


def arrow_codes(column: Any, workers: Workers) -> tuple[Array, list[str]]:
    """Codes and sorted labels, for a chunked array of one of the ARROW_LAYOUTS."""
    layout = ARROW_LAYOUTS[str(column.type)]
    chunks = [(_texts(own, *layout), own.offset, len(own)) for own in column.chunks if len(own)]
    return _codes(chunks, _sorted_texts, workers)


def _texts(chunk: Any, layout: int, width: int) -> Texts:
    chunk.validate()  # that its buffers are long enough for its rows
    present, items, *data = chunk.buffers()
    buffers = [(own.address, own.size) if own else (0, 0) for own in data or [None]]
    bits = present.address if chunk.null_count else 0
    return Texts(layout, items.address, width, np.array(buffers, np.int64), bits)


def _sorted_texts(known: Array) -> tuple[list[int], list[str]]:
    spans = known["address"].tolist(), known["length"].tolist()
    found = list(map(bytes.decode, map(string_at, *spans)))
    labels = sorted(set(found))  # views of one text differ if their padding does
    codes = dict(zip(labels, range(len(labels)), strict=True))
    return list(map(codes.__getitem__, found)), labels


def _codes(
    chunks: Sequence[tuple[Texts, int, int]], rank: Ranker, workers: Workers
) -> tuple[Array, Any]:
    """For chunks with their offsets and lengths. Threads number apart, and are then reconciled."""
    narrow = np.empty(sum(length for _, _, length in chunks), np.int8)
    shares = workers.over_shares(lambda rows: _Share(chunks, rows, narrow[rows]), len(narrow))
    whole = shares[0].seen
    among_all = [np.arange(1, whole.count + 1), *(whole.adopt(own.seen) for own in shares[1:])]
    ranks, labels = rank(whole.known)
    codes = narrow if whole.count < 2**7 else np.empty(len(narrow), code_type(whole.count))
    table = np.append(NO_LABEL, ranks).astype(np.int32)

    def settle(task: tuple[_Share, Array]) -> None:
        share, places = task
        codes[share.rows] = share.codes
        recode(codes[share.rows], table[np.append([0, 0], places)])

    workers.run(settle, zip(shares, among_all, strict=True), workers.threads)
    return codes, labels


class _Share:
    """Some adjacent rows' own codes, which stay in the room given unless they outgrow its type."""

    def __init__(self, chunks: Sequence[tuple[Texts, int, int]], rows: slice, room: Array) -> None:
        self.rows, self.codes, self.seen = rows, room, _Seen()
        piece = np.empty(min(len(room), _PIECE), np.int32)
        start = 0
        for texts, offset, length in chunks:
            row, stop = max(start, rows.start), min(start + length, rows.stop)
            while row < stop:
                done = self.seen.number(piece[: stop - row], texts, offset + row - start)
                self._keep(piece[:done], row - rows.start)
                row += done
            start += length

    def _keep(self, piece: Array, place: int) -> None:
        if self.codes.dtype != (kind := code_type(self.seen.count)):
            earlier, self.codes = self.codes, np.empty(len(self.codes), kind)
            self.codes[:place] = earlier[:place]
        self.codes[place : place + len(piece)] = piece


class _Seen:
    """A `Numbering` that grows."""

    def __init__(self) -> None:
        self._numbering = _empty_numbering(2**8)

    @property
    def count(self) -> int:
        return int(self._numbering.used[0])

    @property
    def known(self) -> Array:
        return self._numbering.known[1 : self.count + 1]

    def number(self, codes: Array, texts: Texts, first: int) -> int:
        """Write the codes of some rows from `first`, and count those."""
        self._make_room(1)
        if (done := number_texts(codes, self._numbering, texts, first)) == DAMAGED:
            raise ValueError("a column of Arrow text is damaged: it points outside its buffers")
        return done

    def adopt(self, other: "_Seen") -> Array:
        """Its codes here."""
        self._make_room(other.count)
        return self._adopted(other.known)

    def _adopted(self, known: Array) -> Array:
        codes = np.empty(len(known), np.int32)
        number_known(codes, self._numbering, known)
        return codes

    def _make_room(self, more: int) -> None:
        if (needed := self.count + more) >= len(self._numbering.known):
            known, growth = self.known, 16 if needed <= 2**12 else 4
            self._numbering = _empty_numbering(growth << (needed - 1).bit_length())
            self._adopted(known)


def _empty_numbering(size: int) -> Numbering:
    """For a power of two. Few texts get many places, since each clash is a mispredicted branch."""
    places = np.zeros(max(min(16 * size, 2**18), 2 * size, 2**14), np.uint32)
    known = np.empty(size, TEXT)
    known["key"][0] = 2**64 - 1  # which no text has
    return Numbering(places, np.uint64(65 - len(places).bit_length()), known, np.zeros(1, np.int64))
