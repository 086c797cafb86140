"""Labels stay apart, and only those in use count."""

import datetime as dt
import pickle
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import pytz
from checks import assert_same

import blockband as bb
from blockband.core import limits
from blockband.inputs.labels import as_labels

NEW_YORK = ZoneInfo("America/New_York")
HOURS = pd.date_range("2024-11-03 00:00", periods=4, freq="h", tz=NEW_YORK)
ROWS = pd.DataFrame({"x": np.arange(16.0), "y": np.arange(16.0) ** 2, "hour": HOURS.repeat(4)})


def assert_four_hours(found):
    assert [s.x_mean[0] for s in found.values()] == [1.5, 5.5, 9.5, 13.5]
    assert [pd.Timestamp(label) for label in found] == list(HOURS.tz_convert("UTC"))
    for labels in (HOURS, HOURS.to_pydatetime(), HOURS.tz_convert("UTC")):
        assert [found[label].x_mean[0] for label in labels] == [1.5, 5.5, 9.5, 13.5]
        assert len(found.select(labels)) == 4


@pytest.mark.parametrize(
    "hold",
    [
        lambda hours: hours,
        lambda hours: hours.astype("category"),
        lambda hours: hours.dt.tz_convert(pytz.timezone("America/New_York")),
        lambda hours: hours.dt.tz_convert("dateutil/America/New_York"),
        list,
        lambda hours: list(hours.dt.to_pydatetime()),
        pl.from_pandas,
        pa.array,
        lambda hours: pa.array(hours).dictionary_encode(),
    ],
)
def test_the_repeated_hour_is_two_labels(hold, tmp_path):
    hours = hold(ROWS.hour)
    assert_four_hours(found := bb.summarize_groups(ROWS.x, ROWS.y, hours, 1))
    found.save(tmp_path / "saved")
    assert_four_hours(bb.load(tmp_path / "saved"))
    assert_four_hours(pickle.loads(pickle.dumps(found)))
    assert len(bb.summarize_groups(ROWS.x, ROWS.y, [hours, [0] * 16])) == 4
    numbered = bb.summarize(ROWS.x, ROWS.y, 1, clusters=ROWS.x // 4)
    assert_same(bb.summarize(ROWS.x, ROWS.y, 1, clusters=hours), numbered)


def test_the_repeated_hour_inside_tuples():
    assert (
        len(bb.summarize_groups(ROWS.x, ROWS.y, pd.Series(zip(ROWS.hour.dt.to_pydatetime())))) == 4
    )


@pytest.mark.parametrize("engine", ["chunks", "dask", "parquet"])
def test_the_repeated_hour_on_every_engine(engine, held_or_streamed, tmp_path):
    def run(**options):
        if engine == "chunks":
            chunks = [ROWS[i : i + 4] for i in range(0, 16, 4)]
            return bb.summarize_chunks(lambda: chunks, 1, x="x", y="y", **options)
        if engine == "parquet":
            ROWS.to_parquet(tmp_path / "rows.parquet", row_group_size=4)
            return bb.summarize_file(tmp_path / "rows.parquet", "x", "y", 1, **options)
        function = bb.summarize_groups if "by" in options else bb.summarize
        return function("x", "y", blocks=1, data=dd.from_pandas(ROWS, 4), **options)

    assert_four_hours(run(by="hour"))
    assert_same(run(clusters="hour"), bb.summarize(ROWS.x, ROWS.y, 1, clusters=ROWS.x // 4))


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        (pytz.FixedOffset(60), "UTC+01:00"),
        (dt.timezone(dt.timedelta(hours=2), "CEST"), "UTC+02:00"),
        (dt.timezone(dt.timedelta(hours=2), "CET"), "UTC+02:00"),
        (dateutil.tz.tzoffset("IST", 19800), "UTC+05:30"),
        (dateutil.tz.tzutc(), "UTC"),
        (dateutil.tz.gettz("Europe/Berlin"), "Europe/Berlin"),
    ],
)
def test_zones_without_an_iana_name(zone, name):
    times = pd.Series(pd.date_range("2024-07-01", periods=4, tz="UTC")).dt.tz_convert(zone)
    for column in (times, list(times.dt.to_pydatetime())):
        assert bb.plot(column, range(4)).get_xlabel() == f"x ({name})"
        assert list(bb.summarize_groups(range(4), range(4), column)) == list(times)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_time_is_one_label_whatever_shares_its_chunk(zone):
    parts = [pa.array(part, pa.timestamp("ns", zone)) for part in ([1000, 2000], [1000, 1001])]
    found = bb.summarize_chunks(lambda: [(np.ones(2), [1, 1], part) for part in parts], by=2)
    assert sorted(s.count[0] for s in found.values()) == [1, 1, 2]
    far = np.array(["2024-01-01", "9999-12-31T23", "12000-01-01"], "M8[s]")
    assert len(bb.summarize_groups([0] * 3, [0] * 3, pa.array(far, pa.timestamp("s", zone)))) == 3


DECLARED = [f"c{number}" for number in range(60_000, 0, -1)]
CODES = np.tile([59_999, 7, 0], 100)


@pytest.mark.parametrize(
    "hold",
    [
        lambda: pd.Categorical.from_codes(CODES, DECLARED),
        lambda: pl.Series(np.take(DECLARED, CODES), dtype=pl.Enum(DECLARED)),
        lambda: pa.DictionaryArray.from_arrays(CODES, DECLARED, ordered=True),
    ],
)
def test_unused_categories_count_toward_no_limit(hold, held_or_streamed):
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    column, plain, edges = hold(), CODES.astype(str), np.linspace(-4, 4, 200)
    in_order = ["c60000", "c59993", "c1"]
    assert list(bb.summarize_groups(x, y, column, edges=edges)) == in_order
    for role in ("controls", "clusters"):
        assert_same(bb.summarize(x, y, **{role: column}), bb.summarize(x, y, **{role: plain}), 1e-9)
    chunks = [(x[i : i + 1], y[i : i + 1], column[i : i + 1]) for i in range(3)]
    assert list(bb.summarize_chunks(lambda: chunks, by=2, edges=edges)) == in_order


def test_gaps_among_integer_labels_count_toward_no_limit(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BLOCKS", 9)
    by = np.tile([0, 1, 2, 3, 5, 6, 7, 8], 10_000)
    by[1] = 9  # which a sample misses
    assert list(bb.summarize_groups(by, by, by, edges=[0, 9])) == [0, 1, 2, 3, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("kind", [pa.string_view(), pa.large_string()])
def test_arrow_text_of_any_layout(kind):
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    texts = ["a", "b", None] * 20
    column = pa.array(texts, kind)
    for own in (column, column.dictionary_encode(), pd.arrays.ArrowExtensionArray(column)):
        assert_same(bb.summarize(x, y, controls=own), bb.summarize(x, y, controls=texts))
        assert list(bb.summarize_groups(x, y, own)) == ["a", "b"]


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
@pytest.mark.parametrize(
    "hold",
    [
        lambda codes: codes,
        lambda codes: pd.Categorical.from_codes(codes, list("abc")),
        lambda codes: pa.DictionaryArray.from_arrays(codes, list("abc")),
    ],
)
def test_codes_are_not_the_callers_memory(hold, dtype):
    codes = np.tile([0, 1, 2], 9).astype(dtype)
    column = as_labels(hold(codes), "by")
    codes[:] = 99
    assert column.values.tolist() == [0, 1, 2] * 9


def test_codes_beyond_their_categories_are_refused():
    by = pa.DictionaryArray.from_arrays([0, 7], ["a"], safe=False)
    with pytest.raises(ValueError, match="changed"):
        bb.summarize_groups([0, 1], [0, 1], by)
