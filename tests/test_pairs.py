"""Totals by pair, and the clustered errors that rest on them, however sparse the pairs are."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_equal

import blockband as bb
from blockband.passes import pairs
from blockband.stats import clusters as clustered


def totals_in_steps(numbers, values, size):
    whole = pairs.PairTotals(size)
    for task in np.array_split(np.arange(len(numbers)), 9):
        own = pairs.PairTotals(size)
        for rows in np.array_split(task, 7):
            own.add(numbers[rows], values[rows])
        whole.merge(own)
    return whole


@pytest.mark.parametrize("size", [50, 20_000, 10**9, 2**62])
@pytest.mark.parametrize("distinct", [40, 10**5])
def test_totals_equal_numpys(size, distinct, monkeypatch):
    monkeypatch.setattr(pairs, "_LEAST_BACKLOG", 100)
    rng = np.random.default_rng(0)
    numbers, values = rng.choice(rng.integers(0, size, distinct), 30_000), rng.random(30_000)
    expected, places = np.unique(numbers, return_inverse=True)
    found, totals = totals_in_steps(numbers, values, size).occurring()
    assert_equal(found, expected)
    assert_allclose(totals[:, 0], np.bincount(places, values))


@pytest.mark.parametrize("stride", [1, 61, 2**20])
def test_pairs_that_recur_do_not_pile_up(stride, monkeypatch):
    monkeypatch.setattr(pairs, "_LEAST_BACKLOG", 100)
    numbers = np.tile(stride * np.arange(2000), 63)
    assert totals_in_steps(numbers, np.ones(len(numbers)), 2**40)._backlog < 5 * 2000


@pytest.mark.parametrize("clusters", [50, 300, 3000])
@pytest.mark.parametrize("blocks", [4, 70])
def test_errors_of_groups_equal_statsmodels(clusters, blocks, monkeypatch):
    monkeypatch.setattr(clustered, "_BATCH", 100)
    rng = np.random.default_rng(0)
    x, weights, side = rng.random(20_000), rng.uniform(1, 2, 20_000), rng.random(20_000) < 0.6
    firm = 2 * rng.integers(0, clusters, 20_000) + side
    y = x + np.sin(firm) + rng.normal(size=20_000)
    options = {"clusters": firm, "weights": weights, "errors": "classical"}
    for label, found in bb.summarize_groups(x, y, side, blocks, **options).items():
        own = side == label
        dummies = np.eye(blocks)[found.edges[1:-1].searchsorted(x[own], "right")]
        means, line = (
            sm.WLS(y[own], columns, weights[own]).fit("pinv", "cluster", {"groups": firm[own]})
            for columns in (dummies, sm.add_constant(x[own]))
        )
        assert_allclose(found.y_sem, means.bse, rtol=1e-9)
        assert_allclose([found.fit.intercept_stderr, found.fit.stderr], line.bse, rtol=1e-9)


@pytest.mark.parametrize("scale", [1e-130, 1e130])
@pytest.mark.parametrize("ways", [1, 2])
def test_bands_ignore_the_unit_of_y(ways, scale):
    rng = np.random.default_rng(0)
    x, y, labels = rng.random(900), rng.exponential(size=900), rng.integers(0, 30, (ways, 900))
    plain, scaled = (bb.summarize(x, y * k, 4, clusters=[*labels]).band("mean") for k in (1, scale))
    assert_allclose(scaled.upper / scale, plain.upper, rtol=1e-9)
