"""Keeping the y axis to what matters, where bands flare out at the ends of x."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from blockband.plotting.look import Look
from blockband.plotting.trace import Trace

_FLARING = 0.1  # the share of a band's points that may lie off each side
_MARGIN = 0.15  # of the height


def framed(look: Look, traces: Sequence[Trace], ax: Any) -> Look:
    """With limits that hold the lines, the dots and most of each band, unless all of it fits."""
    if look.chosen["ylim"] is not None or look.chosen["logy"] or look.chosen["sharey"] is False:
        return look
    bounds = [b[np.isfinite(b)] for t in traces for s in t.shades for b in (s.lower, s.upper)]
    if not (bounds := [own for own in bounds if len(own)]):
        return look
    shown = [trace.line.y for trace in traces] + [trace.dots[1] for trace in traces if trace.dots]
    shown += [np.quantile(own, [_FLARING, 1 - _FLARING]) for own in bounds]
    low, high = float(np.nanmin(values := np.concatenate(shown))), float(np.nanmax(values))
    low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    if isinstance(ax, Axes) and ax.has_data():
        low, high = min(low, *ax.get_ylim()), max(high, *ax.get_ylim())
    fits = low == high or all(low <= own.min() and own.max() <= high for own in bounds)
    if fits and (not isinstance(ax, Axes) or ax.get_autoscaley_on()):
        return look
    return replace(look, chosen=look.chosen | {"ylim": (low, high)})
