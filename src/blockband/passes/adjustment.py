"""Controls and clusters: one regression of y on the block indicators and controls, per group.

One pass takes the controls' moments within blocks, which give γ. A second measures the adjusted y
and adds up the residual scores that the sandwich estimate needs.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from blockband.core.blocks import Blocks, Errors
from blockband.core.states import States, taken
from blockband.inputs.column import frozen, label_count
from blockband.inputs.table import NO_CODES, Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.covariance import Crossed, add_crossed, empty_crossed, merge_crossed
from blockband.kernels.residuals import Model, adjust_rows
from blockband.kernels.rows import FIRST_SLOT
from blockband.passes.indexes import grouped
from blockband.passes.layout import Layout
from blockband.passes.moments import Accumulate, Blocked, Totals
from blockband.passes.scores import ClusterScores, RowScores
from blockband.sources.source import CHUNK, Job, Source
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
    matrix = np.empty((terms + 1, len(chunk)))
    at = 0
    for control in chunk.controls:
        if control.vocabulary is None:
            matrix[at] = control.floats()
            at = at + 1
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
        rows = chunk.rows(self.y)
        matrix = design(chunk, self.terms)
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
    measure: Accumulate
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
        (totals, scores) = state
        rows = chunk.rows(self.measure.ys[0])
        slots = frozen(self.measure.layout.slots_of(rows), NO_CODES.dtype)
        terms = design(chunk, self.model.gamma.shape[1])[:-1]
        squares = np.empty(len(chunk))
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


def adjust(source: Source, blocked: Blocked, y: int) -> Blocks:
    """The table of the adjusted y, with each group's errors."""
    head = source.head()
    (blocks, layout, _) = blocked
    terms = terms_of(head)
    slots = np.arange(layout.size)[blocked.slots]
    # Each group's blocks that hold rows.
    filled = [low + blocks.count[low:high].nonzero()[0] for low, high in pairwise(blocks.bounds)]
    _require_room(layout.size * len(terms) ** 2, "blocks × controls², counting each category")
    _require_room(sum(len(own) ** 2 for own in filled), "blocks², with controls or clusters")
    if terms:
        within = source.fold(WithinBlocks(layout, y, len(terms)))
    else:
        within = _only_y(blocks, slots, layout.size)
    labels = head.groups.vocabulary.labels if head.groups and head.groups.vocabulary else None
    fits = [
        fit_controls(
            Crossed(*(part[slots[own]] for part in within)),
            terms,
            repr(labels[g]) if labels else None,
        )
        for g, own in enumerate(filled)
    ]
    x_means = np.zeros(layout.size)
    x_means[slots] = blocks.mean_parts("x")[0]
    model = _model(x_means, within, [slots[own] for own in filled], fits)
    measure = Accumulate(layout, [y], head.group_count)
    totals, scores = source.fold(Residuals(measure, model, label_count(head.clusters)))
    states = States(taken(totals.records[0], slots) if terms else blocks.records, weighted=True)
    errors = [
        _padded(scores.errors(slots[own], states.take(own), fit), blocks.count[low:high] > 0)
        if len(own)
        else Errors(np.full((high - low, high - low), np.nan))
        for own, fit, (low, high) in zip(filled, fits, pairwise(blocks.bounds), strict=True)
    ]
    return replace(blocks, records=states.records, errors=errors)


def _only_y(states: States, slots: Array, size: int) -> Crossed:
    crossed = empty_crossed(size, 1)
    crossed.count[slots] = states.count
    crossed.weight[slots] = states.weight
    crossed.origin[slots, 0] = states.mean_parts("y")[0]
    return crossed


def _model(x_means: Floats, within: Crossed, filled: list[Array], fits: list[Fit]) -> Model:
    term_means = within.origin[:, :-1].copy()
    unit, y_mean = np.zeros((2, len(x_means)))
    centre, gamma = np.zeros((2, *term_means.shape))
    for slots, fit in zip(filled, fits, strict=True):
        if len(slots):
            unit[slots] = 1 / within.weight[slots].sum()
            y_mean[slots] = fit.means
            centre[slots], gamma[slots] = fit.centre, fit.gamma
    return Model(unit, x_means, y_mean, term_means, centre, gamma)


def _padded(errors: Errors, filled: Array) -> Errors:
    """From errors that cover the filled blocks, with NaN for the empty ones."""
    if filled.all():
        return errors

    def padded(values: Array) -> Array:
        result = np.full((len(filled),) * values.ndim, np.nan)
        result[np.ix_(*[filled] * values.ndim)] = values
        return result

    by_block = {name: getattr(errors, name) for name in ("covariance", "skew", "off_line", "spans")}
    changes: Any = {name: padded(values) for name, values in by_block.items() if values is not None}
    return errors._replace(**changes)


def _require_room(products: int, what: str) -> None:
    if products > MOST_PRODUCTS:
        raise ValueError(f"{what} comes to {products:,}, and the limit is {MOST_PRODUCTS:,}")
