"""Comparison: the difference between two independent summaries on the same edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from blockband.arrays import Array, Floats
from blockband.inputs.options import choice, probability
from blockband.moments import Blocks, Errors
from blockband.stats.bands import Band, mean_bounds
from blockband.stats.hypothesis import FTest, welch_df
from blockband.stats.means import Means, block_means, line_heights
from blockband.stats.shape import joint_test, least_variance
from blockband.text import format_table, html_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind: TypeAlias = Literal["mean", "simultaneous"]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Each block's difference of means, and one test that all the differences are 0.

    A block takes part only if it has a standard error in both summaries.
    """

    x_mean: Array
    x_name: str
    y_name: str
    tz: str | None
    _means: Means
    _context: dict[str, Array] | None = None  # more columns for the table

    @property
    def difference(self) -> Floats:
        return self._means.value.copy()

    @property
    def sem(self) -> Floats:
        return np.sqrt(self._means.variance)

    @cached_property
    def test(self) -> FTest:
        means = self._means.among(np.isfinite(self._means.variance))
        return joint_test(
            "Test that all the differences are 0", means, np.empty((len(means.value), 0))
        )

    @property
    def statistic(self) -> float:
        return self.test.statistic

    @property
    def df(self) -> tuple[float, float]:
        return self.test.df

    @property
    def pvalue(self) -> float:
        return self.test.pvalue

    def band(self, kind: Kind = "mean", level: float = 0.95) -> Band:
        """Intervals for each difference alone ("mean"), or for all at once."""
        choice(kind, "the band", ("mean", "simultaneous"))
        bounds = mean_bounds(self._means, kind, probability(level))
        return Band(self.x_mean.copy(), self.difference, *bounds, kind, level)

    def usual_bands(self, level: float = 0.95) -> list[Kind]:
        """Both kinds, unless y is too skewed for the simultaneous one."""
        try:
            self.band("simultaneous", level)
        except ValueError:
            return ["mean"]
        return ["simultaneous", "mean"]

    def plot(
        self,
        ax: "Axes | None" = None,
        band: Kind | Sequence[Kind] | Literal["usual"] | None = "usual",
        level: float | Sequence[float] = 0.95,
        **style: Any,
    ) -> "Axes":
        """Draw the differences and their bands against a line at 0."""
        from blockband.plotting import draw_comparison

        if isinstance(band, str) and band == "usual":
            band = self.usual_bands(level) if isinstance(level, float) else ("simultaneous", "mean")
        return draw_comparison(self, ax, band, level, **style)

    def to_dict(self) -> dict[str, Array]:
        """One row per block, with the pointwise 95% interval."""
        band = self.band()
        figures = {"difference": band.center, "sem": self.sem}
        table = {"x_mean": band.x, **figures, "lower": band.lower, "upper": band.upper}
        return table | {name: values.copy() for name, values in (self._context or {}).items()}

    def __repr__(self) -> str:
        return f"{self.test!r}\n{format_table(self.to_dict())}"

    def _repr_html_(self) -> str:
        return html_table(repr(self.test), self.to_dict())


def compare_blocks(
    first: Blocks, second: Blocks, both: Blocks, x: Array, at_same_x: bool
) -> Comparison:
    """`both` is the two merged, and x its means."""
    _require_no_shared_cluster(first.errors, second.errors)
    first, second = (part._replace(states=part.on_axis(both.axis)) for part in (first, second))
    a, b = (_means_of(blocks, both if at_same_x else None) for blocks in (first, second))
    variance = a.variance + b.variance
    if not np.isfinite(variance).any():
        raise ValueError("no block has two or more rows in both summaries")
    value = (a.value - b.value) + (first.states["y_offset"] - second.states["y_offset"])
    scale = np.where(variance > 0, variance, np.inf)
    skew = a.skew * (a.variance / scale) ** 1.5 - b.skew * (b.variance / scale) ** 1.5
    df = welch_df(a.variance, a.df, b.variance, b.df)
    covariance = a.matrix() + b.matrix() if first.errors or second.errors else None
    clusters = int(np.nanmedian(df)) + 1 if a.clusters or b.clusters else 0
    means = Means(value, variance, df, np.nan_to_num(skew), covariance, clusters)
    context = {
        "x_difference": _x_gap(first, second) * both.axis.seconds,
        "count": first.states["count"].copy(),
        "other_count": second.states["count"].copy(),
    }
    return Comparison(x, first.x_name, first.y_name, both.axis.tz, means, context)


def _require_no_shared_cluster(a: Errors | None, b: Errors | None) -> None:
    """Only groups of one call can be checked: elsewhere, equal labels need not mean one cluster."""
    if not (a and b and a.call == b.call and a.members is not None and b.members is not None):
        return
    if shared := len(np.intersect1d(a.members, b.members)):
        raise ValueError(f"compare needs independent groups, but these share {shared} clusters")


def _x_gap(blocks: Blocks, other: Blocks) -> Floats:
    origins = blocks.field("x_origin") - other.field("x_origin")
    return np.asarray(origins + (blocks.states["x_offset"] - other.states["x_offset"]))


def _means_of(blocks: Blocks, at: Blocks | None) -> Means:
    """The block means or, given `at`, the heights of the blocks' own lines at its mean x."""
    means = block_means(blocks) if at is None else line_heights(blocks, _x_gap(at, blocks))
    return means._replace(variance=least_variance(blocks, means.variance))
