"""Arrow's intervals of months, days and nanoseconds, as DuckDB gives its durations."""

from typing import Any

import numpy as np

_PARTS = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
_DAY = 86_400 * 10**9


def as_durations(intervals: Any) -> Any:
    """Of a chunked array. A day is 24 hours."""
    import pyarrow as pa

    whole = intervals.combine_chunks()
    missing = whole.is_null().to_numpy(zero_copy_only=False)
    parts = np.frombuffer(whole.buffers()[1], _PARTS, whole.offset + len(whole))[whole.offset :]
    days, rest = parts["days"].astype(np.int64), parts["nanoseconds"]
    if parts["months"][~missing].any():
        raise TypeError("intervals of months have no fixed length; convert them to days first")
    if (np.abs(days * float(_DAY) + rest)[~missing] >= 2.0**63).any():
        raise ValueError("intervals of over 292 years are too long; convert them to days first")
    return pa.chunked_array([pa.array((days * _DAY + rest).view("m8[ns]"), mask=missing)])
