"""The one driver: which passes a request takes, on any engine, and the blocks that come of them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.engines import argsort
from blockband.engines.counts import Wish, checked_count, group_counts, only_count, require_two_rows
from blockband.engines.layout import on_edges
from blockband.engines.measure import Measured, measure_equal_counts, measure_on
from blockband.engines.memory import InMemory
from blockband.engines.source import Job, Source
from blockband.engines.unique import measure_unique
from blockband.inputs.edges import as_edges
from blockband.inputs.options import Options
from blockband.inputs.table import Table
from blockband.kernels.rows import FIRST_SLOT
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
        layout = on_edges(edges, head.x.axis, head.group_count)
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
    head, split = source.head(), options.split
    measured: Iterable[Measured]
    if isinstance(source, InMemory) and argsort.suits(head):
        more_passes = options.levels is not None or head.is_adjusted
        if head.groups is None and not more_passes:
            return [[found] for found, _ in argsort.measure_ungrouped(head, ys, blocks, split)]
        measured = argsort.measure(head, ys, blocks, split, source.threads, more_passes)
    else:
        guess = partial(group_counts, blocks)
        rule = guess if head.groups is not None else partial(only_count, blocks, len(source))
        if head.groups is None:
            checked_count(blocks, len(source), len(source))  # before any pass is spent
        measured = measure_equal_counts(source, ys, rule, guess, split)
    return [_finish(source, options, y, one) for y, one in zip(ys, measured, strict=True)]


def _auto(source: Source, options: Options, y: int) -> list[Blocks]:
    from blockband.stats.tuning import best_count, pilot_counts

    head, plain = source.head(), Options(None, None, options.split, None, False)
    if isinstance(source, InMemory) and argsort.suits(head):
        (pilot,) = _equal_counts(source, plain, [y], pilot_counts(argsort.usable_sizes(head, y)))
    else:
        (measured,) = measure_equal_counts(source, [y], pilot_counts, pilot_counts, options.split)
        pilot = _finish(source, plain, y, measured)
    return _equal_counts(source, options, [y], np.array([best_count(one) for one in pilot]))[0]


def _finish(
    source: Source, options: Options, y: int, measured: Measured, edges: Array | None = None
) -> list[Blocks]:
    """Run any further passes, and divide the slots among the groups."""
    head, layout, dropped = source.head(), measured.layout, measured.dropped.tolist()
    names = head.x.name, head.ys[y].name
    outside = [0] * len(dropped) if edges is None else measured.take_outside().tolist()
    require_in_range(measured.states[FIRST_SLOT:], *names)
    if edges is None and head.groups is None:
        usable = int(measured.states["count"][FIRST_SLOT:].sum())
        require_two_rows(usable + dropped[0], usable)
    states, quantiles, errors = measured.states, None, None
    if options.levels is not None:
        from blockband.engines.quantiles import find_quantiles

        quantiles = find_quantiles(source, layout, y, options.levels)
    if head.is_adjusted:
        from blockband.engines.adjust import adjust

        states, errors = adjust(source, measured, y)
    starts, stops = layout.starts, layout.stops
    if edges is None and len(kept := _filled_slots(states)) < (stops - starts).sum():
        states, starts, stops = (
            states.take(kept),
            kept.searchsorted(starts),
            kept.searchsorted(stops),
        )
        quantiles = None if quantiles is None else quantiles[kept]
    common, split = (head.x.axis, *names, head.weights is not None), options.split
    owns = list(map(slice, starts.tolist(), stops.tolist()))
    results = [
        Blocks(states[own], *common, lost, split, beyond, edges, options.levels)
        for own, lost, beyond in zip(owns, dropped, outside, strict=True)
    ]
    if quantiles is not None:
        results = [
            b._replace(quantiles=quantiles[own]) for b, own in zip(results, owns, strict=True)
        ]
    return list(map(_with_errors, results, errors)) if errors else results


def _filled_slots(states: Array) -> Array:
    return FIRST_SLOT + states["count"][FIRST_SLOT:].nonzero()[0]


def _with_errors(blocks: Blocks, errors: Errors) -> Blocks:
    """Attach errors that cover the filled blocks, with NaN for the empty ones."""
    filled = blocks.states["count"] > 0
    if filled.all():
        return blocks._replace(errors=errors)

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
