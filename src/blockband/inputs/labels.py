"""Turning labels of any kind into a Column of codes.

Kernels index by the codes, so those are always a checked copy, which no caller can change. The
vocabulary holds only labels that some row has, so limits and tables count no others.
"""

import datetime as dt
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from blockband.core.axis import axis_of
from blockband.core.labels import in_order, unambiguous
from blockband.core.zones import as_zone
from blockband.inputs.column import Column, Declared, Vocabulary, changed_error, frozen
from blockband.inputs.frames import (
    Categories,
    is_series,
    is_wide,
    series_codes,
    series_items,
    series_name,
)
from blockband.inputs.values import is_missing, raw_column
from blockband.kernels.arrays import Array
from blockband.kernels.encoding import TOO_MANY, number_rows
from blockband.kernels.rows import NO_LABEL

_PROBE = 1 << 16
_ALWAYS_PRESENT = {str, int, bool, bytes}  # labels that are never missing or ambiguous

Encoded = tuple[Array, Sequence[Hashable]]  # codes, and the labels that they stand for


def as_labels(values: Any, name: str) -> Column:
    """Codes for labels, which are in sorted order unless they are declared categories."""
    if isinstance(values, Column):
        return values
    if is_series(values) and (encoded := series_codes(values)):
        return _from_categories(series_name(values) or name, encoded)
    if is_series(values) and is_wide(values):
        name = series_name(values) or name
        values = np.array(series_items(values), object)
    column = raw_column(values, name)
    codes, labels = _from_objects(column) if column.values.dtype.kind in "OT" else _present(column)
    return Column(column.name, codes, vocabulary=Vocabulary(labels), unit=column.unit)


def _present(column: Column) -> Encoded:
    array = column.values[:]
    missing = None if array.dtype.kind in "iubSU" and column.mask is None else column.missing()
    if missing is None or not missing.any():
        return _encode(array, column.tz)
    codes = np.full(len(array), NO_LABEL, np.int32)
    present = ~missing
    codes[present], labels = _encode(array[present], column.tz)
    return codes, labels


