"""Putting two tables on a common footing, and adding them."""

from dataclasses import replace

import numpy as np

from blockband.core.blocks import SKETCH, Blocks, Scheme
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import require_in_range
from blockband.core.uncertainty import BY_CAUTION, FORMER
from blockband.results.widening import widened_alike
from blockband.rules.like import same_edges
from blockband.stats.scatter import RESIDUALS
from blockband.stats.sketch import with_merged_sketches

_SAME_EDGES = Advice(
    "give both the same edges=, or make one like= the other",
    "give both the same --edges, or make one --like the other",
)
_SAME_ERRORS = Advice.naming("give both the same {}", "errors")
_ALL_AT_ONCE = Advice("use summarize_chunks", "summarize all their rows in one run")
_IN_A_STREAM = Advice(
    "these are exact, but an Accumulator's merge; or use summarize_chunks",
    "these are exact, but those of the library's Accumulator merge; or summarize all their rows "
    "in one run",
)


def aligned(first: Blocks, second: Blocks, verb: str) -> tuple[Blocks, Blocks]:
    """Both on one axis and on the same blocks, if their rules allow that."""
    if (widened := widened_alike([first, second])) is not None:
        return widened[0], widened[1]
    axis = first.common_axis(second)
    if first.scheme.within or second.scheme.within:
        if not (first.scheme.within and second.scheme.within and len(first) == len(second)):
            raise ValueError(f"cannot {verb} blocks ranked within labels with any but as many such")
        return first.on_axis(axis), second.on_axis(axis)
    mine, theirs = first.own_edges(), second.own_edges()
    like = first.scheme.like or second.scheme.like
    inner = slice(1, -1) if like else slice(None)
    if len(mine) != len(theirs) or not same_edges(mine[inner], theirs[inner]):
        raise AdvisedError(f"cannot {verb} summaries whose edges differ", _SAME_EDGES)
    if like and not first.scheme.like:
        first = replace(first, edges=theirs, scheme=second.scheme)
    elif not like and first.scheme != second.scheme:
        first = replace(first, scheme=Scheme())
    return first.on_axis(axis), second.on_axis(axis)


def on_shared_blocks(groups: list[Blocks], may_differ: bool) -> list[Blocks]:
    """The groups of a sum, each with all the blocks that one call would have given it."""
    if (widened := widened_alike(groups)) is not None:
        return widened
    if not (may_differ or any(own.scheme.like for own in groups)):
        for own in groups[1:]:
            aligned(groups[0], own, "merge")
    return groups


def merged(first: Blocks, second: Blocks) -> Blocks:
    """Of one group each or, if they `merge_whole`, of the same groups."""
    if obstacle := _obstacle(first, second):
        advice = _IN_A_STREAM if obstacle == "quantiles" else _ALL_AT_ONCE
        raise AdvisedError(f"summaries with {obstacle} cannot be merged", advice)
    found = first.own_edges() if first.scheme == Scheme() else None  # in the first's own type
    first, second = aligned(first, second, "merge")
    found = found if first.scheme == Scheme() else None
    states = first.merged(second)
    require_in_range(states.records, first.x_name, first.y_name)
    both = Blocks(
        states.records,
        states.weighted,
        first.axis,
        first.x_name,
        first.y_name,
        first.bounds,
        dropped=np.add(first.dropped, second.dropped),
        outside=np.add(first.outside, second.outside),
        edges=found if first.edges is None else first.edges,
        cuts=first.cuts if np.array_equal(first.cuts, second.cuts) else None,  # type: ignore[arg-type]
        error_kind=_error_kind(first, second),
        scheme=first.scheme,
    )
    return with_merged_sketches(both, first, second) if SKETCH in first.figures else both


def _error_kind(first: Blocks, second: Blocks) -> str:
    """Kinds may differ only in name, or because one table is too old to give any but its own."""
    kind, other = sorted((first.error_kind, second.error_kind), key=BY_CAUTION.index)
    if kind != FORMER and (first.classical, first.serial) != (second.classical, second.serial):
        fault = f'cannot merge a summary whose errors are "{kind}" with one whose are "{other}"'
        raise AdvisedError(fault, _SAME_ERRORS)
    return kind


def merge_whole(first: Blocks, second: Blocks) -> bool:
    """Whether all their groups can be added in one step."""
    if first.edges is None or second.edges is None or _obstacle(first, second):
        return False
    alike = first.scheme == second.scheme
    return alike and (first.scheme.every is not None or same_edges(first.edges, second.edges))


def _obstacle(first: Blocks, second: Blocks) -> str | None:
    if first.split or second.split:
        return "split ties"
    if first.errors or second.errors:
        return "controls or clusters"
    sketched = [SKETCH in own.figures for own in (first, second)]
    if any(sketched):
        return None if all(sketched) else "approximate quantiles on only one side"
    return next((name for name in (*first.figures, *second.figures) if name != RESIDUALS), None)
