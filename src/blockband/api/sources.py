"""Choosing the source for a call's arguments."""

import sys
from typing import Any

import numba

from blockband.core.checks import choice, whole_number
from blockband.inputs.selection import Selection
from blockband.sources.memory import InMemory
from blockband.sources.source import RefuseMissing, Source
from blockband.sources.viewed import repeated


def source_for(selection: Selection, data: Any, threads: Any) -> Source:
    count = thread_count(threads)
    # Dask's collections can only exist once it has been imported.
    if "dask" in sys.modules and any(map(_is_dask, (data, *selection.arguments()))):
        from blockband.sources.dask import on_dask

        return on_dask(selection, data)
    return InMemory(selection.table(data), count)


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


def _is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask")
