"""Numbering the distinct texts of a column, or any other values by their bytes.

Arrow spreads a column over many buffers, so a text is known by its address. None is read until it
is known to lie inside its buffer.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Record
from blockband.kernels.intrinsics import high_product, plain, rarely, read_at, stretch
from blockband.kernels.jit import inline, lean, loop
from blockband.kernels.rows import NO_LABEL

FIXED, OFFSETS, VIEWS = range(3)
DAMAGED = -1  # as a number of rows

# A text's key is four words. The first two are as in an Arrow view of a short text: its length and
# four bytes, then eight more. The others hold the rest or, if that does not fit, a hash of it.
TEXT = np.dtype([("key", "u8", 4), ("address", "i8"), ("length", "i8"), ("padding", "i8", 2)])
_SHORT, _KEYED = 12, 28  # bytes
_WORD = np.uint64
Key = tuple[Any, Any, Any, Any]
# For each length, the bits that count in the first word, the second, and the others.
_KEPT = np.array(
    [
        np.frombuffer((b"\xff" * (4 + n if n <= _SHORT else 24)).ljust(24, b"\0"), _WORD)
        for n in range(_KEYED + 1)
    ]
)
# The first's low half is the golden ratio, which spreads a run of whole numbers evenly.
_ODD = tuple(
    map(_WORD, (0x6A09E6679E3779B9, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93))
)
_NO_VIEW = _WORD(1 << 31)  # in a longer text's length, so that no view can equal its first words
_RETRY, _PATIENCE = 1024, 16  # rows until each tighter loop is tried again, after a text too long


class Texts(NamedTuple):
    """One array of them."""

    layout: int
    items: int  # the address of its values, offsets or views
    width: int  # of one of those
    buffers: Array  # the address and size of each that holds text, and at least one
    present: int  # the address of a bit for each row; or 0, if all are


class Numbering(NamedTuple):
    """A hash table. Codes count from 1, and 0 stands for a vacant place or a missing text."""

    places: Array  # a power of two of them, and more than there are codes
    shift: np.uint64  # that leaves one of those from 64 bits
    known: Array  # the TEXT that has each code
    used: Array  # one item, the number of codes given out


@lean
def number_texts(codes: Array, numbering: Numbering, texts: Texts, first: int) -> int:
    """Write the codes of rows from `first` until they or the codes run out; count those rows.

    Two tight loops take the texts that are known and lie at their first place.
    """
    done = plain(0)
    while done < len(codes):
        done += _short_texts(stretch(codes, done, len(codes)), numbering, texts, first + done)
        done += _keyed_texts(stretch(codes, done, done + _RETRY), numbering, texts, first + done)
        stop = done + 1
        while done < min(stop, len(codes)):
            if numbering.used[0] + 1 == len(numbering.known):
                return _without_missing(stretch(codes, 0, done), texts, first)
            code = 0
            length = plain(0)
            if not texts.present or _bit(texts.present, first + done):
                address, length, room = _located(texts, first + done)
                if rarely(not 0 <= length <= room):
                    return DAMAGED
                code = _code_of(numbering, _key(address, length, room), address, length)
            codes[_WORD(done)] = code
            done += 1
            stop = done + _PATIENCE if length > _KEYED else stop
    return _without_missing(codes, texts, first)


@loop
def _without_missing(codes: Array, texts: Texts, first: int) -> int:
    """What lies under a missing row may chance to be a known text."""
    for i in range(len(codes) if texts.present else 0):
        codes[i] *= _bit(texts.present, first + i)
    return len(codes)


@loop
def _short_texts(codes: Array, numbering: Numbering, texts: Texts, first: int) -> int:
    if texts.layout == VIEWS:
        for i in range(len(codes)):
            view = texts.items + 16 * (first + i)
            key = read_at(view, _WORD), read_at(view + 8, _WORD), _WORD(0), _WORD(0)
            if not _is_found(codes, i, numbering, key, 2):
                return i
        return len(codes)
    base, last = texts.buffers[0, 0], texts.buffers[0, 1] - _SHORT
    for i in range(len(codes)):
        start, length = _span(texts, first + i)
        if rarely(not ((0 <= start <= last) & (0 <= length <= _SHORT))):
            return i
        head = _head(base + start, length) & _KEPT[_WORD(length), 0]
        tail = read_at(base + start + 4, _WORD) & _KEPT[_WORD(length), 1]
        if not _is_found(codes, i, numbering, (head, tail, _WORD(0), _WORD(0)), 2):
            return i
    return len(codes)


@loop
def _keyed_texts(codes: Array, numbering: Numbering, texts: Texts, first: int) -> int:
    """No branch depends on a text's length, which would be mispredicted."""
    for i in range(len(codes)):
        address, length, room = _located(texts, first + i)
        if rarely(_WORD(length) > _WORD(_KEYED)) or rarely(max(length, _SHORT) > room):
            return i
        if not _is_found(codes, i, numbering, _whole_key(address, length), 4):
            return i
    return len(codes)


