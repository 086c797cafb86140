"""Steps on one group's totals for each pair of cluster and block, which go in order of clusters.

`kernels.residuals` takes those totals, and says what they are.
"""

from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import also_compiled, inline, lean
from blockband.kernels.lanes import add_together
from blockband.kernels.pieces import MOST_LEVERAGE

# A block's sums over its clusters: of 1, leverage², the leverage on its slope, score² and score³.
SURVEYED = 5


class Pairs(NamedTuple):
    cluster: Array  # numbered with no gaps
    block: Array
    totals: Array


class Units(NamedTuple):
    """For each block, 1 over its share, and over that times each root mean square."""

    share: Array
    dx: Array
    e: Array


class Scoring(NamedTuple):
    """For each block."""

    few: Array
    factor: Array
    apart: Array  # whether its own line is taken out
    own_slope: Array
    slope: float


@also_compiled
def jackknifed(score: Any, leverage: Any, factor: Any) -> Any:
    """A score as if its cluster had been left out of the fit. `factor` is for small samples."""
    return score * factor / (1 - np.minimum(np.maximum(leverage, 0.0), MOST_LEVERAGE))


@inline
def _leverages(totals: Array, units: Units, block: np.uint64) -> tuple[float, float]:
    """On the block's mean, and on the slope of its own line."""
    share = totals[0] * units.share[block]
    return share, (totals[2] * units.dx[block]) ** 2 / share


@lean
def survey(sums: Array, pairs: Pairs, units: Units) -> None:
    """Add to each block's SURVEYED."""
    for i in range(len(pairs.block)):
        block = np.uint64(pairs.block[i])
        share, tilt = _leverages(pairs.totals[i], units, block)
        e = pairs.totals[i, 1] * units.e[block]
        add_together(sums[block], (1.0, share * share, tilt, e * e, e * e * e))


@lean
def score_pairs(scores: Array, pairs: Pairs, units: Units, scoring: Scoring) -> None:
    """Write three rows of scores: off the blocks' means, off one line, and off their own lines."""
    for i in range(len(pairs.block)):
        block, e, dx = np.uint64(pairs.block[i]), pairs.totals[i, 1], pairs.totals[i, 2]
        few, factor, apart = scoring.few[block], scoring.factor[block], scoring.apart[block]
        raised = raised_off_own = 1.0
        if few:
            share, tilt = _leverages(pairs.totals[i], units, block)
            raised = jackknifed(1.0, share, factor)
            raised_off_own = jackknifed(1.0, share + apart * tilt, factor)
        scores[0, i] = raised * e
        scores[1, i] = raised * (e - scoring.slope * dx)
        scores[2, i] = raised_off_own * (e - apart * scoring.own_slope[block] * dx)


@lean
def spread_out(matrices: Array, pairs: Pairs, scores: Array) -> None:
    """Write each row of scores into a matrix of these pairs' clusters × blocks."""
    for k in range(len(scores)):
        matrix, own, first = matrices[k], scores[k], pairs.cluster[0]
        for i in range(len(own)):
            matrix[np.uint64(pairs.cluster[i] - first), np.uint64(pairs.block[i])] = own[i]


@lean
def add_earlier_products(products: Array, pairs: Pairs, scores: Array) -> None:
    """Add each pair's three scores times those of its cluster's pairs so far, itself included.

    `products` is blocks × blocks × 3.
    """
    first = 0
    for i in range(len(pairs.block)):
        first = first if pairs.cluster[i] == pairs.cluster[np.uint64(first)] else i
        own, a, b, c = products[np.uint64(pairs.block[i])], scores[0, i], scores[1, i], scores[2, i]
        for j in range(np.uint64(first), np.uint64(i + 1)):
            more = a * scores[0, j], b * scores[1, j], c * scores[2, j]
            add_together(own[np.uint64(pairs.block[j])], more)


@lean
def add_mixed_products(products: Array, pairs: Pairs, scores: Array, terms: Array) -> None:
    """Add each row of scores times their clusters' `terms` to a matrix of blocks × terms."""
    for k in range(len(scores) if terms.shape[1] else 0):
        for i in range(len(pairs.block)):
            own, row = products[k, np.uint64(pairs.block[i])], terms[np.uint64(pairs.cluster[i])]
            for j in range(len(own)):
                own[j] += scores[k, i] * row[j]


@lean
def add_plain_lines(by_cluster: Array, pairs: Pairs, forms: Array) -> None:
    """From PLAIN_TOTALS to LINE_TOTALS, since t and r are linear in dx and e, and h is 1."""
    for i in range(len(pairs.block)):
        own, form = pairs.totals[i], forms[np.uint64(pairs.block[i])]
        share, e, dx, dx_dx, dx_e = own[0], own[1], own[2], own[3], own[4]
        t0, t1, r0, r1, r2 = form[1, 0], form[1, 1], form[2, 0], form[2, 1], form[2, 2]
        t, dx_t = t0 * share + t1 * dx, t0 * dx + t1 * dx_dx
        r, dx_r = r0 * share + r1 * dx + r2 * e, r0 * dx + r1 * dx_dx + r2 * dx_e
        sums = share, t, t0 * t + t1 * dx_t, r, t0 * r + t1 * dx_r, r
        add_together(by_cluster[np.uint64(pairs.cluster[i])], sums)
