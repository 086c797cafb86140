"""From a caller's arguments, which are columns or their names, to a Table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any, Literal

import numpy as np

from blockband.inputs.arrays import has_dimensions, require_aligned
from blockband.inputs.by_name import column_names
from blockband.inputs.column import Column
from blockband.inputs.encoded import series_codes
from blockband.inputs.grids import flattened, is_grid
from blockband.inputs.hashing import ALONE, Workers
from blockband.inputs.labels import as_labels, crossed_labels
from blockband.inputs.libraries import is_bare_series, is_series, is_table
from blockband.inputs.names import require_column
from blockband.inputs.table import Table
from blockband.inputs.values import as_column, is_missing, raw_column
from blockband.inputs.x_column import as_x

Named = tuple[str, Any]  # a column as the caller gave it, and what to call it if it has no name
Found = tuple[Any, str]  # a column's values, and its name for errors
Role = Literal["x", "number", "label", "control"]


@dataclass(slots=True)
class Selection:
    """The column arguments of one call."""

    x: Named
    ys: Sequence[Named] = ()
    weights: Any = None
    by: Sequence[Named] = ()
    clusters: Sequence[Named] = ()
    controls: Sequence[Named] = ()
    absorb: Sequence[Named] = ()
    within: Sequence[Named] = ()
    takes_labels: bool = False  # whether x may hold text or categories
    counts: Any = None

    def arguments(self) -> list[Any]:
        return [value for _, value in self._named()]

    def _named(self) -> list[Named]:
        weights = [] if self.weights is None else [("weights", self.weights)]
        counts = [] if self.counts is None else [("counts", self.counts)]
        first = self.x, *self.ys, *self.by, *self.controls, *self.absorb
        return [*first, *weights, *self.clusters, *self.within, *counts]

    def mapped(self, change: Callable[[Role, Any], Any]) -> "Selection":
        """With each argument changed, in the order of `arguments`."""

        def each(role: Role, columns: Sequence[Named]) -> list[Named]:
            return [(name, change(role, value)) for name, value in columns]

        (x,) = each("x", [self.x])
        ys = each("number", self.ys)
        by, controls = each("label", self.by), each("control", self.controls)
        absorb = each("label", self.absorb)
        weights = None if self.weights is None else change("number", self.weights)
        clusters = each("label", self.clusters)
        within = each("label", self.within)
        counts = None if self.counts is None else change("number", self.counts)
        later = within, self.takes_labels, counts
        return Selection(x, ys, weights, by, clusters, controls, absorb, *later)

    def names(self) -> list[Any]:
        """The distinct arguments, all of which must be names."""
        for value in self.arguments():
            if not is_name(value):
                raise TypeError(
                    f"columns must be given by name here, not as {type(value).__name__}"
                )
        return list(dict.fromkeys(self.arguments()))

    def table(self, data: Any = None, workers: Workers = ALONE) -> Table:
        """Look names up in `data`, and check that the columns belong together."""
        x = _find(data, *self.x)
        ys = [_find(data, *y) for y in self.ys]
        if ys and (is_grid(x[0]) or is_grid(ys[0][0])):
            return self._table_of_grids(data)
        return self._table(x, ys, data, workers)

    def found(self, data: Any) -> list[Found]:
        """The `arguments` as values, each with a name for errors."""
        return [_find(data, *column) for column in self._named()]

    def _table_of_grids(self, data: Any) -> Table:
        pairs = list(zip(self.arguments(), flattened(self.found(data)), strict=True))
        by_name = {given: flat for given, flat in pairs if is_name(given)}
        by_identity = {id(given): flat for given, flat in pairs}
        flat = self.mapped(lambda _, given: given if is_name(given) else by_identity[id(given)])
        return flat._table(_find(by_name, *flat.x), [_find(by_name, *y) for y in flat.ys], by_name)

    def _table(self, x: Found, ys: list[Found], data: Any, workers: Workers = ALONE) -> Table:
        numbers = [as_column(values, name, units=True) for values, name in ys]
        first = as_x(*x, workers) if self.takes_labels else as_column(*x, times=True, units=True)
        table = Table(first, numbers)
        if (
            self.weights is None
            and self.counts is None
            and not (self.by or self.clusters or self.controls or self.absorb or self.within)
        ):
            _require_same_rows([x, *ys])
            return table
        weights = [] if self.weights is None else [_find(data, "weights", self.weights)]
        clusters = [_find(data, *way) for way in self.clusters]
        counts = [] if self.counts is None else [_find(data, "counts", self.counts)]
        controls = [_find(data, *control) for control in self.controls]
        by = [_find(data, *column) for column in self.by]
        absorb = [_find(data, *column) for column in self.absorb]
        within = [_find(data, *column) for column in self.within]
        table.weights = as_column(*weights[0], units=True) if weights else None
        # Before any labels are numbered, which is slow and may compile.
        _require_same_rows([x, *ys, *weights, *clusters, *controls, *absorb, *by, *within, *counts])
        table.controls = list(starmap(_as_control, controls))
        labelled = partial(as_labels, workers=workers)
        table.effects = list(starmap(labelled, absorb))
        table.counts = as_column(*counts[0]) if counts else None
        if clusters:
            table.clusters, *table.more_clusters = starmap(labelled, clusters)
        if by:
            table.groups = _crossed(list(starmap(labelled, by)), workers)
        if within:
            table.within = _crossed(list(starmap(labelled, within)), workers)
        if table.within is not None and table.groups is not None:
            strata = crossed_labels([table.groups, table.within], workers)
            table.within = replace(strata, name=table.within.name)
        return table


def _crossed(labels: list[Column], workers: Workers) -> Column:
    return labels[0] if len(labels) == 1 else crossed_labels(labels, workers)


def _find(data: Any, name: str, value: Any) -> Found:
    if data is None or not is_name(value):
        return value, name
    return look_up(data, value), value if isinstance(value, str) else name


def is_name(value: Any) -> bool:
    return isinstance(value, str | int)


def look_up(data: Any, name: Any) -> Any:
    # An xarray Dataset does not list its coordinates among its columns.
    with_coordinates = has_dimensions(data) and hasattr(data, "variables")
    require_column(name, list(data.variables) if with_coordinates else column_names(data))
    return data[name]


def several(value: Any, role: str, named: bool, on_grid: bool = False) -> list[Named]:
    """One column or many: a list of columns or names, a 2-D array, a mapping or a dataframe.

    If the rows are `on_grid`, a 2-D array is one column.
    """
    if value is None:
        return []
    if on_grid and is_grid(value):
        return [(role, value)]
    if is_table(value):
        return [(str(name), look_up(value, name)) for name in column_names(value)]
    if getattr(value, "ndim", 1) == 2:
        return [(f"{role}{j}", value[:, j]) for j in range(value.shape[1])]
    if is_many(value, named):
        return [(f"{role}{j}", item) for j, item in enumerate(value)]
    return [(role, value)]


def as_controls(value: Any, role: str, named: bool, on_grid: bool = False) -> list[Named]:
    """Likewise; an empty list is no controls, not one without rows."""
    none = value is None or (isinstance(value, list | tuple) and not value)
    return [] if none else several(value, role, named, on_grid)


def as_clusters(value: Any, named: bool, on_grid: bool) -> list[Named]:
    """One way or two."""
    ways = several(value, "clusters", named, on_grid)
    if len(ways) > 2:
        raise ValueError(f"clusters takes one column or two, not {len(ways)}")
    return ways


def is_many(value: Any, named: bool) -> bool:
    """Whether an argument stands for a collection of columns. Names count if `named`."""
    if not isinstance(value, list | tuple):
        return is_table(value) or getattr(value, "ndim", 1) == 2
    return len(value) > 0 and all(
        (named and is_name(item)) or _is_collection(item) for item in value
    )


def _is_collection(item: Any) -> bool:
    sized = hasattr(item, "__len__") and getattr(item, "ndim", 1) > 0
    return sized and not isinstance(item, str | bytes | tuple)


def _as_control(values: Any, name: str) -> Column:
    """Numbers, or labels if the column holds text or categories."""
    if isinstance(values, Column):
        return values
    objects = str(getattr(values, "dtype", "")) == "object"  # whose items alone tell their kind
    if is_series(values) and not objects and series_codes(values[:1]):
        return as_labels(values, name)
    array = raw_column(values, name).values[:]
    if array.dtype.kind == "O":
        textual = isinstance(next((item for item in array if not is_missing(item)), 0), str)
    else:
        textual = array.dtype.kind in "SUT"
    return as_labels(values, name) if textual else as_column(values, name, units=True)


def _require_same_rows(columns: Sequence[Found]) -> None:
    rows = None
    carriers = []
    for values, name in columns:
        if (type(values) is np.ndarray and values.ndim == 1) or is_bare_series(values):
            length = len(values)
        else:
            length = _length(values, name)
            carriers.append((values, name))
        if (rows := length if rows is None else rows) != length:
            raise ValueError(
                f"{columns[0][1]} has {rows} rows but {name} has {length}; "
                "they must have the same length"
            )
    if carriers:
        require_aligned(carriers)


def _length(values: Any, name: str) -> int:
    """Without converting it, if it looks like a column."""
    flat = getattr(values, "ndim", 1) == 1 and hasattr(values, "__len__")
    return len(values if flat and not isinstance(values, str) else raw_column(values, name))
