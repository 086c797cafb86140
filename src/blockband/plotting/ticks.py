"""Round ticks for a log axis, as many as there is room for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from blockband.kernels.arrays import Floats

_CHARACTER = 0.65  # of the font's size: a digit's width
_MOST = 10


class RoundLogs(LogLocator):
    """The densest of its series whose labels stay apart."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = np.sort(axis.get_view_interval())
        if not 0 < low < high < np.inf:
            return []
        across = axis.axis_name == "x"
        size = axis.get_major_ticks(1)[0].label1.get_size() * axis.figure.dpi / 72
        decade = axis.axes.bbox.size[int(not across)] / (np.log10(high) - np.log10(low)) / size
        for ticks in _series(low, high):
            ticks = ticks[(low * (1 - 1e-9) <= ticks) & (ticks <= high * (1 + 1e-9))]
            widths = np.array([_CHARACTER * len(tick_text(t)) if across else 1 for t in ticks]) + 1
            room = decade * np.diff(np.log10(ticks))
            if len(ticks) <= _MOST and (room >= (widths[1:] + widths[:-1]) / 2).all():
                break
        return ticks


def tick_text(value: float, _: object = None) -> str:
    return f"{value:.10g}" if value < 1e7 else f"{value:g}"


def _series(low: float, high: float) -> Iterator[Floats]:
    if high < 10 * low:
        yield from (
            np.asarray(MaxNLocator(n, steps=[1, 2, 5, 10]).tick_values(low, high))
            for n in (7, 4, 2)
        )
    powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1).clip(-307, 307)
    for digits in ([1, 2, 5], [1, 3]):
        yield np.outer(10**powers, digits).ravel()
    for stride in range(1, len(powers) + 1):
        yield 10 ** powers[powers % stride == 0]
