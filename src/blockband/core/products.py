"""Matrix products that leave BLAS's threads asleep.

Once woken they spin for a tenth of a second, and so take the cores that the next pass needs.
"""

import numpy as np

from blockband.kernels.arrays import Floats

_UNTHREADED = 1 << 18  # multiplications in one product
_LEAST_ROWS = 8  # in a slab; a product that needs thinner ones repays the threads


def product(tall: Floats, other: Floats) -> Floats:
    """tall @ other."""
    found = np.empty((len(tall), other.shape[1]))
    step = _slab(len(tall), other.size)
    for start in range(0, len(tall), step):
        np.matmul(tall[start : start + step], other, out=found[start : start + step])
    return found


def gram(tall: Floats) -> Floats:
    """tall.T @ tall."""
    width = tall.shape[1]
    if (step := _slab(len(tall), width * width)) <= width:
        return np.asarray(tall.T @ tall)
    count = len(tall) // step
    slabs, rest = tall[: count * step].reshape(count, step, width), tall[count * step :]
    return np.asarray((slabs.mT @ slabs).sum(axis=0) + rest.T @ rest)


def _slab(rows: int, cost_of_each: int) -> int:
    step = _UNTHREADED // max(cost_of_each, 1)
    return step if step >= _LEAST_ROWS else max(rows, 1)
