"""Curve: a least-squares spline, with bands and tests for the function that it estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, overload

import numpy as np

from blockband.core.axis import Axis, axis_of
from blockband.core.checks import choice, probability, small_number
from blockband.core.options import lists_options
from blockband.inputs.distances import as_x, distances
from blockband.inputs.kinds import Scalar, Values
from blockband.inputs.values import as_time
from blockband.kernels.arrays import Array, Floats
from blockband.plotting.options import PlotOptions
from blockband.results.band import Band
from blockband.results.display import Display, abridged
from blockband.results.hypothesis import MeanTest, ShapeTest, mean_test
from blockband.results.result import Content, Result
from blockband.stats.distributions import t_limit, t_tail
from blockband.stats.significance import Estimate
from blockband.stats.splines import Estimated, Spline
from blockband.stats.suprema import chance_anywhere, tail_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CurveBand = Literal["mean", "simultaneous"]


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Result):
    """A polynomial in each block, fitted by least squares.

    Bands, tests and jumps come from a second fit of one degree more, which corrects this one's
    bias. All is NaN beyond the range of x, and wherever x has too few values to fix it. For times,
    derivatives are per second.

    Attributes:
        x_name: The name of x's column.
        y_name: The name of y's column.
        tz: The zone of x. Times in the fields are in UTC.
        edges: The blocks' edges, which are the knots.
        count: Each block's rows.
        x_mean: Each block's mean x.
        y_mean: Each block's mean y, adjusted for any controls and effects.
        dropped: Rows left out for a missing value or a weight of 0.
        outside: Rows beyond the ends of given edges.
        notes: The kind of errors, any controls and clusters, and the cause of any NaN.
    """

    x_name: str
    y_name: str
    tz: str | None
    edges: Array
    count: Array
    x_mean: Array
    y_mean: Floats
    dropped: int
    outside: int
    notes: str
    _x_type: str
    _origin: float  # that the splines measure x from
    _spline: Spline
    _corrected: Estimated
    _dots: Sequence[Array]  # the means of x and y that a plot shows, in blocks that may be finer
    _y_range: Sequence[float]  # infinite, if y is adjusted

    def _content(self) -> Content:
        content = {field.name.lstrip("_"): getattr(self, field.name) for field in fields(self)}
        return content | {"spline": self._spline.content(), "corrected": self._corrected.content()}

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        content = content | {
            "spline": Spline.from_content(content["spline"]),
            "corrected": Estimated.from_content(content["corrected"]),
        }
        return cls(*(content[field.name.lstrip("_")] for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.count)

    @property
    def degree(self) -> int:
        """That of each block's polynomial."""
        return self._spline.space.degree

    @property
    def smooth(self) -> int:
        """How many derivatives, from the 0th, are continuous except at cuts."""
        return self._spline.space.smooth

    @property
    def cuts(self) -> Array:
        """The cuts that have rows on both sides."""
        return self.edges[self._spline.space.cuts]

    @overload
    def predict(self, x: Scalar, derivative: int = 0) -> float: ...
    @overload
    def predict(self, x: Values, derivative: int = 0) -> Floats: ...
    def predict(self, x: Scalar | Values, derivative: int = 0) -> float | Floats:
        """The curve's height, or a derivative.

        Args:
            x: One value, or many. A time without a zone is taken as UTC.
            derivative: From 0 to the degree.

        Returns:
            A float, or an array of them.

        Examples:
            >>> bb.curve(x, x**2).predict([1, 3], derivative=1).round(6)
            array([2., 6.])
        """
        unit = self._unit(derivative)
        values = self._spline.at(self._steps(x), derivative)
        values *= unit
        return values if np.ndim(x) else float(values[0])  # type: ignore[arg-type]

    def band(
        self,
        x: Scalar | Values | None = None,
        kind: CurveBand = "mean",
        level: float = 0.95,
        derivative: int = 0,
    ) -> Band:
        """Bounds for the true function, or for a derivative of it.

        Args:
            x: Where to give them; by default at evenly spaced points in each block.
            kind: "mean" holds at each x alone, and "simultaneous" over the whole range at once.
            level: Between 0 and 1.
            derivative: From 0 to the degree.

        Returns:
            The bounds, whose `center` is the bias-corrected fit.

        Examples:
            >>> band = bb.curve(x, y).band([5], "simultaneous")
            >>> band.lower.round(), band.upper.round()
            (array([10.]), array([10.]))
        """
        unit, tail = self._unit(derivative), (1 - probability(level)) / 2
        if choice(kind, "kind", ("mean", "simultaneous")) == "simultaneous":
            tail = tail_for(tail, self._corrected.path(derivative).angles)
        steps = self._spline.space.grid() if x is None else self._steps(x)
        center, error, df = self._corrected.at(steps, derivative)
        width = t_limit(tail, df) * error
        where = self._as_x(steps) if x is None else np.atleast_1d(np.asarray(x))
        bounds = unit * center, unit * (center - width), unit * (center + width)
        return Band(where, *bounds, kind, float(level))

    def test_monotone(self, increasing: bool = True) -> ShapeTest:
        """Test whether the function never falls, or never rises. Steps at knots do not count.

        Args:
            increasing: Which of the two.

        Returns:
            The test. A small `pvalue` rejects the shape.

        Examples:
            >>> bb.curve(x, y).test_monotone(increasing=False).pvalue < 0.001
            True
        """
        return self._test("never falls" if increasing else "never rises", 1, increasing)

    def test_convex(self, concave: bool = False) -> ShapeTest:
        """Test whether the function is convex. Steps and kinks at knots do not count.

        Args:
            concave: Test that it is concave instead.

        Returns:
            The test. A small `pvalue` rejects the shape.

        Examples:
            >>> bb.curve(x, y - x**2).test_convex().pvalue < 0.001
            True
        """
        if not self.degree:
            raise ValueError("a test of convexity needs a degree of 1 or more")
        return self._test("is concave" if concave else "is convex", 2, not concave)

    def _test(self, shape: str, derivative: int, positive: bool) -> ShapeTest:
        method = f"Test that the curve {shape}"
        path = self._corrected.path(derivative)
        if not len(path.x):
            notes = f"{self.notes}; NaN: the rows show no error for this derivative"
            return ShapeTest(method, math.nan, math.nan, math.nan, notes)
        statistics = path.statistics * (1 if positive else -1)
        tails = t_tail(-statistics, path.df)
        worst = np.lexsort((statistics, tails))[:1]
        pvalue = min(chance_anywhere(float(tails[worst][0]), path.angles), 1.0)
        at = self._as_x(path.x[worst])[0]
        at = at if self._axis.timed else float(at)
        return ShapeTest(method, float(statistics[worst][0]), at, pvalue, self.notes)

    def jump(self, at: Scalar, derivative: int = 0) -> MeanTest:
        """The function just right of a cut, less that just left of it, corrected for bias.

        Args:
            at: One of the cuts.
            derivative: 1 gives the change of slope.

        Returns:
            The jump as `estimate`, with its test against 0 and its `confidence_interval`.

        Examples:
            >>> round(bb.curve(x, y + 9 * (x >= 5), cuts=[5]).jump(5).estimate)
            9
        """
        space, unit = self._spline.space, self._unit(derivative)
        cuts = space.knots[space.cuts]
        (step,) = self._steps(as_time(at) if isinstance(at, str) else at)
        misses = np.abs(cuts - step)
        # A cut is rounded as a narrow float x was, and so is a time in another unit.
        if not (misses <= (1e-7 * abs(step) if self._axis.dtype.kind == "f" else 1e-3)).any():
            known = ", ".join(map(str, self.cuts)) or "none; give cuts="
            raise ValueError(f"{at} is not a cut with rows on both sides; those are: {known}")
        value, variance, df = self._corrected.jump(cuts[misses.argmin()], derivative)
        estimate = Estimate(unit * value, 0.0, unit * unit * variance, df)
        return mean_test(
            f"Bias-corrected test, at {self.x_name} = {at},", estimate, 0.0, "two-sided"
        )

    @lists_options
    def plot(
        self,
        ax: "Axes | None" = None,
        band: CurveBand | Sequence[CurveBand] | None = "simultaneous",
        level: float | Sequence[float] = 0.95,
        derivative: int = 0,
        **options: Unpack[PlotOptions],
    ) -> "Axes":
        """Draw the curve and its bands over the block means.

        Args:
            ax: Where to draw; by default in a new pyplot figure.
            band: One kind of `band`, several, or None.
            level: One for all the bands, or one for each.
            derivative: Draw that instead, without the means.
            **options: The `PlotOptions`.

        Returns:
            The Axes.

        Examples:
            >>> bb.curve(x, y).plot(derivative=1).get_ylabel()
            'slope of y'
        """
        from blockband.results.pictures import draw_curves

        drawn: Any = draw_curves(self, (), ax, (band, level, derivative), options)
        return drawn  # type: ignore[no-any-return]

    def to_dict(
        self, band: CurveBand | None = None, level: float = 0.95, derivative: int = 0
    ) -> dict[str, Array]:
        """The curve at evenly spaced points in each block, ready for any dataframe constructor.

        Args:
            band: A kind of `band`, whose `lower` and `upper` are then added.
            level: Between 0 and 1.
            derivative: From 0 to the degree.

        Returns:
            The columns `x` and `curve`, and any bounds.

        Examples:
            >>> list(bb.curve(x, y).to_dict("mean"))
            ['x', 'curve', 'lower', 'upper']
        """
        x, curve, _ = self._outline(derivative)
        bounds = band and self.band(None, band, level, derivative)
        more = {"lower": bounds.lower, "upper": bounds.upper} if bounds else {}
        return {"x": x, "curve": curve, **more}

    def _outline(self, derivative: int) -> tuple[Array, Floats, list[int]]:
        """Points along the curve, and the places before which it breaks."""
        space = self._spline.space
        steps = space.grid()
        values = self._unit(derivative) * self._spline.at(steps, derivative)
        breaks = space.knots[space.cuts if derivative < space.smooth else slice(1, -1)]
        return self._as_x(steps), values, steps.searchsorted(breaks).tolist()

    @property
    def _axis(self) -> Axis:
        return axis_of(np.dtype(self._x_type), self.tz)

    def _unit(self, derivative: int) -> float:
        return float(self._axis.seconds ** -small_number(derivative, "derivative", self.degree))

    def _steps(self, x: Any) -> Floats:
        return distances(x, self._axis, self._origin)

    def _as_x(self, steps: Floats) -> Array:
        return as_x(steps, self._axis, self._origin)

    def _display(self) -> Display:
        lost = {"dropped": self.dropped, "outside": self.outside}
        fates = "".join(f", {count:,} {fate}" for fate, count in lost.items() if count)
        cuts = f", cut at {', '.join(abridged(list(map(str, self.cuts))))}" * bool(len(self.cuts))
        caption = (
            f"Curve of {self.y_name} by {self.x_name}: {self.count.sum():,} rows in "
            f"{len(self):,} block{'s' * (len(self) != 1)}{fates}\n"
            f"  degree {self.degree}, smooth {self.smooth}{cuts}"
        )
        table = {name: getattr(self, name) for name in ("count", "x_mean", "y_mean")}
        return Display(caption, table | {"curve": self.predict(self.x_mean)}, self.notes)

    def __repr__(self) -> str:
        return f"{self._display().caption}\n  {self.notes}"
