"""The columns of one job, by the part that each plays."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

import numpy as np

from blockband.core.errors import Advice, AdvisedError
from blockband.inputs.column import Column, Pieces, changed_error, concatenate, frozen, label_count
from blockband.kernels.arrays import Array
from blockband.kernels.rows import FIRST_SLOT, NO_LABEL, Rows, mark_unusable

_INT32, _INT64, _FLOAT = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float64)
NO_FLOATS, NO_CODES, NO_NUMBERS = (frozen(np.empty(0), kind) for kind in (_FLOAT, _INT32, _INT64))


@dataclass(slots=True)
class Table:
    """Columns of equal length: all the input, a chunk of it, or chosen rows."""

    x: Column
    ys: Sequence[Column] = ()
    weights: Column | None = None
    groups: Column | None = None
    clusters: Column | None = None
    controls: Sequence[Column] = ()
    first_row: int = 0
    numbers: Array | None = None  # each row's place in the input, when they are not adjacent
    within: Column | None = None  # crossed with any groups
    effects: Sequence[Column] = ()
    more_clusters: Sequence[Column] = ()  # a second way, if there is one
    counts: Column | None = None  # the rows that each stands for, until they are repeated

    def __len__(self) -> int:
        return len(self.x.values)

    def __getitem__(self, rows: slice | Array) -> "Table":
        """Adjacent rows, or those at sorted indexes."""
        table = self.mapped(lambda column: column[rows])
        if self.numbers is not None:
            table.numbers = self.numbers[rows]
        elif isinstance(rows, slice):
            table.first_row += rows.start or 0
        else:
            table.numbers = rows + self.first_row
        return table

    @property
    def group_count(self) -> int:
        """The number of group labels, and at least 1: without labels, all the rows form a group."""
        return label_count(self.groups) or 1

    @property
    def is_adjusted(self) -> bool:
        """Whether it has controls, effects or clusters."""
        return bool(self.controls or self.effects) or self.clusters is not None

    @property
    def cluster_ways(self) -> list[Column]:
        return [] if self.clusters is None else [self.clusters, *self.more_clusters]

    def group_label(self, code: int) -> Hashable:
        """None if the rows have no groups."""
        vocabulary = None if self.groups is None else self.groups.vocabulary
        return vocabulary.labels[code] if vocabulary else None

    def columns(self) -> list[Column]:
        optional = (self.weights, self.groups, self.clusters)
        later = (*self.controls, self.within, *self.effects, *self.more_clusters, self.counts)
        return [self.x, *self.ys, *(c for c in (*optional, *later) if c is not None)]

    def mapped(self, change: Callable[[Column], Column]) -> "Table":
        """With each column changed, in the order of `columns`."""
        return Table(
            change(self.x),
            [change(y) for y in self.ys],
            None if self.weights is None else change(self.weights),
            None if self.groups is None else change(self.groups),
            None if self.clusters is None else change(self.clusters),
            [change(control) for control in self.controls],
            self.first_row,
            self.numbers,
            None if self.within is None else change(self.within),
            effects=[change(effect) for effect in self.effects],
            more_clusters=[change(way) for way in self.more_clusters],
            counts=None if self.counts is None else change(self.counts),
        )

    def like(self, model: "Table") -> "Table":
        """With the types and label codes of another part of the same input."""
        models = iter(model.columns())
        return self.mapped(lambda column: column.like(next(models)))

    def chunks(self, size: int) -> Iterator["Table"]:
        """In one or more parts of at most `size` rows, which end where x's own pieces do."""
        n = len(self)
        values = self.x.values
        if n <= size and not isinstance(values, Pieces):
            yield self
            return
        breaks = values.breaks.tolist() if isinstance(values, Pieces) else [0, n]
        for start, stop in pairwise(breaks):
            parts = -(-(stop - start) // size)
            cuts = (start + (stop - start) * i // parts for i in range(parts + 1))
            yield from (self[low:high] for low, high in pairwise(cuts))

    def needs_copies(self) -> bool:
        """Whether `rows` must convert some column, which takes memory for each row."""
        floats = [*self.ys, *([] if self.weights is None else [self.weights])]
        ready = self.x.is_ready() and all(column.is_ready(_FLOAT) for column in floats)
        ready = ready and (self.groups is None or self.groups.is_ready(_INT32))
        return not ready

    def x_rows(self) -> Rows:
        """x and the groups alone, which is all that blocking needs if nothing else is missing."""
        return self._rows(NO_FLOATS, NO_FLOATS)

    def rows(self, y: int | None = 0) -> Rows:
        """With one of the ys, or none. Rows that lack something else the job needs weigh 0."""
        weights = NO_FLOATS if self.weights is None else self.weights.floats()
        absent = [self.x.mask] if self.x.mask is not None else []
        values = NO_FLOATS
        if y is not None:
            column = self.ys[y]
            values = column.exact() if column.needs_integers() else column.floats()
            if column.mask is not None and values.dtype.kind != "f":
                absent.append(column.mask)
        if self.is_adjusted:
            absent += self._lacking_controls()
        if absent and (lacking := np.logical_or.reduce(absent)).any():
            weights = frozen(np.where(lacking, 0.0, weights if len(weights) else 1.0), _FLOAT)
        return self._rows(values, weights)

    def _lacking_controls(self) -> list[Array]:
        columns = [*self.controls, *self.effects, *self.cluster_ways]
        flawed = [column for column in columns if not column.is_complete()]
        if any(_infinite(column).any() for column in flawed):
            self.refuse()
        return [column.missing() for column in flawed]

    def _rows(self, y: Array, weights: Array) -> Rows:
        groups = NO_CODES if self.groups is None else frozen(self.groups.values[:], _INT32)
        numbers = NO_NUMBERS if self.numbers is None else frozen(self.numbers, _INT64)
        timed = self.x.values.dtype.kind in "mM"
        within = NO_CODES if self.within is None else frozen(self.within.values[:], _INT32)
        return Rows(self.x.exact(), y, weights, groups, numbers, self.first_row, timed, within)

    def refuse(self) -> NoReturn:
        """Raise the error for rows that a kernel refused."""
        self.refuse_if_wrong()
        raise changed_error()

    def refuse_if_wrong(self) -> None:
        for column in self.columns():
            self.forbid(_infinite(column), column, "is infinite", "drop it or make it NaN")
        if self.weights is not None:
            self.forbid(self.weights.floats() < 0, self.weights, "is negative", "use weights ≥ 0")

    def forbid(self, wrong: Array, column: Column, fault: str, remedy: str | Advice) -> None:
        if wrong.any():
            index = int(wrong.argmax())
            row = self.first_row + index if self.numbers is None else self.numbers[index]
            advice = Advice.plain(remedy) if isinstance(remedy, str) else remedy
            raise AdvisedError(f"{column.name} {fault} at row {row} (counting from 0)", advice)


def usable_rows(rows: Rows) -> Array:
    """Which of them lack nothing, and hold nothing that a pass would refuse."""
    marks = np.full(len(rows.x), FIRST_SLOT, _INT32)
    mark_unusable(marks, rows.columns())
    usable: Array = marks == FIRST_SLOT
    if len(rows.groups):
        usable &= rows.groups > NO_LABEL
    return usable


def _infinite(column: Column) -> Array:
    if column.values.dtype.kind != "f":
        return np.zeros(0, bool)
    return np.asarray(np.isinf(column.floats()))


def stack(tables: Sequence[Table], copy: bool = True) -> Table:
    """Tables as one: adjacent chunks, or chosen rows with their numbers."""
    parts = zip(*(table.columns() for table in tables), strict=True)
    stacked = tables[0].mapped(lambda _: concatenate(next(parts), copy))
    if stacked.numbers is not None:
        stacked.numbers = np.concatenate([t.numbers for t in tables if t.numbers is not None])
    return stacked
