"""Which slot each row goes to, for equal-count blocks and for given edges."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from blockband.arrays import Array
from blockband.engines.counts import require_room
from blockband.engines.grid import Grid, bare_rows
from blockband.engines.indexes import run_bounds, running_total
from blockband.engines.ranks import Found, Search, Targets, View, Wanted, narrow
from blockband.engines.source import Source
from blockband.inputs.axis import Axis
from blockband.inputs.edges import place_edges
from blockband.kernels.blocking import DIVIDED, NO_BLOCKING, NO_CUTS, Blocking, find_slots
from blockband.kernels.direct import block_of_run, first_rank
from blockband.kernels.numbers import HIGHEST_KEY, fill_keys
from blockband.kernels.rows import DROPPED, FIRST_SLOT, REFUSED, Rows

BlockRule = Callable[[Array], Array]  # each group's number of blocks, from its number of rows

_PAST_ALL_ROWS = HIGHEST_KEY  # as a cut's row: the slot begins after every row of that key


class Layout(NamedTuple):
    """Slots, and how rows find theirs. Group g's blocks are slots starts[g] … stops[g] − 1."""

    starts: Array
    stops: Array
    size: int
    blocking: Blocking = NO_BLOCKING
    listed: Array | None = None  # every row's slot, in place of a blocking

    def slots_of(self, rows: Rows) -> Array:
        if self.listed is not None:
            return self.listed[rows.first_row : rows.first_row + len(rows.x)]
        slots = np.empty(len(rows.x), np.int32)
        find_slots(slots, self.blocking, rows)
        return slots


def as_listed(starts: Array, stops: Array, counts: Array, order: Array, rows: int) -> Layout:
    """From the usable rows in the order of their slots, and how many each slot has."""
    slots = np.full(rows, DROPPED, np.int32)
    slots[order] = np.arange(len(counts), dtype=np.int32).repeat(counts)
    return Layout(starts, stops, len(counts), listed=slots)


def _blocking(grid: Grid, begins: Array, divides: Array) -> Blocking:
    """Slot i begins at leaf begins[i]: somewhere inside it if divides[i], or else at its start."""
    slots = np.arange(FIRST_SLOT, FIRST_SLOT + len(begins), dtype=np.int32)
    last = np.zeros(grid.size, np.int32)
    last[REFUSED], last[DROPPED] = REFUSED, DROPPED
    last[grid.in_order] = slots.repeat(np.append(begins[1:], len(grid.leaves)) - begins)
    first = last.copy()
    cells = grid.leaves[begins[divides]]
    leading = run_bounds(cells)[:-1]  # the first of the slots that begin in each divided cell
    first[cells[leading]] = ~(slots[divides][leading] - 1)
    in_bytes = np.empty(0, np.uint8)
    if slots[-1] < DIVIDED:
        in_bytes = np.minimum(first.view(np.uint32), DIVIDED).astype(np.uint8)
    return Blocking(grid.cells, first, in_bytes, last, NO_CUTS, NO_CUTS, 0)


def _with_cuts(blocking: Blocking, slots: Array, keys: Array, rows: Array, size: int) -> Blocking:
    cuts = np.zeros((2, size), np.int64)
    cuts[0, slots], cuts[1, slots] = keys, rows
    return blocking._replace(cut_keys=cuts[0], cut_rows=cuts[1])


