"""The regression of y on functions of x, controls and fixed effects, from sums of products.

Its columns are the powers of u in each block, then the controls' terms, and then y. A basis says
which functions of x are fitted, as combinations of those powers.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockband.core.lazy import cached_property
from blockband.core.products import product
from blockband.kernels.arrays import Array, Floats
from blockband.stats.effects import Effects
from blockband.stats.terms import Term, bases_of

COLLINEAR = 1e-11  # of a column's mean square, the least that the others must leave
_WELL_FIXED = 1e-6  # likewise, where no care is needed
_UNKNOWN = 1e-5  # how far a figure may move along a direction that the rows do not fix


class Inverted(NamedTuple):
    inverse: Floats  # within the directions that the rows fix
    loose: Floats  # as columns, the others
    scales: Floats


def inverted(products: Floats, squares: Floats) -> Inverted:
    """Those of some columns, whose rounding goes by these mean squares."""
    if not len(squares):
        return Inverted(products, products, squares)
    scales = np.sqrt(np.where(squares > 0, squares, 1))
    scaled = products / np.outer(scales, scales)
    # If all are well fixed, this is quicker than eigenvectors, which also wake BLAS's threads.
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(
            scaled - _WELL_FIXED * np.eye(len(scales))
        )  # which fails if they are not
        root = np.linalg.inv(np.linalg.cholesky(scaled)) / scales
        return Inverted(product(root.T, root), root[:, :0], scales)
    values, vectors = np.linalg.eigh(scaled)
    vectors /= scales[:, None]
    kept = values > COLLINEAR
    inverse = product(vectors[:, kept] / values[kept], vectors[:, kept].T)
    return Inverted(inverse, vectors[:, ~kept], scales)


def require_finite(products: Floats) -> None:
    if not np.isfinite(products).all():
        raise ValueError("the square of a control's spread does not fit float64; rescale it")


class Form(NamedTuple):
    """Linear functions of a row: their coefficients on its columns, and on its levels."""

    columns: Floats
    levels: Floats


class Levers(NamedTuple):
    """Each row's pulls on some figures."""

    form: Form
    squares: Floats  # their mean squares
    lifted: Floats  # how many times each figure holds the mean effect


class Absorbed(NamedTuple):
    """One group's fixed effects."""

    effects: Effects
    fits: Floats  # levels × columns
    counts: Array  # each level's rows
    nested: Array  # which effects lie within clusters
    mixture: Floats | None  # all the groups' shares of the levels, if this one can reach them


@dataclass
class Normal:
    """One group's normal equations. Products are means, and columns are less an origin."""

    blocks: int
    powers: int
    terms: Sequence[Term]
    raw: Floats
    within: Floats  # what the effects leave of those
    target: Floats  # the terms' means over all the groups
    absorbed: Absorbed | None
    rows: int
    size: float  # the effective rows

    @property
    def constants(self) -> slice:
        """Each block's column of ones."""
        return slice(0, self.blocks * self.powers, self.powers)

    @property
    def term_columns(self) -> slice:
        return slice(self.blocks * self.powers, -1)

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.raw[self.constants].sum(axis=0))

    def form(self, columns: Floats) -> Form:
        """These combinations of the columns, less their fit on the effects."""
        if self.absorbed is None:
            return Form(columns, np.zeros((0, columns.shape[1])))
        return Form(columns, self.absorbed.fits @ -columns)

    def effect_rank(self, clustered: bool) -> int:
        """The effects' coefficients beyond a constant. Those nested in clusters cost nothing."""
        if self.absorbed is None:
            return 0
        effects, nested = self.absorbed.effects, self.absorbed.nested
        return max(effects.rank(~nested | (not clustered)) - 1, 0)


class Placing(NamedTuple):
    """Where the controls and effects are held, and what that adds to the function of x."""

    centre: Floats  # the terms' values
    stuck: Array  # those that stay at the group's own means
    mixture: Floats  # the levels' shares
    effects_stuck: bool
    shift: Floats  # on the coefficients
    lift: float  # and what does not depend on them
    lever: Floats  # by level: a row's pull on the mean effect is the sum of its levels'


