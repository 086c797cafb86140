"""What `every` may be: a width, a length of time or a number of months, and the edges it gives."""

import datetime as dt
import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from numbers import Number
from typing import Any

import numpy as np

from blockband.core.axis import Axis, exactly_as, seconds_in
from blockband.core.checks import real_number
from blockband.core.clocks import DAY, instants_of, offset_at
from blockband.core.limits import require_room
from blockband.kernels.arrays import Array

_SECOND = 10**9  # nanoseconds, as are these
_LENGTHS = {"d": DAY * _SECOND, "h": 3600 * _SECOND, "m": 60 * _SECOND, "s": _SECOND}
_LENGTHS |= {"ms": 10**6, "us": 10**3, "ns": 1}
_MONTHS = {"y": 12, "q": 3, "mo": 1}
_FIRST_MONDAY = 4 * DAY * _SECOND
_TEXT = re.compile(r"([1-9]\d{0,17})(ns|us|ms|s|m|h|d|w|mo|q|y)", re.ASCII)
_SPARE = 2  # steps beyond each end, so that no rounding can leave a value out
_FAR = 2**63 - 2**50  # ticks, with room for a zone's offset and a few days


@dataclass(frozen=True)
class Step(ABC):
    name: str | float  # the one spelling by which results store and compare it

    @abstractmethod
    def require_fit(self, axis: Axis, x_name: str) -> None: ...

    @abstractmethod
    def edges(self, low: Any, high: Any, axis: Axis) -> Array:
        """From before one of NumPy's scalars to a whole block past another."""


def _counted(first: int, last: int) -> range:
    require_room(last - first + 1)
    return range(first - _SPARE, last + _SPARE + 2)


