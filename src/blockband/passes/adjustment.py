"""Controls and clusters: one regression of y on the blocks and the controls, for each group.

One pass takes the controls' moments within blocks, which give γ. A second measures the adjusted y
and adds up the residual scores that the sandwich estimate needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import States, taken
from blockband.core.uncertainty import Errors, Footing
from blockband.inputs.column import Column, frozen, label_count
from blockband.inputs.table import NO_CODES, NO_FLOATS, Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed, add_crossed, empty_crossed, merge_crossed
from blockband.kernels.residuals import Batch, Model, adjust_rows, deviate
from blockband.kernels.rows import FIRST_SLOT, Rows
from blockband.passes.design import effects_of, fill_terms, terms_of
from blockband.passes.indexes import grouped
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked, Totals
from blockband.passes.scores import ClusterScores, RowScores
from blockband.sources.source import CHUNK, Job, Source
from blockband.stats.controls import (
    TERMS,
    X_IS_COLLINEAR,
    Fit,
    LineFit,
    Products,
    Term,
    X,
    Y,
    fit_controls,
    fit_line,
    gamma_covariances,
)

MOST_PRODUCTS = 25_000_000  # in blocks × controls², and in each group's blocks², added up


_BY_CONTROLS = "blocks × controls², counting each category"


def require_sound(source: Source) -> None:
    """Refuse what can be seen to be wrong with the controls before any pass."""
    head = source.head()
    _require_room(FIRST_SLOT * len(terms_of(head)) ** 2, _BY_CONTROLS)
    if head.clusters is not None and any(map(_holds_integers, head.controls)):
        sample = source.sample(1024)
        for way in sample.cluster_ways:
            _require_other_than(way, sample.controls)


def needs_solver(table: Table) -> bool:
    """Whether its adjustment is for `passes.absorption`."""
    return bool(table.more_clusters or effects_of(table))


def _require_other_than(clusters: Column, controls: Sequence[Column]) -> None:
    assert clusters.vocabulary is not None
    codes = clusters.values[:]
    labels = [str(clusters.vocabulary.labels[code]) for code in codes[codes >= 0].tolist()]
    for control in filter(_holds_integers, controls):
        if labels and control.values[:][codes >= 0].astype(str).tolist() == labels:
            fault = (
                f"the control {control.name} is the column of clusters, but would count as a number"
            )
            words = "for an effect of each cluster, give it to {}; for a trend, give it as floats"
            raise AdvisedError(fault, Advice.naming(words, "absorb"))


def _holds_integers(column: Column) -> bool:
    return column.vocabulary is None and column.values.dtype.kind in "iu"


class Design(NamedTuple):
    """How a chunk becomes the columns of the regressions."""

    layout: Layout
    y: int
    terms: int
    x_means: tuple[Floats, Floats]  # by slot, as `mean_parts`

    def read(self, chunk: Table) -> tuple[Rows, Array, Floats]:
        """The rows, their slots, and a matrix with rows for dx, the terms and y."""
        rows = chunk.rows(self.y)
        slots = frozen(self.layout.slots_of(rows), NO_CODES.dtype)
        matrix = np.empty((self.terms + 2, len(chunk)))
        deviate(matrix[X], slots, rows.x, *self.x_means)
        fill_terms(matrix[TERMS], chunk)
        matrix[Y] = rows.y
        return rows, slots, matrix


@dataclass
class WithinBlocks(Job[Crossed]):
    """Each slot's moments of the design's columns."""

    design: Design
    only_adds = True

    def start(self) -> Crossed:
        return empty_crossed(self.design.layout.size, self.design.terms + 2)

    def chunk_rows(self, table: Table) -> int:
        return _rows_for(self.design.terms)

    def add(self, state: Crossed, chunk: Table) -> None:
        rows, slots, matrix = self.design.read(chunk)
        order, bounds = grouped(slots, self.design.layout.size)
        bounds[:FIRST_SLOT] = bounds[FIRST_SLOT]  # dropped rows are not measured
        add_crossed(state, matrix, rows.weights, order, bounds)

    def merge(self, state: Crossed, later: Crossed) -> Crossed:
        merge_crossed(state, later)
        return state


def _rows_for(terms: int) -> int:
    return max(CHUNK // (terms // 4 + 1), 1024)


Scores = ClusterScores | RowScores


@dataclass
class Residuals(Job[tuple[Totals, Scores]]):
    design: Design
    measure: Accumulate
    model: Model
    clusters: int  # how many labels they have; 0 for independent rows
    only_adds = True

    def start(self) -> tuple[Totals, Scores]:
        scores = (
            ClusterScores(self.model, self.clusters) if self.clusters else RowScores(self.model)
        )
        return self.measure.start(), scores

    def chunk_rows(self, table: Table) -> int:
        return _rows_for(self.design.terms)

    def add(self, state: tuple[Totals, Scores], chunk: Table) -> None:
        totals, scores = state
        rows, slots, matrix = self.design.read(chunk)
        batch = Batch(slots, matrix[X], matrix[Y], rows.weights, matrix[TERMS])
        if self.design.terms:
            adjust_rows(batch, self.model)
            self.measure.add_rows(
                totals, 0, rows._replace(y=frozen(batch.y, NO_FLOATS.dtype)), slots
            )
        scores.add(batch, NO_CODES if chunk.clusters is None else chunk.clusters.values[:])

    def merge(
        self, state: tuple[Totals, Scores], later: tuple[Totals, Scores]
    ) -> tuple[Totals, Scores]:
        state[1].merge(later[1])  # type: ignore[arg-type]
        return self.measure.merge(state[0], later[0]), state[1]


class Group(NamedTuple):
    """One group's regressions."""

    blocks: Array  # the places in the table of those that hold rows
    slots: Array  # and their slots
    fit: Fit
    line: LineFit


