"""One-pass jobs that need no blocks: the moments of a whole pair, or of whole columns."""

from dataclasses import dataclass

import numpy as np

from blockband.arrays import Array, Floats
from blockband.engines.source import CHUNK, Job, Source
from blockband.inputs.column import Column, frozen
from blockband.inputs.table import NO_FLOATS, Table
from blockband.kernels.crossed import Crossed, add_crossed, empty_crossed, merge_crossed
from blockband.kernels.direct import measure_all
from blockband.kernels.state import LEAST_VARIANCE, STATE, merge_states
from blockband.moments import Blocks, require_in_range, spread_error

_IN_PLACE = np.empty(0, np.int32)


@dataclass(slots=True)
class Whole:
    """A state, and how many rows were offered to it."""

    state: Array
    rows: int = 0


class WholePair(Job[Whole]):
    def start(self) -> Whole:
        return Whole(np.zeros(1, STATE))

    def add(self, state: Whole, chunk: Table) -> None:
        rows = chunk.rows()
        state.rows += len(chunk)
        if not measure_all(state.state, rows.x, rows.y, rows.weights, rows.timed):
            chunk.refuse()

    def merge(self, state: Whole, later: Whole) -> Whole:
        merge_states(state.state, later.state)
        return Whole(state.state, state.rows + later.rows)


def measure_pair(source: Source) -> Blocks:
    """All the rows as one block."""
    whole, head = source.fold(WholePair()), source.head()
    names, dropped = (head.x.name, head.ys[0].name), whole.rows - int(whole.state["count"][0])
    require_in_range(whole.state, *names)
    return Blocks(whole.state, head.x.axis, *names, head.weights is not None, dropped)


@dataclass(slots=True)
class WholeColumns:
    state: Crossed
    varies: Array  # whether each column is known not to be constant
    rows: int = 0


@dataclass
class Describe(Job[WholeColumns]):
    """The joint moments of x and the ys or, if `paired`, those of x − y."""

    width: int
    paired: bool = False

    def start(self) -> WholeColumns:
        return WholeColumns(empty_crossed(1, self.width), np.zeros(self.width, bool))

    def chunk_rows(self, table: Table) -> int:
        if self.width > 2:
            return max(CHUNK // self.width, 2048)
        ready = all(column.is_ready(np.dtype(float)) for column in table.columns())
        return 8 * CHUNK if ready and not self.paired else CHUNK

    def add(self, state: WholeColumns, chunk: Table) -> None:
        columns = [_difference(chunk)] if self.paired else [chunk.x, *chunk.ys]
        origins, values = zip(*map(_near_zero, columns), strict=True)
        weights = NO_FLOATS if chunk.weights is None else chunk.weights.floats()
        # Missing values are rare, and show in the result, so look for them only then.
        part = _crossed(values, weights) if not len(weights) or weights.min() > 0 else None
        if part is None or not np.isfinite(part.covariance).all():
            chunk.refuse_if_wrong()
            usable = ~np.logical_or.reduce([np.isnan(column) for column in values])
            if len(weights):
                usable &= weights > 0
                weights = frozen(weights[usable], weights.dtype)
            values = tuple(frozen(column[usable], column.dtype) for column in values)
            part = _crossed(values, weights)
        if any(origins):
            total = part.origin + origins
            part.offset[:] += part.origin - (total - origins)
            part.origin[:] = total
        for j in np.flatnonzero(part.covariance[0].diagonal() < LEAST_VARIANCE):
            state.varies[j] |= len(values[j]) > 0 and np.ptp(values[j]) > 0
        merge_crossed(state.state, part)
        state.rows += len(chunk)

    def merge(self, state: WholeColumns, later: WholeColumns) -> WholeColumns:
        merge_crossed(state.state, later.state)
        return WholeColumns(state.state, state.varies | later.varies, state.rows + later.rows)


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
    part, bounds = empty_crossed(1, len(values)), np.array([0, len(values[0])])
    add_crossed(part, columns, weights, _IN_PLACE, bounds)  # type: ignore[arg-type]
    return part


def measure_columns(source: Source, paired: bool = False) -> tuple[Crossed, list[str], int]:
    """The columns' joint state, their names, and the number of rows dropped."""
    head = source.head()
    columns = [head.x] if paired else [head.x, *head.ys]
    head.x.require_untimed()
    whole = source.fold(Describe(len(columns), paired))
    for column, variance, varies in zip(
        columns, whole.state.covariance[0].diagonal().tolist(), whole.varies, strict=True
    ):
        if not (LEAST_VARIANCE if varies else 0) <= variance < 1 / LEAST_VARIANCE:
            raise spread_error(column.name)
    return whole.state, [column.name for column in columns], whole.rows - int(whole.state.count[0])
