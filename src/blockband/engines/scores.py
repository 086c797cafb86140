"""Sums of residual scores, by row or by cluster: the meat of the sandwich estimate.

A row's score is its share of its group's weight times its residual.
"""

from uuid import uuid4

import numpy as np

from blockband.arrays import Array, Floats
from blockband.engines.grid import grouped, run_bounds
from blockband.inputs.column import frozen
from blockband.kernels.crossed import add_crossed, empty_crossed, merge_crossed
from blockband.kernels.residuals import OWN_SCORES, Model, add_scores
from blockband.kernels.rows import Rows
from blockband.moments import Blocks, Errors
from blockband.stats.controls import Fit, line_leverage, sandwich

_MANY_CLUSTERS = 30


class RowScores:
    """Independent rows: the terms' moments in each slot, weighted by the squared scores."""

    def __init__(self, model: Model) -> None:
        self._means = model.term_means
        self._crossed = empty_crossed(*self._means.shape)

    def add(self, slots: Array, squares: Floats, terms: Floats) -> None:
        order, bounds = grouped(np.where(squares > 0, slots, -1), len(self._means))
        add_crossed(self._crossed, terms, frozen(squares, squares.dtype), order, bounds)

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
    """The totals of `add_scores` for each pair of slot and cluster that occurs."""

    def __init__(self, model: Model) -> None:
        self._model, self._width = model, OWN_SCORES + model.gamma.shape[1]
        self._call = uuid4().int
        self._parts = [(np.empty(0, np.int64), np.empty((self._width, 0)))]

    def add(self, slots: Array, clusters: Array, rows: Rows, terms: Floats) -> None:
        width = int(clusters.max(initial=0)) + 1
        pairs = slots * np.int64(width) + clusters.clip(0)
        if len(self._model.unit) * width <= 2 * len(slots):
            distinct = np.arange(len(self._model.unit) * width)
        else:
            distinct, pairs = np.unique(pairs, return_inverse=True)
        totals = np.zeros((len(distinct), self._width))
        add_scores(totals, pairs, slots, rows, terms, self._model)
        occurs = np.flatnonzero(totals[:, 2])
        slot, cluster = np.divmod(distinct[occurs], width)
        self._extend([((slot << 32) + cluster, totals[occurs].T)])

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
        terms = (
            np.array([np.bincount(cluster, row) for row in values[OWN_SCORES:]])
            .reshape(-1, len(ids))
            .T
        )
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
        line_spare = (size - 1) * (n - 2 - fit.rank)
        return Errors(
            covariance(values[0]),
            size,
            skew,
            off_line=covariance(values[0] - slope * values[1]),
            line=line @ line.T * (size * (n - 1) / line_spare if line_spare > 0 else np.nan),
            members=ids,
            call=self._call,
            spans=_spans(values[2], starts, size),
        )


def _spans(shares: Floats, starts: Array, clusters: int) -> Floats:
    """The effective number of clusters in each block that holds only a few; else all of them."""
    total, squares = (np.add.reduceat(shares**power, starts[:-1]) for power in (1, 2))
    few = np.diff(starts) < min(_MANY_CLUSTERS, clusters / 2)
    return np.where(few, np.maximum(total**2 / squares, 2), clusters)


def _line_scores(values: Floats, blocks: Blocks, pairs: Array, slope: float) -> Floats:
    """What each pair of slot and cluster adds to the fitted line's height and slope."""
    x, y = (np.repeat(blocks.centred(name), pairs) for name in "xy")
    e, dx, share, dx_e, dx_dx = values[:OWN_SCORES]
    height = e - slope * dx + (y - slope * x) * share
    turn = dx_e - slope * dx_dx + (y - slope * x) * dx + x * height
    return np.array([height, turn / (blocks.pooled().states["xx"][0] or np.nan)])


def _sum_by(keys: Array, values: Floats) -> tuple[Array, Floats]:
    """The distinct keys in order, and the sum of each row of `values` over each."""
    order = keys.argsort(kind="stable")  # which is quick on runs that are sorted already
    starts = run_bounds(keys[order])[:-1]
    return keys[order[starts]], np.add.reduceat(values[:, order], starts, axis=1)
