"""From measured slots to each group's Blocks, with any passes that need the blocks first."""

from dataclasses import replace
from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.engines.counts import require_two_rows
from blockband.engines.measure import Measured
from blockband.engines.source import Source
from blockband.groups import GroupBlocks
from blockband.inputs.options import Options
from blockband.kernels.rows import FIRST_SLOT
from blockband.moments import Blocks, Errors, require_in_range


def finish(
    source: Source, options: Options, y: int, measured: Measured, edges: Array | None = None
) -> GroupBlocks:
    head, layout, dropped = source.head(), measured.layout, measured.dropped
    names = head.x.name, head.ys[y].name
    outside = 0 * dropped if edges is None else measured.take_outside()
    require_in_range(measured.states[FIRST_SLOT:], *names)
    if edges is None and head.groups is None:
        usable = int(measured.states["count"][FIRST_SLOT:].sum())
        require_two_rows(usable + int(dropped[0]), usable)
    states, quantiles, errors = measured.states, None, None
    if options.levels is not None:
        from blockband.engines.quantiles import find_quantiles  # late, for a quick start

        quantiles = find_quantiles(source, layout, y, options.levels)
    if head.is_adjusted:
        from blockband.engines.adjust import adjust

        states, errors = adjust(source, measured, y)
    shared = Blocks(
        states,
        head.x.axis,
        *names,
        weighted=head.weights is not None,
        split=options.split,
        edges=edges,
        levels=options.levels,
        quantiles=quantiles,
    )
    found = GroupBlocks(shared, layout.starts, layout.stops, dropped, outside)
    if edges is None:
        found = _without_empty_blocks(found)
    if errors:
        found.errors = list(map(_padded, errors, found))
    return found


def _without_empty_blocks(found: GroupBlocks) -> GroupBlocks:
    kept = FIRST_SLOT + found.shared.states["count"][FIRST_SLOT:].nonzero()[0]
    if len(kept) == (found.stops - found.starts).sum():
        return found
    starts, stops = kept.searchsorted(found.starts), kept.searchsorted(found.stops)
    return replace(found, shared=found.part(kept), starts=starts, stops=stops)


def _padded(errors: Errors, blocks: Blocks) -> Errors:
    """Errors that cover the filled blocks, with NaN for the empty ones."""
    filled = blocks.states["count"] > 0
    if filled.all():
        return errors

    def padded(values: Array) -> Array:
        result = np.full((len(filled),) * values.ndim, np.nan)
        result[np.ix_(*[filled] * values.ndim)] = values
        return result

    by_block = {name: getattr(errors, name) for name in ("covariance", "skew", "off_line", "spans")}
    changes: Any = {name: padded(values) for name, values in by_block.items() if values is not None}
    return errors._replace(**changes)
