"""Summary: the blocks of one (x, y) pair."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Self, Unpack

import numpy as np

from blockband.core.blocks import SKETCH, Blocks
from blockband.core.lazy import cached_property
from blockband.core.options import lists_options
from blockband.kernels.arrays import Array, Floats
from blockband.plotting.options import PlotOptions
from blockband.results import columns
from blockband.results.band import Band, columns_of
from blockband.results.comparison import Comparison, compare_blocks
from blockband.results.display import Display
from blockband.results.hypothesis import FTest
from blockband.results.long_tables import numbered
from blockband.results.lookup import Lookup
from blockband.results.merging import merged
from blockband.results.notes import cause_of_nan, notes_on
from blockband.results.overview import flatness_test, linearity_test, overview_of, require_order
from blockband.results.regression import Regression, line_through
from blockband.results.result import Content, Result
from blockband.results.storage.tables import require, table_content, table_from
from blockband.results.tabular import Tabular, one_zone
from blockband.stats.bounds import BandKind, Slope, block_band, is_local, spread
from blockband.stats.scatter import automatic_kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Summary(Result, Lookup, Tabular):
    """The moments of each block, in order of x. Fields are arrays with one value per block.

    Variances have ddof = 1. Where x holds times, slopes and x's (co)variances use seconds.
    `len` gives the number of blocks.

    Summaries add up, with `+` or `sum`, to the summary of all their rows. They need the same edges,
    or blocks that join, as those of `every`, `like`, `within` and categories do. Split ties, exact
    quantiles, controls and clusters do not add up, and are refused.
    """

    def __init__(self, blocks: Blocks, label: Hashable = None) -> None:
        self._blocks, self._label = blocks, label

    def _content(self) -> Content:
        return table_content(self._blocks)

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        table = table_from(content)
        require(table.group_count == 1)
        return cls(table)

    def __len__(self) -> int:
        return len(self._blocks)

    @property
    def x_name(self) -> str:
        """The name of x's column."""
        return self._blocks.x_name

    @property
    def y_name(self) -> str:
        """The name of y's column."""
        return self._blocks.y_name

    @property
    def dropped(self) -> int:
        """Rows left out for a missing value or a weight of 0."""
        return int(self._blocks.dropped[0])

    @property
    def outside(self) -> int:
        """Rows beyond the edges or the `range`, or in a category that the baseline lacks."""
        return int(self._blocks.outside[0])

    @property
    def tz(self) -> str | None:
        """The zone of x. Times in the fields are in UTC."""
        return self._blocks.axis.tz

    @property
    def count(self) -> Array:
        """The number of rows."""
        return columns.count(self._blocks)

    @property
    def x_mean(self) -> Array:
        """The mean of x; for times, in microseconds or finer."""
        return self._blocks.x_means()

    @property
    def y_mean(self) -> Floats:
        """The mean of y, adjusted for any controls."""
        return columns.y_mean(self._blocks)

    @property
    def x_var(self) -> Floats:
        """The variance of x."""
        return columns.x_var(self._blocks)

    @property
    def y_var(self) -> Floats:
        """The variance of y."""
        return columns.y_var(self._blocks)

    @property
    def xy_cov(self) -> Floats:
        """The covariance of x and y."""
        return columns.xy_cov(self._blocks)

    @property
    def x_min(self) -> Array:
        """The least x. Integers become floats if some block is empty."""
        return self._blocks.x_minima()

    @property
    def x_max(self) -> Array:
        """The greatest x, in the type of `x_min`."""
        return self._blocks.x_maxima()

    @property
    def slope(self) -> Floats:
        """Each block's own least-squares slope; NaN where x is constant."""
        return columns.slope(self._blocks)

    @property
    def y_sem(self) -> Floats:
        """The standard error of `y_mean`, with any weights, controls, clusters and dependence."""
        return columns.y_sem(self._blocks)

    @property
    def edges(self) -> Array:
        """Those that were given, or each `x_min` (or the cut before it) and the last `x_max`."""
        return self._blocks.own_edges()

    @property
    def quantiles(self) -> Floats | None:
        """Blocks × `quantile_levels`, or None unless they were asked for."""
        found = self._blocks.figures.get("quantiles")
        return found.values.copy() if found else None

    @property
    def quantile_levels(self) -> Floats | None:
        """The levels of the `quantiles`, or None."""
        found = self._blocks.figures.get("quantiles")
        return np.array(found.settings) if found else None

    @property
    def quantiles_approximate(self) -> bool:
        """Whether the `quantiles` are an Accumulator's, and so merge, and are within 1%."""
        return SKETCH in self._blocks.figures

    @cached_property
    def fit(self) -> Regression:
        """The least-squares line through all the rows in the blocks, beside any controls."""
        require_order(self._blocks, "a fitted line")
        return line_through(self._blocks)

    def spread(self, slope: Slope = "local") -> Floats:
        """δ: the standard deviation of y once a line is taken out.

        Args:
            slope: "local" for each block's own line, or "global" for `fit`'s slope.

        Returns:
            One value for each block.

        Examples:
            >>> bb.summarize(x, y, 2).spread().round()
            array([1., 1.])
        """
        return spread(self._blocks, is_local(slope))

    def band(self, kind: BandKind = "spread", level: float = 0.95, slope: Slope = "local") -> Band:
        """Bounds around the line of blocks.

        Args:
            kind: "spread" and "quantile" say where rows lie, and "prediction" where a new one will
                fall. "mean" and "simultaneous" say how well one block's mean, or all of them at
                once, are known. "auto" is what `plot` draws.
            level: Between 0 and 1.
            slope: As for `spread`.

        Returns:
            The line and its bounds.

        Examples:
            >>> band = bb.summarize(x, y, 2).band("mean")
            >>> band.lower.round(), band.upper.round()
            (array([ 5., 15.]), array([ 5., 15.]))
        """
        return self._band(
            kind, level, slope, automatic_kind([self._blocks]) if kind == "auto" else ""
        )

    def _band(self, kind: str, level: float, slope: str, automatic: str) -> Band:
        bounds = block_band(self._blocks, kind, level, slope, automatic)
        kind = automatic if kind == "auto" else kind
        approximate = kind == "quantile" and self.quantiles_approximate
        x = columns.category_column(self._blocks).get("category", self.x_mean)
        return Band(x, *bounds, kind, float(level), self.tz, approximate)

    def test_linearity(self) -> FTest:
        """Test whether the block means lie on one straight line.

        Returns:
            The test. A small `pvalue` says that they do not.

        Examples:
            >>> bb.summarize(x, y + x**2).test_linearity().pvalue < 0.001
            True
        """
        return linearity_test(self._blocks)

    def test_flatness(self) -> FTest:
        """Test whether the block means are all equal, as those of good residuals are.

        Returns:
            The test. A small `pvalue` says that they are not.

        Examples:
            >>> bb.summarize(x, y - 2 * x).test_flatness().pvalue > 0.05
            True
        """
        return flatness_test(self._blocks)

    def overview(self) -> dict[str, float]:
        """The summary in a few figures.

        Returns:
            The counts `rows`, `blocks`, `dropped` and `outside`; `fit`'s `slope`, `stderr`,
            `intercept`, `rvalue`, `pvalue` and `residual_std`; `flatness_pvalue` and
            `linearity_pvalue`; and `spread_ratio`, the greatest δ over the least among fifths of
            the rows. What the rows cannot give is NaN.

        Examples:
            >>> round(bb.summarize(x, y).overview()["slope"], 1)
            2.0
        """
        return overview_of(self._blocks, self.fit if self.categories is None else None)

    def compare(self, other: "Summary", *, at_same_x: bool = True) -> Comparison:
        """This summary's means less those of another.

        Args:
            other: An independent summary on the same edges.
            at_same_x: Two means differ if their rows lie at different x within the block, even on
                one curve. So by default both are first moved to the same x.

        Returns:
            The differences, their intervals and one joint test.

        Examples:
            >>> first, second = (bb.summarize(x, y + lift, edges=[0, 5, 10]) for lift in (3, 0))
            >>> first.compare(second).difference.round(6)
            array([3., 3.])
        """
        if not isinstance(other, Summary):
            raise TypeError(f"compare needs another Summary, not {type(other).__name__}")
        return compare_blocks(self._blocks, other._blocks, at_same_x, (self._label, other._label))

    @lists_options
    def plot(
        self,
        ax: "Axes | None" = None,
        band: BandKind | Sequence[BandKind] | None = "auto",
        level: float | Sequence[float] = 0.95,
        **options: Unpack[PlotOptions],
    ) -> "Axes":
        """Draw the line of blocks and its bands.

        Args:
            ax: Where to draw; by default in a new pyplot figure.
            band: One kind of `band`, several, or None for only the line.
            level: One for all the bands, or one for each.
            **options: The `PlotOptions`.

        Returns:
            The Axes.

        Examples:
            >>> bb.summarize(x, y).plot(band=["spread", "mean"], color="teal").get_xlabel()
            'x'
        """
        from blockband.results.pictures import draw_summary

        return draw_summary(self, ax, band, level, options)

    def to_dict(self, band: BandKind | None = None, level: float = 0.95) -> dict[str, Array]:
        """One row for each block, ready for any dataframe constructor.

        Args:
            band: A kind of `band` whose bounds to add, as `lower` and `upper`.
            level: That band's.

        Returns:
            Any `category`, the per-block fields, `left`, `right`, `spread`, any quantiles as `q0.5`
            and so on, any bounds, and the `block`'s number.

        Examples:
            >>> bb.summarize(x, y, 2).to_dict()["count"]
            array([500, 500])
        """
        table = columns.table_of(self._blocks)
        if band is not None:
            table |= columns_of([self.band(band, level)])
        return numbered(table, [len(self)])

    def _zones(self) -> Mapping[str, str | None]:
        return one_zone({self.tz})

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        return Summary(merged(self._blocks, other._blocks))

    def __radd__(self, other: Literal[0]) -> "Summary":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def _caption(self) -> str:
        caption = f"{self.y_name} by {self.x_name}: {self.count.sum():,} rows in {len(self):,} "
        lost = {"dropped": self.dropped, "outside": self.outside}
        notes = "".join(f", {count:,} {fate}" for fate, count in lost.items() if count)
        zone = "; times in UTC" * bool(self.tz)
        within = f" within {name}" if (name := self._blocks.scheme.within) else ""
        return f"Summary of {caption}block{'s' * (len(self) != 1)}{within}{notes}{zone}"

    def _outline(self) -> dict[str, Array]:
        shown = {name: getattr(self, name) for name in ("count", "x_mean", "y_mean", "y_sem")}
        if categories := columns.category_column(self._blocks):
            del shown["x_mean"]
        return {"block": np.arange(len(self)), **categories, **shown, "spread": self.spread()}

    def _display(self) -> Display:
        notes = notes_on(self._blocks, cause_of_nan(self._blocks, self.y_sem))
        return Display(self._caption(), self._outline(), notes)
