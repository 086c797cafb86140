"""One block for each label of a text or categorical x."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockband.core.blocks import Scheme
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import counts_in, taken
from blockband.inputs.column import Column, frozen
from blockband.inputs.table import NO_CODES, NO_FLOATS, Table
from blockband.kernels.coded import QUEUE, add_coded
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.moments import Accumulate, Blocked, Totals, tabled
from blockband.rules.edges import layout_on
from blockband.sources.source import CHUNK, Source

_FOR_NUMBERS = "edges", "every", "range", "within", "cuts"
_FEW = 200  # categories, whose queues fit the cache
_LONG = 1 << 14  # rows, which repay loading a kernel of their own
_MANY = 100  # categories, beyond which text that reads as decimals or dates is likely a mistake
_DECIMAL_OR_DATE = re.compile(r"[-+]?\d+[-./:,]\d")
_CONVERT = Advice(
    'convert it first, or give blocks="unique" for a block each',
    "convert it first, or give --blocks unique for a block each",
)


@dataclass(slots=True)
class Categories:
    fixed: Sequence[Hashable] | None = None  # a baseline's; rows of any others are `outside`
    insists: bool = False  # whether even text that looks like numbers is meant as labels

    @classmethod
    def of(cls, options: Mapping[str, Any], x: Column, alone: bool) -> "Categories":
        """Unless x is `alone`, the options for numbers are meant for the other columns."""
        blocks = options["blocks"]
        given = [name for name in _FOR_NUMBERS if options.get(name) is not None]
        given += ["blocks"] * (blocks not in (None, "auto", "unique"))
        given += ["split ties"] * (options["ties"] == "split")
        given += ["balance"] * (options["balance"] == "weight")
        if given and alone:
            raise TypeError(
                f"{x.name} holds text or categories, which get a block each, so {given[0]} cannot "
                "apply; if it is meant to hold numbers or times, convert it first"
            )
        return cls(insists=blocks == "unique")

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> list[Blocked]:
        head = source.head()
        own = self._labels_of(head.x)
        categories = tuple(own if self.fixed is None else self.fixed)
        # A baseline's category that no row has takes a code beyond those in use.
        codes = {label: code for code, label in enumerate(dict.fromkeys([*own, *categories]))}
        groups = head.group_count
        edges = np.arange(max(len(codes), 1) + 1, dtype=head.x.axis.dtype)
        layout = layout_on(edges, head.x.axis, groups)
        job = ByCode if ByCode.suits(source, len(codes)) else Accumulate
        totals = source.fold(job(layout, ys, groups))
        by_group = np.arange(FIRST_SLOT, layout.size).reshape(groups, -1)
        slots = by_group[:, [1 + codes[label] for label in categories]].ravel()
        bounds = len(categories) * np.arange(groups + 1)
        found = []
        for y, records, dropped in zip(ys, totals.records, totals.dropped, strict=True):
            counts = counts_in(records)[by_group]
            unlabelled = counts[:, 0]  # whose code lies below the first edge
            blocks = tabled(head, y, taken(records, slots), bounds, dropped + unlabelled)
            blocks.outside = counts[:, 1:].sum(axis=1) - blocks.count.reshape(groups, -1).sum(
                axis=1
            )
            blocks.scheme = Scheme(categories=categories)
            found.append(Blocked(blocks, layout, slots))
        return found

    def _labels_of(self, x: Column) -> Sequence[Hashable]:
        if x.vocabulary is None:  # as in a batch that has no x
            return ()
        labels = x.vocabulary.labels
        if len(labels) > _MANY and self.fixed is None and not self.insists:
            some = labels[:: len(labels) // _MANY]
            if 2 * sum(bool(_DECIMAL_OR_DATE.match(str(label))) for label in some) > len(some):
                fault = f"{x.name} holds {len(labels):,} texts that look like numbers or times"
                raise AdvisedError(f"{fault}, such as {some[_MANY // 2]!r}", _CONVERT)
        return labels


class ByCode(Accumulate):
    """The same totals, but with x as a float, which is only a code and is soon forgotten."""

    @staticmethod
    def suits(source: Source, categories: int) -> bool:
        head = source.head()
        plain = head.groups is None and head.x.vocabulary is not None
        return plain and categories <= _FEW and len(source) >= _LONG

    def __post_init__(self) -> None:
        self.least_rows = CHUNK // 2

    def add(self, state: Totals, chunk: Table) -> None:
        codes = frozen(chunk.x.values[:], NO_CODES.dtype)
        slots = self.layout.size - FIRST_SLOT
        room = np.empty((2, slots * QUEUE)), np.empty(slots + QUEUE, np.int32)
        without_x = replace(chunk, x=Column("", NO_FLOATS, chunk.x.mask))
        for i, y in enumerate(self.ys):
            records = state.records[i][FIRST_SLOT:]
            before = counts_in(records).sum()
            if not add_coded(records, codes, without_x.rows(y).columns(), *room):
                chunk.refuse()
            state.dropped[i] += len(codes) - (counts_in(records).sum() - before)