class EqualCounts:
    """Equal-count blocks, first with some rows left undecided and then, given those, in full."""

    def __init__(
        self,
        source: Source,
        view: View,
        groups: int,
        rule: BlockRule,
        guess: BlockRule,
        split: bool,
    ) -> None:
        self.search: Search = narrow(
            source, Wanted(view, groups, guess, partial(_cut_ranks, rule), by_row=split)
        )
        search = self.search
        self._split = split
        self._blocks = rule(search.sizes)
        bounds = running_total(self._blocks)
        group = search.targets.groups
        cuts = np.arange(len(group)) + group + 1  # the slot that each target begins
        self._cuts, self._block = cuts, cuts - bounds[group]
        begins, divides = np.empty(bounds[-1], np.int64), np.zeros(bounds[-1], bool)
        begins[bounds[:-1]] = search.grid.bounds[:-1]
        # A one-valued leaf goes whole to one side of its cut.
        stays_before = ~search.open & ~self._joins(search.without_rows())
        begins[cuts] = search.places + stays_before
        divides[cuts] = search.open
        bounds += FIRST_SLOT
        blocking = _blocking(search.grid, begins, divides)
        self.draft = Layout(bounds[:-1], bounds[1:], int(bounds[-1]), blocking)

    def _joins(self, found: Found) -> Array:
        """Whether the run of equal x at each cut goes to the block after the cut, or later."""
        group = self.search.targets.groups
        blocks, n = self._blocks[group], self.search.sizes[group]
        return np.asarray(block_of_run(found.first, found.last, blocks, n) >= self._block)

    def settle(self, aside: Rows) -> Layout:
        found, draft = self.search.finish(aside), self.draft
        rows = found.rows if self._split else np.where(self._joins(found), 0, _PAST_ALL_ROWS)
        blocking = _with_cuts(draft.blocking, self._cuts + FIRST_SLOT, found.keys, rows, draft.size)
        return draft._replace(blocking=blocking)


def _cut_ranks(rule: BlockRule, sizes: Array) -> Targets:
    blocks = rule(sizes)
    require_room(int(blocks.sum()))
    groups = np.repeat(np.arange(len(sizes)), blocks - 1)
    block = np.arange(len(groups)) - running_total(blocks - 1)[groups] + 1
    return Targets(groups, first_rank(block, blocks[groups], sizes[groups]))


def on_edges(edges: Array, axis: Axis, groups: int) -> Layout:
    """Given edges, shared by all groups. Each group also has a slot below them and one above."""
    require_room((len(edges) - 1) * groups)
    if edges.dtype.kind == "O" or len(edges) > 4096:
        return _on_edges(edges, axis, groups)
    return _on_known_edges(edges.tobytes(), edges.dtype, axis, groups)


@lru_cache(maxsize=8)  # a stream of small chunks brings the same edges again and again
def _on_known_edges(content: bytes, dtype: np.dtype[Any], axis: Axis, groups: int) -> Layout:
    return _on_edges(np.frombuffer(content, dtype), axis, groups)


def _on_edges(edges: Array, axis: Axis, groups: int) -> Layout:
    values, falls_short = place_edges(edges, axis)
    grid, leaves, inside = _grid_for_edges(values, falls_short)
    width = len(values) + 1
    blocking = _blocking(grid, np.append(0, leaves), np.append(False, inside))
    keys, rows = np.empty(len(values), np.int64), np.where(falls_short, _PAST_ALL_ROWS, 0)
    fill_keys(keys, values)
    blocking = _with_cuts(
        blocking, np.arange(1, width) + FIRST_SLOT, keys, rows, FIRST_SLOT + width
    )
    blocking = blocking._replace(stride=width if groups > 1 else 0)
    starts = FIRST_SLOT + 1 + width * np.arange(groups)
    return Layout(starts, starts + width - 2, FIRST_SLOT + width * groups, blocking)


def _grid_for_edges(values: Array, falls_short: Array) -> tuple[Grid, Array, Array]:
    """A grid, each edge's leaf, and whether the edge lies inside that leaf or at its start."""
    finite = np.nan_to_num(values)
    inner = finite[1:-1] if len(finite) > 3 else finite  # the ends may be open, or far away
    size = min(max(256 * len(values), 4096), max(1 << 16, 4 * len(values)))
    grid = Grid.fitted(inner, np.array([0]), np.array([len(inner)]), np.array([size]))
    cells = grid.cells_of(bare_rows(finite))
    if values.dtype.kind == "f":
        return grid, cells - grid.leaves[0], np.ones(len(values), bool)
    # The whole numbers on either side of an edge often have a cell each, which needs no search.
    across = grid.cells_of(bare_rows(np.where(falls_short, values + 1, values - 1)))
    apart = np.where(falls_short, across > cells, across < cells)
    return grid, cells - grid.leaves[0] + (apart & falls_short), ~apart
