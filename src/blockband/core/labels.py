"""Labels, which are the user's own values: their order and their text."""

import datetime as dt
from collections.abc import Iterable, Sequence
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
    try:
        return sorted(labels)
    except TypeError:
        return labels


def all_labels(parts: Iterable[Sequence[Any]]) -> tuple[Any, ...]:
    """Each once: in the order of a part that has them all, or sorted if every part is."""
    distinct = sorted(dict.fromkeys(map(tuple, parts)), key=len, reverse=True)
    labels = list(dict.fromkeys(label for part in distinct for label in part))
    declared = any(list(part) != in_order(list(part)) for part in distinct)
    return tuple(labels if declared else in_order(labels))
