"""One-pass jobs that need no blocks: the moments of a pair, of groups, or of columns."""

import math
from dataclasses import dataclass

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.limits import require_room, spread_error
from blockband.core.states import States, counts_in, empty_records, require_in_range
from blockband.inputs.column import Column, frozen
from blockband.inputs.table import NO_FLOATS, Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed, add_crossed, empty_crossed, merge_crossed
from blockband.kernels.direct import measure_all
from blockband.kernels.rows import FIRST_SLOT, REFUSED
from blockband.kernels.state import LEAST_VARIANCE, merge_states, spread_fits
from blockband.kernels.sums import PIECE
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Totals
from blockband.sources.source import CHUNK, Job, Source
from blockband.stats.weighting import merged_squared

_IN_PLACE = np.empty(0, np.int32)


@dataclass(slots=True)
class Pair:
    """A state, and how many rows were offered to it."""

    state: Array
    rows: int = 0


class WholePair(Job[Pair]):
    least_rows = CHUNK  # on fewer, waking a thread takes longer than the work

    def start(self) -> Pair:
        return Pair(empty_records(1))

    def add(self, state: Pair, chunk: Table) -> None:
        state.rows += len(chunk)
        if not measure_all(state.state, np.empty(PIECE, np.int32), chunk.rows().columns()):
            chunk.refuse()

    def merge(self, state: Pair, later: Pair) -> Pair:
        merge_states(state.state, later.state)
        return Pair(state.state, state.rows + later.rows)


def measure_pair(source: Source) -> Blocks:
    """All the rows as one block."""
    pair = source.fold(WholePair())
    head = source.head()
    names = head.x.name, head.ys[0].name
    require_in_range(pair.state, *names)
    dropped = pair.rows - int(counts_in(pair.state)[0])
    weighted = head.weights is not None
    return Blocks(pair.state, weighted, head.x.axis, *names, (0, 1), (dropped,), (0,))


class ByLabel(Accumulate):
    """Each group is one block, and x plays no part."""

    def add(self, state: Totals, chunk: Table) -> None:
        rows = chunk.rows()._replace(x=frozen(np.zeros(len(chunk)), NO_FLOATS.dtype))
        # NO_LABEL lands on a slot that is only counted.
        self.add_rows(state, 0, rows, frozen(rows.groups + FIRST_SLOT, rows.groups.dtype))
        if counts_in(state.records[0])[REFUSED]:
            chunk.refuse()


def measure_by_label(source: Source) -> States:
    """One state for each label that has rows."""
    head = source.head()
    require_room(head.group_count)
    job = ByLabel(Layout(FIRST_SLOT + head.group_count), [0], head.group_count)
    records = source.fold(job).records[0][FIRST_SLOT:]
    require_in_range(records, head.x.name, head.ys[0].name)
    return States(records.compress(counts_in(records) > 0), weighted=False)


@dataclass(slots=True)
class WholeColumns:
    state: Crossed | None
    underflowed: set[int]  # columns that vary, though too little for their variance to show it
    rows: int = 0
    squared: Crossed | None = None  # the same under the squares of any weights


