"""Masks, nulls, indexes, coordinates and units are honoured or refused, and no cast wraps."""

import datetime as dt

import astropy.units as u
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import xarray as xr
from astropy.nddata import NDDataArray
from astropy.table import MaskedColumn, QTable
from astropy.time import Time
from astropy.utils.masked import Masked
from checks import assert_same

import blockband as bb

PINT = pint.UnitRegistry()
SIX = np.arange(6.0)
GAP = [1, 2, None, 4, 5, 6]
HIDDEN = np.array([1, 2, -999, 4, 5, 6])
MASK = HIDDEN < 0


def encoded(values, kind=None, **options):
    return pa.array(values, kind).dictionary_encode(**options)


WITH_A_GAP = {
    "dictionary": encoded(GAP),
    "dictionary of floats": encoded(GAP, pa.float32()),
    "null in the dictionary": encoded(GAP, null_encoding="encode"),
    "dictionaries": pa.chunked_array([encoded(GAP[:3]), encoded(GAP[3:])]),
    "nulls in dictionaries": pa.chunked_array(
        [encoded(part, null_encoding="encode") for part in (GAP[:3], GAP[3:])]
    ),
    "dictionary in pandas": pd.Series(pd.arrays.ArrowExtensionArray(encoded(GAP))),
    "run ends": pc.run_end_encode(pa.array(GAP)),
    "half floats": pa.array(HIDDEN.astype("f2"), mask=MASK),
    "categorical": pd.Series(GAP, dtype="category"),
    "sparse": pd.Series(GAP, dtype="Sparse[float]"),
    "astropy": Masked(HIDDEN, MASK),
    "astropy quantity": Masked(HIDDEN * u.m, MASK),
    "astropy column": MaskedColumn(HIDDEN, mask=MASK, unit="m"),
    "astropy data": NDDataArray(HIDDEN, mask=MASK),
    "astropy items": list(Masked(HIDDEN, MASK)),
    "numpy items": list(np.ma.array(HIDDEN, mask=MASK)),
    "pint": PINT.Quantity(np.ma.array(HIDDEN, mask=MASK), "m"),
    "xarray": xr.DataArray(np.ma.array(HIDDEN, mask=MASK)),
}


@pytest.mark.parametrize("column", WITH_A_GAP.values(), ids=WITH_A_GAP)
def test_a_missing_value_is_missing_in_every_role(column):
    as_y, as_x = bb.summarize(SIX, column, 1), bb.summarize(column, SIX, 1)
    assert (as_y.y_mean[0], as_x.x_mean[0]) == pytest.approx((3.6, 3.6))
    assert as_y.dropped == as_x.dropped == bb.describe(column).dropped == 1
    assert bb.summarize(SIX, SIX, 1, weights=column).dropped == 1
    groups = bb.summarize_groups(SIX, SIX, column)
    assert (list(groups), groups.dropped) == ([1, 2, 4, 5, 6], 1)


def test_dictionaries_keep_large_integers_and_zones():
    large = [2**60 + 1, None, 2**60 + 3]
    for x in (encoded(large), pd.Categorical.from_codes([0, -1, 1], large[::2])):
        assert bb.summarize(x, [1, 2, 3], "unique").x_min.tolist() == large[::2]
    found = bb.summarize(encoded([0, None, 60], pa.timestamp("s", "Asia/Tokyo")), [1, 2, 3])
    assert (found.tz, found.dropped) == ("Asia/Tokyo", 1)


def test_missing_and_repeated_categories():
    by = pa.DictionaryArray.from_arrays(range(6), [2.0, None, 1, np.nan, 2, 1], ordered=True)
    found = bb.summarize_groups(SIX, SIX, by)
    assert [(label, s.y_mean[0]) for label, s in found.items()] == [(2, 2), (1, 3.5)]
    assert found.dropped == 2


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([[1], [2]], dtype=pl.Array(pl.Int64, 1)),
        pl.Series([{"a": 1}, {"a": 2}]),
        pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]),
    ],
)
def test_nested_columns_are_refused(column):
    with pytest.raises(TypeError, match="y must hold one value in each row"):
        bb.summarize([1, 2], column)


