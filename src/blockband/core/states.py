"""The mergeable moments of blocks. Outside the kernels, only this module knows their fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from blockband.core.axis import Axis
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.numbers import fill_keys, values_of
from blockband.kernels.state import FITS, STATE, WEIGHT_SUM, X_SPREAD, merge_states, overflow_in

Variable = Literal["x", "y"]

# The same fields without the padding between them, whose bytes mean nothing.
_PACKED = np.dtype([(name, STATE[name]) for name in STATE.names or ()])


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

    x is in the kernels' steps. `xx`, `xy`, `yy` and `residual` are means, with ddof = 0.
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

    @property
    def y_varies(self) -> Array:
        return self.records["y_varies"]

    @property
    def only_0_and_1(self) -> bool:
        return not self.records["y_graded"].any()

    def mean_parts(self, name: Variable) -> tuple[Floats, Floats]:
        """The means (0 in an empty block), and what one float cannot hold of each."""
        return self.records[f"{name}_origin"], self.records[f"{name}_offset"]

    def mean(self, name: Variable) -> Floats:
        return self._where_filled(self.records[f"{name}_origin"])

    def relative(self, name: Variable) -> Floats:
        """Each mean less the first filled block's, to full precision."""
        mean = self.mean(name)
        rest = self.mean_parts(name)[1]
        first = np.argmax(self.count > 0)
        return np.asarray((mean - mean[first]) + (rest - rest[first]))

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
            return 1 / self._where_filled(self.records["squares"][:, 0])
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
        return self.unbiased(np.maximum(self.records["squares"][:, 2], 0))

    @property
    def mean_skew(self) -> Floats:
        """The skew of each mean's sampling distribution; NaN where y shows no scatter."""
        squares = self.records["squares"][:, 2]
        with np.errstate(all="ignore"):
            return np.where(squares > 0, self.records["cubes"][:, 3] / squares**1.5, np.nan)

    @property
    def unexplained(self) -> Floats:
        """The share of y's variance that each block's own line leaves."""
        return np.asarray(self.residual / np.where(self.yy > 0, self.yy, 1))

    def pooled(self, starts: Array | None = None) -> "States":
        """All the blocks as one, or each stretch from one of `starts` to the next as one."""
        parts = [self.records] if starts is None else np.split(self.records, starts[1:])
        records = empty_records(len(parts))
        for i, part in enumerate(parts):
            merge_states(records[i : i + 1], part)
        return States(records, self.weighted)

    def whole(self) -> Whole:
        """All the blocks as one."""
        record = (self if len(self) == 1 else self.pooled()).records[0]
        names = "x_origin", "x_offset", "y_origin", "y_offset", "xx", "xy", "yy", "residual"
        return Whole(int(record["count"]), *(float(record[name]) for name in names))

    def merged(self, other: "States") -> "States":
        """Block by block."""
        records = self.records.copy()
        merge_states(records, other.records)
        return States(records, self.weighted or other.weighted)

    def moved(self, old: Axis, new: Axis) -> "States":
        """For x of a wider type or a finer unit."""
        if new.dtype == old.dtype:
            return self
        records = self.records.copy()
        for name in ("x_min", "x_max"):
            keys = np.empty(len(records), np.int64)
            fill_keys(keys, new.cast(values_of(records[name], old.dtype)).view(new.storage))
            records[name] = keys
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
    # As bytes, since NumPy would compare the fields of every part's type.
    return np.frombuffer(bytearray().join([part.tobytes() for part in parts]), STATE)


def packed(records: Array) -> Array:
    """The form in which states are stored."""
    return records.astype(_PACKED)


def unpacked(stored: Array) -> Array:
    """From the states that any release stored."""
    records = empty_records(len(stored))
    for name in _PACKED.names or ():
        records[name] = stored[name]
    return records


def require_in_range(records: Array, x_name: str, y_name: str) -> None:
    if (fault := overflow_in(records)) != FITS:
        raise range_error(fault, x_name, y_name)


def range_error(fault: int, x_name: str, y_name: str) -> ValueError:
    if fault == WEIGHT_SUM:
        return ValueError("the sum of the weights does not fit float64; scale them down")
    return spread_error(x_name if fault == X_SPREAD else y_name)


def spread_error(name: str) -> ValueError:
    return ValueError(f"the square of {name}'s spread does not fit float64; rescale {name}")
