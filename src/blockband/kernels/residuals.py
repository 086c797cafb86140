"""Row-by-row steps of the regression on controls: adjusting y, and adding up residual scores."""

from typing import NamedTuple

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import inline, kernel
from blockband.kernels.rows import Rows

OWN_SCORES = 5  # a cluster's totals that come before those of the terms
SHARE = 2  # which of them is its share of the weight


class Model(NamedTuple):
    """The fitted regression, by slot."""

    unit: Array  # 1 / the total weight of the slot's group; 0 for slots that are no block
    x_mean: Array
    y_mean: Array  # adjusted
    term_means: Array  # slots × terms, as are the next two
    centre: Array  # the terms' means over the slot's group
    gamma: Array


@kernel
def adjust_rows(
    adjusted: Array, squares: Array, slots: Array, rows: Rows, terms: Array, model: Model
) -> None:
    """Write each row's y − (w − w̄)′γ, and the square of its score."""
    for i in range(len(slots)):
        slot = np.uint32(slots[i])
        y = float(rows.y[i])
        for j in range(len(terms)):
            y -= (terms[j, i] - model.centre[slot, j]) * model.gamma[slot, j]
        share = model.unit[slot] * (rows.weights[i] if len(rows.weights) else 1.0)
        adjusted[i] = y
        squares[i] = (share * (y - model.y_mean[slot])) ** 2


@kernel
def add_scores(
    totals: Array, stride: int, places: Array, slots: Array, rows: Rows, terms: Array, model: Model
) -> None:
    """Add each row of a block to totals[slot · stride + places[i]]; rows.y is adjusted already.

    With e and dx a row's deviations within its block, the totals are of its share of the weight
    times e, dx, 1, dx·e and dx², and then of its score times each term's deviation.
    """
    if len(terms):
        _add_scores(totals, stride, places, slots, rows, terms, model, True)
    else:
        _add_scores(totals, stride, places, slots, rows, terms, model, False)


@inline
def _add_scores(
    totals: Array,
    stride: int,
    places: Array,
    slots: Array,
    rows: Rows,
    terms: Array,
    model: Model,
    with_terms: bool,
) -> None:
    for i in range(len(slots)):
        slot = np.uint32(slots[i])
        if model.unit[slot] > 0:
            own = totals[np.uint64(slots[i] * stride + places[i])]
            share = model.unit[slot] * (rows.weights[i] if len(rows.weights) else 1.0)
            e, dx = rows.y[i] - model.y_mean[slot], rows.x[i] - model.x_mean[slot]
            score, lean = share * e, share * dx
            own[0], own[1], own[2] = own[0] + score, own[1] + lean, own[2] + share
            own[3], own[4] = own[3] + lean * e, own[4] + lean * dx
            if with_terms:
                for j in range(len(terms)):
                    own[OWN_SCORES + j] += score * (terms[j, i] - model.term_means[slot, j])
