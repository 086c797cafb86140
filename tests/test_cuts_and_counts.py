"""Blocks within cuts, blocks of equal weight, and rows that stand for many."""

import pickle

import numpy as np
import pandas as pd
import pytest
from checks import assert_same
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import blockband as bb
from blockband.cli import main
from blockband.reference.curves import block_starts

rng = np.random.default_rng(0)
N = 900
XS = {"smooth": rng.normal(size=N), "tied": rng.geometric(0.15, N) - 5}
X = XS["smooth"]
Y, W, WEIGHTS = X + rng.exponential(size=N), rng.normal(size=N), rng.lognormal(size=N)
COUNTS, FIRM, SIDE = rng.geometric(0.2, N) - 1, rng.integers(0, 60, N), rng.integers(0, 2, N)


@pytest.mark.parametrize("name", XS)
@pytest.mark.parametrize("cuts", [None, [0], [-9, -1, 0.5, 2]], ids=str)
@pytest.mark.parametrize("balance", ["count", "weight"])
def test_blocks_equal_the_reference(name, cuts, balance, both_paths):
    x, y = XS[name], np.where(np.arange(N) < 7, np.nan, Y)
    options = {"weights": WEIGHTS, "quantiles": [0.5]}
    groups = bb.summarize_groups(x, y, SIDE, 11, cuts=cuts, balance=balance, **options)
    for label, summary in groups.items():
        own = (label == SIDE) & (y == y)
        starts = block_starts(x[own], 11, cuts or (), WEIGHTS[own] if balance == "weight" else None)
        expected = bb.reference.summarize(
            x[own], y[own], edges=[*starts, None], weights=WEIGHTS[own], quantiles=[0.5]
        )
        assert_array_equal(summary.count, expected.count)
        assert_allclose(summary.y_sem, expected.y_sem)
        assert_allclose(summary.quantiles, expected.quantiles)
        assert summary.dropped == np.count_nonzero(SIDE[:7] == label)


def test_weights_are_balanced():
    summary = bb.summarize(X, Y, 5, weights=np.exp(X), balance="weight")
    weights = np.bincount(summary.edges[1:-1].searchsorted(X, "right"), np.exp(X))
    assert_allclose(weights, weights.mean(), rtol=0.05)


@pytest.mark.parametrize("blocks", [None, "auto", "unique"])
def test_the_line_breaks_at_a_cut(blocks):
    summary = pickle.loads(pickle.dumps(bb.summarize(X.round(1), Y, blocks, cuts=0.25, controls=W)))
    assert not ((summary.x_min < 0.25) & (summary.x_max >= 0.25)).any()
    x, y = summary.plot().lines[0].get_data()
    assert x[np.isnan(y)].tolist().count(summary.x_mean[summary.x_min > 0.25][0]) == 1


def test_cuts_in_streams_and_times(hold_nothing):
    times = np.datetime64("2024-01-01") + (100 * X).astype("m8[h]")
    found = bb.summarize_chunks(
        lambda: zip(np.split(times, 3), np.split(Y, 3), strict=True), 6, cuts=["2024-01-02"]
    )
    assert_array_equal(found.count, bb.summarize((100 * X).astype(int), Y, 6, cuts=24).count)


@pytest.mark.parametrize("name", XS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"blocks": "auto"},
        {"blocks": "unique"},
        {"edges": [-1, 0, 1]},
        {"blocks": 7, "cuts": 0, "quantiles": [0.1, 0.5]},
        {"blocks": 7, "weights": "p", "balance": "weight"},
        {"blocks": 7, "weights": "p", "controls": "w", "clusters": "firm"},
        {"blocks": 7, "absorb": "firm", "clusters": ["firm", "side"]},
    ],
    ids=lambda options: " ".join(options),
)
def test_counts_equal_repeated_rows(name, options):
    rows = pd.DataFrame({"x": XS[name], "y": Y, "w": W, "p": WEIGHTS, "firm": FIRM, "side": SIDE})
    rows.loc[:5, "y"] = np.nan
    found = bb.summarize("x", "y", data=rows, counts=COUNTS, **options)
    expected = bb.summarize("x", "y", data=rows.loc[rows.index.repeat(COUNTS)], **options)
    assert (found.dropped, found.outside) == (expected.dropped, expected.outside)
    for column, values in expected.to_dict().items():
        assert_allclose(found.to_dict()[column], values, atol=1e-7, err_msg=column)
    assert found.fit.stderr == approx(expected.fit.stderr)


