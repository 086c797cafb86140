"""Sums of residual scores, by row or by cluster: the meat of the sandwich estimate.

A row's score is its share of its group's weight times its residual.
"""

from contextlib import AbstractContextManager

import numpy as np

from blockband.core.lazy import cached_property
from blockband.core.states import States
from blockband.core.uncertainty import Errors
from blockband.inputs.column import frozen
from blockband.inputs.table import NO_CODES
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.clusters import Pairs, add_plain_lines
from blockband.kernels.covariance import add_crossed, empty_crossed, merge_crossed
from blockband.kernels.ordering import LEFT_OUT
from blockband.kernels.pairs import number_pairs
from blockband.kernels.residuals import (
    BLOCK_TOTALS,
    LINE_TOTALS,
    PLAIN_TOTALS,
    ROW_TOTALS,
    Batch,
    Model,
    add_cluster_scores,
    add_plain_scores,
    add_row_scores,
)
from blockband.passes.indexes import grouped, run_bounds, running_total
from blockband.passes.pairs import PairTotals
from blockband.stats.clusters import cluster_errors
from blockband.stats.controls import Fit, LineFit, Products, for_controls, sandwich
from blockband.stats.line import RowSums, classical_line, robust_line
from blockband.stats.pools import owners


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
        raised = for_controls(np.nansum(blocks.count - 1 - fit.sloped), rank)
        squares = self._crossed.weight[slots] * blocks.size / np.where(df > 0, df, np.inf)
        squares *= raised
        means = self._crossed.origin[slots]
        mixed = squares[:, None] * means
        terms = np.tensordot(squares, self._crossed.covariance[slots], 1) + mixed.T @ means
        own = np.nan_to_num(blocks.mean_variance) * fit.share**2 * raised
        products = Products(np.diag(own), mixed, terms)
        whole = blocks.pooled()
        if classical:
            found = classical_line(whole.size[0], line.line.xx, line.line.residual, rank)
        else:
            sums = RowSums(*self._for_line[slots].sum(axis=0).tolist())
            found = robust_line(sums, line.unit, line.line.xx, whole.variance_rows[0], rank)
        return Errors(sandwich(products, fit, np.isfinite(blocks.df)), found), products


class _ByCluster:
    """Totals for each cluster in each column. The pairs go by group, then cluster, then column."""

    def __init__(self, model: Model, clusters: int, columns: Array, width: int) -> None:
        """`columns` numbers each slot's within its group."""
        live = model.unit > 0
        self._counts = np.zeros(int(model.group.max()) + 1, np.int64)
        np.maximum.at(self._counts, model.group[live], columns[live] + 1)
        self._firsts = running_total(self._counts) * clusters
        self._starts = (self._firsts[model.group] + columns) * live
        self._steps = self._counts[model.group] * live
        self.totals = PairTotals(max(int(self._firsts[-1]), 1), width)

    def adding(self, slots: Array, clusters: Array) -> AbstractContextManager[tuple[Floats, Array]]:
        pairs = np.empty(len(slots), np.int64)
        number_pairs(pairs, slots, frozen(clusters, NO_CODES.dtype), self._starts, self._steps)
        return self.totals.adding(pairs)

    @cached_property
    def _occurring(self) -> tuple[Array, Floats, Array]:
        pairs, totals = self.totals.occurring()
        return pairs, totals, pairs.searchsorted(self._firsts)

    def taken(self, group: int) -> Pairs:
        """Those that occur in it, which can be taken once, when all the rows are in."""
        pairs, totals, bounds = self._occurring
        own = slice(*bounds[group : group + 2])
        columns = pairs[own]
        columns -= self._firsts[group]
        clusters = columns // self._counts[group]
        columns -= clusters * self._counts[group]
        return Pairs(clusters, columns, totals[own])


class ClusterScores:
    """Each cluster's totals in each block and, if those do not give them, in each group."""

    def __init__(self, model: Model, clusters: int) -> None:
        self._model = model
        terms = model.gamma.shape[1]
        width = BLOCK_TOTALS if terms else PLAIN_TOTALS
        self._by_block = _ByCluster(model, clusters, model.place, width)
        self._by_group = None
        if terms:
            self._by_group = _ByCluster(model, clusters, 0 * model.place, LINE_TOTALS + terms)

    def add(self, rows: Batch, clusters: Array) -> None:
        with self._by_block.adding(rows.slots, clusters) as by_block:
            if self._by_group is None:
                return add_plain_scores(*by_block, rows, self._model)
            with self._by_group.adding(rows.slots, clusters) as by_group:
                return add_cluster_scores(*by_block, *by_group, rows, self._model)

    def merge(self, later: "ClusterScores") -> None:
        self._by_block.totals.merge(later._by_block.totals)
        if self._by_group and later._by_group:
            self._by_group.totals.merge(later._by_group.totals)

    def errors(
        self, slots: Array, blocks: States, fit: Fit, line: LineFit, classical: bool
    ) -> tuple[Errors, Products]:
        group = self._model.group[slots[0]]
        pairs = self._by_block.taken(group)
        bounds = run_bounds(pairs.cluster)
        members = pairs.cluster[bounds[:-1]]
        if len(members) <= members[-1]:
            pairs = pairs._replace(cluster=owners(bounds))
        if self._by_group:
            by_cluster = self._by_group.taken(group).totals
        else:
            by_cluster = np.zeros((len(members), LINE_TOTALS))
            add_plain_lines(by_cluster, pairs, line.forms)
        errors, products = cluster_errors(pairs, by_cluster, blocks, fit, line, classical)
        return errors._replace(members=members), products
