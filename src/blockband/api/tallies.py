"""What an Accumulator's options mean: how its rows are tallied, merged and shown."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from blockband.api.baselines import baselines_in
from blockband.api.batch_form import Form, Grouping, groupings_after, groupings_of
from blockband.api.call import Call
from blockband.api.options import FileOptions
from blockband.core.blocks import SKETCH, Blocks
from blockband.core.checks import whole_number
from blockband.core.limits import MOST_BLOCKS, MOST_SKETCHED, require_sketch_room, require_two_rows
from blockband.core.options import defaults_of
from blockband.inputs.column import Column
from blockband.inputs.edges import Edges
from blockband.kernels.batches import MODERATE, is_extreme
from blockband.kernels.direct import DEFAULT_BLOCKS
from blockband.passes.driver import Request
from blockband.passes.quantiles import Quantiles
from blockband.passes.sketch import Sketch
from blockband.results.result import Content
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.rules import rule_for
from blockband.rules.edges import OnEdges
from blockband.rules.every import Every
from blockband.rules.fine_cells import MOST_FOUND_BLOCKS, FineCells, blocks_from
from blockband.rules.like import Like, same_edges
from blockband.sources.pending import Room
from blockband.sources.source import Source
from blockband.stats.sketch import NOTE, joined_levels, with_quantiles

Tally: TypeAlias = Summary | Summaries  # of the blocks themselves, or of cells to make them from

_FIRST_WAITING, _USUAL_WAITING, _MOST_WAITING = 30_000, 500_000, 2_000_000  # rows
_BYTES_PER_ROW = 2  # of a tally, that take less time to merge than a row does to measure
_LEAST_REACH = 1 << 10  # blocks that waiting rows may add at each end, where there is room


class Plan:
    def __init__(self, blocks: Any, edges: Any, every: Any, like: Any, quantiles: Any) -> None:
        self.blocks = None if blocks is None else whole_number(blocks, "blocks")
        if isinstance(like, Summaries) and like.of_columns and like:
            raise ValueError(
                "an Accumulator has one x and one y, but the baseline has several columns; make "
                f"one for each, as with like=baseline[{next(iter(like))!r}]"
            )
        self.like, self.groupings = like, groupings(like)
        self.levels = None if quantiles is None else Quantiles.at(quantiles).levels.tolist()
        if edges is None and every is None and like is None:
            if self.levels:
                raise ValueError("quantiles need fixed blocks; give edges, every or like")
            self.rule: Any = FineCells(self.blocks or DEFAULT_BLOCKS)
            self.rule.require_room(1)
        else:
            given = {"blocks": blocks, "edges": edges, "every": every}
            given["like"] = None if like is None else baselines_in(like, None, len(self.groupings))
            self.rule = rule_for(defaults_of(FileOptions) | given)
            if isinstance(self.rule, Like):
                self.rule.allow_only_new_groups()
        if self.levels and self._edges:
            require_sketch_room(len(self._edges.values) - 1)

    @property
    def _edges(self) -> Edges | None:
        return self.rule.edges if isinstance(self.rule, OnEdges) else None

    @property
    def _every(self) -> str | float | None:
        return self.rule.step.name if isinstance(self.rule, Every) else None

    def content(self) -> Content:
        return {
            "blocks": self.blocks,
            "edges": self._edges and self._edges._asdict(),
            "every": self._every,
            "like": None if self.like is None else self.like._content(),
            "quantiles": self.levels,
        }

    @classmethod
    def from_content(cls, content: Content) -> "Plan":
        edges = content["edges"] and Edges(**content["edges"])
        return cls(**content | {"edges": edges, "like": tally_from(content["like"])})

    def described(self) -> str:
        if isinstance(self.rule, FineCells):
            return f"finding {self.blocks or f'up to {DEFAULT_BLOCKS}'} blocks"
        blocks = "in a baseline's blocks" if self._every is None else f"in blocks of {self._every}"
        if self._edges:
            blocks = f"between {len(self._edges.values):,} edges"
        return f"{blocks}; {NOTE}" if self.levels else blocks

    def joined(self, other: "Plan") -> "Plan":
        """That of a sum. Whether two baselines have the same edges, their tallies will show."""
        mine, theirs = self._edges, other._edges
        agree = {
            "blocks": self.blocks == other.blocks,
            "edges": same_edges(mine.values, theirs.values) if mine and theirs else mine is theirs,
            "every": self._every == other._every,
            "like": (self.like is None) == (other.like is None),
            "quantiles": (self.levels is None) == (other.levels is None),
        }
        if differing := [name for name, same in agree.items() if not same]:
            raise ValueError(f"cannot merge accumulators that differ in {' and '.join(differing)}")
        if self.levels == other.levels:
            return self
        levels = joined_levels(self.levels or [], other.levels or [])
        return Plan(self.blocks, mine, self._every, self.like, levels)

    def checked(self, form: Form) -> Form:
        """That its groups go with any baseline's."""
        if self.groupings:
            if len(form.groupings) != len(self.groupings):
                baselines_in(self.like, None, len(form.groupings))  # which says what is wrong
            groupings_after(form.groupings, self.groupings)
        return form

    def measured(self, call: Call, source: Source) -> Tally:
        """The call gives only the columns' names."""
        if source.head().x.vocabulary is not None:
            raise TypeError("an Accumulator's x must hold numbers or times; give labels as by=")
        call.request = Request(self.rule, [Sketch()] if self.levels else [])
        return call.result(source)

    def merged(self, first: Any, second: Any) -> Any:
        """Of two tallies of one kind, either of which may be None."""
        if first is None or second is None:
            return second if first is None else first
        if not isinstance(self.rule, FineCells):
            return first + second
        if isinstance(first, Summary):
            return Summary(self.rule.merged(first._blocks, second._blocks))
        return first._merged_whole(second, self.rule.merged)

    def shown(self, tally: Tally) -> Tally:
        if self.levels:
            return at_levels(tally, self.levels)
        if not isinstance(self.rule, FineCells):
            return tally
        if isinstance(tally, Summary):
            usable = int(tally.count.sum())
            require_two_rows(usable + tally.dropped, usable)
        return _changed(tally, lambda cells: blocks_from(cells, self.blocks))

    def room(self, tally: Tally, x: Column) -> Room | None:
        """For more rows with this type of x; None if each batch must be measured as it comes."""
        tables = tables_of(tally)
        if not (tables and all(_can_take(table, x) for table in tables)):
            return None
        rows = min(_worth_waiting_for(tables), _MOST_WAITING)
        groups = sum(table.group_count for table in tables)
        if isinstance(self.rule, FineCells):
            return Room(rows, MOST_FOUND_BLOCKS // self.rule.blocks - groups)
        most = 9 * (MOST_SKETCHED if self.levels else MOST_BLOCKS) // 10  # rules count a margin
        blocks = max(len(table) // table.group_count for table in tables)
        if not isinstance(self.rule, Every):
            return Room(rows, most // blocks - groups)
        reach = min((most // groups - blocks) // 8, max(blocks, _LEAST_REACH))
        if reach < 1:
            return None
        new_labels = most // (blocks + 3 * reach) - groups  # months differ in length
        return Room(rows, new_labels, _range_of(tables[0], x, reach))


def _can_take(table: Blocks, x: Column) -> bool:
    """Whether moderate rows are sure to merge into it."""
    if not len(table) or (table.axis != x.axis and table.axis.dtype.kind != "f"):
        return False
    figures = table.mean("x"), table.mean("y"), np.sqrt(table.xx), np.sqrt(table.yy), table.weight
    return not any(is_extreme(np.abs(own), MODERATE).any() for own in figures)


def _worth_waiting_for(tables: list[Blocks]) -> int:
    """Few rows while a stream is short and its tables small, since a program may keep thousands."""
    repaying = sum(own.records.nbytes + _sketch_bytes(own) for own in tables) // _BYTES_PER_ROW
    seen = sum(int(own.count.sum() + np.sum(own.outside)) for own in tables)
    if max(seen, repaying // 8) < _FIRST_WAITING // 2:
        return _FIRST_WAITING
    return _USUAL_WAITING << (repaying // _USUAL_WAITING).bit_length()


def _sketch_bytes(table: Blocks) -> int:
    return table.figures[SKETCH].values.nbytes if SKETCH in table.figures else 0


def _range_of(table: Blocks, x: Column, reach: int) -> tuple[float, float]:
    """That of its edges and this many more blocks at each end, in the steps that x is stored in."""
    edges = table.own_edges()
    ends = edges[[0, -1]]
    low, high = (ends.astype(x.axis.dtype) if x.axis.timed else ends).astype(float).tolist()
    margin = reach * (high - low) / (len(edges) - 1)
    return low - margin, high + margin


def tables_of(tally: Tally) -> list[Blocks]:
    return [tally._blocks] if isinstance(tally, Summary) else list(tally._tables)


def groupings(tally: Any) -> list[Grouping]:
    return groupings_of(tally.key_names, tally) if isinstance(tally, Summaries) else []


def tally_from(content: Content | None) -> Tally | None:
    if content is None:
        return None
    return (Summaries if "labels" in content else Summary)._from_content(content)


def at_levels(tally: Tally, levels: list[float]) -> Tally:
    """With these quantiles, from its sketches."""
    return _changed(tally, lambda own: with_quantiles(own, levels))


def _changed(tally: Tally, change: Callable[[Blocks], Blocks]) -> Tally:
    tables = list(map(change, tables_of(tally)))
    if isinstance(tally, Summary):
        return Summary(tables[0])
    return Summaries(tally, tables, tally.key_names, dropped=tally.dropped)
