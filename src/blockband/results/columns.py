"""The columns of a table of blocks as users see them, for one group or for many at once."""

from collections.abc import Callable

import numpy as np

from blockband.core.blocks import SKETCH, Blocks
from blockband.kernels.arrays import Array, Floats
from blockband.stats.bounds import spread
from blockband.stats.scatter import RESIDUALS
from blockband.stats.serial import dependence_in


def count(blocks: Blocks) -> Array:
    return blocks.count.copy()


def y_mean(blocks: Blocks) -> Floats:
    return blocks.mean("y")


def unit_of_x(blocks: Blocks) -> float:
    """NaN for categories, which lie at no distance from each other."""
    return blocks.axis.seconds if blocks.scheme.categories is None else np.nan


def x_var(blocks: Blocks) -> Floats:
    return blocks.unbiased(blocks.xx) * unit_of_x(blocks) ** 2


def y_var(blocks: Blocks) -> Floats:
    return blocks.unbiased(blocks.yy)


def xy_cov(blocks: Blocks) -> Floats:
    return blocks.unbiased(blocks.xy) * unit_of_x(blocks)


def slope(blocks: Blocks) -> Floats:
    return blocks.slope / blocks.axis.seconds


def y_sem(blocks: Blocks) -> Floats:
    variance = blocks.mean_variance
    if blocks.errors:
        variance = np.concatenate([own.covariance.diagonal() for own in blocks.errors]).clip(0)
    if blocks.serial:
        variance = variance + dependence_in(blocks).by_block(blocks)
    return np.sqrt(variance)


FIELDS: dict[str, Callable[[Blocks], Array]] = {
    "count": count,
    "x_mean": Blocks.x_means,
    "y_mean": y_mean,
    "x_var": x_var,
    "y_var": y_var,
    "xy_cov": xy_cov,
    "x_min": Blocks.x_minima,
    "x_max": Blocks.x_maxima,
    "slope": slope,
    "y_sem": y_sem,
}
HEADINGS = (*FIELDS, "left", "right", "spread")


def category_column(blocks: Blocks) -> dict[str, Array]:
    """Nothing, unless x holds categories."""
    if (categories := blocks.scheme.categories) is None:
        return {}
    return {"category": np.tile(np.fromiter(categories, object), blocks.group_count)}


def table_of(blocks: Blocks) -> dict[str, Array]:
    found = [*(column(blocks) for column in FIELDS.values()), *blocks.sides(), spread(blocks, True)]
    table = category_column(blocks) | dict(zip(HEADINGS, found, strict=True))
    for name, figure in blocks.figures.items():
        if name not in (RESIDUALS, SKETCH):  # which serve only the bands
            table |= zip(figure.headings, figure.values.T.copy(), strict=True)
    return table
