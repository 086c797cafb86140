"""The table of blocks: all that a result knows of one y, for one group or for many.

Groups share one table because a Python object for each would take longer than its moments, and the
garbage collector would make that time grow faster than the number of groups.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from blockband.core.axis import Axis, exactly_as
from blockband.core.limits import require_room, require_sketch_room
from blockband.core.states import States, empty_records, joined_records
from blockband.core.uncertainty import FORMER, Errors
from blockband.kernels.arrays import Array

Counts: TypeAlias = Sequence[int] | Array

SKETCH = "sketch"  # the figure from which approximate quantiles are read, at any level


class Figure(NamedTuple):
    """Columns of the table that a pass of their own has found, such as quantiles."""

    headings: Sequence[str]
    values: Array  # blocks × headings, and in a sketch × buckets
    settings: Sequence[float] = ()  # what was asked for, such as the levels


class Scheme(NamedTuple):
    """What the rule that made a table's blocks means for merging, comparing and reading them."""

    every: str | float | None = None  # the step, if the edges go on beyond the table's own
    like: bool = False  # whether only the inner edges are a baseline's, and the ends are open
    within: str | None = None  # the column whose labels x was ranked within
    categories: tuple[Hashable, ...] | None = None  # one for each of a group's blocks


@dataclass(slots=True, eq=False)
class Blocks(States):
    """Group g has the blocks bounds[g] … bounds[g + 1] − 1. Rows without labels are one group."""

    axis: Axis
    x_name: str
    y_name: str
    bounds: Counts
    dropped: Counts  # for each group, as are `outside` and `errors`
    outside: Counts
    split: bool = False
    edges: Array | None = None  # if they were given
    figures: Mapping[str, Figure] = field(default_factory=dict)
    errors: Sequence[Errors] = ()
    error_kind: str = "auto"  # an ErrorKind, or FORMER
    scheme: Scheme = Scheme()  # noqa: RUF009 (it cannot change)
    cuts: Array | None = None  # values of x that no block crosses

    @property
    def group_count(self) -> int:
        return len(self.dropped)

    def totals(self, values: Array) -> Array:
        """Each group's sum of these whole numbers, of which each block has one."""
        running: Array = np.append(0, values.cumsum())
        return np.diff(running.take(self.bounds))

    def groups(self, start: int, stop: int) -> "Blocks":
        """The table of these adjacent groups, without a copy."""
        if stop - start == self.group_count:
            return self
        first = self.bounds[start]
        own = slice(start, stop)
        blocks = slice(first, self.bounds[stop])
        return replace(
            self,
            records=self.records[blocks],
            bounds=np.subtract(self.bounds[start : stop + 1], first),
            dropped=self.dropped[own],
            outside=self.outside[own],
            figures=self._figures_of(blocks),
            errors=self.errors[own],
        )

    def group(self, code: int) -> "Blocks":
        return self.groups(code, code + 1)

    def wholes(self) -> Iterator["Blocks"]:
        """Each group's blocks as one, without any edges, figures or errors."""
        records = self.pooled(np.asarray(self.bounds[:-1])).records
        names = self.weighted, self.axis, self.x_name, self.y_name
        for g, dropped in enumerate(self.dropped):
            own = records[g : g + 1]
            yield Blocks(own, *names, (0, 1), (dropped,), (0,), error_kind=self.error_kind)

    def only(self, kept: Array) -> "Blocks":
        """Without the groups that this mask leaves out."""
        if kept.all():
            return self
        lengths = np.diff(self.bounds)
        blocks = kept.repeat(lengths).nonzero()[0]
        return replace(
            self,
            records=self.records.take(blocks),
            bounds=np.append(0, lengths[kept].cumsum()),
            dropped=np.compress(kept, self.dropped),
            outside=np.compress(kept, self.outside),
            figures=self._figures_of(blocks),
            errors=[errors for errors, keep in zip(self.errors, kept, strict=False) if keep],
        )

    def rearranged(self, places: Array) -> "Blocks":
        """With these of each group's blocks, where all groups have as many; −1 is an empty one."""
        groups = self.group_count
        starts = np.asarray(self.bounds[:-1])[:, None]
        blocks = np.where(places < 0, len(self), starts + places).ravel()
        return replace(
            self._with_blocks(blocks),
            bounds=len(places) * np.arange(groups + 1),
            errors=[errors.rearranged(places) for errors in self.errors],
        )

    def regrouped(self, codes: Array) -> "Blocks":
        """With these of its groups, which have no `errors`; −1 is one without rows."""
        if np.array_equal(codes, np.arange(self.group_count)):
            return self
        blank = 0 if self.edges is None else len(self.edges) - 1
        lengths = np.append(np.diff(self.bounds), blank)[codes]
        bounds = np.append(0, lengths.cumsum())
        require_room(int(bounds[-1]))
        shifts = np.take(self.bounds, codes) - bounds[:-1]
        blocks = np.minimum(np.arange(bounds[-1]) + shifts.repeat(lengths), len(self))
        dropped, outside = (np.append(own, 0)[codes] for own in (self.dropped, self.outside))
        return replace(self._with_blocks(blocks), bounds=bounds, dropped=dropped, outside=outside)

    def _with_blocks(self, blocks: Array) -> "Blocks":
        """The one past the last is an empty one. The caller mends the bounds."""
        if SKETCH in self.figures:
            require_sketch_room(len(blocks))
        figures = {}
        for name, figure in self.figures.items():
            blank = np.full((1, *figure.values.shape[1:]), 0.0 if name == SKETCH else np.nan)
            figures[name] = figure._replace(values=np.vstack([figure.values, blank])[blocks])
        records = joined_records([self.records, empty_records(1)]).take(blocks)
        return replace(self, records=records, figures=figures)

    def _figures_of(self, blocks: Array | slice) -> dict[str, Figure]:
        return {name: f._replace(values=f.values[blocks]) for name, f in self.figures.items()}

    @property
    def own_errors(self) -> Errors | None:
        """Those of a table of one group."""
        return self.errors[0] if self.errors else None

    @property
    def classical(self) -> bool:
        return self.error_kind in ("classical", FORMER)

    @property
    def serial(self) -> bool:
        """Whether its errors allow for serial dependence."""
        asked = self.axis.timed and self.error_kind == "auto"
        return asked and not any(errors.clusters for errors in self.errors)

    @property
    def has_controls(self) -> bool:
        return any(
            errors.footing or (errors.line and not errors.clusters) for errors in self.errors
        )

    def outcomes(self) -> tuple[float, float] | None:
        """The two values of one group's y, before any adjustment, if it has no others."""
        footing = self.errors[0].footing if self.errors else None
        return footing.outcomes if footing else self.two_values()

    def _lacking_x(self) -> Array:
        return np.asarray((self.count == 0) | (self.scheme.categories is not None))

    def x_means(self) -> Array:
        """In x's own kind, as are the next two."""
        return self.axis.means(*self.mean_parts("x"), self._lacking_x())

    def x_minima(self) -> Array:
        return self.axis.extremes(self.x_keys[0], self._lacking_x())

    def x_maxima(self) -> Array:
        return self.axis.extremes(self.x_keys[1], self._lacking_x())

    def own_edges(self) -> Array:
        """Those of a table of one group: as given, or each start and then the greatest x."""
        if self.edges is not None:
            return self.edges.copy()
        if self.scheme.within is not None:  # whose blocks overlap
            return self.axis.extremes(np.zeros(len(self) + 1, np.int64), np.ones(1, bool))
        return np.append(self._starts(), self.x_maxima()[-1:])

    def _starts(self) -> Array:
        """Each block's least x, or the cut that parts it from its group's block before."""
        starts = least = self.x_minima()
        if self.cuts is None:
            return starts
        before = np.roll(self.x_maxima(), 1)
        follows = ~np.isin(np.arange(len(self)), self.bounds)
        for cut in self.cuts:
            starts = _with_value(starts, follows & (before < cut) & (cut <= least), cut)
        return starts

    def sides(self) -> tuple[Array, Array]:
        """Each block's left and right edge."""
        if self.edges is not None:
            groups = self.group_count
            return np.tile(self.edges[:-1], groups), np.tile(self.edges[1:], groups)
        left = self._starts()
        if self.scheme.within is not None:
            return left, self.x_maxima()
        bounds = np.asarray(self.bounds)
        lasts = bounds[1:][np.diff(bounds) > 0] - 1
        right = np.roll(left, -1)
        right[lasts] = self.x_maxima()[lasts]
        return left, right

    def cut_places(self) -> Array:
        """For each cut, the first block of one group that has rows at or beyond it."""
        filled = self.count.nonzero()[0]
        least = self.axis.extremes(self.x_keys[0][filled], filled < 0)
        places = [] if self.cuts is None else [np.count_nonzero(least < cut) for cut in self.cuts]
        return np.append(filled, len(self)).take(places)

    def common_axis(self, other: "Blocks") -> Axis:
        """The axis that can hold both. One without rows has no say in the time zone."""
        mine, theirs = self.axis, other.axis
        if mine == theirs:
            return mine
        if not self.count.any():
            mine = mine._replace(tz=theirs.tz)
        elif not other.count.any():
            theirs = theirs._replace(tz=mine.tz)
        return mine.joined(theirs)

    def on_axis(self, axis: Axis) -> "Blocks":
        if axis == self.axis:
            return self
        return replace(self, records=self.moved(self.axis, axis).records, axis=axis)


