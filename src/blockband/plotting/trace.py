"""What there is to draw, as plain arrays and words."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from blockband.kernels.arrays import Array, Floats


class Line(NamedTuple):
    y: Floats
    name: str


class Shade(NamedTuple):
    lower: Floats
    upper: Floats
    name: str


class Filling(NamedTuple):
    """How each block's rows lie between its least and its greatest x, taken as 0 and 1."""

    counts: Array
    mean: Floats
    variance: Floats


class Raster(NamedTuple):
    """The rows in each pixel. Ends are those of x and then of y, with times in seconds."""

    counts: Floats  # from the bottom left; or their weights
    beyond: float  # likewise, of the rows out of view
    extent: tuple[Floats, Floats]  # of the pixels
    view: tuple[Floats, Floats]  # of the Axes, which may be up to a pixel less
    logs: tuple[bool, bool]  # whether the pixels are even in the logarithm
    weighted: bool
    categories: Sequence[Hashable] | None  # one for each column of pixels


Rasters: TypeAlias = Mapping[Hashable, Raster]  # by panel, or the only one under None


class Trace(NamedTuple):
    """One line of blocks, with its bands."""

    x_name: str
    y_name: str
    tz: str | None
    x: Array
    line: Line
    shades: list[Shade]  # the widest first
    extents: tuple[Array, Array] | None = None  # each block's least and greatest x
    fit: Line | None = None
    filling: Filling | None = None
    categories: Sequence[Hashable] | None = None  # in place of x
    breaks: Sequence[int] = ()  # the places before which the line breaks
    dots: Sequence[Array] | None = None  # the x and y of block means, beneath a curve
    adjusted: str = ""  # words that say for what

    @property
    def kind(self) -> str:
        """That of x's dtype, or "O" for categories."""
        return self.x.dtype.kind if self.categories is None else "O"
