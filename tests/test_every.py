"""Blocks of one width or one period."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
from checks import assert_same

import blockband as bb
from blockband.reference import rules

ZONES = ["Europe/Berlin", "Asia/Kolkata", "Australia/Lord_Howe", "America/Havana", "Pacific/Apia"]


def readings(start="2011-02-20", days=400, n=4000, tz=None, seed=0):
    rng = np.random.default_rng(seed)
    minutes = rng.integers(0, days * 96, n) * 15  # so that many lie on an edge
    times = pd.Series(pd.Timestamp(start) + pd.to_timedelta(minutes, "min"))
    times = times.dt.tz_localize("UTC").dt.tz_convert(tz) if tz else times
    return pd.DataFrame({"t": times, "y": rng.normal(size=n), "g": rng.choice(["a", "b"], n)})


def utc(times):
    return (times.dt.tz_convert(None) if times.dt.tz else times).to_numpy()


@pytest.mark.parametrize("tz", [None, *ZONES])
@pytest.mark.parametrize("every", ["1h", "2h", "1d", "1w", "1mo", "1q", "1y"])
def test_periods_follow_the_zones_clocks(tz, every):
    rows = readings("2011-09-20", 110 if every[-1] in "hd" else 200, tz=tz)
    found = bb.summarize("t", "y", data=rows, every=every, errors="robust")
    edges = rules.period_edges(utc(rows.t), every, tz)
    assert np.array_equal(found.edges, edges)
    assert np.array_equal(found.count, np.diff(np.sort(utc(rows.t)).searchsorted(edges)))


def test_days_at_a_clock_change_have_their_true_length():
    times = pd.date_range("2024-03-30", "2024-10-28", freq="h", tz="Europe/Berlin")
    found = bb.summarize(times, np.arange(len(times)), every="1d")
    assert found.count[[0, 1, 2, -3, -2, -1]].tolist() == [24, 23, 24, 24, 25, 1]


def test_figures_and_serial_errors_are_those_of_the_same_edges():
    rows = readings(days=60)
    rows = rows[(rows.t < "2011-03-01") | (rows.t > "2011-03-20")]
    options = {"weights": 1 + rows.y**2, "quantiles": [0.5]}
    found = bb.summarize(rows.t, rows.y, every="1w", **options)
    assert not found.count.all()
    assert_same(found, bb.reference.summarize(rows.t, rows.y, edges=found.edges, **options), 1e-9)


@pytest.mark.parametrize(
    ("x", "every", "edges"),
    [
        ([0.3, 0.5], 0.1, [0.3, 0.4, 0.5, 0.6]),
        (np.float32([0.7, 0.8]), 0.1, [0.7, 0.8, 0.9]),
        ([-3, 10], 5, [-5, 0, 5, 10, 15]),
        ([1, 2], 0.5, [1, 1.5, 2, 2.5]),
        ([2**62 + 1, 2**62 + 2], 2, [2**62, 2**62 + 2, 2**62 + 4]),
        (np.array([3, 9], "m8[D]"), "1w", [dt.timedelta(days) for days in (0, 7, 14)]),
        (
            np.array([0, 70], "m8[m]"),
            dt.timedelta(hours=1),
            [dt.timedelta(hours=h) for h in range(3)],
        ),
    ],
)
def test_widths_are_counted_from_0_and_open_on_the_right(x, every, edges):
    found = bb.summarize(x, [1, 2], every=every)
    assert found.edges.tolist() == edges
    assert found.count[0] == found.count[-1] == 1


def test_a_stray_time_is_found_but_a_dropped_one_makes_no_block():
    rows = readings(days=10, n=50_000)
    rows.loc[[7, 8], "t"] = pd.to_datetime(["2011-05-01", "1970-01-01"])
    rows.loc[8, "y"] = np.nan
    found = bb.summarize("t", "y", data=rows, every="1d")
    assert (len(found), found.count[-1], found.dropped, found.outside) == (71, 1, 1, 0)


def test_sums_join_their_ranges():
    rows = readings(days=90, tz="Europe/Berlin").sort_values("t")
    rows.loc[rows.index[:300], "g"] = "early"
    batches = [rows[3000:], rows[:0], rows[:1000], rows[1000:3000]]
    parts = [bb.summarize_groups("t", "y", "g", data=own, every="1d") for own in batches]
    total, whole = sum(parts), bb.summarize_groups("t", "y", "g", data=rows, every="24h")
    assert list(total) == list(whole)
    for label in whole:
        assert np.array_equal(total[label].edges, whole[label].edges)
        assert_same(total[label], whole[label], 1e-9)
    assert pickle.loads(pickle.dumps(total)) + parts[0] == total + parts[0]
    nothing = bb.summarize("t", "y", data={"t": [], "y": []}, every="1d")
    assert len(nothing) == 0 and nothing + whole["a"] == whole["a"] + nothing


def test_comparisons_use_the_periods_that_both_have():
    rows = readings(days=30).assign(firm=lambda own: np.arange(len(own)) % 50)
    sides = rows[:2000].query("t < '2011-03-12'"), rows[2000:].query("t > '2011-03-01'")
    first, second = (bb.summarize("t", "y", data=own, every="1d", clusters="firm") for own in sides)
    comparison = first.compare(second)
    assert np.isfinite(comparison.difference).tolist() == [False] * 9 + [True] * 11 + [False] * 10
    assert comparison.pvalue > 0.001


def test_what_every_refuses():
    rows = readings(n=20, tz="Europe/Berlin")
    for every in ("1M", "0d", "1.5h", "d", 0, -1, np.nan, dt.timedelta(0), "1ns"):
        with pytest.raises(ValueError, match=r"every|limit"):
            bb.summarize(rows.t, rows.y, every=every)
    for x, every in ((rows.t, 5), (rows.y, "1d"), (rows.t - rows.t[0], "1mo"), (rows.y, True)):
        with pytest.raises(TypeError, match="every"):
            bb.summarize(x, rows.y, every=every)
    for more in ({"blocks": 2}, {"edges": [0, 1]}, {"ties": "split"}):
        with pytest.raises(ValueError, match="every"):
            bb.summarize(rows.y, rows.y, every=1, **more)
    with pytest.raises(ValueError, match="infinite"):
        bb.summarize([1, np.inf], [1, 2], every=1)
    days = bb.summarize(rows.t, rows.y, every="1d")
    with pytest.raises(ValueError, match="one zone"):
        days + bb.summarize(rows.t.dt.tz_convert("Asia/Tokyo"), rows.y, every="1d")
    with pytest.raises(ValueError, match="edges differ"):
        days + bb.summarize(rows.t, rows.y, every="1w")


def test_a_time_without_a_zone_has_no_block_among_zoned_ones():
    times = pd.Series(pd.date_range("2013-01-01", periods=60, tz="America/New_York"))
    months = bb.summarize(times, np.arange(60), every="1mo")
    assert months.block_of(times[31]) == 1
    with pytest.raises(ValueError, match="give these times one too"):
        months.block_of(pd.Timestamp("2013-02-01 01:00"))


@pytest.mark.parametrize("flaw", [None, "swap", "late", "NaT", "NaN", "weight", "mask"])
def test_times_in_order_give_the_blocks_of_any_order(flaw):
    rng = np.random.default_rng(0)
    ticks = np.sort(rng.integers(0, 400, 20_000) ** 2 * 100)  # from crowded days to empty ones
    x, y, w = ticks.astype("M8[s]"), rng.normal(size=(20_000, 2)), rng.random(20_000)
    if flaw in ("swap", "late"):
        x[7001] = x[15_000 if flaw == "swap" else 0]
    x[9001] = "NaT" if flaw == "NaT" else x[9001]
    y[9001, 1] = np.nan if flaw == "NaN" else 0
    w[9001] *= flaw != "weight"
    x = np.ma.array(x, mask=np.arange(20_000) == 9001) if flaw == "mask" else x
    order = rng.permutation(20_000)
    found, expected = (
        bb.summarize_columns(x[own], y[own], weights=w[own], every="1d", errors="robust")
        for own in (slice(None), order)
    )
    for column in (0, 1):
        assert_same(found[column], expected[column])
    y[12_000] = np.inf
    with pytest.raises(ValueError, match="infinite at row 12000"):
        bb.summarize(x, y[:, 0], every="1d")
