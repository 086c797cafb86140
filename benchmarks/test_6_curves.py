"""Curves and fixed effects"""

import hard_shapes
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import blockband as bb

pytestmark = pytest.mark.filterwarnings("ignore")


def flights():
    rows = hard_shapes.flights().dropna(subset=["arr_delay", "tailnum"])
    columns = (
        rows.dep_delay,
        rows.arr_delay,
        rows.tailnum.factorize()[0],
        31 * rows.month + rows.day,
    )
    return pd.DataFrame(dict(zip(["x", "y", "unit", "time"], columns, strict=True)))


def test_effects(race):
    import pyfixest

    rows = flights()

    def ours():
        return bb.summarize("x", "y", 20, data=rows, absorb=["unit", "time"], clusters="unit")

    rows["block"] = ours().edges[1:-1].searchsorted(rows.x, "right")

    def peer():
        lean = {"copy_data": False, "store_data": False, "lean": True}
        return pyfixest.feols("y ~ i(block) | unit + time", rows, {"CRV1": "unit"}, **lean)

    race(
        "the flights, aircraft and date effects, 20 blocks, clustered", ours, {"pyfixest": peer}, 3
    )


def rows_for_a_curve(rows):
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    return x, np.sin(6 * x) + rng.normal(size=rows)


def test_a_curve_equals_binsregs():
    from binsreg import binsreg

    x, y = rows_for_a_curve(5000)
    curve = bb.curve(x, y, 8, 3)
    found = binsreg(y, x, binspos=curve.edges[1:-1], line=(3, 3), noplot=True).data_plot[0].line
    inside = found.dropna(subset="fit")
    assert_allclose(curve.predict(inside.x), inside.fit, atol=1e-8)


@pytest.mark.parametrize("blocks", [10, "auto"])
def test_curve_beside_summarize(race, blocks):
    x, y = rows_for_a_curve(10**6)

    def ours():
        return bb.curve(x, y, blocks, 3).band(kind="simultaneous")

    race(
        f"a cubic curve and its band, 1e6 rows, blocks={blocks}",
        ours,
        {"`summarize`": lambda: bb.summarize(x, y)},
        0.2,
    )