def _with_value(values: Array, places: Array, value: Any) -> Array:
    """In their own type if it holds the value, as it must if a wider one would round them."""
    if not places.any():
        return values
    own = np.asarray(value).astype(values.dtype)
    wider = exactly_as(values, np.result_type(values, value)) if own != value else None
    if wider is None or wider.astype(values.dtype).tobytes() != values.tobytes():
        return np.where(places, own + (own < value), values)
    return np.where(places, value, wider)


def joined_where_alike(tables: Iterable[Blocks]) -> list[Blocks]:
    """The same groups in the same order, in as few tables as can hold them."""
    return [_joined(list(alike)) for _, alike in groupby(tables, _kind)]


def _kind(table: Blocks) -> tuple[Any, ...]:
    edges = None if table.edges is None else (table.edges.dtype, repr(table.edges.tolist()))
    figures = [(name, *figure.settings) for name, figure in table.figures.items()]
    options = table.weighted, table.split, bool(table.errors), table.error_kind, table.scheme
    return table.axis, table.x_name, table.y_name, options, edges, figures, repr(table.cuts)


def _joined(tables: list[Blocks]) -> Blocks:
    first = tables[0]
    if len(tables) == 1:
        return first
    figures = {
        name: figure._replace(values=np.vstack([t.figures[name].values for t in tables]))
        for name, figure in first.figures.items()
    }
    return replace(
        first,
        records=joined_records([table.records for table in tables]),
        bounds=np.cumsum([0, *(n for table in tables for n in np.diff(table.bounds))]),
        dropped=np.concatenate([table.dropped for table in tables]),
        outside=np.concatenate([table.outside for table in tables]),
        figures=figures,
        errors=[errors for table in tables for errors in table.errors],
    )
