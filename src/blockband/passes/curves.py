"""A curve for each group: one pass for its normal equations, and one for its errors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pieces import MOST_LEVERAGE
from blockband.passes.design import Design, Part
from blockband.passes.levers import Asked, sandwiches
from blockband.passes.products import ByGroup, Equations, Products
from blockband.sources.source import Source
from blockband.stats.jackknife import skew_of
from blockband.stats.least_squares import Form, Normal, Solution, is_fixed
from blockband.stats.splines import Noise, Space, Spline


class Fitted(NamedTuple):
    """One group's least-squares spline."""

    equations: Equations
    solution: Solution
    figures: Floats  # its coefficients, as combinations of the solution's
    spline: Spline

    @property
    def unit_covariance(self) -> Floats:
        """That of its coefficients, for independent rows of variance 1."""
        size = self.solution.normal.size
        return np.asarray(self.figures @ self.solution.inverse @ self.figures.T / size)

    def noise(self, covariance: Floats, support: Floats, doubt: Floats) -> Noise:
        """Rounding counts as noise, so that an exact line is not found to bend."""
        normal, coefficients = self.solution.normal, self.spline.coefficients
        rounding = 1e-20 * normal.raw[-1, -1] + 1e-28 * np.abs(coefficients).max() ** 2
        covariance = covariance + rounding * np.eye(len(coefficients))
        return Noise(covariance, support, doubt, self.solution.scatter() * self.unit_covariance)

    def block_means(self, starts: Array) -> Floats:
        """Those of the adjusted y: the curve's mean in each block, plus the residuals'.

        Each block is the design's from one of `starts` to the next.
        """
        normal, solution = self.equations.normal, self.solution
        curve = solution.design[:, : solution.size] @ self.spline.coefficients
        residuals = normal.within[normal.constants] @ solution.residuals().columns[:, 0]
        totals = normal.raw[normal.constants] @ curve + residuals
        return np.add.reduceat(totals, starts) / np.add.reduceat(
            normal.means[normal.constants], starts
        )


def fitted(equations: Equations, space: Space, basis: Floats, origin: float) -> Fitted:
    """B-splines add up to 1, so each coefficient holds the constant."""
    solution = Solution(equations.normal, basis)
    figures, values = solution.heights(np.eye(solution.size))
    moves = figures @ solution.loose
    loose = moves[:, ~is_fixed(moves.T)]
    return Fitted(equations, solution, figures, Spline(space, values + origin, loose))


class _Plan(NamedTuple):
    residuals: Form
    leverage: Floats  # blocks × powers of u: a row's, over its share


class _RowSums:
    def __init__(self, design: Design, group: int, plan: _Plan) -> None:
        blocks = len(design.blocks[group])
        self._plan = plan
        self.scores = Products(blocks, design.powers, len(design.terms))
        self.leverages = Products(blocks, design.powers, 0)
        # The states know the skew of y, but not of what controls leave of it.
        self.shape = np.zeros((2 * bool(design.terms), blocks))  # Σ share·r² and Σ share·r³

    def add(self, part: Part) -> None:
        leverage = part.polynomials(self._plan.leverage)
        leverage *= part.shares
        leverage.clip(0, MOST_LEVERAGE, out=leverage)
        self.leverages.add(part, leverage * part.shares)
        scores = part.value(self._plan.residuals)
        for power, sums in enumerate(self.shape, 2):
            sums += part.power_sums(part.shares * scores**power, 1)[:, 0]
        scores *= part.shares
        scores *= scores
        scores /= 1 - leverage
        self.scores.add(part, scores)

    def merge(self, later: "_RowSums") -> None:
        self.scores.merge(later.scores)
        self.leverages.merge(later.leverages)
        self.shape += later.shape

    def skew(self, normal: Normal) -> Floats | None:
        if not len(self.shape):
            return None
        squares, cubes = self.shape / normal.means[normal.constants]
        return skew_of(squares, cubes)


@dataclass
class _ScoreRows(ByGroup[_RowSums]):
    plans: Mapping[int, _Plan]

    def empty(self, group: int) -> _RowSums:
        return _RowSums(self.design, group, self.plans[group])


class Uncertain(NamedTuple):
    noise: Noise
    clusters: tuple[int, ...] = ()
    skew: Floats | None = None  # of each block's residuals, if it was measured


def noise_of(
    source: Source, design: Design, fits: Mapping[int, Fitted], classical: bool
) -> dict[int, Uncertain]:
    if design.cluster_counts or design.level_bounds[-1] or classical:
        return _from_levers(source, design, fits, classical)
    bare = {g: _without_controls(fit.solution) for g, fit in fits.items()}
    plans = {g: _Plan(fit.solution.residuals(), _leverage(bare[g])) for g, fit in fits.items()}
    found = source.fold(_ScoreRows(design, plans))
    return {
        g: Uncertain(_from_rows(fit, bare[g], found[g]), (), found[g].skew(fit.solution.normal))
        for g, fit in fits.items()
    }


def _without_controls(solution: Solution) -> Solution:
    normal = solution.normal
    if not normal.terms:
        return solution
    kept = np.append(np.arange(normal.term_columns.start), -1)
    raw = normal.raw[np.ix_(kept, kept)]
    basis = solution.design[kept[:-1], : solution.size]
    return Solution(replace(normal, terms=(), raw=raw, within=raw), basis)


def _leverage(bare: Solution) -> Floats:
    """That of x alone, which is a polynomial in each block."""
    blocks, powers = bare.normal.blocks, bare.normal.powers
    basis = bare.design[:-1].reshape(blocks, powers, -1)
    products = basis @ bare.inverse @ basis.transpose(0, 2, 1)
    coefficients = np.zeros((blocks, 2 * powers - 1))
    for k in range(powers):
        coefficients[:, k : k + powers] += products[:, k]
    return coefficients


def _from_rows(fit: Fitted, bare: Solution, sums: _RowSums) -> Noise:
    """HC2. Its df at an x are 1 over the mean leverage of the rows that count there."""
    solution, rows = fit.solution, bare.normal.rows
    pulls = fit.figures @ solution.inverse @ solution.design[:-1].T
    for_controls = (rows - bare.rank) / solution.spare()
    bare_pulls = bare.inverse @ bare.design[:-1].T
    doubt = bare_pulls @ sums.leverages.matrix() @ bare_pulls.T
    return fit.noise(pulls @ sums.scores.matrix() @ pulls.T * for_controls, bare.inverse, doubt)


def _from_levers(
    source: Source, design: Design, fits: Mapping[int, Fitted], classical: bool
) -> dict[int, Uncertain]:
    """The levers are the basis itself, whose leverages say where along x the clusters are few."""
    asked = {}
    for g, (equations, solution, _, _) in fits.items():
        columns = np.pad(solution.design, [(0, 0), (0, 1)])  # the last is for the mean effect
        levers = solution.as_levers(columns, np.eye(columns.shape[1])[-1])
        asked[g] = [Asked(solution, levers, equations.shared_pairs)]
    noises = {}
    for g, (found,) in sandwiches(source, design, asked, classical).items():
        _, solution, figures, _ = fits[g]
        pulls = np.pad(figures @ solution.inverse, [(0, 0), (0, 1)], constant_values=1)
        doubt = np.diag(1 / found.df[: solution.size])
        noise = fits[g].noise(pulls @ found.covariance @ pulls.T, np.eye(solution.size), doubt)
        noises[g] = Uncertain(noise, found.clusters)
    return noises
