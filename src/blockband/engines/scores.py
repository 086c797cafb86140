"""Sums of residual scores, by row or by cluster: the meat of the sandwich estimate.

A row's score is its share of its group's weight times its residual.
"""

import numpy as np

from blockband.arrays import Array, Floats
from blockband.engines.grid import grouped
from blockband.inputs.column import frozen
from blockband.kernels.crossed import add_crossed, empty_crossed, merge_crossed
from blockband.moments import Blocks, Errors
from blockband.stats.controls import Fit, line_leverage, sandwich


class RowScores:
    """Independent rows: the terms' moments in each slot, weighted by the squared scores."""

    def __init__(self, term_means: Floats) -> None:
        self._means = term_means.T
        self._crossed = empty_crossed(*self._means.shape)

    def add(self, slots: Array, score: Floats, terms: Floats) -> None:
        squares = frozen(score * score, score.dtype)
        order, bounds = grouped(np.where(squares > 0, slots, -1), len(self._means))
        add_crossed(self._crossed, empty_crossed(1, len(terms)), terms, squares, order, bounds)

    def merge(self, later: "RowScores") -> None:
        merge_crossed(self._crossed, later._crossed)

    def errors(self, slots: Array, blocks: Blocks, fit: Fit) -> Errors:
        own = np.nan_to_num(blocks.unbiased(self._crossed.weight[slots]))
        centred = self._crossed.origin[slots] - self._means[slots]
        mixed = own[:, None] * centred
        terms = np.tensordot(own, self._crossed.covariance[slots], 1) + mixed.T @ centred
        covariance = sandwich(np.diag(own), mixed, terms, fit, np.isfinite(blocks.df))
        whole, through_gamma = blocks.pooled(), line_leverage(blocks, fit)
        spare = whole.size[0] - 2 - fit.rank
        scatter = whole.states["residual"][0] / (spare if spare > 0 else np.nan)
        line = np.diag([scatter, scatter / (whole.states["xx"][0] or np.nan)])
        return Errors(covariance, line=line + through_gamma @ terms @ through_gamma.T)


class ClusterScores:
    """Totals for each pair of slot and cluster that occurs.

    With e and dx a row's deviations within its block, they are of its share of the weight times
    e, dx, 1, dx·e and dx², and then of its score times each term.
    """

    def __init__(self, term_means: Floats) -> None:
        self._means = term_means
        self._parts: list[tuple[Array, Floats]] = [
            (np.empty(0, np.int64), np.empty((len(term_means) + 5, 0)))
        ]

    def add(
        self, slots: Array, clusters: Array, share: Floats, e: Floats, dx: Floats, terms: Floats
    ) -> None:
        score, x_score = share * e, share * dx
        centred = terms - self._means[:, slots]
        values = np.vstack([score, x_score, share, score * dx, x_score * dx, centred * score])
        if (slots < 0).any():
            slots, clusters, values = slots[slots >= 0], clusters[slots >= 0], values[:, slots >= 0]
        if len(slots):
            width = int(clusters.max()) + 1
            pairs, sums = _sum_by(slots.astype(np.int64) * width + clusters, values)
            self._extend([((pairs // width << 32) + pairs % width, sums)])

    def merge(self, later: "ClusterScores") -> None:
        self._extend(later._parts)

    def _extend(self, parts: list[tuple[Array, Floats]]) -> None:
        # Adding up only when the backlog has doubled keeps the time linear.
        self._parts += parts
        if sum(len(keys) for keys, _ in self._parts) > 2 * len(self._parts[0][0]):
            self._total()

    def _total(self) -> tuple[Array, Floats]:
        if len(self._parts) > 1:
            keys, values = zip(*self._parts, strict=True)
            self._parts = [_sum_by(np.concatenate(keys), np.hstack(values))]
        return self._parts[0]

    def errors(self, slots: Array, blocks: Blocks, fit: Fit) -> Errors:
        from scipy.sparse import csc_array

        keys, values = self._total()
        starts = keys.searchsorted(np.append(slots, slots[-1] + 1) << 32)
        keys, values = keys[starts[0] : starts[-1]], values[:, starts[0] : starts[-1]]
        starts -= starts[0]
        ids, cluster = np.unique(keys & 0xFFFFFFFF, return_inverse=True)
        terms = np.array([np.bincount(cluster, row) for row in values[5:]]).reshape(-1, len(ids)).T
        n, size = blocks.states["count"].sum(), len(ids)
        spare = (size - 1) * (n - len(slots) - fit.rank)
        factor = size * (n - 1) / spare if spare > 0 else np.nan

        def covariance(score: Floats) -> Floats:
            own = csc_array((score, cluster, starts), (size, len(slots)))
            meat = (own.T @ own).toarray(), own.T @ terms, terms.T @ terms
            # Residuals add up to 0 in a block, so one cluster alone says nothing of its error.
            return np.asarray(factor * sandwich(*meat, fit, np.diff(starts) > 1))

        slope = np.nan_to_num(blocks.pooled().slope[0])
        squares, cubes = (np.add.reduceat(values[0] ** power, starts[:-1]) for power in (2, 3))
        skew = cubes / np.where(squares > 0, squares, np.inf) ** 1.5
        scores = _line_scores(values, blocks, np.diff(starts), slope)
        line = np.array([np.bincount(cluster, row) for row in scores])
        line -= line_leverage(blocks, fit) @ terms.T
        line_factor = size / (size - 1) * (n - 1) / (n - 2 - fit.rank) if spare > 0 else np.nan
        off_line = covariance(values[0] - slope * values[1])
        return Errors(covariance(values[0]), size, skew, off_line, line_factor * line @ line.T)


def _line_scores(values: Floats, blocks: Blocks, pairs: Array, slope: float) -> Floats:
    """What each pair of slot and cluster adds to the fitted line's height and slope."""
    x, y = (np.repeat(blocks.centred(name), pairs) for name in "xy")
    e, dx, share, dx_e, dx_dx = values[:5]
    height = e - slope * dx + (y - slope * x) * share
    turn = dx_e - slope * dx_dx + (y - slope * x) * dx + x * height
    return np.array([height, turn / (blocks.pooled().states["xx"][0] or np.nan)])


def _sum_by(keys: Array, values: Floats) -> tuple[Array, Floats]:
    """The distinct keys in order, and the sum of each row of `values` over each."""
    if len(keys) and keys.max() < 4 * len(keys):
        distinct = np.flatnonzero(np.bincount(keys))
        return distinct, np.array([np.bincount(keys, row)[distinct] for row in values])
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.array([np.bincount(inverse, row) for row in values], float)
