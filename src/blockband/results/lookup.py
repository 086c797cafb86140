"""Finding values' blocks in a summary, and its blocks' lines at those values."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, overload

import numpy as np

from blockband.core.axis import Axis
from blockband.core.blocks import Blocks
from blockband.inputs.column import Column
from blockband.inputs.edges import Edges, as_compared, kind_of
from blockband.inputs.kinds import Scalar, Values
from blockband.inputs.labels import as_labels
from blockband.inputs.libraries import is_series
from blockband.inputs.table import Table
from blockband.inputs.values import as_column, as_time, holds_many, raw_column, zone_of
from blockband.inputs.x_column import is_text
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.intervals import fill_lines
from blockband.kernels.rows import FIRST_SLOT
from blockband.rules.edges import is_untyped, layout_on
from blockband.rules.like import as_baseline_compared, require_intervals
from blockband.sources.source import CHUNK

NO_BLOCK = -1


class Lookup:
    """The part of a Summary that answers for given values of x."""

    _blocks: Blocks

    @property
    def categories(self) -> list[Hashable] | None:
        """Each block's label, if x holds text or categories."""
        found = self._blocks.scheme.categories
        return None if found is None else list(found)

    @overload
    def block_of(self, x: Scalar | str) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def block_of(self, x: Values) -> Array: ...
    def block_of(self, x: Scalar | str | Values) -> int | Array:
        """The block that each value belongs to, by the `edges` or the `categories`.

        Args:
            x: One value, or many. Times may be ISO 8601 text. They need a zone if x has one, but
                a `datetime64` is UTC.

        Returns:
            Its number, or an array of them; −1 for a value that is missing or in no block.

        Examples:
            >>> bb.summarize(x, y, edges=[0, 5, 10]).block_of([1, 5, 11])
            array([ 0,  1, -1])
        """
        numbers = _located(self._blocks, x, "block_of")[0]
        return numbers if holds_many(x) else int(numbers[0])

    @overload
    def predict(self, x: Scalar | str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, x: Values) -> Floats: ...
    def predict(self, x: Scalar | str | Values) -> float | Floats:
        """The height of each value's block's own line; its mean, where it has no slope.

        Args:
            x: As for `block_of`.

        Returns:
            A float, or an array of them; NaN for a value in no block, or in an empty one.

        Examples:
            >>> bb.summarize([1, 2, 3, 4], [1, 3, 5, 9], 2).predict([1.5, 3.25, 7])
            array([ 2.,  6., nan])
        """
        numbers, column = _located(self._blocks, x, "predict")
        heights = _heights(self._blocks, numbers, column)
        return heights if holds_many(x) else float(heights[0])


def _located(table: Blocks, x: Any, purpose: str) -> tuple[Array, Column]:
    values = x if holds_many(x) else [x]
    if (categories := table.scheme.categories) is not None:
        column = as_labels(values, "x")
        places = {label: place for place, label in enumerate(categories)}
        labels = column.vocabulary.labels if column.vocabulary else ()
        numbers = np.array([*(places.get(label, NO_BLOCK) for label in labels), NO_BLOCK])
        return numbers[column.values[:]], column
    require_intervals(table, purpose)
    column = _as_x(values, table.axis)
    if not len(table) or is_untyped(column):
        return np.full(len(column), NO_BLOCK), column
    held, given = kind_of(table.axis.dtype), kind_of(column.axis.dtype)
    if held != given:
        raise TypeError(f"{table.x_name} holds {held}, so {purpose} cannot take {given}")
    if getattr(getattr(x, "dtype", None), "type", None) is np.datetime64 and not is_series(x):
        column.tz = column.tz or table.axis.tz  # NumPy has no zones, and its times stand for UTC
    elif table.axis.tz and not column.tz:
        raise ValueError(f"{table.x_name} has a zone, {table.axis.tz}, so give these times one too")
    elif column.tz and not table.axis.tz:
        raise TypeError(f"{table.x_name} has no time zone, so these times cannot have one")
    numbers = _between_edges(table, column)
    numbers[_between_cuts(table, column)] = NO_BLOCK
    return numbers, column


