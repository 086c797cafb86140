"""Another rule's blocks, among only the rows whose x lies in a range."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockband.inputs.edges import Edges, as_compared, as_edges
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.arrays import Array
from blockband.kernels.rows import DROPPED, FIRST_SLOT, Rows
from blockband.passes.driver import Rule
from blockband.passes.layout import Layout
from blockband.passes.moments import Blocked
from blockband.rules.edges import OnEdges, layout_on, typed_head
from blockband.sources.source import Source
from blockband.sources.viewed import viewed


@dataclass(slots=True)
class InRange:
    ends: Edges
    rule: Rule

    @classmethod
    def around(
        cls, rule_for: Callable[[Mapping[str, Any]], Rule], options: Mapping[str, Any]
    ) -> "InRange":
        for rival in ("edges", "like"):
            if options[rival] is not None:
                raise ValueError(f"give range or {rival}, not both")
        ends = options["range"]
        if isinstance(ends, str) or not hasattr(ends, "__len__") or len(ends) != 2:
            raise TypeError(f"range must be a pair (low, high), not {ends!r}")
        try:
            edges = as_edges(ends)
        except (TypeError, ValueError) as error:
            wanted = "two numbers or two times in rising order, where None opens an end"
            raise type(error)(f"range must be {wanted}, not {ends!r}") from None
        return cls(edges, rule_for({**options, "range": None}))

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        head = typed_head(source, self.ends.time_axis)
        edges = as_compared(self.ends.for_x(head.x, "range"), head.x)
        # To the other rule, rows outside are only missing. One block from end to end tells which.
        wholes = [own.blocks for own in OnEdges(self.ends).block(source, ys, False)]
        if head.groups is None and (inside := min(own.count[0] for own in wholes)) < 2:
            raise ValueError(f"at least two rows are needed in the range, not {inside}")
        ends = Inside(layout_on(edges, head.x.axis, 1))
        found = self.rule.block(viewed(source, ends.masking), ys, mapped)
        for whole, (blocks, layout, slots) in zip(wholes, found, strict=True):
            # The other rule may drop more, such as rows that have no label to be ranked within.
            dropped = np.subtract(blocks.dropped, whole.outside)
            if layout.listed is None:
                layout = Layout(layout.size, outer=layout.outer, finder=Narrowed(layout, ends))
            yield Blocked(replace(blocks, dropped=dropped, outside=whole.outside), layout, slots)


@dataclass(frozen=True)
class Inside:
    layout: Layout  # of one block

    def __call__(self, rows: Rows) -> Array:
        return np.asarray(self.layout.slots_of(rows._replace(groups=NO_CODES)) == FIRST_SLOT + 1)

    def masking(self, table: Table) -> Table:
        inside = self(table.x_rows())
        if table.x.values.dtype.kind == "f":  # a mask would make the passes take weights
            values = np.where(inside, table.x.values[:], np.nan)
            return replace(table, x=replace(table.x, values=values))
        outside = ~inside
        mask = outside if table.x.mask is None else outside | table.x.mask
        return replace(table, x=replace(table.x, mask=mask))


@dataclass(frozen=True)
class Narrowed:
    layout: Layout
    inside: Inside

    def __call__(self, rows: Rows) -> Array:
        slots = self.layout.slots_of(rows)
        slots[~self.inside(rows)] = DROPPED
        return slots