def test_masks_in_tables_and_chunks():
    table = QTable({"x": SIX * u.s, "y": Masked(HIDDEN * u.m, MASK)})
    both = Masked(np.c_[SIX, HIDDEN], np.c_[MASK & False, MASK])
    for found in (
        bb.summarize("x", "y", 1, data=table),
        bb.summarize_columns(SIX, both, 1)[1],
        bb.summarize_chunks(lambda: [table[:3], table[3:]], 1, x="x", y="y"),
    ):
        assert (found.y_mean[0], found.dropped) == (pytest.approx(3.6), 1)


QUANTITIES = {
    "astropy": u.Quantity,
    "pint": PINT.Quantity,
    "xarray": lambda values, unit: xr.DataArray(values, attrs={"units": unit}),
    "pint in xarray": lambda values, unit: xr.DataArray(PINT.Quantity(values, unit)),
}


@pytest.mark.parametrize("quantity", QUANTITIES.values(), ids=QUANTITIES)
def test_units_must_agree_wherever_values_meet(quantity, held_or_streamed):
    km, m, edges = quantity(SIX, "km"), quantity(SIX, "m"), np.array([0.0, 2, 9])
    for own in (edges, quantity(edges, "km")):
        assert bb.summarize(km, m, edges=own).count.tolist() == [2, 4]
    assert bb.ttest(km, km).estimate == 0
    assert bb.summarize_chunks(lambda: [([], []), (km, m), (km, m)], 1).count == 12
    for call in (
        lambda: bb.summarize(km, SIX, edges=quantity(edges, "m")),
        lambda: bb.summarize(SIX, SIX, edges=quantity(edges, "m")),
        lambda: bb.ttest(km, m),
        lambda: bb.ttest(km, m, paired=True),
        lambda: bb.anova([km, km, m]),
        lambda: bb.summarize_chunks(lambda: [(km, SIX), (m, SIX)]),
        lambda: bb.summarize_chunks(lambda: [(SIX, km), (SIX, m)]),
        lambda: bb.summarize_chunks(lambda: [(SIX, SIX, km), (SIX, SIX, m)], by=2),
    ):
        with pytest.raises(ValueError, match=r"in m(eter)?\b.*convert one first"):
            call()


@pytest.mark.parametrize("quantity", [u.Quantity, PINT.Quantity])
def test_units_are_refused_where_nothing_can_honour_them(quantity):
    m = quantity(SIX, "m")
    for call in (
        lambda: bb.regress(m, SIX).predict(m),
        lambda: bb.regress(m, SIX).predict(m[1]),
        lambda: bb.describe(m).zscore(m),
        lambda: bb.describe(list(m)),
        lambda: bb.summarize(m, SIX, edges=[m[0], m[5]]),
    ):
        with pytest.raises(TypeError, match=r"in m(eter)?\b"):
            call()
    with pytest.raises(TypeError, match="quantiles must be numbers"):
        bb.summarize(SIX, SIX, quantiles=quantity([0.5], "%"))


def test_coordinates_must_agree():
    x = xr.DataArray(SIX, {"t": SIX, "place": ("t", list("abcdef"))}, "t")
    assert bb.regress(x, 2 * x).slope == bb.regress(x.t, 2 * x.to_series()).slope == 2
    unindexed = x.drop_vars("t")
    for a, b, what in [
        (x, 2 * x[::-1], "indexes"),
        (x, x.to_series()[::-1], "indexes"),
        (x, x.rename(t="station"), "dimensions"),
        (unindexed, unindexed[::-1], "coordinates 'place'"),
    ]:
        for call in (
            lambda a, b: bb.regress(a, b),
            lambda a, b: bb.summarize_groups(a, SIX, b),
            lambda a, b: bb.summarize(SIX, a, weights=b),
        ):
            with pytest.raises(ValueError, match=f"have different {what}; align them"):
                call(a, b)


