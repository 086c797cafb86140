"""The errors of block means and of the line, from each cluster's totals in the blocks."""

from itertools import pairwise

import numpy as np

from blockband.core.states import States
from blockband.core.uncertainty import Errors, LineErrors
from blockband.kernels import clusters as kernels
from blockband.kernels.arrays import Floats
from blockband.kernels.clusters import SURVEYED, Pairs, Scoring, Units
from blockband.kernels.residuals import LINE_TOTALS
from blockband.stats.controls import Fit, LineFit, Products, for_controls, sandwich
from blockband.stats.jackknife import are_few, per_root, skew_of, usual_factor
from blockband.stats.line import UNKNOWN, line_errors

_BATCH = 1 << 15  # pairs, whose scores then stay in the cache
_DENSE_ENOUGH = 4  # clusters × blocks to each pair that occurs, up to which zeros cost little
_SMALL = 60  # blocks, and clusters at a time, on which BLAS does not wake its threads


def cluster_errors(
    pairs: Pairs, by_cluster: Floats, blocks: States, fit: Fit, line: LineFit, classical: bool
) -> tuple[Errors, Products]:
    for_line, terms = by_cluster[:, :LINE_TOTALS].T, by_cluster[:, LINE_TOTALS:].copy()
    units = Units(1 / fit.share, per_root(blocks.xx) / fit.share, per_root(blocks.yy) / fit.share)
    sums = np.zeros((len(blocks), SURVEYED))
    kernels.survey(sums, pairs, units)
    counts, doubts, tilts, squares, cubes = sums.T
    clusters, n, spans = len(terms), int(blocks.count.sum()), 1 / doubts
    nested = _has_own_effects(for_line, len(fit.used))
    rank = len(fit.used) - (clusters - 1) * (nested and not classical)
    level = _level_variance(blocks, fit) if nested else 0.0
    usual = usual_factor(clusters, n, len(blocks) + rank)
    scoring = Scoring(
        are_few(spans, classical),
        np.sqrt((1 - 1 / counts) * for_controls(n, rank) / usual),
        tilts < 0.5,  # where clusters follow x, a block's line would take their effects with it
        np.nan_to_num(blocks.slope),
        float(np.nan_to_num(blocks.pooled().slope[0])),
    )
    own, mixed = _products(pairs, units, scoring, terms)
    products = list(map(Products, own * usual, mixed * usual, [terms.T @ terms * usual] * 3))
    # Residuals add up to 0 in a block, so one cluster alone says nothing of its error.
    covariance, off_line, off_own_lines = (
        sandwich(own, fit, counts > 1) + level for own in products
    )
    errors = Errors(
        covariance,
        _line_errors(for_line, line, n, rank, classical, level),
        clusters=clusters,
        skew=skew_of(squares, cubes),
        off_line=off_line,
        off_own_lines=off_own_lines,
        spans=np.full(len(blocks), float(clusters)) if classical else np.maximum(spans, 2),
        overall=clusters if classical else max(1 / _square(for_line[0]), 2),
    )
    return errors, products[0]


def _products(pairs: Pairs, units: Units, scoring: Scoring, terms: Floats) -> tuple[Floats, Floats]:
    """For each kind of score: blocks × blocks, and blocks × terms, added up over the clusters."""
    size, cluster = len(units.share), pairs.cluster
    dense, sparse = np.zeros((3, size, size)), np.zeros((size, size, 3))
    mixed = np.zeros((3, size, terms.shape[1]))
    starts = dict.fromkeys(cluster.searchsorted(cluster[:: max(_BATCH, size * size)]))
    for start, stop in pairwise([*starts, len(cluster)]):
        batch, scores = Pairs(*(part[start:stop] for part in pairs)), np.empty((3, stop - start))
        kernels.score_pairs(scores, batch, units, scoring)
        kernels.add_mixed_products(mixed, batch, scores, terms)
        clusters = cluster[stop - 1] + 1 - cluster[start]
        if clusters * size > _DENSE_ENOUGH * (stop - start):
            kernels.add_earlier_products(sparse, batch, scores)
            continue
        step = _SMALL if size <= _SMALL else clusters
        stacks = np.zeros((3, -(-clusters // step), step, size))
        kernels.spread_out(stacks.reshape(3, -1, size), batch, scores)
        dense += (stacks.mT @ stacks).sum(axis=1)
    dense += sparse.T
    sparse[range(size), range(size)] = 0
    dense += sparse.T.mT
    return dense, mixed


def _square(values: Floats) -> float:
    return float(np.einsum("i,i", values, values))


def _has_own_effects(for_line: Floats, rank: int) -> bool:
    """An effect for each cluster costs no df, and shows in residuals that add up to 0 in each."""
    _, _, _, residuals, _, _ = for_line
    return bool(0 < len(residuals) - 1 <= rank and np.abs(residuals).sum() < 1e-9)


def _level_variance(blocks: States, fit: Fit) -> float:
    """That of y's overall level, which such effects hide; so it is that of independent rows."""
    whole = blocks.pooled()
    spare = max(whole.count[0] - len(blocks) - len(fit.used), 1)
    return float(fit.share @ blocks.residual * whole.count[0] / spare / whole.size[0])


def _line_errors(
    for_line: Floats, line: LineFit, rows: int, rank: int, classical: bool, level: float
) -> LineErrors:
    share, t, tt, r, tr, hr = for_line
    clusters = len(share)
    factor = usual_factor(clusters, rows, 2 + rank)
    if not (line.line.xx > 0 and factor > 0):
        return UNKNOWN
    spans = 1 / _square(tt)
    scores = np.array([hr, tr])
    df = clusters - 1.0
    if are_few(min(1 / _square(share), spans), classical):
        # How the line would move without each cluster: a system of two equations for each.
        left = (1 - share) * (1 - tt) - t * t
        if left.min() < 1e-12:
            return UNKNOWN
        scores = np.array([(1 - tt) * r + t * tr, t * r + (1 - share) * tr]) / left
        scores[0] += hr - r
        factor = df / clusters * for_controls(rows, rank)
        df = min(df, max(spans, 1))
    (height, both), (_, slope) = factor * (scores @ scores.T)
    return line_errors(
        (height + level / (line.unit or 1) ** 2, both, slope), line.unit, line.line.xx, df
    )
