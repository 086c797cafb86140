"""Piecewise polynomials on given knots, in SciPy's B-splines, and the errors of fitted ones."""

import math
from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array, Floats
from blockband.kernels.intervals import fill_piecewise, room_to_search
from blockband.stats.least_squares import is_fixed
from blockband.stats.suprema import angles_along

_POINTS = 200  # in a grid, unless that leaves fewer than the next in each block
_LEAST_POINTS = 12
_BATCH = 1 << 20  # points × basis functions


class Space(NamedTuple):
    """Polynomials between knots, with `smooth` continuous derivatives except at cuts."""

    knots: Floats
    cuts: Array  # the places of some inner knots
    end: float  # the greatest x; the last knot lies beyond it if the last block has one value
    degree: int
    smooth: int

    def richer(self) -> "Space":
        """One degree more, in which this space's bias is small beside its noise."""
        smooth = self.smooth + (self.smooth == self.degree)
        return self._replace(degree=self.degree + 1, smooth=smooth)

    def on(self, kept: Array) -> "Space":
        """With only the knots at these places, and the cuts."""
        kept = np.union1d(kept, self.cuts)
        return self._replace(knots=self.knots[kept], cuts=kept.searchsorted(self.cuts))

    def spline(self, coefficients: Floats | None = None) -> Any:
        """With these coefficients, or else every basis function."""
        from scipy.interpolate import BSpline

        repeats = np.full(len(self.knots), self.degree + 1 - self.smooth)
        repeats[[0, *self.cuts, -1]] = self.degree + 1
        knots = self.knots.repeat(repeats)
        if coefficients is None:
            coefficients = np.eye(len(knots) - self.degree - 1)
        if len(coefficients) != len(knots) - self.degree - 1:
            raise ValueError("a spline's coefficients do not agree with its knots")
        return BSpline.construct_fast(knots, np.ascontiguousarray(coefficients), self.degree)

    def in_powers(self, centres: Floats, scales: Floats, powers: int) -> Floats:
        """The basis, as coefficients on each block's powers of (x − centre) / scale."""
        spline = self.spline()
        basis = np.zeros((len(centres), powers, len(spline.c)))
        for k in range(self.degree + 1):
            basis[:, k] = spline(centres, k) * (scales**k / math.factorial(k))[:, None]
        return basis.reshape(-1, len(spline.c))

    def grid(self) -> Floats:
        """Evenly spaced points in each block, from its knot to just short of the next."""
        points = max(_POINTS // (len(self.knots) - 1), _LEAST_POINTS)
        ends = np.append(np.nextafter(self.knots[1:-1], -np.inf), self.end)
        return np.unique(np.linspace(self.knots[:-1], ends, points))


class Spline(NamedTuple):
    space: Space
    coefficients: Floats
    loose: Floats  # as columns, changes to them that would fit the rows as well

    def at(self, x: Floats, derivative: int) -> Floats:
        """NaN where the rows do not fix it."""
        knots, x = self.space.knots, np.array(x, float, copy=None, order="C").view()
        x.setflags(write=False)
        spline, starts = self.space.spline(self.coefficients), knots[:-1].copy()
        terms = np.zeros((len(starts), max(self.space.degree + 1 - derivative, 0)))
        for k, column in enumerate(terms.T[::-1]):
            column[:] = spline(starts, derivative + k) / math.factorial(k)
        values = np.empty(len(x))
        fill_piecewise(values, x, starts, float(self.space.end), terms, room_to_search())
        if self.loose.size:
            widths = np.diff(knots).take(knots.searchsorted(x, "right") - 1, mode="clip")
            moves = self.space.spline(self.loose)(x, derivative)
            values[~is_fixed(moves * widths[:, None] ** derivative)] = np.nan
        return values

    def content(self) -> dict[str, Any]:
        return self._asdict() | {"space": self.space._asdict()}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> "Spline":
        spline = cls(Space(**content["space"]), content["coefficients"], content["loose"])
        spline.space.spline(spline.coefficients)  # which checks their sizes
        return spline


class Noise(NamedTuple):
    """The uncertainty of a spline's coefficients, as quadratic forms in its basis."""

    covariance: Floats
    support: Floats  # over `doubt`, the degrees of freedom
    doubt: Floats
    plain: Floats  # the covariance, were the rows independent and of one variance

    def of(self, basis: Floats) -> tuple[Floats, Floats]:
        """The variances of these combinations, and their df."""
        variance, support, doubt, plain = (((basis @ form) * basis).sum(axis=1) for form in self)
        df = np.maximum(support / np.where(doubt > 0, doubt, np.nan), 1)
        # A row that alone decides the fit has no residual, and must borrow the others' variance.
        return np.maximum(variance, plain.clip(0) / df**2), df


class Path(NamedTuple):
    """The points of a grid that have an error."""

    x: Floats
    statistics: Floats
    df: Floats
    angles: Floats


class Estimated(NamedTuple):
    """A fitted spline with its errors."""

    spline: Spline
    noise: Noise

    def at(self, x: Floats, derivative: int) -> tuple[Floats, Floats, Floats]:
        """The values, their standard errors and their df."""
        basis = self.spline.space.spline()
        batches = np.array_split(x, len(x) * len(basis.c) // _BATCH + 1)
        variance, df = np.hstack([self.noise.of(basis(own, derivative)) for own in batches])
        return self.spline.at(x, derivative), np.sqrt(variance), df

    def path(self, derivative: int) -> Path:
        x = self.spline.space.grid()
        values, errors, df = self.at(x, derivative)
        known = np.isfinite(values + df) & (errors > 0)
        angles = angles_along(
            self.spline.space.spline()(x[known], derivative), self.noise.covariance
        )
        return Path(x[known], values[known] / errors[known], df[known], angles)

    def jump(self, knot: float, derivative: int) -> tuple[float, float, float]:
        """Its size, variance and df."""
        sides = np.array([np.nextafter(knot, -np.inf), knot])
        basis = self.spline.space.spline()(sides, derivative)
        variance, df = self.noise.of(np.diff(basis, axis=0))
        return (
            float(np.diff(self.spline.at(sides, derivative))[0]),
            float(variance[0]),
            float(df[0]),
        )

    def content(self) -> dict[str, Any]:
        return {"spline": self.spline.content(), **self.noise._asdict()}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> "Estimated":
        noise = Noise(*(content[name] for name in Noise._fields))
        return cls(Spline.from_content(content["spline"]), noise)
