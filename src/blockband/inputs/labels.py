"""Turning labels of any kind into a Column of codes."""

import datetime as dt
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from blockband.core.axis import as_zone, axis_of
from blockband.core.labels import in_order
from blockband.inputs.column import Column, Vocabulary, frozen
from blockband.inputs.frames import is_series, is_wide, series_codes, series_items, series_name
from blockband.inputs.values import is_missing, raw_column
from blockband.kernels.arrays import Array
from blockband.kernels.encoding import TOO_MANY, number_rows
from blockband.kernels.rows import NO_LABEL

_PROBE = 1 << 16


def as_labels(values: Any, name: str) -> Column:
    """Codes for labels, which are in sorted order unless they are declared categories."""
    if isinstance(values, Column):
        return values
    if is_series(values) and (encoded := series_codes(values)):
        codes, labels, ordered = encoded
        column = _coded(series_name(values) or name, codes, labels)
        return column if ordered else _sorted(column, labels)
    if is_series(values) and is_wide(values):
        name = series_name(values) or name
        values = np.array(series_items(values), object)
    column = raw_column(values, name)
    array = column.values[:]
    if array.dtype.kind in "OT":
        return _from_objects(column)
    missing = None if array.dtype.kind in "iubSU" and column.mask is None else column.missing()
    if missing is None or not missing.any():
        return _coded(column.name, *_encode(array, column.tz))
    codes = np.full(len(array), NO_LABEL, np.int32)
    codes[~missing], distinct = _encode(array[~missing], column.tz)
    return _coded(column.name, codes, distinct)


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
    return _coded(", ".join(part.name for part in parts), codes, labels)


def _coded(name: str, codes: Array, labels: Sequence[Hashable]) -> Column:
    codes = codes if codes.dtype.kind == "i" else codes.astype(np.int32)
    return Column(name, codes, vocabulary=Vocabulary(labels))


def _sorted(column: Column, labels: Sequence[Hashable]) -> Column:
    distinct = [label for label in dict.fromkeys(labels) if label is not None]
    return column.like(_coded(column.name, np.empty(0), in_order(distinct)))


def _from_objects(column: Column) -> Column:
    objects = column.values[:].tolist()
    try:
        labels = [label for label in dict.fromkeys(objects) if not is_missing(label)]
    except TypeError as error:
        raise TypeError(f"the labels in {column.name} must be hashable: {error}") from None
    vocabulary = Vocabulary(in_order(labels))
    find = vocabulary.codes.get
    codes = np.array([find(label, NO_LABEL) for label in objects], np.int32)
    if column.mask is not None:
        codes[column.mask] = NO_LABEL
    return Column(column.name, codes, vocabulary=vocabulary)


def _encode(values: Array, tz: str | None) -> tuple[Array, Sequence[Hashable]]:
    """Codes and sorted labels, among which may be some that no row has."""
    if values.dtype.kind == "b":
        return values, [False, True]
    if values.dtype.kind in "iu" and len(values) and (encoded := _by_offset(values)):
        return encoded
    codes, distinct = (_by_hashing if values.dtype.kind in "SU" else _by_search)(values)
    return codes, _as_python(distinct, tz)


def _by_offset(values: Array) -> tuple[Array, Sequence[int]] | None:
    """Whole numbers in a narrow range need no search, and from near 0 are their own codes."""
    widest = min(4 * len(values), 2**30)
    if values.dtype.kind == "i" and values.dtype.isnative and values.itemsize >= 4:
        size = int(values.view(f"u{values.itemsize}").max()) + 1  # huge if any is negative
        if size <= widest and _mostly_used(values, size):
            return values, range(size)
    low, high = values.min(), values.max()
    if (size := int(high) - int(low) + 1) > widest:
        return None
    codes = np.empty(len(values), np.int32)
    np.subtract(values, low, out=codes, dtype=np.int32, casting="unsafe")
    if _mostly_used(codes, size):
        return codes, range(int(low), int(high) + 1)
    present = np.bincount(codes) > 0
    labels = [int(low) + step for step in np.flatnonzero(present).tolist()]
    return (np.cumsum(present, dtype=np.int32) - 1)[codes], labels


def _mostly_used(codes: Array, size: int) -> bool:
    """Whether a sample shows over half of these codes, and 0 or 1 among them."""
    counts = np.bincount(codes[:: len(codes) // (8 * size + 999) + 1])
    return bool(np.count_nonzero(counts) > size // 2 and counts[:2].any())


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
    return codes, distinct


def _as_python(labels: Array, tz: str | None) -> list[Any]:
    """Python's own values, unless they are times finer than it can hold."""
    if labels.dtype.kind in "mM" and axis_of(labels.dtype).seconds < 1e-6:
        coarse = labels.astype(f"{labels.dtype.kind}8[us]")
        if (coarse != labels).any():
            return list(labels)
        labels = coarse
    if tz is None:
        return list(labels.tolist())
    return [time.replace(tzinfo=dt.UTC).astimezone(as_zone(tz)) for time in labels.tolist()]
