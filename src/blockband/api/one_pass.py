"""A call of `summarize_chunks` on an iterator that can be read only once."""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any

from blockband.api.call import Call
from blockband.api.sources import thread_count
from blockband.inputs.column import Column
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.rules.like import Like
from blockband.sources.chunks import tables_in
from blockband.sources.memory import InMemory

FIXED_BLOCKS = "edges", "every", "like"  # the options whose blocks do not depend on the other rows


def summarized_once(chunks: Iterable[Any], call: Call) -> Summary | Summaries:
    if not any(call.options[name] is not None for name in FIXED_BLOCKS):
        raise TypeError(
            "read must be a function that returns a fresh iterator of chunks, since the data are "
            "read more than once; for a single pass, give edges, or use blockband.Accumulator"
        )
    selection, threads = call.selection, thread_count(call.options["threads"])
    tables = tables_in(chunks, selection)
    adjusted = selection.controls or selection.absorb or selection.clusters
    # Only all the rows can show that none of their groups is in the baseline.
    by_label = isinstance(call.request.rule, Like) and selection.by
    if not (adjusted or by_label or call.request.figures):
        return reduce(add, (call.result(call.prepared(InMemory(t, threads))) for t in tables))
    from blockband.sources.once import on_tables

    copies = (table.mapped(Column.copy) for table in tables)
    source = on_tables(copies, selection, threads, of_one_type=False, compact=True)
    return call.result(call.prepared(source))