@dataclass(frozen=True)
class Width(Step):
    """Edges are the multiples of the width as it is written, so that 3 × 0.1 is 0.3."""

    width: Fraction

    def require_fit(self, axis: Axis, x_name: str) -> None:
        if axis.timed:
            raise TypeError(f'{x_name} holds times, so every needs a unit, as in "15m" or "1d"')

    def edges(self, low: Any, high: Any, axis: Axis) -> Array:
        steps = _counted(
            *(math.floor(Fraction(np.asarray(end).item()) / self.width) for end in (low, high))
        )
        top, bottom = self.width.as_integer_ratio()
        most = max(-steps[0], steps[-1]) * top
        whole = bottom == 1 and axis.dtype.kind != "f"
        if max(most, bottom) <= 2**53:
            multiples = np.arange(steps.start, steps.stop) * top
            return multiples if whole else multiples / bottom
        if whole:
            return np.array([step * top for step in steps], np.int64 if most < 2**63 else object)
        edges = np.array([step * top / bottom for step in steps if most // bottom < 1e308])
        if not (len(edges) and np.diff(edges).all()):
            raise ValueError(f"float64 cannot hold edges {self.name} apart near {high}")
        return edges


@dataclass(frozen=True)
class Period(Step):
    """Blocks begin when the clocks of x's zone show a whole number of periods."""

    @property
    @abstractmethod
    def tick(self) -> np.dtype[Any]:
        """The unit that edges are worked out in."""

    @abstractmethod
    def _readings(self, low: int, high: int) -> Array:
        """The times on a clock at which blocks begin; all in ticks."""

    @property
    def is_short(self) -> bool:
        """Whether a repeated hour begins blocks of its own."""
        return False

    def edges(self, low: Any, high: Any, axis: Axis) -> Array:
        tick = np.dtype(f"{axis.dtype.kind}{self.tick.str[2:]}")
        ticks = self._ticks(_in_ticks(low, tick), _in_ticks(high, tick), axis.tz).view(tick)
        own = exactly_as(ticks, axis.dtype)
        return ticks.copy() if own is None else own

    @lru_cache(maxsize=16)  # noqa: B019 (steps are few and small; batches bring one range again)
    def _ticks(self, low: int, high: int, tz: str | None) -> Array:
        if tz is None:
            return self._readings(low, high)
        per_second = round(1 / seconds_in(self.tick))
        # Near a clock change, the readings on both sides of it are needed.
        near = (end // per_second + days * DAY for end in (low, high) for days in (-1, 1))
        offsets = [offset_at(second, tz) * per_second for second in near]
        readings = self._readings(low + min(offsets[:2]), high + max(offsets[2:]))
        return instants_of(readings, tz, per_second, twice=self.is_short)


def _in_ticks(time: Any, tick: np.dtype[Any]) -> int:
    top, bottom = steps_in(time.dtype, tick).as_integer_ratio()
    return int(time.view(np.int64)) * top // bottom


@cache
def steps_in(unit: np.dtype[Any], other: np.dtype[Any]) -> Fraction:
    """How many of the other unit of time make one of the first."""
    return Fraction(str(seconds_in(unit))) / Fraction(str(seconds_in(other)))


@dataclass(frozen=True)
class Length(Period):
    nanoseconds: int
    start: int = 0  # of the block that the others are counted from

    @property
    def _tick_name(self) -> str:
        units = "s", "ms", "us", "ns"
        return next(unit for unit in units if self.nanoseconds % _LENGTHS[unit] == 0)

    @property
    def tick(self) -> np.dtype[Any]:
        return np.dtype(f"M8[{self._tick_name}]")

    @property
    def is_short(self) -> bool:
        return self.nanoseconds < _LENGTHS["d"]

    def require_fit(self, axis: Axis, x_name: str) -> None:
        if not axis.timed:
            raise TypeError(f"every={self.name!r} needs times, but {x_name} holds numbers")

    def edges(self, low: Any, high: Any, axis: Axis) -> Array:
        if self.start and axis.dtype.kind == "m":  # durations have no Monday
            return Length(self.name, self.nanoseconds).edges(low, high, axis)
        return super().edges(low, high, axis)

    def _readings(self, low: int, high: int) -> Array:
        length, start = (n // _LENGTHS[self._tick_name] for n in (self.nanoseconds, self.start))
        steps = _counted((low - start) // length, (high - start) // length)
        _require_near(max(-steps[0], steps[-1]) * length, self)
        return start + length * np.arange(steps.start, steps.stop)


@dataclass(frozen=True)
class Months(Period):
    months: int

    @property
    def tick(self) -> np.dtype[Any]:
        return np.dtype("M8[s]")

    def require_fit(self, axis: Axis, x_name: str) -> None:
        if axis.dtype.kind != "M":
            held = "durations" if axis.timed else "numbers"
            raise TypeError(f"every={self.name!r} needs dates, but {x_name} holds {held}")

    def _readings(self, low: int, high: int) -> Array:
        _require_near(max(-low, high) + (_SPARE + 2) * self.months * 31 * DAY, self)
        months = np.array([low, high], self.tick).astype("M8[M]").view(np.int64) // self.months
        steps = _counted(*months.tolist())
        firsts = (self.months * np.arange(steps.start, steps.stop)).view("M8[M]")
        return firsts.astype(self.tick).view(np.int64)


def _require_near(ticks: int, step: Step) -> None:
    if ticks > _FAR:
        raise ValueError(f"the edges of every={step.name!r} lie too far from 1970 for these times")


def as_step(given: Any) -> Step:
    if isinstance(given, str):
        return _from_text(given)
    if isinstance(given, dt.timedelta | np.timedelta64):
        return _from_duration(given)
    if not isinstance(given, Number):
        raise TypeError(
            'every must be a width, a timedelta, or text such as "15m", "1d" or "1mo", '
            f"not {given!r}"
        )
    real_number(given, "every", positive=True)
    width = Fraction(str(given))
    return Width(int(width) if width.denominator == 1 else float(width), width)


@lru_cache(maxsize=64)
def _from_text(text: str) -> Step:
    if not (found := _TEXT.fullmatch(text)):
        raise ValueError(
            'every must be a width, or a whole number and a unit as in "15m" or "1mo", '
            f"not {text!r}; the units are ns, us, ms, s, m, h, d, w, mo, q and y"
        )
    count, unit = int(found[1]), found[2]
    if unit in _MONTHS:
        return Months(_spelled(count * _MONTHS[unit], _MONTHS), count * _MONTHS[unit])
    if unit == "w":
        return Length(text, 7 * count * _LENGTHS["d"], _FIRST_MONDAY)
    return Length(_spelled(count * _LENGTHS[unit], _LENGTHS), count * _LENGTHS[unit])


def _from_duration(given: Any) -> Step:
    length = given.to_numpy() if hasattr(given, "to_numpy") else np.timedelta64(given)
    unit, times = np.datetime_data(length.dtype)
    if not (count := int(length.view(np.int64)) * times) > 0 or unit == "generic":
        raise ValueError(f"every must be a length of time above 0, not {given!r}")
    return _from_text(f"{count}{'mo' if unit == 'M' else unit.lower()}")


def _spelled(amount: int, units: dict[str, int]) -> str:
    return next(f"{amount // size}{unit}" for unit, size in units.items() if amount % size == 0)
