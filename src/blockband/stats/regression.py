"""The least-squares line through all the rows of one state."""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np

from blockband.arrays import Floats
from blockband.inputs.options import choice, probability
from blockband.inputs.values import as_column
from blockband.moments import Blocks
from blockband.stats.bands import Band, around
from blockband.stats.distributions import t_limit, t_tail
from blockband.stats.hypothesis import Interval, ratio


class Regression:
    """y = slope·x + intercept, with field names as in `scipy.stats.linregress`.

    What the rows cannot give is NaN: everything if x is constant, the errors and `pvalue` with
    two rows, `rvalue` and `pvalue` if y is constant. For times, the slope is per second and the
    intercept stands at the Unix epoch.
    """

    def __init__(self, whole: Blocks) -> None:
        self._whole = whole

    def __reduce__(self) -> tuple[Any, ...]:
        return Regression, (self._whole,)

    def _moment(self, name: str) -> float:
        return float(self._whole.states[name][0])

    @property
    def count(self) -> int:
        return int(self._whole.states["count"][0])

    @property
    def dropped(self) -> int:
        return self._whole.dropped

    @cached_property
    def _size(self) -> float:
        return float(self._whole.size[0]) if self._whole.weighted else float(self.count or np.nan)

    @property
    def df(self) -> float:
        """n − 2, where n is the effective size if there are weights; or clusters − 1."""
        errors = self._whole.errors
        return errors.clusters - 1 if errors and errors.clusters else self._residual_df

    @property
    def _residual_df(self) -> float:
        return self._size - 2 if self.count > 2 and self._size > 2 else np.nan

    @cached_property
    def _step_slope(self) -> float:
        return ratio(self._moment("xy"), self._moment("xx") or np.nan)

    @property
    def slope(self) -> float:
        return self._step_slope / self._whole.axis.seconds

    @property
    def intercept(self) -> float:
        return float(self._at(self._from_mean(0.0)))

    @property
    def rvalue(self) -> float:
        scale = self._moment("xx") ** 0.5 * self._moment("yy") ** 0.5
        return max(min(self._moment("xy") / scale, 1.0), -1.0) if scale else np.nan

    @cached_property
    def residual_std(self) -> float:
        """The scatter about the line, on n − 2 degrees of freedom."""
        if np.isnan(self._step_slope):
            return np.nan
        return float((self._moment("residual") * self._size / self._residual_df) ** 0.5)

    @cached_property
    def _variances(self) -> tuple[float, float, float]:
        """Of the line's height at the mean x, of the two together, and of its slope."""
        errors = self._whole.errors
        if errors and errors.line is not None:
            return float(errors.line[0, 0]), float(errors.line[0, 1]), float(errors.line[1, 1])
        height = self.residual_std**2 / self._size
        return height, 0.0, ratio(height, self._moment("xx"))

    @property
    def _step_stderr(self) -> float:
        return math.sqrt(self._variances[2])

    @property
    def stderr(self) -> float:
        return self._step_stderr / self._whole.axis.seconds

    @property
    def intercept_stderr(self) -> float:
        return float(self._error_at(self._from_mean(0.0)))

    @property
    def statistic(self) -> float:
        """The slope's t statistic."""
        return ratio(self._step_slope, self._step_stderr)

    @property
    def pvalue(self) -> float:
        """Two-sided, against a slope of 0."""
        return float(2 * t_tail(abs(self.statistic), self.df))

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """For the slope."""
        width = float(t_limit((1 - probability(confidence_level)) / 2, self.df)) * self.stderr
        return Interval(self.slope - width, self.slope + width)

    def predict(self, x: Any) -> Any:
        """The line at one x or at many."""
        values = self._at(self._distances(x))
        return values if np.ndim(x) else float(values[0])

    def band(
        self, x: Any, kind: Literal["mean", "prediction"] = "mean", level: float = 0.95
    ) -> Band:
        """Where the true line, or a new row, lies at each x."""
        distances = self._distances(x)
        error = self._error_at(distances)
        if choice(kind, "kind", ("mean", "prediction")) == "prediction":
            error = np.hypot(error, self.residual_std)
        center, width = self._at(distances), t_limit((1 - probability(level)) / 2, self.df) * error
        return Band(np.atleast_1d(x), center, *around(center, width), kind, level)

    def _from_mean(self, x: Any) -> Any:
        return (x - self._moment("x_origin")) - self._moment("x_offset")

    def _at(self, distance: Any) -> Any:
        return self._moment("y_origin") + (self._moment("y_offset") + self._step_slope * distance)

    def _error_at(self, distance: Any) -> Any:
        height, both, slope = self._variances
        return np.sqrt(np.maximum(height + distance * (2 * both + distance * slope), 0))

    def _distances(self, x: Any) -> Floats:
        """How far each x lies from the mean, in the kernels' steps and without rounding it."""
        column, axis = as_column(x if np.ndim(x) else [x], "x", times=True), self._whole.axis
        if column.axis.timed or axis.timed:
            axis.joined(column.axis._replace(tz=column.tz or axis.tz))  # no zone means UTC
        values, steps = column.exact(), column.axis.seconds / axis.seconds
        if values.dtype.kind == "f":
            return np.asarray(self._from_mean(values))
        # In Python's integers: exact, whatever the unit.
        origin, steps = int(self._moment("x_origin")), round(steps) if steps >= 1 else steps
        if steps == 1 and np.abs(values.astype(float) - origin).max(initial=0) < 2**62:
            apart = (values - np.array(origin % 2**64, np.uint64).view(values.dtype)).view(np.int64)
        else:
            apart = values.astype(object) * steps - origin
        rest = (self._moment("x_origin") - origin) + self._moment("x_offset")
        return np.where(column.missing(), np.nan, apart.astype(float) - rest)

    def __repr__(self) -> str:
        names, unit = self._whole, " per second" * self._whole.axis.timed
        return (
            f"Regression of {names.y_name} on {names.x_name}, {self.count:,} rows\n"
            f"  slope      {self.slope:.6g}{unit} (standard error {self.stderr:.3g})\n"
            f"  intercept  {self.intercept:.6g} (standard error {self.intercept_stderr:.3g})\n"
            f"  r = {self.rvalue:.4g}, p = {self.pvalue:.3g}, "
            f"residual sd = {self.residual_std:.4g}"
        )
