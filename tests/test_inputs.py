"""Every way of holding the same columns gives the same result."""

import datetime as dt
from decimal import Decimal

import dateutil.parser
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_same
from numpy.testing import assert_array_equal
from shapes import make

import blockband as bb
from blockband.inputs.values import as_column

X, Y = [3, 1, None, 4, 1, 5, 9, 2], [2.0, 7, 1, None, 8, 1, 8, 2]
LIBRARIES = {
    "pandas": lambda table: table.to_pandas(),
    "nullable": lambda table: table.to_pandas().convert_dtypes(),
    "arrow-backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "pyarrow": lambda table: table,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "lists": lambda table: table.to_pydict(),
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def expected():
    return bb.reference.summarize(np.array(X, float), np.array(Y, float), 2)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "g", "i1", "u1", ">i4", "u4", "u8", "?"])
@pytest.mark.usefixtures("both_paths")
def test_dtypes(dtype):
    x, y = (np.arange(40) * 7 % 11).astype(dtype), (np.arange(40) % 3).astype(dtype)
    assert_same(bb.summarize(x, y, 4), bb.reference.summarize(x.astype(float), y, 4))


@pytest.mark.parametrize("n", [100, 300_000])
def test_layouts_and_inputs_left_untouched(n, tmp_path):
    x, y = make("normal", n)
    both, plain = np.column_stack([x, y]), bb.summarize(x, y)
    np.save(tmp_path / "rows.npy", both)
    packed = np.zeros(n, [("pad", "u1"), ("x", "f8"), ("y", "f8")])
    packed["x"], packed["y"] = x, y
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    for pair in (both.T, both[::-1].T, np.load(tmp_path / "rows.npy", "r").T, (unaligned, y)):
        assert_same(bb.summarize(*pair), plain)
    assert_same(bb.summarize("x", "y", data=packed), plain)
    assert_array_equal([x, y], make("normal", n))
    assert x.flags.writeable


@pytest.mark.usefixtures("both_paths")
def test_masks_hide_whatever_is_under_them():
    x = np.ma.masked_equal([-1 if v is None else v for v in X], -1)
    y = np.ma.masked_invalid([np.inf if v is None else v for v in Y])
    assert_same(bb.summarize(x, y, 2), expected())
    assert_same(bb.summarize(X, [pd.NA if v is None else Decimal(v) for v in Y], 2), expected())


@every_library
@pytest.mark.parametrize("kind", [pa.int16(), pa.int64(), pa.float32(), pa.decimal128(25, 2)])
@pytest.mark.usefixtures("both_paths")
def test_nullable_columns(convert, kind):
    data = convert(pa.table({"dose": pa.array(X).cast(kind), "effect": Y}))
    summary = bb.summarize("dose", "effect", 2, data=data)
    assert_same(summary, expected())
    assert (summary.x_name, summary.y_name) == ("dose", "effect")
    assert_same(bb.summarize(data["dose"], data["effect"], 2), expected())
    assert bb.regress("dose", "effect", data=data).slope == pytest.approx(summary.fit.slope)
    assert bb.describe(data=data).count == 6


@every_library
def test_nullable_booleans_and_large_integers(convert):
    x = [2**60 + 1, None, 2**60 + 2, 2**60 + 3, 2**60 + 4]
    data = convert(pa.table({"x": x, "y": [True, True, None, False, True]}))
    if isinstance(data, pd.DataFrame) and int(data["x"].iloc[0]) != x[0]:
        data["x"] = pd.array(x, "Int64")  # the conversion itself had rounded them
    summary = bb.summarize("x", "y", "unique", data=data)
    assert (summary.x_min.tolist(), summary.y_mean.tolist()) == ([x[0], x[3], x[4]], [1, 0, 1])


@every_library
def test_zoned_times_are_utc_with_the_zone_noted(convert):
    times = pa.array([0, 3600, None, 7200, 10800], pa.timestamp("s", "Asia/Tokyo"))
    data = convert(pa.table({"t": times, "y": [0, 1, 9, 2, 3]}))
    summary = bb.summarize("t", "y", 2, data=data)
    assert (summary.tz, summary.dropped) == ("Asia/Tokyo", 1)
    assert_array_equal(summary.x_mean, np.array([30, 150], "M8[m]"))
    edges = [None, pd.Timestamp("1970-01-01 10:00", tz="Asia/Tokyo"), None]
    assert bb.summarize("t", "y", edges=edges, data=data).count.tolist() == [1, 3]


