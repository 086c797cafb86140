"""A table of one group in a few figures, and the tests of its shape."""

from collections.abc import Callable

import numpy as np

from blockband.core.blocks import Blocks
from blockband.results.hypothesis import FTest, f_test
from blockband.results.notes import notes_on
from blockband.results.regression import Regression
from blockband.stats.categories import equal_means
from blockband.stats.shape import flatness, linearity, spread_ratio

FIT_FIGURES = ("slope", "stderr", "intercept", "rvalue", "pvalue", "residual_std")


def require_order(blocks: Blocks, what: str) -> None:
    if blocks.scheme.categories is not None:
        raise ValueError(f"{what} needs numbers or times in x, but {blocks.x_name} has categories")


def linearity_test(blocks: Blocks) -> FTest:
    require_order(blocks, "a test of linearity")
    return f_test("Test that the block means lie on one line", linearity(blocks), notes_on(blocks))


def flatness_test(blocks: Blocks) -> FTest:
    found = flatness(blocks) if blocks.scheme.categories is None else equal_means(blocks)
    return f_test("Test that the block means are all equal", found, notes_on(blocks))


def overview_of(blocks: Blocks, fit: Regression | None) -> dict[str, float]:
    """Categories have no `fit`."""
    return {
        "rows": int(blocks.count.sum()),
        "blocks": len(blocks),
        "dropped": int(blocks.dropped[0]),
        "outside": int(blocks.outside[0]),
        **{name: getattr(fit, name) if fit else np.nan for name in FIT_FIGURES},
        "flatness_pvalue": _pvalue(flatness_test, blocks),
        "linearity_pvalue": _pvalue(linearity_test, blocks),
        "spread_ratio": spread_ratio(blocks) if fit else np.nan,
    }


def _pvalue(test: Callable[[Blocks], FTest], blocks: Blocks) -> float:
    try:
        return test(blocks).pvalue
    except ValueError:  # too few blocks or clusters
        return np.nan
