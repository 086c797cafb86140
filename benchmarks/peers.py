"""The main job, six moments of equal-count blocks, in each peer's best form.

Each function takes the arrays, does any conversion that the peer's users would have done long
before, and returns the call to time.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


def best_time(call, budget=1.0, least=3):
    """The shortest of several warm runs."""
    times, start = [], time.perf_counter()
    while len(times) < least or time.perf_counter() - start < budget:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return min(times)


def polars_y_moments(y):
    import polars as pl

    values = pl.col(y)
    return [
        values.mean().alias(f"{y}_mean"),
        values.var().alias(f"{y}_var"),
        pl.cov("x", y).alias(f"x{y}_cov"),
    ]


def polars_moments(y="y"):
    import polars as pl

    x = pl.col("x")
    return [pl.len(), x.mean().alias("x_mean"), x.var().alias("x_var"), *polars_y_moments(y)]


def polars_blocks(blocks):
    import polars as pl

    return pl.col("x").bin_quantiles(blocks, labels=False).alias("block")


def polars_query(frame, blocks):
    return frame.group_by(polars_blocks(blocks)).agg(polars_moments())


def polars(x, y, blocks):
    import polars as pl

    frame = pl.DataFrame({"x": _numeric(x), "y": y}, nan_to_null=True).lazy()
    frame = frame.drop_nulls() if _has_nan(x, y) else frame
    query = polars_query(frame, blocks)
    return lambda: query.collect(engine="streaming")


def polars_quantiles(x, y, blocks, levels):
    import polars as pl

    figures = [pl.col("y").quantile(q, "linear").alias(str(q)) for q in levels]
    groups = pl.LazyFrame({"x": x, "y": y}).group_by(polars_blocks(blocks))
    query = groups.agg(*polars_moments(), *figures)
    return lambda: query.collect(engine="streaming")


def polars_by_group(frame):
    """20 blocks for each g."""
    blocked = frame.with_columns(polars_blocks(20).over("g"))
    query = blocked.group_by("g", "block").agg(polars_moments())
    return lambda: query.collect(engine="streaming")


def polars_clustered(x, y, firm, blocks):
    """Each block's sum of its clusters' squared scores."""
    import polars as pl

    rows = pl.LazyFrame({"x": x, "y": y, "firm": firm}).with_columns(polars_blocks(blocks))
    totals = rows.group_by("block", "firm").agg(pl.len(), pl.col("y").sum())
    mean = (pl.col("y").sum() / pl.col("len").sum()).over("block")
    scores = totals.with_columns(score=pl.col("y") - pl.col("len") * mean)
    query = scores.group_by("block").agg((pl.col("score") ** 2).sum())
    return lambda: query.collect(engine="streaming")


def numpy(x, y, blocks):
    x, missing = _numeric(x), _has_nan(x, y)

    def run():
        xs, ys = x, y
        if missing:
            usable = ~(np.isnan(x) | np.isnan(y))
            xs, ys = x[usable], y[usable]
        order = xs.argsort()
        xs, ys = xs[order].astype(float, copy=False), ys[order].astype(float, copy=False)
        bounds = (np.arange(blocks + 1) * len(xs) + blocks - 1) // blocks
        starts, count = bounds[:-1], bounds[1:] - bounds[:-1]
        x_mean, y_mean = np.add.reduceat(xs, starts) / count, np.add.reduceat(ys, starts) / count
        xs -= x_mean.repeat(count)
        ys -= y_mean.repeat(count)
        products = [np.add.reduceat(p, starts) / (count - 1) for p in (xs * xs, ys * ys, xs * ys)]
        return count, x_mean, y_mean, *products

    return run


def duckdb(x, y, blocks):
    import duckdb
    import pyarrow as pa

    rows = pa.table(
        {"x": pa.array(_numeric(x), from_pandas=True), "y": pa.array(y, from_pandas=True)}
    )
    connection = duckdb.connect()
    connection.from_arrow(rows).create("rows")
    query = f"""
        select count(*), avg(x), avg(y), var_samp(x), var_samp(y), covar_samp(x, y)
        from (select x, y, ntile({blocks}) over (order by x) as block
              from rows where x is not null and y is not null)
        group by block"""
    return lambda: connection.sql(query).fetchall()


def pandas(x, y, blocks):
    import pandas as pd

    frame, missing = pd.DataFrame({"x": _numeric(x), "y": y}), _has_nan(x, y)

    def run():
        rows = (frame.dropna() if missing else frame).sort_values("x")
        block = np.arange(len(rows)) * blocks // len(rows)
        groups = rows.assign(xy=rows.x * rows.y).groupby(block, sort=False)
        return groups.size(), groups.mean(), groups[["x", "y"]].var()

    return run


def dask_recipe(x, y, blocks):
    import dask.dataframe as dd

    columns = [dd.from_dask_array(x, "x"), dd.from_dask_array(y, "y")]
    return dask_frame_recipe(dd.concat(columns, axis=1), blocks)


def dask_frame_recipe(rows, blocks):
    """Approximate quantiles, then `cut` and groupby."""
    import pandas as pd

    cuts = rows.x.quantile(list(np.arange(1, blocks) / blocks)).compute()
    edges = np.unique([-np.inf, *cuts, np.inf])
    block = rows.x.map_partitions(pd.cut, edges, labels=False, meta=("block", int))
    figures = {"x": ["count", "mean", "var"], "y": ["mean", "var"], "xy": "mean"}
    return rows.assign(block=block, xy=rows.x * rows.y).groupby("block").agg(figures).compute()


def numpy_avx2_time(shape, n, blocks, seed):
    """The NumPy recipe without AVX-512, whose sort is the slower one on some processors."""
    features = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    tests = {"PYTHONPATH": str(Path(__file__).parents[1] / "tests")}
    command = [sys.executable, __file__, shape, str(n), str(blocks), str(seed)]
    return float(subprocess.check_output(command, env=os.environ | features | tests))


def _numeric(x):
    return x.view(np.int64) if x.dtype.kind == "M" else x


def _has_nan(x, y):
    return bool(np.isnan(x).any() or np.isnan(y).any())


if __name__ == "__main__":
    from shapes import make

    size, count, seed = map(int, sys.argv[2:])
    print(best_time(numpy(*make(sys.argv[1], size, seed), count), 0.5, 2))