class Solution:
    """Least squares on a basis and the terms. Whatever the rows do not fix is left at 0."""

    def __init__(self, normal: Normal, basis: Floats) -> None:
        self.normal = normal
        self.size = basis.shape[1]
        terms = len(normal.terms)
        self.design = design = np.zeros((len(normal.raw), self.size + terms))
        design[: len(basis), : self.size] = basis
        design[normal.term_columns, self.size :] = np.eye(terms)
        # Rounding goes by the size of what was added up, and not by what is left of it.
        squares = (np.abs(design) * product(np.abs(normal.raw), np.abs(design))).sum(axis=0)
        products = product(design.T, product(normal.within, design))
        self.inverse, self.loose, self.scales = inverted(products, squares)
        with_y = design.T @ normal.within[:, -1]
        self.coefficients: Floats = self.inverse @ with_y
        self.residual = max(float(normal.within[-1, -1] - with_y @ self.coefficients), 0.0)
        self.rank: int = len(squares) - self.loose.shape[1] + (normal.absorbed is not None)

    def spare(self) -> int:
        """The rows beyond the coefficients, of which errors need some."""
        rows, rank = self.normal.rows, self.rank + self.normal.effect_rank(clustered=False)
        if rows <= rank:
            raise ValueError(f"too few rows: {rows:,} for {rank:,} coefficients")
        return rows - rank

    def scatter(self) -> float:
        """The variance of the rows' errors."""
        return self.residual * self.normal.rows / self.spare()

    def knows(self, figures: Floats) -> Array:
        """Which of these combinations of coefficients the rows fix. They have no units."""
        return is_fixed(figures @ self.loose)

    def residuals(self) -> Form:
        columns = -self.design @ self.coefficients
        columns[-1] = 1
        return self.normal.form(columns[:, None])

    def levers(self, figures: Floats, lifted: Floats) -> Levers:
        """A figure is a combination of the coefficients, plus `lifted` times the mean effect."""
        return self.as_levers(self.design @ (self.inverse @ figures.T), lifted)

    def as_levers(self, columns: Floats, lifted: Floats) -> Levers:
        form = self.normal.form(columns)
        lever = self.placing.lever
        for k in lifted.nonzero()[0]:
            form.levels[:, k] += lifted[k] * lever
        squares = (columns * (self.normal.within @ columns)).sum(axis=0)
        return Levers(form, squares + lifted**2 * (lever @ self.placing.mixture), lifted)

    def contrasts(self) -> tuple[Floats, Array]:
        """Each term's coefficient, a label's being against the first; and which are known."""
        normal = self.normal
        figures = np.eye(len(self.scales))[self.size :]
        for j, base in bases_of(normal.terms, normal.means[normal.term_columns]).items():
            figures[j, self.size + base] -= 1
        return figures, self.knows(figures * self.scales[self.size :, None])

    @cached_property
    def placing(self) -> Placing:
        """At the values common to all the groups, as far as this group's rows tell of them."""
        normal = self.normal
        own = normal.means[normal.term_columns]
        sources = np.array([term.source for term in normal.terms], int)
        steps = np.zeros((len(own), len(self.scales)))
        steps[:, self.size :] = (sources[:, None] == sources) * (normal.target - own)
        stuck = ~self.knows(steps)
        centre = np.where(stuck, own, normal.target)
        mixture, fitted, lever, effects_stuck = self._mean_effect()
        shift = np.append(np.zeros(self.size), centre) - fitted @ self.design
        return Placing(centre, stuck, mixture, effects_stuck, shift, float(fitted[-1]), lever)

    def _mean_effect(self) -> tuple[Floats, Floats, Floats, bool]:
        """The mixture of levels, each column's fit there, the lever, and whether it is stuck."""
        normal, absorbed = self.normal, self.normal.absorbed
        if absorbed is None:
            return np.zeros(0), np.zeros(len(normal.raw)), np.zeros(0), False
        effects, mixture = absorbed.effects, absorbed.mixture
        if mixture is not None and mixture is not effects.weights:
            fitted = mixture @ absorbed.fits
            if self.knows((fitted - normal.means) @ self.design):
                return mixture, fitted, effects.fit(mixture[:, None], np.ones(1))[:, 0], False
        lever = np.zeros(len(effects.weights))
        lever[effects.own[0]] = 1
        return effects.weights, normal.means, lever, mixture is not effects.weights

    def heights(self, functions: Floats, ones: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Combinations of the basis that hold the constant `ones` times, as placed.

        Returns them as figures, and their values.
        """
        placing = self.placing
        figures = np.pad(functions, [(0, 0), (0, len(self.normal.terms))])
        figures += np.multiply.outer(ones, placing.shift)
        return figures, figures @ self.coefficients + ones * placing.lift

    def adjustment(self) -> tuple[Form, float]:
        """What the controls and effects add to a row's y is that form, less that number."""
        normal, placing = self.normal, self.placing
        gamma = self.coefficients[self.size :]
        columns = np.zeros((len(normal.raw), 1))
        columns[normal.term_columns, 0] = gamma
        levels = -self.residuals().levels
        return Form(columns, levels), float(placing.centre @ gamma + placing.mixture @ levels[:, 0])


def is_fixed(moves: Floats) -> Array:
    """From how some figures move along each direction that the rows do not fix."""
    return np.asarray(np.abs(moves).max(axis=-1, initial=0) < _UNKNOWN)
