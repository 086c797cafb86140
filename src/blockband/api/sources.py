"""Choosing the engine for a call's arguments."""

from typing import Any

from blockband.engines.memory import InMemory
from blockband.engines.source import Source
from blockband.inputs.options import thread_count
from blockband.inputs.selection import Selection


def source_for(selection: Selection, data: Any, threads: Any) -> Source:
    count = thread_count(threads)
    for value in (data, *selection.arguments()):
        if hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask"):
            from blockband.engines.dask import on_dask

            return on_dask(selection, data)
    return InMemory(selection.table(data), count)
