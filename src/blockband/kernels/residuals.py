"""Row-by-row steps for controls and clusters: adjusting y, and adding up residual scores.

dx and e are a row's deviations from its block's means. The fitted line has three more figures for
each row: its residual r, and its levers h and t on the line's height and slope.
"""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import inline, kernel, lean
from blockband.kernels.lanes import add_together
from blockband.kernels.numbers import deviation, exact_parts, nearest

# A cluster's totals in one block: of the rows' share of the weight, times 1, e and dx.
BLOCK_TOTALS = 3
PLAIN_TOTALS = 5  # without controls, dx² and dx·e follow, and then give the totals in its group
# Its totals in one group: of share times 1, t, t², r, t·r and h·r. The terms' scores follow.
LINE_TOTALS = 6
# A block's totals for independent rows: of share² times (h·r)², h·r·t·r, (t·r)², 1, t², t⁴, r², r⁴.
ROW_TOTALS = 8


class Model(NamedTuple):
    """The fitted regressions, by slot."""

    unit: Array  # 1 / the total weight of the slot's group; 0 for slots that are no block
    group: Array
    place: Array  # among the blocks of its group
    y_mean: Array  # adjusted, as is the next
    y_slope: Array  # of the block's own line, where the controls are estimated beside one
    term_means: Array  # slots × terms, as are the next three
    term_slopes: Array
    centre: Array  # the values that the terms are adjusted to
    gamma: Array
    line: Array  # slots × (h, t, r) × their coefficients on 1, dx, e and each term off its line


class Batch(NamedTuple):
    """Rows, as these steps take them."""

    slots: Array
    dx: Array
    y: Array  # float64; after `adjust_rows`, adjusted
    weights: Array
    terms: Array  # terms × rows; after `adjust_rows`, less their blocks' lines


@kernel
def deviate(dx: Array, slots: Array, x: Array, origins: Array, offsets: Array) -> None:
    """Write each x less its slot's mean, without rounding large integers first."""
    pivots = np.empty(len(origins), x.dtype)
    rests = np.empty(len(origins))
    for j in range(len(origins) if len(x) else 0):
        pivots[j] = nearest(x[0], origins[j], offsets[j])
        whole, part = exact_parts(pivots[j])
        rests[j] = (origins[j] - whole) + (offsets[j] - part)
    for i in range(len(x)):
        slot = np.uint32(slots[i])
        dx[i] = deviation(x[i], pivots[slot]) - rests[slot]


@lean
def take_out_lines(dx: Array, slots: Array, y: Array, means: Array, slopes: Array) -> None:
    """Turn each dx into its row's residual about its slot's line."""
    for i in range(len(dx)):
        slot = np.uint32(slots[i])
        dx[i] = (y[i] - means[slot]) - slopes[slot] * dx[i]


@lean
def adjust_rows(rows: Batch, model: Model) -> None:
    """Make each row's y into y − (w − centre)′γ, and take the blocks' lines out of its terms."""
    adjusted = rows.y
    for j in range(len(rows.terms)):
        term = rows.terms[j]
        for i in range(len(adjusted)):
            slot = np.uint32(rows.slots[i])
            adjusted[i] -= (term[i] - model.centre[slot, j]) * model.gamma[slot, j]
            off_mean = term[i] - model.term_means[slot, j]
            term[i] = off_mean - model.term_slopes[slot, j] * rows.dx[i]


@inline
def _share(rows: Batch, i: int, model: Model, slot: np.uint32) -> float:
    return float(model.unit[slot] * (rows.weights[i] if len(rows.weights) else 1.0))


@inline
def _for_line(
    rows: Batch, i: int, e: float, line: Array, slot: np.uint32
) -> tuple[float, float, float]:
    dx = rows.dx[i]
    h = line[slot, 0, 0] + line[slot, 0, 1] * dx
    t = line[slot, 1, 0] + line[slot, 1, 1] * dx
    r = line[slot, 2, 0] + line[slot, 2, 1] * dx + line[slot, 2, 2] * e
    for j in range(len(rows.terms)):
        h += line[slot, 0, 3 + j] * rows.terms[j, i]
        t += line[slot, 1, 3 + j] * rows.terms[j, i]
        r += line[slot, 2, 3 + j] * rows.terms[j, i]
    return h, t, r


@lean
def add_row_scores(totals: Array, squares: Array, rows: Batch, model: Model) -> None:
    """Add to each slot's ROW_TOTALS, and write the square of each row's score for the controls."""
    for i in range(len(squares)):
        slot = np.uint32(rows.slots[i])
        squares[i] = 0.0
        if model.unit[slot] > 0:
            share = _share(rows, i, model, slot)
            e = rows.y[i] - model.y_mean[slot]
            squares[i] = (share * (e - model.y_slope[slot] * rows.dx[i])) ** 2
            h, t, r = _for_line(rows, i, e, model.line, slot)
            tt, rr = t * t, r * r
            q = share * share
            qr, qt = q * rr, q * tt
            sums = qr * h * h, qr * h * t, qr * tt, q, qt, qt * tt, qr, qr * rr
            add_together(totals[slot], sums)


@lean
def add_cluster_scores(
    by_block: Array, in_block: Array, by_group: Array, in_group: Array, rows: Batch, model: Model
) -> None:
    """Add row i to by_block[in_block[i]] and to by_group[in_group[i]]."""
    for i in range(len(rows.slots)):
        slot = np.uint32(rows.slots[i])
        if model.unit[slot] > 0:
            share = _share(rows, i, model, slot)
            e = rows.y[i] - model.y_mean[slot]
            h, t, r = _for_line(rows, i, e, model.line, slot)
            pair, own = by_block[np.uint64(in_block[i])], by_group[np.uint64(in_group[i])]
            add_together(pair, (share, share * e, share * rows.dx[i]))
            by_t, by_r = share * t, share * r
            add_together(own, (share, by_t, by_t * t, by_r, by_r * t, by_r * h))
            score = share * (e - model.y_slope[slot] * rows.dx[i])
            for j in range(len(rows.terms)):
                own[LINE_TOTALS + j] += score * rows.terms[j, i]


@lean
def add_plain_scores(by_block: Array, in_block: Array, rows: Batch, model: Model) -> None:
    """Without controls: add row i's PLAIN_TOTALS to by_block[in_block[i]]."""
    for i in range(len(rows.slots)):
        slot = np.uint32(rows.slots[i])
        if model.unit[slot] > 0:
            share = _share(rows, i, model, slot)
            e, dx = rows.y[i] - model.y_mean[slot], rows.dx[i]
            by_dx = share * dx
            sums = share, share * e, by_dx, by_dx * dx, by_dx * e
            add_together(by_block[np.uint64(in_block[i])], sums)
