"""Calendar blocks, categories and ranks within dates"""

import numpy as np
import peers
import polars as pl
import pytest
from shapes import make

import blockband as bb

SEED = 2029
sizes = pytest.mark.parametrize(("power", "goal"), [(5, 2), (7, 3)])


def on_both_engines(**queries):
    return {
        f"Polars {name}, {engine}": lambda query=query, engine=engine: query.collect(engine=engine)
        for name, query in queries.items()
        for engine in ("in-memory", "streaming")
    }


def moments_of_y():
    return [pl.len(), pl.col("y").mean().alias("mean"), pl.col("y").var().alias("var")]


@sizes
@pytest.mark.parametrize(("zone", "order"), [(None, "sorted"), (None, "any"), ("CET", "sorted")])
def test_days(race, power, goal, zone, order):
    ticks = np.random.default_rng(SEED).integers(0, 365 * 86400 * 10**6, 10**power)
    times = pl.Series((np.sort(ticks) if order == "sorted" else ticks).view("M8[us]"))
    times = times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else times
    data = pl.DataFrame({"t": times, "y": make("normal", 10**power, SEED)[1]})
    rows = data.lazy().with_columns(x=pl.col("t").to_physical().cast(pl.Float64))
    moments = peers.polars_moments()
    queries = {"truncate": rows.group_by(pl.col("t").dt.truncate("1d")).agg(moments)}
    if order == "sorted":
        queries["dynamic"] = rows.set_sorted("t").group_by_dynamic("t", every="1d").agg(moments)
    job = f"365 days in {zone or 'no zone'}, {order} order, 1e{power} rows"
    race(
        job, lambda: bb.summarize("t", "y", data=data, every="1d"), on_both_engines(**queries), goal
    )


@sizes
@pytest.mark.parametrize(
    ("kind", "count", "word"),
    [("String", 50, "shop"), ("Enum", 50, "shop"), ("String", 2000, "a longer name for shop")],
)
def test_categories(race, power, goal, kind, count, word):
    names = pl.Series([f"{word} {i}" for i in range(count)])
    labels = names.gather(np.random.default_rng(SEED).integers(0, count, 10**power))
    labels = labels.cast(pl.Enum(names)) if kind == "Enum" else labels
    data = pl.DataFrame({"x": labels, "y": make("normal", 10**power, SEED)[1]})
    rivals = on_both_engines(group_by=data.lazy().group_by("x").agg(moments_of_y()))
    job = f"{count} categories such as {names[7]!r}, as {kind}, 1e{power} rows"
    race(job, lambda: bb.summarize("x", "y", data=data), rivals, goal)


@sizes
@pytest.mark.parametrize("first", ["date", "firm"])
def test_within(race, power, goal, first):
    x, y = make("normal", 10**power, SEED)
    days = np.arange(len(x)) // 4000 if first == "date" else np.arange(len(x)) % (len(x) // 4000)
    data = pl.DataFrame({"x": x, "y": y, "date": days.astype("M8[D]")})
    rows = data.lazy().set_sorted("date") if first == "date" else data.lazy()
    ranked = rows.with_columns(peers.polars_blocks(5).over("date"))
    rivals = on_both_engines(rank=ranked.group_by("block").agg(peers.polars_moments()))
    job = f"quintiles within dates of 4,000 rows, sorted by {first}, 1e{power} rows"
    race(job, lambda: bb.summarize("x", "y", 5, data=data, within="date"), rivals, goal)
