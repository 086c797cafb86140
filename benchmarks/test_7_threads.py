"""Many cores"""

import os

import numpy as np
import peers
import polars as pl
import pytest
from shapes import make

import blockband as bb

SEED = 2027
CORES = os.cpu_count()
LEVELS = [0.025, 0.5, 0.975]

pytestmark = pytest.mark.skipif(CORES < 8, reason="needs eight cores")


@pytest.mark.parametrize(("power", "goal"), [(6, 0), (7, 8), (8, 12)])
def test_thread_counts(race, report, power, goal):
    x, y = make("normal", 10**power, SEED)
    times = {}
    for threads in (2**i for i in range(CORES.bit_length())):
        times[threads] = peers.best_time(lambda n=threads: bb.summarize(x, y, 150, threads=n), 0.3)
    each = ", ".join(f"{threads}: {1e3 * time:.3g}" for threads, time in times.items())
    report(f"1e{power} rows, ms by threads", each, "", "", "", "")
    race(
        f"1e{power} rows",
        lambda: bb.summarize(x, y, 150),
        {"Polars": peers.polars(x, y, 150)},
        goal,
    )


@pytest.mark.parametrize("power", [7, 8])
def test_groups(race, power):
    x, y = make("normal", 10**power, SEED)
    by = np.random.default_rng(SEED).integers(0, 10, len(x))
    others = {"Polars": peers.polars_by_group(pl.LazyFrame({"x": x, "y": y, "g": by}))}
    race(f"1e{power} rows, 10 groups", lambda: bb.summarize_groups(x, y, by, 20), others, 4)


@pytest.mark.parametrize("power", [7, 8])
def test_quantiles(race, power):
    x, y = make("normal", 10**power, SEED)
    others = {"Polars": peers.polars_quantiles(x, y, 150, LEVELS)}
    job = f"1e{power} rows, three quantiles"
    race(job, lambda: bb.summarize(x, y, 150, quantiles=LEVELS), others, 4)
