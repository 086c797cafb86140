"""The tables of many labels, one below the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blockband.kernels.arrays import Array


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


def stacked(parts: list[Array]) -> Array:
    mixed = len({part.dtype.kind in "mM" for part in parts}) > 1
    if mixed:  # times among numbers
        return np.fromiter((value for part in parts for value in part), object)
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])
