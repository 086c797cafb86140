"""The one driver: which passes a request takes, on any engine, and the blocks that come of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.engines.layout import on_edges, require_room
from blockband.engines.measure import Measured, count_groups, measure_equal_counts, measure_on
from blockband.engines.memory import InMemory
from blockband.engines.source import Job, Source
from blockband.inputs.edges import as_edges
from blockband.inputs.options import Options
from blockband.inputs.table import Table
from blockband.kernels.direct import measure_blocks, usable_rows
from blockband.kernels.rows import DROPPED
from blockband.kernels.state import STATE
from blockband.moments import Blocks, Errors, require_in_range

DEFAULT_BLOCKS = 150
SMALL = 120_000  # rows, up to which one argsort beats the passes


def compute(source: Source, options: Options) -> list[list[Blocks]]:
    """The blocks of each y and, within that, of each group."""
    head = source.head()
    ys = range(len(head.ys))
    if head.controls and options.levels is not None:
        raise ValueError("quantiles cannot be combined with controls; leave one of them out")
    if options.blocks == "auto":
        results = [_auto(source, options, y) for y in ys]
    elif options.edges is not None:
        edges = as_edges(options.edges, head.x.axis)
        layout = on_edges(edges, head.x.axis, max(count_groups(head), 1))
        measured = measure_on(source, layout, ys)
        results = [_finish(source, options, y, measured[y], edges) for y in ys]
    elif options.blocks == "unique":
        measured = _measure_unique(source, ys)
        results = [_finish(source, options, y, measured[y]) for y in ys]
    else:
        results = _equal_counts(source, options, ys, options.blocks)
    if options.refuse_missing:
        source.fold(RefuseMissing())
    return results


def _equal_counts(
    source: Source, options: Options, ys: Sequence[int], blocks: int | Array | None
) -> list[list[Blocks]]:
    head = source.head()
    plain = head.groups is None and head.clusters is None and not head.controls
    if plain and options.levels is None and isinstance(source, InMemory) and len(head) <= SMALL:
        return [[_by_argsort(head, y, blocks, options.split)] for y in ys]
    guess = partial(_block_counts, blocks)
    rule = guess if head.groups is not None else partial(_checked_counts, blocks, len(source))
    if head.groups is None:
        _checked_count(blocks, len(source), len(source))  # before any pass is spent
    measured = measure_equal_counts(source, ys, rule, guess, options.split)
    return [_finish(source, options, y, one) for y, one in zip(ys, measured, strict=True)]


def _by_argsort(table: Table, y: int, blocks: int | Array | None, split: bool) -> Blocks:
    rows = table.rows(y)
    size = len(rows.x)
    order = np.empty(size, np.int32)
    n = usable_rows(order, rows.x, rows.y, rows.weights, rows.timed)
    if n < 0:
        table.refuse()
    states = np.zeros(_checked_count(blocks, size, n), STATE)
    filled = measure_blocks(states, order[:n], rows.x, rows.y, rows.weights, split)
    names = table.x.name, table.ys[y].name
    require_in_range(states, *names)
    return Blocks(states[:filled], table.x.axis, *names, table.weights is not None, size - n, split)


def _block_counts(blocks: int | Array | None, sizes: Array) -> Array:
    if blocks is None:
        wanted = np.minimum(np.sqrt(sizes).astype(np.int64), DEFAULT_BLOCKS)
    else:
        # An array has a count for each group; a guess at one typical group takes their mean.
        fits = np.shape(blocks) in ((), sizes.shape)
        wanted = np.asarray(blocks if fits else np.mean(blocks)).clip(max=2**62).astype(np.int64)
    return np.asarray(np.maximum(np.minimum(wanted, sizes // 2), 1))


def _checked_count(blocks: int | Array | None, rows: int, usable: int) -> int:
    require_two_rows(rows, usable)
    if blocks is None:
        return min(DEFAULT_BLOCKS, int(usable**0.5))
    count = blocks if isinstance(blocks, int) else int(blocks[0])
    if count > usable // 2:
        raise ValueError(
            f"{count} blocks are too many for {usable} rows, since a variance needs two; "
            f"use at most {usable // 2}"
        )
    require_room(count)
    return count


def _checked_counts(blocks: int | Array | None, rows: int, sizes: Array) -> Array:
    return np.array([_checked_count(blocks, rows, int(sizes[0]))])


def require_two_rows(rows: int, usable: int) -> None:
    if usable < 2:
        lost = f" after dropping {rows - usable} with a missing value (NaN, NaT, null) or weight 0"
        raise ValueError(f"at least two rows are needed, not {usable}{lost * (rows > usable)}")


def _auto(source: Source, options: Options, y: int) -> list[Blocks]:
    from blockband.stats.tuning import best_count, pilot_counts

    rule = pilot_counts
    (measured,) = measure_equal_counts(source, [y], rule, rule, options.split)
    pilot = _finish(source, Options(None, None, options.split, None, False), y, measured)
    return _equal_counts(source, options, [y], np.array([best_count(one) for one in pilot]))[0]


@dataclass
class Distinct(Job[list[Array]]):
    """The distinct values of x."""

    groups: int
    x_only = True

    def start(self) -> list[Array]:
        return []

    def add(self, state: list[Array], chunk: Table) -> None:
        self.merge(state, [_distinct(chunk)])

    def merge(self, state: list[Array], later: list[Array]) -> list[Array]:
        state += later
        if sum(map(len, state)) > 2 * len(state[0]) if state else False:
            state[:] = [_sorted_once(np.concatenate(state))]
            require_room(len(state[0]) * self.groups)
        return state


def _distinct(table: Table) -> Array:
    values = table.x.exact()[~table.x.missing()]
    return _sorted_once(values[np.isfinite(values)])


def _sorted_once(values: Array) -> Array:
    values = np.sort(values)
    return np.asarray(values[np.append(True, values[1:] != values[:-1])[: len(values)]])


def _measure_unique(source: Source, ys: Sequence[int]) -> list[Measured]:
    axis, groups = source.head().x.axis, max(count_groups(source.head()), 1)

    def measure(values: Array) -> list[Measured]:
        values = values if len(values) else np.zeros(1, axis.storage)
        edges = np.append(values, values[-1:]).view(axis.dtype)
        return measure_on(source, on_edges(edges, axis, groups), ys)

    # With few distinct values a sample holds them all, which saves a pass.
    sample = source.sample(1 << 14)
    values = _distinct(sample)
    if len(sample) == len(source) or len(values) < len(sample) // 8:
        results = measure(values)
        if all(_one_value_each(result) for result in results):
            return results
    parts = source.fold(Distinct(groups))
    return measure(_sorted_once(np.concatenate([values, *parts])))


def _one_value_each(measured: Measured) -> bool:
    states = measured.states
    return not _outside(measured).any() and bool((states["x_min"] == states["x_max"]).all())


def _outside(measured: Measured) -> Array:
    counts = measured.states["count"]
    return np.asarray(counts[measured.layout.starts - 1] + counts[measured.layout.stops])


def _finish(
    source: Source, options: Options, y: int, measured: Measured, edges: Array | None = None
) -> list[Blocks]:
    """Run any further passes, and divide the slots among the groups."""
    head, layout = source.head(), measured.layout
    names, counts = (head.x.name, head.ys[y].name), measured.states["count"]
    kept = _in_blocks(measured) if edges is not None else _in_blocks(measured) & (counts > 0)
    require_in_range(measured.states[kept], *names)
    dropped = measured.dropped if head.groups is not None else counts[DROPPED : DROPPED + 1]
    if edges is None and head.groups is None:
        usable = int(counts[kept].sum())
        require_two_rows(usable + int(dropped[0]), usable)
    quantiles, errors = None, None
    if options.levels is not None:
        from blockband.engines.quantiles import find_quantiles

        quantiles = find_quantiles(source, layout, y, options.levels)[kept]
    if head.controls or head.clusters is not None:
        from blockband.engines.adjust import adjust

        measured, errors = adjust(source, measured, y)
    states, results = measured.states[kept], []
    bounds = [0, *np.cumsum(kept)[layout.stops - 1].tolist()]
    outside = _outside(measured) if edges is not None else np.zeros_like(dropped)
    axis, weighted, split = head.x.axis, head.weights is not None, options.split
    for g, (lost, beyond) in enumerate(zip(dropped.tolist(), outside.tolist(), strict=True)):
        own = slice(bounds[g], bounds[g + 1])
        blocks = Blocks(states[own], axis, *names, weighted, lost, split, beyond, edges)
        if quantiles is not None:
            blocks = blocks._replace(levels=options.levels, quantiles=quantiles[own])
        results.append(_with_errors(blocks, errors[g]) if errors else blocks)
    return results


def _in_blocks(measured: Measured) -> Array:
    steps = np.zeros(measured.layout.size + 1, np.int8)
    steps[measured.layout.starts] = 1
    steps[measured.layout.stops] -= 1
    return np.cumsum(steps[:-1]) > 0


def _with_errors(blocks: Blocks, errors: Errors) -> Blocks:
    """Attach errors that cover the filled blocks, with NaN for the empty ones."""
    filled = blocks.states["count"] > 0

    def padded(values: Array) -> Array:
        result = np.full((len(filled),) * values.ndim, np.nan)
        result[np.ix_(*[filled] * values.ndim)] = values
        return result

    by_block = {name: getattr(errors, name) for name in ("covariance", "skew", "off_line")}
    changes: Any = {name: padded(values) for name, values in by_block.items() if values is not None}
    return blocks._replace(errors=errors._replace(**changes))


class RefuseMissing(Job[None]):
    def start(self) -> None:
        return None

    def add(self, state: None, chunk: Table) -> None:
        for column in chunk.columns():
            chunk.forbid(column.missing(), column, "is missing", 'nan_policy="omit" drops it')

    def merge(self, state: None, later: None) -> None:
        return None