@inline
def _is_found(codes: Array, i: int, numbering: Numbering, key: Key, words: int) -> bool:
    code = numbering.places[_first_place(numbering, key)]
    differs = _differ(numbering.known[code].key, key, words)
    codes[i] = code
    return not rarely(differs)


@inline
def _bit(address: int, index: int) -> bool:
    return bool(read_at(address + (index >> 3), np.uint8) >> (index & 7) & 1)


@inline
def _located(texts: Texts, row: int) -> tuple[Any, Any, Any]:
    """A text's address and length, and the bytes from there to its buffer's end."""
    if texts.layout != VIEWS:
        start, length = _span(texts, row)
        return (
            texts.buffers[0, 0] + start,
            length,
            texts.buffers[0, 1] - start if start >= 0 else -1,
        )
    view = texts.items + 16 * row
    length = _whole(view, 4)
    apart = np.int64(_KEPT[min(_WORD(length), _WORD(_KEYED)), 2])  # all ones, or 0 if it is short
    buffer, start = _WORD(_whole(view + 8, 4) & apart), _whole(view + 12, 4) & apart
    if rarely(start < 0) or rarely(buffer >= _WORD(len(texts.buffers))):
        return 0, 0, -1
    address, room = texts.buffers[buffer, 0] + start, texts.buffers[buffer, 1] - start
    return address & apart | (view + 4) & ~apart, length, room & apart | _SHORT & ~apart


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
def _whole_key(address: int, length: int) -> Key:
    """It reads _SHORT bytes at the least."""
    kept, last = _WORD(length), max(length - 8, 0)
    return (
        _head(address, length) & _KEPT[kept, 0] | _NO_VIEW & _KEPT[kept, 2],
        read_at(address + 4, _WORD) & _KEPT[kept, 1],
        read_at(address + min(last, _SHORT), _WORD) & _KEPT[kept, 2],
        read_at(address + last, _WORD) & _KEPT[kept, 2],
    )


@inline
def _head(address: int, length: int) -> Any:
    return _WORD(read_at(address, np.uint32)) << _WORD(32) | _WORD(length)


@inline
def _key(address: int, length: int, room: int) -> Key:
    head = tail = rest = _WORD(0)
    if rarely(room < _SHORT):  # at a buffer's end, past which nothing may be read
        for at in range(min(length, 4)):
            head |= _WORD(read_at(address + at, np.uint8)) << _WORD(8 * at)
        for at in range(length - 4):
            tail |= _WORD(read_at(address + 4 + at, np.uint8)) << _WORD(8 * at)
        return head << _WORD(32) | _WORD(length), tail, rest, rest
    if length <= _KEYED:
        return _whole_key(address, length)
    at = length - 8
    while at > _SHORT:
        rest ^= read_at(address + at, _WORD)
        rest, at = high_product(rest, _ODD[1]) ^ rest * _ODD[1], at - 8
    head, tail = _head(address, length) | _NO_VIEW, read_at(address + 4, _WORD)
    return head, tail, read_at(address + _SHORT, _WORD), rest


@inline
def _first_place(numbering: Numbering, key: Key) -> Any:
    total = key[0] * _ODD[0] + key[1] * _ODD[1] + key[2] * _ODD[2] + key[3] * _ODD[3]
    return total >> numbering.shift


@inline
def _differ(known: Array, key: Key, words: int) -> bool:
    """In the first two words, or all four."""
    later = (known[2] ^ key[2]) | (known[3] ^ key[3]) if words > 2 else _WORD(0)
    return bool((known[0] ^ key[0]) | (known[1] ^ key[1]) | later)


@inline
def _code_of(numbering: Numbering, key: Key, address: int, length: int) -> Any:
    """A new one if need be, for which there must be room."""
    places, _, known, used = numbering
    place = _first_place(numbering, key)
    while rarely(not _is_text(known[places[place]], key, address, length)):
        if not places[place]:
            places[place] = used[0] = used[0] + 1
            new = known[places[place]]
            new.key[0], new.key[1], new.key[2], new.key[3] = key
            new.address, new.length = address, length
            break
        place = (place + _WORD(1)) & _WORD(len(places) - 1)
    return places[place]


@inline
def _is_text(text: Record, key: Key, address: int, length: int) -> bool:
    if _differ(text.key, key, 4) or text.length != length:
        return False
    at = length - 8 if length > _KEYED else 0
    while at > _SHORT and read_at(text.address + at, _WORD) == read_at(address + at, _WORD):
        at -= 8
    return at <= _SHORT


@lean
def number_known(codes: Array, numbering: Numbering, known: Array) -> None:
    """Write the codes of another numbering's texts, for all of which there must be room."""
    for i in range(len(codes)):
        text = known[i]
        key = text.key[0], text.key[1], text.key[2], text.key[3]
        codes[i] = _code_of(numbering, key, text.address, text.length)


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