def adjust(source: Source, blocked: Blocked, y: int) -> Blocks:
    """The table of the adjusted y, with each group's errors."""
    head = source.head()
    blocks, layout, _ = blocked
    terms = terms_of(head)
    slots = np.arange(layout.size)[blocked.slots]
    filled = [low + blocks.count[low:high].nonzero()[0] for low, high in pairwise(blocks.bounds)]
    _require_room(layout.size * len(terms) ** 2, _BY_CONTROLS)
    _require_room(sum(len(own) ** 2 for own in filled), "blocks², with controls or clusters")
    by_slot = blocked.by_slot()
    design = Design(layout, y, len(terms), by_slot.mean_parts("x"))
    within = source.fold(WithinBlocks(design)) if terms else empty_crossed(layout.size, 2)
    _take_x_and_y(within, by_slot)

    groups = _fitted(head, within, terms, filled, slots)
    measure = Accumulate(layout, [y], head.group_count)
    job = Residuals(design, measure, _model(within, groups), label_count(head.clusters))
    totals, scores = source.fold(job)
    adjusted = replace(blocks, records=taken(totals.records[0], slots)) if terms else blocks
    errors = [Errors(np.full((n, n), np.nan)) for n in np.diff(blocks.bounds)]
    for g, group in groups.items():
        states = adjusted.take(group.blocks)
        own, products = scores.errors(group.slots, states, group.fit, group.line, blocks.classical)
        if terms:
            outcomes = blocks.take(group.blocks).two_values()
            own = own._replace(footing=_footing(terms, group, products, outcomes))
        errors[g] = padded_errors(own, blocks.group(g).count > 0)
    return replace(adjusted, errors=errors)


def _take_x_and_y(within: Crossed, states: States) -> None:
    """What the states know already; the pass saw x only within its block."""
    within.count[:] = states.count
    within.weight[:] = states.weight
    within.origin[:, X], within.offset[:, X] = states.mean_parts("x")
    within.origin[:, Y], within.offset[:, Y] = states.mean_parts("y")
    within.covariance[:, X, X] = states.xx
    within.covariance[:, X, Y] = within.covariance[:, Y, X] = states.xy
    within.covariance[:, Y, Y] = states.yy


def _target(within: Crossed, slots: Array) -> Floats:
    """The terms' means over all the groups' rows."""
    weights = within.weight[slots]
    return np.asarray(weights / (weights.sum() or 1) @ within.origin[slots, TERMS])


def _fitted(
    head: Table, within: Crossed, terms: list[Term], filled: list[Array], slots: Array
) -> dict[int, Group]:
    """By code, the groups that have rows."""
    labels = head.groups.vocabulary.labels if head.groups and head.groups.vocabulary else None
    target = _target(within, slots) if labels else None
    groups = {}
    for g, blocks in enumerate(filled):
        if len(blocks):
            own = Crossed(*(part[slots[blocks]] for part in within))
            fit = fit_controls(own, terms, repr(labels[g]) if labels else None, target)
            groups[g] = Group(blocks, slots[blocks], fit, line := fit_line(own, fit))
            if not (labels or line.line.xx) and own.covariance[:, X, X].any():
                raise ValueError(X_IS_COLLINEAR)
    return groups


def _model(within: Crossed, groups: dict[int, Group]) -> Model:
    term_means = within.origin[:, TERMS].copy()
    size, terms = term_means.shape
    unit, y_mean, y_slope = np.zeros((3, size))
    term_slopes, centre, gamma = np.zeros((3, size, terms))
    codes = np.zeros(size, np.int32)
    forms = np.zeros((size, 3, 3 + terms))
    for g, (_, slots, fit, line) in groups.items():
        unit[slots] = 1 / within.weight[slots].sum()
        codes[slots] = g
        y_mean[slots] = fit.means
        y_slope[slots] = fit.slopes[:, Y] - fit.slopes[:, TERMS] @ fit.gamma
        term_slopes[slots] = fit.slopes[:, TERMS]
        centre[slots] = fit.centre
        gamma[slots] = fit.gamma
        forms[slots] = line.forms
    return Model(unit, codes, y_mean, y_slope, term_means, term_slopes, centre, gamma, forms)


def _footing(terms: list[Term], group: Group, products: Products, outcomes: Any) -> Footing:
    fit = group.fit
    controls = [term.control for term in terms]
    return Footing(
        controls,
        [term.name for term in terms],
        fit.own,
        fit.centre,
        fit.known,
        list(dict.fromkeys(np.compress(fit.stuck, controls).tolist())),
        fit.gamma,
        *gamma_covariances(products, fit),
        len(fit.used),
        group.line.line,
        outcomes,
    )


def padded_errors(errors: Errors, filled: Array) -> Errors:
    """From errors that cover the filled blocks, with NaN for the empty ones."""
    return errors if filled.all() else errors.rearranged(np.where(filled, filled.cumsum() - 1, -1))


def _require_room(products: int, what: str) -> None:
    if products > MOST_PRODUCTS:
        raise ValueError(f"{what} comes to {products:,}, and the limit is {MOST_PRODUCTS:,}")
