"""Block means with fixed effects or two-way clusters, and the coefficients of controls.

The regressions are those of `passes.adjustment`, whose sums by block and by term would not fit so
many levels.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import blamed_on
from blockband.core.states import States
from blockband.core.uncertainty import Coefficients, Errors, LineErrors, PartialLine
from blockband.inputs.column import Column, frozen
from blockband.inputs.table import NO_FLOATS, Table
from blockband.kernels.arrays import Array, Floats
from blockband.passes.adjusted import Held, adjusted_table
from blockband.passes.design import Design, effects_of
from blockband.passes.levers import Asked, sandwiches
from blockband.passes.moments import Accumulate, Blocked, Totals
from blockband.passes.products import Equations, equations_of
from blockband.sources.source import Job, Source
from blockband.stats.controls import Y, can_slope
from blockband.stats.least_squares import Form, Normal, Solution
from blockband.stats.line import UNKNOWN, line_errors
from blockband.stats.sandwich import Sandwich
from blockband.stats.terms import Term

_LINE = 2  # powers of x


class _Figures(NamedTuple):
    """Some heights or slopes, and then the terms' coefficients."""

    asked: Asked
    values: Floats
    known: Array


def _figures(equations: Equations, solution: Solution, ones: Floats) -> _Figures:
    """The first coefficients of the basis, of which these hold the constant."""
    heights, values = solution.heights(np.eye(len(ones), solution.size), ones)
    contrasts, known = solution.contrasts()
    levers = solution.levers(np.vstack([heights, contrasts]), np.pad(ones, (0, len(known))))
    return _Figures(
        Asked(solution, levers, equations.shared_pairs),
        np.append(values, contrasts @ solution.coefficients),
        np.append(solution.knows(heights), known),
    )


def _beside_blocks(equations: Equations, states: States) -> _Figures:
    """Beside a line in each block, unless the lines would take all that fixes the means."""
    count = len(states)
    sloped = can_slope(states.count, states.xx).nonzero()[0]
    for lines in (sloped, sloped[:0]):
        basis = np.eye(_LINE * count)[:, np.append(_LINE * np.arange(count), _LINE * lines + 1)]
        found = _figures(equations, Solution(equations.normal, basis), np.ones(count))
        if found.known[:count].all():
            return found._replace(asked=found.asked._replace(leaning=count))
    raise ValueError(
        "the blocks of x cannot be told from the effects and controls, as when x does not vary "
        "within an effect's levels; leave that effect out, or use fewer blocks"
    )


def _beside_x(equations: Equations, states: States, scales: Floats) -> _Figures:
    """The height at the mean x, and the slope on a standard x."""
    unit = np.sqrt(states.whole().xx) or np.inf
    basis = np.zeros((len(states), _LINE, 2))
    basis[:, 0, 0] = 1
    basis[:, 0, 1] = states.centred("x") / unit
    basis[:, 1, 1] = scales / unit
    solution = Solution(equations.normal, basis.reshape(-1, 2))
    return _figures(equations, solution, np.array([1.0, 0.0]))


@dataclass
class _Adjusted(Job[Totals]):
    """The moments of y less what the controls and effects add to it."""

    design: Design
    measure: Accumulate
    adjustments: Mapping[int, tuple[Form, float]]
    only_adds = True

    def start(self) -> Totals:
        return self.measure.start()

    def chunk_rows(self, table: Table) -> int:
        return self.design.chunk_rows(copies=2)

    def add(self, state: Totals, chunk: Table) -> None:
        rows, slots, matrix = read = self.design.read(chunk)
        y = matrix[Y]
        for g, part in self.design.parts(chunk, read):
            form, usual = self.adjustments[g]
            y[part.order] -= part.value(form) - usual
        self.measure.add_rows(state, 0, rows._replace(y=frozen(y, NO_FLOATS.dtype)), slots)

    def merge(self, state: Totals, later: Totals) -> Totals:
        return self.measure.merge(state, later)


def absorb(source: Source, blocked: Blocked, y: int) -> Blocks:
    """The table of the adjusted y, with each group's errors."""
    head, blocks = source.head(), blocked.blocks
    design = Design(source, blocked, y, _LINE)
    fits = {}
    for g, equations in equations_of(source, design).items():
        with blamed_on(head.group_label(g)):
            line = _beside_x(equations, design.states[g], design.scales[g])
            fits[g] = _beside_blocks(equations, design.states[g]), line
            fits[g][0].asked.solution.spare()
        if head.groups is None and not line.known[1] and design.states[g].whole().xx:
            raise ValueError(
                "x is collinear with the effects in absorb and any controls, as when it does not "
                "vary within their levels; leave out the one that repeats it"
            )
    asked = {g: [fit.asked for fit in own] for g, own in fits.items()}
    found = sandwiches(source, design, asked, blocks.classical)
    measured = None
    if head.controls or head.effects:
        adjustments = {g: means.solution.adjustment() for g, (means, _) in asked.items()}
        measure = Accumulate(blocked.layout, [y], head.group_count)
        measured = source.fold(_Adjusted(design, measure, adjustments))

    def errors_of(g: int, states: States) -> tuple[Errors, Held | None]:
        (means, line), (of_means, of_line) = fits[g], found[g]
        partial = _partial_line(line, design.states[g], design.y_origins[g])
        errors = _errors(of_means, states, partial.slope)
        errors = errors._replace(line=_line_errors(of_line, line, design.states[g]))
        if measured is None:
            return errors, None
        return errors, _held(effects_of(head), design, means, of_means, partial)

    return adjusted_table(blocked, design, measured, errors_of)


