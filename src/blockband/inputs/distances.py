"""Values of x that a caller gives, as floats from an origin, and back."""

from typing import Any

import numpy as np

from blockband.core.axis import Axis
from blockband.inputs.values import as_column
from blockband.kernels.arrays import Array, Floats


def distances(x: Any, axis: Axis, whole: float, part: float = 0.0) -> Floats:
    """How far each x lies from whole + part, in the kernels' steps and without rounding it."""
    column = as_column(x if np.ndim(x) else [x], "x", times=True)
    if column.axis.timed or axis.timed:
        axis.joined(column.axis._replace(tz=column.tz or axis.tz))  # no zone means UTC
    values = column.exact()
    steps = column.axis.seconds / axis.seconds
    if values.dtype.kind == "f":
        return np.asarray((values - whole) - part if part else values - whole)
    # In Python's integers: exact, whatever the unit.
    origin = int(whole)
    steps = round(steps) if steps >= 1 else steps
    if steps == 1 and np.abs(values.astype(float) - origin).max(initial=0) < 2**62:
        apart = (values - np.array(origin % 2**64, np.uint64).view(values.dtype)).view(np.int64)
    else:
        apart = values.astype(object) * steps - origin
    rest = (whole - origin) + part
    return np.where(column.missing(), np.nan, apart.astype(float) - rest)


def as_x(steps: Floats, axis: Axis, origin: float) -> Array:
    """The inverse of `distances`, in floats or times."""
    if not axis.timed:
        return origin + steps
    return axis.means(np.full(len(steps), origin), steps, np.isnan(steps))
