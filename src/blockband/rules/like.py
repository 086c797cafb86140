"""The blocks of a baseline, with both ends opened. Each column or group may have its own."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from blockband.core.axis import Axis
from blockband.core.blocks import Blocks
from blockband.core.labels import all_labels
from blockband.core.limits import require_room
from blockband.inputs.column import Column
from blockband.inputs.edges import Edges, as_compared, as_edges, kind_of
from blockband.inputs.names import shared_name
from blockband.kernels.arrays import Array
from blockband.kernels.rows import FIRST_SLOT, Rows
from blockband.passes.driver import Rule
from blockband.passes.indexes import running_total
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked, tabled
from blockband.passes.splits import parts_of
from blockband.rules.categories import Categories
from blockband.rules.counts import require_alone
from blockband.rules.edges import OnEdges, is_untyped, layout_on, typed_head
from blockband.sources.source import Source

Baseline: TypeAlias = Blocks | Mapping[Hashable, Blocks]  # for all groups, or by their labels


@dataclass(slots=True)
class Like:
    rules: Sequence[Rule]  # one for each y
    baselines: Sequence[Baseline]

    @classmethod
    def asked(cls, options: Mapping[str, Any]) -> "Like | None":
        if (baselines := options["like"]) is None:
            return None
        require_alone(options, "like", "blocks", "edges", "every")
        rules = {id(own): own for own in baselines}
        rules = {key: _rule_like(own) for key, own in rules.items()}
        return cls([rules[id(own)] for own in baselines], baselines)

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> Iterator[Blocked]:
        for _, sharing in groupby(ys, lambda y: id(self.rules[y])):
            own = list(sharing)
            rule = self.rules[own[0]]
            _require_same_kind(self.baselines[own[0]], source)
            for blocked in rule.block(source, own, mapped):
                blocked.blocks.cuts = _kept_cuts(self.baselines[own[0]])
                blocked.blocks.scheme = blocked.blocks.scheme._replace(like=True)
                yield blocked

    def require_same_x(self, source: Source) -> None:
        for baseline in self.baselines:
            _require_same_kind(baseline, source)  # which says more
            model = next(iter(_filled(baseline).values()))
            shared_name("x", source.head().x.name, model.x_name, "the baseline")

    def allow_only_new_groups(self) -> None:
        """For a part of the rows, in which that is no sign of a wrong column."""
        for rule in self.rules:
            if isinstance(rule, ByGroup):
                rule.needs_known = False

    def with_own_edges(
        self, tables: list[Blocks], labels: Sequence[Hashable], x: Column
    ) -> list[Blocks]:
        """A table has one set of edges, so groups that have their own must each have a table."""
        found = []
        for rule, table in zip(self.rules, tables, strict=True):
            if isinstance(rule, ByGroup):
                for g, label in enumerate(labels):
                    edges = rule.edges_of(label, x)
                    cuts = _cuts_among(rule.cuts, [edges])
                    found.append(replace(table.group(g), edges=edges, cuts=cuts))
            else:
                found.append(table)
        return found


def _filled(baseline: Baseline) -> dict[Hashable, Blocks]:
    tables = {None: baseline} if isinstance(baseline, Blocks) else baseline
    return {label: own for label, own in tables.items() if len(own)}


def _require_same_kind(baseline: Baseline, source: Source) -> None:
    model, x = next(iter(_filled(baseline).values())), source.head().x
    if x.vocabulary is None and is_untyped(x):
        return
    theirs = _held(model.axis, model.scheme.categories is not None)
    if (mine := _held(x.axis, x.vocabulary is not None)) != theirs:
        raise TypeError(f"the baseline given to like has {theirs}, but {x.name} holds {mine}")


def _held(axis: Axis, labelled: bool) -> str:
    if labelled:
        return "categories"
    zone = " with a zone" if axis.tz else " without a zone"
    return kind_of(axis.dtype) + zone * (axis.dtype.kind == "M")


def _kept_cuts(baseline: Baseline) -> Array | None:
    """Those that are an inner edge in some group, and so stay uncrossed when the ends open."""
    if not (tables := [own for own in _filled(baseline).values() if own.cuts is not None]):
        return None
    cuts = np.unique(np.concatenate([own.cuts for own in tables]))
    return _cuts_among(cuts, [own.own_edges() for own in tables])


def _cuts_among(cuts: Array | None, edges: Sequence[Array]) -> Array | None:
    if cuts is None:
        return None
    kept = np.any([np.isin(cuts, own[1:-1]) for own in edges], axis=0)
    return cuts[kept] if kept.any() else None


def as_baseline_compared(edges: Array, x: Column) -> Array:
    """An edge that was a float32, as its 0.2 shows by its digits, takes in all that round to it."""
    if edges.dtype == np.float64:
        with np.errstate(over="ignore"):
            narrow = edges.astype(np.float32)
            rounded = (narrow == edges) & (edges != np.floor(edges))
            rounded[rounded] = narrow[rounded].astype(str).astype(float) != edges[rounded]
            halfway = (edges + np.nextafter(narrow, -np.inf)) / 2
        edges = np.where(rounded, np.nextafter(halfway, np.inf), edges)
    return as_compared(edges, x)


def _rule_like(baseline: Baseline) -> Rule:
    if not (tables := _filled(baseline)):
        raise ValueError("the baseline has no blocks, since it had no usable row")
    if categories := [own.scheme.categories for own in tables.values() if own.scheme.categories]:
        return Categories(all_labels(categories))
    edges = {label: opened_edges(own) for label, own in tables.items()}
    first, *rest = edges.values()
    # Equal counts may chance to give all the groups the same edges, but say nothing of a new one.
    given = isinstance(baseline, Blocks) or all(own.edges is not None for own in tables.values())
    shared = given and all(same_edges(first.values, own.values) for own in rest)
    return OnEdges(first, as_baseline_compared) if shared else ByGroup(edges, _kept_cuts(baseline))


def opened_edges(baseline: Blocks) -> Edges:
    """Those of a table of one group."""
    if isinstance(baseline.scheme.every, str) and baseline.axis.dtype.kind == "M":
        raise ValueError(
            "a baseline of calendar blocks has none for other dates; "
            f"use every={baseline.scheme.every!r}"
        )
    require_intervals(baseline, "like")
    return _opened(baseline.own_edges()[1:-1], baseline.axis.tz)


def _opened(inner: Array, tz: str | None) -> Edges:
    if inner.dtype.kind == "f":
        return Edges(np.concatenate([[-np.inf], inner, [np.inf]]))
    if inner.dtype.kind not in "mM":
        return as_edges([None, *inner.tolist(), None])
    ends = np.full(1, "NaT", inner.dtype)
    zones = (tz,) if inner.dtype.kind == "M" else ()
    return Edges(np.concatenate([ends, inner, ends]), zones)


def require_intervals(table: Blocks, purpose: str) -> None:
    """That x alone tells a row's block."""
    least, greatest = table.x_keys
    if table.scheme.within is not None:
        cause = f"were ranked within {table.scheme.within}"
    elif table.split and (greatest[:-1] == least[1:]).any():
        cause = "split ties"
    else:
        return
    raise ValueError(f"{purpose} needs blocks that do not overlap in x, but these {cause}")


