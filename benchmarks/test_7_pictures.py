"""Pictures"""

import io

import datashader
import numpy as np
import pandas as pd
import peers
import polars as pl
import pytest
from datashader.transfer_functions import shade
from matplotlib.figure import Figure

import blockband as bb

SCATTER = {"normal": lambda noise: noise, "skewed": np.exp}


def rows(scatter, power):
    x, noise = np.random.default_rng(power).normal(size=(2, 10**power))
    return x, np.sin(x) + SCATTER[scatter](noise)


def saved(draw):
    figure = Figure()
    draw(figure.subplots())
    figure.savefig(io.BytesIO())


@pytest.mark.parametrize("scatter", SCATTER)
@pytest.mark.parametrize("to_png", [False, True])
def test_density(race, scatter, to_png):
    x, y = rows(scatter, 7)
    frame = pd.DataFrame({"x": x, "y": y})

    def shaded():
        return shade(datashader.Canvas(420, 252).points(frame, "x", "y"))

    def ours(ax):
        bb.plot(x, y, ax=ax, density=True)

    job = f"`density=True`, {scatter} scatter, 1e7 rows"
    if to_png:
        both = {"Datashader, Matplotlib": lambda: saved(lambda ax: ax.imshow(shaded().to_pil()))}
        race(f"{job}, to PNG", lambda: saved(ours), both, goal=None)
    else:
        race(job, lambda: ours(Figure().subplots()), {"Datashader": shaded}, goal=1)


@pytest.mark.parametrize("power", [6, 7])
def test_skewed_scatter(race, power):
    """Polars finds the quantiles of y, which is less work than those of its residuals."""
    x, y = rows("skewed", power)
    tails = [pl.col("y").quantile(q, "linear").alias(str(q)) for q in (0.025, 0.975)]
    groups = pl.LazyFrame({"x": x, "y": y}).group_by(peers.polars_blocks(150))
    query = groups.agg(pl.col("x", "y").mean(), *tails).sort("block")

    def by_hand():
        ax, table = Figure().subplots(), query.collect(engine="streaming")
        ax.plot(table["x"], table["y"], label="block means")
        ax.fill_between(table["x"], table["0.025"], table["0.975"], label="95% quantile band")
        ax.legend()

    job, others = f"`bb.plot` of skewed y, 1e{power} rows", {"Polars, Matplotlib": by_hand}
    race(job, lambda: bb.plot(x, y, ax=Figure().subplots()), others)
