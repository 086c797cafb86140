"""Bad input gets an error that says what to change."""

import numpy as np
import pandas as pd
import pytest

import blockband as bb
from blockband.core import limits

pytestmark = pytest.mark.usefixtures("both_paths")
nan, inf = np.nan, np.inf
GOOD = {"x": [1.0, 2, 3, 4, 5, 6], "y": [2.0, 1, 4, 3, 7, 5]}
DAYS = np.arange(6).astype("M8[D]")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [nan] * 6}, "two rows.*after dropping 6.*NaN"),
        ({"x": [nan] * 6, "blocks": "unique"}, "two rows"),
        ({"x": [1], "y": [1]}, "two rows"),
        ({"x": [], "y": []}, "two rows"),
        ({"x": [1, 2, inf, 4, -inf, 6]}, "x is infinite at row 2"),
        ({"y": [1, 2, 3, -inf, 5, 6], "edges": [0, 1]}, "y is infinite at row 3"),
        ({"y": [1, 2, 3, inf, 5, 6]}, "y is infinite at row 3"),
        ({"weights": [1, inf, 1, 1, 1, 1]}, "weights is infinite at row 1"),
        ({"weights": [1, 1, -1, 1, 1, 1]}, "weights is negative at row 2"),
        ({"weights": [1e308] * 6}, "sum of the weights"),
        ({"controls": [1, inf, 0, 2, 1, 4]}, "control is infinite at row 1"),
        ({"y": [1e200, -1e200, 0, 1, 2, 3]}, "square of y's spread"),
        ({"x": np.arange(6) * 1e200}, "square of x's spread"),
        ({"x": np.arange(6) * 1e-200}, "square of x's spread"),
        ({"y": np.arange(6) * 1e-200, "blocks": 1}, "square of y's spread"),
        ({"y": [1, 2, 3]}, "6 rows but y has 3"),
        ({"y": np.ones((6, 2))}, "one-dimensional"),
        ({"blocks": 4}, "4 blocks are too many for 6 rows"),
        ({"blocks": 10**30}, "too many for 6 rows"),
        ({"blocks": 3, "y": [1, 2, nan, 4, 5, 6]}, "3 blocks are too many for 5 rows"),
        ({"blocks": 0}, "at least 1"),
        ({"blocks": "many"}, "'auto' or 'unique'"),
        ({"blocks": 2, "edges": [0, 1]}, "not both"),
        ({"edges": [1]}, "at least two"),
        ({"edges": [2, 1]}, "must not decrease"),
        ({"edges": [1, nan, 3]}, "NaN"),
        ({"edges": [1, None, 3]}, "only an end"),
        ({"edges": [0, 9], "ties": "split"}, "cannot go with edges"),
        ({"ties": "first"}, "'keep' or 'split'"),
        ({"quantiles": [5, 95]}, "from 0 to 1"),
        ({"quantiles": [0.5], "controls": GOOD["x"]}, "quantiles cannot be combined with controls"),
        ({"nan_policy": "raise", "y": [1, nan, 3, 4, 5, 6]}, "y is missing at row 1"),
        ({"nan_policy": "propagate"}, "'omit' or 'raise'"),
        ({"threads": 0}, "at least 1"),
        ({"x": "X ", "y": "y", "data": GOOD}, "no column is named 'X '; did you mean 'x'"),
        ({"x": "price", "y": "y", "data": GOOD}, "the columns are 'x', 'y'"),
        ({"x": pd.Series(GOOD["x"]), "y": pd.Series(GOOD["y"])[::-1]}, "different indexes"),
        ({"x": "a", "data": pd.DataFrame(np.ones((6, 2)), columns=["a", "a"])}, "2 columns are"),
    ],
)
def test_wrong_values(change, message):
    with pytest.raises(ValueError, match=message):
        bb.summarize(**GOOD | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": list("123456")}, "y must hold numbers"),
        ({"y": np.array(list("123456"))}, "not text"),
        ({"y": pd.Series(list("123456"), name="code")}, "code must hold numbers"),
        ({"x": np.ones(6, complex)}, "complex"),
        ({"x": "x"}, "pass data="),
        ({"x": iter(range(6))}, "array or a sequence"),
        ({"x": None}, "array or a sequence"),
        ({"x": np.ones(6, "m8[M]")}, "no fixed length"),
        ({"y": DAYS}, "y must hold numbers"),
        ({"blocks": True}, "whole number"),
        ({"blocks": 2.0}, "whole number"),
        ({"edges": 5}, "use blocks="),
        ({"edges": DAYS}, "edges cannot be"),
        ({"x": DAYS, "edges": [0, 5]}, "edges cannot be numbers; give times"),
        ({"x": DAYS, "edges": np.arange(2.0)}, "edges cannot be"),
        ({"quantiles": "median"}, "must be numbers"),
        ({"x": "x", "data": 3}, "dataframe or a mapping"),
    ],
)
def test_wrong_kinds(change, message):
    with pytest.raises(TypeError, match=message):
        bb.summarize(**GOOD | change)


def test_the_first_infinite_row_of_many_is_named():
    x = np.arange(1_000_000.0)
    y = np.where(np.isin(x, [700_001, 900_000]), inf, x)
    with pytest.raises(ValueError, match="y is infinite at row 700001"):
        bb.summarize(x, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wide"], "must be 'auto', 'spread'"),
        (["mean", 95], "between 0 and 1"),
        (["spread", 0.9, "own"], "'local' or 'global'"),
        (["quantile", 0.9], r"quantiles=\[0.05, 0.5, 0.95\]"),
    ],
)
def test_wrong_bands(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.summarize(**GOOD).band(*arguments)


def test_too_many_blocks_in_all_are_refused():
    x = np.arange(100_000)
    with pytest.raises(ValueError, match="the limit is 5,000,000"):
        bb.summarize_groups(x, x, x // 2, "unique")
    with pytest.raises(ValueError, match="the limit is 25,000,000"):
        bb.summarize(x, x, 6000, clusters=x % 9)


def test_misspelled_options_are_not_ignored():
    with pytest.raises(TypeError, match="unknown option 'weight'"):
        bb.summarize_groups(**GOOD, by=[0] * 6, weight=[1] * 6)


def test_a_missing_value_is_refused_before_anything_else():
    with pytest.raises(ValueError, match="x is missing at row 1"):
        bb.summarize([1, np.nan], [1, 2], nan_policy="raise")


def test_labels_below_the_first_do_not_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BLOCKS", 600)
    rows = np.arange(600)
    assert len(bb.summarize_groups(rows % 10.0, rows, 40 + rows // 10, "unique")) == 60
