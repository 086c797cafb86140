"""The least-squares line through all the rows of one state."""

import math
from typing import Any, Literal, Self, overload

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.checks import choice, probability
from blockband.core.lazy import cached_property
from blockband.core.uncertainty import Coefficients, LineErrors
from blockband.inputs.distances import distances
from blockband.inputs.kinds import Scalar, Values
from blockband.inputs.values import holds_many
from blockband.kernels.arrays import Array, Floats
from blockband.results.band import Band
from blockband.results.display import Display, abridged
from blockband.results.hypothesis import Interval
from blockband.results.notes import notes_on
from blockband.results.result import Content, Result
from blockband.results.storage.tables import require, table_content, table_from
from blockband.stats.bounds import around
from blockband.stats.distributions import t_limit, t_tail
from blockband.stats.line import errors_of_line
from blockband.stats.long_run import serial_line
from blockband.stats.serial import TOO_FEW_PERIODS
from blockband.stats.significance import ratio


class Regression(Result):
    """y = slope·x + intercept, with field names as in `scipy.stats.linregress`.

    What the rows cannot give is NaN: everything if x is constant; the errors, `pvalue`,
    `residual_std` and bands with two rows; `rvalue` and `pvalue` if y is constant. For times, the
    slope is per second and the intercept stands at the Unix epoch.
    """

    def __init__(
        self,
        table: Blocks,
        errors: LineErrors | None = None,
        notes: str = "",
        rank: int = 0,
        coefficients: Coefficients | None = None,
    ) -> None:
        """From one block and, unless that gives them, its errors. `rank` counts the controls."""
        self._table = table
        self._whole = table.whole()
        self._given = errors
        self._notes = notes
        self._rank = rank
        self._coefficients = coefficients

    def _content(self) -> Content:
        errors = self._given and self._given._asdict()
        table = table_content(self._table)
        content = {"table": table, "errors": errors, "notes": self._notes, "rank": self._rank}
        return content | {"coefficients": self._coefficients and self._coefficients._asdict()}

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        table = table_from(content["table"])
        require(len(table) == table.group_count == 1)
        errors = content["errors"] and LineErrors(**content["errors"])
        given = content.get("coefficients")
        return cls(
            table, errors, content["notes"], content["rank"], given and Coefficients(**given)
        )

    @cached_property
    def _errors(self) -> LineErrors:
        return self._given or errors_of_line(self._table, self._table.classical)

    @property
    def count(self) -> int:
        """The number of rows."""
        return self._whole.rows

    @property
    def dropped(self) -> int:
        """Rows left out for a missing value or a weight of 0."""
        return int(self._table.dropped[0])

    @cached_property
    def _size(self) -> float:
        return self._table.whole_size()

    @property
    def df(self) -> float:
        """The degrees of freedom of the slope's standard error; n − 2 for classical errors."""
        return self._errors.df

    @property
    def _residual_df(self) -> float:
        spare = self._size - 2 - self._rank
        return spare if self.count > 2 and spare > 0 else np.nan

    @cached_property
    def _step_slope(self) -> float:
        return ratio(self._whole.xy, self._whole.xx or np.nan)

    @property
    def slope(self) -> float:
        """y's change for one unit of x, or for one second."""
        return self._step_slope / self._table.axis.seconds

    @property
    def intercept(self) -> float:
        """The line's height where x is 0, and any controls and effects are at their means."""
        return float(self._at(self._from_mean(0.0)))

    @property
    def rvalue(self) -> float:
        """The correlation of x and y; with controls, the partial one."""
        scale = self._whole.xx**0.5 * self._whole.yy**0.5
        return max(min(self._whole.xy / scale, 1.0), -1.0) if scale else np.nan

    @cached_property
    def residual_std(self) -> float:
        """The scatter about the line, on n − 2 degrees of freedom, less one for each control."""
        if np.isnan(self._step_slope):
            return np.nan
        return float((max(self._whole.residual, 0) * self._size / self._residual_df) ** 0.5)

    @property
    def stderr(self) -> float:
        """The slope's standard error."""
        return self._errors.slope / self._table.axis.seconds

    @property
    def intercept_stderr(self) -> float:
        """The intercept's standard error."""
        return float(self._error_at(self._from_mean(0.0)))

    @property
    def statistic(self) -> float:
        """The slope's t statistic."""
        return ratio(self._step_slope, self._errors.slope)

    @property
    def pvalue(self) -> float:
        """Two-sided, against a slope of 0."""
        return float(2 * t_tail(abs(self.statistic), self.df))

    @property
    def coefficients(self) -> dict[str, Array] | None:
        """A table of the controls of `regress`: `term`, `estimate`, `stderr`, `df` and `pvalue`.

        A label's coefficient is against the first label. One that the rows do not fix is NaN.
        """
        if self._coefficients is None:
            return None
        terms, values, errors, df = self._coefficients
        pvalue = 2 * t_tail(np.abs(values) / np.where(errors > 0, errors, np.nan), df)
        columns = {"term": terms, "estimate": values, "stderr": errors, "df": df, "pvalue": pvalue}
        return {name: np.array(column) for name, column in columns.items()}

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """The interval for the slope.

        Args:
            confidence_level: Between 0 and 1.

        Returns:
            Its two ends.

        Examples:
            >>> low, high = bb.regress(x, y).confidence_interval()
            >>> low < 2 < high
            True
        """
        width = float(t_limit((1 - probability(confidence_level)) / 2, self.df)) * self.stderr
        return Interval(self.slope - width, self.slope + width)

    @overload
    def predict(self, x: Scalar) -> float: ...
    @overload
    def predict(self, x: Values) -> Floats: ...
    def predict(self, x: Scalar | Values) -> float | Floats:
        """The line's height.

        Args:
            x: One value, or many. A time without a zone is taken as UTC.

        Returns:
            A float, or an array of them.

        Examples:
            >>> bb.regress([1, 2, 3], [2, 4, 6]).predict([0, 10]).round(6) + 0
            array([ 0., 20.])
        """
        values: Floats = self._at(self._distances(x))
        return values if holds_many(x) else float(values[0])

    def band(
        self, x: Scalar | Values, kind: Literal["mean", "prediction"] = "mean", level: float = 0.95
    ) -> Band:
        """Bounds around the line.

        Args:
            x: Where to give them.
            kind: "mean" for the true line, or "prediction" for a new row.
            level: Between 0 and 1.

        Returns:
            The line and its bounds.

        Examples:
            >>> band = bb.regress(x, y).band([5], "prediction")
            >>> band.lower.round(), band.upper.round()
            (array([8.]), array([12.]))
        """
        apart = self._distances(x)
        error = self._error_at(apart)
        df = self.df
        if choice(kind, "kind", ("mean", "prediction")) == "prediction":
            error = np.hypot(error, self.residual_std)
            df = self._residual_df
        center = self._at(apart)
        width = t_limit((1 - probability(level)) / 2, df) * error
        return Band(np.atleast_1d(np.asarray(x)), center, *around(center, width), kind, level)

    def _from_mean(self, x: Any) -> Any:
        return (x - self._whole.x_mean) - self._whole.x_rest

    def _at(self, distance: Any) -> Any:
        return self._whole.y_mean + (self._whole.y_rest + self._step_slope * distance)

    def _error_at(self, distance: Any) -> Any:
        height, slope, correlation, _ = self._errors
        apart = height * math.sqrt(max(1 - correlation**2, 0))
        return np.hypot(height * correlation + distance * slope, apart)

    def _distances(self, x: Any) -> Floats:
        return distances(x, self._table.axis, self._whole.x_mean, self._whole.x_rest)

    def _terms(self) -> dict[str, Array]:
        """The table of `coefficients`, with x's first."""
        own = {"term": self._table.x_name, "estimate": self.slope, "stderr": self.stderr}
        own |= {"df": self.df, "pvalue": self.pvalue}
        others = self.coefficients
        return {name: np.array([v, *(others[name] if others else ())]) for name, v in own.items()}

    def _display(self) -> Display:
        caption = f"Regression of {self._table.y_name} on {self._table.x_name}, {self.count:,} rows"
        notes = self._notes or notes_on(self._table, self._cause())
        return Display(caption, self._terms(), notes)

    def _repr_html_(self) -> str:
        shown, per = self._display(), "the slope is per second; " * self._table.axis.timed
        figures = f"intercept {self._intercept_text()}; {self._strength_text()}"
        return shown._replace(notes=f"{per}{figures}; {shown.notes}").html()

    def __repr__(self) -> str:
        caption, _, notes = self._display()
        unit = " per second" * self._table.axis.timed
        terms = zip(*self._coefficients[:3], strict=True) if self._coefficients else ()
        controls = [
            f"{term:<10} {value:.6g} (standard error {error:.3g})"
            if value == value
            else f"{term:<10} NaN: collinear with x, the effects or other controls"
            for term, value, error in terms
        ]
        lines = [
            f"slope      {self.slope:.6g}{unit} (standard error {self.stderr:.3g})",
            f"intercept  {self._intercept_text()}",
            *abridged(controls, f"… `coefficients` has all {len(controls):,}"),
        ]
        return "\n  ".join([caption, *lines, self._strength_text(), notes])

    def _intercept_text(self) -> str:
        at = ", with the controls at their means" * bool(self._rank or self._coefficients)
        return f"{self.intercept:.6g} (standard error {self.intercept_stderr:.3g}){at}"

    def _strength_text(self) -> str:
        return (
            f"r = {self.rvalue:.4g}, p = {self.pvalue:.3g}, residual sd = {self.residual_std:.4g}"
        )

    def _cause(self) -> str:
        if not math.isnan(self._errors.slope):
            return ""
        return "too few rows" if self._whole.xx > 0 else "x is constant"


def line_through(blocks: Blocks, coefficients: Coefficients | None = None) -> Regression:
    """The line through all the rows of one group's table."""
    states = blocks.pooled()
    own = blocks.own_errors
    errors = own.line if own else None
    rank = 0
    if own and own.footing:
        states = states.with_line(*own.footing.line)
        rank = own.footing.rank
    cause = "too few clusters" if own and own.clusters == 1 else ""
    if blocks.serial:
        errors = serial_line(blocks)
        cause = TOO_FEW_PERIODS if math.isnan(errors.slope) and states.xx[0] > 0 else ""
        if coefficients and own and own.line:  # dependence is taken to raise all errors alike
            raised = coefficients.errors * ratio(errors.slope, own.line.slope)
            df = np.minimum(coefficients.df, errors.df)
            coefficients = coefficients._replace(errors=raised, df=df)
    names = blocks.x_name, blocks.y_name
    whole = Blocks(
        states.records, blocks.weighted, blocks.axis, *names, (0, 1), blocks.dropped, (0,)
    )
    whole.error_kind = blocks.error_kind
    return Regression(whole, errors, notes_on(blocks, cause) if errors else "", rank, coefficients)
