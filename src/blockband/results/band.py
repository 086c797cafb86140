"""Band: a line and its bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from blockband.kernels.arrays import Array, Floats
from blockband.results.display import Display
from blockband.results.long_tables import stacked
from blockband.results.result import Result
from blockband.results.tabular import Tabular


@dataclass(frozen=True, repr=False, eq=False)
class Band(Result, Tabular):
    """A line and its bounds, which are NaN where there are too few rows to give them.

    Attributes:
        x: Where each value stands, or its category.
        center: The line.
        lower: The bound below it.
        upper: The bound above it.
        kind: Which band this is, such as "mean".
        level: Its level, such as 0.95.
        approximate: Whether it shows an Accumulator's quantiles, which are within 1%.
        tz: The zone of x, whose times are in UTC.
    """

    x: Array
    center: Floats
    lower: Floats
    upper: Floats
    kind: str
    level: float
    tz: str | None = None
    approximate: bool = False

    def to_dict(self, band: str | None = None, level: float = 0.95) -> dict[str, Array]:
        """One row for each x, ready for any dataframe constructor.

        Args:
            band: If given, it must be this band's own kind.
            level: And then this must be its level.

        Returns:
            `x`, `center`, `lower` and `upper`. If `approximate`, the last three end in `_approx`.

        Examples:
            >>> bb.summarize(x, y, 2).band("mean").to_dict()["upper"].round()
            array([ 5., 15.])
        """
        if band is not None and (band, level) != (self.kind, self.level):
            raise ValueError(f"this is the {self.kind!r} band at {self.level}, and has no other")
        columns = {"x": self.x} | columns_of([self], ("center", "lower", "upper"))
        return {name: values.copy() for name, values in columns.items()}

    def _zones(self) -> Mapping[str, str | None]:
        return {"x": self.tz}

    def _display(self) -> Display:
        kind = "approximate " * self.approximate + self.kind
        where = f"{len(self.x):,} point{'s' * (len(self.x) != 1)}" + "; times in UTC" * bool(
            self.tz
        )
        return Display(f"Band: {kind}, {100 * self.level:.10g}%, at {where}", self.to_dict())


def columns_of(
    bands: Sequence[Band], names: Sequence[str] = ("lower", "upper")
) -> dict[str, Array]:
    """One band below the other, under headings that say if they are approximate."""
    mark = "_approx" * any(band.approximate for band in bands)
    return {name + mark: stacked([getattr(band, name) for band in bands]) for name in names}
