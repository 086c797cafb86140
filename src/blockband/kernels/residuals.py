"""Row-by-row steps of the regression on controls: adjusting y, and adding up residual scores."""

from typing import NamedTuple

import numpy as np

from blockband.arrays import Array
from blockband.kernels.jit import kernel
from blockband.kernels.rows import Rows

OWN_SCORES = 5  # a cluster's totals that come before those of the terms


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
        slot, y = np.uint32(slots[i]), float(rows.y[i])
        for j in range(len(terms)):
            y -= (terms[j, i] - model.centre[slot, j]) * model.gamma[slot, j]
        share = model.unit[slot] * (rows.weights[i] if len(rows.weights) else 1.0)
        adjusted[i], squares[i] = y, (share * (y - model.y_mean[slot])) ** 2


@kernel
def add_scores(
    totals: Array, pairs: Array, slots: Array, rows: Rows, terms: Array, model: Model
) -> None:
    """Add each row of a block to totals[pairs[i]]; rows.y is adjusted already.

    With e and dx a row's deviations within its block, the totals are of its share of the weight
    times e, dx, 1, dx·e and dx², and then of its score times each term's deviation.
    """
    for i in range(len(slots)):
        slot, pair = np.uint32(slots[i]), np.uint64(pairs[i])
        if model.unit[slot] > 0:
            share = model.unit[slot] * (rows.weights[i] if len(rows.weights) else 1.0)
            e, dx = rows.y[i] - model.y_mean[slot], rows.x[i] - model.x_mean[slot]
            for j, value in enumerate((e, dx, 1.0, dx * e, dx * dx)):
                totals[pair, j] += share * value
            for j in range(len(terms)):
                totals[pair, OWN_SCORES + j] += (
                    share * e * (terms[j, i] - model.term_means[slot, j])
                )
