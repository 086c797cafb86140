"""Results as tables of Arrow, pandas and Polars."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from blockband.core.axis import seconds_in
from blockband.core.labels import label_text
from blockband.core.zones import as_zone
from blockband.kernels.arrays import Array
from blockband.stats.bounds import BandKind

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

OF_X = "x_mean", "x_min", "x_max", "left", "right"  # the columns that are in x's zone
_UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6}  # Arrow's, beside nanoseconds


class Tabular(ABC):
    """A result with a `to_dict`, which `pyarrow.table` and its like then take as it is."""

    __slots__ = ()

    @abstractmethod
    def to_dict(self, band: Any = None, level: float = 0.95) -> dict[str, Array]: ...

    @abstractmethod
    def _zones(self) -> Mapping[str, str | None]:
        """Those of the table's columns of times, which are in UTC until they are given one."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        table = as_arrow(self.to_dict(), self._zones())
        return table.__arrow_c_stream__(requested_schema)

    def to_pandas(self, band: BandKind | None = None, level: float = 0.95) -> "pd.DataFrame":
        """`to_dict` as a pandas DataFrame, with times in their zone.

        Args:
            band: A kind of band whose bounds to give, as `lower` and `upper`.
            level: That band's.

        Returns:
            The table.

        Examples:
            >>> bb.summarize(x, y, 2).to_pandas("mean").upper.round().tolist()
            [5.0, 15.0]
        """
        import pandas as pd

        table = self.to_dict(band, level)
        frame = pd.DataFrame(table).infer_objects()
        for name, tz in self._zones().items():
            if tz and name in table and table[name].dtype.kind == "M":
                frame[name] = frame[name].dt.tz_localize("UTC").dt.tz_convert(as_zone(tz))
        return frame

    def to_polars(self, band: BandKind | None = None, level: float = 0.95) -> "pl.DataFrame":
        """`to_dict` as a Polars DataFrame, with times in their zone.

        Args:
            band: A kind of band whose bounds to give, as `lower` and `upper`.
            level: That band's.

        Returns:
            The table.

        Examples:
            >>> bb.summarize(x, y, 2).to_polars()["count"].to_list()
            [500, 500]
        """
        import polars as pl

        zones = {name: _for_polars(tz) for name, tz in self._zones().items()}
        return pl.DataFrame(as_arrow(self.to_dict(band, level), zones))


def as_arrow(table: Mapping[str, Array], zones: Mapping[str, str | None]) -> Any:
    import pyarrow as pa

    return pa.table({name: _column(name, own, zones.get(name)) for name, own in table.items()})


def _column(name: str, values: Array, tz: str | None) -> Any:
    import pyarrow as pa

    kind = values.dtype.kind
    if kind == "O":
        return _of_objects(name, values.tolist())
    if kind in "mM" and (tz or values.dtype != "M8[D]"):
        units = (unit for unit, step in _UNITS.items() if seconds_in(values.dtype) >= step)
        unit = next(units, "ns")
        times = pa.array(values.astype(f"{kind}8[{unit}]"))
        return times.cast(pa.timestamp(unit, tz.removeprefix("UTC") or "UTC")) if tz else times
    return pa.array(values)


def _of_objects(name: str, items: list[Any]) -> Any:
    """As text, if Arrow has no one type for them."""
    import pyarrow as pa

    if name in OF_X and all(isinstance(item, int | float) for item in items):
        return pa.array(np.array(items, float))  # an open end beside large integers
    kinds = {type(item) for item in items if item is not None}
    try:
        if len(kinds) <= 1 or all(issubclass(kind, int | float) for kind in kinds):
            return pa.array(items)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass
    return pa.array([None if item is None else label_text(item) for item in items], pa.string())


def _for_polars(tz: str | None) -> str | None:
    """Polars knows a fixed offset only if it is a whole number of hours."""
    offset = as_zone(tz).utcoffset(None) if tz and tz.removeprefix("UTC")[:1] in "+-" else None
    return "UTC" if offset and offset.total_seconds() % 3600 else tz


def one_zone(zones: set[str | None]) -> dict[str, str | None]:
    """For the x of several tables, one below the other."""
    if len(zones) > 1:
        zones = {None if None in zones else "UTC"}
    return dict.fromkeys(OF_X, next(iter(zones), None))
