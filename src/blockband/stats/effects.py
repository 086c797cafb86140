"""Fixed effects: the fit of any columns on their levels, from the weight of each pair of levels.

The effect with most levels is taken out exactly. Conjugate gradients solve for the others, on many
columns at once, which SciPy's solvers cannot do.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from blockband.core.lazy import cached_property
from blockband.kernels.arrays import Array, Floats

MOST_STEPS = 10_000
_TOLERANCE = 1e-10  # of a column's size, in what its residuals add up to in the levels
_DENSE = 1 << 22  # pairs of levels, up to which a dense matrix is quicker
_BATCH = 1 << 23  # levels × columns that are solved together


class Effects:
    """Effect f has the levels from bounds[f] to bounds[f + 1], and the first has most.

    `weights` are the levels' shares of the rows, and `pairs` is sparse, with those of the pairs of
    levels above its diagonal.
    """

    def __init__(self, bounds: Array, weights: Floats, pairs: Any) -> None:
        self.own = [slice(*bounds[f : f + 2]) for f in range(len(bounds) - 1)]
        self.weights = weights
        self._pairs = pairs
        self._inverse = 1 / np.where(weights > 0, weights, np.inf)[:, None]

    def fit(self, totals: Floats, sizes: Floats) -> Floats:
        """Levels × columns of coefficients, given the columns' totals and root mean squares."""
        fits = totals * self._inverse
        if len(self.own) == 1:
            return fits
        first, rest = self.own[0], slice(self.own[0].stop, None)
        across, apply = self._reduced
        step = max(_BATCH // len(fits), 1)
        for start in range(0, len(sizes), step):
            batch = slice(start, start + step)
            left = totals[rest, batch] - across.T @ fits[first, batch]
            fits[rest, batch] = solved = _solved(apply, left, self._inverse[rest], sizes[batch])
            fits[first, batch] -= self._inverse[first] * (across @ solved)
        return fits

    @cached_property
    def _reduced(self) -> tuple[Any, Callable[[Floats], Floats]]:
        """The first effect's pairs, and the others' normal equations once it is taken out."""
        size = self.own[0].stop
        across, among = self._pairs[:size, size:], self._pairs[size:, size:]
        among = among + among.T
        inverse, weights = self._inverse[:size], self.weights[size:]
        if len(self.weights) * len(weights) > _DENSE:
            return (
                across,
                lambda v: weights[:, None] * v + among @ v - across.T @ (inverse * (across @ v)),
            )
        across = across.toarray()
        halves = across * np.sqrt(inverse)
        return across, (np.diag(weights) + among.toarray() - halves.T @ halves).__matmul__

    @cached_property
    def _sets(self) -> dict[tuple[int, int], tuple[Array, Array]]:
        """For each two effects, the connected set that each of their levels belongs to."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        sets = {}
        for (f, a), (h, b) in combinations(enumerate(self.own), 2):
            links = self._pairs if len(self.own) == 2 else csr_array(self._between(a, b))
            labels = connected_components(links, directed=False)[1]
            sets[f, h] = labels[a], labels[b]
        return sets

    def _between(self, a: slice, b: slice) -> Any:
        every = np.arange(len(self.weights))
        in_a, in_b = ((own.start <= every) & (every < own.stop) for own in (a, b))
        links = self._pairs.multiply(in_a[:, None]).multiply(in_b).tocsr()
        links.eliminate_zeros()
        return links

    def rank(self, among: Array) -> int:
        """The free coefficients of these effects. For three or more it may be a little too high."""
        total = 0
        for h in among.nonzero()[0].tolist():
            present = self.weights[self.own[h]] > 0
            shared = (len(np.unique(self._sets[f, h][1][present])) for f in range(h) if among[f])
            total += int(present.sum()) - max(shared, default=0)
        return total

    def can_reach(self, mixture: Floats) -> bool:
        """Whether the mean effect is known for rows that have the levels in these shares."""
        size = len(mixture)
        return not mixture[self.weights == 0].any() and all(
            np.allclose(
                np.bincount(a, mixture[self.own[f]], size),
                np.bincount(b, mixture[self.own[h]], size),
                rtol=1e-11,
                atol=0,
            )
            for (f, h), (a, b) in self._sets.items()
        )


def _solved(
    apply: Callable[[Floats], Floats], totals: Floats, inverse: Floats, sizes: Floats
) -> Floats:
    """Conjugate gradients, scaled by the levels' weights. A column stops once it is solved."""
    found = np.zeros(totals.shape)
    live = np.arange(len(sizes))
    left, direction = totals, inverse * totals
    misfit = _dots(left, direction)
    for _ in range(MOST_STEPS):
        going = ~(misfit <= (_TOLERANCE * sizes[live]) ** 2)
        if not going.any():
            return found
        if not going.all():
            live, misfit = live[going], misfit[going]
            left, direction = left.compress(going, 1), direction.compress(going, 1)
        image = apply(direction)
        curvature = _dots(direction, image)
        if not (curvature > 0).all():
            break
        found[:, live] += direction * (misfit / curvature)
        left = left - image * (misfit / curvature)
        scaled, before = inverse * left, misfit
        misfit = _dots(left, scaled)
        direction = scaled + direction * (misfit / before)
    raise ValueError(
        "the absorbed effects did not converge, since their levels are too weakly linked; "
        "absorb fewer effects, or coarser ones"
    )


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", a, b))
