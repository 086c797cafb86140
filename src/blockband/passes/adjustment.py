"""Controls and clusters: one regression of y on the blocks and the controls, for each group.

One pass takes the controls' moments within blocks, which give γ. A second measures the adjusted y
and adds up the residual scores that the sandwich estimate needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import Advice, AdvisedError
from blockband.core.states import States
from blockband.core.uncertainty import Errors
from blockband.inputs.column import Column, frozen, label_count
from blockband.inputs.table import NO_CODES, NO_FLOATS, Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed, add_crossed, empty_crossed, merge_crossed
from blockband.kernels.residuals import Batch, Model, adjust_rows
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.adjusted import Held, adjusted_table
from blockband.passes.design import Regressors, effects_of, require_within, terms_of
from blockband.passes.indexes import grouped
from blockband.passes.moments import Accumulate, Blocked, Totals
from blockband.passes.scores import ClusterScores, RowScores
from blockband.sources.source import Job, Source
from blockband.stats.controls import (
    TERMS,
    Fit,
    LineFit,
    X,
    Y,
    fit_controls,
    fit_line,
    gamma_covariances,
)

MOST_PRODUCTS = 25_000_000  # in blocks × controls², and in each group's blocks², added up


def _require_room(slots: int, terms: int) -> None:
    what = "blocks × controls², counting each category"
    require_within(MOST_PRODUCTS, slots * terms**2, what, "use fewer blocks, or absorb categories")


def require_sound(source: Source) -> None:
    """Refuse what can be seen to be wrong with the controls before any pass."""
    head = source.head()
    _require_room(FIRST_SLOT, len(terms_of(head)))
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


@dataclass
class WithinBlocks(Job[Crossed]):
    """Each slot's moments of x, the terms and y."""

    regressors: Regressors
    only_adds = True

    def start(self) -> Crossed:
        return empty_crossed(self.regressors.layout.size, len(self.regressors.terms) + 2)

    def chunk_rows(self, table: Table) -> int:
        return self.regressors.chunk_rows()

    def add(self, state: Crossed, chunk: Table) -> None:
        rows, slots, matrix = self.regressors.read(chunk)
        order, bounds = grouped(slots, len(state.count))
        bounds[:FIRST_SLOT] = bounds[FIRST_SLOT]  # dropped rows are not measured
        add_crossed(state, matrix, rows.weights, order, bounds)

    def merge(self, state: Crossed, later: Crossed) -> Crossed:
        merge_crossed(state, later)
        return state


Scores = ClusterScores | RowScores


@dataclass
class Residuals(Job[tuple[Totals, Scores]]):
    regressors: Regressors
    measure: Accumulate
    model: Model
    clusters: int  # how many labels they have; 0 for independent rows
    only_adds = True

    def __post_init__(self) -> None:
        self.least_rows = self.clusters if self.regressors.terms else 0

    def start(self) -> tuple[Totals, Scores]:
        scores = (
            ClusterScores(self.model, self.clusters) if self.clusters else RowScores(self.model)
        )
        return self.measure.start(), scores

    def chunk_rows(self, table: Table) -> int:
        return self.regressors.chunk_rows()

    def add(self, state: tuple[Totals, Scores], chunk: Table) -> None:
        totals, scores = state
        rows, slots, matrix = self.regressors.read(chunk)
        batch = Batch(slots, matrix[X], matrix[Y], rows.weights, matrix[TERMS])
        if self.regressors.terms:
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

    slots: Array  # of its blocks that hold rows
    fit: Fit
    line: LineFit


def adjust(source: Source, blocked: Blocked, y: int) -> Blocks:
    """The table of the adjusted y, with each group's errors."""
    head, regressors = source.head(), Regressors(source, blocked, y)
    terms, size = regressors.terms, blocked.layout.size
    _require_room(size, len(terms))
    products = sum(len(own) ** 2 for own in regressors.blocks.values())
    require_within(MOST_PRODUCTS, products, "blocks², with controls or clusters")
    within = source.fold(WithinBlocks(regressors)) if terms else empty_crossed(size, 2)
    _take_x_and_y(within, regressors.by_slot)

    groups = _fitted(head, within, regressors)
    measure = Accumulate(blocked.layout, [y], head.group_count)
    job = Residuals(regressors, measure, _model(within, groups), label_count(head.clusters))
    measured, scores = source.fold(job)

    def errors_of(g: int, states: States) -> tuple[Errors, Held | None]:
        slots, fit, line = groups[g]
        errors, sums = scores.errors(slots, states, fit, line, blocked.blocks.classical)
        if not terms:
            return errors, None
        placed = fit.own, fit.centre, fit.known, fit.stuck
        gamma = fit.gamma, *gamma_covariances(sums, fit)
        return errors, Held(terms, *placed, *gamma, len(fit.used), line.line)

    return adjusted_table(blocked, regressors, measured if terms else None, errors_of)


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


def _fitted(head: Table, within: Crossed, regressors: Regressors) -> dict[int, Group]:
    """By code, the groups that have rows."""
    labels = head.groups.vocabulary.labels if head.groups and head.groups.vocabulary else None
    target = _target(within, regressors.slots) if labels else None
    groups = {}
    for g, blocks in regressors.blocks.items():
        slots = regressors.slots[blocks]
        own = Crossed(*(part[slots] for part in within))
        fit = fit_controls(own, regressors.terms, repr(labels[g]) if labels else None, target)
        groups[g] = Group(slots, fit, line := fit_line(own, fit))
        if not (labels or line.line.xx) and own.covariance[:, X, X].any():
            raise ValueError(
                "controls: x is collinear with them; leave out the one that repeats it"
            )
    return groups


def _model(within: Crossed, groups: dict[int, Group]) -> Model:
    term_means = within.origin[:, TERMS].copy()
    size, terms = term_means.shape
    unit, y_mean, y_slope = np.zeros((3, size))
    term_slopes, centre, gamma = np.zeros((3, size, terms))
    codes, places = np.zeros((2, size), np.int32)
    forms = np.zeros((size, 3, 3 + terms))
    for g, (slots, fit, line) in groups.items():
        unit[slots] = 1 / within.weight[slots].sum()
        codes[slots], places[slots] = g, np.arange(len(slots))
        y_mean[slots] = fit.means
        y_slope[slots] = fit.slopes[:, Y] - fit.slopes[:, TERMS] @ fit.gamma
        term_slopes[slots] = fit.slopes[:, TERMS]
        centre[slots] = fit.centre
        gamma[slots] = fit.gamma
        forms[slots] = line.forms
    return Model(
        unit, codes, places, y_mean, y_slope, term_means, term_slopes, centre, gamma, forms
    )
