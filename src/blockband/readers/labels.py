"""Labels read from text, which are strings until the whole file has shown them to be numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from blockband.core.errors import AdvisedError
from blockband.core.labels import in_order
from blockband.inputs.column import Column, Vocabulary
from blockband.inputs.table import Table
from blockband.readers.entries import IF_MISSING, NOT_A_NUMBER, are_numbers, first, share_of_numbers

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII)


def in_typed_order(table: Table) -> Table:
    """With its labels in the order that they take as numbers."""
    for control in table.controls:
        _require_categorical(control)
    return table.mapped(_reordered)


def with_typed_labels(table: Table) -> Table:
    return table.mapped(_retyped)


def _typed(labels: Sequence[Any]) -> list[Any]:
    """Labels as numbers, if they all are and that keeps them apart. Tuples go part by part."""
    if labels and isinstance(labels[0], tuple):
        return list(zip(*map(_typed, zip(*labels, strict=True)), strict=True))
    if not labels or not all(map(_PLAIN_NUMBER.fullmatch, labels)):
        return list(labels)
    numbers = list(map(float if any("." in label for label in labels) else int, labels))
    return numbers if len(set(numbers)) == len(set(labels)) else list(labels)


def _reordered(column: Column) -> Column:
    if column.vocabulary is None:
        return column
    texts = dict(zip(_typed(column.vocabulary.labels), column.vocabulary.labels, strict=True))
    ordered = Vocabulary([texts[label] for label in in_order(list(texts))])
    return column.like(Column(column.name, np.empty(0), vocabulary=ordered))


def _require_categorical(control: Column) -> None:
    """Refuse a control that began like labels, but turned out to be mostly numbers."""
    labels = pa.array(control.vocabulary.labels if control.vocabulary else [], pa.string())
    if len(labels) and 0.5 < share_of_numbers(labels) < 1:
        odd = labels[first(are_numbers(labels), False)].as_py()
        raise AdvisedError(f"{odd!r} in column {control.name!r} {NOT_A_NUMBER}", IF_MISSING)


def _retyped(column: Column) -> Column:
    if column.vocabulary is None:
        return column
    return Column(
        column.name, column.values, vocabulary=Vocabulary(_typed(column.vocabulary.labels))
    )
