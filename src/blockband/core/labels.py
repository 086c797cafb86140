"""Labels, which are the user's own values: their order and their text."""

import datetime as dt
from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import is_
from typing import Any

import numpy as np


def label_text(label: object) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def as_written(label: Any) -> Any:
    """A label of any type as a text file would have it."""
    if isinstance(label, tuple):
        return tuple(map(as_written, label))
    return np.format_float_positional(label, trim="-") if isinstance(label, float) else str(label)


def unambiguous(label: Any) -> Any:
    """The label, but with its offset in place of its zone if it is a time at a clock change.

    Python takes both passes through a repeated hour as equal, so they would make one group.
    """
    if isinstance(label, tuple):
        parts = tuple(map(unambiguous, label))
        return label if all(map(is_, parts, label)) else parts
    offset = label.utcoffset() if isinstance(label, dt.datetime) and label.tzinfo else None
    if offset is None or offset == label.replace(fold=1 - label.fold).utcoffset():
        return label
    return label.replace(tzinfo=dt.timezone(offset), fold=0)


def in_order(labels: list[Any]) -> list[Any]:
    """Sorted, or as they came if they cannot be compared."""
    for key in (None, _comparable):
        with suppress(TypeError):
            return sorted(labels, key=key)
    return labels


def _comparable(label: Any) -> Any:
    """Times that are too fine for Python stay NumPy's, which do not compare with Python's own."""
    if isinstance(label, tuple):
        return tuple(map(_comparable, label))
    if isinstance(label, np.datetime64 | np.timedelta64):
        whole = label.astype(f"{label.dtype.kind}8[us]")
        return label.dtype.kind, whole, label - whole
    if isinstance(label, dt.datetime):
        offset = np.timedelta64(label.utcoffset() or dt.timedelta())
        return _comparable(np.datetime64(label.replace(tzinfo=None)) - offset)
    return _comparable(np.timedelta64(label)) if isinstance(label, dt.timedelta) else label


def all_labels(parts: Iterable[Sequence[Any]]) -> tuple[Any, ...]:
    """Each once: in the order of a part that has them all, or sorted if every part is."""
    distinct = sorted(dict.fromkeys(map(tuple, parts)), key=len, reverse=True)
    labels = list(dict.fromkeys(label for part in distinct for label in part))
    declared = any(list(part) != in_order(list(part)) for part in distinct)
    return tuple(labels if declared else in_order(labels))
