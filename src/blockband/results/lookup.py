"""Finding values' blocks in a summary, and its blocks' lines at those values."""

from collections.abc import Hashable
from typing import Any, overload

import numpy as np

from blockband.core.blocks import Blocks
from blockband.inputs.column import Column
from blockband.inputs.edges import Edges, as_compared
from blockband.inputs.kinds import Scalar, Values
from blockband.inputs.labels import as_labels
from blockband.inputs.table import Table
from blockband.inputs.values import as_column, holds_many
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.rows import FIRST_SLOT
from blockband.rules.edges import is_untyped, layout_on
from blockband.rules.like import require_intervals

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
            x: One value, or many. Times need a zone if x has one, but a `datetime64` is UTC.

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
        heights = np.append(self._blocks.mean("y"), np.nan)[numbers]
        if len(known := np.flatnonzero(~np.isnan(heights))) and self.categories is None:
            heights[known] += _rises(self._blocks, numbers[known], column[known])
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
    column = as_column(values, "x", times=True)
    if not len(table) or is_untyped(column):
        return np.full(len(column), NO_BLOCK), column
    if isinstance(x, np.ndarray | np.datetime64):  # which have no zones, and stand for UTC
        column.tz = column.tz or table.axis.tz
    elif table.axis.tz and column.axis.timed and not column.tz:
        raise ValueError(f"x has a zone, {table.axis.tz}, so give these times one too")
    table.axis.joined(column.axis)  # which refuses values of another kind
    return _between_edges(table, column), column


def _between_edges(table: Blocks, x: Column) -> Array:
    edges = table.own_edges()
    if table.scheme.every is not None:  # a further block takes what lies on the last edge
        edges = np.append(edges, edges[-1:])
    layout = layout_on(as_compared(Edges(edges).for_x(x), x), x.axis, 1)
    numbers = layout.slots_of(Table(x).rows(None)).astype(np.int64) - (FIRST_SLOT + 1)
    return np.where((numbers >= 0) & (numbers < len(table)), numbers, NO_BLOCK)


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
