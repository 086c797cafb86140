"""What the third and fourth moments say of the rows inside each block.

u is dx, and v the residual about the block's own line, each over its root mean square. Rows count
by the squares of their weights.
"""

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Floats

BENDS = 1e-6  # the least variance of u² about its line that is more than rounding


def _covariance(blocks: States, i: int, k: int, j: int) -> Floats:
    """Of uⁱ with uᵏ·vʲ."""
    return blocks.shape(i + k, j) - blocks.shape(i, 0) * blocks.shape(k, j)


def powers_of_x(blocks: States) -> tuple[Floats, Floats]:
    """The covariance of u and u², as blocks × 2 × 2, and theirs with y."""
    among = np.array([[_covariance(blocks, i, j, 0) for j in (1, 2)] for i in (1, 2)])
    with_v = np.array([_covariance(blocks, i, 0, 1) for i in (1, 2)])
    slope = np.nan_to_num(blocks.slope) * np.sqrt(blocks.xx)
    with_y = slope * among[0] + np.sqrt(blocks.residual.clip(0)) * with_v
    return among.transpose(2, 0, 1), with_y.T


def bend_of(blocks: States) -> tuple[Floats, Floats]:
    """y's coefficient on u² beside a line, and the variance of u² about its own line.

    Both are 0 unless x has three values.
    """
    variance, mixed = _covariance(blocks, 1, 1, 0), _covariance(blocks, 1, 2, 0)
    lean = mixed / np.where(variance > 0, variance, np.inf)
    norm = _covariance(blocks, 2, 2, 0) - lean * mixed
    bends = norm > BENDS
    with_v = _covariance(blocks, 2, 0, 1) - lean * _covariance(blocks, 1, 0, 1)
    return with_v * np.sqrt(blocks.residual.clip(0)) / np.where(bends, norm, np.inf), norm * bends
