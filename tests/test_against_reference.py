"""Seeded property tests: every path through the kernels gives the reference's answer."""

import numpy as np
import pytest
from checks import assert_close, assert_same
from numpy.testing import assert_array_equal
from shapes import SHAPES, make

import blockband as bb
from blockband.kernels.cells import TILE
from blockband.kernels.sums import PIECE
from blockband.passes import quantiles, ranks
from blockband.rules import argsort
from blockband.sources.source import CHUNK

every_shape = pytest.mark.parametrize("shape", SHAPES)
both_ties = pytest.mark.parametrize("ties", ["keep", "split"])


def check(x, y, blocks=None, **options):
    summary = bb.summarize(x, y, blocks, **options)
    assert_same(summary, bb.reference.summarize(x, y, blocks, **options))
    return summary


@pytest.fixture
def passes(monkeypatch):
    """Send small input through the counting passes, and make them refine their cells."""
    monkeypatch.setattr(argsort, "SMALL", 0)
    monkeypatch.setattr(quantiles, "AT_ONCE", 0)
    monkeypatch.setattr(ranks, "_MOST_BUDGET", 1)


@every_shape
@both_ties
@pytest.mark.parametrize("n", [50, 3001, argsort.SMALL + 1, 300_000])
def test_shapes(shape, ties, n):
    check(*make(shape, n, seed=n), ties=ties)


@every_shape
@both_ties
def test_refined_cells(shape, ties, passes):
    for n, blocks in [(9, 2), (500, 3), (40_000, 7), (5000, 2000)]:
        check(*make(shape, n, seed=1), blocks, ties=ties)


