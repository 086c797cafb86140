"""Row-by-row steps of a regression on a polynomial in each block.

Rows come in order of their blocks: block j has those from bounds[j] to bounds[j + 1]. u is a row's
x on its block's own scale, and `levels` is effects × rows.
"""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import prefetch
from blockband.kernels.jit import inline, kernel, summing

_TILE = 512
_AHEAD = 8  # rows, whose clusters' totals are fetched
MOST_LEVERAGE = 0.99


@summing
def _sum_and_raise(terms: Array, u: Array) -> float:
    total = 0.0
    for i in range(len(terms)):
        total += terms[i]
        terms[i] *= u[i]
    return total


@summing
def _horner_step(values: Array, u: Array, coefficient: float) -> None:
    for i in range(len(values)):
        values[i] = values[i] * u[i] + coefficient


@inline
def _add_multiple(into: Array, values: Array, factor: float) -> None:
    for k in range(len(into)):
        into[k] += factor * values[k]


@kernel
def add_power_sums(sums: Array, bounds: Array, u: Array, values: Array) -> None:
    """Add Σ values·uᵏ over block j to sums[j, k]."""
    scratch = np.empty(_TILE)
    for j in range(len(sums)):
        for start in range(bounds[j], bounds[j + 1], _TILE):
            own = values[start : min(start + _TILE, bounds[j + 1])]
            terms = scratch[: len(own)]
            for i in range(len(own)):
                terms[i] = own[i]
            for k in range(sums.shape[1]):
                sums[j, k] += _sum_and_raise(terms, u[start:])


@kernel
def fill_polynomials(values: Array, bounds: Array, u: Array, coefficients: Array) -> None:
    """Write Σ coefficients[j, k]·uᵏ for each row of block j, over zeros."""
    for j in range(len(coefficients)):
        for start in range(bounds[j], bounds[j + 1], _TILE):
            own = values[start : min(start + _TILE, bounds[j + 1])]
            for k in range(coefficients.shape[1] - 1, -1, -1):
                _horner_step(own, u[start:], coefficients[j, k])


@kernel
def add_by_level(
    totals: Array, bounds: Array, u: Array, shares: Array, columns: Array, levels: Array
) -> None:
    """Add up each level's share·uᵏ by block, then its share times each column, then its rows."""
    first_column = totals.shape[1] - 1 - len(columns)
    powers = first_column // (len(bounds) - 1)
    for codes in levels:
        for j in range(len(bounds) - 1):
            for i in range(bounds[j], bounds[j + 1]):
                level = np.uint32(codes[i])
                term = shares[i]
                for k in range(j * powers, (j + 1) * powers):
                    totals[level, k] += term
                    term *= u[i]
                for k in range(len(columns)):
                    totals[level, first_column + k] += shares[i] * columns[k, i]
                totals[level, -1] += 1


@kernel
def add_levers(
    levers: Array, bounds: Array, u: Array, by_block: Array, levels: Array, by_level: Array
) -> None:
    """Add to each row of `levers` its block's polynomials, and its levels' values."""
    for j in range(len(by_block)):
        for i in range(bounds[j], bounds[j + 1]):
            power = 1.0
            for k in range(by_block.shape[1]):
                _add_multiple(levers[i], by_block[j, k], power)
                power *= u[i]
            for effect in range(len(levels)):
                _add_multiple(levers[i], by_level[np.uint32(levels[effect, i])], 1.0)


@kernel
def add_by_cluster(
    totals: Array, clusters: Array, levers: Array, shares: Array, residuals: Array
) -> None:
    """Add up each cluster's scores and its share·lever². Rows of cluster −1 are left out."""
    flat, width = totals.reshape(-1), 2 * levers.shape[1]
    for i in range(len(clusters)):
        if i + _AHEAD < len(clusters) and clusters[i + _AHEAD] >= 0:
            for k in range(0, width + 7, 8):
                prefetch(flat, clusters[i + _AHEAD] * width + k)
        if clusters[i] >= 0:
            own, lever = totals[clusters[i]], levers[i]
            _add_multiple(own[0], lever, shares[i] * residuals[i])
            squares, share = own[1], shares[i]
            for k in range(len(lever)):
                squares[k] += share * lever[k] * lever[k]


@kernel
def score_rows(levers: Array, doubts: Array, shares: Array, residuals: Array, units: Array) -> None:
    """Turn levers into scores, raised for their leverage, and add up the leverages' squares."""
    for i in range(len(levers)):
        lever, share, score = levers[i], shares[i], shares[i] * residuals[i]
        for k in range(len(lever)):
            leverage = min(share * lever[k] * lever[k] * units[k], MOST_LEVERAGE)
            doubts[k] += leverage * leverage
            lever[k] *= score / np.sqrt(1 - leverage)
