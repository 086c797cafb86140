"""MeanTest, FTest, ShapeTest and Interval: the outcomes of tests."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from blockband.core.checks import choice, probability
from blockband.results.display import Display, one_row
from blockband.results.result import Content, Result
from blockband.stats.distributions import t_limit, t_tail
from blockband.stats.significance import Estimate, FRatio

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
_RELATIONS = {"two-sided": "≠", "less": "<", "greater": ">"}


class _Ends(NamedTuple):
    low: float
    high: float


class Interval(Result, _Ends):
    """A confidence interval, as the named tuple (low, high)."""

    __slots__ = ()
    __hash__ = tuple.__hash__
    __repr__ = _Ends.__repr__

    def __ne__(self, other: object) -> bool:
        return not self == other

    def _content(self) -> Content:
        return self._asdict()


@dataclass(frozen=True, repr=False, eq=False)
class MeanTest(Result):
    """A t or z test. With no variance at all, `statistic` and `pvalue` are NaN.

    Attributes:
        method: The test's name.
        estimate: The mean, or the difference of two.
        stderr: Its standard error.
        null: The value that it is tested against.
        alternative: "two-sided", "less" or "greater".
        statistic: t or z.
        df: The degrees of freedom; inf for a z test.
        pvalue: The chance of a statistic as extreme, were the null true.
    """

    method: str
    estimate: float
    stderr: float
    null: float
    alternative: str
    statistic: float
    df: float
    pvalue: float

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """The interval for `estimate`.

        Args:
            confidence_level: Between 0 and 1.

        Returns:
            Its ends, one of which is infinite if the test is one-sided.

        Examples:
            >>> bb.ttest(y, alternative="greater").confidence_interval().high
            inf
        """
        tail = (1 - probability(confidence_level)) / (2 if self.alternative == "two-sided" else 1)
        width = float(t_limit(tail, self.df)) * self.stderr
        return Interval(
            -math.inf if self.alternative == "less" else self.estimate - width,
            math.inf if self.alternative == "greater" else self.estimate + width,
        )

    def _display(self) -> Display:
        figures = {name: getattr(self, name) for name in ("estimate", "stderr", "statistic", "df")}
        low, high = self.confidence_interval()
        figures |= {"pvalue": self.pvalue, "95% low": low, "95% high": high}
        return Display(repr(self).rsplit("\n", 2)[0], one_row(figures))

    def __repr__(self) -> str:
        low, high = self.confidence_interval()
        what = "mean" if self.method.startswith("One") else "difference"
        statistic = f"z = {self.statistic:.5g}"
        if self.df != math.inf:
            statistic = f"t = {self.statistic:.5g}, df = {self.df:.6g}"
        return (
            f"{self.method} of {what} {_RELATIONS[self.alternative]} {self.null:g}\n"
            f"  {statistic}, p = {self.pvalue:.4g}\n"
            f"  {what} {self.estimate:.6g}, 95% interval {low:.6g} to {high:.6g}"
        )


def mean_test(method: str, estimate: Estimate, null: float, side: str) -> MeanTest:
    stderr = math.sqrt(estimate.variance)
    df = estimate.df
    statistic = ((estimate.value - null) + estimate.rest) / stderr if stderr else math.nan
    if choice(side, "alternative", tuple(_RELATIONS)) == "two-sided":
        pvalue = 2 * t_tail(abs(statistic), df)
    else:
        pvalue = t_tail(statistic if side == "greater" else -statistic, df)
    value = estimate.value + estimate.rest
    return MeanTest(method, value, stderr, null, side, statistic, df, float(pvalue))


@dataclass(frozen=True, repr=False, eq=False)
class FTest(Result):
    """A test of several means at once.

    Attributes:
        method: What is tested.
        statistic: F.
        df: Its two degrees of freedom.
        pvalue: The chance of a statistic as large, were the null true. Where it is the best of
            several tries, this allows for that.
        notes: The kind of errors, any controls and clusters, and the cause of any NaN.
    """

    method: str
    statistic: float
    df: tuple[float, float]
    pvalue: float
    notes: str = ""

    def _display(self) -> Display:
        figures = {"F": self.statistic, "df": self.df[0], "error df": self.df[1]}
        return Display(self.method, one_row(figures | {"pvalue": self.pvalue}), self.notes)

    def __repr__(self) -> str:
        df = ", ".join(f"{df:.6g}" for df in self.df)
        figures = f"F({df}) = {self.statistic:.5g}, p = {self.pvalue:.4g}"
        return "\n  ".join(filter(None, (self.method, figures, self.notes)))


def f_test(method: str, found: FRatio, notes: str = "") -> FTest:
    tries = "the most significant of several poolings" * (found.tries > 1)
    notes = "; ".join(filter(None, (tries, notes, found.cause and f"NaN: {found.cause}")))
    return FTest(method, float(found.statistic), (found.df, found.error_df), found.pvalue, notes)


@dataclass(frozen=True, repr=False, eq=False)
class ShapeTest(Result):
    """A test that one of a curve's derivatives keeps its sign.

    Attributes:
        method: What is tested.
        statistic: The t statistic that speaks most against that; negative if any does.
        at: Its x.
        pvalue: The chance of one as extreme anywhere, were the derivative 0 throughout.
        notes: The kind of errors, any controls and clusters, and the cause of any NaN.
    """

    method: str
    statistic: float
    at: Any
    pvalue: float
    notes: str = ""

    def _display(self) -> Display:
        figures = {"t": self.statistic, "at": self.at, "pvalue": self.pvalue}
        return Display(self.method, one_row(figures), self.notes)

    def __repr__(self) -> str:
        at = f"{self.at:.6g}" if isinstance(self.at, float) else self.at
        figures = f"t = {self.statistic:.4g} at {at}, p = {self.pvalue:.4g}"
        return f"{self.method}\n  {figures}\n  {self.notes}"
