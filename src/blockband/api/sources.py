"""Choosing the source for a call's arguments."""

import sys
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import numba

from blockband.api.options import FileOptions
from blockband.core.checks import choice, whole_number
from blockband.core.options import defaults_of
from blockband.inputs.arrays import OnGpuError, has_dimensions
from blockband.inputs.hashing import Workers
from blockband.inputs.lazy_tables import as_lazy, is_lazy
from blockband.inputs.selection import Selection, is_name
from blockband.sources.memory import InMemory
from blockband.sources.source import RefuseMissing, Source
from blockband.sources.threads import map_in_order
from blockband.sources.viewed import repeated

_ON_GPU = "weights", "edges", "errors", "threads"
_USUAL = defaults_of(FileOptions)


def source_for(
    selection: Selection, data: Any, threads: Any, options: Mapping[str, Any] | None = None
) -> Source:
    """A call that may run on a GPU gives all its `options`."""
    count = thread_count(threads)
    if data is not None and is_lazy(data) and any(map(is_name, selection.arguments())):
        from blockband.sources.once import on_lazy_table

        return on_lazy_table(selection, as_lazy(data), count)
    # Dask's collections can only exist once it has been imported.
    if "dask" in sys.modules and _on_dask(selection, data):
        from blockband.sources.dask import on_dask

        return on_dask(selection, data)
    try:
        return InMemory(selection.table(data, Workers(count, map_in_order)), count)
    except OnGpuError:
        if options is None:
            raise
    return _on_gpu(selection, data, options)


def _on_gpu(selection: Selection, data: Any, options: Mapping[str, Any]) -> Source:
    if find_spec("cupy") is None:
        raise ImportError('arrays on a GPU need CuPy: pip install "blockband[gpu]"')
    for name, value in options.items():
        if not _suits_gpu(name, value):
            named = 'quantiles=, or band="quantile",' if name == "quantiles" else f"{name}="
            raise ValueError(
                f"{named} is not available for arrays on a GPU; leave it out, "
                "or copy them to the host first"
            )
    from blockband.gpu.source import on_device

    return on_device(selection, data)


def _suits_gpu(name: str, value: Any) -> bool:
    if name == "blocks":
        return not (isinstance(value, str) and value == "unique")
    if name == "quantiles":  # a plot only hopes for those of its residuals
        value = getattr(value, "quantiles", value)
    usual = _USUAL[name]
    if isinstance(value, list | tuple | str):
        return name in _ON_GPU or not value or value == usual
    return name in _ON_GPU or value is usual


def read_once(data: Any, columns: Iterable[Any]) -> Any:
    """`data`, for a call that will make several sources of these columns."""
    names = dict.fromkeys(filter(is_name, columns)) if is_lazy(data) else None
    if not names:
        return data
    from blockband.sources.once import replayed

    return replayed(as_lazy(data), list(names))


def screened(source: Source, nan_policy: str) -> Source:
    """Checked for missing values, and with its rows repeated by any counts."""
    if refuses_missing(nan_policy):
        source.fold(RefuseMissing())
    return repeated(source)


def refuses_missing(nan_policy: str) -> bool:
    return nan_policy != "omit" and bool(choice(nan_policy, "nan_policy", ("omit", "raise")))


def thread_count(threads: Any) -> int:
    # Not numba.get_num_threads(), which would fix the multiprocessing start method.
    default: int = numba.config.NUMBA_NUM_THREADS
    return default if threads is None else whole_number(threads, "threads")


def _on_dask(selection: Selection, data: Any) -> bool:
    if data is not None and has_dimensions(data):  # of whose variables only some may be lazy
        return any(_is_dask(values) for values, _ in selection.found(data))
    return any(map(_is_dask, (data, *selection.arguments())))


def _is_dask(value: Any) -> bool:
    if not hasattr(type(value), "__dask_graph__"):
        return False
    if has_dimensions(value):
        return bool(value.chunks)
    return type(value).__module__.startswith("dask")