def test_xarray_keeps_a_zone():
    x = xr.DataArray(SIX, {"t": pd.date_range("2024", periods=6, tz="Asia/Tokyo")}, "t")
    assert_same(found := bb.summarize(x.t, x), bb.summarize(x.indexes["t"], SIX))
    assert found.tz == "Asia/Tokyo"


@pytest.fixture(scope="module")
def merged():
    key = np.arange(4000)
    a = dd.from_pandas(pd.DataFrame({"key": key, "x": key / 2, "other": 1}), 4)
    return a.merge(dd.from_pandas(pd.DataFrame({"key": key[::-1], "y": key[::-1]}), 4))


def test_dask_columns_come_from_one_computation(merged):
    def drawn(part):
        return np.random.default_rng().random(len(part))

    x = da.zeros(1000, chunks=250).map_blocks(drawn, dtype=float)
    frame = dd.from_pandas(pd.DataFrame({"x": range(1000)}), 4).map_partitions(
        lambda part: part.assign(x=drawn(part))
    )
    values = merged[["x", "y"]].values
    for pair in [
        (merged.x, merged.y),
        (merged.x + 1, merged.y - merged.other),
        (values[:, 0], values[:, 1]),
        (x + 1, 2 * x),
        (frame.x + 1, 2 * frame.x),
    ]:
        assert bb.regress(*pair).slope == pytest.approx(2, rel=1e-12)
    assert bb.summarize("x", merged.y, 4, data=merged).slope == pytest.approx([2] * 4)


def test_dask_columns_from_files_of_different_widths(tmp_path):
    narrow = dd.from_pandas(pd.DataFrame({"x": np.arange(800.0)}), 8)
    narrow.assign(**dict.fromkeys("abcdefgh", 2 * narrow.x)).to_parquet(tmp_path)
    wide = dd.read_parquet(tmp_path)
    assert bb.regress(narrow.x, wide.a).slope == bb.regress(wide.x, wide.a).slope == 2


def test_dask_columns_that_were_shuffled_apart_are_refused(merged):
    with pytest.raises(ValueError, match="separate shuffles"):
        bb.regress(merged.x.values, merged.y.values)
    (held,) = dask.persist(merged)
    assert bb.regress(held.x.values, held.y.values).slope == pytest.approx(2)


@pytest.mark.parametrize(
    "hold",
    [
        np.float32,
        np.float16,
        lambda x: pl.Series([*x], dtype=pl.Float32),
        lambda x: pa.array(x, pa.float32()),
        lambda x: pd.array(x, "Float32"),
    ],
)
def test_edges_are_rounded_as_x_was(hold, held_or_streamed):
    x, edges = hold([0.7, 0.7, 0.8, 0.8, 0.9, 0.9]), [0.7, 0.8, 0.9, 1]
    for found in (
        bb.summarize(x, SIX, edges=edges),
        bb.reference.summarize(x, SIX, edges=edges),
        bb.summarize_chunks(lambda: [([], []), ([None], [0]), (x, SIX)], edges=edges),
    ):
        assert (found.count.tolist(), found.edges.tolist()) == ([2, 2, 2], edges)
    assert bb.summarize(x, SIX, edges=[-1e300, 0.8, 1e300]).count.tolist() == [2, 4]
    assert bb.summarize(x, SIX, edges=[0, 0.8]).outside == 2


NANOSECONDS = np.datetime64("2024-01-01", "ns") + np.arange(1, 7)


