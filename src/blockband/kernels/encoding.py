"""Numbering the distinct texts of a column, or any other values by their bytes.

Arrow spreads a column over many buffers, so a text is known by its address. None is read until it
is known to lie inside its buffer.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import high_product, plain, rarely, read_at, stretch
from blockband.kernels.jit import inline, lean, loop
from blockband.kernels.rows import NO_LABEL

FIXED, OFFSETS, VIEWS = range(3)
DAMAGED = -1  # as a number of rows

# The key is that of an Arrow view: the length and four bytes, then eight more. Where a text is
# longer than that, the second half is a hash of it all.
TEXT = np.dtype([("head", "u8"), ("tail", "u8"), ("address", "i8"), ("length", "i8")])
_SHORT = 12
_WORD = np.uint64
_KEPT = np.array([np.frombuffer((b"\xff" * (4 + n)).ljust(16, b"\0"), "u8") for n in range(13)])
# The first's low half is the golden ratio, which spreads a run of whole numbers evenly.
_ODD = _WORD(0x6A09E6679E3779B9), _WORD(0xBF58476D1CE4E5B9)
_NO_VIEW = _WORD(1 << 63)  # in a hash, so that it equals no view's buffer and offset


class Texts(NamedTuple):
    """One array of them."""

    layout: int
    items: int  # the address of its values, offsets or views
    width: int  # of one of those
    buffers: Array  # the address and size of each that holds text
    present: int  # the address of a bit for each row; or 0, if all are


class Numbering(NamedTuple):
    """A hash table. Codes count from 1, and 0 stands for a vacant place or a missing text."""

    places: Array  # a power of two of them, and more than there are codes
    shift: np.uint64  # that leaves one of those from 64 bits
    known: Array  # the TEXT that has each code
    used: Array  # one item, the number of codes given out


@lean
def number_texts(codes: Array, numbering: Numbering, texts: Texts, first: int) -> int:
    """Write the codes of rows from `first` until they or the codes run out; count those rows."""
    done = plain(0)
    while done < len(codes):
        done += _known_and_short(stretch(codes, done, len(codes)), numbering, texts, first + done)
        length = _SHORT + 1
        while done < len(codes) and length > _SHORT:
            if numbering.used[0] + 1 == len(numbering.known):
                return _without_missing(stretch(codes, 0, done), texts, first)
            code = length = 0
            if not texts.present or _bit(texts.present, first + done):
                address, length, room = _located(texts, first + done)
                if rarely(not 0 <= length <= room):
                    return DAMAGED
                head, tail = _key(address, length, room)
                code = _code_of(numbering, head, tail, address, length)
            codes[_WORD(done)] = code
            done += 1
    return _without_missing(codes, texts, first)


@loop
def _without_missing(codes: Array, texts: Texts, first: int) -> int:
    """What lies under a missing row may chance to be a known text."""
    for i in range(len(codes) if texts.present else 0):
        codes[i] *= _bit(texts.present, first + i)
    return len(codes)


@loop
def _known_and_short(codes: Array, numbering: Numbering, texts: Texts, first: int) -> int:
    """Go on while texts are both, and lie at their first place, in loops that fit the registers."""
    if texts.layout == VIEWS:
        for i in range(len(codes)):
            view = texts.items + 16 * (first + i)
            if not _is_found(codes, i, numbering, read_at(view, _WORD), read_at(view + 8, _WORD)):
                return i
        return len(codes)
    base, last = texts.buffers[0, 0], texts.buffers[0, 1] - _SHORT
    for i in range(len(codes)):
        start, length = _span(texts, first + i)
        if rarely(not ((0 <= start <= last) & (0 <= length <= _SHORT))):
            return i
        head, tail = _short_key(base + start, length)
        if not _is_found(codes, i, numbering, head, tail):
            return i
    return len(codes)


@inline
def _is_found(codes: Array, i: int, numbering: Numbering, head: Any, tail: Any) -> bool:
    code = numbering.places[_first_place(numbering, head, tail)]
    codes[i], text = code, numbering.known[code]
    return not rarely((text.head ^ head) | (text.tail ^ tail) != 0)


@inline
def _first_place(numbering: Numbering, head: Any, tail: Any) -> Any:
    return (head * _ODD[0] + tail * _ODD[1]) >> numbering.shift


@inline
def _bit(address: int, index: int) -> bool:
    return bool(read_at(address + (index >> 3), np.uint8) >> (index & 7) & 1)


@inline
def _located(texts: Texts, row: int) -> tuple[Any, Any, Any]:
    """A text's address and length, and the bytes from there to its buffer's end."""
    if texts.layout == VIEWS:
        view = texts.items + 16 * row
        length, buffer, start = _whole(view, 4), _whole(view + 8, 4), _whole(view + 12, 4)
        if length <= _SHORT:
            return view + 4, length, _SHORT
    else:
        buffer, (start, length) = 0, _span(texts, row)
    if rarely(start < 0 or not 0 <= buffer < len(texts.buffers)):
        return 0, -1, 0
    own = texts.buffers[_WORD(buffer)]
    return own[0] + start, length, own[1] - start


@inline
def _span(texts: Texts, row: int) -> tuple[Any, Any]:
    """A text's start and length, in a layout that has one buffer."""
    if texts.layout == FIXED:
        return texts.width * row, texts.width
    start = _whole(texts.items + texts.width * row, texts.width)
    return start, _whole(texts.items + texts.width * (row + 1), texts.width) - start


