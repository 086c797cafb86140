"""Comparing summaries to twelve digits, each figure on its own natural scale."""

import numpy as np
from numpy.testing import assert_array_equal

DIGITS = 1e-12


def assert_close(actual, expected, scale=0.0, tolerance=DIGITS, name=""):
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert_array_equal(np.isnan(actual), np.isnan(expected), err_msg=f"NaN in {name}")
    allowed = tolerance * (np.abs(expected) + np.nan_to_num(scale))
    wrong = np.abs(actual - expected) > allowed
    assert not wrong.any(), f"{name}: {actual[wrong][:3]!r} is not {expected[wrong][:3]!r}"


def assert_same(actual, expected, tolerance=DIGITS):
    """`expected` is a Summary or the reference's result."""
    assert_array_equal(actual.count, expected.count)
    assert (actual.dropped, actual.outside) == (expected.dropped, expected.outside)
    assert_array_equal(actual.x_min, expected.x_min)
    assert_array_equal(actual.x_max, expected.x_max)
    x_sd, y_sd = np.sqrt(expected.x_var), np.sqrt(expected.y_var)
    if actual.x_mean.dtype.kind in "mM":
        apart = np.abs((actual.x_mean - expected.x_mean) / np.timedelta64(1, "s"))
        step = np.timedelta64(1, np.datetime_data(actual.x_mean.dtype)) / np.timedelta64(1, "s")
        assert not (apart > step + tolerance * np.nan_to_num(x_sd)).any()
        assert_array_equal(np.isnat(actual.x_mean), actual.count == 0)
    else:
        assert_close(actual.x_mean, expected.x_mean, x_sd, tolerance, "x_mean")
    scales = {
        "y_mean": y_sd,
        "x_var": 0,
        "y_var": 0,
        "y_sem": 0,
        "xy_cov": x_sd * y_sd,
        "slope": y_sd / np.where(x_sd > 0, x_sd, 1),
    }
    for name, scale in scales.items():
        assert_close(getattr(actual, name), getattr(expected, name), scale, tolerance, name)
    for slope in ("local", "global"):
        assert_close(actual.spread(slope), expected.spread(slope), y_sd, 100 * tolerance, slope)
    if getattr(expected, "quantiles", None) is not None:
        assert_close(actual.quantiles, expected.quantiles, y_sd[:, None], tolerance, "quantiles")