@pytest.mark.parametrize(
    "last",
    [
        "2605-01-01",
        "9999-12-31T23:59:59.999999999",
        dt.datetime.max,
        dt.date.max,
        np.datetime64("9999-12-31"),
        pd.Timestamp("9999-12-31"),
    ],
)
@pytest.mark.parametrize(
    "first",
    [None, "0001-01-01", NANOSECONDS[0], pd.Timestamp(NANOSECONDS[0]), NANOSECONDS[0] - 1],
)
def test_far_edges_do_not_wrap(first, last):
    found = bb.summarize(NANOSECONDS, SIX, edges=[first, last])
    assert (found.count.tolist(), found.outside) == ([6], 0)
    assert (found + found).count == 12


def test_far_edges_with_zones_durations_and_no_common_unit():
    west = dt.timezone(dt.timedelta(hours=-5))
    zoned = pd.DatetimeIndex(NANOSECONDS, tz="UTC")
    assert (
        bb.summarize(zoned, SIX, edges=[zoned[0], dt.datetime.max.replace(tzinfo=west)]).count == 6
    )
    gaps = NANOSECONDS - NANOSECONDS[0]
    assert bb.summarize(gaps, SIX, edges=[gaps[1], dt.timedelta.max]).count == 5
    assert bb.summarize(NANOSECONDS, SIX, edges=pl.Series(NANOSECONDS[[1, 3]])).count == 3
    for x, edges in [
        (NANOSECONDS, [NANOSECONDS[0], "2605-01-01", "9999-12-31"]),
        (NANOSECONDS.astype("M8[s]"), [NANOSECONDS[0], "2605-01-01"]),
    ]:
        with pytest.raises(ValueError, match="too far apart for their finest unit"):
            bb.summarize(x, SIX, edges=edges)


def test_a_list_of_times_in_several_units_does_not_wrap():
    for far in (np.datetime64("9999-12-31"), dt.datetime(9999, 12, 31)):
        found = bb.summarize([NANOSECONDS[0] - 1, far], [1, 2])
        assert found.x_max[0] == np.datetime64("9999-12-31")
        with pytest.raises(ValueError, match="beyond the range"):
            bb.summarize([NANOSECONDS[0], far], [1, 2])


def test_unsigned_beside_signed_is_exact_or_refused(held_or_streamed):
    def summary(unsigned):
        chunks = [(np.array([-1]), [0]), (np.array([unsigned], np.uint64), [1])]
        return bb.summarize_chunks(lambda: chunks, "unique")

    assert summary(2**62 + 1).x_min.tolist() == [-1, 2**62 + 1]
    with pytest.raises(ValueError, match="uint64 values lie beyond the range of int64"):
        summary(2**63 + 1)


@pytest.mark.parametrize("column", [Masked(SIX, MASK), MaskedColumn(SIX), pd.Series(SIX)[::-1]])
def test_block_moments_refuses_what_it_would_misread(column):
    with pytest.raises(TypeError, match=type(column).__name__):
        bb.kernels.block_moments(SIX, column, 1)


@pytest.mark.parametrize("name", ["_FillValue", "missing_value", "scale_factor", "add_offset"])
def test_an_undecoded_xarray_is_refused(name):
    raw = xr.DataArray([1, 2, 9], name="t", attrs={name: 9})
    with pytest.raises(ValueError, match=f"t has an undecoded {name}.*decode_cf"):
        bb.describe(raw)
    assert bb.describe(xr.decode_cf(raw.to_dataset()).t).count >= 2
    assert bb.describe(xr.DataArray([1.0, 2.0], attrs={"_FillValue": np.nan})).count == 2


def test_times_of_other_kinds_say_how_to_convert():
    periods = pd.period_range("2020", periods=2, freq="M")
    for x, way in ((periods, "to_timestamp"), (Time([6e4, 7e4], format="mjd"), "datetime64")):
        with pytest.raises(TypeError, match=way):
            bb.summarize(x, [1, 2])


def test_dask_partitions_are_not_called_lengths():
    x = pd.Series(np.arange(100.0))
    with pytest.raises(ValueError, match="partitioned differently"):
        bb.regress(dd.from_pandas(x, 2), dd.from_pandas(x, chunksize=70).values)
