"""Reading an x that may hold labels, as well as numbers or times."""

import datetime as dt
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from blockband.inputs.column import Column
from blockband.inputs.frames import has_label_type
from blockband.inputs.hashing import ALONE, Workers
from blockband.inputs.labels import as_labels
from blockband.inputs.libraries import is_series
from blockband.inputs.values import as_column, is_missing, is_plain, raw_column

_MEASURES = Real, Decimal, np.bool_, dt.date, dt.timedelta, np.datetime64, np.timedelta64


def as_x(values: Any, name: str, workers: Workers = ALONE) -> Column:
    """Categories that are themselves numbers or times count as those."""
    if is_plain(values):
        return Column(name, values)
    if isinstance(values, Column) and values.vocabulary is not None:
        return values
    if not (is_series(values) and has_label_type(values)):
        values = raw_column(values, name)
        if not is_text(values):
            return as_column(values, name, times=True, units=True)
    column = as_labels(values, name, workers) if is_series(values) else _as_labels(values, workers)
    labels = column.vocabulary.labels if column.vocabulary else ()
    if any(issubclass(kind, _MEASURES) for kind in set(map(type, labels))):
        return as_column(values, name, times=True, units=True)  # which names the odd one out
    return column


def _as_labels(raw: Column, workers: Workers) -> Column:
    values = raw.values[:] if raw.mask is None else np.ma.array(raw.values[:], mask=raw.mask)
    return as_labels(values, raw.name, workers)


def is_text(raw: Column) -> bool:
    if raw.values.dtype.kind != "O":
        return raw.values.dtype.kind in "SUT"
    first = next((item for item in raw.values[:] if not is_missing(item)), 0)
    return isinstance(first, str | bytes)
