"""From each cluster's scores on some figures to their covariance and skew.

A cluster's leverage on a figure is its part of the sum of share·lever². Where many clusters share
that, errors are the usual ones. Where few do, residuals fall short of errors, and so each
cluster's are taken as if it had been left out of the fit: the jackknife.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import pairwise, starmap

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pairs import add_earlier_products, add_mixed_products
from blockband.kernels.pieces import MOST_LEVERAGE

MANY_CLUSTERS = 40  # in effect
_DENSE_ENOUGH = 8  # clusters × figures to each pair that occurs, up to which zeros cost little
_BATCH = 1 << 15  # pairs, whose values then stay in the cache
_FEW_FIGURES = _STACKED = 60  # that many clusters at a time, BLAS does not wake its threads

Leverage = Callable[[], Floats]  # since it is seldom needed


def are_few(spans: Floats | float, classical: bool) -> Array:
    """Whether that many clusters in effect call for the jackknife."""
    return np.asarray((spans < MANY_CLUSTERS) & (not classical))


def usual_factor(clusters: int, rows: int, parameters: int) -> float:
    spare = (clusters - 1) * (rows - parameters)
    return clusters * (rows - 1) / spare if spare > 0 else np.nan


class Pairs(ABC):
    """How values lie that belong each to a cluster and a figure."""

    @abstractmethod
    def total(self, values: Floats) -> Floats:
        """Each figure's."""

    @abstractmethod
    def each(self, values: Array) -> Array:
        """Every pair's value, from its figure's."""

    @abstractmethod
    def products(self, scores: Floats) -> Floats:
        """Figures × figures, added up over the clusters."""

    def jackknifed(
        self, scores: Floats, leverage: Leverage, few: Array, factor: Floats | float
    ) -> Floats:
        """`factor` is the jackknife's own for small samples, over the root of the usual one."""
        if not few.any():
            return scores
        left = 1 - self.each(few) * leverage().clip(0, MOST_LEVERAGE)
        return np.asarray(scores * self.each(np.where(few, factor, 1)) / left)

    def skew(self, scores: Floats, squares: Floats) -> Floats:
        """These pairs' part of that of each figure, whose scores' squares add up to `squares`."""
        standard = scores * self.each(np.where(squares > 0, squares, np.inf) ** -0.5)
        return self.total(standard * standard * standard)


class AllPairs(Pairs):
    """As matrices of clusters × figures."""

    def total(self, values: Floats) -> Floats:
        return np.asarray(values.sum(axis=0))

    def each(self, values: Array) -> Array:
        return values

    def products(self, scores: Floats) -> Floats:
        return scores.T @ scores


class SomePairs(Pairs):
    """Only those that occur, in order of their clusters, which are numbered with no gaps."""

    def __init__(self, cluster: Array, figure: Array, figures: int) -> None:
        self._cluster, self._figure, self._figures = cluster, figure, figures

    def batches(self) -> Iterator[tuple["SomePairs", slice]]:
        """Of whole clusters, and where each lies among these pairs."""
        cluster = self._cluster
        starts = np.unique(cluster.searchsorted(cluster[:: max(_BATCH, self._figures**2)]))
        for own in starmap(slice, pairwise([*starts, len(cluster)])):
            yield SomePairs(cluster[own], self._figure[own], self._figures), own

    def counts(self) -> Array:
        return np.bincount(self._figure, minlength=self._figures)

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._figure, values, self._figures), float)

    def each(self, values: Array) -> Array:
        return values.take(self._figure, mode="clip")  # which is quicker, and all are in bounds

    def products(self, scores: Floats) -> Floats:
        figures, first = self._figures, self._cluster[0]
        clusters = self._cluster[-1] + 1 - first
        if clusters * figures > _DENSE_ENOUGH * len(scores):
            products = np.zeros((figures, figures))
            add_earlier_products(products, self._cluster, self._figure, scores)
            return products + products.T
        step = _STACKED if figures <= _FEW_FIGURES else clusters
        stack = np.zeros((-(-clusters // step), step, figures))
        stack.ravel()[(self._cluster - first) * figures + self._figure] = scores
        return np.asarray((stack.mT @ stack).sum(axis=0))

    def mixed(self, scores: Floats, others: Floats) -> Floats:
        """Their products with clusters × other figures."""
        products = np.zeros((self._figures, others.shape[1]))
        if products.size:
            add_mixed_products(products, self._cluster, self._figure, scores, others)
        return products
