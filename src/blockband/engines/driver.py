"""The one driver: which passes a request takes, on any engine, and the blocks that come of them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.engines import argsort
from blockband.engines.counts import Wish, checked_count, group_counts, only_count, require_two_rows
from blockband.engines.layout import on_edges
from blockband.engines.measure import Measured, count_groups, measure_equal_counts, measure_on
from blockband.engines.memory import InMemory
from blockband.engines.source import Job, Source
from blockband.engines.unique import measure_unique
from blockband.inputs.edges import as_edges
from blockband.inputs.options import Options
from blockband.inputs.table import Table
from blockband.kernels.rows import DROPPED
from blockband.moments import Blocks, Errors, require_in_range


def compute(source: Source, options: Options) -> list[list[Blocks]]:
    """The blocks of each y and, within that, of each group."""
    source.order_matters = options.split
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
        measured = measure_unique(source, ys)
        results = [_finish(source, options, y, measured[y]) for y in ys]
    else:
        results = _equal_counts(source, options, ys, options.blocks)
    if options.refuse_missing:
        source.fold(RefuseMissing())
    return results


def _equal_counts(
    source: Source, options: Options, ys: Sequence[int], blocks: Wish
) -> list[list[Blocks]]:
    head = source.head()
    if options.levels is None and isinstance(source, InMemory) and argsort.suits(head):
        return [argsort.measure(head, y, blocks, options.split, source.threads) for y in ys]
    guess = partial(group_counts, blocks)
    rule = guess if head.groups is not None else partial(only_count, blocks, len(source))
    if head.groups is None:
        checked_count(blocks, len(source), len(source))  # before any pass is spent
    measured = measure_equal_counts(source, ys, rule, guess, options.split)
    return [_finish(source, options, y, one) for y, one in zip(ys, measured, strict=True)]


def _auto(source: Source, options: Options, y: int) -> list[Blocks]:
    from blockband.stats.tuning import best_count, pilot_counts

    rule = pilot_counts
    (measured,) = measure_equal_counts(source, [y], rule, rule, options.split)
    pilot = _finish(source, Options(None, None, options.split, None, False), y, measured)
    return _equal_counts(source, options, [y], np.array([best_count(one) for one in pilot]))[0]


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
    outside = measured.outside() if edges is not None else np.zeros_like(dropped)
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

    by_block = {name: getattr(errors, name) for name in ("covariance", "skew", "off_line", "spans")}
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
