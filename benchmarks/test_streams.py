"""Streams and lazy tables"""

import subprocess
import sys

import boost_histogram as bh
import datasketches
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from peers import polars_query

import blockband as bb

BLOCKS = 50
EDGES = np.linspace(0, 1, BLOCKS + 1)


def batches(count, rows):
    rng = np.random.default_rng(0)
    return [
        (rng.random(rows), rng.normal(size=rows), rng.integers(0, 200, rows)) for _ in range(count)
    ]


def accumulated(stream, grouped=False, **options):
    accumulator = bb.Accumulator(edges=EDGES, **options)
    for x, y, by in stream:
        accumulator.add(x, y, by=by if grouped else None)
    return accumulator.summary()


def filled(stream, groups=None):
    axes = [bh.axis.Regular(BLOCKS, 0, 1), *([] if groups is None else [groups])]
    histogram = bh.Histogram(*axes, storage=bh.storage.Mean())
    for x, y, by in stream:
        histogram.fill(*(x, by)[: len(axes)], sample=y)
    return histogram.view()


@pytest.mark.parametrize(("count", "rows", "goal"), [(2000, 1000, 1.5), (100, 100_000, None)])
def test_batches(race, count, rows, goal):
    stream = batches(count, rows)
    peers = {"boost-histogram": lambda: filled(stream)}
    race(f"{count:,} batches of {rows:,} rows", lambda: accumulated(stream), peers, goal)


@pytest.mark.parametrize("axis", ["Integer", "IntCategory"])
def test_small_batches_in_groups(race, axis):
    """Only the second axis takes labels that were not declared, as an Accumulator does."""
    stream = batches(2000, 1000)
    groups = bh.axis.Integer(0, 200) if axis == "Integer" else bh.axis.IntCategory([], growth=True)
    peers = {f"boost-histogram, {axis} axis": lambda: filled(stream, groups)}
    race("2,000 batches of 1,000 rows in 200 groups", lambda: accumulated(stream, True), peers, 1.5)


def test_one_large_batch(race):
    stream = batches(1, 10**7)
    peers = {"boost-histogram": lambda: filled(stream)}  # which has no threads for means
    race("one batch of 1e7 rows", lambda: accumulated(stream), peers, 3)


def sketched(stream, make):
    sketches = [make() for _ in range(BLOCKS)]
    for x, y, _ in stream:
        blocks = (x * BLOCKS).astype(np.uint8)
        parts = np.split(y[blocks.argsort(kind="stable")], np.bincount(blocks).cumsum()[:-1])
        for sketch, part in zip(sketches, parts, strict=False):
            sketch.update(part)
    return [[sketch.get_quantile(level) for level in (0.5, 0.99)] for sketch in sketches]


@pytest.mark.parametrize(("count", "rows"), [(2000, 1000), (100, 100_000)])
def test_quantiles(race, count, rows):
    stream = batches(count, rows)
    peers = {
        "DataSketches KLL": lambda: sketched(stream, datasketches.kll_doubles_sketch),
        "DataSketches t-digest": lambda: sketched(stream, datasketches.tdigest_double),
    }
    job = f"p50 and p99 of {count:,} batches of {rows:,} rows"
    race(job, lambda: accumulated(stream, quantiles=[0.5, 0.99]), peers, 5)


PEAK = """
import sys, blockband as bb, polars as pl
bb.summarize("x", "y", data=pl.scan_parquet(sys.argv[1]))
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024 // 10**6)
"""


def test_lazy_frame(race, tmp_path):
    path, rng = tmp_path / "rows.parquet", np.random.default_rng(0)
    with pq.ParquetWriter(path, pa.schema({"x": "f8", "y": "f8"}), use_dictionary=False) as writer:
        for _ in range(100):
            writer.write_table(pa.table(list(rng.normal(size=(2, 10**6))), ["x", "y"]))
    query = pl.scan_parquet(path)
    bb.summarize("x", "y", data=query)  # so that the other process has nothing to compile
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path]))
    peers = {"Polars": lambda: polars_query(query, 150).collect(engine="streaming")}
    job = f"a LazyFrame over 1e8 rows of Parquet, in {peak} MB"
    race(job, lambda: bb.summarize("x", "y", data=query), peers)
    path.unlink()
