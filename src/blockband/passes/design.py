"""A chunk's rows as the columns of a regression: as they come, or by group and block."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from blockband.core.products import product
from blockband.inputs.column import Column, frozen, label_count
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.ordering import LEFT_OUT
from blockband.kernels.pieces import add_levers, add_power_sums, fill_polynomials
from blockband.kernels.residuals import deviate
from blockband.kernels.rows import Rows
from blockband.passes.indexes import grouped, running_total
from blockband.passes.moments import Blocked
from blockband.sources.source import CHUNK, Source
from blockband.stats.controls import TERMS, X, Y
from blockband.stats.least_squares import Form
from blockband.stats.terms import Term

MOST_INDICATORS = 100  # labels of a control, beyond which it is absorbed
MOST_COLUMNS = 4000
MOST_TOTALS = 200_000_000


def require_within(most: int, count: int, what: str, remedy: str = "use fewer blocks") -> None:
    if count > most:
        raise ValueError(f"{what} comes to {count:,}, and the limit is {most:,}; {remedy}")


def _has_many_labels(control: Column) -> bool:
    return len(control.vocabulary or ()) > MOST_INDICATORS


def effects_of(table: Table) -> list[Column]:
    """The columns to absorb; that with most labels first."""
    effects = [*table.effects, *filter(_has_many_labels, table.controls)]
    return sorted(effects, key=label_count, reverse=True)


def terms_of(table: Table) -> list[Term]:
    """The other controls: numbers as they are, and an indicator for each label."""
    terms = []
    for source, control in enumerate(table.controls):
        name = control.name
        if control.vocabulary is None:
            terms.append(Term(name, name, source, False))
        elif not _has_many_labels(control):
            labels = control.vocabulary.labels
            terms += [Term(f"{name}={label}", name, source, True) for label in labels]
    return terms


def _fill_terms(matrix: Floats, table: Table) -> None:
    """Write terms × rows."""
    at = 0
    for control in table.controls:
        if control.vocabulary is None:
            matrix[at] = control.floats()
            at += 1
        elif not _has_many_labels(control):
            levels = np.arange(len(control.vocabulary))
            matrix[at : at + len(levels)] = control.values[:] == levels[:, None]
            at += len(levels)


class Read(NamedTuple):
    rows: Rows
    slots: Array
    matrix: Floats  # dx, the terms and y × rows


class Regressors:
    """What every regression on some blocks needs to know of them and of the controls."""

    def __init__(self, source: Source, blocked: Blocked, y: int) -> None:
        table = blocked.blocks
        self.layout, self.y = blocked.layout, y
        self.terms = terms_of(source.head())
        self.slots = np.arange(self.layout.size)[blocked.slots]  # of the table's blocks
        self.by_slot = blocked.by_slot()
        self._x_means = self.by_slot.mean_parts("x")
        self._filled = table.count.nonzero()[0]
        self._firsts = self._filled.searchsorted(table.bounds)
        # By code, for the groups that have rows: the places in the table of the blocks that do.
        self.blocks = {
            g: self._filled[low:high]
            for g, (low, high) in enumerate(pairwise(self._firsts))
            if high > low
        }

    def chunk_rows(self, copies: int = 1) -> int:
        return max(CHUNK // (len(self.terms) // 4 + copies), 1024)

    def read(self, chunk: Table) -> Read:
        rows = chunk.rows(self.y)
        slots = frozen(self.layout.slots_of(rows), NO_CODES.dtype)
        matrix = np.empty((len(self.terms) + 2, len(chunk)))
        deviate(matrix[X], slots, rows.x, *self._x_means)
        _fill_terms(matrix[TERMS], chunk)
        matrix[Y] = rows.y
        return Read(rows, slots, matrix)


class Part(NamedTuple):
    """One group's rows of a chunk, as `kernels.pieces` takes them."""

    order: Array  # their places in the chunk
    bounds: Array
    u: Floats
    shares: Floats  # of the group's weight
    columns: Floats  # the terms and y, less their origins
    levels: Array
    clusters: Array  # ways × rows

    def power_sums(self, values: Floats, powers: int) -> Floats:
        sums = np.zeros((len(self.bounds) - 1, powers))
        add_power_sums(sums, self.bounds, self.u, values)
        return sums

    def polynomials(self, coefficients: Floats) -> Floats:
        values = np.zeros(len(self.u))
        fill_polynomials(values, self.bounds, self.u, np.ascontiguousarray(coefficients))
        return values

    def value(self, form: Form) -> Floats:
        """Of a form that is one function."""
        split = -len(self.columns)
        values = self.polynomials(form.columns[:split].reshape(len(self.bounds) - 1, -1))
        for factor, column in zip(form.columns[split:, 0], self.columns, strict=True):
            values += column if factor == 1 else factor * column
        for codes in self.levels:
            values += form.levels[:, 0].take(codes)
        return values

    def values(self, form: Form) -> Floats:
        """Rows × functions."""
        split = -len(self.columns)
        values = product(self.columns.T, form.columns[split:])
        by_block = form.columns[:split].reshape(len(self.bounds) - 1, -1, values.shape[1])
        tables = np.ascontiguousarray(by_block), self.levels, np.ascontiguousarray(form.levels)
        add_levers(values, self.bounds, self.u, *tables)
        return values


