"""The tables of many labels, one below the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blockband.kernels.arrays import Array
from blockband.passes.indexes import running_total


def label_columns(
    labels: list[Any], key_names: Sequence[str], taken: Sequence[str]
) -> dict[str, Array]:
    """A column for each part of the labels, under a name that is not `taken`."""
    columns: dict[str, Array] = {}
    for j, name in enumerate(key_names):
        while name in taken or name in columns:
            name += "_label"
        columns[name] = as_array([label[j] for label in labels] if len(key_names) > 1 else labels)
    return columns


def as_array(labels: list[Any]) -> Array:
    """In NumPy's own type where all the labels are of one simple kind."""
    if len(set(map(type, labels))) == 1 and np.isscalar(labels[0]):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


def _is_blank(values: Array) -> bool:
    """As the x of categories is."""
    return values.dtype.kind == "f" and bool(np.isnan(values).all())


def stacked(parts: list[Array]) -> Array:
    if times := [part.dtype for part in parts if part.dtype.kind in "mM"]:
        parts = [np.full(len(own), "NaT", times[0]) if _is_blank(own) else own for own in parts]
    if len({part.dtype.kind in "mM" for part in parts}) > 1:  # times among numbers
        return np.fromiter((value for part in parts for value in part), object)
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])


def numbered(table: dict[str, Array], lengths: Sequence[int] | Array) -> dict[str, Array]:
    """With each block's number in its own summary. It comes last, so that no column moves."""
    starts = running_total(np.asarray(lengths, np.int64))
    numbers = np.arange(starts[-1]) - starts[:-1].repeat(np.diff(starts))
    return table | {"block_number" if "block" in table else "block": numbers}


def long_table(
    labels: list[Any],
    key_names: Sequence[str],
    parts: list[dict[str, Array]],
    lengths: Array,
    more: dict[str, Array],
) -> dict[str, Array]:
    """From parts that each hold the blocks of one label or more, `lengths` for each label."""
    names = dict.fromkeys(name for part in sorted(parts, key=len, reverse=True) for name in part)
    figures = {name: stacked([_column_of(part, name) for part in parts]) for name in names} | more
    keys = label_columns(labels, key_names, [*figures, "lower", "upper"])
    return numbered({name: own.repeat(lengths) for name, own in keys.items()} | figures, lengths)


def _column_of(part: dict[str, Array], name: str) -> Array:
    if name in part:
        return part[name]
    return np.full(len(part["count"]), None if name == "category" else np.nan)