@every_library
def test_dates_and_durations(convert):
    days = [dt.date(2020, 1, day) for day in (1, 2, 3, 4)] + [None]
    gaps = [dt.timedelta(days) for days in range(4)] + [None]
    data = convert(pa.table({"day": days, "gap": gaps, "y": range(5)}))
    for name in ("day", "gap"):
        assert bb.summarize(name, "y", 2, data=data).slope == pytest.approx([1 / 86400] * 2)


@pytest.mark.parametrize("sizes", [(50_000, 70_000), (1000, 333)])
def test_chunked_columns(sizes):
    x, y = make("1%-nan", 200_000)
    columns = [
        pa.chunked_array(
            [pa.array(v[i : i + size], from_pandas=True) for i in range(0, len(v), size)]
        )
        for v, size in zip((x, y), sizes, strict=True)
    ]
    assert_same(bb.summarize(*columns), bb.summarize(x, y))
    series = [pl.from_arrow(column, rechunk=False) for column in columns]
    assert_same(bb.summarize(*series, quantiles=[0.5]), bb.summarize(x, y, quantiles=[0.5]))


def test_plain_columns_are_not_copied():
    values = np.arange(100_000.0)
    chunked = pa.chunked_array([values[:50_000], values[50_000:]])
    for column in (pd.Series(values, copy=False), pl.Series(values), pa.array(values), chunked):
        assert np.shares_memory(as_column(column, "x")[:1000].exact(), values)


@every_library
@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", "é"],
        [-5, 3, 10**12],
        [0.5, 1.5, 2.5],
        [False, True],
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
    ],
)
def test_labels_of_any_kind(convert, labels):
    by = [None, *reversed(labels * 4)]
    data = convert(pa.table({"x": range(len(by)), "g": by}))
    found = bb.summarize_groups("x", "x", "g", 1, data=data)
    assert found.dropped == 1
    for key, label, summary in zip(found, labels, found.values(), strict=True):
        assert key == label
        assert summary.y_mean[0] == np.mean([i for i, own in enumerate(by) if own == label])


@pytest.mark.parametrize(
    "by",
    [
        pd.Categorical(["low", "high", None, "low"], ["low", "unused", "high"]),
        pl.Series(["low", "high", None, "low"], dtype=pl.Enum(["low", "unused", "high"])),
        pa.DictionaryArray.from_arrays([0, 2, None, 0], ["low", "unused", "high"], ordered=True),
    ],
)
def test_declared_categories_keep_their_order(by):
    found = bb.summarize_groups(range(4), range(4), by)
    assert [(label, s.y_mean[0]) for label, s in found.items()] == [("low", 1.5), ("high", 1)]


@pytest.mark.parametrize(
    "by",
    [
        pl.Series(["b", "a", None, "b"], dtype=pl.Categorical),
        pa.chunked_array(
            [pa.array(part).dictionary_encode() for part in (["b", "a"], [None, "b"])]
        ),
        ["b", "a", np.nan, "b"],
        np.ma.masked_equal(np.array(["b", "a", "c", "b"], object), "c"),
    ],
)
def test_other_labels_are_sorted(by):
    found = bb.summarize_groups(range(4), range(4), by)
    assert [(label, s.y_mean[0]) for label, s in found.items()] == [("a", 1), ("b", 1.5)]


