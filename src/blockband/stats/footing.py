"""Putting two tables that have controls on the same values of them."""

from dataclasses import replace

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.uncertainty import Footing
from blockband.kernels.arrays import Array, Floats
from blockband.stats.terms import named_once, stuck

Pair = tuple[Blocks, Blocks]


def common_footing(first: Blocks, second: Blocks) -> tuple[tuple[float, float], Pair, str]:
    """What to add to each table's means, the tables with errors to match, and any cause of NaN.

    Groups of one call have the same values already. Others move to the mean over both.
    """
    tables = first, second
    if not (first.has_controls or second.has_controls):
        return (0, 0), tables, ""
    a, b = (table.errors[0].footing if table.errors else None for table in tables)
    if not (first.has_controls and second.has_controls):
        return (np.nan, np.nan), tables, "only one of the two is adjusted for controls"
    if a is None or b is None:
        return (np.nan, np.nan), tables, "0.1 and 0.2 did not store the controls; summarize again"
    if set(a.controls) != set(b.controls):
        return (np.nan, np.nan), tables, "the two are adjusted for different controls"
    terms = list(dict.fromkeys([*a.terms, *b.terms]))
    places = [np.array([terms.index(term) for term in own.terms]) for own in (a, b)]

    def over_all_terms(values: list[Array]) -> Array:
        result = np.zeros((2, len(terms)), values[0].dtype)
        for row, own, value in zip(result, places, values, strict=True):
            row[own] = value
        return result

    centres = over_all_terms([a.centre, b.centre])
    if np.array_equal(*centres):
        return (0, 0), tables, ""
    weights = np.array([table.weight.sum() for table in tables])
    target = weights / weights.sum() @ over_all_terms([a.means, b.means])
    control_of = dict(zip([*a.terms, *b.terms], [*a.controls, *b.controls], strict=True))
    controls = [control_of[term] for term in terms]
    for centre, known in zip(centres, over_all_terms([a.known, b.known]), strict=True):
        if (unmoved := stuck(controls, centre, target, known)).any():
            return (np.nan, np.nan), tables, _unmovable(named_once(controls, unmoved))
    steps = target[places[0]] - a.centre, target[places[1]] - b.centre
    lifts = float(steps[0] @ a.gamma), float(steps[1] @ b.gamma)
    return lifts, (_moved(first, a, steps[0]), _moved(second, b, steps[1])), ""


def _unmovable(controls: list[str]) -> str:
    names = ", ".join(controls)
    return f"one of the two lacks a level of {names}, or cannot estimate its effect"


def _moved(blocks: Blocks, footing: Footing, step: Floats) -> Blocks:
    errors = blocks.errors[0]
    with_lift = footing.with_means @ step
    more = with_lift[:, None] + with_lift + step @ footing.covariance @ step
    off_own_lines = None if errors.off_own_lines is None else errors.off_own_lines + more
    errors = errors._replace(covariance=errors.covariance + more, off_own_lines=off_own_lines)
    return replace(blocks, errors=[errors])
