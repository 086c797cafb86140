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
from blockband.inputs.column import Column, Declared, Vocabulary, changed_error
from blockband.inputs.encoded import Categories, arrow_texts, series_codes
from blockband.inputs.frames import is_wide, series_items
from blockband.inputs.hashing import ALONE, Workers, array_codes, arrow_codes, code_type
from blockband.inputs.libraries import is_series, series_name
from blockband.inputs.values import is_missing, raw_column
from blockband.kernels.arrays import Array
from blockband.kernels.encoding import mark_used, recode
from blockband.kernels.rows import NO_LABEL

_PROBE = 1 << 16
_FEW = 1 << 10  # rows, for which a hash table is not worth loading
_ALWAYS_PRESENT = {str, int, bool, bytes}  # labels that are never missing or ambiguous

Encoded = tuple[Array, Sequence[Hashable]]  # codes, and the labels that they stand for


def as_labels(values: Any, name: str, workers: Workers = ALONE) -> Column:
    """Codes for labels, which are in sorted order unless they are declared categories."""
    if isinstance(values, Column):
        return values
    if is_series(values):
        name = series_name(values) or name
        if len(values) > _FEW and (texts := arrow_texts(values)) is not None:
            codes, words = arrow_codes(texts, workers)
            return Column(name, codes, vocabulary=Vocabulary(words))
        if encoded := series_codes(values):
            return _from_categories(name, encoded)
        if is_wide(values):
            values = np.array(series_items(values), object)
    column = raw_column(values, name)
    objects = column.values.dtype.kind in "OT"
    codes, labels = _from_objects(column) if objects else _unmasked(column, workers)
    return Column(column.name, codes, vocabulary=Vocabulary(labels), unit=column.unit)


def _unmasked(column: Column, workers: Workers) -> Encoded:
    array = column.values[:]
    if column.mask is None or not column.mask.any():
        return _encode(array, column.tz, workers)
    codes = np.full(len(array), NO_LABEL, np.int32)
    present = ~column.mask
    codes[present], labels = _encode(array[present], column.tz, workers)
    return codes, labels


def crossed_labels(parts: Sequence[Column], workers: Workers = ALONE) -> Column:
    """One column whose labels are tuples, from several. A row that lacks any part has no label."""
    codes = np.zeros(len(parts[0]), np.int64)
    labels: list[tuple[Hashable, ...]] = [()]
    for part in parts:
        own = part.vocabulary.labels if part.vocabulary else ()
        values = part.values[:]
        pairs = np.ma.masked_array(codes * len(own) + values, (codes < 0) | (values < 0))
        column = as_labels(pairs, part.name, workers)
        found: Any = column.vocabulary.labels if column.vocabulary else ()
        labels = [(*labels[pair // len(own)], own[pair % len(own)]) for pair in found]
        codes = column.values[:].astype(np.int64)
    return Column(", ".join(part.name for part in parts), codes, vocabulary=Vocabulary(labels))


def _from_categories(name: str, categories: Categories) -> Column:
    """Arrow's categories may repeat, or be missing values themselves."""
    size = len(categories.labels)
    codes = _checked(categories.codes.copy(), size).astype(code_type(size), copy=False)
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
    seen = np.zeros(size + 1, bool)
    seen[codes[::step].astype(np.intp) - NO_LABEL] = True
    if step > 1 and not seen[1:].all():
        mark_used(seen, codes)
    return seen[1:].nonzero()[0]


def _recoded(codes: Array, size: int, old: Any, new: Any) -> Array:
    """In place, and then as narrow as may be."""
    table = np.full(size + 1, NO_LABEL, np.int32)
    table[1:][old] = new
    recode(codes, table)
    return codes.astype(code_type(len(new)), copy=False)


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


def _encode(values: Array, tz: str | None, workers: Workers) -> Encoded:
    """Codes and sorted labels."""
    if values.dtype.kind in "iub" and len(values) and (encoded := _by_offset(values, workers)):
        return encoded
    if encoded := _by_runs(values, tz, workers):
        return encoded
    if len(values) <= _FEW:
        codes, distinct = _by_sorting(values)
    elif values.dtype.kind in "mM" and (encoded := _by_offset(values.view(np.int64), workers)):
        places, distinct = _by_sorting(np.array(encoded[1], np.int64).view(values.dtype))
        codes = encoded[0]
        if (places != np.arange(len(places))).any():
            codes = _recoded(codes, len(places), slice(None), places)
    else:
        codes, distinct = array_codes(values, _by_sorting, workers)
    return codes, _as_python(distinct, tz)


def _by_runs(values: Array, tz: str | None, workers: Workers) -> Encoded | None:
    """Where labels come in runs, as a panel's dates do, only each run's first is looked up."""
    bits = values.view(np.int64) if values.dtype.kind in "mM" else values  # which compare sooner
    step = len(bits) // 256
    if step < 16 or np.mean(bits[1::step] == bits[:-1:step]) < 0.9:
        return None
    starts = np.append(0, np.flatnonzero(bits[1:] != bits[:-1]) + 1)
    codes, labels = _encode(values[starts], tz, workers)
    return codes.astype(code_type(len(labels))).repeat(np.diff(starts, append=len(bits))), labels


def _by_offset(values: Array, workers: Workers) -> Encoded | None:
    """Whole numbers in a narrow range need no search."""
    probe = values[:: len(values) // 1000 + 1]
    size = int(probe.max()) - int(probe.min()) + 1
    most = min(4 * len(values), 2**30)
    if size > most:
        return None
    codes, low, high = _narrowed(values, code_type(size), workers)
    if (size := high - low + 1) > most:
        return None
    if codes.dtype != code_type(size):  # the probe missed some of the range
        codes = values.astype(code_type(size))
    if low:
        codes -= np.array(low).astype(codes.dtype)
    used = _used(_checked(codes, size), size)
    if len(used) < size:
        codes = _recoded(codes, size, used, np.arange(len(used)))
    elif values.dtype.kind != "b":
        return codes, range(low, high + 1)
    kind = bool if values.dtype.kind == "b" else int
    return codes, [kind(low + step) for step in used.tolist()]


def _narrowed(values: Array, kind: type, workers: Workers) -> tuple[Array, int, int]:
    """A copy, which may wrap as the subtraction does in turn; then the least and greatest value.

    Stretch by stretch, so that each row comes from memory once.
    """
    codes: Array = np.empty(len(values), kind)

    def copy(rows: slice) -> list[int]:
        ends = []
        for start in range(rows.start, rows.stop, 4 * _PROBE):
            own = slice(start, min(start + 4 * _PROBE, rows.stop))
            codes[own] = part = values[own]
            ends += [int(part.min()), int(part.max())]
        return ends

    ends = [end for share in workers.over_shares(copy, len(values)) for end in share]
    return codes, min(ends), max(ends)


def _by_sorting(values: Array) -> tuple[Array, Array]:
    """Codes and the distinct values, of which NaN and NaT are none."""
    present = np.asarray(values == values)
    codes = np.full(len(values), NO_LABEL, np.int32)
    distinct, codes[present] = np.unique(values[present], return_inverse=True)
    return codes, distinct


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
