"""`plot`: summarize and draw in one call."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from blockband.api.call import Call, ForPlot
from blockband.api.options import BlockCount, GroupOptions, SummaryPlotOptions
from blockband.api.summarize import source_of, summarize_columns
from blockband.core.options import lists_options
from blockband.inputs.grids import is_grid
from blockband.inputs.kinds import ColumnOrMany, Frame
from blockband.inputs.selection import is_many, several
from blockband.plotting.options import Canvas, Drawn
from blockband.stats.bounds import BandKind, band_pairs, quantile_levels


@lists_options
def plot(
    x: ColumnOrMany,
    y: ColumnOrMany,
    blocks: BlockCount = None,
    *,
    ax: Canvas = None,
    band: BandKind | Sequence[BandKind] | None = "auto",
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
    from blockband.plotting.checks import require_look, require_scale

    look: Any = dict(options)
    wanted: Any = {name: look.pop(name) for name in GroupOptions.__annotations__ if name in look}
    wanted["quantiles"] = with_band_levels(wanted.get("quantiles"), band_pairs(band, level))
    require_look(look)
    named = data is not None
    on_grid = is_grid(x) and is_grid(y)
    if is_many(x, named) and not on_grid:
        _require_room(ax, len(several(x, "x", named)), 1)
        return summarize_columns(x, y, blocks, data=data, **wanted).plot(ax, band, level, **look)
    call = Call(x, y, blocks, wanted, named)
    source = source_of(call, data)
    head = source.head()
    require_scale(head.x.axis.dtype.kind, head.x.name, look.get("logx"))
    if is_many(y, named) and not on_grid:
        _require_room(ax, len(head.ys), head.group_count)
    elif head.groups is not None and look.get("facet"):
        _require_room(ax, head.group_count, 1)
    else:
        _require_room(ax, None, head.group_count)
    canvas: Any = ax
    return call.result(source).plot(canvas, band, level, **look)


def _require_room(ax: Canvas, panels: int | None, overlaid: int) -> None:
    """Before the work, rather than after it. `panels` is None for a single plot."""
    from blockband.plotting.checks import require_canvas
    from blockband.plotting.panels import require_few

    require_few(panels or 1, as_panels=True)
    require_few(overlaid, as_panels=False)
    require_canvas(ax, panels)


def with_band_levels(quantiles: Any, bands: Sequence[tuple[str, float]]) -> Any:
    """The quantiles asked for, and those that these bands need."""
    needed = {q for kind, level in bands if kind == "quantile" for q in quantile_levels(level)}
    if needed:
        quantiles = sorted(needed.union(() if quantiles is None else np.atleast_1d(quantiles)))
    tails = {q for kind, level in bands if kind == "auto" for q in quantile_levels(level)[::2]}
    return ForPlot(quantiles, sorted(tails)) if tails else quantiles