def _as_x(values: Any, axis: Axis) -> Column:
    """Where x holds times, ISO 8601 text stands for one, as it does among edges."""
    raw = raw_column(values, "x")
    if axis.dtype.kind != "M" or not is_text(raw):
        return as_column(raw, "x", times=True)
    texts = as_labels(values, "x")
    labels = texts.vocabulary.labels if texts.vocabulary else ()
    times = as_column(np.array([*map(_time_in, labels), None], object), "x", times=True)
    if len(zoned := {zone_of(label) is not None for label in labels}) > 1:
        raise TypeError("x mixes times that have a zone with times that have none")
    return replace(times[texts.values[:]], tz="UTC" if any(zoned) else None)


def _time_in(text: Any) -> Any:
    try:
        return as_time(text)
    except ValueError:
        raise ValueError(f"x must hold times or ISO 8601 text, but it holds {text!r}") from None


def _between_edges(table: Blocks, x: Column) -> Array:
    edges = table.own_edges()
    if table.scheme.every is not None:  # a further block takes what lies on the last edge
        edges = np.append(edges, edges[-1:])
    edges = as_baseline_compared(edges, x) if table.scheme.like else edges
    return _places(edges, x, len(table))


def _places(edges: Array, x: Column, most: int) -> Array:
    """NO_BLOCK, unless among the first so many intervals."""
    layout = layout_on(as_compared(Edges(edges).for_x(x), x), x.axis, 1)
    numbers = np.full(layout.size, NO_BLOCK, np.int64)
    numbers[FIRST_SLOT + 1 :][:most] = np.arange(most)
    found = np.empty(len(x), np.int64)
    for chunk in Table(x).chunks(CHUNK):
        into = found[chunk.first_row :][: len(chunk)]
        numbers.take(layout.slots_of(chunk.rows(None)), out=into, mode="clip")
    return found


def _between_cuts(table: Blocks, x: Column) -> Array | bool:
    """A value between two cuts that had no rows between them lies in no block."""
    if table.edges is not None or table.cuts is None or len(table.cuts) < 2:
        return False
    bare = np.flatnonzero(np.diff(table.cut_places()) == 0)
    return np.isin(_places(np.append(table.cuts, table.cuts[-1:]), x, len(table.cuts)), bare)


def _heights(table: Blocks, numbers: Array, x: Column) -> Floats:
    is_level = table.scheme.categories is not None
    if not is_level and x.values.dtype.kind == table.axis.dtype.kind == "f":
        lines = np.full((len(table) + 1, 4), np.nan)
        slope = np.where(table.xx > 0, table.slope, 0)
        lines[:-1].T[:] = table.mean("y"), slope, *table.mean_parts("x")
        fill_lines(heights := np.empty(len(x)), x.floats(), numbers, lines)
        return heights
    heights = np.append(table.mean("y"), np.nan)[numbers]
    if not is_level and len(known := np.flatnonzero(~np.isnan(heights))):
        heights[known] += _rises(table, numbers[known], x[known])
    return heights


def _rises(table: Blocks, numbers: Array, x: Column) -> Floats:
    """How far the blocks' lines lie above their means at x, with no rounding of a large x."""
    axis = table.axis.joined(x.axis)
    table = table.on_axis(axis)
    values = axis.cast(x.values[:]).view(axis.storage)
    mean, rest = (part[numbers] for part in table.mean_parts("x"))
    if axis.storage.kind == "f":
        apart = values - mean
    else:
        whole = np.floor(np.minimum(mean, np.nextafter(float(np.iinfo(axis.storage).max), 0)))
        apart = (values - whole.astype(axis.storage)).view(np.int64) - (mean - whole)
    return np.asarray(np.nan_to_num(table.slope)[numbers] * (apart - rest))
