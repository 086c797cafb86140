"""Cluster-robust errors, from the residual scores of each pair of block and cluster.

Where many clusters share the weight these are the usual ones. Where few do, residuals fall short
of errors, and so each cluster's are taken as if it had been left out of the fit: the jackknife.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.core.states import States
from blockband.core.uncertainty import Errors, LineErrors
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pieces import MOST_LEVERAGE
from blockband.kernels.residuals import LEAN, LINE_TOTALS, OFF_MEAN, SHARE
from blockband.stats.controls import Fit, LineFit, Products, sandwich
from blockband.stats.line import UNKNOWN, line_errors

MANY_CLUSTERS = 40  # in effect
_DENSE_ENOUGH = 50  # blocks × clusters to each pair that occurs, up to which zeros cost little
_FEW_CELLS = 1 << 23  # and beyond which they cost too much memory


class Pairs(NamedTuple):
    """The pairs that occur. Block j has those from bounds[j] to bounds[j + 1]."""

    bounds: Array
    cluster: Array  # numbered from 0, with no gaps
    totals: Floats  # BLOCK_TOTALS × pairs
    by_cluster: Floats  # LINE_TOTALS and the terms' scores × clusters

    @property
    def clusters(self) -> int:
        return len(self.by_cluster[0])

    @property
    def effective(self) -> float:
        """How many equal clusters would share the weight as evenly."""
        share = self.by_cluster[0]
        return 1 / float(share @ share)

    @property
    def counts(self) -> Array:
        return np.diff(self.bounds)

    def by_block(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1])

    def each(self, values: Array) -> Array:
        """Every pair's value, from its block's."""
        return values.repeat(self.counts)

    def products(self, score: Floats, terms: Floats) -> Products:
        shape = len(self.bounds) - 1, self.clusters
        if shape[0] * shape[1] <= max(min(_DENSE_ENOUGH * len(score), _FEW_CELLS), 3 * len(score)):
            own: Any = np.zeros(shape)
            own[self.each(np.arange(shape[0])), self.cluster] = score
            squares = own @ own.T
        else:
            from scipy.sparse import csr_array

            own = csr_array((score, self.cluster, self.bounds), shape)
            squares = (own @ own.T).toarray()
        return Products(squares, own @ terms.T, terms @ terms.T)


def cluster_errors(
    pairs: Pairs, blocks: States, fit: Fit, line: LineFit, classical: bool
) -> tuple[Errors, Products]:
    e, lean = pairs.totals[OFF_MEAN], pairs.totals[LEAN]
    weight = pairs.each(fit.share)
    share = pairs.totals[SHARE] / weight
    effective = 1 / pairs.by_block(share * share)
    few = (effective < MANY_CLUSTERS) & (not classical)
    n = int(blocks.count.sum())
    rank = len(fit.used) if classical else _unnested_rank(pairs, len(fit.used))
    usual = usual_factor(pairs.clusters, n, len(blocks) + rank)
    terms = pairs.by_cluster[LINE_TOTALS:] * np.sqrt(usual)
    jackknife = np.sqrt((1 - 1 / pairs.counts) * _for_controls(n, rank))
    # Residuals add up to 0 in a block, so one cluster alone says nothing of its error.
    known = pairs.counts > 1

    def products(score: Floats, leverage: Floats) -> Products:
        if not few.any():
            return pairs.products(score * np.sqrt(usual), terms)
        left_out = pairs.each(jackknife) / (1 - np.minimum(leverage, MOST_LEVERAGE))
        return pairs.products(score * np.where(pairs.each(few), left_out, np.sqrt(usual)), terms)

    plain = products(e, share)
    slope = np.nan_to_num(blocks.pooled().slope[0])
    tilt = (lean / weight) ** 2 / (share * pairs.each(np.where(blocks.xx > 0, blocks.xx, np.inf)))
    # Where clusters follow x, a block's line would take their effects with it.
    apart = pairs.each(pairs.by_block(tilt) < 0.5)
    off_own = products(
        e - apart * pairs.each(np.nan_to_num(blocks.slope)) * lean, share + apart * tilt
    )
    errors = Errors(
        sandwich(plain, fit, known),
        _line_errors(pairs, line, n, rank, classical),
        clusters=pairs.clusters,
        skew=_skew(pairs, e),
        off_line=sandwich(products(e - slope * lean, share), fit, known),
        off_own_lines=sandwich(off_own, fit, known),
        spans=np.full(len(few), pairs.clusters) * 1.0 if classical else np.maximum(effective, 2),
        overall=pairs.clusters if classical else max(pairs.effective, 2),
    )
    return errors, plain


def usual_factor(clusters: int, rows: int, parameters: int) -> float:
    spare = (clusters - 1) * (rows - parameters)
    return clusters * (rows - 1) / spare if spare > 0 else np.nan


def _for_controls(rows: int, rank: int) -> float:
    return rows / (rows - rank) if rows > rank else np.nan


def _unnested_rank(pairs: Pairs, rank: int) -> int:
    """An effect for each cluster costs nothing, and shows in residuals that add up to 0 in each."""
    _, _, _, residuals, _, _ = pairs.by_cluster[:LINE_TOTALS]
    nested = rank >= pairs.clusters - 1 and np.abs(residuals).sum() < 1e-9
    return rank - (pairs.clusters - 1) * bool(nested)


def _skew(pairs: Pairs, e: Floats) -> Floats:
    squares = pairs.by_block(e * e)
    standard = e / pairs.each(np.sqrt(np.where(squares > 0, squares, np.inf)))
    return pairs.by_block(standard * standard * standard)


def _line_errors(pairs: Pairs, line: LineFit, rows: int, rank: int, classical: bool) -> LineErrors:
    share, t, tt, r, tr, hr = pairs.by_cluster[:LINE_TOTALS]
    clusters = pairs.clusters
    factor = usual_factor(clusters, rows, 2 + rank)
    if not (line.line.xx > 0 and factor > 0):
        return UNKNOWN
    effective = min(pairs.effective, 1 / (tt @ tt))
    scores = np.array([hr, tr])
    df = clusters - 1.0
    if effective < MANY_CLUSTERS and not classical:
        # How the line would move without each cluster: a system of two equations for each.
        left = (1 - share) * (1 - tt) - t * t
        if left.min() < 1e-12:
            return UNKNOWN
        scores = np.array([(1 - tt) * r + t * tr, t * r + (1 - share) * tr]) / left
        scores[0] += hr - r
        factor = df / clusters * _for_controls(rows, rank)
        df = min(df, max(1 / (tt @ tt), 1))
    (height, both), (_, slope) = factor * (scores @ scores.T)
    return line_errors((height, both, slope), line.unit, line.line.xx, df)
