"""The pass that takes each slot's moments, and the equal-count recipe built around it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from blockband.arrays import Array
from blockband.engines.layout import BlockRule, EqualCounts, Layout
from blockband.engines.source import Job, Source
from blockband.errors import blamed_on
from blockband.inputs.column import changed_error, frozen
from blockband.inputs.table import NO_CODES, Table, stack
from blockband.kernels.rows import ASIDE, FIRST_SLOT, REFUSED, Rows
from blockband.kernels.scatter import accumulate
from blockband.kernels.state import STATE, merge_states


@dataclass(slots=True)
class Totals:
    """For each y: the slots' states, and each group's dropped rows."""

    states: list[Array]
    dropped: Array
    aside: list[Table] = field(default_factory=list)


@dataclass
class Measure(Job[Totals]):
    layout: Layout
    ys: Sequence[int]

    def __post_init__(self) -> None:
        self.least_rows = 64 * self.layout.size

    def start(self) -> Totals:
        states = [np.zeros(self.layout.size, STATE) for _ in self.ys]
        return Totals(states, np.zeros((len(self.ys), len(self.layout.starts)), np.int64))

    def add(self, state: Totals, chunk: Table) -> None:
        given = NO_CODES
        if len(self.ys) > 1:
            given = frozen(self.layout.slots_of(chunk.rows(None)), NO_CODES.dtype)
        for i, y in enumerate(self.ys):
            aside = self.add_rows(state, i, chunk.rows(y), given)
            if state.states[i]["count"][REFUSED]:
                chunk.refuse()
        aside = np.flatnonzero(given == ASIDE) if len(given) else aside
        if len(aside):
            state.aside.append(chunk[aside])

    def add_rows(self, state: Totals, i: int, rows: Rows, given: Array) -> Array:
        """Add rows to the i-th y's states, and return the indexes of those set aside."""
        aside = np.empty(len(rows.x), np.int64)
        n = accumulate(state.states[i], state.dropped[i], aside, given, self.layout.blocking, rows)
        return aside[:n]

    def merge(self, state: Totals, later: Totals) -> Totals:
        for states, more in zip(state.states, later.states, strict=True):
            states["count"][:FIRST_SLOT] += more["count"][:FIRST_SLOT]
            merge_states(states[FIRST_SLOT:], more[FIRST_SLOT:])
        state.dropped += later.dropped
        state.aside += later.aside
        return state


@dataclass(frozen=True)
class ByX:
    """Ranks x among the rows that have one y or, if it is None, among all that have an x."""

    y: int | None

    @property
    def x_only(self) -> bool:
        return self.y is None

    def __call__(self, chunk: Table) -> Rows:
        return chunk.x_rows() if self.y is None else chunk.rows(self.y)


@dataclass(slots=True)
class Measured:
    """One y, in the slots of a layout."""

    layout: Layout
    states: Array
    dropped: Array

    def take_outside(self) -> Array:
        """On given edges, count each group's rows below and above them, and empty those slots."""
        counts, below, above = self.states["count"], self.layout.starts - 1, self.layout.stops
        outside = counts[below] + counts[above]
        counts[below] = counts[above] = 0
        return np.asarray(outside)


def measure_on(source: Source, layout: Layout, ys: Sequence[int]) -> list[Measured]:
    totals = source.fold(Measure(layout, ys))
    return [Measured(layout, *pair) for pair in zip(totals.states, totals.dropped, strict=True)]


def measure_equal_counts(
    source: Source, ys: Sequence[int], rule: BlockRule, guess: BlockRule, split: bool
) -> list[Measured]:
    """Measure each y in equal-count blocks of the rows that have it.

    Missing values change the ranks, so only ys without any can share a blocking of x alone. The
    sample says which to try that way, and the counts say whether it held.
    """
    head, results = source.head(), {}
    if len(ys) > 1 or (head.x.mask is None and source.x_alone_is_cheaper):
        sample = source.sample(256)
        hopeful = [y for y in ys if not _lacks_more_than_x(sample, y)]
        if hopeful:
            results = _measure_together(source, ByX(None), hopeful, rule, guess, split)
    for y in ys:
        if y not in results:
            with blamed_on(head.ys[y].name if len(ys) > 1 else None):
                results |= _measure_together(source, ByX(y), [y], rule, guess, split)
        if y not in results:
            raise changed_error()
    return [results[y] for y in ys]


def _lacks_more_than_x(sample: Table, y: int) -> bool:
    rows = sample.rows(y)
    lacking = np.isnan(rows.y)
    if len(rows.weights):
        lacking |= ~(rows.weights > 0)
    if sample.x.mask is None:  # x alone shows its NaN and NaT, but not its mask
        lacking &= ~sample.x.missing()
    return bool(lacking.any())


def _measure_together(
    source: Source, view: ByX, ys: Sequence[int], rule: BlockRule, guess: BlockRule, split: bool
) -> dict[int, Measured]:
    """The results for those ys whose usable rows turn out to be the ones that were ranked."""
    blocks = EqualCounts(source, view, source.head().group_count, rule, guess, split)
    totals = source.fold(Measure(blocks.draft, ys))
    ranked = blocks.search.sizes.sum()
    held = [i for i, states in enumerate(totals.states) if states["count"][ASIDE:].sum() == ranked]
    if not held:
        return {}
    aside = stack(totals.aside) if totals.aside else source.head()[:0]
    layout = blocks.settle(view(aside))
    job = Measure(layout, [ys[i] for i in held])
    kept = Totals([totals.states[i] for i in held], totals.dropped[held])
    for chunk in aside.chunks(job.chunk_rows(aside)):
        job.add(kept, chunk)
    return {y: Measured(layout, kept.states[i], kept.dropped[i]) for i, y in enumerate(job.ys)}
