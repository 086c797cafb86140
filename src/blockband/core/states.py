"""The mergeable moments of blocks. Outside the kernels, only this module knows their fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from blockband.core.axis import Axis
from blockband.core.limits import spread_error
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.numbers import keys_of, values_of
from blockband.kernels.shape import term
from blockband.kernels.state import (
    FITS,
    STATE,
    WEIGHT_SUM,
    X_SPREAD,
    merge_states,
    overflow_in,
    pool_states,
)

Variable = Literal["x", "y"]

_BYTES = np.dtype((np.void, STATE.itemsize))
_TWO_VALUED = 1 - 1e-9  # of the greatest variance that a mean and a range allow


class Whole(NamedTuple):
    """The figures of a single state, as Python's own numbers."""

    rows: int
    x_mean: float
    x_rest: float  # what one float cannot hold of the mean
    y_mean: float
    y_rest: float
    xx: float
    xy: float
    yy: float
    residual: float


@dataclass(slots=True, eq=False)
class States:
    """One state for each block, and the figures that follow from them directly.

    x is in the kernels' steps. `xx`, `xy`, `yy` and `residual` are means, with ddof = 0. Figures
    of single blocks also take records that are groups × blocks.
    """

    records: Array
    weighted: bool

    def __len__(self) -> int:
        return len(self.records)

    def take(self, places: Array | slice) -> "States":
        return States(taken(self.records, places), self.weighted)

    @property
    def count(self) -> Array:
        return self.records["count"]

    @property
    def weight(self) -> Floats:
        return self.records["weight"]

    @property
    def xx(self) -> Floats:
        return self.records["xx"]

    @property
    def xy(self) -> Floats:
        return self.records["xy"]

    @property
    def yy(self) -> Floats:
        return self.records["yy"]

    @property
    def residual(self) -> Floats:
        """The mean square about each block's own line."""
        return self.records["residual"]

    @property
    def x_keys(self) -> tuple[Array, Array]:
        """Of the least and the greatest x."""
        return self.records["x_min"], self.records["x_max"]

    def y_extremes(self) -> tuple[Floats, Floats]:
        return self._where_filled(self.records["y_min"]), self._where_filled(self.records["y_max"])

    def y_range(self) -> tuple[float, float]:
        """The least and the greatest y of all; infinite where they are not known."""
        if not self.count.any():
            return -np.inf, np.inf
        least, greatest = self.y_extremes()
        return float(np.fmin.reduce(least)), float(np.fmax.reduce(greatest))

    def two_values(self) -> tuple[float, float] | None:
        """Those of a y that has no others. A y that is always 0, or always 1, has 0 and 1."""
        low, high = self.y_range()
        if low == high:
            return (0.0, 1.0) if low in (0, 1) else None
        if not high - low < np.inf:
            return None
        # Only rows at the two ends can reach this bound on the variance (Bhatia and Davis).
        mean, rest = self.mean_parts("y")
        most = ((high - mean) - rest) * ((mean - low) + rest)
        return (low, high) if (self.yy >= _TWO_VALUED * most)[self.count > 0].all() else None

    def powers(self, wanted: Sequence[tuple[int, int]]) -> list[float]:
        """The first state's Σ p²·uⁱ·vʲ for each (i, j), as `kernels.shape` defines them."""
        powers = self.records["powers"][0].tolist()
        return [powers[term(i, j)] for i, j in wanted]

    def shape(self, i: int, j: int) -> Floats:
        """The mean of uⁱ·vʲ under p². States of 0.1 and 0.2 answer as if both were only ±1."""
        powers = self.records["powers"]
        means = powers[..., term(i, j)] / np.where(self.count > 0, powers[..., 0], 1)
        return np.where(self.shapeless, float(i % 2 == j % 2 == 0), means)

    @property
    def shapeless(self) -> Array:
        """Which states hold rows from 0.1 or 0.2."""
        return np.asarray(np.isnan(self.records["powers"][..., 0]))

    @property
    def scatter_skew(self) -> Floats:
        """That of the rows about each block's own line; NaN where they lie on it."""
        variance = self.shape(0, 2)
        skew = self.shape(0, 3) / np.where(variance > 0, variance, np.nan) ** 1.5
        return np.where(self.shapeless, self.mean_skew * np.sqrt(self.size), skew)

    @property
    def scatter_kurtosis(self) -> Floats:
        variance = self.shape(0, 2)
        return np.asarray(self.shape(0, 4) / np.where(variance > 0, variance, np.nan) ** 2)

    def mean_parts(self, name: Variable) -> tuple[Floats, Floats]:
        """The means (0 in an empty block), and what one float cannot hold of each."""
        return self.records[f"{name}_origin"].copy(), self.records[f"{name}_offset"].copy()

    def mean(self, name: Variable) -> Floats:
        return self._where_filled(self.records[f"{name}_origin"])

    def relative(self, name: Variable) -> Floats:
        """Each mean less the first filled block's, to full precision."""
        mean = self.mean(name)
        rest = self.mean_parts(name)[1]
        first = np.argmax(self.count > 0, -1, keepdims=True)
        mean, rest = (own - np.take_along_axis(own, first, -1) for own in (mean, rest))
        return np.asarray(mean + rest)

    def centred(self, name: Variable) -> Floats:
        """Likewise, less the mean of all the rows."""
        means = self.relative(name)
        return np.asarray(means - np.nansum(means * (self.weight / self.weight.sum())))

    def gap_from(self, other: "States", name: Variable) -> Floats:
        """Each mean less that of the other's block, to full precision."""
        rests = self.mean_parts(name)[1] - other.mean_parts(name)[1]
        return np.asarray((self.mean(name) - other.mean(name)) + rests)

    def _where_filled(self, values: Array) -> Floats:
        return np.where(self.count > 0, values, np.nan)

    @property
    def size(self) -> Floats:
        """Each block's count or, with weights, its effective size (Σw)²/Σw²."""
        if self.weighted:
            return 1 / self._where_filled(self.records["squares"][..., 0])
        return self._where_filled(self.count)

    @property
    def df(self) -> Floats:
        """size − 1, or NaN where a block has no second row to measure scatter with."""
        df = self.size - 1
        return np.where((self.count > 1) & (df > 0), df, np.nan)

    def unbiased(self, average: Floats) -> Floats:
        """A mean square, as a variance with ddof = 1."""
        return average * (self.size / self.df)

    @property
    def slope(self) -> Floats:
        return np.asarray(self.xy / np.where(self.xx > 0, self.xx, np.nan))

    def scatter(self, slope: float | None = None) -> Floats:
        """δ², about one given slope or each block's own."""
        if slope is None:
            two_point_line = (self.count == 2) & (self.xx > 0)
            return self.unbiased(np.where(two_point_line, np.nan, self.residual))
        turn = np.nan_to_num(self.slope - slope)
        return self.unbiased(self.residual + self.xx * turn * turn)

    @property
    def mean_variance(self) -> Floats:
        """The square of each mean's standard error, were all rows independent."""
        return self.unbiased(np.maximum(self.records["squares"][..., 2], 0))

    @property
    def mean_skew(self) -> Floats:
        """The skew of each mean's sampling distribution; NaN where y shows no scatter."""
        with np.errstate(all="ignore"):
            squares = self.records["squares"][..., 2] / self.yy
            return np.where(squares > 0, self.records["cubes"][..., 3] / squares**1.5, np.nan)

    def mean_variance_about(self, slope: Floats | float, bend: Floats | float = 0) -> Floats:
        """`mean_variance`, once slope·dx and bend·(u² − 1) are taken out of y."""
        turn = np.nan_to_num(self.slope - slope) * np.sqrt(self.xx)
        root = np.sqrt(self.residual.clip(0))
        m = self.shape
        square = turn * (turn * m(2, 0) + 2 * root * m(1, 1)) + root * root * m(0, 2)
        if np.any(bend):
            with_bend = turn * (m(3, 0) - m(1, 0)) + root * (m(2, 1) - m(0, 1))
            square += bend * (bend * (m(4, 0) - 2 * m(2, 0) + 1) - 2 * with_bend)
        return np.asarray(square.clip(0) / self.df)

    @property
    def variance_rows(self) -> Floats:
        """How many rows a variance rests on: (Σw²)²/Σw⁴, were the weights lognormal."""
        return np.asarray(np.maximum(self.size / self._unevenness**3, 1))

    @property
    def error_df(self) -> Floats:
        """The df of `mean_variance`, which a few heavy rows make less than `df`."""
        return self.df / self._unevenness

    @property
    def _unevenness(self) -> Floats:
        """Σw·Σw³/(Σw²)², which is 1 for equal weights."""
        return np.asarray(self.records["cubes"][..., 0] * self.size**2 if self.weighted else 1.0)

    @property
    def unexplained(self) -> Floats:
        """The share of y's variance that each block's own line leaves."""
        return np.asarray(self.residual / np.where(self.yy > 0, self.yy, 1))

    def pooled(self, starts: Array | None = None) -> "States":
        """All the blocks as one, or each stretch from one of `starts` to the next as one."""
        bounds = np.array([0, len(self)]) if starts is None else np.append(starts, len(self))
        records = empty_records(len(bounds) - 1)
        pool_states(records, self.records, bounds)
        return States(records, self.weighted)

    def whole(self) -> Whole:
        """All the blocks as one."""
        fields = (self if len(self) == 1 else self.pooled()).records.item(0)
        return Whole(fields[0], *fields[2:10])

    def whole_size(self) -> float:
        """The `size` of a single state."""
        return float(self.size[0] if self.weighted else self.count[0] or np.nan)

    def with_line(self, height: float, xx: float, slope: float, residual: float) -> "States":
        """One state, as it would be with this mean y, variance of x, slope and scatter."""
        records = self.records.copy()
        records["y_origin"] = height
        records["y_offset"] = 0
        records["xx"] = xx
        records["xy"] = slope * xx
        records["yy"] = slope * xx * slope + residual
        records["residual"] = residual
        return States(records, self.weighted)

    def forget_x(self) -> None:
        """Where each block has one x, which is only a code, put them all at 0."""
        for name in ("x_origin", "x_offset", "x_min", "x_max"):
            self.records[name] = 0

    def merged(self, other: "States") -> "States":
        """Block by block."""
        records = joined_records([self.records])
        merge_states(records, other.records)
        return States(records, self.weighted or other.weighted)

    def moved(self, old: Axis, new: Axis) -> "States":
        """For x of a wider type or a finer unit."""
        if new.dtype == old.dtype:
            return self
        records = joined_records([self.records])
        for name in ("x_min", "x_max"):
            values = new.cast(values_of(records[name], old.dtype))
            records[name] = keys_of(values.view(new.storage))
        factor = round(old.seconds / new.seconds)
        for record in records:
            mean = (Fraction(record["x_origin"]) + Fraction(record["x_offset"])) * factor
            record["x_origin"] = float(mean)
            record["x_offset"] = mean - Fraction(float(mean))
        records["xx"] *= float(factor) ** 2
        records["xy"] *= factor
        return States(records, self.weighted)


