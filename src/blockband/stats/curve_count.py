"""The number of blocks whose curve has the least squared error, judged from finer blocks' sums."""

import math
from collections.abc import Callable

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.stats.least_squares import Normal, Solution
from blockband.stats.splines import Space

MOST_BLOCKS = 500
_MOST_PILOT_BLOCKS = 64
_LEAST_ROWS = 30  # in each block
_STEP = 1.4  # from one count that is tried to the next


def pilot_counts(most: int, sizes: Array) -> Array:
    return np.asarray(np.clip(sizes // _LEAST_ROWS, 1, min(most, _MOST_PILOT_BLOCKS)))


def best_count(
    normal: Normal, fine: Space, in_powers: Callable[[Space], Floats], values: int, dependent: bool
) -> int:
    """By Mallows's Cp, and no fewer than the n^(1/(2·degree + 3)) that a typical curve needs.

    x has at least that many distinct `values`.
    """
    pieces, order = len(fine.knots) - 1, 2 * fine.degree + 3
    # The band's own fit, of one degree more, must have values enough.
    most = max((values - fine.degree - 1) // (fine.degree + 1 - fine.smooth), 1)
    top = min(most, pieces)
    least = min(math.ceil(normal.size ** (1 / order)), top)
    steps = math.ceil(math.log(top / least, _STEP)) + 1
    counts = np.unique(np.rint(np.geomspace(least, top, steps)).astype(int)).tolist()
    fits = [Solution(normal, in_powers(_thinned(fine, count))) for count in counts]
    noise = _noise(fits, dependent)
    best = int(np.argmin([fit.residual + 2 * noise * fit.rank for fit in fits]))
    if counts[best] < _MOST_PILOT_BLOCKS // 2 or best < len(counts) - 1:
        return int(counts[best])
    # More would do better still. The error with J blocks is about B / J^(order − 1) + V·J.
    free = Solution(normal, np.eye(normal.blocks * normal.powers))
    noise = noise if dependent else _noise([free], False)
    bias = max(fits[-1].residual - free.residual - noise * (free.rank - fits[-1].rank), 0)
    growth = ((order - 1) * bias / (noise * fits[-1].rank)) ** (1 / order) if noise else 1
    return int(max(min(top * growth, most, MOST_BLOCKS, normal.rows // _LEAST_ROWS), top))


def _thinned(space: Space, count: int) -> Space:
    return space.on(np.rint(np.linspace(0, len(space.knots) - 1, count + 1)).astype(int))


def _noise(fits: list[Solution], dependent: bool) -> float:
    """What one more coefficient takes from the mean square by chance."""
    finest, normal = fits[-1], fits[-1].normal
    spare = max(normal.rows - finest.rank - normal.effect_rank(clustered=False), 1)
    # Below this the sums hold only rounding.
    residual = max(finest.residual, 1e-13 * normal.raw[-1, -1] * spare)
    noise = float(residual * normal.rows / (spare * normal.size))
    coarser = fits[max(len(fits) - 4, 0)]
    if not dependent or finest.rank <= coarser.rank:
        return noise
    # Errors that neighbours share look like fine detail, so the finest detail is taken as noise.
    return max(noise, 2 * (coarser.residual - finest.residual) / (finest.rank - coarser.rank))
