"""From measured slots to each group's Blocks, with any passes that need the blocks first."""

from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.engines.counts import require_two_rows
from blockband.engines.measure import Measured
from blockband.engines.source import Source
from blockband.inputs.options import Options
from blockband.kernels.rows import FIRST_SLOT
from blockband.moments import Blocks, Errors, require_in_range


def finish(
    source: Source, options: Options, y: int, measured: Measured, edges: Array | None = None
) -> list[Blocks]:
    head, layout, dropped = source.head(), measured.layout, measured.dropped.tolist()
    names = head.x.name, head.ys[y].name
    outside = [0] * len(dropped) if edges is None else measured.take_outside().tolist()
    require_in_range(measured.states[FIRST_SLOT:], *names)
    if edges is None and head.groups is None:
        usable = int(measured.states["count"][FIRST_SLOT:].sum())
        require_two_rows(usable + dropped[0], usable)
    states, quantiles, errors = measured.states, None, None
    if options.levels is not None:
        from blockband.engines.quantiles import find_quantiles  # late, for a quick start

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
