"""The mergeable moments of blocks, and the figures that follow from them directly."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from blockband.arrays import Array, Floats
from blockband.inputs.axis import Axis
from blockband.kernels.numbers import fill_keys, values_of
from blockband.kernels.state import (
    FITS,
    STATE,
    WEIGHT_SUM,
    X_SPREAD,
    merge_states,
    overflow_in,
)


class Errors(NamedTuple):
    """The joint uncertainty of block means that controls or clusters make dependent."""

    covariance: Floats
    clusters: int = 0
    skew: Floats | None = None  # of each mean, from the clusters' totals
    off_line: Floats | None = None  # the covariance once the global line is taken out
    line: Floats | None = None  # the covariance of that line's height at the mean x, and its slope
    members: Array | None = None  # the clusters' codes, and the call that they belong to
    call: int = 0
    spans: Floats | None = None  # each block's effective clusters, where far fewer than all


class Blocks(NamedTuple):
    """All that a Summary holds. Pickles store it, so new fields go last and have defaults."""

    states: Array
    axis: Axis
    x_name: str = "x"
    y_name: str = "y"
    weighted: bool = False
    dropped: int = 0
    split: bool = False
    outside: int = 0
    edges: Array | None = None  # if they were given
    levels: Floats | None = None
    quantiles: Floats | None = None
    errors: Errors | None = None

    def field(self, name: str) -> Floats:
        """A field of the states, with NaN for empty blocks."""
        return np.where(self.states["count"] > 0, self.states[name].T, np.nan).T

    @property
    def size(self) -> Floats:
        """Each block's count or, with weights, its effective size (Σw)²/Σw²."""
        return 1 / self.field("squares")[:, 0] if self.weighted else self.field("count")

    @property
    def df(self) -> Floats:
        """size − 1, or NaN where a block has no second row to measure scatter with."""
        df = self.size - 1
        return np.where((self.states["count"] > 1) & (df > 0), df, np.nan)

    def unbiased(self, average: Floats) -> Floats:
        """A mean square, as a variance with ddof = 1."""
        return average * (self.size / self.df)

    @property
    def slope(self) -> Floats:
        """In the kernels' steps of x."""
        xx = self.states["xx"]
        return np.asarray(self.states["xy"] / np.where(xx > 0, xx, np.nan))

    def scatter(self, slope: float | None = None) -> Floats:
        """δ², about one given slope or each block's own."""
        states = self.states
        if slope is None:
            two_point_line = (states["count"] == 2) & (states["xx"] > 0)
            return self.unbiased(np.where(two_point_line, np.nan, states["residual"]))
        turn = np.nan_to_num(self.slope - slope)
        return self.unbiased(states["residual"] + states["xx"] * turn * turn)

    @property
    def mean_variance(self) -> Floats:
        """The square of each mean's standard error, were all rows independent."""
        return self.unbiased(np.maximum(self.states["squares"][:, 2], 0))

    @property
    def unexplained(self) -> Floats:
        """The share of y's variance that each block's own line leaves."""
        yy = self.states["yy"]
        return np.asarray(self.states["residual"] / np.where(yy > 0, yy, 1))

    @property
    def binary(self) -> bool:
        """Whether the means are plain proportions."""
        return not (self.weighted or self.errors or self.states["y_graded"].any())

    def pooled(self, starts: Array | None = None) -> "Blocks":
        """All the blocks as one, or each stretch from one of `starts` to the next as one."""
        parts = [self.states] if starts is None else np.split(self.states, starts[1:])
        states = np.zeros(len(parts), STATE)
        for i, part in enumerate(parts):
            merge_states(states[i : i + 1], part)
        return Blocks(states, self.axis, self.x_name, self.y_name, self.weighted, self.dropped)

    def relative(self, name: str) -> Floats:
        """Each block's mean of "x" or "y", less the first filled block's, to full precision."""
        origin, offset = self.field(f"{name}_origin"), self.states[f"{name}_offset"]
        first = np.argmax(self.states["count"] > 0)
        return np.asarray((origin - origin[first]) + (offset - offset[first]))

    def centred(self, name: str) -> Floats:
        """Likewise, less the mean of all the rows."""
        means, weights = self.relative(name), self.states["weight"]
        return np.asarray(means - np.nansum(means * (weights / weights.sum())))

    def common_axis(self, other: "Blocks") -> Axis:
        """The axis that can hold both. One without rows has no say in the time zone."""
        mine, theirs = self.axis, other.axis
        if mine == theirs:
            return mine
        if not self.states["count"].any():
            mine = mine._replace(tz=theirs.tz)
        elif not other.states["count"].any():
            theirs = theirs._replace(tz=mine.tz)
        return mine.joined(theirs)

    def on_axis(self, axis: Axis) -> Array:
        """A copy of the states, for x of a wider type or a finer unit."""
        states = self.states.copy()
        if axis.dtype == self.axis.dtype:
            return states
        for name in ("x_min", "x_max"):
            keys = np.empty(len(states), np.int64)
            values = axis.cast(values_of(states[name], self.axis.dtype))
            fill_keys(keys, values.view(axis.storage))
            states[name] = keys
        factor = round(self.axis.seconds / axis.seconds)
        for state in states:
            mean = (Fraction(state["x_origin"]) + Fraction(state["x_offset"])) * factor
            state["x_origin"], state["x_offset"] = float(mean), mean - Fraction(float(mean))
        states["xx"] *= float(factor) ** 2
        states["xy"] *= factor
        return states


def require_in_range(states: Array, x_name: str, y_name: str) -> None:
    if (fault := overflow_in(states)) != FITS:
        raise range_error(fault, x_name, y_name)


def range_error(fault: int, x_name: str, y_name: str) -> ValueError:
    if fault == WEIGHT_SUM:
        return ValueError("the sum of the weights does not fit float64; scale them down")
    return spread_error(x_name if fault == X_SPREAD else y_name)


def spread_error(name: str) -> ValueError:
    return ValueError(f"the square of {name}'s spread does not fit float64; rescale {name}")
