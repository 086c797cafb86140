"""The errors of weighted means of columns, from their moments under the squares of the weights.

Where there were no weights, those are None, since they would be the plain moments again.
"""

import numpy as np

from blockband.kernels.arrays import Floats
from blockband.kernels.covariance import Crossed, merge_crossed


def merged_squared(
    first: Crossed, its_squared: Crossed | None, second: Crossed, other_squared: Crossed | None
) -> Crossed | None:
    """The moments under squared weights of two states together."""
    if its_squared is None and other_squared is None:
        return None
    total = first.weight + second.weight
    # Shares take the place of the weights, whose squares could overflow.
    merged, other = (
        Crossed(*(part.copy() for part in squared or state))._replace(
            weight=(state.weight / total) ** 2 * state.squares
        )
        for state, squared in ((first, its_squared), (second, other_squared))
    )
    merge_crossed(merged, other)
    return merged


def score_products(state: Crossed, squared: Crossed) -> Floats:
    """Σ p²·d·d′ over Σ p², where d holds a row's deviations from the means."""
    gap = (squared.origin[0] - state.origin[0]) + (squared.offset[0] - state.offset[0])
    return np.asarray(squared.covariance[0] + np.outer(gap, gap))
