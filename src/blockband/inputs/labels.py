"""Turning labels of any kind into a Column of codes.

Kernels index by the codes, so those are always a checked copy, which no caller can change. The
vocabulary holds only labels that some row has, so limits and tables count no others.
"""

import datetime as dt
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from blockband.core.axis import axis_of
from blockband.core.labels import in_order, unambiguous
from blockband.core.zones import as_zone
from blockband.inputs.column import Column, Vocabulary, changed_error, frozen
from blockband.inputs.frames import is_series, is_wide, series_codes, series_items, series_name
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
        return _from_categories(series_name(values) or name, *encoded)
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


def _from_categories(name: str, codes: Array, categories: list[Hashable], ordered: bool) -> Column:
    """Arrow's categories may repeat, or be missing values themselves."""
    codes = _checked(codes.copy(), len(categories))
    categories = _plain(categories)
    used = _used(codes, len(categories)).tolist()
    labels = [label for label in dict.fromkeys(categories[i] for i in used) if label is not None]
    declared = Vocabulary(categories) if ordered and len(labels) < len(categories) else None
    vocabulary = Vocabulary(labels if ordered else in_order(labels), declared)
    if vocabulary.labels != categories:
        new_codes = [vocabulary.codes.get(categories[i], NO_LABEL) for i in used]
        codes = _recoded(codes, len(categories), used, new_codes)
    return Column(name, codes, vocabulary=vocabulary)


def _plain(labels: list[Any]) -> list[Any]:
    """With None for every missing one, and with no two times that differ yet compare equal."""
    if set(map(type, labels)) <= _ALWAYS_PRESENT:
        return labels
    return [None if is_missing(label) else unambiguous(label) for label in labels]


def _checked(codes: Array, size: int) -> Array:
    if codes.max(initial=NO_LABEL) >= size or codes.min(initial=0) < NO_LABEL:
        raise changed_error()
    return codes


def _used(codes: Array, size: int) -> Array:
    """The codes that occur. Where they all do, a sample usually shows it."""
    step = len(codes) // (16 * size + 999) + 1
    seen = np.zeros(size + 1, bool)  # NO_LABEL marks the spare place at the end
    seen[codes[::step]] = True
    if step > 1 and not seen[:-1].all():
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
    codes, distinct = (_by_hashing if values.dtype.kind in "SU" else _by_search)(values)
    return codes, _as_python(distinct, tz)


def _by_offset(values: Array) -> Encoded | None:
    """Whole numbers in a narrow range need no search."""
    low = values.min()
    if (size := int(values.max()) - int(low) + 1) > min(4 * len(values), 2**30):
        return None
    codes = np.empty(len(values), _code_type(size))
    np.subtract(values, low, out=codes, dtype=codes.dtype, casting="unsafe")
    used = _used(_checked(codes, size), size)
    if len(used) < size:
        codes = _recoded(codes, size, used, np.arange(len(used)))
    elif values.dtype.kind != "b":
        return codes, range(int(low), int(low) + size)
    return codes, [type(low.item())(int(low) + step) for step in used.tolist()]


def _by_hashing(texts: Array) -> tuple[Array, Array]:
    width = max(-(-texts.itemsize // 4), 1)
    padded = frozen(texts, np.dtype(f"U{width}" if texts.dtype.kind == "U" else f"S{4 * width}"))
    words = padded.view(np.uint32).reshape(-1, width)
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
    """Python's own values, unless they are times finer than it can hold."""
    if labels.dtype.kind in "mM" and axis_of(labels.dtype).seconds < 1e-6:
        coarse = labels.astype(f"{labels.dtype.kind}8[us]")
        if (coarse != labels).any():
            return list(labels)
        labels = coarse
    if tz is None:
        return list(labels.tolist())
    zone = as_zone(tz)
    return [unambiguous(time.replace(tzinfo=dt.UTC).astimezone(zone)) for time in labels.tolist()]
