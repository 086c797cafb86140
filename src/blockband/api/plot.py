"""`plot`: summarize and draw in one call."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np

from blockband.api.call import Call
from blockband.api.options import BlockCount, GroupOptions, SummaryPlotOptions
from blockband.api.summarize import source_of, summarize_columns
from blockband.core.options import lists_options
from blockband.inputs.kinds import ColumnOrMany, Frame
from blockband.inputs.selection import is_many
from blockband.plotting.options import Canvas, Drawn
from blockband.stats.bounds import BandKind, band_pairs, quantile_levels


@lists_options
def plot(
    x: ColumnOrMany,
    y: ColumnOrMany,
    blocks: BlockCount = None,
    *,
    ax: Canvas = None,
    band: BandKind | Sequence[BandKind] | None = "spread",
    level: float | Sequence[float] = 0.95,
    data: Frame | None = None,
    **options: Unpack[SummaryPlotOptions],
) -> Drawn:
    """Summarize, then plot. Groups are overlaid, and several x or y give small multiples.

    Args:
        x: As for `summarize_columns`.
        y: Likewise.
        blocks: As for `summarize`.
        ax: An Axes; for small multiples, a figure or one Axes for each.
        band: One kind of band, several, or None for only the line.
        level: One for all the bands, or one for each.
        data: A dataframe or mapping in which to look up names.
        **options: The `GroupOptions` and the `PlotOptions`.

    Returns:
        The Axes, or for small multiples an array of them.

    Examples:
        >>> len(bb.plot(x, y, by=side, band="quantile").lines)
        2
    """
    from blockband.plotting.panels import require_few

    look: Any = dict(options)
    wanted: Any = {name: look.pop(name) for name in GroupOptions.__annotations__ if name in look}
    wanted["quantiles"] = with_band_levels(wanted.get("quantiles"), band_pairs(band, level))
    if is_many(x, data is not None):
        return summarize_columns(x, y, blocks, data=data, **wanted).plot(ax, band, level, **look)
    call = Call(x, y, blocks, wanted, data is not None)
    source = source_of(call, data)
    if (groups := source.head().groups) is not None:  # before the work, rather than after it
        require_few(groups.labels_in_use(), as_panels=bool(look.get("facet")))
    canvas: Any = ax
    return call.result(source).plot(canvas, band, level, **look)


def with_band_levels(quantiles: Any, bands: Iterable[tuple[str, float]]) -> Any:
    """The quantiles asked for, and those that these bands need."""
    levels = [level for kind, level in bands if kind == "quantile"]
    needed = {q for level in levels for q in quantile_levels(level)}
    return (
        sorted(needed.union(() if quantiles is None else np.atleast_1d(quantiles)))
        if needed
        else quantiles
    )