def test_labels_stay_what_they_were():
    zoned = pd.Series(pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo", unit="ns"))
    wide, days = [2**70, 2**70 + 1], pl.Series(list(zoned.dt.date))
    for by in (zoned, pl.Series(wide, dtype=pl.Int128), wide, [-1, 2**63 + 1], days):
        found = bb.summarize_groups([0, 1], [0, 1], by)
        assert [found[label].y_mean[0] for label in by] == [0, 1]
    by = pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"])
    parts = (bb.summarize_groups([0] * n, [0] * n, by[:n], edges=[0, 1]) for n in (3, 2))
    assert list(sum(parts)) == ["low", "mid", "high"]


def test_zones_of_any_library_and_edges_that_lack_one():
    times = [dateutil.parser.parse(f"2024-01-0{day}T00:00+02:00") for day in range(1, 5)]
    assert bb.summarize(times, range(4)).tz == "UTC+02:00"
    assert "UTC+02:00" in bb.plot(times, range(4)).get_xlabel()
    edges = [None, "2024-01-02T00:00+02:00", None]
    assert bb.summarize(times, range(4), edges=edges).count.tolist() == [1, 3]
    with pytest.raises(TypeError, match="give edges a zone too"):
        bb.summarize(times, range(4), edges=[None, "2024-01-02", None])
    with pytest.raises(TypeError, match="has no time zone"):
        bb.summarize(np.arange(4).astype("M8[D]"), range(4), edges=edges)


def test_small_integer_labels_do_not_wrap():
    by = np.tile(np.arange(-128, 128).astype("i1"), 2)
    found = bb.summarize_groups(by, by, by)
    assert [s.y_mean[0] for s in found.values()] == list(found) == list(range(-128, 128))


def test_several_keys():
    data = {"x": range(6), "a": ["u", "v", "u", "v", None, "u"], "count": [1, 1, 2, 1, 1, 1]}
    found = bb.summarize_groups("x", "x", ["a", "count"], data=data)
    assert {k: s.y_mean[0] for k, s in found.items()} == {("u", 1): 2.5, ("u", 2): 2, ("v", 1): 2}
    assert found.dropped == 1
    assert list(found.to_dict())[:3] == ["a", "count_label", "count"]


def test_many_x_or_many_y():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    frame.loc[3, "b"] = np.nan
    for many in (["a", "b"], frame[["a", "b"]], [frame.a, frame.b]):
        xs, ys = (
            bb.summarize_columns(many, "c", data=frame),
            bb.summarize_columns("c", many, data=frame),
        )
        assert list(xs) == list(ys) == ["a", "b"]
        for name in "ab":
            assert_same(xs[name], bb.summarize(name, "c", data=frame))
            assert_same(ys[name], bb.summarize("c", name, data=frame))
            assert xs[name].x_name == ys[name].y_name == name
    with pytest.raises(ValueError, match="only one of them"):
        bb.summarize_columns(frame, frame)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize("n", [5000, 100_000])
def test_polars_labels_that_a_sample_misses(kind, n):
    labels = ["m", "z"] * (n // 2)
    labels[1], labels[7], labels[11] = "a", None, "n"
    found = bb.summarize_groups(np.arange(n), np.ones(n), pl.Series(labels, dtype=kind), 1)
    sizes = [(label, summary.count[0]) for label, summary in found.items()]
    assert sizes == [("a", 1), ("m", n // 2), ("n", 1), ("z", n // 2 - 3)]
    assert (found.dropped, found["n"].x_mean[0]) == (1, 11)


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 3], [-1, 0, 1], [0, 2, 9], [7, 8, 2**31 - 1]])
@pytest.mark.parametrize("dtype", ["i4", "i8", ">i8"])
def test_integer_labels_are_kept_and_left_untouched(labels, dtype):
    by = np.array(labels * 5, dtype)
    found = bb.summarize_groups(np.arange(15), by, by, 1)
    assert {label: s.y_mean[0] for label, s in found.items()} == {n: n for n in labels}
    assert by.tolist() == labels * 5


def test_an_empty_list_is_no_controls_and_no_grouping():
    x = np.arange(9.0)
    assert_same(bb.summarize(x, x, controls=[]), bb.summarize(x, x))
    with pytest.raises(TypeError, match="by must be a column"):
        bb.summarize_groups(x, x, {})


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    "spell", [list, lambda times: times.to_numpy("M8[ns]"), lambda times: times]
)
def test_a_batch_without_x_merges_on_time_edges(zone, spell):
    times = pd.date_range("2024-03-30", periods=4, tz=zone)
    edges, full = spell(times), bb.summarize(times, range(4), edges=spell(times))
    empty, blank = bb.summarize([], [], edges=edges), bb.summarize([None], [1], edges=edges)
    assert_same(empty + full, full)
    assert ((empty + full).tz, (full + blank).tz, (full + blank).dropped) == (zone, zone, 1)


@pytest.mark.parametrize("dtype", ["U5", ">U9", "S5", "S8"])
@pytest.mark.parametrize("count", [1, 256, 257, 9000])
def test_fixed_width_text_labels(dtype, count):
    numbers = np.random.default_rng(0).permutation(np.arange(4 * count) % count)
    by = np.repeat(numbers.astype(dtype), 2)[::2]
    table = bb.summarize_groups(numbers, numbers, by, 1).to_dict()
    assert table["group"].tolist() == sorted(set(by.tolist()))
    assert table["y_mean"].tolist() == [int(label) for label in table["group"]]
    assert set(table["count"]) == {4}
