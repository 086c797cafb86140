"""Sums of residual scores, by row or by cluster: the meat of the sandwich estimate.

A row's score is its share of its group's weight times its residual.
"""

from functools import cached_property
from uuid import uuid4

import numpy as np

from blockband.core.blocks import Errors
from blockband.core.states import States
from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import add_crossed, empty_crossed, merge_crossed
from blockband.kernels.ordering import LEFT_OUT
from blockband.kernels.residuals import OWN_SCORES, SHARE, Model, add_scores
from blockband.kernels.rows import Rows
from blockband.passes.indexes import grouped, run_bounds
from blockband.stats.clusters import Pairs, cluster_errors
from blockband.stats.controls import Fit, line_leverage, sandwich


class RowScores:
    """Independent rows: the terms' moments in each slot, weighted by the squared scores."""

    def __init__(self, model: Model) -> None:
        self._means = model.term_means
        self._crossed = empty_crossed(*self._means.shape)

    def add(self, slots: Array, squares: Floats, terms: Floats) -> None:
        order, bounds = grouped(np.where(squares > 0, slots, LEFT_OUT), len(self._means))
        add_crossed(self._crossed, terms, frozen(squares, squares.dtype), order, bounds)

    def merge(self, later: "RowScores") -> None:
        merge_crossed(self._crossed, later._crossed)

    def errors(self, slots: Array, blocks: States, fit: Fit) -> Errors:
        own = np.nan_to_num(blocks.unbiased(self._crossed.weight[slots]))
        centred = self._crossed.origin[slots] - self._means[slots]
        mixed = own[:, None] * centred
        terms = np.tensordot(own, self._crossed.covariance[slots], 1) + mixed.T @ centred
        covariance = sandwich(np.diag(own), mixed, terms, fit, np.isfinite(blocks.df))
        whole = blocks.pooled()
        through_gamma = line_leverage(blocks, fit)
        spare = whole.size[0] - 2 - fit.rank
        scatter = whole.residual[0] / (spare if spare > 0 else np.nan)
        line = np.diag([scatter, scatter / (whole.xx[0] or np.nan)])
        return Errors(covariance, line=line + through_gamma @ terms @ through_gamma.T)


class ClusterScores:
    """The totals of `add_scores` for each pair of slot and cluster that occurs.

    A pair's number is slot · clusters + cluster.
    """

    def __init__(self, model: Model, clusters: int) -> None:
        self._model = model
        self._clusters = clusters
        self._width = OWN_SCORES + model.gamma.shape[1]
        self._pair_count = len(model.unit) * clusters
        self._call = uuid4().int
        self._table: Floats | None = None  # a row for every pair, if the rows repay that
        self._parts = [(np.empty(0, np.int64), np.empty((0, self._width)))]  # pairs, and their rows

    def add(self, slots: Array, clusters: Array, rows: Rows, terms: Floats) -> None:
        if self._table is None and self._pair_count <= 2 * len(slots):
            self._table = np.zeros((self._pair_count, self._width))
        if self._table is not None:
            add_scores(
                self._table, self._clusters, _codes(clusters), slots, rows, terms, self._model
            )
            return
        pairs = slots * np.int64(self._clusters) + np.maximum(clusters, 0)
        pairs, places = np.unique(pairs, return_inverse=True)
        totals = np.zeros((len(pairs), self._width))
        add_scores(totals, 0, _codes(places), slots, rows, terms, self._model)
        self._extend([(pairs, totals)])

    def merge(self, later: "ClusterScores") -> None:
        if self._table is None:
            self._table = later._table
        elif later._table is not None:
            self._table += later._table
        self._extend(later._parts)

    def _extend(self, parts: list[tuple[Array, Floats]]) -> None:
        # Adding up only when the backlog has doubled keeps the time linear.
        self._parts = [part for part in self._parts + parts if len(part[0])] or self._parts[:1]
        if sum(len(pairs) for pairs, _ in self._parts) > 2 * len(self._parts[0][0]):
            self._parts = [_added_up(self._parts)]

    @cached_property
    def _total(self) -> tuple[Array, Floats]:
        """Once all the rows are in: the pairs that occur, and a row for each kind of total."""
        if self._table is not None:
            self._extend([(np.arange(self._pair_count), self._table)])
        pairs, totals = _added_up(self._parts)
        occurs = totals[:, SHARE].nonzero()[0]
        return pairs[occurs], totals.T.take(occurs, axis=1)

    def errors(self, slots: Array, blocks: States, fit: Fit) -> Errors:
        pairs, totals = self._total
        bounds = pairs.searchsorted(np.append(slots, slots[-1] + 1) * self._clusters)
        own = slice(bounds[0], bounds[-1])
        members, cluster = _renumbered(pairs[own] % self._clusters, self._clusters)
        found = Pairs(bounds - bounds[0], cluster, len(members), totals[:, own])
        return cluster_errors(found, blocks, fit)._replace(members=members, call=self._call)


def _codes(values: Array) -> Array:
    return frozen(values, NO_CODES.dtype)


def _renumbered(codes: Array, size: int) -> tuple[Array, Array]:
    """The distinct codes, which are below `size`, and each code's place among them."""
    if size > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    present = np.bincount(codes) > 0
    return present.nonzero()[0], (present.cumsum() - 1)[codes]


def _added_up(parts: list[tuple[Array, Floats]]) -> tuple[Array, Floats]:
    """The distinct pairs in order, and the sum of each one's rows."""
    if len(parts) == 1:
        return parts[0]
    pairs, totals = map(np.concatenate, zip(*parts, strict=True))
    order = pairs.argsort(kind="stable")  # which is quick on runs that are sorted already
    starts = run_bounds(pairs[order])[:-1]
    return pairs[order[starts]], np.add.reduceat(totals.take(order, axis=0), starts)
