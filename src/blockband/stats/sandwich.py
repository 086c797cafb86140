"""The covariance of any figures of a regression, from the scores of its rows or clusters.

A figure's score is a row's share times its lever times its residual, and its leverage is its part
of the sum of share·lever². Scores are raised for it, as in `stats.jackknife`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.clusters import jackknifed
from blockband.stats.jackknife import MANY_CLUSTERS, are_few, skew_of, usual_factor
from blockband.stats.least_squares import Levers, Solution


@dataclass
class Scores:
    """One group's sums. Singletons, which their effects fit exactly, are in none of them."""

    rows: int
    products: Floats  # of the rows that stand alone: all, or those alone in their pair of clusters
    doubts: Floats  # the squares of their leverages
    totals: Sequence[Floats]  # for each way, then for pairs: clusters × (score, leverage) × figures
    sizes: Sequence[Array]  # for each way, each cluster's rows
    leans: Sequence[Floats]  # for each way, if asked for: clusters × blocks of Σ share·u
    reached: Sequence[Array]  # likewise: whether the cluster has rows in the block


class Sandwich(NamedTuple):
    covariance: Floats
    spans: Floats  # each figure's rows or clusters in effect
    clusters: tuple[int, ...] = ()  # for each way
    members: Array | None = None  # their codes, those of the second way being negative
    skew: Floats | None = None
    overall: float = 0  # the clusters in effect among all the rows
    leans: Floats | None = None  # for each block, the variance of Σ share·u
    straddling: Array | bool = True  # and whether it has rows of several clusters, in each way

    @property
    def df(self) -> Floats:
        """Where clusters are many, the usual count."""
        usual = min(self.clusters, default=np.inf)
        many = (self.spans >= MANY_CLUSTERS) & bool(self.clusters)
        return np.where(many, usual, np.maximum(self.spans, 2)) - 1


def sandwich_of(scores: Scores, solution: Solution, levers: Levers, classical: bool) -> Sandwich:
    normal, spare = solution.normal, solution.spare()
    variance = solution.scatter() / normal.size  # of a plain mean
    if scores.sizes:
        found = _clustered(scores, solution, levers.squares, classical)
        if normal.absorbed is None or not normal.absorbed.nested.any():
            return found
        # Residuals add up to 0 in each cluster, which hides the error of the overall level.
        level = variance * np.outer(levers.lifted, levers.lifted)
        return found._replace(covariance=found.covariance + level)
    if classical:
        return Sandwich(scores.products * variance, np.full(len(levers.squares), spare + 1.0))
    spans = 1 / np.maximum(scores.doubts, 1 / (spare + 1))
    # Each score has been raised for its leverage on its own figure, which is one coefficient.
    return Sandwich(scores.products * (scores.rows - 1) / spare, spans)


def _clustered(scores: Scores, solution: Solution, squares: Floats, classical: bool) -> Sandwich:
    normal = solution.normal
    counts = tuple(int(np.count_nonzero(sizes)) for sizes in scores.sizes)
    fewest = min(counts)
    units = 1 / np.where(squares > 0, squares, np.inf)
    leverages = [totals[:, 1] * units for totals in scores.totals]
    doubts = np.array([_squares(own) for own in leverages[: len(counts)]])
    spans = 1 / np.maximum(doubts.max(axis=0), 1 / max(fewest, 1))
    few = are_few(spans, classical)
    # The jackknife has (G − 1)/G in place of the usual G/(G − 1).
    factors = [1 - 1 / max(count, 1) for count in counts] + [1]
    parts = []
    for totals, leverage, factor in zip(scores.totals, leverages, factors, strict=False):
        score = totals[:, 0].copy()
        score[:, few] = jackknifed(score[:, few], leverage[:, few], factor)
        parts.append(score.T @ score)
    products = parts[0]
    if len(counts) == 2:
        products = _two_way(parts[0], parts[1], parts[2] + scores.products, few)
    rank = solution.rank + normal.effect_rank(clustered=True)
    first, *second = (sizes.nonzero()[0] for sizes in scores.sizes)
    unit = np.sqrt(normal.raw[-1, -1]) or 1  # in which cubes stay in range
    score = scores.totals[counts.index(fewest)][:, 0] / unit
    return Sandwich(
        products * usual_factor(fewest, scores.rows, rank - _idle(scores, solution)),
        np.full(len(spans), float(fewest)) if classical else spans,
        counts,
        np.concatenate([first, *(-1 - codes for codes in second)]),
        skew_of(_squares(score), np.einsum("ij,ij,ij->j", score, score, score)),
        min(scores.rows**2 / max(float(sizes @ sizes), 1) for sizes in scores.sizes),
        np.max([_squares(own) for own in scores.leans], axis=0) if scores.leans else None,
        np.all([own.sum(axis=0) > 1 for own in scores.reached], axis=0),
    )


def _squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", values, values))


def _idle(scores: Scores, solution: Solution) -> int:
    """The coefficients that went with the singletons."""
    absorbed = solution.normal.absorbed
    if absorbed is None:
        return 0
    counted = zip(absorbed.effects.own, absorbed.nested, strict=True)
    alone = sum(np.count_nonzero(absorbed.counts[own] == 1) for own, free in counted if not free)
    return int(min(alone, solution.normal.rows - scores.rows))


def _two_way(first: Floats, second: Floats, both: Floats, few: Array) -> Floats:
    """Cameron, Gelbach and Miller's sum, kept from the negative variances that it may hold."""
    least = np.maximum(np.diag(first), np.diag(second))
    roots = np.sqrt(np.where(least > 0, least, 1))
    total = first + second - both
    values, vectors = np.linalg.eigh(total / np.outer(roots, roots))
    vectors *= roots[:, None]
    mended = (vectors * values.clip(0)) @ vectors.T
    # Mending must not depend on which other figures were asked for, so it keeps the variances.
    wanted = np.where(
        few | (np.diag(total) <= 0), np.maximum(np.diag(total), least), np.diag(total)
    )
    stretch = np.sqrt(wanted / np.where(np.diag(mended) > 0, np.diag(mended), np.inf))
    return np.asarray(mended * np.outer(stretch, stretch))
