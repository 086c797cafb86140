"""From a caller's arguments, which are columns or their names, to a Table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blockband.inputs.column import Column
from blockband.inputs.frames import (
    column_names,
    is_series,
    is_table,
    require_same_index,
    series_codes,
    unknown_name,
)
from blockband.inputs.labels import as_labels, crossed_labels
from blockband.inputs.table import Table
from blockband.inputs.values import as_column, is_missing, raw_column

Named = tuple[str, Any]  # a column as the caller gave it, and what to call it if it has no name


@dataclass(slots=True)
class Selection:
    """The column arguments of one call."""

    x: Named
    ys: Sequence[Named] = ()
    weights: Any = None
    by: Sequence[Named] = ()
    clusters: Any = None
    controls: Sequence[Named] = ()

    def arguments(self) -> list[Any]:
        named = [value for _, value in (self.x, *self.ys, *self.by, *self.controls)]
        return named + [value for value in (self.weights, self.clusters) if value is not None]

    def table(self, data: Any = None) -> Table:
        """Look names up in `data`, and check that the columns belong together."""
        found: list[Any] = []

        def find(name: str, value: Any) -> tuple[Any, str]:
            if data is not None and is_name(value):
                value, name = look_up(data, value), value if isinstance(value, str) else name
            if type(value) is not np.ndarray:
                found.append(value)
            return value, name

        table = Table(as_column(*find(*self.x), times=True), [as_column(*find(*y)) for y in self.ys])
        if self.weights is not None:
            table.weights = as_column(*find("weights", self.weights))
        if self.clusters is not None:
            table.clusters = as_labels(*find("clusters", self.clusters))
        if self.controls:
            table.controls = [_as_control(*find(*control)) for control in self.controls]
        keys = [as_labels(*find(*key)) for key in self.by]
        require_same_index(found)
        _require_same_length(table.columns() + keys)
        if keys:
            table.groups = keys[0] if len(keys) == 1 else crossed_labels(keys)
        return table


def is_name(value: Any) -> bool:
    return isinstance(value, str | int)


def look_up(data: Any, name: Any) -> Any:
    names = column_names(data)
    if name not in names:
        raise unknown_name(name, names)
    if names.count(name) > 1:
        raise ValueError(f"{names.count(name)} columns are named {name!r}; rename all but one")
    return data[name]


def several(value: Any, role: str, named: bool) -> list[Named]:
    """One column or many: a list of columns or names, a 2-D array, a mapping or a dataframe."""
    if value is None:
        return []
    if is_table(value):
        return [(str(name), look_up(value, name)) for name in column_names(value)]
    if getattr(value, "ndim", 1) == 2:
        return [(f"{role}{j}", value[:, j]) for j in range(value.shape[1])]
    if is_many(value, named):
        return [(f"{role}{j}", item) for j, item in enumerate(value)]
    return [(role, value)]


def is_many(value: Any, named: bool) -> bool:
    """Whether an argument stands for a collection of columns. Names count if `named`."""
    if not isinstance(value, list | tuple):
        return is_table(value) or getattr(value, "ndim", 1) == 2
    return len(value) > 0 and all(
        (named and is_name(item))
        or (hasattr(item, "__len__") and not isinstance(item, str | bytes | tuple))
        for item in value
    )


def _as_control(values: Any, name: str) -> Column:
    """Numbers, or labels if the column holds text or categories."""
    if is_series(values) and series_codes(values[:0]):
        return as_labels(values, name)
    array = raw_column(values, name).values[:]
    if array.dtype.kind == "O":
        textual = isinstance(next((item for item in array if not is_missing(item)), 0), str)
    else:
        textual = array.dtype.kind in "SUT"
    return as_labels(values, name) if textual else as_column(values, name)


def _require_same_length(columns: Sequence[Column]) -> None:
    first = columns[0]
    for column in columns:
        if len(column.values) != len(first.values):
            raise ValueError(
                f"{first.name} has {len(first)} rows but {column.name} has {len(column)}; "
                "they must have the same length"
            )