@pytest.mark.parametrize("shape", ["normal", "counts"])
@pytest.mark.parametrize("limit", [3, 12, TILE, PIECE, 8192, argsort.SMALL, CHUNK, 2 * CHUNK])
def test_sizes_around_thresholds(shape, limit):
    for n in (limit - 1, limit, limit + 1):
        for blocks in {1, min(n // 2, 150)}:
            check(*make(shape, n, seed=n), blocks)


@pytest.mark.parametrize("blocks", [2, 255, 256, 257, 5000, 9000])
def test_block_counts(blocks):
    check(*make("lognormal", 140_000), blocks)


@every_shape
@pytest.mark.parametrize("n", [700, 90_000])
def test_weights_and_quantiles(shape, n):
    x, y = make(shape, n, seed=2)
    rng = np.random.default_rng(3)
    weights = rng.exponential(size=n) * (rng.random(n) > 0.02)
    levels = [0.975, 0, 0.025, 0.5, 1]
    check(x, y, 20, weights=weights, quantiles=levels)
    check(x, np.round(y), 20, quantiles=levels, ties="split")


@pytest.mark.parametrize("shape", ["normal", "90%-zeros", "all-magnitudes", "counts", "constant"])
def test_quantiles_of_awkward_y(shape, passes):
    y, x = make(shape, 30_000, seed=4)
    check(x, y, 5, quantiles=[0.01, 0.3, 0.5, 0.95])
    check(x, y, 5, quantiles=[0.01, 0.3, 0.5, 0.95], weights=1 + x * x)


@every_shape
@pytest.mark.parametrize("n", [400, 150_000])
def test_own_edges_give_the_same_blocks(shape, n):
    x, y = make(shape, n, seed=5)
    first = bb.summarize(x, y)
    assert_same(bb.summarize(x, y, edges=first.edges), first)


@pytest.mark.parametrize("shape", ["normal", "counts", "1%-nan", "sorted", "signed-zeros"])
@pytest.mark.parametrize(
    "edges",
    [[-1, 0, 0, 0.5, 1, 1], [None, 0, 2.5, None], [-np.inf, 3, 4, 1e30], [50, 60], range(-9, 9)],
)
@pytest.mark.usefixtures("both_paths")
def test_given_edges(shape, edges):
    for n in (0, 30, 20_000):
        check(*make(shape, n, seed=6), edges=list(edges), quantiles=[0.5])


@pytest.mark.parametrize("shape", ["counts", "zipf", "days", "signed-zeros", "constant", "1%-nan"])
@pytest.mark.parametrize("n", [60, 20_000])
def test_unique(shape, n):
    check(*make(shape, n if shape != "1%-nan" else n // 10, seed=7), "unique")


@both_ties
@pytest.mark.parametrize("shape", ["normal", "clusters", "counts", "timestamps", "1%-nan"])
@pytest.mark.parametrize(("n", "groups"), [(300, 40), (150_000, 6), (20_000, 200)])
@pytest.mark.usefixtures("both_paths")
def test_groups(shape, ties, n, groups):
    x, y = make(shape, n, seed=8)
    y[np.isnan(y) | (x != x)] = np.nan
    by = np.random.default_rng(9).zipf(1.3, n) % groups
    by[np.isnan(y)] = 1
    options = {"ties": ties, "quantiles": [0.25], "weights": 1 + np.arange(n) % 7 * np.pi}
    options["weights"] *= np.random.default_rng(10).uniform(1, 2, n)
    found = bb.summarize_groups(x, y, by, 6, **options)
    expected = bb.reference.summarize_groups(x, y, by, 6, **options)
    assert list(found) == list(expected)
    for label, summary in found.items():
        assert_same(summary, expected[label])


@both_ties
@pytest.mark.parametrize("shape", ["lognormal", "counts", "timestamps", "1%-nan"])
@pytest.mark.parametrize(("n", "groups"), [(300, 40), (4 * argsort.SMALL + 1, 210)])
def test_small_groups_by_argsort_are_those_of_the_passes(shape, ties, n, groups, monkeypatch):
    x, y = make(shape, n, seed=14)
    rng = np.random.default_rng(15)
    by = np.ma.masked_equal(rng.zipf(1.1, n) % groups, 3)
    options = {"ties": ties, "weights": rng.poisson(3, n), "quantiles": [0.9, 0.5]}
    found = bb.summarize_groups(x, y, by, **options)
    monkeypatch.setattr(argsort, "suits", lambda _: False)
    expected = bb.summarize_groups(x, y, by, **options)
    assert (list(found), found.dropped) == (list(expected), expected.dropped)
    for label, summary in found.items():
        assert_same(expected[label], summary)


def test_groups_on_shared_edges():
    x, y = make("1%-nan", 50_000)
    by = np.arange(len(x)) % 7
    expected = bb.reference.summarize_groups(x, y, by, edges=[-1, 0, 2, 9, 10])
    for label, summary in bb.summarize_groups(x, y, by, edges=[-1, 0, 2, 9, 10]).items():
        assert_same(summary, expected[label])


@both_ties
@pytest.mark.parametrize("n", [500, 100_000])
@pytest.mark.usefixtures("both_paths")
def test_columns_with_different_missing_rows(ties, n):
    x, _ = make("counts", n)
    ys = np.random.default_rng(11).normal(size=(n, 4))
    ys[7, 1] = ys[::3, 2] = np.nan
    found = bb.summarize_columns(x, ys, 9, ties=ties)
    for j in range(4):
        assert_same(found[j], bb.reference.summarize(x, ys[:, j], 9, ties=ties))


def test_a_batch_that_brings_a_block_two_close_rows():
    x, y = make("uniform", 200_000)
    x[-100_000:] /= 2
    x[-2:] = 0.9, 0.9 + 1e-8
    check(x, y, edges=[0, 0.5, 1])


def test_a_lone_missing_y_that_the_sample_misses():
    x, y = make("normal", 200_000)
    y[123_457] = np.nan
    assert check(x, y).dropped == 1


@pytest.mark.parametrize("n", [2000, 200_000])
def test_row_order_changes_nothing(n):
    x, y = make("1000-values", n)
    order = np.random.default_rng(12).permutation(n)
    assert_same(bb.summarize(x[order], y[order]), bb.summarize(x, y))


@pytest.mark.parametrize("scale", [1e-250, 3.0, 1e250])
@pytest.mark.parametrize("n", [2000, 200_000])
def test_scaling_the_weights_changes_nothing(scale, n):
    x, y = make("normal", n)
    weights = np.exp(-x * x * 5)
    assert_same(bb.summarize(x, y, weights=weights * scale), bb.summarize(x, y, weights=weights))


@pytest.mark.parametrize("shape", [s for s in SHAPES if make(s, 9)[0].dtype.kind != "M"])
def test_block_moments(shape):
    x, y = make(shape, 20_000)
    found, expected = bb.kernels.block_moments(x, y, 37), bb.summarize(x, y, 37)
    assert_array_equal(found.count, expected.count)
    for name in found._fields:
        assert_close(getattr(found, name), getattr(expected, name), name=name)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("blocking", [{"blocks": 12}, {"edges": [-9, -8, -1, 0, 0.3, 1]}])
@pytest.mark.usefixtures("both_paths")
def test_controls_and_clusters(clustered, weighted, blocking):
    rng = np.random.default_rng(13)
    x, y = make("1%-nan", 70_000)
    controls = rng.normal(size=(len(x), 2)) + np.nan_to_num(x)[:, None]
    controls[5, 0] = np.nan
    options = {
        "controls": controls,
        "clusters": rng.integers(0, 40, len(x)) if clustered else None,
        "weights": rng.uniform(1, 5, len(x)) if weighted else None,
    }
    y = y + controls @ [2, -1]
    expected = bb.reference.summarize(x, y, **blocking, **options)
    assert_same(bb.summarize(x, y, **blocking, **options), expected, 1e-9)


@pytest.mark.parametrize(("n", "clusters"), [(600, 25), (300_000, 30), (300_000, 100_000)])
def test_few_and_many_clusters(n, clusters):
    x, y = make("sorted", n)
    firm = np.arange(n) * clusters // n if clusters > 99 else np.arange(n) % clusters
    blocks = 60 if clusters > 99 else 8  # then each block has clusters to itself
    expected = bb.reference.summarize(x, y, blocks, clusters=firm).y_sem
    assert_close(bb.summarize(x, y, blocks, clusters=firm).y_sem, expected, tolerance=1e-9)


@pytest.mark.parametrize("shape", ["counts", "1%-nan"])
def test_auto_is_the_same_on_both_paths(shape, monkeypatch):
    x, y = make(shape, 5000)
    y, by = y + np.sin(x), np.arange(len(x)) % 3
    quick = bb.summarize(x, y, "auto"), *bb.summarize_groups(x, y, by, "auto").values()
    monkeypatch.setattr(argsort, "SMALL", -1)
    slow = bb.summarize(x, y, "auto"), *bb.summarize_groups(x, y, by, "auto").values()
    for pair in zip(quick, slow, strict=True):
        assert_same(*pair)
