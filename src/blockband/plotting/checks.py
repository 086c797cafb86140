"""Checking what a plot is asked for, which needs no result and so can come before the work."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D

from blockband.core.checks import choice
from blockband.plotting.limits import require_limits
from blockband.plotting.look import Look


def require_look(options: Mapping[str, Any]) -> None:
    look = Look.of(options)
    choice(look.chosen["slope"], "slope", ("local", "global"))
    for axis in "xy":
        require_limits(options.get(f"{axis}lim"), f"{axis}lim")
    for name, palette in look.palettes.items():
        for value in palette.values() if isinstance(palette, Mapping) else palette:
            if name == "color" and not is_color_like(value):
                raise ValueError(f"{value!r} is not a colour")
            Line2D([], []).set(**{name: value})
    Line2D([], []).set(**look.line)  # which checks their values


def require_canvas(given: Any, panels: int | None) -> None:
    """`panels` is None for a single plot."""
    if panels is None and not isinstance(given, Axes | None):
        raise TypeError(f"ax must be one Axes, not {type(given).__name__}")
    if panels is None or given is None or hasattr(given, "subplots"):
        return
    axes = np.ravel(np.array(given, object))[:panels]
    if sum(isinstance(ax, Axes) for ax in axes) < panels:
        raise ValueError(f"ax must be a figure, or hold an Axes for each of {panels} panels")
