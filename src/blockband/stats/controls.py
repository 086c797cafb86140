"""The regressions of y on controls, from moments within blocks: beside the blocks, and beside x."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockband.core.uncertainty import PartialLine
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed
from blockband.stats.least_squares import COLLINEAR, inverted, require_finite
from blockband.stats.terms import Term, bases_of, stuck

_SMALL_GROUP = 20  # spare rows for each term, with which collinearity can be mere chance
_LEAST_FOR_A_LINE = 4  # rows in a block

# The columns of the moments within blocks.
X, TERMS, Y = 0, slice(1, -1), -1


class Fit(NamedTuple):
    """The regression of y on the controls and on a mean or a line in each block."""

    share: Floats  # each block's share of the weight
    sloped: Array  # which blocks have a line
    slopes: Floats  # blocks × columns: those of their lines, or 0
    own: Floats  # the terms' means over the group
    centre: Floats  # the values that they are adjusted to
    known: Array  # the terms that the means can be moved along
    stuck: Array  # those of the controls that stay at `own`
    used: Array  # the places of those that have a coefficient
    gamma: Floats
    inverse: Floats  # of the terms' covariance within blocks
    apart: Floats  # blocks × terms: their means less `centre`
    means: Floats  # adjusted

    @property
    def leverage(self) -> Floats:
        """Blocks × terms: how each adjusted mean falls with the terms' scores."""
        return self.apart @ self.inverse


def fit_controls(
    within: Crossed, terms: Sequence[Term], group: str | None, target: Floats | None
) -> Fit:
    """Solve γ = (Σ Sww)⁻¹ Σ Swy over blocks that hold rows, and adjust to `target` if possible."""
    share = within.weight / within.weight.sum()
    apart = _centred_means(within, share)[:, TERMS]
    total = np.diag(np.tensordot(share, within.covariance, 1))[TERMS] + share @ apart**2
    own = share @ within.origin[:, TERMS]
    bases = bases_of(terms, own)
    used = np.flatnonzero([not t.indicator or bases.get(j, j) != j for j, t in enumerate(terms)])
    used = used[total[used] > 0] if group else used  # a group may not vary in all
    sloped = _sloped_blocks(within, share, 1 + used, total[used])
    slopes, pooled = _off_lines(within, share, sloped)
    spare = within.count.sum() - len(share) - sloped.sum() - len(used)
    inverse = np.zeros((len(terms), len(terms)))
    known = np.zeros(len(terms), bool)
    known[[*bases, *used]] = True
    try:
        if len(used) and spare <= 0:
            raise ValueError(f"too few rows for {len(share)} blocks and {len(used)} control terms")
        products = pooled[TERMS, TERMS][np.ix_(used, used)]
        names = [terms[j].name for j in used.tolist()]
        inverse[np.ix_(used, used)] = _inverse(products, total[used], names, group)
        gamma = inverse @ pooled[TERMS, Y]
    except ValueError:
        if group is None or spare > _SMALL_GROUP * len(used):
            raise
        gamma, used = np.zeros(len(terms)), used[:0]  # a small group keeps its plain means
        inverse[:] = np.nan
        known[:] = False
    target = own if target is None else target
    unmoved = stuck([term.source for term in terms], own, target, known)
    centre = np.where(unmoved, own, target)
    apart += own - centre
    means = within.origin[:, Y] - apart @ gamma
    return Fit(
        share, sloped, slopes, own, centre, known, unmoved, used, gamma, inverse, apart, means
    )


def _off_lines(within: Crossed, share: Floats, sloped: Array) -> tuple[Floats, Floats]:
    """The columns' slopes in these blocks, and their covariance about those lines."""
    with_x = within.covariance[:, X]
    slopes = with_x / np.where(sloped, with_x[:, X], np.inf)[:, None]
    return slopes, np.tensordot(share, within.covariance, 1) - (slopes.T * share) @ with_x


def can_slope(counts: Array, xx: Floats) -> Array:
    """Which blocks have rows enough for a line of their own."""
    return np.asarray((counts >= _LEAST_FOR_A_LINE) & (xx > 0))


def _sloped_blocks(within: Crossed, share: Floats, columns: Array, totals: Floats) -> Array:
    """All that can, unless the line would take all that shows some term's effect."""
    sloped = can_slope(within.count, within.covariance[:, X, X])
    if not len(columns):
        return sloped
    products = _off_lines(within, share, sloped)[1][np.ix_(columns, columns)]
    lost = inverted(np.where(np.isfinite(products), products, 0), totals).loose
    in_blocks = ((within.covariance[:, columns][:, :, columns] @ lost) * lost).sum(axis=(1, 2))
    return np.asarray(sloped & ~(in_blocks * share > COLLINEAR))


