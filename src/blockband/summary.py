"""Summary: the blocks of one (x, y) pair."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from blockband.arrays import Array, Floats
from blockband.comparison import Comparison, compare_blocks
from blockband.kernels.state import merge_states
from blockband.moments import Blocks, require_in_range
from blockband.stats.bands import Band, BandKind, Slope, block_band, is_local, spread
from blockband.stats.hypothesis import FTest
from blockband.stats.regression import Regression
from blockband.stats.shape import flatness, linearity, spread_ratio
from blockband.text import format_table, html_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIELDS = (
    *("count", "x_mean", "y_mean", "x_var", "y_var"),
    *("xy_cov", "x_min", "x_max", "slope", "y_sem"),
)
_FIT_FIGURES = ("slope", "stderr", "intercept", "rvalue", "pvalue", "residual_std")


class Summary:
    """The moments of each block, in order of x. Fields are arrays with one value per block.

    Variances have ddof = 1. Where x holds times, slopes and x's (co)variances use seconds.
    """

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks

    def __reduce__(self) -> tuple[Any, ...]:
        return Summary, (self._blocks,)

    def __len__(self) -> int:
        return len(self._blocks.states)

    @property
    def x_name(self) -> str:
        return self._blocks.x_name

    @property
    def y_name(self) -> str:
        return self._blocks.y_name

    @property
    def dropped(self) -> int:
        """Rows left out for a missing value or a weight of 0."""
        return self._blocks.dropped

    @property
    def outside(self) -> int:
        """Rows beyond the ends of given edges."""
        return self._blocks.outside

    @property
    def tz(self) -> str | None:
        """The zone of x. Times in the fields are in UTC."""
        return self._blocks.axis.tz

    @property
    def count(self) -> Array:
        return self._blocks.states["count"].copy()

    @property
    def x_mean(self) -> Array:
        states = self._blocks.states
        return self._blocks.axis.means(states["x_origin"], states["x_offset"], self.count == 0)

    @property
    def y_mean(self) -> Floats:
        return self._blocks.field("y_origin")

    @property
    def x_var(self) -> Floats:
        return self._blocks.unbiased(self._blocks.states["xx"]) * self._blocks.axis.seconds**2

    @property
    def y_var(self) -> Floats:
        return self._blocks.unbiased(self._blocks.states["yy"])

    @property
    def xy_cov(self) -> Floats:
        return self._blocks.unbiased(self._blocks.states["xy"]) * self._blocks.axis.seconds

    @property
    def x_min(self) -> Array:
        return self._blocks.axis.extremes(self._blocks.states["x_min"], self.count == 0)

    @property
    def x_max(self) -> Array:
        return self._blocks.axis.extremes(self._blocks.states["x_max"], self.count == 0)

    @property
    def slope(self) -> Floats:
        """Each block's own least-squares slope; NaN where x is constant."""
        return self._blocks.slope / self._blocks.axis.seconds

    @property
    def y_sem(self) -> Floats:
        """The standard error of `y_mean`, allowing for any weights, controls and clusters."""
        errors = self._blocks.errors
        return np.sqrt(np.diag(errors.covariance).clip(0) if errors else self._blocks.mean_variance)

    @property
    def edges(self) -> Array:
        """The edges that were given, or each block's `x_min` and then the last `x_max`."""
        given = self._blocks.edges
        return np.append(self.x_min, self.x_max[-1:]) if given is None else given.copy()

    @property
    def quantiles(self) -> Floats | None:
        """Blocks × `quantile_levels`, if they were asked for."""
        return None if self._blocks.quantiles is None else self._blocks.quantiles.copy()

    @property
    def quantile_levels(self) -> Floats | None:
        return None if self._blocks.levels is None else self._blocks.levels.copy()

    @cached_property
    def fit(self) -> Regression:
        """The least-squares line through all the rows in the blocks."""
        return Regression(self._blocks.pooled()._replace(errors=self._blocks.errors))

    def spread(self, slope: Slope = "local") -> Floats:
        """δ: the standard deviation of y about the block's own line, or about `fit`'s slope."""
        return spread(self._blocks, is_local(slope))

    def band(self, kind: BandKind = "spread", level: float = 0.95, slope: Slope = "local") -> Band:
        """Bounds around the line of blocks.

        "spread" and "quantile" say where rows lie, "prediction" where a new one will fall, and
        "mean" and "simultaneous" how well one block's mean, or all of them at once, are known.
        """
        return block_band(self._blocks, self.x_mean, kind, level, slope)

    def test_linearity(self) -> FTest:
        """Test whether the block means lie on one straight line."""
        return linearity(self._blocks)

    def test_flatness(self) -> FTest:
        """Test whether the block means are all equal, as those of good residuals are."""
        return flatness(self._blocks)

    def overview(self) -> dict[str, float]:
        """The summary in a few figures. Those that its rows cannot give are NaN."""
        return {
            "rows": self.fit.count,
            "blocks": len(self),
            "dropped": self.dropped,
            "outside": self.outside,
            **{name: getattr(self.fit, name) for name in _FIT_FIGURES},
            "flatness_pvalue": _pvalue(self.test_flatness),
            "linearity_pvalue": _pvalue(self.test_linearity),
            "spread_ratio": spread_ratio(self._blocks),
        }

    def compare(self, other: "Summary", *, at_same_x: bool = False) -> Comparison:
        """This summary's means less those of an independent one on the same edges.

        Two means differ if their rows lie at different x within the block, even on one curve.
        `at_same_x` first moves each along its block's own line to their joint mean x.
        """
        if not isinstance(other, Summary):
            raise TypeError(f"compare needs another Summary, not {type(other).__name__}")
        self._require_same_edges(other, "compare")
        both = Summary(self._merged(other))
        return compare_blocks(self._blocks, other._blocks, both._blocks, both.x_mean, at_same_x)

    def plot(
        self,
        ax: "Axes | None" = None,
        band: BandKind | Sequence[BandKind] | None = "spread",
        level: float | Sequence[float] = 0.95,
        **style: Any,
    ) -> "Axes":
        """Draw the line of blocks and one or more bands; see `blockband.plotting.Look`."""
        from blockband.plotting import draw_summary

        return draw_summary(self, ax, band, level, **style)

    def to_dict(self) -> dict[str, Array]:
        """One row per block, ready for any dataframe constructor."""
        edges = self.edges
        return self._table(edges[:-1], edges[1:])

    def _table(self, left: Array, right: Array) -> dict[str, Array]:
        table = {name: getattr(self, name) for name in FIELDS}
        table |= {"left": left, "right": right, "spread": self.spread()}
        if self._blocks.levels is not None and (quantiles := self.quantiles) is not None:
            table |= {f"q{q:.15g}": quantiles[:, j] for j, q in enumerate(self._blocks.levels)}
        return table

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        for blocks in (self._blocks, other._blocks):
            if blocks.split or blocks.levels is not None or blocks.errors:
                what = "controls or clusters" if blocks.errors else "quantiles"
                what = 'ties="split"' if blocks.split else what
                raise ValueError(f"summaries with {what} cannot be merged; use summarize_chunks")
        self._require_same_edges(other, "merge")
        merged = self._merged(other)
        require_in_range(merged.states, self.x_name, self.y_name)
        return Summary(merged)

    def __radd__(self, other: Literal[0]) -> "Summary":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def _require_same_edges(self, other: "Summary", verb: str) -> None:
        self._blocks.common_axis(other._blocks)
        mine, theirs = self.edges, other.edges
        open_ends = (mine != mine) & (theirs != theirs) if len(mine) == len(theirs) else None
        if open_ends is None or not ((mine == theirs) | open_ends).all():
            raise ValueError(
                f"cannot {verb} summaries whose edges differ; give both the same edges="
            )

    def _merged(self, other: "Summary") -> Blocks:
        mine, theirs = self._blocks, other._blocks
        axis = mine.common_axis(theirs)
        states = mine.on_axis(axis)
        merge_states(states, theirs.on_axis(axis))
        return Blocks(
            states,
            axis,
            mine.x_name,
            mine.y_name,
            weighted=mine.weighted or theirs.weighted,
            dropped=mine.dropped + theirs.dropped,
            outside=mine.outside + theirs.outside,
            edges=self.edges,
        )

    def _caption(self) -> str:
        caption = f"{self.y_name} by {self.x_name}: {self.count.sum():,} rows in {len(self):,} "
        lost = {"dropped": self.dropped, "outside": self.outside}
        notes = "".join(f", {count:,} {fate}" for fate, count in lost.items() if count)
        zone = "; times in UTC" * bool(self.tz)
        return f"Summary of {caption}block{'s' * (len(self) != 1)}{notes}{zone}"

    def _outline(self) -> dict[str, Array]:
        shown = {name: getattr(self, name) for name in ("count", "x_mean", "y_mean", "y_sem")}
        return {"block": np.arange(len(self)), **shown, "spread": self.spread()}

    def __repr__(self) -> str:
        return f"{self._caption()}\n{format_table(self._outline())}"

    def _repr_html_(self) -> str:
        return html_table(self._caption(), self._outline())


def _pvalue(test: Callable[[], FTest]) -> float:
    try:
        return test().pvalue
    except ValueError:  # too few blocks or clusters
        return np.nan