def empty_records(size: int) -> Array:
    return np.zeros(size, STATE)


def counts_in(records: Array) -> Array:
    """A view, through which a pass may change them."""
    return records["count"]


def taken(records: Array, places: Array | slice) -> Array:
    return records[places] if isinstance(places, slice) else records.take(places)


def joined_records(parts: Sequence[Array]) -> Array:
    """A copy, made as bytes, since NumPy would take each field of each record in turn."""
    return np.concatenate([part.view(_BYTES) for part in parts]).view(STATE)


def unpacked(stored: Array) -> Array:
    """From stored states, whatever their byte order and padding."""
    if stored.dtype == STATE and stored.ndim == 1:
        return joined_records([stored])
    records = empty_records(len(stored))
    for name in STATE.names or ():
        records[name] = stored[name]
    return records


def from_first_releases(old: Array) -> Array:
    """From the states of 0.1 and 0.2, which had no shape and knew little of y's range."""
    records = empty_records(len(old))
    for name in set(STATE.names or ()) & set(old.dtype.names or ()):
        records[name] = old[name]
    scale = np.sqrt(np.where(old["yy"] > 0, old["yy"], np.inf))
    for j in range(1, 4):
        records["cubes"][:, j:] /= scale[:, None]
    records["powers"] = np.where(old["count"] > 0, np.nan, 0)[:, None]
    for name, end, unknown in (("y_min", 0, -np.inf), ("y_max", 1, np.inf)):
        varying = np.where(old["y_graded"], unknown, end)
        records[name] = np.where(old["y_varies"], varying, old["y_origin"])
    return records


def require_in_range(records: Array, x_name: str, y_name: str) -> None:
    if (fault := overflow_in(records)) != FITS:
        raise range_error(fault, x_name, y_name)


def range_error(fault: int, x_name: str, y_name: str) -> ValueError:
    if fault == WEIGHT_SUM:
        return ValueError("the sum of the weights does not fit float64; scale them down")
    return spread_error(x_name if fault == X_SPREAD else y_name)
