"""Choosing the engine for a call's arguments."""

import sys
from typing import Any

from blockband.engines.memory import InMemory
from blockband.engines.source import Source
from blockband.inputs.options import thread_count
from blockband.inputs.selection import Selection


def source_for(selection: Selection, data: Any, threads: Any) -> Source:
    count = thread_count(threads)
    # Dask's collections can only exist once it has been imported.
    if "dask" in sys.modules and any(map(_is_dask, (data, *selection.arguments()))):
        from blockband.engines.dask import on_dask

        return on_dask(selection, data)
    return InMemory(selection.table(data), count)


def _is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask")
