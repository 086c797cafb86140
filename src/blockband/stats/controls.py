"""The regression of y on block indicators and controls, from moments within blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed

_COLLINEAR = 1e-11  # of a term's variance, the least that the others must leave unexplained
_SMALL_GROUP = 20  # spare rows for each term, with which collinearity can be mere chance


class Term(NamedTuple):
    name: str
    source: int  # which control it comes from
    indicator: bool


class Fit(NamedTuple):
    share: Floats  # each block's share of the weight
    means: Floats  # adjusted
    centre: Floats  # the terms' overall means
    gamma: Floats
    leverage: Floats  # blocks × terms: how each adjusted mean moves with the terms' scores
    rank: int


def fit_controls(within: Crossed, terms: Sequence[Term], group: str | None) -> Fit:
    """Solve γ = (Σ Sww)⁻¹ Σ Swy. `within` has the terms and then y, for blocks that hold rows."""
    share = within.weight / (within.weight.sum() or 1)
    term_means = within.origin[:, :-1]
    y_means = within.origin[:, -1]
    if not terms:
        return Fit(share, y_means, np.empty(0), np.empty(0), term_means, 0)
    centre = share @ term_means
    apart = (term_means - term_means[:1]) + (within.offset[:, :-1] - within.offset[:1, :-1])
    apart -= share @ apart
    pooled = np.tensordot(share, within.covariance, 1)
    total = np.diag(pooled)[:-1] + share @ apart**2
    used = _estimable(terms, centre)
    used = used[total[used] > 0] if group or not len(share) else used  # a group may not vary in all
    gamma = np.zeros(len(terms))
    leverage = np.zeros(apart.shape)
    scale = np.sqrt(np.where(total[used] > 0, total[used], 1))
    products = pooled[np.ix_(used, used)] / np.outer(scale, scale)
    spare = within.count.sum() - len(share) - len(used)
    try:
        if len(used) and spare <= 0:
            raise ValueError(f"too few rows for {len(share)} blocks and {len(used)} control terms")
        _require_independent(products, [terms[j].name for j in used], group)
    except ValueError:
        if group is None or spare > _SMALL_GROUP * len(used):
            raise
        leverage[:] = np.nan  # a small group keeps its plain means, and has no errors
    else:
        sides = np.vstack([pooled[used, -1], apart[:, used]]) / scale
        solved = np.linalg.solve(products, sides.T).T / scale
        gamma[used] = solved[0]
        leverage[:, used] = solved[1:]
    return Fit(share, y_means - apart @ gamma, centre, gamma, leverage, len(used))


def _estimable(terms: Sequence[Term], centre: Floats) -> Array:
    """All terms but the labels that no row has, and the first of each control's other labels."""
    used = []
    based = set()
    for j, term in enumerate(terms):
        if not term.indicator or (centre[j] > 0 and term.source in based):
            used.append(j)
        elif centre[j] > 0:
            based.add(term.source)
    return np.array(used, np.intp)


def _require_independent(products: Floats, names: list[str], group: str | None) -> None:
    if not np.isfinite(products).all():
        raise ValueError("the square of a control's spread does not fit float64; rescale it")
    values, vectors = np.linalg.eigh(products)
    if (values < _COLLINEAR).any():
        involved = np.abs(vectors[:, values < _COLLINEAR]).max(axis=1) > 1e-4
        listed = ", ".join(name for name, bad in zip(names, involved, strict=True) if bad)
        fault = "are collinear" if involved.sum() > 1 else "is constant, so collinear with them,"
        where = f" of group {group}" if group else ""
        raise ValueError(f"controls: {listed} {fault} within the blocks{where}; leave one out")


def line_leverage(blocks: States, fit: Fit) -> Floats:
    """How the fitted line's height and slope move with the terms' scores, by way of the means."""
    x_variance = blocks.whole().xx or np.nan
    weights: Floats = np.array([fit.share, fit.share * blocks.centred("x") / x_variance])
    return weights @ fit.leverage


def sandwich(own: Floats, mixed: Floats, terms: Floats, fit: Fit, known: Array) -> Floats:
    """The covariance of the adjusted means, with NaN for blocks whose error is not `known`.

    The arguments are the sums of products of the scores: blocks × blocks, blocks × terms and
    terms × terms.
    """
    covariance = own / (fit.share[:, None] * fit.share)
    if len(terms):
        through_gamma = (mixed / fit.share[:, None]) @ fit.leverage.T
        covariance += fit.leverage @ terms @ fit.leverage.T - through_gamma - through_gamma.T
    return np.where(known[:, None] & known, covariance, np.nan)