@inline
def _whole(address: int, width: int) -> Any:
    return read_at(address, np.int64) if width == 8 else np.int64(read_at(address, np.int32))


@inline
def _key(address: int, length: int, room: int) -> tuple[Any, Any]:
    head = tail = _WORD(0)
    if rarely(room < _SHORT):  # at a buffer's end, past which nothing may be read
        for at in range(min(length, 4)):
            head |= _WORD(read_at(address + at, np.uint8)) << _WORD(8 * at)
        for at in range(length - 4):
            tail |= _WORD(read_at(address + 4 + at, np.uint8)) << _WORD(8 * at)
        return head << _WORD(32) | _WORD(length), tail
    if length <= _SHORT:
        return _short_key(address, length)
    at = 4
    while at < length - 8:
        tail = _stirred(tail ^ read_at(address + at, _WORD))
        at += 8
    return _head(address, length), _stirred(tail ^ read_at(address + length - 8, _WORD)) | _NO_VIEW


@inline
def _short_key(address: int, length: int) -> tuple[Any, Any]:
    head, tail = _head(address, length), read_at(address + 4, _WORD)
    return head & _KEPT[_WORD(length), 0], tail & _KEPT[_WORD(length), 1]


@inline
def _head(address: int, length: int) -> Any:
    return _WORD(read_at(address, np.uint32)) << _WORD(32) | _WORD(length)


@inline
def _stirred(word: Any) -> Any:
    return high_product(word, _ODD[1]) ^ word * _ODD[1]


@inline
def _code_of(numbering: Numbering, head: Any, tail: Any, address: int, length: int) -> Any:
    """A new one if need be, for which there must be room."""
    places, _, known, used = numbering
    place = _first_place(numbering, head, tail)
    while rarely(not _is_text(known[places[place]], head, tail, address, length)):
        if not places[place]:
            places[place] = used[0] = used[0] + 1
            new = known[places[place]]
            new.head, new.tail, new.address, new.length = head, tail, address, length
            break
        place = (place + _WORD(1)) & _WORD(len(places) - 1)
    return places[place]


@inline
def _is_text(text: Any, head: Any, tail: Any, address: int, length: int) -> bool:
    differs = (text.head ^ head) | (text.tail ^ tail)
    if length <= _SHORT:
        return not differs
    if rarely(differs != 0 or text.length != length):
        return False
    at = length - 8
    while at > 0 and read_at(text.address + at, _WORD) == read_at(address + at, _WORD):
        at -= 8
    return at <= 0 and read_at(text.address, _WORD) == read_at(address, _WORD)


@lean
def number_known(codes: Array, numbering: Numbering, known: Array) -> None:
    """Write the codes of another numbering's texts, for all of which there must be room."""
    for i in range(len(codes)):
        text = known[i]
        codes[i] = _code_of(numbering, text.head, text.tail, text.address, text.length)


@lean
def recode(codes: Array, table: Array) -> None:
    """Replace each code by its item in the table, whose first is for NO_LABEL."""
    for i in range(len(codes)):
        codes[i] = table[np.uint32(codes[i] - NO_LABEL)]


@lean
def mark_used(used: Array, codes: Array) -> None:
    """The first mark is for NO_LABEL."""
    for i in range(len(codes)):
        used[np.uint32(codes[i] - NO_LABEL)] = True
