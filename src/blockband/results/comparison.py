"""Comparison: the difference between two independent summaries on the same edges."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, Unpack

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.checks import choice, probability
from blockband.core.labels import label_text
from blockband.core.lazy import cached_property
from blockband.core.options import lists_options
from blockband.kernels.arrays import Array, Floats
from blockband.plotting.options import PlotOptions
from blockband.results.band import Band
from blockband.results.columns import category_column, unit_of_x
from blockband.results.display import Display
from blockband.results.hypothesis import FTest, f_test
from blockband.results.long_tables import numbered
from blockband.results.merging import aligned
from blockband.results.notes import notes_on
from blockband.results.result import Content, Result
from blockband.results.storage.tables import require
from blockband.results.tabular import Tabular, one_zone
from blockband.stats.bounds import mean_bounds
from blockband.stats.differences import differences
from blockband.stats.estimates import Means
from blockband.stats.joint import all_zero

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind: TypeAlias = Literal["mean", "simultaneous"]
_PLAIN = "x_mean", "x_name", "y_name", "tz", "notes"


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result, Tabular):
    """Each block's difference of means, and one test that all the differences are 0.

    A block takes part only if it has a standard error in both summaries.

    Attributes:
        x_mean: Each block's mean x over both summaries.
        x_name: The name of x's column.
        y_name: The name of y's column.
        tz: The zone of x.
        notes: What was compared, the kind of errors, and the cause of any NaN.
    """

    x_mean: Array
    x_name: str
    y_name: str
    tz: str | None
    notes: str
    _means: Means
    _tested: Means
    _context: dict[str, Array]  # more columns for the table
    _sides: str = ""  # "A − B", if they are two groups

    def _content(self) -> Content:
        plain = {name: getattr(self, name) for name in _PLAIN}
        means, tested = (own._replace(source=None)._asdict() for own in (self._means, self._tested))
        return plain | {
            "means": means,
            "tested": tested,
            "context": self._context,
            "sides": self._sides,
        }

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        both = Means(**content["means"]), Means(**content["tested"])
        require(content["x_mean"].shape == both[0].value.shape)
        for own in both:
            require(own.value.shape == own.variance.shape == own.df.shape)
        return cls(
            *(content[name] for name in _PLAIN), *both, content["context"], content.get("sides", "")
        )  # type: ignore[call-arg]

    @property
    def categories(self) -> list[Hashable] | None:
        """Each block's label, if x holds text or categories."""
        return list(self._context["category"]) if "category" in self._context else None

    @property
    def difference(self) -> Floats:
        """The first summary's mean less the second's, in each block."""
        return self._means.value.copy()

    @property
    def sem(self) -> Floats:
        """The standard error of each difference."""
        return np.sqrt(self._means.variance)

    @cached_property
    def test(self) -> FTest:
        """The test that all the differences are 0."""
        return f_test("Test that all the differences are 0", all_zero(self._tested), self.notes)

    @property
    def statistic(self) -> float:
        """That of `test`."""
        return self.test.statistic

    @property
    def df(self) -> tuple[float, float]:
        """Those of `test`."""
        return self.test.df

    @property
    def pvalue(self) -> float:
        """That of `test`."""
        return self.test.pvalue

    def band(self, kind: Kind = "mean", level: float = 0.95) -> Band:
        """Intervals for the differences.

        Args:
            kind: "mean" for each alone, or "simultaneous" for all at once.
            level: Between 0 and 1.

        Returns:
            The differences and their bounds.

        Examples:
            >>> sides = bb.summarize_groups(x, y + 3 * (side == "left"), side, edges=[0, 5, 10])
            >>> sides["left"].compare(sides["right"]).band().lower > 0
            array([ True,  True])
        """
        choice(kind, "the band", ("mean", "simultaneous"))
        bounds = mean_bounds(self._means, kind, probability(level))
        x = self._context.get("category", self.x_mean).copy()
        return Band(x, self.difference, *bounds, kind, level, self.tz)

    def usual_bands(self, level: float = 0.95) -> list[Kind]:
        """The bands that `plot` draws by default.

        Args:
            level: Between 0 and 1.

        Returns:
            Both kinds, unless y is too skewed for the simultaneous one.

        Examples:
            >>> sides = bb.summarize_groups(x, y, side, edges=[0, 5, 10])
            >>> sides["left"].compare(sides["right"]).usual_bands()
            ['simultaneous', 'mean']
        """
        try:
            self.band("simultaneous", level)
        except ValueError:
            return ["mean"]
        return ["simultaneous", "mean"]

    @lists_options
    def plot(
        self,
        ax: "Axes | None" = None,
        band: Kind | Sequence[Kind] | Literal["usual"] | None = "usual",
        level: float | Sequence[float] = 0.95,
        **options: Unpack[PlotOptions],
    ) -> "Axes":
        """Draw the differences and their bands against a line at 0.

        Args:
            ax: Where to draw; by default in a new pyplot figure.
            band: One kind of `band`, several, the `usual_bands`, or None for only the line.
            level: One for all the bands, or one for each.
            **options: The `PlotOptions`.

        Returns:
            The Axes.

        Examples:
            >>> sides = bb.summarize_groups(x, y, side, edges=[0, 5, 10])
            >>> sides["left"].compare(sides["right"]).plot().get_ylabel()
            'difference in y, left − right'
        """
        from blockband.results.pictures import draw_comparison

        if isinstance(band, str) and band == "usual":
            band = self.usual_bands(level) if isinstance(level, float) else ("simultaneous", "mean")
        return draw_comparison(self, ax, band, level, options)

    def to_dict(self, band: Kind | None = None, level: float = 0.95) -> dict[str, Array]:
        """One row for each block, ready for any dataframe constructor.

        Args:
            band: The kind of `band` that `lower` and `upper` give; by default "mean".
            level: That band's.

        Returns:
            Each difference with its interval, the gap in mean x, the two counts, the block's
            `left` and `right` edges, and its number as `block`.

        Examples:
            >>> sides = bb.summarize_groups(x, y, side, edges=[0, 5, 10])
            >>> sides["left"].compare(sides["right"]).to_dict()["count"]
            array([250, 250])
        """
        return numbered(self._figures(band, level), [len(self.x_mean)])

    def _figures(self, kind: Kind | None = None, level: float = 0.95) -> dict[str, Array]:
        band = self.band("mean" if kind is None else kind, level)
        context = {name: values.copy() for name, values in self._context.items()}
        table = {"category": context.pop("category")} if "category" in context else {}
        table |= {"x_mean": self.x_mean.copy(), "difference": band.center, "sem": self.sem}
        return table | {"lower": band.lower, "upper": band.upper} | context

    def _zones(self) -> Mapping[str, str | None]:
        return one_zone({self.tz})

    def _display(self) -> Display:
        return Display(f"{self._sides}\n{self.test!r}".lstrip("\n"), self._figures())


def compare_blocks(
    first: Blocks, second: Blocks, at_same_x: bool, labels: Sequence[Hashable] = ()
) -> Comparison:
    first, second = aligned(first, second, "compare")
    both = replace(first, records=first.merged(second).records)
    at_same_x = at_same_x and first.scheme.categories is None  # where all rows are at one x
    axis = first.axis
    means, tested, cause = differences(first, second, at_same_x)
    sides = "; ".join(dict.fromkeys(f"{notes_on(first)}; {notes_on(second)}".split("; ")))
    notes = "at the same x; " * at_same_x + sides + f"; NaN: {cause}" * bool(cause)
    context = {
        "x_difference": first.gap_from(second, "x") * unit_of_x(first),
        "count": first.count.copy(),
        "other_count": second.count.copy(),
        **dict(zip(("left", "right"), both.sides(), strict=True)),
        **category_column(first),
    }
    x = both.x_means()
    named = " − ".join(map(label_text, labels)) if len(set(labels) - {None}) == 2 else ""
    return Comparison(x, first.x_name, first.y_name, axis.tz, notes, means, tested, context, named)
