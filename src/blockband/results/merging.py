"""Putting two tables of one group on a common footing, and adding them."""

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import require_in_range
from blockband.core.uncertainty import BY_CAUTION
from blockband.stats.scatter import RESIDUALS

_SAME_EDGES = Advice.naming("give both the same {}", "edges")
_ALL_AT_ONCE = Advice("use summarize_chunks", "summarize all their rows in one run")


def aligned(first: Blocks, second: Blocks, verb: str) -> tuple[Blocks, Blocks]:
    """Both on one axis, given that they have the same edges."""
    axis = first.common_axis(second)
    mine, theirs = first.own_edges(), second.own_edges()
    open_ends = (mine != mine) & (theirs != theirs) if len(mine) == len(theirs) else None
    if open_ends is None or not ((mine == theirs) | open_ends).all():
        raise AdvisedError(f"cannot {verb} summaries whose edges differ", _SAME_EDGES)
    return first.on_axis(axis), second.on_axis(axis)


def merged(first: Blocks, second: Blocks) -> Blocks:
    for blocks in (first, second):
        if obstacle := _obstacle(blocks):
            raise AdvisedError(f"summaries with {obstacle} cannot be merged", _ALL_AT_ONCE)
    edges = first.own_edges()
    first, second = aligned(first, second, "merge")
    states = first.merged(second)
    require_in_range(states.records, first.x_name, first.y_name)
    return Blocks(
        states.records,
        states.weighted,
        first.axis,
        first.x_name,
        first.y_name,
        first.bounds,
        dropped=(first.dropped[0] + second.dropped[0],),
        outside=(first.outside[0] + second.outside[0],),
        edges=edges,
        cuts=first.cuts if np.array_equal(first.cuts, second.cuts) else None,  # type: ignore[arg-type]
        error_kind=min(first.error_kind, second.error_kind, key=BY_CAUTION.index),
    )


def _obstacle(blocks: Blocks) -> str | None:
    if blocks.split:
        return "split ties"
    figures = (name for name in blocks.figures if name != RESIDUALS)
    return "controls or clusters" if blocks.errors else next(figures, None)
