"""From a caller's arrays on a GPU to CuPy's views of them."""

from collections.abc import Sequence
from typing import Any

import cupy as cp

from blockband.inputs.arrays import bare_values, gpu_of
from blockband.inputs.grids import fullest, is_grid

Given = tuple[Any, str]  # a column, and its name


def common_device(columns: Sequence[Given]) -> int:
    devices = {gpu_of(bare_values(values)): name for values, name in columns}
    if len(devices) > 1:
        places = (f"{name} is on {_place(device)}" for device, name in devices.items())
        raise TypeError(f"{' but '.join(places)}; put all the columns in one place")
    return next(iter(devices)) or 0


def _place(device: int | None) -> str:
    return "the host" if device is None else f"GPU {device}"


def flat_views(columns: Sequence[Given]) -> list[Given]:
    """On the current device, whose current stream then waits for the work that made them."""
    views = [(_view(values, name), name) for values, name in columns]
    fullest(views)  # refuses unequal shapes
    return [(view.reshape(-1) if is_grid(view) else view, name) for view, name in views]


def _view(values: Any, name: str) -> Any:
    if bare_values(values) is not values:  # whose dimensions or units would be lost
        raise TypeError(f"{name} is a {type(values).__name__} on a GPU; give the array inside it")
    values = values.detach() if getattr(values, "requires_grad", False) else values
    if "bfloat16" in str(values.dtype):  # which CuPy's kernels in Python cannot read
        values = values.float() if hasattr(values, "float") else values.astype("float32")
    view = values if isinstance(values, cp.ndarray) else cp.from_dlpack(values)
    if view.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold numbers, not {view.dtype}; convert it first")
    if view.dtype == "u8":  # which those kernels would compare as signed
        raise TypeError(
            f"{name} is uint64, which a GPU cannot order; convert it to int64 or floats"
        )
    if not view.ndim:
        raise TypeError(f"{name} must be an array, not a single value")
    return view
