"""Serial dependence where x is a time, judged from the moments alone so that it merges.

Errors that persist make a block's rows bend about its line more than independent ones would. That
bend, less the one that the neighbouring means show the trend to have, measures them at the scale
of a block. A first-order autoregression then carries the measure to a mean of any length. Where the
means are rougher than that explains, the persistent part is taken to lie beneath independent noise.
"""

from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats
from blockband.stats.autoregression import Process, fitted_process
from blockband.stats.curvature import bend_of
from blockband.stats.pools import owners

TOO_FEW_PERIODS = (
    "too few periods in the blocks to judge serial dependence; "
    'use fewer blocks, or errors="robust" if the rows are independent'
)

_LEAST_ROWS = 6  # for a bend to say anything
_DF_FOR_ONE_PERIOD = (
    5  # that the other blocks must give, for a block of one period to have an error
)
_NOISIEST_TREND = 0.25  # the variance that the neighbours may add to a bend's


class Dependence(NamedTuple):
    """For each block: its group's process, NaN if unknown, and what is needed to apply it."""

    process: Process
    scatter: Floats  # the δ² that is its unit
    ceiling: Floats  # the variance of all the group's rows, which no mean's can exceed
    rows: Floats  # in each of the stretches that it was judged on
    ratio: Floats  # of their squared bends to those of independent rows
    bends: Array  # how many that rests on
    judged: Array  # whether the process says enough of this block alone

    def take(self, places: Array) -> "Dependence":
        process = Process(*(part[places] for part in self.process))
        return Dependence(process, *(part[places] for part in self[1:]))

    def excess(self, blocks: States) -> Floats:
        """What dependence adds to the variance of each mean."""
        with np.errstate(all="ignore"):
            more = np.maximum(self.process.factor(blocks.count) - 1, 0)
            return np.asarray(np.minimum(more * self.scatter / blocks.variance_rows, self.ceiling))

    def by_block(self, blocks: States) -> Floats:
        """Likewise, for the very blocks that this was found from."""
        return np.where(self.judged, self.excess(blocks), np.nan)


def dependence_in(blocks: Blocks) -> Dependence:
    """For a table of any number of groups."""
    groups = owners(np.asarray(blocks.bounds))
    filled = blocks.count.nonzero()[0]
    starts = _stretch_starts(blocks.take(filled), groups[filled])
    stretches = blocks.take(filled).pooled(starts)
    theirs = groups[filled][starts]
    with np.errstate(all="ignore"):
        three = _neighbourhoods(theirs)
        around = _smoothed(_smoothed(_scatter(stretches), three), three)
        ratio, df, rows, roughness = _bend_ratios(
            stretches, theirs, three, around, blocks.group_count
        )
        models = np.tile(Process(), (len(df), 1)) * np.where(df > 0, 1, np.nan)[:, None]
        bounds = theirs.searchsorted(np.arange(len(df) + 1))
        for g in df.nonzero()[0]:
            typical = _typical(roughness[bounds[g] : bounds[g + 1]])
            models[g] = fitted_process(ratio[g], typical, df[g], rows[g])
    scatter = np.zeros(len(blocks))
    scatter[filled] = around.repeat(np.diff(starts, append=len(filled)))
    like_others = (df >= _DF_FOR_ONE_PERIOD)[groups] & (blocks.count <= rows[groups])
    ceiling = blocks.pooled(np.asarray(blocks.bounds[:-1])).yy[groups]
    return Dependence(
        Process(*models[groups].T),
        scatter,
        ceiling,
        rows[groups],
        ratio[groups],
        df[groups],
        (blocks.xx > 0) | like_others,
    )


def _can_bend(blocks: States) -> Array:
    return np.asarray((bend_of(blocks)[1] > 0) & (blocks.count >= _LEAST_ROWS))


def _stretch_starts(blocks: States, groups: Array) -> Array:
    """Each block is a stretch, unless most of its group's have too few rows or periods."""
    sizes = np.bincount(groups)[groups]
    enough = 2 * np.bincount(groups, _can_bend(blocks))[groups] >= sizes
    pairs = np.bincount(groups, blocks.count)[groups] >= 2 * sizes
    length = np.where(enough, 1, np.where(pairs, 3, _LEAST_ROWS))
    return np.flatnonzero((np.arange(len(groups)) - groups.searchsorted(groups)) % length == 0)


def _scatter(blocks: States) -> Floats:
    df = blocks.size - 2
    return np.asarray(blocks.residual.clip(0) * blocks.size / np.where(df > 0, df, np.nan))


def _neighbourhoods(groups: Array) -> Array:
    """3 × blocks: the places of each one and its two nearest in the same group."""
    first, last = groups.searchsorted(groups), groups.searchsorted(groups, "right") - 1
    middle = np.minimum(np.maximum(np.arange(len(groups)), first + 1), last - 1)
    return np.asarray(np.clip(middle + np.arange(-1, 2)[:, None], first, last))


def _smoothed(values: Floats, three: Array) -> Floats:
    known = np.isfinite(values[three])
    return np.asarray(np.nan_to_num(values[three]).sum(axis=0) / np.maximum(known.sum(axis=0), 1))


def _bend_ratios(
    blocks: States, groups: Array, three: Array, around: Floats, size: int
) -> tuple[Array, Array, Array, Floats]:
    """For each group: its squared bends over those of independent rows, their df and their rows.

    And for each block, the like ratio for the bend in its and its neighbours' means.
    """
    scatter = _scatter(blocks)
    squares, roughness = _squared_bends(blocks, three, around)
    usable = _can_bend(blocks) & (scatter >= 0)
    # Each counts by its scatter beside its neighbours', so that no noisy stretch decides alone.
    weights = np.where(usable & (around > 0), 1 / around, 0)
    top, bottom = (
        np.bincount(groups, np.nan_to_num(v * weights), size) for v in (squares, scatter)
    )
    df = np.bincount(groups, usable, size)
    rows = np.bincount(groups, usable * blocks.count, size) / df
    return np.where(bottom > 0, top / bottom, 1), df, rows, roughness


def _squared_bends(blocks: States, three: Array, scatter: Floats) -> tuple[Floats, Floats]:
    """The rows' own, which average their variance if independent; and the means' roughness."""
    bend, norm = bend_of(blocks)
    near = [blocks.take(places) for places in three]
    x = [each.gap_from(blocks, "x") / np.sqrt(blocks.xx) for each in near]
    # The parabola through three means bends by the sum of each times its pull.
    pulls = np.array([1 / ((x[i] - x[i - 1]) * (x[i] - x[i - 2])) for i in range(3)])
    trend = (pulls * [each.gap_from(blocks, "y") for each in near]).sum(axis=0)
    rows = blocks.variance_rows
    trend_variance = (pulls**2 * (scatter / blocks.size)[three]).sum(axis=0)
    noise = norm * rows * trend_variance / scatter
    squares = np.where(noise <= _NOISIEST_TREND, (bend - trend) ** 2 / (1 + noise), bend**2)
    return squares * norm * rows, trend**2 / trend_variance


def _typical(squares: Floats) -> float:
    """The variance of normal values, from their squares, with no say for a few steps in y."""
    if not len(squares := squares[np.isfinite(squares)]):
        return np.nan
    return float(squares[squares <= 14.6 * np.median(squares)].mean() / 0.925)  # the lower 99%
