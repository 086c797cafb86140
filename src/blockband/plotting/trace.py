"""What there is to draw, as plain arrays and words."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from blockband.kernels.arrays import Array, Floats


class Line(NamedTuple):
    y: Floats
    name: str


class Shade(NamedTuple):
    lower: Floats
    upper: Floats
    name: str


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
    counts: Array | None = None  # each block's rows
    categories: Sequence[Hashable] | None = None  # in place of x