def _partial_line(line: _Figures, states: States, origin: float) -> PartialLine:
    solution, xx = line.asked.solution, states.whole().xx
    if not line.known[1]:
        return PartialLine(origin + line.values[0], 0.0, 0.0, solution.residual)
    left, slope = xx / line.asked.levers.squares[1], line.values[1] / np.sqrt(xx)
    return PartialLine(float(origin + line.values[0]), float(left), float(slope), solution.residual)


def _line_errors(found: Sandwich, line: _Figures, states: States) -> LineErrors:
    (height, both), (_, slope) = found.covariance[:2, :2].tolist()
    if not (line.known[1] and slope >= 0):
        return UNKNOWN
    return line_errors((height, both, slope), 1.0, states.whole().xx, float(found.df[1]))


def _errors(found: Sandwich, states: States, slope: float) -> Errors:
    own = slice(len(states))
    known = (states.count > 1) & found.straddling
    off_own_lines = np.where(known[:, None] & known, found.covariance[own, own], np.nan)

    leans = states.shape(2, 0) / states.size
    if found.leans is not None:
        leans = found.leans * (states.weight.sum() / states.weight) ** 2

    def about(slope: float) -> Floats:
        """A mean also varies with where in its block the rows happen to lie."""
        return off_own_lines + np.diag(np.nan_to_num(states.slope - slope) ** 2 * states.xx * leans)

    if found.skew is None:
        return Errors(about(0))
    return Errors(
        about(0),
        clusters=min(found.clusters),
        skew=found.skew[own],
        off_line=about(np.nan_to_num(states.pooled().slope[0])),
        off_own_lines=off_own_lines,
        spans=np.maximum(found.spans[own], 2),
        overall=max(found.overall, 2),
        members=found.members,
        more_clusters=max(found.clusters) * (len(found.clusters) > 1),
    )


def _held(
    effects: list[Column], design: Design, means: _Figures, found: Sandwich, line: PartialLine
) -> Held:
    """Each effect is one more term: the mixture of its levels that the means are adjusted to."""
    normal, placing = means.asked.solution.normal, means.asked.solution.placing
    mixtures = np.split(placing.mixture, design.level_bounds[1:])
    count, more = normal.blocks, (0, len(effects))
    return Held(
        [*design.terms, *map(_as_term, effects, mixtures)],
        np.pad(normal.means[normal.term_columns] + design.term_origins, more, constant_values=1),
        np.pad(placing.centre + design.term_origins, more, constant_values=1),
        np.pad(means.known[count:], more),
        np.pad(placing.stuck, more, constant_values=placing.effects_stuck),
        np.pad(means.values[count:], more),
        np.pad(found.covariance[count:, count:], more),
        np.pad(found.covariance[:count, count:], [(0, 0), more]),
        _control_rank(normal, means.known[count:]),
        line,
    )


def _control_rank(normal: Normal, known: Array) -> int:
    bases = len({term.source for term in normal.terms if term.indicator})
    return max(int(known.sum()) - bases, 0) + normal.effect_rank(clustered=False)


def _as_term(effect: Column, shares: Floats) -> Term:
    """Its name is the same for the same labels in the same shares."""
    labels: Any = effect.vocabulary.labels if effect.vocabulary else ()
    digest = zlib.crc32(shares.astype(np.float32).tobytes(), zlib.crc32(repr(labels).encode()))
    return Term(f"{effect.name}, mixture {digest:08x}", effect.name, -1, False)


def coefficients_of(source: Source, blocked: Blocked, y: int) -> Coefficients:
    """Those of the controls beside a line in x, for rows without groups."""
    design = Design(source, blocked, y, _LINE)
    line = _beside_x(equations_of(source, design)[0], design.states[0], design.scales[0])
    (found,) = sandwiches(source, design, {0: [line.asked]}, blocked.blocks.classical)[0]
    shown = np.asarray(line.asked.solution.contrasts()[0].any(axis=1))  # not the first labels
    columns = line.values, np.sqrt(np.diag(found.covariance)), found.df
    return Coefficients(
        [term.name for term, own in zip(design.terms, shown, strict=True) if own],
        *(np.where(line.known, column, np.nan)[_LINE:][shown] for column in columns),
    )
