"""The source for Dask: each pass is one task to a partition, and a tree of merges."""

import re
from collections.abc import Sequence
from copy import deepcopy
from functools import reduce
from typing import Any
from uuid import uuid4

import dask
import numpy as np

from blockband.inputs.arrays import has_dimensions
from blockband.inputs.grids import is_grid
from blockband.inputs.selection import Selection, is_name, look_up
from blockband.inputs.table import Table
from blockband.sources.dask_grids import blocks_of
from blockband.sources.source import Job, S
from blockband.sources.stream import Stream, Witness, digest_of, in_sequence

_FAN_IN = 8
# The tasks of a dataframe shuffle, whose rows come in the order that they happened to arrive.
_UNORDERED = re.compile(r"(?:diskshuffle|p2pshuffle|hashjoinp2p)-\w+")

Partial = tuple[S, int, int]  # a job's result, and the number and the digest of its rows


def on_dask(selection: Selection, data: Any) -> "Partitions":
    is_frame = dask.is_dask_collection(data) and not has_dimensions(data)
    if is_frame and all(map(is_name, selection.arguments())):
        for name in selection.names():
            look_up(data, name)
        frame = data[selection.names()]
        return Partitions(selection, frame.to_delayed(), frame._meta)
    columns = [
        look_up(data, value) if data is not None and is_name(value) else value
        for value in selection.arguments()
    ]
    positions = iter(range(len(columns)))
    by_position = selection.mapped(lambda _, __: next(positions))
    if any(has_dimensions(column) or is_grid(column) for column in columns):
        return Partitions(by_position, *blocks_of(selection.found(data)))
    return Partitions(by_position, _side_by_side(columns), tuple(c._meta for c in columns))


def _side_by_side(columns: list[Any]) -> list[Any]:
    """For each partition, a tuple of all the columns' parts."""
    if not all(map(dask.is_dask_collection, columns)):
        raise TypeError("either all the columns must be Dask collections, or none")
    if any(column.ndim != 1 for column in columns):
        raise ValueError("each column must be one-dimensional")
    if all(hasattr(column, "chunks") and not np.isnan(column.shape[0]) for column in columns):
        if len(lengths := {len(column) for column in columns}) > 1:
            raise ValueError(f"the columns must have the same length, not {sorted(lengths)}")
        columns = [column.rechunk(columns[0].chunks) for column in columns]
    if len(columns) == 1:
        return [(part,) for part in columns[0].to_delayed()]
    # First, since on Python 3.11 a local cluster deadlocks if `npartitions` has to run a sort.
    shuffled = _shuffled_alike(columns)
    if len({column.npartitions for column in columns}) > 1:
        raise ValueError("the columns are partitioned differently; take them from one dataframe")
    # Optimised one at a time, columns would each repeat the steps that they share, and a merge
    # or a random draw does not give the same rows twice.
    series = all(hasattr(column, "map_partitions") for column in columns)
    if series and not shuffled and (parts := _optimised_together(columns)):
        return parts
    return list(zip(*(column.to_delayed(optimize_graph=False) for column in columns), strict=True))


def _shuffled_alike(columns: list[Any]) -> bool:
    """Whether any column comes from a shuffle. Those from different ones cannot be paired."""
    shuffles = list(map(_shuffles_behind, columns))
    indexed = all(getattr(column, "known_divisions", False) for column in columns)
    if not indexed and max(shuffles, key=len) != set.union(*shuffles):
        raise ValueError(
            "these Dask columns come from separate shuffles or merges, so their rows are in "
            "different orders; pass one dataframe as data=, or persist() it first"
        )
    return any(shuffles)


def _shuffles_behind(column: Any) -> set[str]:
    names = {str(key[0] if isinstance(key, tuple) else key) for key in column.__dask_graph__()}
    return {found[0] for name in names if (found := _UNORDERED.search(name))}


def _optimised_together(series: list[Any]) -> list[Any]:
    """Nothing, if Dask would join the partitions of one column's files and not another's."""
    first, *rest = series
    options = {"meta": first._meta, "enforce_metadata": False, "transform_divisions": False}
    together = first.map_partitions(_as_tuple, *rest, **options)
    inputs = together.optimize(fuse=False).expr.dependencies()
    return list(together.to_delayed()) if len({own.npartitions for own in inputs}) == 1 else []


def _as_tuple(*parts: Any) -> tuple[Any, ...]:
    return parts


class Partitions(Stream):
    def __init__(self, selection: Selection, parts: Sequence[Any], meta: Any) -> None:
        self._selection = selection
        self._parts = parts
        self._declared = selection.table(meta)
        self._x_is_typed = str(look_up(meta, selection.x[1]).dtype) != "object"
        self._witness = Witness()

    def head(self) -> Table:
        # Dask's metadata give the types, so only labels call for a survey.
        columns = self._declared.columns()
        known = self._x_is_typed and all(column.vocabulary is None for column in columns)
        return self._declared if known and not self._surveyed() else super().head()

    def _surveyed(self) -> bool:
        return "_survey" in vars(self)

    def fold(self, job: Job[S]) -> S:
        try:
            return super().fold(job)
        except (TypeError, ValueError):
            if self._surveyed():
                raise
        # Only a survey can number the row at fault, or find types that the metadata got wrong.
        len(self)
        return super().fold(job)

    def _fold(self, job: Job[S], model: Table | None) -> S:
        lengths = self._survey[0] if self._surveyed() else [0] * len(self._parts)
        shared = _once(
            (job, self._selection, None if model is None else model[:0], self.order_matters)
        )
        first_rows = np.cumsum([0, *lengths[:-1]]).tolist()
        level = [
            dask.delayed(_on_partition)(shared, part, first_row, index)
            for index, (part, first_row) in enumerate(zip(self._parts, first_rows, strict=True))
        ]
        while len(level) > 1:
            batches = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = [dask.delayed(_merged)(shared, *batch) for batch in batches]
        result, rows, digest = level[0].compute()
        self._witness.check(rows, digest)
        return result  # type: ignore[no-any-return]


def _once(value: object) -> Any:
    """A value that stands once in the graph, however many tasks use it."""
    return dask.delayed(_Opaque(value), name=f"blockband-plan-{uuid4().hex}", traverse=False)


class _Opaque:
    def __init__(self, value: Any) -> None:
        self.value = value


def _on_partition(shared: _Opaque, part: Any, first_row: int, index: int) -> Partial[Any]:
    job, selection, model, ordered = shared.value
    side_by_side = isinstance(part, tuple) and not any(map(is_grid, part))
    if side_by_side and len(set(map(len, part))) > 1:
        raise ValueError(
            "the columns differ in length or are partitioned differently; "
            "take them from one dataframe"
        )
    table = selection.table(part)
    digest = digest_of(table, index << 40, ordered)
    return job.run(in_sequence([table], first_row, model)), len(table), digest


def _merged(shared: _Opaque, *partials: Partial[Any]) -> Partial[Any]:
    (first, *rest), rows, digests = zip(*partials, strict=True)
    # A merge overwrites its first argument, which Dask may need again if a worker is lost.
    return reduce(shared.value[0].merge, rest, deepcopy(first)), sum(rows), sum(digests)
