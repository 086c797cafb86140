"""Sums of residual scores, by row or by cluster: the meat of the sandwich estimate.

A row's score is its share of its group's weight times its residual.
"""

from uuid import uuid4

import numpy as np

from blockband.core.states import States
from blockband.core.uncertainty import Errors
from blockband.inputs.column import frozen
from blockband.kernels.arrays import Array
from blockband.kernels.covariance import add_crossed, empty_crossed, merge_crossed
from blockband.kernels.ordering import LEFT_OUT
from blockband.kernels.residuals import (
    BLOCK_TOTALS,
    LINE_TOTALS,
    ROW_TOTALS,
    Batch,
    Model,
    add_cluster_scores,
    add_row_scores,
)
from blockband.passes.indexes import grouped
from blockband.passes.pairs import PairTotals
from blockband.stats.clusters import Pairs, cluster_errors
from blockband.stats.controls import Fit, LineFit, Products, sandwich
from blockband.stats.line import RowSums, classical_line, robust_line


class RowScores:
    """Independent rows: the terms' moments in each slot, weighted by the squared scores."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._crossed = empty_crossed(*model.gamma.shape)
        self._for_line = np.zeros((len(model.unit), ROW_TOTALS))

    def add(self, rows: Batch, clusters: Array) -> None:
        squares = np.empty(len(rows.slots))
        add_row_scores(self._for_line, squares, rows, self._model)
        order, bounds = grouped(np.where(squares > 0, rows.slots, LEFT_OUT), len(self._for_line))
        add_crossed(self._crossed, rows.terms, frozen(squares, squares.dtype), order, bounds)

    def merge(self, later: "RowScores") -> None:
        merge_crossed(self._crossed, later._crossed)
        self._for_line += later._for_line

    def errors(
        self, slots: Array, blocks: States, fit: Fit, line: LineFit, classical: bool
    ) -> tuple[Errors, Products]:
        rank = len(fit.used)
        df = blocks.df - fit.sloped
        spare = np.nansum(blocks.count - 1 - fit.sloped)
        for_controls = spare / (spare - rank) if spare > rank else np.nan
        squares = self._crossed.weight[slots] * blocks.size / np.where(df > 0, df, np.inf)
        squares *= for_controls
        means = self._crossed.origin[slots]
        mixed = squares[:, None] * means
        terms = np.tensordot(squares, self._crossed.covariance[slots], 1) + mixed.T @ means
        own = np.nan_to_num(blocks.mean_variance) * fit.share**2 * for_controls
        products = Products(np.diag(own), mixed, terms)
        whole = blocks.pooled()
        if classical:
            found = classical_line(whole.size[0], line.line.xx, line.line.residual, rank)
        else:
            sums = RowSums(*self._for_line[slots].sum(axis=0).tolist())
            found = robust_line(sums, line.unit, line.line.xx, whole.variance_rows[0], rank)
        return Errors(sandwich(products, fit, np.isfinite(blocks.df)), found), products


class ClusterScores:
    """The totals of `add_cluster_scores` for each cluster, in each slot and in each group."""

    def __init__(self, model: Model, clusters: int) -> None:
        self._model = model
        self._call = uuid4().int
        self._by_block = PairTotals(len(model.unit), clusters, BLOCK_TOTALS)
        width = LINE_TOTALS + model.gamma.shape[1]
        self._by_group = PairTotals(int(model.group.max()) + 1, clusters, width)

    def add(self, rows: Batch, clusters: Array) -> None:
        codes = self._model.group
        groups = codes.take(rows.slots) if codes.any() else np.int32(0)
        with (
            self._by_block.adding(rows.slots, clusters) as by_block,
            self._by_group.adding(groups, clusters) as by_group,
        ):
            add_cluster_scores(*by_block, *by_group, rows, self._model)

    def merge(self, later: "ClusterScores") -> None:
        self._by_block.merge(later._by_block)
        self._by_group.merge(later._by_group)

    def errors(
        self, slots: Array, blocks: States, fit: Fit, line: LineFit, classical: bool
    ) -> tuple[Errors, Products]:
        bounds, clusters, totals = self._by_block.of(slots)
        _, members, by_cluster = self._by_group.of(self._model.group[slots[:1]])
        if len(members) <= members[-1]:
            clusters = members.searchsorted(clusters)
        pairs = Pairs(bounds, clusters, totals, by_cluster)
        errors, products = cluster_errors(pairs, blocks, fit, line, classical)
        return errors._replace(members=members, call=self._call), products
