"""Skewed and tied rows with a few missing values, which no kernel was tuned to."""

from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peers
import polars as pl

import blockband as bb

X, Y = pl.col("x"), pl.col("y")
MOMENTS = peers.polars_moments()
OF_Y = [pl.len(), Y.mean().alias("mean"), Y.var().alias("var")]
EVEN = np.linspace(0, 150, 51)
SHOPS = [f"shop {i}" for i in range(50)]


class Rows:
    def __init__(self, n, seed=47):
        rng = np.random.default_rng([seed, n])
        self.n, self.blocks = n, 30 if n < 10**4 else 150
        firm = (rng.random(n) ** 2 * max(n // 200, 50)).astype(int)
        t = np.sort(rng.integers(0, 365 * 86400 * 10**6, n)).view("M8[us]")
        x, (a, b) = rng.gamma(2, 15, n).round(2), rng.standard_t(5, (2, n))
        y = np.sqrt(x) + a + np.cos(firm) + rng.lognormal(0, 0.8, n)
        x[rng.random(n) < 0.002] = y[rng.random(n) < 0.002] = np.nan
        self.x, self.y, self.t = x, y, t
        self.columns = {"x": x, "y": y, "t": t, "a": a, "b": b, "firm": firm}
        self.columns |= {"w": rng.lognormal(size=n), "n": rng.geometric(0.2, n)}
        self.columns |= {"date": np.arange(n) // min(4000, n // 10), "team": firm % 20}
        shop = pl.Series(SHOPS).gather((50 * rng.random(n) ** 3).astype(int))
        self.frame = pl.DataFrame(self.columns, nan_to_null=True).with_columns(shop=shop)
        self.usable = self.frame.lazy().drop_nulls(["x", "y"])
        self.block = peers.polars_blocks(self.blocks)

    @cached_property
    def baseline(self):
        return bb.summarize(self.x[::3], self.y[::3], self.blocks)

    @cached_property
    def pandas(self):
        return self.frame.drop("shop").to_pandas()

    @cached_property
    def parquet(self):
        self._folder = TemporaryDirectory()
        self.frame.write_parquet(path := Path(self._folder.name, "rows.parquet"))
        return path

    def summary(self, *columns, **options):
        return partial(bb.summarize, *columns or ("x", "y"), data=self.frame, **options)


def polars(*queries):
    engines = "in-memory", "streaming"
    return [("Polars", partial(own.collect, engine=e)) for own in queries for e in engines]