@dataclass
class Describe(Job[WholeColumns]):
    """The joint moments of x and the ys or, if `paired`, those of x − y."""

    width: int
    paired: bool = False
    least_rows = WholePair.least_rows

    def start(self) -> WholeColumns:
        return WholeColumns(None, set())

    def chunk_rows(self, table: Table) -> int:
        if self.width > 2:
            return max(CHUNK // self.width, 2048)
        if self.paired or len(table) <= CHUNK:
            return CHUNK
        return 8 * CHUNK if all(c.is_ready(NO_FLOATS.dtype) for c in table.columns()) else CHUNK

    def add(self, state: WholeColumns, chunk: Table) -> None:
        columns = [_difference(chunk)] if self.paired else [chunk.x, *chunk.ys]
        origins, values = zip(*map(_near_zero, columns), strict=True)
        weights = NO_FLOATS if chunk.weights is None else chunk.weights.floats()
        # Missing values are rare, and show in the result, so look for them only then.
        part = _crossed(values, weights) if not len(weights) or weights.min() > 0 else None
        if part is None or not math.isfinite(sum(_variances(part))):
            chunk.refuse_if_wrong()
            values, weights = _complete_rows(values, weights)
            part = _crossed(values, weights)
        squared = None
        if len(weights):
            squared = _crossed(values, frozen((weights / weights.max()) ** 2, weights.dtype))
        for own in filter(None, (part, squared)) if any(origins) else ():
            total = own.origin + origins
            own.offset[:] += own.origin - (total - origins)
            own.origin[:] = total
        for j, variance in enumerate(_variances(part)):
            if variance < LEAST_VARIANCE and len(values[j]) and np.ptp(values[j]) > 0:
                state.underflowed.add(j)
        self.merge(state, WholeColumns(part, set(), len(chunk), squared))

    def merge(self, state: WholeColumns, later: WholeColumns) -> WholeColumns:
        if state.state is None:
            state.state, state.squared = later.state, later.squared
        elif later.state is not None:
            state.squared = merged_squared(state.state, state.squared, later.state, later.squared)
            merge_crossed(state.state, later.state)
        state.underflowed |= later.underflowed
        state.rows += later.rows
        return state


def _variances(state: Crossed) -> list[float]:
    return list(state.covariance[0].diagonal().tolist())


def _complete_rows(
    values: tuple[Floats, ...], weights: Floats
) -> tuple[tuple[Floats, ...], Floats]:
    usable = ~np.logical_or.reduce([np.isnan(column) for column in values])
    if len(weights):
        usable &= weights > 0
        weights = frozen(weights[usable], weights.dtype)
    return tuple(frozen(column[usable], column.dtype) for column in values), weights


def _difference(chunk: Table) -> Column:
    a, b = chunk.x, chunk.ys[0]
    (a_origin, a_values), (b_origin, b_values) = _near_zero(a), _near_zero(b)
    with np.errstate(all="ignore"):
        difference = a_values - b_values
    return Column(
        a.name, difference + (a_origin - b_origin) if a_origin or b_origin else difference
    )


def _near_zero(column: Column) -> tuple[float, Floats]:
    """A column as an origin and floats. The origin is 0 unless integers would be rounded."""
    if not column.needs_integers():
        return 0.0, column.floats()
    values = column.exact()
    present = values if column.mask is None else values[~column.mask]
    origin = present.min(initial=np.iinfo(values.dtype).max) >> 11 << 11  # exact as a float
    rest = Column(column.name, (values - origin).view(np.uint64), column.mask)
    return (
        (float(origin), rest.floats()) if origin > 0 or present.max() < 0 else (0, column.floats())
    )


def _crossed(values: tuple[Floats, ...], weights: Floats) -> Crossed:
    # Each length of tuple is a compile of its own, which only the commonest two repay.
    columns = values if len(values) <= 2 else np.stack(values)
    part = empty_crossed(1, len(values))
    bounds = np.array([0, len(values[0])])
    add_crossed(part, columns, weights, _IN_PLACE, bounds)  # type: ignore[arg-type]
    return part


def measure_columns(
    source: Source, paired: bool = False
) -> tuple[Crossed, list[str], int, Crossed | None]:
    """The columns' state, their names, the rows dropped, and any state under squared weights."""
    head = source.head()
    columns = [head.x] if paired else [head.x, *head.ys]
    head.x.require_untimed()
    whole = source.fold(Describe(len(columns), paired))
    state = whole.state or empty_crossed(1, len(columns))
    for j, variance in enumerate(_variances(state)):
        if not spread_fits(variance, j in whole.underflowed):
            raise spread_error(columns[j].name)
    return (
        state,
        [column.name for column in columns],
        whole.rows - int(state.count[0]),
        whole.squared,
    )