def _centred_means(within: Crossed, share: Floats) -> Floats:
    apart = (within.origin - within.origin[:1]) + (within.offset - within.offset[:1])
    return np.asarray(apart - share @ apart)


def _inverse(products: Floats, totals: Floats, names: list[str], group: str | None) -> Floats:
    require_finite(products)
    inverse, loose, scales = inverted(products, totals)
    if loose.size:
        involved = np.abs(loose).max(axis=1) * scales > 1e-4
        listed = ", ".join(name for name, bad in zip(names, involved, strict=True) if bad)
        fault = "are collinear" if involved.sum() > 1 else "is constant, so collinear with them,"
        where = f" of group {group}" if group else ""
        raise ValueError(f"controls: {listed} {fault} within the blocks{where}; leave one out")
    return inverse


class LineFit(NamedTuple):
    """The regression of y on x and the controls."""

    line: PartialLine
    unit: float  # of its residual r
    forms: Floats  # as `Model.line`


def fit_line(within: Crossed, fit: Fit) -> LineFit:
    apart = _centred_means(within, fit.share)
    total = np.tensordot(fit.share, within.covariance, 1) + (apart.T * fit.share) @ apart
    # Rows of coefficients on the centred columns: first for x less its fit on the controls.
    used = 1 + fit.used
    inverse = inverted(total[np.ix_(used, used)], np.diag(total)[used]).inverse
    h, t, r = levers = np.zeros((3, len(total)))
    t[X] = r[Y] = 1
    t[used], r[used] = -(inverse @ total[used][:, [X, Y]]).T
    xx = float(t @ total[X])
    xx = xx if xx > COLLINEAR * total[X, X] else 0.0
    slope = float(t @ total[Y]) / xx if xx else 0.0
    r -= slope * t
    moved = (fit.centre - fit.own)[fit.used]
    h[used] = inverse @ moved
    h += t * (t[used] @ moved / xx if xx else 0)
    height = float(fit.share @ within.origin[:, Y] - r[used] @ moved)
    unit = float(np.sqrt(total[Y, Y])) or 1.0
    t /= np.sqrt(xx) or 1
    residual = max(float(r @ total[Y]), 0.0)
    r /= unit
    return LineFit(PartialLine(height, xx, slope, residual), unit, _by_block(levers, apart, fit))


def _by_block(levers: Floats, apart: Floats, fit: Fit) -> Floats:
    """As coefficients on 1, dx, the adjusted e, and the terms off their lines."""
    on_terms = levers[:, TERMS] + np.outer(levers[:, Y], fit.gamma)
    forms = np.empty((len(apart), 3, 3 + len(fit.gamma)))
    forms[..., 0] = apart @ levers.T + [1, 0, 0]
    forms[..., 1] = levers[:, X] + fit.slopes[:, TERMS] @ on_terms.T
    forms[..., 2] = levers[:, Y]
    forms[..., 3:] = on_terms
    return forms


def for_controls(spare: float, rank: int) -> float:
    """The factor by which fitting that many terms leaves squared residuals too small."""
    return spare / (spare - rank) if spare > rank else np.nan


class Products(NamedTuple):
    """Sums of products of the scores."""

    own: Floats  # blocks × blocks
    mixed: Floats  # blocks × terms
    terms: Floats  # terms × terms


def sandwich(products: Products, fit: Fit, known: Array) -> Floats:
    """The covariance of the adjusted means, with NaN for blocks whose error is not `known`."""
    covariance = products.own / (fit.share[:, None] * fit.share)
    if len(products.terms):
        leverage = fit.leverage
        through_gamma = (products.mixed / fit.share[:, None]) @ leverage.T
        covariance += leverage @ products.terms @ leverage.T - through_gamma - through_gamma.T
    return np.where(known[:, None] & known, covariance, np.nan)


def gamma_covariances(products: Products, fit: Fit) -> tuple[Floats, Floats]:
    """γ's own, and those of the adjusted means with it."""
    own = fit.inverse @ products.terms @ fit.inverse
    return own, (products.mixed / fit.share[:, None]) @ fit.inverse - fit.apart @ own