def test_counts_in_curves_regressions_and_streams(hold_nothing):
    x, y, side = (column.repeat(COUNTS) for column in (np.exp(X), Y, SIDE))
    found, expected = bb.curve(np.exp(X), Y, counts=COUNTS), bb.curve(x, y)
    assert_allclose(found.band().upper, expected.band().upper)
    assert bb.regress(np.exp(X), Y, counts=COUNTS).stderr == approx(bb.regress(x, y).stderr)
    columns = np.exp(X), Y, COUNTS, SIDE
    groups = bb.summarize_chunks(
        lambda: zip(*(np.split(own, 3) for own in columns), strict=True), 5, counts=2, by=3
    )
    assert_same(groups[1], bb.reference.summarize(x[side == 1], y[side == 1], 5))


def test_billions_of_rows():
    summary = bb.summarize([1, 2, 3, 4], [1, 3, 5, 9], 2, counts=np.array([1, 3, 2, 2]) * 10**9)
    assert summary.count.tolist() == [4 * 10**9] * 2
    assert_allclose(summary.y_sem, np.sqrt(np.array([0.75, 4]) / 4e9))


def test_a_missing_count_drops_one_row():
    assert bb.summarize(X, Y, counts=np.where(np.arange(N) < 4, np.nan, 2)).dropped == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cuts": [1, 0]}, "cuts must be finite and in rising order"),
        ({"cuts": [0, 0]}, "cuts must be finite"),
        ({"cuts": np.nan}, "cuts must be finite"),
        ({"cuts": "2024-01-01"}, "cuts must be of that kind"),
        ({"counts": COUNTS + 0.5}, "counts is not a count at row 0"),
        ({"counts": COUNTS - 1}, "counts is not a count"),
        ({"counts": 0 * COUNTS}, "at least two rows"),
        ({"counts": COUNTS * 10**10}, "more than the limit"),
        ({"counts": COUNTS * 10**6, "quantiles": 0.5}, "the limit with quantiles"),
        ({"counts": COUNTS, "ties": "split"}, "cannot go with counts"),
        ({"balance": "weight"}, "need weights"),
        ({"balance": "weight", "weights": WEIGHTS, "edges": [0, 1]}, "needs a number of blocks"),
    ],
)
def test_refusals(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        bb.summarize(X, Y, **options)


def test_the_command(tmp_path):
    pd.DataFrame({"x": X, "y": Y, "n": COUNTS, "p": WEIGHTS}).to_csv(tmp_path / "rows.csv")
    flags = "-x x -y y -k 6 --counts n --weights p --balance weight --cuts -1,1 -o"
    assert main([str(tmp_path / "rows.csv"), *flags.split(), str(tmp_path / "s.bb")]) == 0
    options = {"counts": COUNTS, "weights": WEIGHTS, "balance": "weight", "cuts": [-1, 1]}
    assert_allclose(bb.load(tmp_path / "s.bb").y_mean, bb.summarize(X, Y, 6, **options).y_mean)


@pytest.mark.parametrize(
    "options",
    [{"blocks": 6, "range": (-1, 2), "cuts": 0}, {"every": 0.5, "cuts": 0}, {"within": "side"}],
    ids=lambda options: " ".join(options),
)
def test_beside_other_ways_to_block(options):
    rows = pd.DataFrame({"x": X, "y": Y, "firm": FIRM, "side": SIDE})
    found = bb.summarize("x", "y", data=rows, counts=COUNTS, absorb="firm", **options)
    rows = rows.loc[rows.index.repeat(COUNTS)].astype({"firm": str})
    expected = bb.summarize("x", "y", data=rows, controls="firm", **options)
    assert_array_equal(found.count, expected.count)
    assert_allclose(found.y_mean, expected.y_mean)
    assert found.outside == expected.outside


def test_categories_with_effects():
    kinds = np.array(list("abc"))[COUNTS % 3]
    expected = bb.summarize(kinds, Y, controls=FIRM.astype(str))
    assert_allclose(bb.summarize(kinds, Y, absorb=FIRM).y_mean, expected.y_mean)
