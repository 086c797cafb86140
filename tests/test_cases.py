"""Small inputs whose answers can be worked out by hand."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from checks import assert_same
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import blockband as bb

pytestmark = pytest.mark.usefixtures("both_paths")
nan = np.nan


@pytest.mark.parametrize(
    ("x", "blocks", "counts"),
    [
        ([0] * 100 + [1] * 101, 2, [100, 101]),
        ([0, 0, 0, 1, 1, 2, 2, 3, 3, 4], 5, [3, 2, 2, 2, 1]),
        (range(1, 182), 10, [19] + [18] * 9),
        ([1, 2, 3, 4, nan], 2, [2, 2]),
        ([-0.0, 0.0, -0.0, 0.0, 1, 1], 3, [4, 2]),
        (range(10), None, [4, 3, 3]),
        ([5, 5, 5, 7, 9], "unique", [3, 1, 1]),
    ],
)
def test_counts(x, blocks, counts):
    summary = bb.summarize(x, np.arange(len(x)), blocks)
    assert summary.count.tolist() == counts
    assert summary.dropped == len(x) - sum(counts)


def test_constant_x_is_one_block_in_any_order():
    for y in set(permutations([0, 0, 10, 10])):
        summary = bb.summarize([1, 1, 1, 1], y, 2)
        assert summary.y_mean.tolist() == [5]
        assert_allclose([summary.spread(), summary.spread("global")], 5.7735, rtol=1e-5)
        assert np.isnan(summary.slope[0])
        assert np.isnan(summary.fit.slope)


def test_split_ties_follow_row_order():
    assert bb.summarize([1, 1, 1, 1], [0, 0, 10, 10], 2, ties="split").y_mean.tolist() == [0, 10]


def test_small_exact_answers():
    assert bb.summarize([1, 2, 3], 1e9 + np.array([1, 2, 3]), 1).y_var[0] == pytest.approx(1, 1e-15)
    squares = np.arange(1, 11) ** 2
    summary = bb.summarize(squares, squares, 2)
    assert summary.x_mean.tolist() == summary.y_mean.tolist() == [11, 66]
    summary = bb.summarize([1, 1, 2, 2], [1, 3, 5, 9], 2)
    assert_allclose([summary.y_mean, summary.y_sem], [[2, 7], [1, 2]], rtol=1e-15)
    summary = bb.summarize([0, 1], [1, 3], 1, weights=[0.1, 0.1])
    assert_allclose([summary.y_mean, summary.y_var], 2, rtol=1e-15)


def test_dates():
    summary = bb.summarize(np.arange("2020-01-01", "2020-01-05", dtype="M8[D]"), [0, 1, 2, 3], 2)
    assert_array_equal(summary.x_mean, np.array(["2020-01-01T12", "2020-01-03T12"], "M8[us]"))
    assert summary.edges.astype(str).tolist() == ["2020-01-01", "2020-01-03", "2020-01-04"]
    assert_allclose([*summary.slope, summary.fit.slope], 1 / 86400)
    assert_allclose(summary.x_var, 86400**2 / 2)
    assert summary.fit.intercept == pytest.approx(-18262)
    assert summary.fit.predict(np.datetime64("2020-01-10T12:00")) == pytest.approx(9.5)


def test_durations_and_nat():
    x = np.array([1, "NaT", 3, 5, 7], "m8[m]")
    summary = bb.summarize(x, [1, 2, 3, 5, 7], 2)
    assert summary.dropped == 1
    assert_array_equal(summary.x_mean, np.array([2, 6], "m8[m]"))
    assert_allclose(summary.slope, 1 / 60)


def test_the_spread_is_ys_scatter_and_not_xs():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, 50_000)
    summary = bb.summarize(x, 0.2 * x + rng.normal(0, 3, len(x)), 5)
    assert_allclose([summary.spread(), summary.spread("global")], 3, rtol=0.03)


@pytest.mark.parametrize("distinct", [2, 4, 8])
def test_few_distinct_values_have_bands_for_any_count(distinct):
    x, y = np.arange(64) % distinct, np.sin(np.arange(64))
    for blocks in range(1, 33):
        band = bb.summarize(x, y, blocks).band()
        assert (band.lower < band.upper).all()


def test_short_blocks_have_nan_and_leave_the_rest_alone():
    summary = bb.summarize([0, 1, 2, 3, 4, 5], [1, 5, 2, 4, 4, 7], edges=[-2, -1, 1, 3, 5])
    assert summary.count.tolist() == [0, 1, 2, 3]
    assert np.isnan(summary.y_mean).tolist() == [True, False, False, False]
    assert np.isnan(summary.y_var).tolist() == [True, True, False, False]
    assert np.isnan(summary.spread()).tolist() == [True, True, True, False]
    assert np.isnan(summary.spread("global")).tolist() == [True, True, False, False]
    for kind in ("mean", "simultaneous"):
        assert np.isnan(summary.band(kind).lower).tolist() == [True, True, False, False]


def test_bands_follow_their_formulas():
    x, y = np.arange(8.0), np.array([1, 3, 2, 6, 4, 4, 9, 8.0])
    summary, line = bb.summarize(x, y, 1), stats.linregress(x, y)
    squares = np.sum((y - line.intercept - line.slope * x) ** 2)
    widths = {
        ("spread", "local"): stats.norm.ppf(0.95) * np.sqrt(squares / 7),
        ("prediction", "local"): stats.t.ppf(0.95, 6) * np.sqrt(squares / 6 * (1 + 1 / 8)),
        ("prediction", "global"): stats.t.ppf(0.95, 7) * np.sqrt(squares / 7 * (1 + 1 / 8)),
        ("mean", "local"): stats.t.ppf(0.95, 7) * stats.sem(y),
    }
    for (kind, slope), width in widths.items():
        band = summary.band(kind, 0.9, slope)
        assert_allclose([band.lower, band.upper], [[y.mean() - width], [y.mean() + width]])


def test_proportions_get_wilson_and_clopper_pearson():
    summary = bb.summarize([0] * 10 + [1] * 10, [0] * 17 + [1] * 3, 2)
    assert summary.band("mean").upper[0] == pytest.approx(0.2775, abs=5e-5)
    for kind, method, level in [("mean", "wilson", 0.95), ("simultaneous", "exact", 0.95**0.5)]:
        band = summary.band(kind)
        expected = [stats.binomtest(k, 10).proportion_ci(level, method) for k in (0, 3)]
        assert_allclose(np.transpose([band.lower, band.upper]), expected, atol=1e-9)


def test_one_value_beyond_0_and_1_makes_the_band_ordinary():
    x, y = np.arange(30_000) % 10, (np.arange(30_000) % 7 == 0) * 1.0
    y[-1] = 0.5
    band = bb.summarize(x, y, 10, errors="classical").band("mean")
    assert_allclose(band.upper - band.center, band.center - band.lower)
    assert bb.summarize(x, y, 10).band("auto").kind == "sd"


def test_merging():
    first, second = (bb.summarize(y, y, edges=[None, None]) for y in ([1, 2, 3], [5, 6]))
    assert_allclose([(first + second).y_mean, sum([first, second]).y_var], [[3.4], [4.3]])
    assert first.count.tolist() == [3]


def test_merging_equals_one_summary_whatever_each_chunk_held():
    rng, edges = np.random.default_rng(1), [-1, 0, 2.5, 4, 50, 60]
    x, y, weights = rng.integers(-3, 9, 300) * 1.0, rng.normal(size=300), rng.random(300)
    x[250:] += 0.25
    y[7], weights[:100] = nan, 1
    parts = [
        bb.summarize(x[:100].astype(int), y[:100], edges=edges),
        bb.summarize([], [], edges=edges),
        bb.summarize(x[100:], y[100:], edges=edges, weights=weights[100:]),
    ]
    assert_same(sum(parts), bb.summarize(x, y, edges=edges, weights=weights))


def test_merging_times_of_different_units():
    x = np.datetime64("2024-01-01", "s") + np.arange(0, 1000, 7)
    y, edges = np.sin(np.arange(len(x))), [None, "2024-01-01T00:05:00.5", None]
    fine = x.astype("M8[ns]")
    merged = bb.summarize(x[::2], y[::2], edges=edges) + bb.summarize(
        fine[1::2], y[1::2], edges=edges
    )
    assert merged.count.tolist() == [43, 100]
    assert_same(merged, bb.summarize(fine, y, edges=edges))


def test_merging_groups():
    def summarize(rows):
        by = np.array(list("bbbbaacc"))[rows]
        return bb.summarize_groups(np.arange(8)[rows], np.arange(8)[rows], by, edges=[0, 9])

    merged = summarize(slice(0, 3)) + summarize(slice(3, 8))
    assert {label: s.y_mean[0] for label, s in merged.items()} == {"a": 4.5, "b": 1.5, "c": 6.5}
    assert list(merged) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ties": "split"}, "split"),
        ({"quantiles": [0.5]}, "quantiles"),
        ({"controls": [1, 4, 2, 8, 5, 7]}, "controls"),
        ({"clusters": [1, 2, 1, 2, 1, 2]}, "clusters"),
        ({"blocks": 3}, "edges differ"),
    ],
)
def test_what_cannot_merge_is_refused(options, cause):
    x = np.arange(6)
    with pytest.raises(ValueError, match=cause):
        bb.summarize(x, x**2) + bb.summarize(x, x**2, **options)


def test_edges_are_exact_for_large_integers():
    x = 2**60 + np.arange(6)
    assert bb.summarize(x, x, 3).edges.tolist() == [2**60, 2**60 + 2, 2**60 + 4, 2**60 + 5]
    assert bb.summarize(x, x, edges=[None, 2**60 + 1, None]).count.tolist() == [1, 5]
    assert bb.summarize([0, 1, 2, 3], x[:4], edges=[0.5, 1, 2.5]).count.tolist() == [0, 2]


def test_a_small_group_never_fails_the_call():
    by = ["big"] * 2000 + ["small"] * 29 + ["one", None, "lost"]
    y = np.append(np.sin(np.arange(2031)), nan)
    found = bb.summarize_groups(np.arange(2032), y, by, 20)
    assert {label: len(s) for label, s in found.items()} == {
        "big": 20,
        "lost": 0,
        "one": 1,
        "small": 14,
    }
    assert (found.dropped, found["lost"].dropped) == (1, 1)
    assert pd.DataFrame(found.to_dict()).groupby("group")["count"].sum().tolist() == [2000, 1, 29]
    assert "0 rows" in repr(found["lost"])
    assert len(found.plot().lines) == 4


def test_table_and_repr():
    summary = bb.summarize([1, 2, 3, 4, nan], [2, 4, 6, 9, 1], 2, quantiles=[0.5])
    frame = pd.DataFrame(summary.to_dict())
    assert list(frame) == [*bb.reference.FIELDS, "left", "right", "spread", "q0.5", "block"]
    assert frame[["left", "right", "q0.5"]].to_numpy().tolist() == [[1, 3, 3], [3, 4, 7.5]]
    assert repr(summary).splitlines()[0] == "Summary of y by x: 4 rows in 2 blocks, 1 dropped"
    assert_same(pickle.loads(pickle.dumps(summary)), summary)


def test_fields_cannot_change_a_result():
    edges = np.array([0.0, 2, 4])
    summary = bb.summarize([0, 1, 2, 3], [1, 2, 3, 4], edges=edges, quantiles=[0.5])
    before = repr(summary.to_dict())
    for values in (edges, *summary.to_dict().values()):
        values[:] = 0
    assert repr(summary.to_dict()) == before
