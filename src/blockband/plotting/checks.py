"""Checking what a plot is asked for, which needs no result and so can come before the work."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from blockband.core.checks import choice
from blockband.plotting.look import Look


def require_look(options: Mapping[str, Any]) -> None:
    look = Look.of(options)
    choice(look.chosen["slope"], "slope", ("local", "global"))
    for name in ("xlim", "ylim"):
        if (ends := options.get(name)) is not None and not _are_two_ends(ends):
            raise ValueError(f"{name} must be two finite ends, such as (0, 10), not {ends!r}")
    Line2D([], []).set(**normalize_kwargs(look.line, Line2D))  # which checks their values


def _are_two_ends(ends: Any) -> bool:
    pair = np.ndim(ends) == 1 and len(ends) == 2
    return pair and all(math.isfinite(end) for end in ends if isinstance(end, float))


def require_scale(kind: str, name: str, logx: Any) -> None:
    """`kind` is that of x's dtype."""
    if logx and (held := {"M": "dates", "O": "categories"}.get(kind)):
        raise ValueError(f"{name} holds {held}, which cannot go on a log axis")


def require_canvas(given: Any, panels: int | None) -> None:
    """`panels` is None for a single plot."""
    if panels is None and not isinstance(given, Axes | None):
        raise TypeError(f"ax must be one Axes, not {type(given).__name__}")
    if panels is None or given is None or hasattr(given, "subplots"):
        return
    axes = np.ravel(np.array(given, object))[:panels]
    if sum(isinstance(ax, Axes) for ax in axes) < panels:
        raise ValueError(f"ax must be a figure, or hold an Axes for each of {panels} panels")
