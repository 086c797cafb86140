"""The one driver: which passes a request takes, on any engine."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from blockband.engines import argsort
from blockband.engines.counts import Wish, checked_count, group_counts, only_count
from blockband.engines.finish import finish
from blockband.engines.layout import on_edges
from blockband.engines.measure import Measured, measure_equal_counts, measure_on
from blockband.engines.memory import InMemory
from blockband.engines.source import RefuseMissing, Source
from blockband.engines.unique import measure_unique
from blockband.groups import GroupBlocks
from blockband.inputs.column import Column
from blockband.inputs.edges import as_edges, time_axis_of
from blockband.inputs.options import Options
from blockband.moments import Blocks

Groups = GroupBlocks | list[Blocks]  # a list is the one group of rows that have no labels


def compute(source: Source, options: Options) -> Sequence[Groups]:
    """The blocks of each y and, within that, of each group."""
    source.order_matters = options.split
    head = source.head()
    ys = range(len(head.ys))
    if head.controls and options.levels is not None:
        raise ValueError("quantiles cannot be combined with controls; leave one of them out")
    if options.refuse_missing:
        source.fold(RefuseMissing())
    if options.blocks == "auto":
        return [_auto(source, options, y) for y in ys]
    if options.edges is not None:
        return _on_edges(source, options, ys)
    if options.blocks == "unique":
        measured = measure_unique(source, ys)
        return [finish(source, options, y, measured[y]) for y in ys]
    return _equal_counts(source, options, ys, options.blocks)


def _on_edges(source: Source, options: Options, ys: Sequence[int]) -> Sequence[Groups]:
    head = source.head()
    try:
        edges = as_edges(options.edges, head.x.axis)
    except TypeError:
        # A batch with no x in it has no type to go by, so it takes that of the edges.
        untyped = head.x.values.dtype.kind == "f" and source.whole() is not None
        if not (untyped and head.x.is_blank() and (axis := time_axis_of(options.edges))):
            raise
        head = replace(head, x=head.x.like(Column("", np.empty(0, axis.dtype), tz=axis.tz)))
        return _on_edges(InMemory(head, source.threads), options, ys)
    measured = measure_on(source, on_edges(edges, head.x.axis, head.group_count), ys)
    return [finish(source, options, y, measured[y], edges) for y in ys]


def _equal_counts(
    source: Source, options: Options, ys: Sequence[int], blocks: Wish
) -> Sequence[Groups]:
    head, split = source.head(), options.split
    measured: Iterable[Measured]
    if argsort.suits(source.whole()):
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
    return [finish(source, options, y, one) for y, one in zip(ys, measured, strict=True)]


def _auto(source: Source, options: Options, y: int) -> Groups:
    from blockband.stats.tuning import best_count, pilot_counts  # late, for a quick start

    head, plain = source.head(), Options(None, None, options.split, None, False)
    if argsort.suits(source.whole()):
        (pilot,) = _equal_counts(source, plain, [y], pilot_counts(argsort.usable_sizes(head, y)))
    else:
        (measured,) = measure_equal_counts(source, [y], pilot_counts, pilot_counts, options.split)
        pilot = finish(source, plain, y, measured)
    return _equal_counts(source, options, [y], np.array([best_count(one) for one in pilot]))[0]
