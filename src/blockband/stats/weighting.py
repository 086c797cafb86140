"""The errors of weighted means of columns, from their moments under the squares of the weights.

Where there were no weights, those are None, since they would be the plain moments again.
"""

import numpy as np

from blockband.core.states import States
from blockband.kernels.arrays import Floats
from blockband.kernels.covariance import Crossed, merge_crossed
from blockband.kernels.shape import POWERS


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


def write_pair(state: Crossed, squared: Crossed | None, pair: States, columns: list[int]) -> None:
    """Write one state of x, and perhaps y, as that of these columns among others."""
    if not pair.count[0]:
        return
    own, both = slice(len(columns)), np.ix_([0], columns, columns)
    origin, offset = np.hstack([pair.mean_parts("x"), pair.mean_parts("y")])[:, own]
    for crossed in filter(None, (state, squared)):
        crossed.count[:], crossed.weight[:], crossed.squares[:] = (
            pair.count,
            pair.weight,
            1 / pair.size,
        )
        crossed.origin[0, columns], crossed.offset[0, columns] = origin, offset
    state.covariance[both] = np.array([[pair.xx, pair.xy], [pair.xy, pair.yy]])[own, own, 0]
    if squared is not None:
        # The pair's shape is in u and v, of which dx and dy are these multiples.
        x_sd, rest = np.sqrt([pair.xx[0], max(pair.residual[0], 0)])
        frame = np.array([[x_sd, 0], [np.nan_to_num(pair.slope[0]) * x_sd, rest]])[own]
        u, v, uu, uv, vv = (pair.shape(i, j)[0] for i, j in POWERS[1:6])
        mean = frame @ (u, v)
        squared.offset[0, columns] += mean
        squared.covariance[both] = frame @ [[uu, uv], [uv, vv]] @ frame.T - np.outer(mean, mean)


def score_products(state: Crossed, squared: Crossed) -> Floats:
    """Σ p²·d·d′ over Σ p², where d holds a row's deviations from the means."""
    gap = (squared.origin[0] - state.origin[0]) + (squared.offset[0] - state.offset[0])
    return np.asarray(squared.covariance[0] + np.outer(gap, gap))
