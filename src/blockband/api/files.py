"""A call of `summarize_file`: its files, how they are read, and what the caller is told."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from blockband.api.call import Call, require_one
from blockband.api.options import TextFileOptions
from blockband.api.sources import refuses_missing, thread_count
from blockband.inputs.table import Table
from blockband.passes.driver import Rule
from blockband.readers.files import FILE_COLUMN
from blockband.readers.notes import FileWarning, Notify
from blockband.readers.options import TextOptions
from blockband.readers.parts import Reading
from blockband.readers.paths import locate
from blockband.readers.spool import Spool
from blockband.readers.zones import Zone, in_zone
from blockband.rules.edges import OnEdges
from blockband.rules.every import Every
from blockband.rules.in_range import InRange
from blockband.sources.files import source_of_files
from blockband.sources.source import Source
from blockband.sources.threads import map_in_order

R = TypeVar("R")
_CALLER = 3  # frames up, past `summarize_file`


def from_files(
    path: Any,
    call: Call,
    result: Callable[[Source], R],
    check: Callable[[Table], None] | None = None,
) -> R:
    """`check` is shown the first rows, before the others are read."""
    notes: list[FileWarning] = []
    threads = thread_count(call.options["threads"])
    with closing(Spool()) as spool:
        reading = _reading(call, threads, spool, call.options["on_warning"] or notes.append)
        if check is not None:
            reading = replace(reading, check=partial(_check_both, reading.check, check))
        source = source_of_files(locate(path, reading.notify), reading, threads)
        for note in notes:
            warnings.warn(note, stacklevel=_CALLER)
        if reading.by_file:
            by = [(FILE_COLUMN, FILE_COLUMN), *call.selection.by]
            call.selection = replace(call.selection, by=by)
        return result(call.prepared(source))


def _reading(call: Call, threads: int, spool: Spool, notify: Notify) -> Reading:
    options = call.options
    require_one(call.selection.x[1], "x")
    call.selection.names()
    zone = Zone.asked(options["tz"], options["every"])
    return Reading(
        call.selection,
        _text_options(options),
        zone,
        by_file=bool(options["by_file"]),
        refuses_missing=refuses_missing(options["nan_policy"]),
        each=partial(map_in_order, threads=threads),
        spool=spool,
        report=options["progress"] or (lambda _: None),
        notify=notify,
        check=lambda first: _check_edges(call.request.rule, in_zone(zone.given, first)),
    )


def _check_both(one: Callable[[Table], None], other: Callable[[Table], None], first: Table) -> None:
    one(first)
    other(first)


def _check_edges(rule: Rule, first: Table) -> None:
    # Rows without any x have no type to go by.
    option = "range" if isinstance(rule, InRange) else "edges"
    rule = OnEdges(rule.ends) if isinstance(rule, InRange) else rule
    if isinstance(rule, OnEdges) and (first.x.axis.timed or not first.x.is_blank()):
        rule.edges.for_x(first.x, option)
    if isinstance(rule, Every) and not first.x.is_blank():
        rule.step.require_fit(first.x.axis, first.x.name)


def _text_options(options: Mapping[str, Any]) -> TextOptions:
    given = {name: options[name] for name in TextFileOptions.__annotations__}
    for name in ("na_values", "keep_labels", "keep"):
        given[name] = tuple(np.atleast_1d(given[name]).astype(str).tolist())
    return TextOptions(**given)
