"""Arrays of several dimensions, each of whose elements is a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blockband.inputs.arrays import has_dimensions, require_aligned, require_on_host
from blockband.inputs.libraries import is_series, is_table


def is_grid(values: Any) -> bool:
    return not is_series(values) and getattr(values, "ndim", 1) > 1 and not is_table(values)


def flattened(columns: Sequence[tuple[Any, str]]) -> list[Any]:
    """Each as one column, in the C order of the first that has the most dimensions."""
    full = fullest(columns)
    for values, name in columns:
        require_on_host(values, name)
    return [
        _spread(values, full) if has_dimensions(values) else np.ravel(values)
        for values, _ in columns
    ]


def fullest(columns: Sequence[tuple[Any, str]]) -> Any:
    """The array whose shape all share. Named dimensions may be in another order, or be fewer."""
    full, full_name = max(columns, key=lambda own: (_ndim(own[0]), has_dimensions(own[0])))
    for values, name in columns:
        if has_dimensions(values) and has_dimensions(full):
            fits = values.sizes.items() <= full.sizes.items()
            own, wanted = dict(values.sizes), dict(full.sizes)
        else:
            own, wanted = np.shape(values), tuple(full.shape)  # type: ignore[assignment]
            fits = own == wanted
        if not fits:
            raise ValueError(
                f"{full_name} has the shape {wanted} but {name} has {own}; "
                "they must be one-dimensional, or of one shape"
            )
    require_aligned(columns, same_dimensions=False)
    return full


def _ndim(values: Any) -> int:
    return int(getattr(values, "ndim", 1))


def _spread(values: Any, full: Any) -> Any:
    """An xarray array, with its name and units, repeated along the dimensions that it lacks."""
    import xarray as xr

    sizes = dict(full.sizes if has_dimensions(full) else values.sizes)
    variable = getattr(values, "variable", values)
    if variable.ndim == 1:  # whose type may be one of pandas, such as times with a zone
        places: Any = xr.Variable(variable.dims, np.arange(variable.size))
        flat = variable.to_base_variable()[np.ravel(places.set_dims(sizes).data)]
    else:
        flat = xr.Variable("row", np.ravel(variable.set_dims(sizes).data), variable.attrs)
    return xr.DataArray(flat, name=getattr(values, "name", None)).rename({flat.dims[0]: "row"})
