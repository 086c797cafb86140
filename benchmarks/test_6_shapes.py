"""Any shape of x"""

import hard_shapes
import numpy as np
import peers
import polars as pl
import pytest

import blockband as bb

SEED, ROWS = 2029, 10**7


@pytest.fixture(scope="module")
def y():
    return np.random.default_rng(SEED).normal(size=ROWS)


@pytest.fixture(scope="module")
def flights():
    return hard_shapes.flights()


def against_polars(x, y):
    """Our time and its time. The peers that sort are several times slower at this size."""
    ours = peers.best_time(lambda: bb.summarize(x, y, 150), 0, 3)
    return ours, peers.best_time(peers.polars(x, y, 150), 0, 2)


@pytest.mark.parametrize("wild", [False, True])
def test_mixtures(spread, request, y, wild):
    rng, draws = np.random.default_rng([SEED, wild]), request.config.getoption("--draws")
    times = [against_polars(hard_shapes.mixture(rng, ROWS, wild), y) for _ in range(draws)]
    spread(f"1e7 rows, {draws} {'wilder ' * wild}mixtures", times, median=7, worst=4)


@pytest.mark.parametrize(("shape", "goal"), [("tight_clusters", 4), ("twenty_decades", 6)])
def test_scales(race, y, shape, goal):
    x = getattr(hard_shapes, shape)(np.random.default_rng(SEED), ROWS)
    job, others = f"1e7 rows, {shape.replace('_', ' ')}", {"Polars": peers.polars(x, y, 150)}
    race(job, lambda: bb.summarize(x, y, 150), others, goal)


@pytest.mark.parametrize("name", ["flights", "diamonds"])
def test_resampled_columns(spread, y, name):
    if (table := getattr(hard_shapes, name)()) is None:
        pytest.skip("the public data sets are absent")
    rng, columns = np.random.default_rng(SEED), table.select_dtypes("number")
    times = [against_polars(rng.choice(columns[c].dropna().to_numpy(), ROWS), y) for c in columns]
    spread(f"1e7 rows from each of the {name}' {len(times)} columns", times, median=8, worst=8)


def test_flights(race, flights):
    x, y = flights.dep_delay.to_numpy(), flights.arr_delay.to_numpy()
    others = {"Polars": peers.polars(x, y, 150), "NumPy": peers.numpy(x, y, 150)}
    race("the flights", lambda: bb.summarize(x, y, 150), others, 4)


def test_flights_by_carrier(race, flights):
    data = pl.DataFrame(
        {
            "x": flights.dep_delay.to_numpy(),
            "y": flights.arr_delay.to_numpy(),
            "g": [*flights.carrier],
        },
        nan_to_null=True,
    )
    others = {"Polars": peers.polars_by_group(data.lazy().drop_nulls())}
    race(
        "the flights by carrier", lambda: bb.summarize_groups("x", "y", "g", 20, data=data), others
    )


def test_skewed_clusters(race):
    rng = np.random.default_rng(SEED)
    (x, y), firm = rng.normal(size=(2, 10**6)), (2000 * rng.random(10**6) ** 4).astype(int)
    others = {"Polars": peers.polars_clustered(x, y, firm, 30)}
    race("2,000 skewed clusters, 1e6 rows", lambda: bb.summarize(x, y, 30, clusters=firm), others)


@pytest.mark.parametrize("power", [6, 7])
def test_clusters_of_five_rows(race, power):
    rng, rows = np.random.default_rng(SEED), 10**power
    (x, y), firm = rng.normal(size=(2, rows)), rng.integers(0, rows // 5, rows)
    others = {"Polars": peers.polars_clustered(x, y, firm, 150)}
    job = f"clusters of five rows, 1e{power} rows"
    race(job, lambda: bb.summarize(x, y, 150, clusters=firm), others)


def test_overview_of_many_groups(race):
    rng = np.random.default_rng(SEED)
    groups = bb.summarize_groups(*rng.normal(size=(2, 10**6)), rng.integers(0, 2500, 10**6))
    others = {"own, group by group": lambda: [own.overview() for own in groups.values()]}
    race("`overview()` of 2,500 groups", groups.overview, others, 20)
