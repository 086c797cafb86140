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


class Filling(NamedTuple):
    """How each block's rows lie between its least and its greatest x, taken as 0 and 1."""

    counts: Array
    mean: Floats
    variance: Floats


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
    dots: tuple[Array, Floats] | None = None  # block means, beneath a curve
