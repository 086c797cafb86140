"""Ticks whose labels stay apart, at whatever size the figure ends up."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator
from matplotlib.ticker import AutoLocator, Formatter, Locator, LogLocator, MaxNLocator

from blockband.kernels.arrays import Floats

CHARACTER = 0.65  # of the font's size: a digit's width
_MOST = 10


class Apart(Locator):
    """For an x axis: another locator's ticks, or every second or third of them."""

    axis: Any
    _lowered = 0.0  # points, by which it has moved the axis's label

    def __call__(self) -> Any:
        ticks = self._thinned(np.asarray(super().__call__()))
        self._clear_offset()
        return ticks

    def _thinned(self, every: Floats) -> Floats:
        label, ax = self.axis.get_major_ticks(1)[0].label1, self.axis.axes
        low, high = np.sort(self.axis.get_view_interval())
        per_unit = ax.bbox.width * 72 / ax.figure.dpi / label.get_size() / (high - low)
        shown = np.flatnonzero((low <= every) & (every <= high))
        first = shown[np.abs(every[shown]).argmin()] if len(shown) else 0
        ticks = every
        for stride in range(1, len(shown) + 1):
            ticks = every[first % stride :: stride]
            texts = self.axis.get_major_formatter().format_ticks(ticks)
            if label.get_rotation() or _fit(texts, per_unit * np.diff(ticks)):
                break
        return ticks

    def _clear_offset(self) -> None:
        """What the ticks have in common, such as their year, stands where a long label would."""
        axis, offset = self.axis, self.axis.get_major_formatter().get_offset()
        size = axis.offsetText.get_size()
        needed = 0.9 * CHARACTER * (len(axis.get_label_text()) + 2 * len(offset)) * size
        crowded = offset and needed > axis.axes.bbox.width * 72 / axis.figure.dpi
        lowered = 1.2 * size if crowded else 0.0
        for ax in axis.axes.get_shared_x_axes().get_siblings(axis.axes):
            ax.xaxis.labelpad += lowered - self._lowered
        self._lowered = lowered


class Numbers(Apart, AutoLocator):
    pass


class Dates(Apart, AutoDateLocator):
    pass


def _fit(texts: Sequence[str], room: Floats) -> bool:
    """Side by side, with this room from each to the next in units of the font's size."""
    widths = np.array([CHARACTER * max(map(len, text.split("\n"))) for text in texts]) + 0.5
    return bool((room >= (widths[1:] + widths[:-1]) / 2).all())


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
            room = decade * np.diff(np.log10(ticks))
            apart = _fit(_log_texts(ticks), room - 0.5) if across else (room >= 2).all()
            if len(ticks) <= _MOST and apart:
                break
        return ticks


class LogTexts(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return _log_texts([x])[0]

    def format_ticks(self, values: Any) -> list[str]:
        return _log_texts(values)


def _log_texts(ticks: Any) -> list[str]:
    """All in full, or all with an exponent."""
    if all(0.99e-4 < tick < 0.99e7 for tick in ticks):
        return [np.format_float_positional(t, 10, fractional=False, trim="-") for t in ticks]
    texts = (np.format_float_scientific(tick, 9, trim="-", exp_digits=1) for tick in ticks)
    return [text.replace("+", "").replace(".e", "e") for text in texts]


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
