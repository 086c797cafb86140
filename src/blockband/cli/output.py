"""Tables as CSV, JSON and Parquet."""

import csv
import io
import json
import math
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from blockband.kernels.arrays import Array
from blockband.results.tabular import OF_X, as_arrow

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


def render_table(table: Mapping[str, Array], suffix: str, tz: str | None) -> bytes:
    if suffix == ".parquet":
        return _as_parquet(table, tz)
    return (_as_csv(table, tz) if suffix == ".csv" else _as_json(table, tz)).encode()


def _zone_of(column: str, tz: str | None) -> str | None:
    """x's zone is not that of any times among the labels."""
    return tz if column in ("x", *OF_X) else None


def _entries(values: Array, tz: str | None) -> list[Any]:
    """Plain Python values, None where missing. Times are ISO 8601, and durations seconds."""
    if values.dtype.kind == "M":
        texts = np.datetime_as_string(values, timezone="UTC" if tz else "naive").tolist()
        return [None if text == "NaT" else text for text in texts]
    entries = (values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values).tolist()
    return [None if entry != entry else entry for entry in entries]


def _as_csv(table: Mapping[str, Array], tz: str | None) -> str:
    def inert(entry: Any) -> Any:
        # A spreadsheet would run such text as a formula.
        is_formula = isinstance(entry, str) and _FORMULA.match(entry)
        return f"'{entry}" if is_formula else entry

    # The writer quotes a cell for the line breaks of its own dialect, so that has both kinds.
    lines: list[str] = []
    columns = []
    for name, values in table.items():
        entries = _entries(values, _zone_of(name, tz))
        columns.append(
            [inert(name), *(entries if values.dtype.kind in "fiub" else map(inert, entries))]
        )
    csv.writer(SimpleNamespace(write=lines.append)).writerows(zip(*columns, strict=True))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _as_json(table: Mapping[str, Array], tz: str | None) -> str:
    """One object for each block. JSON has no infinity, so an open edge is null."""
    rows = zip(
        *(_entries(values, _zone_of(name, tz)) for name, values in table.items()), strict=True
    )
    records = (
        {k: None if v in (math.inf, -math.inf) else v for k, v in zip(table, row, strict=True)}
        for row in rows
    )
    lines = (json.dumps(record, ensure_ascii=False, default=str) for record in records)
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _as_parquet(table: Mapping[str, Array], tz: str | None) -> bytes:
    import pyarrow.parquet as pq

    content = io.BytesIO()
    pq.write_table(as_arrow(table, dict.fromkeys(OF_X, tz)), content)
    return content.getvalue()
