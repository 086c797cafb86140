"""Controls and clusters: one regression of y on the block indicators and controls, per group.

One pass takes the controls' moments within blocks, which give γ. A second measures the adjusted y
and adds up the residual scores that the sandwich estimate needs.
"""

from dataclasses import dataclass

import numpy as np

from blockband.arrays import Array, Floats
from blockband.engines.indexes import grouped
from blockband.engines.layout import Layout
from blockband.engines.measure import Measure, Measured, Totals
from blockband.engines.scores import ClusterScores, RowScores
from blockband.engines.source import CHUNK, Job, Source
from blockband.inputs.column import frozen, label_count
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.crossed import Crossed, add_crossed, empty_crossed, merge_crossed
from blockband.kernels.residuals import Model, adjust_rows
from blockband.kernels.rows import FIRST_SLOT
from blockband.moments import Blocks, Errors
from blockband.stats.controls import Fit, Term, fit_controls

MOST_PRODUCTS = 25_000_000  # in blocks × controls², and in each group's blocks², added up


def terms_of(table: Table) -> list[Term]:
    """The columns of the design: numbers as they are, and an indicator for each label."""
    terms = []
    for source, control in enumerate(table.controls):
        if control.vocabulary is None:
            terms.append(Term(control.name, source, False))
        else:
            labels = control.vocabulary.labels
            terms += [Term(f"{control.name}={label}", source, True) for label in labels]
    return terms


def design(chunk: Table, terms: int) -> Floats:
    """Terms × rows, and one spare row."""
    matrix, at = np.empty((terms + 1, len(chunk))), 0
    for control in chunk.controls:
        if control.vocabulary is None:
            matrix[at], at = control.floats(), at + 1
        else:
            levels = np.arange(len(control.vocabulary))
            matrix[at : at + len(levels)] = control.values[:] == levels[:, None]
            at += len(levels)
    return matrix


@dataclass
class WithinBlocks(Job[Crossed]):
    """Each slot's moments of the design and y."""

    layout: Layout
    y: int
    terms: int

    def start(self) -> Crossed:
        return empty_crossed(self.layout.size, self.terms + 1)

    def chunk_rows(self, table: Table) -> int:
        return _rows_for(self.terms)

    def add(self, state: Crossed, chunk: Table) -> None:
        rows, matrix = chunk.rows(self.y), design(chunk, self.terms)
        matrix[-1] = rows.y
        order, bounds = grouped(self.layout.slots_of(rows), self.layout.size)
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
    measure: Measure
    model: Model
    clusters: int  # how many labels they have; 0 for independent rows

    def start(self) -> tuple[Totals, Scores]:
        scores = (
            ClusterScores(self.model, self.clusters) if self.clusters else RowScores(self.model)
        )
        return self.measure.start(), scores

    def chunk_rows(self, table: Table) -> int:
        return _rows_for(self.model.gamma.shape[1])

    def add(self, state: tuple[Totals, Scores], chunk: Table) -> None:
        (totals, scores), rows = state, chunk.rows(self.measure.ys[0])
        slots = frozen(self.measure.layout.slots_of(rows), NO_CODES.dtype)
        terms, squares = design(chunk, self.model.gamma.shape[1])[:-1], np.empty(len(chunk))
        if len(terms):
            y = np.empty(len(chunk))
            adjust_rows(y, squares, slots, rows, terms, self.model)
            rows = rows._replace(y=frozen(y, y.dtype))
            self.measure.add_rows(totals, 0, rows, slots)
        if isinstance(scores, RowScores):
            scores.add(slots, squares, terms)
        elif chunk.clusters is not None:
            scores.add(slots, chunk.clusters.values[:], rows, terms)

    def merge(
        self, state: tuple[Totals, Scores], later: tuple[Totals, Scores]
    ) -> tuple[Totals, Scores]:
        state[1].merge(later[1])  # type: ignore[arg-type]
        return self.measure.merge(state[0], later[0]), state[1]


def adjust(source: Source, measured: Measured, y: int) -> tuple[Array, list[Errors]]:
    """The states of the adjusted y, and each group's errors over the blocks that hold rows."""
    head, layout, states = source.head(), measured.layout, measured.states
    terms = terms_of(head)
    filled = [
        start + np.flatnonzero(states["count"][start:stop])
        for start, stop in zip(layout.starts, layout.stops, strict=True)
    ]
    _require_room(layout.size * len(terms) ** 2, "blocks × controls², counting each category")
    _require_room(sum(len(slots) ** 2 for slots in filled), "blocks², with controls or clusters")
    within = source.fold(WithinBlocks(layout, y, len(terms))) if terms else _only_y(states)
    labels = head.groups.vocabulary.labels if head.groups and head.groups.vocabulary else None
    fits = [
        fit_controls(
            Crossed(*(part[slots] for part in within)), terms, repr(labels[g]) if labels else None
        )
        for g, slots in enumerate(filled)
    ]
    job = Measure(layout, [y])
    model = _model(states, within, filled, fits)
    totals, scores = source.fold(Residuals(job, model, label_count(head.clusters)))
    if terms:
        states = totals.states[0]
    errors = [
        scores.errors(slots, Blocks(states.take(slots), head.x.axis, weighted=True), fit)
        if len(slots)
        else Errors(np.empty((0, 0)))
        for slots, fit in zip(filled, fits, strict=True)
    ]
    return states, errors


def _only_y(states: Array) -> Crossed:
    crossed = empty_crossed(len(states), 1)
    crossed.count[:], crossed.weight[:] = states["count"], states["weight"]
    crossed.origin[:, 0] = states["y_origin"]
    return crossed


def _model(states: Array, within: Crossed, filled: list[Array], fits: list[Fit]) -> Model:
    term_means = within.origin[:, :-1].copy()
    unit, y_mean = np.zeros((2, len(states)))
    centre, gamma = np.zeros((2, *term_means.shape))
    for slots, fit in zip(filled, fits, strict=True):
        if len(slots):
            unit[slots], y_mean[slots] = 1 / within.weight[slots].sum(), fit.means
            centre[slots], gamma[slots] = fit.centre, fit.gamma
    return Model(unit, states["x_origin"].copy(), y_mean, term_means, centre, gamma)


def _require_room(products: int, what: str) -> None:
    if products > MOST_PRODUCTS:
        raise ValueError(f"{what} comes to {products:,}, and the limit is {MOST_PRODUCTS:,}")