def same_edges(mine: Array, theirs: Array) -> bool:
    """An open end among times is NaT, which equals nothing."""
    if len(mine) != len(theirs):
        return False
    return bool(((mine == theirs) | ((mine != mine) & (theirs != theirs))).all())


@dataclass(slots=True)
class ByGroup:
    """A group that the baseline lacks is parted only at the cuts, so a new label stops no job."""

    edges: Mapping[Hashable, Edges]
    cuts: Array | None
    needs_known: bool = True  # whether rows that have none of those labels are refused

    def edges_of(self, label: Hashable, x: Column) -> Array:
        if label in self.edges:
            return self.edges[label].for_x(x)
        return _opened(np.empty(0) if self.cuts is None else self.cuts, x.axis.tz).for_x(x)

    def block(self, source: Source, ys: Sequence[int], mapped: bool) -> list[Blocked]:
        head = typed_head(source, next(iter(self.edges.values())).time_axis)
        labels = head.groups.vocabulary.labels if head.groups and head.groups.vocabulary else ()
        if self.needs_known and labels and not any(label in self.edges for label in labels):
            raise ValueError(
                f"the baseline has none of these groups: it has {next(iter(self.edges))!r} and "
                f"so on, but they are {labels[0]!r} and so on"
            )
        edges = [self.edges_of(label, head.x) for label in labels or [None]]
        edges = [as_baseline_compared(own, head.x) for own in edges]
        bounds = running_total(np.array([len(own) - 1 for own in edges]))
        require_room(int(bounds[-1]))
        layout = Layout(FIRST_SLOT + int(bounds[-1]), finder=OwnEdges.of(edges, head.x))
        totals = source.fold(Accumulate(layout, ys, head.group_count))
        return [
            Blocked(tabled(head, y, records[FIRST_SLOT:], bounds, dropped), layout)
            for y, records, dropped in zip(ys, totals.records, totals.dropped, strict=True)
        ]


@dataclass(frozen=True)
class OwnEdges:
    """Finds a row's place among all the groups' edges, and from that its block in its own group."""

    among_all: Layout
    firsts: Array  # each group's first slot, after one for each kind of row that has no block
    starts: Array  # of the slots, among all

    @classmethod
    def of(cls, edges: Sequence[Array], x: Column) -> "OwnEdges":
        exact = object if any(own.dtype.kind == "O" for own in edges) else None
        inner = [np.asarray(own[1:-1], exact) for own in edges]
        distinct = np.unique(np.concatenate(inner))
        among_all = layout_on(np.concatenate([edges[0][:1], distinct, edges[0][-1:]]), x.axis, 1)
        starts = [np.zeros(1)] * FIRST_SLOT
        starts += [np.append(0, FIRST_SLOT + 2 + distinct.searchsorted(own)) for own in inner]
        firsts = running_total(np.array(list(map(len, starts))))
        return cls(among_all, firsts, np.concatenate(starts))

    def __call__(self, rows: Rows) -> Array:
        places = self.among_all.slots_of(rows)
        owners = np.where(places < FIRST_SLOT, places, rows.groups + FIRST_SLOT)
        return parts_of(owners, places, self.firsts, self.starts, np.arange(len(self.starts)))
