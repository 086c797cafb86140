"""What an array-like carries beside its values: a mask, units, and an index or coordinates.

`np.asarray` would drop them all in silence, so each is read here, to be honoured or refused.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from blockband.core.axis import in_one_unit
from blockband.kernels.arrays import Array

_PLAIN_ITEMS = {float, int, bool, str, type(None)}
_ENCODINGS = {"_FillValue": np.nan, "missing_value": np.nan, "scale_factor": 1, "add_offset": 0}
_CUDA = 2, 13  # DLPack's kinds of device: plain and managed memory
_NO_UNIT = ("", "dimensionless")
_THROUGH_DASK = 'which is read through Dask: bb.summarize(*(dask.array.{} for name in ("x", "y")))'
ZARR_ADVICE = _THROUGH_DASK.format("from_zarr(path, name)")
HDF5_ADVICE = _THROUGH_DASK.format("from_array(h5py.File(path)[name])")


class OnGpuError(TypeError):
    """A column that only the GPU's source can read."""


def gpu_of(values: Any) -> int | None:
    """The number of the CUDA device that holds an array, if one does."""
    if not hasattr(type(values), "__dlpack_device__") or isinstance(values, np.ndarray):
        return None
    with suppress(BufferError, TypeError):  # as for Arrow's text, or an array on several devices
        kind, number = values.__dlpack_device__()
        if kind in _CUDA:
            return int(number)
    return None


def require_on_host(values: Any, name: str) -> None:
    if gpu_of(values) is not None:
        raise OnGpuError(f"{name} is on a GPU; copy it to the host first")


def bare_values(values: Any) -> Any:
    """The array inside one of xarray or Pint, which may be a masked one or a pandas array."""
    if has_dimensions(values):
        _require_decoded(values)
        values = values.data
    return values.magnitude if hasattr(type(values), "magnitude") else values


def _require_decoded(values: Any) -> None:
    """Decoding moves these attributes away, so any that is left has yet to be applied."""
    for name, idle in _ENCODINGS.items():
        found = np.asarray(values.attrs.get(name, idle))
        if ((found != idle) & (found == found)).any():
            raise ValueError(
                f"{getattr(values, 'name', None) or 'an xarray array'} has an undecoded {name}; "
                "open it without mask_and_scale=False, or pass its Dataset to xarray.decode_cf"
            )


def array_and_mask(values: Any, name: str) -> tuple[Array, Array | None]:
    """A plain array, and where its values are masked, as in `numpy.ma` and Astropy."""
    if isinstance(values, list | tuple):
        return _from_items(values, name), None
    array = np.asanyarray(values)  # reading a netCDF variable gives a masked array
    for holder in (array, values):
        mask = getattr(holder, "mask", None)
        if isinstance(mask, np.ndarray) and mask.shape == array.shape and not mask.dtype.names:
            return np.asarray(array), np.asarray(mask, bool)
    return np.asarray(array), None


def _from_items(items: Sequence[Any], name: str) -> Array:
    if _are_floats(items):
        return np.fromiter(items, float, len(items))
    kinds = set(map(type, items))
    if not kinds <= _PLAIN_ITEMS:
        if any(issubclass(kind, np.ndarray) or hasattr(kind, "units") for kind in kinds):
            items = [_bare_item(item, name) for item in items]
        elif kinds in ({np.datetime64}, {np.timedelta64}):
            return times_array(items, name)
    array = np.asarray(items)
    # NumPy would turn the NaN in ["a", nan] into text, and round integers of mixed widths.
    mangled = array.dtype.kind in "SUmM" or (array.dtype.kind == "f" and kinds == {int})
    return np.array(items, object) if mangled else array


def _are_floats(items: Sequence[Any]) -> bool:
    """Whether they are Python's numbers, a float among them. Adding is quicker than asking each."""
    if not items or type(items[0]) is not float:
        return False
    with suppress(TypeError, ValueError, OverflowError), np.errstate(all="ignore"):
        return type(sum(items)) is float
    return False


def times_array(times: Sequence[Any], name: str) -> Array:
    if (array := in_one_unit(times)) is None:
        raise ValueError(f"{name} has times beyond the range of the unit that others need")
    return array


def _bare_item(item: Any, name: str) -> Any:
    if unit := unit_of(item):
        raise TypeError(f"{name} holds single values in {unit}; give one quantity, or numbers")
    if np.ndim(item) or not hasattr(item, "mask"):
        return item
    return None if item.mask else np.asarray(item)[()]


def unit_of(values: Any) -> str | None:
    """That of a quantity, as in Astropy and Pint, or the one that an xarray array notes."""
    if has_dimensions(values):
        return unit_of(values.data) or str(values.attrs.get("units", "")) or None
    unit = getattr(values, "unit", None)
    unit = getattr(values, "units", None) if unit is None else unit
    return None if unit is None or callable(unit) or str(unit) in _NO_UNIT else str(unit)


def require_same_unit(name: str, unit: str | None, other_name: str, other: str | None) -> None:
    """Converting would round, and so could move a value across an edge."""
    if unit != other:
        first, second = (f"in {own}" if own else "without units" for own in (unit, other))
        raise ValueError(f"{name} {first} cannot go with {other_name} {second}; convert one first")


def has_dimensions(values: Any) -> bool:
    """Whether it names them, as xarray does. An array of h5py has `dims` too."""
    return hasattr(type(values), "dims") and hasattr(type(values), "sizes")


def require_aligned(columns: Sequence[tuple[Any, str]], same_dimensions: bool = True) -> None:
    """Rows are paired by position, so whatever else names them must agree."""
    seen: dict[str, tuple[Any, str]] = {}
    for values, name in columns:
        for kind, marks in _row_marks(values, same_dimensions).items():
            first, first_name = seen.setdefault(kind, (marks, name))
            if marks is not first and not _same(marks, first):
                raise ValueError(
                    f"{first_name} and {name} have different {kind}; align them, "
                    "or pass .to_numpy() to pair their rows by position"
                )


def _row_marks(values: Any, same_dimensions: bool) -> dict[str, Any]:
    if not has_dimensions(values):
        return {"indexes": values.index} if hasattr(values, "iloc") else {}
    marks = {"dimensions": values.dims} if same_dimensions else {}
    for name, coordinate in getattr(values, "coords", {}).items():
        if name in values.dims:
            kind = "indexes" if same_dimensions else f"indexes along {name!r}"
            marks[kind] = values.indexes.get(name, coordinate.variable)
        elif coordinate.ndim:
            order = sorted(coordinate.dims, key=str)
            marks[f"coordinates {name!r}"] = coordinate.variable.transpose(*order)
    return marks


def _same(marks: Any, others: Any) -> bool:
    return bool(marks.equals(others) if hasattr(marks, "equals") else marks == others)
