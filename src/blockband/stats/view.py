"""The stretch of x or y that shows the rows well, judged from their blocks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from blockband.core.blocks import Blocks
from blockband.core.states import Variable
from blockband.kernels.arrays import Floats
from blockband.kernels.numbers import values_of

_BULK = 2.5  # standard deviations about a block's mean
_NEIGHBOURS = 7  # blocks on each side
_WILD = 5  # times their median standard deviation, which shows a few far rows
# Beyond the bulk, in its widths: the farthest row that is shown; or else the end, but for means.
_LAST_ROW, _CUT, _LAST_MEAN = 0.75, 0.3, 1.5
_MARGIN = 0.02
_STRAY = 5  # standard deviations about a block's line


class Seen(NamedTuple):
    """One group's blocks, as a panel shows them."""

    blocks: Blocks
    x_ends: Sequence[float] = (-np.inf, np.inf)
    least_positive: float = 0  # as far as is known, for a log axis on which some rows have no place


def view_of(groups: Iterable[Seen], name: Variable, log: bool) -> tuple[float, float]:
    """All the rows, unless a few lie far from the bulk. It is in logarithms to base 10 if `log`."""
    parts = [own for group in groups if (own := _reaches(group, name, log)).size]
    if not parts:
        return 0.0, 1.0
    least, greatest, means, lows, highs = np.concatenate(parts, axis=1)
    width = highs.max() - lows.min()
    low = -_end(-lows.min(), -least.min(), -means, width)
    high = _end(highs.max(), greatest.max(), means, width)
    margin = max(_MARGIN * (high - low), 1e-15 * abs(low)) if high > low else abs(low) / 20 or 1
    return float(low - margin), float(high + margin)


def _end(bulk: float, last: float, means: Floats, width: float) -> float:
    if last <= bulk + _LAST_ROW * width or (not width and last < np.inf):
        return last
    return float(means[means <= bulk + _LAST_MEAN * width].max(initial=bulk + _CUT * width))


def _reaches(seen: Seen, name: Variable, log: bool) -> Floats:
    """Each block's extremes and mean, and how low and how high the bulk of its rows surely goes."""
    blocks = seen.blocks
    ends = np.array([values_of(keys, blocks.axis.storage) for keys in blocks.x_keys], float)
    ends = ends if name == "x" else _y_in_view(blocks, ends, seen.x_ends)
    sd = np.sqrt(blocks.xx if name == "x" else blocks.yy)
    figures = np.array([*ends, blocks.mean(name).clip(*ends), sd])
    least, greatest, mean, sd = figures[:, figures[2] > (0 if log else -np.inf)]
    if not len(mean):
        return np.empty(0)
    if log:  # as if the rows were lognormal
        least = np.where(least > 0, least, np.minimum(seen.least_positive, mean))
        with np.errstate(divide="ignore"):
            least, greatest, mean = np.log10(np.maximum([least, greatest, mean], 0))
        sd = np.sqrt(np.log1p((sd / 10**mean) ** 2)) / np.log(10)
    nearby = sliding_window_view(np.pad(sd, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
    # However wild a block is, its median lies within one standard deviation of its mean.
    reach = np.where(sd <= _WILD * np.median(nearby, axis=1), _BULK * sd, -sd)
    bulk = np.clip([mean - reach, mean + reach], least, greatest)
    return np.array([least, greatest, mean, *bulk])


def _y_in_view(blocks: Blocks, x: Floats, x_ends: Sequence[float]) -> Floats:
    """Each block's extremes; of one that the view cuts, about its line; of one beyond it, NaN."""
    extremes, shown = np.array(blocks.y_extremes()), x.clip(x_ends[0], x_ends[1])
    line = blocks.mean("y") + np.nan_to_num(blocks.slope) * (shown - blocks.mean("x"))
    near = np.sort(line, axis=0) + np.outer([-_STRAY, _STRAY], np.sqrt(blocks.residual.clip(0)))
    extremes = np.where((shown == x).all(axis=0), extremes, near.clip(*extremes))
    return np.where((x[1] < x_ends[0]) | (x[0] > x_ends[1]), np.nan, extremes)
