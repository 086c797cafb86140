"""The errors of block means and of the line, from each cluster's totals in the blocks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from blockband.core.states import States
from blockband.core.uncertainty import Errors, LineErrors
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.residuals import LINE_TOTALS
from blockband.stats.controls import Fit, LineFit, Products, for_controls, sandwich
from blockband.stats.jackknife import Leverage, SomePairs, are_few, usual_factor
from blockband.stats.line import UNKNOWN, line_errors


class Clustered(NamedTuple):
    """One group's totals, as `kernels.residuals` has them."""

    pairs: SomePairs  # of cluster and block
    by_pair: Floats
    by_cluster: Floats


class _Batch:
    """Some clusters' totals in the blocks."""

    def __init__(self, pairs: SomePairs, totals: Floats, blocks: States, fit: Fit) -> None:
        self.pairs = pairs
        self.share = totals[:, 0] / pairs.each(fit.share)  # of the block, and so the leverage
        self.e, self.lean = totals[:, 1].copy(), totals[:, 2]
        self._units = np.where(blocks.xx > 0, blocks.xx, np.inf) ** -0.5 / fit.share

    def tilt(self) -> Floats:
        """The leverage on the slope of the block's own line."""
        return (self.lean * self.pairs.each(self._units)) ** 2 / self.share

    def survey(self) -> Floats:
        sums = map(self.pairs.total, (self.share**2, self.tilt(), self.e**2))
        return np.array([self.pairs.counts(), *sums])

    def scores(self, slope: float, slopes: Floats, apart: Array) -> list[tuple[Floats, Leverage]]:
        """Off the blocks' means, off one line, and off the own lines of those that are `apart`."""
        each = self.pairs.each
        return [
            (self.e, lambda: self.share),
            (self.e - slope * self.lean, lambda: self.share),
            (
                self.e - each(slopes * apart) * self.lean,
                lambda: self.share + each(apart) * self.tilt(),
            ),
        ]


def cluster_errors(
    totals: Clustered, blocks: States, fit: Fit, line: LineFit, classical: bool
) -> tuple[Errors, Products]:
    def batches() -> Iterator[_Batch]:
        for pairs, own in totals.pairs.batches():
            yield _Batch(pairs, totals.by_pair[own], blocks, fit)

    for_line, terms = (
        totals.by_cluster[:, :LINE_TOTALS].T,
        totals.by_cluster[:, LINE_TOTALS:].copy(),
    )
    counts, doubts, tilts, squares = np.sum([batch.survey() for batch in batches()], axis=0)
    clusters, n, spans = len(terms), int(blocks.count.sum()), 1 / doubts
    few = are_few(spans, classical)
    rank = len(fit.used) if classical else _unnested_rank(for_line, len(fit.used))
    usual = usual_factor(clusters, n, len(blocks) + rank)
    factor = np.sqrt((1 - 1 / counts) * for_controls(n, rank) / usual)
    # Where clusters follow x, a block's line would take their effects with it.
    lines = np.nan_to_num(blocks.pooled().slope[0]), np.nan_to_num(blocks.slope), tilts < 0.5

    own, mixed = np.zeros((3, len(few), len(few))), np.zeros((3, len(few), terms.shape[1]))
    skew = np.zeros(len(few))
    for batch in batches():
        skew += batch.pairs.skew(batch.e, squares)
        for k, (scores, leverage) in enumerate(batch.scores(*lines)):
            scores = batch.pairs.jackknifed(scores, leverage, few, factor)
            own[k] += batch.pairs.products(scores)
            mixed[k] += batch.pairs.mixed(scores, terms)
    products = list(map(Products, own * usual, mixed * usual, [terms.T @ terms * usual] * 3))
    # Residuals add up to 0 in a block, so one cluster alone says nothing of its error.
    covariance, off_line, off_own_lines = (sandwich(sums, fit, counts > 1) for sums in products)
    errors = Errors(
        covariance,
        _line_errors(for_line, line, n, rank, classical),
        clusters=clusters,
        skew=skew,
        off_line=off_line,
        off_own_lines=off_own_lines,
        spans=np.full(len(few), float(clusters)) if classical else np.maximum(spans, 2),
        overall=clusters if classical else max(1 / _square(for_line[0]), 2),
    )
    return errors, products[0]


def _square(values: Floats) -> float:
    return float(np.einsum("i,i", values, values))


def _unnested_rank(for_line: Floats, rank: int) -> int:
    """An effect for each cluster costs nothing, and shows in residuals that add up to 0 in each."""
    _, _, _, residuals, _, _ = for_line
    effects = len(residuals) - 1
    return rank - effects * bool(rank >= effects and np.abs(residuals).sum() < 1e-9)


def _line_errors(
    for_line: Floats, line: LineFit, rows: int, rank: int, classical: bool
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
    return line_errors((height, both, slope), line.unit, line.line.xx, df)
