"""One call of a `curve` function: its blocks, then its fits, and those as a result."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from blockband.api.call import Call
from blockband.core.blocks import Blocks
from blockband.core.checks import small_number
from blockband.core.errors import blamed_on
from blockband.core.limits import require_two_rows
from blockband.core.states import States
from blockband.inputs.column import label_count
from blockband.inputs.distances import as_x
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array, Floats
from blockband.passes.curves import Fitted, Uncertain, fitted, noise_of
from blockband.passes.design import Design, effects_of
from blockband.passes.driver import Request, Rule, check_controls, run
from blockband.passes.knots import Knots
from blockband.passes.moments import Blocked
from blockband.passes.products import equations_of
from blockband.passes.tails import with_split_tails
from blockband.results.curve import Curve
from blockband.results.curves import Curves
from blockband.results.notes import kind_of_errors
from blockband.rules.balanced import equal_counts
from blockband.rules.sides import Sides
from blockband.sources.source import Source
from blockband.stats.curve_count import MOST_BLOCKS, best_count, pilot_counts
from blockband.stats.serial import TOO_FEW_PERIODS, dependence_in
from blockband.stats.splines import Estimated, Noise

MOST_DEGREE = 3
_PILOT_TOTALS = 40_000_000  # levels × columns

Dots = tuple[Array, Floats]


class CurveCall(Call):
    __slots__ = "_auto", "_degree", "_smooth"

    def __init__(
        self, x: Any, y: Any, shape: tuple[Any, Any, Any], given: Mapping[str, Any], named: bool
    ) -> None:
        """`shape` is the blocks, the degree and the smoothness."""
        blocks, degree, smooth = shape
        self._degree = small_number(degree, "degree", MOST_DEGREE)
        self._smooth = self._degree if smooth is None else small_number(smooth, "smooth", degree)
        auto = blocks is None or (isinstance(blocks, str) and blocks == "auto")
        super().__init__(x, y, None if auto else blocks, given, named, one_y=True)
        self.selection.takes_labels = False
        self._auto = auto and self.options["edges"] is None
        if isinstance(blocks, int | np.integer):
            _require_few(int(blocks))

    def curves(self, source: Source) -> Curve | Curves:
        check_controls(source)
        head = source.head()
        dots: dict[int, Dots] = {}
        rule = (
            self._with_count(self._best_counts(source, dots)) if self._auto else self.request.rule
        )
        blocked = _blocked(source, rule)
        design = Design(source, with_split_tails(source, blocked, 0), 0, self._degree + 2)
        fits, richer = {}, {}
        for g, equations in equations_of(source, design).items():
            with blamed_on(head.group_label(g)):
                knots = Knots(blocked.blocks.group(g), design, g)
                fit, richer[g] = (
                    fitted(equations, space, knots.in_powers(space), design.y_origins[g])
                    for space in knots.spaces(self._degree, self._smooth)
                )
                richer[g].solution.spare()
                _require_fixed(fit, knots)
                fits[g] = knots, fit
        kind = self.request.error_kind
        found = noise_of(source, design, richer, kind == "classical")
        fine = None
        if kind == "auto" and head.x.axis.timed and head.clusters is None:
            (fine,) = run(source, Request(equal_counts(source, None)), [0])
        curves = {
            g: _curve(
                source, *fits[g], richer[g], found[g], kind, fine and fine.group(g), dots.get(g)
            )
            for g in fits
        }
        if head.groups is None:
            if self.options["cuts"] is not None and not len(curves[0].cuts):
                low, high = curves[0].edges[[0, -1]]
                raise ValueError(f"no cut has rows on both sides; x runs from {low} to {high}")
            return curves[0]
        return Curves({head.group_label(g): own for g, own in curves.items()}, self.key_names())

    def _with_count(self, blocks: Any) -> Rule:
        rule: Any = self.request.rule
        if isinstance(rule, Sides):
            return replace(rule, rule=replace(rule.rule, blocks=blocks))  # type: ignore[type-var]
        return replace(rule, blocks=blocks)  # type: ignore[no-any-return]

    def _best_counts(self, source: Source, dots: dict[int, Dots]) -> Array:
        """Fills `dots` with the means of the finer blocks that it judges by."""
        head, powers = source.head(), self._degree + 2
        levels = sum(map(label_count, effects_of(head))) * head.group_count
        most = max(_PILOT_TOTALS // (powers * max(levels, 1)), 1)
        blocked = _blocked(source, self._with_count(partial(pilot_counts, most)))
        design = Design(source, blocked, 0, powers, clustered=False)
        dependent = head.clusters is not None or head.x.axis.timed
        counts = np.ones(head.group_count, np.int64)
        for g, equations in equations_of(source, design).items():
            knots, normal = Knots(blocked.blocks.group(g), design, g), equations.normal
            space, _ = knots.spaces(self._degree, self._smooth)
            counts[g] = best_count(normal, space, knots.in_powers, knots.values, dependent)
            dots[g] = knots.table.x_means()[knots.filled], knots.table.mean("y")[knots.filled]
            if head.controls or head.effects:
                fit = fitted(equations, space, knots.in_powers(space), design.y_origins[g])
                dots[g] = dots[g][0], fit.block_means(knots.starts)
        return counts


def _require_few(blocks: int) -> None:
    if blocks > MOST_BLOCKS:
        raise ValueError(f"a curve has at most {MOST_BLOCKS} blocks, not {blocks:,}")


def _blocked(source: Source, rule: Rule) -> Blocked:
    (blocked,) = rule.block(source, [0], True)
    blocks = blocked.blocks
    require_two_rows(len(source) - int(np.sum(blocks.outside)), int(blocks.count.sum()))
    _require_few(int(blocks.totals(blocks.count > 0).max()))
    return blocked


def _require_fixed(fit: Fitted, knots: Knots) -> None:
    if np.isnan(fit.spline.at(np.append(knots.centres, fit.spline.space.knots[0]), 0)).all():
        raise ValueError(
            "the curve cannot be told from the controls and effects, as when one of them is a "
            "function of x; leave that one out"
        )


def _curve(
    source: Source,
    knots: Knots,
    fit: Fitted,
    richer: Fitted,
    found: Uncertain,
    kind: str,
    fine: Blocks | None,
    dots: Dots | None,
) -> Curve:
    table, space = knots.table, fit.spline.space
    noise = found.noise
    if kind != "classical" and not found.clusters:
        noise = _for_skew(noise, knots.parts, found.skew)
    if outcomes := knots.parts.two_values():
        # A stretch without any event is as unsure as one event more would make it.
        events = (outcomes[1] - outcomes[0]) ** 2 * richer.solution.size / table.count.sum()
        noise = noise._replace(covariance=noise.covariance + events * richer.unit_covariance)
    if fine is not None:
        noise = _for_dependence(noise, fine, richer)
    notes = _notes(source.head(), fit, kind, found.clusters, bool(fine), noise)
    means = table.x_means()[knots.filled], fit.block_means(knots.starts)
    adjusted = source.head().controls or source.head().effects
    return Curve(
        table.x_name,
        table.y_name,
        table.axis.tz,
        as_x(np.append(space.knots[:-1], space.end), table.axis, knots.origin),
        table.count[knots.filled],
        *means,
        int(table.dropped[0]),
        int(table.outside[0]),
        notes,
        table.axis.dtype.str[1:],
        knots.origin,
        fit.spline,
        Estimated(richer.spline, noise),
        dots if dots and len(dots[0]) > len(means[0]) else means,
        (-np.inf, np.inf) if adjusted else table.y_range(),
    )


def _notes(
    head: Table, fit: Fitted, kind: str, clusters: tuple[int, ...], serial: bool, noise: Noise
) -> str:
    notes = [kind_of_errors(kind, serial, clusters)]
    if controls := [column.name for column in (*head.controls, *head.effects)]:
        notes.append(f"adjusted for {', '.join(controls)}")
    placing, terms = fit.solution.placing, fit.solution.normal.terms
    stuck = [term.control for term, own in zip(terms, placing.stuck, strict=True) if own]
    if stuck := stuck + [effect.name for effect in effects_of(head) if placing.effects_stuck]:
        notes.append(f"at its own mean of {', '.join(dict.fromkeys(stuck))}")
    if np.isnan(noise.covariance).any():
        notes.append(f"NaN: {TOO_FEW_PERIODS if serial else 'too few clusters'}")
    return "; ".join(notes)


def _for_skew(noise: Noise, states: States, measured: Floats | None) -> Noise:
    """Where a few large errors hold the variance, fewer rows show it."""
    scattered = states.unexplained > 1e-12  # or else the shape is that of rounding
    skews = states.scatter_skew if measured is None else measured
    skew = np.where(scattered, skews, 0) @ (states.count / states.count.sum())
    return noise._replace(doubt=noise.doubt * (1 + skew * skew / 2))


def _for_dependence(noise: Noise, fine: Blocks, richer: Fitted) -> Noise:
    """With the variance of a long mean, as finer blocks show it, in place of the rows' own."""
    dependence = dependence_in(fine)
    rows = richer.solution.normal.rows / richer.solution.size
    long_run = (dependence.process.factor(rows) * dependence.scatter) @ fine.weight
    own = richer.solution.residual * fine.weight.sum()
    df = dependence.process.df[0]
    factor = 1.0 if df == np.inf or not own else np.maximum(long_run / own, 1)
    doubt = noise.doubt + noise.support / df
    return noise._replace(covariance=noise.covariance * factor, doubt=doubt)