class Design(Regressors):
    """It has a polynomial of `powers` terms in each block that holds rows."""

    def __init__(
        self, source: Source, blocked: Blocked, y: int, powers: int, clustered: bool = True
    ) -> None:
        super().__init__(source, blocked, y)
        head, table = source.head(), blocked.blocks
        self.powers = powers
        self.level_bounds = running_total(np.array([*map(label_count, effects_of(head))], int))
        self.cluster_counts = [label_count(column) for column in head.cluster_ways if clustered]
        self._weighted = table.weighted
        self.states = {g: table.take(own) for g, own in self.blocks.items()}
        self._require_room()
        self.weights = {g: float(own.weight.sum()) for g, own in self.states.items()}
        self.scales = {g: np.sqrt(np.where(s.xx > 0, s.xx, 1)) for g, s in self.states.items()}
        self.term_origins = _typical_terms(source, self.terms)
        self.y_origins = {g: own.whole().y_mean for g, own in self.states.items()}
        self._places = np.full(self.layout.size, LEFT_OUT, np.int32)
        self._places[self.slots[self._filled]] = np.arange(len(self._filled))

    def width(self, group: int) -> int:
        return len(self.blocks[group]) * self.powers + len(self.terms) + 1

    def _require_room(self) -> None:
        widths = np.array([self.width(g) for g in self.blocks], int)
        labels = int(self.level_bounds[-1]) + sum(self.cluster_counts)
        polynomials = f"blocks × {self.powers}"
        require_within(MOST_COLUMNS, widths.max(initial=0), f"{polynomials}, plus the controls,")
        totals = widths @ (widths + labels)
        require_within(MOST_TOTALS, totals, f"{polynomials} × levels or clusters")

    def parts(self, chunk: Table, read: Read) -> Iterator[tuple[int, Part]]:
        rows, slots, matrix = read
        order, bounds = grouped(self._places.take(slots, mode="clip"), len(self._filled))
        effects = effects_of(chunk)
        for g in np.diff(bounds[self._firsts]).nonzero()[0].tolist():
            ends = bounds[self._firsts[g] : self._firsts[g + 1] + 1]
            own = order[ends[0] : ends[-1]].astype(np.intp)
            taken = matrix.take(own, axis=1, mode="clip")  # which is quicker, and all are in bounds
            u, columns = taken[X], taken[1:]
            u *= (1 / self.scales[g]).repeat(np.diff(ends))
            columns -= np.append(self.term_origins, self.y_origins[g])[:, None]
            shares = rows.weights.take(own) if self._weighted else np.ones(len(own))
            shares /= self.weights[g]
            levels = _codes(effects, own)
            levels += self.level_bounds[:-1, None].astype(np.int32)
            clusters = _codes(chunk.cluster_ways[: len(self.cluster_counts)], own)
            yield g, Part(own, ends - ends[0], u, shares, columns, levels, clusters)


def _codes(columns: Sequence[Column], rows: Array) -> Array:
    codes = np.empty((len(columns), len(rows)), np.int32)
    for into, column in zip(codes, columns, strict=True):
        into[:] = column.values[:].take(rows)
    return codes


def _typical_terms(source: Source, terms: Sequence[Term]) -> Floats:
    """Values near which they lie, so that their products do not cancel."""
    origins = np.zeros(len(terms))
    controls = source.sample(255).controls if terms else ()
    for j, term in enumerate(terms):
        if not term.indicator:
            values = controls[term.source].floats()
            values = np.sort(values[np.isfinite(values)])
            origins[j] = values[len(values) // 2] if len(values) else 0
    return origins
