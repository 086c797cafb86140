"""Results as tables."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import blockband as bb

rng = np.random.default_rng(0)
Y, SIDE = rng.normal(size=240), np.tile(["a", "b"], 120)


def results(x, **options):
    groups = bb.summarize_groups(x, Y, SIDE, **options)
    one = groups["a"]
    return [one, groups, one.compare(groups["b"]), groups.compare(groups), one.band("mean")]


@pytest.mark.parametrize("tz", ["Europe/Berlin", dt.timezone(dt.timedelta(hours=9)), "UTC", None])
def test_times_are_in_their_zone(tz):
    times = pd.date_range("2024-03-28", periods=240, freq="h", tz=tz)
    for result in results(times, every="1d", errors="robust"):
        name = "x" if isinstance(result, bb.Band) else "x_mean"
        tables = pa.table(result).to_pydict(), result.to_pandas(), result.to_polars().to_dict()
        for table in tables:
            assert list(table) == list(result.to_dict())
            assert times[11] <= table[name][0] < times[12]
            assert table[name][0].utcoffset() == times[11].utcoffset()


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (np.arange(240).astype("M8[D]"), {"every": "1mo"}),
        (np.arange(240).astype("m8[h]"), {"every": "1d"}),
        (np.arange(240) + 2**60, {"edges": [None, 2**60 + 101, None]}),
        (pd.cut(np.arange(240), 3), {}),
    ],
)
def test_every_kind_of_x_goes_into_every_library(x, options):
    for result in results(x, **options):
        table = result.to_dict()
        shape = len(next(iter(table.values()))), len(table)
        assert (
            pa.table(result).shape == result.to_pandas().shape == result.to_polars().shape == shape
        )


def test_columns_of_mixed_kinds():
    features = {"time": np.arange(240).astype("M8[D]"), "number": Y**2, "text": SIDE}
    result = bb.summarize_columns(features, Y, 2, by=np.array([1, "one"] * 120, object))
    assert pa.table(result)["group"].to_pylist()[:4] == ["1", "1", "one", "one"]
    assert result.to_polars()["category"].to_list()[-5:] == [None, "a", "b", "a", "b"]


def test_a_band_and_the_block_number():
    groups = bb.summarize_groups(np.arange(240), Y, SIDE, edges=[0, 100, 240])
    table = groups.to_pandas("prediction", 0.8)
    assert table.block.tolist() == [0, 1, 0, 1]
    assert table.upper[2:].tolist() == groups["b"].band("prediction", 0.8).upper.tolist()
    assert "upper" not in groups.to_dict() and "upper" in groups["a"].to_dict("auto")
    comparison = groups["a"].compare(groups["b"])
    wide = comparison.band("simultaneous", 0.9)
    assert comparison.to_dict("simultaneous", 0.9)["lower"].tolist() == wide.lower.tolist()
    with pytest.raises(ValueError, match="the band must be"):
        groups.to_dict("wide")
    with pytest.raises(ValueError, match="has no other"):
        wide.to_pandas("mean")
    named = bb.summarize_groups("x", "x", "block", 1, data={"x": Y, "block": SIDE}).to_dict()
    assert (named["block"].tolist(), named["block_number"].tolist()) == (["a", "b"], [0, 0])


def test_categories_beside_times_leave_them_times():
    times = pd.date_range("2024-03-28", periods=240, freq="h", tz="CET")
    table = bb.summarize_columns({"time": times, "text": SIDE}, Y, 2).to_pandas()
    assert table.left[0] == times[0] and table.left[2:].isna().all()
