"""Cluster-robust errors, from the residual scores of each pair of block and cluster."""

from typing import Any, NamedTuple

import numpy as np

from blockband.core.blocks import Errors
from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.residuals import OWN_SCORES
from blockband.stats.controls import Fit, line_leverage, sandwich

_MANY_CLUSTERS = 30
_DENSE_ENOUGH = 50  # blocks × clusters to each pair that occurs, up to which zeros cost little


class Pairs(NamedTuple):
    """The pairs that occur. Block j has those from bounds[j] to bounds[j + 1]."""

    bounds: Array
    cluster: Array  # numbered from 0, with no gaps
    clusters: int
    scores: Floats  # a row for each of the totals of `add_scores`

    def by_block(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1])

    def by_cluster(self, rows: Floats) -> Floats:
        sums = np.array([np.bincount(self.cluster, row) for row in rows], float)
        return sums.reshape(-1, self.clusters)

    @property
    def counts(self) -> Array:
        return np.asarray(self.bounds[1:] - self.bounds[:-1])

    def products(self, score: Floats, terms: Floats) -> tuple[Floats, Floats, Floats]:
        """Sums over clusters, as `sandwich` takes them. `terms` is terms × clusters."""
        shape = len(self.bounds) - 1, self.clusters
        if shape[0] * shape[1] <= _DENSE_ENOUGH * len(score):
            own: Any = np.zeros(shape)
            own[np.arange(shape[0]).repeat(self.counts), self.cluster] = score
            squares = own @ own.T
        else:
            from scipy.sparse import csr_array

            own = csr_array((score, self.cluster, self.bounds), shape)
            squares = (own @ own.T).toarray()
        return squares, own @ terms.T, terms @ terms.T


def cluster_errors(pairs: Pairs, blocks: States, fit: Fit) -> Errors:
    (e, dx, share) = pairs.scores[:3]
    terms = pairs.by_cluster(pairs.scores[OWN_SCORES:])
    whole = blocks.whole()
    size = pairs.clusters
    n = whole.rows
    x_variance = whole.xx or np.nan
    slope = whole.xy / x_variance if x_variance > 0 else 0.0

    def correction(parameters: int) -> float:
        spare = (size - 1) * (n - parameters - fit.rank)
        return size * (n - 1) / spare if spare > 0 else np.nan

    def covariance(score: Floats) -> Floats:
        # Residuals add up to 0 in a block, so one cluster alone says nothing of its error.
        known = pairs.counts > 1
        return correction(len(known)) * sandwich(*pairs.products(score, terms), fit, known)

    squares = pairs.by_block(e * e)
    line = pairs.by_cluster(_line_scores(pairs, blocks, slope, x_variance))
    if len(terms):
        line -= line_leverage(blocks, fit) @ terms
    return Errors(
        covariance(e),
        size,
        skew=pairs.by_block(e * e * e) / np.where(squares > 0, squares, np.inf) ** 1.5,
        off_line=covariance(e - slope * dx),
        line=correction(2) * (line @ line.T),
        spans=_spans(pairs, share),
    )


def _spans(pairs: Pairs, share: Floats) -> Floats:
    """The effective number of clusters in each block that holds only a few; else all of them."""
    effective = pairs.by_block(share) ** 2 / pairs.by_block(share * share)
    few = pairs.counts < min(_MANY_CLUSTERS, pairs.clusters / 2)
    return np.where(few, np.maximum(effective, 2), pairs.clusters)


def _line_scores(pairs: Pairs, blocks: States, slope: float, x_variance: float) -> Floats:
    """What each pair adds to the fitted line's height and slope."""
    x, y = blocks.centred("x").repeat(pairs.counts), blocks.centred("y").repeat(pairs.counts)
    e, dx, share, dx_e, dx_dx = pairs.scores[:OWN_SCORES]
    miss = y - slope * x
    height = e - slope * dx + miss * share
    turn = dx_e - slope * dx_dx + miss * dx + x * height
    return np.array([height, turn / x_variance])
