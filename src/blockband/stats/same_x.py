"""Moving two tables' means to the same x.

In each block, one parabola is fitted to both sets of rows, each about its own mean. It carries both
means to what they would be with the same mean and spread of x. If they follow one curve, the larger
set thus lends its shape to the smaller.
"""

from typing import NamedTuple

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Floats
from blockband.stats.curvature import BENDS, powers_of_x

_ROWS_FOR_A_BEND = 20


class Move(NamedTuple):
    step: Floats  # what is added to each mean
    variance: Floats  # of the mean, once the parabola is taken out
    df: Floats
    reach: Floats  # the factor by which the parabola's own error raises that


class _Side(NamedTuple):
    """One table's blocks in z, which is x in the standard units of both together."""

    means: Floats  # blocks × 2: of z and z²
    products: Floats  # blocks × 2 × 2: their covariance, times the rows
    with_y: Floats

    @classmethod
    def of(cls, own: States, both: States, unit: Floats) -> "_Side":
        centre = np.nan_to_num(own.gap_from(both, "x") / unit)
        scale = np.sqrt(own.xx) / unit
        # z and z² as multiples of u and u².
        frame = np.array([[scale, 0 * scale], [2 * centre * scale, scale**2]]).transpose(2, 0, 1)
        among, with_y = powers_of_x(own)
        rows = np.nan_to_num(own.variance_rows)
        return cls(
            np.column_stack([centre, centre**2 + scale**2]),
            rows[:, None, None] * np.nan_to_num(frame @ among @ frame.mT),
            rows[:, None] * np.nan_to_num(_applied(frame, with_y)),
        )


def moves_to_same_x(first: States, second: States) -> tuple[Move, Move]:
    both = first.merged(second)
    unit = np.sqrt(np.where(both.xx > 0, both.xx, np.inf))
    a, b = _Side.of(first, both, unit), _Side.of(second, both, unit)
    inverse = _inverse(a.products + b.products, both.count)
    parabola = _applied(inverse, a.with_y + b.with_y)
    gap = a.means - b.means
    # Two sets that each lie at one x, but not the same one, show nothing of the way between.
    step = np.where((inverse[:, 0, 0] == 0) & (both.xx > 0), np.nan, (parabola * gap).sum(axis=1))
    lever = _applied(inverse, gap)

    def move(own: States, side: _Side, step: Floats) -> Move:
        df = own.error_df - (inverse * side.products).sum(axis=(1, 2))
        df = np.where(df > 0.25, df, np.nan)
        slope = (parabola[:, 0] + 2 * parabola[:, 1] * side.means[:, 0]) / unit
        variance = own.mean_variance_about(slope, parabola[:, 1] * own.xx / unit**2)
        variance = np.where((own.xx > 0) & (own.yy > 0), variance, own.mean_variance)
        reach = 1 + own.size * (lever * _applied(side.products, lever)).sum(axis=1)
        return Move(step, variance * (own.error_df / df), df, reach)

    return move(first, a, -step), move(second, b, 0 * step)


def _applied(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices * vectors[:, None]).sum(axis=2))


def _inverse(products: Floats, rows: Floats) -> Floats:
    """Of each 2 × 2 matrix, or of its first entry alone where the rows cannot show a bend."""
    linear = 1 / np.where(products[:, 0, 0] > 0, products[:, 0, 0], np.inf)
    lean = products[:, 0, 1] * linear
    rest = products[:, 1, 1] - lean * products[:, 0, 1]
    bent = 1 / np.where((rest > BENDS * rows) & (rows >= _ROWS_FOR_A_BEND), rest, np.inf)
    mixed = -lean * bent
    return np.array([[linear - lean * mixed, mixed], [mixed, bent]]).transpose(2, 0, 1)
