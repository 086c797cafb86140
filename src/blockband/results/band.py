"""Band: a line and its bounds."""

from dataclasses import dataclass

from blockband.kernels.arrays import Array, Floats
from blockband.results.result import Result


@dataclass(frozen=True, eq=False)
class Band(Result):
    """A line and its bounds, which are NaN where there are too few rows to give them.

    Attributes:
        x: Where each value stands.
        center: The line.
        lower: The bound below it.
        upper: The bound above it.
        kind: Which band this is, such as "mean".
        level: Its level, such as 0.95.
        approximate: Whether it shows an Accumulator's quantiles, which are within 1%.
    """

    x: Array
    center: Floats
    lower: Floats
    upper: Floats
    kind: str
    level: float
    approximate: bool = False
