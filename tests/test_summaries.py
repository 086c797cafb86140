"""Many summaries at once: their tables, and errors that say which one is meant."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from shapes import make

import blockband as bb
from blockband.results import summaries


@pytest.mark.parametrize("shape", ["1%-nan", "counts", "timestamps"])
@pytest.mark.parametrize("option", ["plain", "edges", "quantiles", "weights", "clusters"])
def test_the_long_table_is_the_groups_tables(shape, option, monkeypatch):
    monkeypatch.setattr(summaries, "_CACHED_BLOCKS", 20)
    (x, y), rows = make(shape, 600), np.arange(600)
    by = np.minimum(rows % 101, 4)
    y[by == 2] = np.nan  # a group of no blocks
    given = {
        "edges": [None, *bb.summarize(x, y, 3).edges[1:]],
        "quantiles": [0.5, 0.1],
        "weights": 1 + rows % 3,
        "clusters": rows % 7,
    }
    groups = bb.summarize_groups(x, y, by, **{option: given[option]} if option in given else {})
    stored = pickle.dumps(groups)
    assert b"blockband." not in stored
    for table in (groups.to_dict(), pickle.loads(stored).to_dict()):
        for label, summary in groups.items():
            for name, values in summary.to_dict().items():
                assert_array_equal(table[name][table["group"] == label], values, name)


def test_the_overview_tells_features_apart():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(-1, 1, (20_000, 4)), columns=["idle", "line", "bowl", "fan"])
    data["flag"], data["constant"] = data.idle > 0, 1
    noise = rng.normal(size=len(data)) * (1.5 + data.fan)
    residual = 0.3 * data.line + 0.5 * data.bowl**2 + noise
    table = pd.DataFrame(bb.summarize_columns(data, residual).overview()).set_index("column")
    assert list(table.index[table.flatness_pvalue < 1e-6]) == ["line", "bowl"]
    assert list(table.index[table.linearity_pvalue < 1e-6]) == ["bowl"]
    assert list(table.index[table.spread_ratio > 1.2]) == ["fan"]
    assert table.spread_ratio.fan == approx(2.3 / 0.7, rel=0.06)
    assert list(table.index[table.linearity_pvalue.isna()]) == ["flag", "constant"]
    assert table.slope.line == approx(bb.regress(data.line, residual).slope)


def test_the_overview_of_a_group_without_rows():
    table = bb.summarize_groups([1, 2, 3], [np.nan, 1, 2], list("abb")).overview()
    assert_array_equal([table[name] for name in ("rows", "dropped")], [[0, 2], [1, 0]])
    assert_array_equal(table["slope"], [np.nan, 1])


def test_select():
    groups = bb.summarize_groups(range(6), range(6), list("abcabc"))
    assert list(groups.select(["c", "a"]).to_dict()["group"]) == ["c", "a"]
    with pytest.raises(KeyError, match="d"):
        groups.select(["d"])
    with pytest.raises(TypeError, match="a list of labels"):
        groups.select("ab")


def test_rows_outside_the_edges_are_shown():
    groups = bb.summarize_groups(range(40), range(40), ["a"] * 40, edges=[0, 2])
    assert repr(groups).split()[-8:-2] == ["outside", "a", "3", "1", "0", "37"]


@pytest.mark.usefixtures("both_paths")
def test_errors_name_the_column_or_group():
    data = {"a": np.arange(900.0), "void": np.full(900, np.nan), "rare": np.arange(900) % 150 == 0}
    for x, y in [(["a", "void"], "a"), ("a", ["a", "void"])]:
        with pytest.raises(ValueError, match="for void: at least two rows"):
            bb.summarize_columns(x, y, data=data)
    with pytest.raises(ValueError, match=r'for k: y is too skewed.*"mean" band'):
        bb.plot(data["a"], data["a"] * data["rare"], 5, by=["k"] * 900, band="simultaneous")


def test_results_do_not_lend_out_their_own_arrays():
    x, y = make("uniform", 100)
    summary = bb.summarize(x, y, edges=[0, 0.5, 1], quantiles=[0.025, 0.5, 0.975])
    comparison, groups = summary.compare(summary), bb.summarize_groups(x, y, x > 0.5)
    before = repr(comparison), summary.quantiles, repr(groups[True])
    lent = [summary.band("quantile").center, comparison.band().x]
    for values in (*lent, *comparison.to_dict().values(), *groups.to_dict().values()):
        values[:] = 0
    assert (repr(comparison), repr(groups[True])) == (before[0], before[2])
    assert_array_equal(summary.quantiles, before[1])


def test_masked_huge_integers_among_several_y():
    x, y = np.arange(8) // 2, np.ma.masked_equal(2**60 + np.arange(8), 2**60 + 3)
    found = bb.summarize_columns(x, [np.ones(8), y], "unique")[1]
    assert (found.count.tolist(), found.dropped) == ([2, 1, 2, 2], 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["normal", "skewed", "binary"])
@pytest.mark.parametrize("blocking", [{}, {"edges": np.linspace(-1, 2, 30)}, {"blocks": "unique"}])
def test_overviews_taken_together_are_each_groups_own(kind, weighted, blocking):
    rng = np.random.default_rng(4)
    by = np.arange(70).repeat(np.geomspace(1, 3000, 70).astype(int))
    x = rng.normal(size=len(by)).round(1) * (by % 9 > 0)
    noise = rng.normal(size=len(by))
    y = {"normal": noise + x * x / 9, "skewed": np.exp(1.5 * noise), "binary": 1.0 * (noise > 2)}
    y = np.where(by == 20, np.nan, y[kind])
    weights = rng.lognormal(size=len(by)) if weighted else None
    groups = bb.summarize_groups(x, y, by, weights=weights, **blocking)
    together, apart = groups.overview(), [summary.overview() for summary in groups.values()]
    assert list(together)[1:] == list(apart[0])
    for name in apart[0]:
        np.testing.assert_allclose(together[name], [own[name] for own in apart], 1e-9, err_msg=name)
    assert np.isfinite(together["linearity_pvalue"]).sum() > 20
