"""Results as tables of Arrow, pandas and Polars."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Mapping
from decimal import Decimal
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
_SIMPLE = {str, bytes, bool, int, float, Decimal, dt.date, dt.datetime, dt.time, dt.timedelta}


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

        zones = self._zones()
        columns = []
        for name, values in self.to_dict(band, level).items():
            tz = _for_polars(zones.get(name))
            column = pl.Series(name, _of_one_type(name, values, tz, "ms"), strict=False)
            if tz and values.dtype.kind == "M":
                column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(tz)
            columns.append(column)
        return pl.DataFrame(columns)


def as_arrow(table: Mapping[str, Array], zones: Mapping[str, str | None]) -> Any:
    import pyarrow as pa

    def column(name: str, values: Array) -> Any:
        array = pa.array(_of_one_type(name, values, tz := zones.get(name), "s"))
        if not (tz and values.dtype.kind == "M"):
            return array
        return array.cast(pa.timestamp(array.type.unit, tz.removeprefix("UTC") or "UTC"))

    return pa.table({name: column(name, values) for name, values in table.items()})


def _of_one_type(name: str, values: Array, tz: str | None, coarsest: str) -> Array | list[Any]:
    """As a library takes a column, if its times go from nanoseconds to the `coarsest` unit."""
    kind = values.dtype.kind
    if kind in "mM" and (tz or values.dtype != "M8[D]"):
        units = (np.dtype(f"{kind}8[{unit}]") for unit in (coarsest, "ms", "us"))
        fitting = (unit for unit in units if seconds_in(unit) <= seconds_in(values.dtype))
        return values.astype(next(fitting, f"{kind}8[ns]"))
    if kind != "O":
        return values
    items: list[Any] = values.tolist()
    kinds = {_simple_kind(item) for item in items if item is not None}
    if kinds == {int, float} or (name in OF_X and kinds == {int}):  # as beside an open end
        return np.array(items, float)
    too_large = kinds == {int} and any(abs(item or 0) >= 2**63 for item in items)
    if len(kinds) <= 1 and object not in kinds and not too_large:
        return items
    return [None if item is None else label_text(item) for item in items]


def _simple_kind(item: Any) -> type:
    return next((kind for kind in type(item).__mro__ if kind in _SIMPLE), object)


def _for_polars(tz: str | None) -> str | None:
    """Polars knows a fixed offset only if it is a whole number of hours."""
    offset = (
        as_zone(tz).utcoffset(None) if tz and tz.removeprefix("UTC")[:1] in ("+", "-") else None
    )
    if offset is None:
        return tz
    hours, rest = divmod(int(offset.total_seconds()), 3600)
    return "UTC" if rest or not hours else f"Etc/GMT{-hours:+}"


def one_zone(zones: set[str | None]) -> dict[str, str | None]:
    """For the x of several tables, one below the other."""
    if len(zones) > 1:
        zones = {None if None in zones else "UTC"}
    return dict.fromkeys(OF_X, next(iter(zones), None))
