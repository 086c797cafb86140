"""The overviews of many groups, worked out together."""

import numpy as np

from blockband.core.blocks import Blocks
from blockband.kernels.arrays import Array
from blockband.results.overview import FIT_FIGURES
from blockband.results.regression import Regression
from blockband.results.summary import Summary
from blockband.stats.shape import pvalues_by_group, spread_ratios


def overviews_of(table: Blocks) -> dict[str, Array]:
    """Each figure of `Summary.overview`, for each of the table's groups."""
    if table.errors or table.serial or table.scheme.categories is not None:  # each has its model
        rows = [Summary(table.group(g)).overview() for g in range(table.group_count)]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}
    fits = [[getattr(fit, name) for name in FIT_FIGURES] for fit in map(Regression, table.wholes())]
    return {
        "rows": table.totals(table.count),
        "blocks": np.diff(table.bounds),
        "dropped": np.array(table.dropped),
        "outside": np.array(table.outside),
        **dict(zip(FIT_FIGURES, np.array(fits).T, strict=True)),
        "flatness_pvalue": pvalues_by_group(table, sloped=False),
        "linearity_pvalue": pvalues_by_group(table, sloped=True),
        "spread_ratio": spread_ratios(table),
    }
