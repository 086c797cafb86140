"""The pass that adds up the scores of any figures of a regression, by row or by cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockband.core.products import gram
from blockband.inputs.column import frozen
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.intervals import find_places, room_to_search
from blockband.kernels.ordering import LEFT_OUT
from blockband.kernels.pieces import add_by_cluster, score_rows
from blockband.passes.design import MOST_TOTALS, Design, Part, require_within
from blockband.passes.pairs import paired
from blockband.passes.products import ByGroup
from blockband.sources.source import Source
from blockband.stats.least_squares import Form, Levers, Solution
from blockband.stats.sandwich import Sandwich, Scores, sandwich_of

_LEVERS = 1 << 19  # rows × figures at a time


class Asked(NamedTuple):
    """Figures of one regression, whose covariance is wanted."""

    solution: Solution
    levers: Levers
    shared_pairs: Array
    leaning: int = 0  # the blocks, if it is asked where in each the clusters lie


class _Plan(NamedTuple):
    """What the pass needs of that, which is all that goes to other processes."""

    residuals: Form
    levers: Form
    units: Floats  # what turns share·lever² into leverage, or 0 if no score is to be raised
    shared_pairs: Array
    alone: Array | None  # which levels are singletons, if any is
    equal: bool  # whether all the rows are taken to have one variance
    leaning: int


def _plan(asked: Asked, classical: bool, clustered: bool) -> _Plan:
    absorbed = asked.solution.normal.absorbed
    alone = absorbed.counts == 1 if absorbed and (absorbed.counts == 1).any() else None
    levers, squares, _ = asked.levers
    units = 1 / np.where((squares > 0) & (not (classical or clustered)), squares, np.inf)
    equal = classical and not clustered
    residuals = asked.solution.residuals()
    return _Plan(
        residuals,
        levers,
        units,
        asked.shared_pairs,
        None if equal else alone,
        equal,
        asked.leaning,
    )


class _Sums(Scores):
    def __init__(self, plan: _Plan, ways: Sequence[int]) -> None:
        figures = len(plan.units)
        self._plan = plan
        self._seconds = ways[-1] if ways else 0
        lengths = [*ways, len(plan.shared_pairs)] if len(ways) == 2 else ways
        leans = [np.zeros((length, plan.leaning)) for length in ways if plan.leaning]
        super().__init__(
            rows=0,
            products=np.zeros((figures, figures)),
            doubts=np.zeros(figures),
            totals=[np.zeros((length, 2, figures)) for length in lengths],
            sizes=[np.zeros(length, np.int64) for length in ways],
            leans=leans,
            reached=[np.zeros(own.shape, bool) for own in leans],
        )

    def add(self, part: Part) -> None:
        plan, shares = self._plan, part.shares
        residuals = shares**-0.5 if plan.equal else part.value(plan.residuals)
        levers = part.values(plan.levers)
        clusters = part.clusters.astype(np.int64)
        for leans, reached, codes in zip(self.leans, self.reached, clusters, strict=False):
            pairs = codes * plan.leaning + np.arange(plan.leaning).repeat(np.diff(part.bounds))
            np.add.at(leans.ravel(), pairs, shares * part.u)
            reached.put(pairs, True)
        if plan.alone is not None:
            kept = ~plan.alone.take(part.levels).any(axis=0)
            levers, shares, residuals = levers[kept], shares[kept], residuals[kept]
            clusters = clusters.compress(kept, axis=1)
        self.rows += len(shares)
        for totals, sizes, codes in zip(self.totals, self.sizes, clusters, strict=False):
            add_by_cluster(totals, codes, levers, shares, residuals)
            np.add.at(sizes, codes, 1)
        if len(clusters) == 2:
            pairs = _places(plan.shared_pairs, paired(clusters, self._seconds))
            add_by_cluster(self.totals[2], pairs, levers, shares, residuals)
            residuals = residuals * (pairs == LEFT_OUT)
        if len(clusters) != 1:
            score_rows(levers, self.doubts, shares, residuals, plan.units)
            self.products += gram(levers)

    def merge(self, later: "_Sums") -> None:
        self.rows += later.rows
        for own, more in zip(self._arrays(), later._arrays(), strict=True):
            own += more

    def _arrays(self) -> list[Array]:
        return [self.products, self.doubts, *self.totals, *self.sizes, *self.leans, *self.reached]


def _places(known: Array, wanted: Array) -> Array:
    places = np.full(len(wanted), LEFT_OUT, np.int64)
    if len(known):
        find_places(
            places, frozen(wanted, places.dtype), frozen(known, places.dtype), room_to_search()
        )
    return places


class _Several(list[_Sums]):
    def add(self, part: Part) -> None:
        for sums in self:
            sums.add(part)

    def merge(self, later: "_Several") -> None:
        for own, more in zip(self, later, strict=True):
            own.merge(more)


@dataclass
class _Score(ByGroup[_Several]):
    plans: Mapping[int, Sequence[_Plan]]

    def empty(self, group: int) -> _Several:
        return _Several(_Sums(plan, self.design.cluster_counts) for plan in self.plans[group])

    def chunk_rows(self, table: Table) -> int:
        figures = max(len(plan.units) for own in self.plans.values() for plan in own)
        return min(max(_LEVERS // figures, 4096) * len(self.plans), super().chunk_rows(table))


def sandwiches(
    source: Source, design: Design, asked: Mapping[int, Sequence[Asked]], classical: bool
) -> dict[int, list[Sandwich]]:
    """For each group, that of each set of figures."""
    every = [one for own in asked.values() for one in own]
    pairs = sum(len(one.shared_pairs) * len(one.levers.squares) for one in every)
    require_within(MOST_TOTALS // 2, pairs, "blocks × pairs of clusters that hold several rows")
    clustered = bool(design.cluster_counts)
    plans = {g: [_plan(one, classical, clustered) for one in own] for g, own in asked.items()}
    found = source.fold(_Score(design, plans)) if plans else {}
    if len(design.cluster_counts) == 2:
        _require_two_ways(source.head(), [own[0].sizes for own in found.values()])
    return {
        g: [
            sandwich_of(sums, one.solution, one.levers, classical)
            for one, sums in zip(own, found[g], strict=True)
        ]
        for g, own in asked.items()
    }


def _require_two_ways(head: Table, sizes: Sequence[Sequence[Array]]) -> None:
    """From each group's sizes of each way's clusters."""
    for way, own in zip(head.cluster_ways, zip(*sizes, strict=True), strict=False):
        if max(map(np.count_nonzero, own)) < 2:
            where = " in each group" * (head.groups is not None)
            raise ValueError(
                f"the clusters in {way.name} have one label{where}, which leaves no errors; "
                "leave that column out"
            )
