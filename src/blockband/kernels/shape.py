"""Moments of two variables up to the fourth order, and how they follow a change of frame.

A shape is Σ p²·uⁱ·vʲ for i + j ≤ 4. In a state, u is dx and v the residual about the state's own
line, each over its root mean square: so no scale overflows them, and no tight line cancels.
"""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import also_compiled, inline, loop

POWERS = tuple((order - j, j) for order in range(5) for j in range(order + 1))
TERMS = len(POWERS)


@also_compiled
def term(i: int, j: int) -> int:
    """The place of uⁱ·vʲ."""
    return (i + j) * (i + j + 1) // 2 + j


class Frame(NamedTuple):
    """New variables: u′ = u_scale·u + u_shift, and v′ = v_scale·v + v_shear·u + v_shift."""

    u_scale: float
    u_shift: float
    v_scale: float
    v_shear: float
    v_shift: float


# Round k turns the k-th factor of every power into the new variable, as in Pascal's triangle.
_ROUNDS = [(i, j, k) for k in range(1, 5) for i, j in reversed(POWERS)]
_V_STEPS = np.array(
    [(term(i, j), term(i + 1, j - 1), term(i, j - 1)) for i, j, k in _ROUNDS if j >= k]
)
_U_STEPS = np.array([(term(i, j), term(i - 1, j)) for i, j, k in _ROUNDS if i >= k])
_STEPS = len(_U_STEPS)


@loop
def reframe(shape: Array, frame: Frame) -> None:
    """Turn a shape into that of the new variables."""
    for step in range(_STEPS):
        own, beside, below = _V_STEPS[step, 0], _V_STEPS[step, 1], _V_STEPS[step, 2]
        rest = frame.v_shear * shape[beside] + frame.v_shift * shape[below]
        shape[own] = frame.v_scale * shape[own] + rest
    for step in range(_STEPS):
        own, below = _U_STEPS[step, 0], _U_STEPS[step, 1]
        shape[own] = frame.u_scale * shape[own] + frame.u_shift * shape[below]


@inline
def root(mean_square: float) -> float:
    """Rounding can leave a mean square a little below 0."""
    return float(np.sqrt(mean_square)) if mean_square > 0 else 0.0


@inline
def per_root(mean_square: float) -> float:
    """What standardises a variable; 0 for a constant one."""
    return 1 / root(mean_square) if mean_square > 0 else 0.0
