"""Labels read from text, which are strings until the whole file has shown them to be numbers."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from blockband.core.errors import AdvisedError
from blockband.core.labels import as_written
from blockband.inputs.column import Column, Vocabulary
from blockband.inputs.names import plain_name
from blockband.inputs.table import Table
from blockband.readers.entries import IF_MISSING, NOT_A_NUMBER, are_numbers, first, share_of_numbers
from blockband.readers.notes import Notify, alike_labels

_MOST_COMPARED = 10_000
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,99})(?:\.\d+)?", re.ASCII)


def in_typed_order(table: Table) -> Table:
    """With its labels in the order that they take as numbers."""
    for column in (table.x, *table.controls):
        _require_categorical(column)
    return table.mapped(_reordered)


def with_typed_labels(table: Table) -> Table:
    return table.mapped(partial(_relabelled, partial(_if_numbers, _typed)))


def with_written_labels(table: Table) -> Table:
    """For rows of another format that are read together with text."""
    return table.mapped(partial(_relabelled, lambda labels: list(map(as_written, labels))))


def note_alike_labels(groups: Column | None, notify: Notify) -> None:
    """Labels that differ only in case, spacing or a last full stop are likely a slip in typing."""
    labels = groups.vocabulary.labels if groups is not None and groups.vocabulary else ()
    rows = (label if isinstance(label, tuple) else (label,) for label in labels[:_MOST_COMPARED])
    for part in zip(*rows, strict=True):
        seen: dict[str, str] = {}
        for label in dict.fromkeys(label for label in part if isinstance(label, str)):
            if (other := seen.setdefault(plain_name(label).rstrip("."), label)) != label:
                notify(alike_labels(other, label))
                break


def _if_numbers(change: Callable[[Sequence[str]], list[Any]], labels: Sequence[Any]) -> list[Any]:
    """Changed if they all are plain numbers; tuples part by part."""
    if labels and isinstance(labels[0], tuple):
        parts = (_if_numbers(change, part) for part in zip(*labels, strict=True))
        return list(zip(*parts, strict=True))
    return change(labels) if all(map(_PLAIN_NUMBER.fullmatch, labels)) else list(labels)


def _typed(labels: Sequence[str]) -> list[Any]:
    """As numbers, if each prints as it was written, as 3.10 would not."""
    numbers = list(map(float if any("." in label for label in labels) else int, labels))
    return numbers if list(map(as_written, numbers)) == list(labels) else list(labels)


def _ranks(labels: Sequence[str]) -> list[Any]:
    return [(Decimal(label), label) for label in labels]


def _reordered(column: Column) -> Column:
    if column.vocabulary is None:
        return column
    labels = column.vocabulary.labels
    ranks = _if_numbers(_ranks, labels)
    ordered = Vocabulary([label for _, label in sorted(zip(ranks, labels, strict=True))])
    return column.like(Column(column.name, np.empty(0), vocabulary=ordered))


def _require_categorical(column: Column) -> None:
    """Refuse a column that began like labels, but turned out to be mostly numbers."""
    labels = pa.array(column.vocabulary.labels if column.vocabulary else [], pa.string())
    if len(labels) and 0.5 < share_of_numbers(labels) < 1:
        odd = labels[first(are_numbers(labels), False)].as_py()
        raise AdvisedError(f"{odd!r} in column {column.name!r} {NOT_A_NUMBER}", IF_MISSING)


def _relabelled(change: Callable[[Sequence[Any]], list[Any]], column: Column) -> Column:
    if column.vocabulary is None:
        return column
    return Column(
        column.name, column.values, vocabulary=Vocabulary(change(column.vocabulary.labels))
    )
