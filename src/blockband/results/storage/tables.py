"""A table of blocks as content, and back."""

from typing import Any

import numpy as np

from blockband.core.axis import axis_of
from blockband.core.blocks import Blocks, Figure, Scheme
from blockband.core.states import unpacked
from blockband.core.uncertainty import BY_CAUTION, Errors, Footing, LineErrors, PartialLine
from blockband.results.result import Content


def table_content(table: Blocks) -> Content:
    return {
        "x_name": table.x_name,
        "y_name": table.y_name,
        "x_type": table.axis.dtype.str[1:],
        "tz": table.axis.tz,
        "weighted": table.weighted,
        "split": table.split,
        "edges": table.edges,
        "cuts": table.cuts,
        "states": table.records,
        "bounds": np.asarray(table.bounds, np.int64),
        "dropped": np.asarray(table.dropped, np.int64),
        "outside": np.asarray(table.outside, np.int64),
        "figures": {name: figure._asdict() for name, figure in table.figures.items()},
        "errors": list(map(_by_name, table.errors)),
        "error_kind": table.error_kind,
        "scheme": table.scheme._asdict(),
    }


def table_from(content: Content) -> Blocks:
    axis = axis_of(np.dtype(content["x_type"]), content["tz"])
    table = Blocks(
        unpacked(content["states"]),
        axis=axis,
        figures={name: Figure(**figure) for name, figure in content["figures"].items()},
        errors=list(map(_errors_from, content["errors"])),
        error_kind=content["error_kind"],
        scheme=Scheme(**content.get("scheme", {})),
        cuts=content.get("cuts"),
        **{name: content[name] for name in _AS_THEY_ARE},
    )
    _require_consistent(table)
    return table


_AS_THEY_ARE = "x_name", "y_name", "weighted", "split", "edges", "bounds", "dropped", "outside"


def _by_name(value: Any) -> Any:
    if not hasattr(value, "_asdict"):
        return value
    return {name: _by_name(part) for name, part in value._asdict().items()}


def _errors_from(content: Content) -> Errors:
    line = content["line"] and LineErrors(**content["line"])
    if footing := content["footing"]:
        footing = Footing(**footing)._replace(line=PartialLine(**footing["line"]))
    return Errors(**content)._replace(line=line, footing=footing)


def _require_consistent(table: Blocks) -> None:
    """Kernels trust the lengths of what they are given."""
    bounds = np.asarray(table.bounds)
    lengths = np.diff(bounds).tolist()
    require(bounds.dtype.kind == "i" and bounds[0] == 0 and bounds[-1] == len(table))
    require(len(lengths) == len(table.dropped) == len(table.outside))
    require(table.error_kind in BY_CAUTION)
    require(min(lengths, default=0) >= 0)
    require(table.edges is None or set(lengths) <= {len(table.edges) - 1})
    categories = table.scheme.categories
    require(categories is None or set(lengths) <= {len(categories)})
    for figure in table.figures.values():
        require(figure.values.shape[:2] == (len(table), len(figure.headings)))
    if table.errors:
        require([errors.covariance.shape for errors in table.errors] == [(n, n) for n in lengths])


def require(holds: Any) -> None:
    if not holds:
        raise ValueError("its parts do not agree in size")
