"""The pass that takes each group's normal equations, and then absorbs its fixed effects."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from blockband.inputs.table import Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.pieces import add_by_level
from blockband.passes.design import Design, Part
from blockband.passes.indexes import running_total
from blockband.passes.pairs import PairTotals, paired
from blockband.sources.source import Job, Source
from blockband.stats.effects import Effects
from blockband.stats.least_squares import Absorbed, Normal, require_finite


class Sums(Protocol):
    def add(self, part: Part) -> None: ...

    def merge(self, later: Self) -> None: ...


T = TypeVar("T", bound=Sums)


@dataclass
class ByGroup(Job[dict[int, T]]):
    """A pass that keeps some sums for each group."""

    design: Design
    only_adds = True

    def __post_init__(self) -> None:
        design = self.design
        labels = int(design.level_bounds[-1]) + sum(design.cluster_counts)
        self.least_rows = labels * sum(map(design.width, design.blocks))

    @abstractmethod
    def empty(self, group: int) -> T: ...

    def chunk_rows(self, table: Table) -> int:
        return self.design.chunk_rows(copies=2)

    def start(self) -> dict[int, T]:
        return {}

    def add(self, state: dict[int, T], chunk: Table) -> None:
        for g, part in self.design.parts(chunk, self.design.read(chunk)):
            if g not in state:
                state[g] = self.empty(g)
            state[g].add(part)

    def merge(self, state: dict[int, T], later: dict[int, T]) -> dict[int, T]:
        for g, sums in later.items():
            if state.setdefault(g, sums) is not sums:
                state[g].merge(sums)
        return state


class Products:
    """Weighted sums of products of the columns. Two powers of u need only the power they make."""

    def __init__(self, blocks: int, powers: int, columns: int) -> None:
        self._powers = np.zeros((blocks, 2 * powers - 1))
        self._mixed = np.zeros((columns, blocks, powers))
        self._columns = np.zeros((columns, columns))

    def add(self, part: Part, weights: Floats) -> None:
        """Of as many of the part's columns as this has."""
        self._powers += part.power_sums(weights, self._powers.shape[1])
        columns = part.columns[: len(self._columns)]
        weighted = columns * weights
        for sums, values in zip(self._mixed, weighted, strict=True):
            sums += part.power_sums(values, sums.shape[1])
        self._columns += np.einsum("ik,jk->ij", weighted, columns)

    def merge(self, later: "Products") -> None:
        self._powers += later._powers
        self._mixed += later._mixed
        self._columns += later._columns

    def matrix(self) -> Floats:
        _, blocks, powers = self._mixed.shape
        split = blocks * powers
        matrix = np.zeros((split + len(self._columns),) * 2)
        places = np.arange(split).reshape(blocks, powers)
        exponents = np.add.outer(np.arange(powers), np.arange(powers))
        matrix[places[:, :, None], places[:, None, :]] = self._powers[:, exponents]
        matrix[split:, :split] = self._mixed.reshape(len(self._columns), split)
        matrix[:split, split:] = matrix[split:, :split].T
        matrix[split:, split:] = self._columns
        return matrix


class _Totals:
    """All that the first pass keeps of one group."""

    def __init__(self, design: Design, group: int) -> None:
        self.products = Products(len(design.blocks[group]), design.powers, len(design.terms) + 1)
        levels = int(design.level_bounds[-1])
        self.by_level = np.zeros((levels, design.width(group) + 1))
        self.links = PairTotals(levels**2) if levels else None
        ways = design.cluster_counts
        self.cluster_pairs = PairTotals(ways[0] * ways[1]) if len(ways) == 2 else None
        self._ways = ways
        # Each level's least and greatest cluster, which are equal if it lies within one.
        self.least = np.full((len(ways), levels), np.iinfo(np.int32).max, np.int32)
        self.greatest = np.full((len(ways), levels), -1, np.int32)

    def add(self, part: Part) -> None:
        self.products.add(part, part.shares)
        if self.cluster_pairs:
            self.cluster_pairs.add(paired(part.clusters, self._ways[1]), np.ones(len(part.u)))
        if not self.links:
            return
        add_by_level(self.by_level, part.bounds, part.u, part.shares, part.columns, part.levels)
        for both in combinations(part.levels, 2):
            self.links.add(paired(both, len(self.by_level)), part.shares)
        for least, greatest, clusters in zip(self.least, self.greatest, part.clusters, strict=True):
            for codes in part.levels:
                np.minimum.at(least, codes, clusters)
                np.maximum.at(greatest, codes, clusters)

    def merge(self, later: "_Totals") -> None:
        self.products.merge(later.products)
        self.by_level += later.by_level
        for own, more in (self.links, later.links), (self.cluster_pairs, later.cluster_pairs):
            if own and more:
                own.merge(more)
        np.minimum(self.least, later.least, out=self.least)
        np.maximum(self.greatest, later.greatest, out=self.greatest)


class _Gather(ByGroup[_Totals]):
    def empty(self, group: int) -> _Totals:
        return _Totals(self.design, group)


class Equations(NamedTuple):
    normal: Normal
    shared_pairs: Array  # in order: the pairs of clusters that have several rows, as `paired`


def equations_of(source: Source, design: Design) -> dict[int, Equations]:
    """By code, for the groups that have rows."""
    found = source.fold(_Gather(design))
    with np.errstate(all="ignore"):
        normals = {g: _normal(design, g, found[g].products.matrix()) for g in design.blocks}
    shares = np.array([design.weights[g] for g in normals]) / sum(design.weights.values())
    target = shares @ [normal.means[normal.term_columns] for normal in normals.values()]
    weights = [found[g].by_level[:, normal.constants].sum(axis=1) for g, normal in normals.items()]
    mixture = shares @ weights if len(weights) != 1 else weights[0]
    for (g, normal), own in zip(normals.items(), weights, strict=True):
        normal.target = target
        if links := found[g].links:
            effects = Effects(design.level_bounds, own, _as_matrix(links, len(own)))
            _absorb(normal, found[g], effects, mixture)
    return {g: Equations(normal, _shared(found[g].cluster_pairs)) for g, normal in normals.items()}


def _normal(design: Design, group: int, raw: Floats) -> Normal:
    require_finite(raw)
    whole = design.states[group].pooled()
    shape = len(design.blocks[group]), design.powers, design.terms
    return Normal(*shape, raw, raw, np.zeros(0), None, int(whole.count[0]), whole.whole_size())


def _absorb(normal: Normal, totals: _Totals, effects: Effects, mixture: Floats) -> None:
    sums = totals.by_level[:, :-1]
    fits = effects.fit(sums, np.sqrt(np.diag(normal.raw)))
    explained = sums.T @ fits
    normal.within = normal.raw - (explained + explained.T) / 2
    spread = totals.least < totals.greatest
    nested = np.array([not spread[:, own].any(axis=1).all() for own in effects.own])
    reached = mixture if mixture is effects.weights or effects.can_reach(mixture) else None
    normal.absorbed = Absorbed(effects, fits, totals.by_level[:, -1].astype(int), nested, reached)


def _as_matrix(links: PairTotals, levels: int) -> Any:
    from scipy.sparse import csr_array

    pairs, totals = links.occurring()
    firsts = pairs // levels
    bounds = running_total(np.bincount(firsts, minlength=levels))
    return csr_array((totals[:, 0], pairs - firsts * levels, bounds), (levels, levels))


def _shared(cluster_pairs: PairTotals | None) -> Array:
    if cluster_pairs is None:
        return np.zeros(0, np.int64)
    pairs, counts = cluster_pairs.occurring()
    return pairs[counts[:, 0] > 1]
