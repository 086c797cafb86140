"""Arrays of several dimensions, and xarray's, in memory and on Dask."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_same

import blockband as bb

X, Y, W = np.random.default_rng(0).random((3, 6, 10, 8))
DIMS = "time", "lat", "lon"
GRID = xr.Dataset(
    {"rain": (DIMS, X, {"units": "mm"}), "heat": (DIMS[::-1], Y.T), "area": ("lat", W[0, :, 0])},
    {"time": pd.date_range("2024", periods=6, tz="Asia/Tokyo"), "lat": np.arange(10.0)},
)


def spread(values):
    return np.broadcast_to(values, X.shape).ravel()


@pytest.mark.parametrize("wrap", [np.asfortranarray, lambda own: da.from_array(own, 4)])
@pytest.mark.parametrize("part", [..., 0], ids=["3-D", "2-D"])
def test_arrays_of_one_shape(wrap, part):
    x, y, w = X[part], Y[part], W[part]
    found = bb.summarize_groups(wrap(x), wrap(y), wrap(w > 0.5), 3, weights=wrap(w))
    expected = bb.summarize_groups(x.ravel(), y.ravel(), w.ravel() > 0.5, 3, weights=w.ravel())
    assert_same(found[True], expected[True])
    assert bb.regress(wrap(x), wrap(y)).count == x.size
    with pytest.raises(ValueError, match="of one shape"):
        bb.summarize(wrap(x), wrap(y.T))
    with pytest.raises(ValueError, match="one-dimensional"):
        bb.ttest(wrap(x))


def test_masks_and_plots():
    assert bb.summarize(X, np.ma.masked_less(Y, 0.5)).dropped == (Y < 0.5).sum()
    assert bb.plot(X[0], Y[0]).get_xlabel() == "x"


@pytest.mark.parametrize("grid", [GRID, GRID.chunk(time=4, lon=3)], ids=["memory", "dask"])
def test_xarray_goes_by_its_dimensions_names(grid):
    expected = bb.summarize(X.ravel(), Y.ravel(), 5, weights=spread(W[0, :, :1]))
    for found in (
        bb.summarize(grid.rain, grid.heat, 5, weights=grid.area),
        bb.summarize("rain", "heat", 5, weights="area", data=grid),
    ):
        assert_same(found, expected)
        assert (found.x_name, found.y_name) == ("rain", "heat")
    daily = bb.summarize("time", "rain", "unique", data=grid)
    assert (daily.tz, daily.x_name) == ("Asia/Tokyo", "time")
    np.testing.assert_allclose(daily.y_mean, X.mean((1, 2)))
    line = grid.isel(time=0, lon=0)
    assert bb.summarize(np.arange(10), line.rain).y_name == "rain"
    assert bb.describe(line.rain).names == ("rain",)
    with pytest.raises(ValueError, match="different indexes along 'lat'"):
        bb.summarize(grid.rain, grid.heat.isel(lat=slice(None, None, -1)))
    with pytest.raises(ValueError, match="of one shape"):
        bb.summarize(grid.rain, grid.heat.rename(lon="depth"))


def test_xarray_on_dask_is_never_loaded_whole(monkeypatch):
    grid = GRID.chunk(time=2)

    def refuse(*_, **__):
        raise AssertionError

    monkeypatch.setattr(da.Array, "__array__", refuse)
    monkeypatch.setattr(da.Array, "compute", refuse)
    assert bb.summarize(grid.rain, grid.heat).count.sum() == X.size
    assert bb.ttest(grid.rain[:, 0, 0], grid.rain[0, 0]).pvalue > 0


def test_zarr_and_hdf5_are_shown_the_way_through_dask(tmp_path):
    (tmp_path / "zarr.json").write_text("{}")
    (tmp_path / "rows.h5").write_bytes(b"\x89HDF\r\n\x1a\n\0")
    for path, way in [(tmp_path, "from_zarr"), (tmp_path / "rows.h5", r"from_array\(h5py")]:
        with pytest.raises(ValueError, match=rf"summarize\(\*\(dask.array.{way}"):
            bb.summarize_file(path, "x", "y")