def crossed_labels(parts: Sequence[Column]) -> Column:
    """One column whose labels are tuples, from several. A row that lacks any part has no label."""
    codes = np.zeros(len(parts[0]), np.int64)
    labels: list[tuple[Hashable, ...]] = [()]
    for part in parts:
        own = part.vocabulary.labels if part.vocabulary else ()
        values = part.values[:]
        pairs = np.ma.masked_array(codes * len(own) + values, (codes < 0) | (values < 0))
        column = as_labels(pairs, part.name)
        found: Any = column.vocabulary.labels if column.vocabulary else ()
        labels = [(*labels[pair // len(own)], own[pair % len(own)]) for pair in found]
        codes = column.values[:].astype(np.int64)
    return Column(", ".join(part.name for part in parts), codes, vocabulary=Vocabulary(labels))


def _from_categories(name: str, categories: Categories) -> Column:
    """Arrow's categories may repeat, or be missing values themselves."""
    size = len(categories.labels)
    codes = _checked(categories.codes.copy(), size)
    used = _used(codes, size)
    found = _plain(categories.labels_at(used))
    places = dict(zip(found, used.tolist(), strict=True))
    places.pop(None, None)
    if categories.ordered:
        vocabulary = Vocabulary(list(places), Declared(categories.labels, places))
    else:
        vocabulary = Vocabulary(in_order(list(places)))
    if len(used) < size or vocabulary.labels != found:
        new_codes = [vocabulary.codes.get(label, NO_LABEL) for label in found]
        codes = _recoded(codes, size, used, new_codes)
    return Column(name, codes, vocabulary=vocabulary)


def _plain(labels: list[Hashable]) -> list[Hashable]:
    """With None for every missing one, and with no two times that differ yet compare equal."""
    if set(map(type, labels)) <= _ALWAYS_PRESENT:
        return labels
    return [None if is_missing(label) else unambiguous(label) for label in labels]


def _checked(codes: Array, size: int) -> Array:
    if len(codes) and not (codes[codes.argmin()] >= NO_LABEL and codes[codes.argmax()] < size):
        raise changed_error()
    return codes


def _used(codes: Array, size: int) -> Array:
    """The codes that occur. Where they all do, a sample usually shows it."""
    step = len(codes) // (16 * size + 999) + 1
    seen = np.zeros(size + 1, bool)  # NO_LABEL marks the spare place at the end
    seen[codes[::step].astype(np.intp)] = True
    if step > 1 and np.count_nonzero(seen[:-1]) < size:
        for start in range(0, len(codes), _PROBE):
            seen[codes[start : start + _PROBE].astype(np.intp)] = True
    return seen[:-1].nonzero()[0]


def _recoded(codes: Array, size: int, old: Any, new: Any) -> Array:
    table = np.full(size + 1, NO_LABEL, _code_type(len(new)))
    table[old] = new
    result = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), _PROBE):  # since `take` first widens its indexes
        result[start : start + _PROBE] = table.take(codes[start : start + _PROBE])
    return result


def _code_type(size: int) -> type[np.signedinteger[Any]]:
    """The narrowest, since a copy's time goes on its fresh memory."""
    return np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32


def _from_objects(column: Column) -> Encoded:
    objects = column.values[:].tolist()
    if column.mask is not None:
        objects = [
            None if hidden else own for own, hidden in zip(objects, column.mask, strict=True)
        ]
    try:
        distinct = dict.fromkeys(objects)
        if _any_ambiguous(distinct):
            objects = list(map(unambiguous, objects))
            distinct = dict.fromkeys(objects)
        labels = in_order([label for label in distinct if not is_missing(label)])
    except TypeError as error:
        raise TypeError(f"the labels in {column.name} must be hashable: {error}") from None
    find = Vocabulary(labels).codes.get
    return np.array([find(label, NO_LABEL) for label in objects], np.int32), labels


def _any_ambiguous(labels: Collection[Any]) -> bool:
    kinds = set(map(type, labels))
    return not kinds <= _ALWAYS_PRESENT and any(unambiguous(own) is not own for own in labels)


def _encode(values: Array, tz: str | None) -> Encoded:
    """Codes and sorted labels."""
    if values.dtype.kind in "iub" and len(values) and (encoded := _by_offset(values)):
        return encoded
    if encoded := _by_runs(values, tz):
        return encoded
    hashed = values.dtype.kind in "SU" or (values.dtype.kind in "mM" and len(values) > _PROBE)
    codes, distinct = (_by_hashing if hashed else _by_search)(values)
    return codes, _as_python(distinct, tz)


def _by_runs(values: Array, tz: str | None) -> Encoded | None:
    """Where labels come in runs, as a panel's dates do, only each run's first is looked up."""
    bits = values.view(np.int64) if values.dtype.kind in "mM" else values  # which compare sooner
    step = len(bits) // 256
    if step < 16 or np.mean(bits[1::step] == bits[:-1:step]) < 0.9:
        return None
    starts = np.append(0, np.flatnonzero(bits[1:] != bits[:-1]) + 1)
    codes, labels = _encode(values[starts], tz)
    return codes.astype(_code_type(len(labels))).repeat(np.diff(starts, append=len(bits))), labels


def _by_offset(values: Array) -> Encoded | None:
    """Whole numbers in a narrow range need no search."""
    probe = values[:: len(values) // 1000 + 1]
    size = int(probe.max()) - int(probe.min()) + 1
    most = min(4 * len(values), 2**30)
    if size > most:
        return None
    codes, low, high = _narrowed(values, _code_type(size))
    if (size := high - low + 1) > most:
        return None
    if codes.dtype != _code_type(size):  # the probe missed some of the range
        codes = values.astype(_code_type(size))
    if low:
        codes -= np.array(low).astype(codes.dtype)
    used = _used(_checked(codes, size), size)
    if len(used) < size:
        codes = _recoded(codes, size, used, np.arange(len(used)))
    elif values.dtype.kind != "b":
        return codes, range(low, high + 1)
    kind = bool if values.dtype.kind == "b" else int
    return codes, [kind(low + step) for step in used.tolist()]


def _narrowed(values: Array, kind: type) -> tuple[Array, int, int]:
    """A copy, which may wrap as the subtraction does in turn; then the least and greatest value.

    Stretch by stretch, so that each row comes from memory once.
    """
    codes: Array = np.empty(len(values), kind)
    ends = []
    for start in range(0, len(values), _PROBE):
        codes[start : start + _PROBE] = part = values[start : start + _PROBE]
        ends += [int(part.min()), int(part.max())]
    return codes, min(ends), max(ends)


def _by_hashing(texts: Array) -> tuple[Array, Array]:
    """For text, and for times by their bytes."""
    width = max(-(-texts.itemsize // 4), 1)
    padded = {"U": f"U{width}", "S": f"S{4 * width}"}.get(texts.dtype.kind, texts.dtype)
    words = frozen(texts, np.dtype(padded)).view(np.uint32).reshape(-1, width)
    codes = np.empty(len(texts), np.int32)
    firsts = np.empty(256, np.int64)
    while (count := number_rows(codes, firsts, words)) == TOO_MANY:
        firsts = np.empty(min(32 * len(firsts), len(texts)), np.int64)
    distinct, places = np.unique(texts[firsts[:count]], return_inverse=True)
    return places.astype(np.int32).take(codes), distinct


def _by_search(values: Array) -> tuple[Array, Array]:
    # Looking labels up among a sample's is quicker than sorting them all, when there are few.
    distinct = np.unique(values[:: len(values) // _PROBE + 1])
    codes = distinct.searchsorted(values)
    unseen = distinct.take(codes, mode="clip") != values if len(values) else codes > 0
    if unseen.any():
        distinct = np.union1d(distinct, values[unseen])
        codes = distinct.searchsorted(values)
    return _checked(codes, len(distinct)), distinct


def _as_python(labels: Array, tz: str | None) -> list[Any]:
    """Python's own values, but for times that are finer than it can hold."""
    if labels.dtype.kind in "mM" and axis_of(labels.dtype).seconds < 1e-6:
        coarse = labels.astype(f"{labels.dtype.kind}8[us]")
        if (finer := coarse != labels).any():
            # The others must equal the labels of a chunk that has no such time.
            others = _as_python(coarse, tz) if tz else list(coarse)
            return [(labels if own else others)[i] for i, own in enumerate(finer.tolist())]
        labels = coarse
    if tz is None:
        return list(labels.tolist())
    return [_in_zone(time, as_zone(tz)) for time in labels]


def _in_zone(time: np.datetime64, zone: dt.tzinfo) -> Any:
    """As it is, if it lies beyond Python's years."""
    with suppress(OverflowError):
        if isinstance(own := time.item(), dt.datetime):
            return unambiguous(own.replace(tzinfo=dt.UTC).astimezone(zone))
    return time
