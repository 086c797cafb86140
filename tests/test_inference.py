"""Controls, clusters, simultaneous bands, automatic blocks and the two joint tests."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from checks import assert_same
from numpy.testing import assert_allclose, assert_equal
from pytest import approx
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import blockband as bb


def study(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    x, firm, kind = rng.random(n), rng.integers(0, 60, n), rng.choice(list("abc"), n)
    w = x + rng.normal(size=n)
    y = np.sin(3 * x) + w + (kind == "b") + rng.normal(size=60)[firm] + (1 + x) * rng.normal(size=n)
    columns = {"x": x, "y": y, "w": w, "kind": kind, "firm": firm, "weight": rng.uniform(1, 3, n)}
    return pd.DataFrame(columns)


def dummy_regression(rows, summary, weighted, lines):
    weights = rows.weight if weighted else np.ones(len(rows))
    blocks = pd.get_dummies(np.searchsorted(summary.edges[1:-1], rows.x, "right"))
    controls = pd.get_dummies(rows[["w", "kind"]], drop_first=True).to_numpy(float)
    controls = controls - np.average(controls, axis=0, weights=weights)
    x = rows.x.to_numpy()[:, None] - summary.x_mean
    return sm.WLS(rows.y.to_numpy(), np.hstack([blocks, controls, *[blocks * x] * lines]), weights)


@pytest.mark.parametrize("weights", [None, "weight"])
def test_controls_and_clusters_match_statsmodels(weights):
    rows, options = study(), {"controls": ["w", "kind"], "weights": weights}
    summary = bb.summarize("x", "y", 10, data=rows, **options)
    model = dummy_regression(rows, summary, weights, lines=True)
    assert_allclose(summary.y_mean, model.fit().params[:10], rtol=1e-9)
    model = dummy_regression(rows, summary, weights, lines=False)  # a mean's error has its trend
    assert_allclose(summary.y_sem, model.fit(cov_type="HC1").bse[:10], rtol=0.01)
    clustered = bb.summarize("x", "y", 10, data=rows, clusters="firm", **options)
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": rows.firm})
    assert_allclose(clustered.y_sem, theirs.bse[:10], rtol=0.01)


@pytest.mark.parametrize("weights", [None, "weight"])
def test_many_clusters_give_statsmodels_errors(weights):
    rows = study()
    options = {"data": rows, "clusters": "firm", "weights": weights}
    summary = bb.summarize("x", "y", 10, **options)
    blocks = pd.get_dummies(np.searchsorted(summary.edges[1:-1], rows.x, "right"), dtype=float)
    model = sm.WLS(rows.y, blocks, rows.weight if weights else 1.0)
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": rows.firm}, use_t=True)
    assert_allclose(summary.y_sem, theirs.bse, rtol=1e-9)
    band = bb.summarize("x", "y", 10, errors="classical", **options).band("mean")
    assert_allclose([band.lower, band.upper], theirs.conf_int().T, rtol=1e-9)


def test_adjusted_means_lie_on_binsregs_lines():
    binsreg = pytest.importorskip("binsreg", reason="an optional oracle, in the bench extra")
    rows = study()
    summary = bb.summarize("x", "y", 8, data=rows, controls="w")
    knots = (summary.x_max[:-1] + summary.x_min[1:]) / 2
    theirs = binsreg.binsreg(rows.y, rows.x, rows[["w"]], binspos=knots, dots=(1, 0), noplot=True)
    assert_allclose(summary.y_mean, theirs.data_plot[0].dots.fit, rtol=1e-9)


@pytest.mark.parametrize("weights", [None, "weight"])
def test_the_fitted_line_allows_for_clusters(weights):
    rows = study()
    fit = bb.summarize("x", "y", 7, data=rows, clusters="firm", weights=weights).fit
    model = sm.WLS(rows.y, sm.add_constant(rows.x), rows.weight if weights else 1.0)
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": rows.firm}, use_t=True)
    assert_allclose([fit.intercept_stderr, fit.stderr], theirs.bse, rtol=1e-9)
    assert fit.pvalue == approx(theirs.pvalues["x"])


@pytest.mark.parametrize("clusters", [None, "firm"])
def test_the_fitted_line_allows_for_estimating_the_controls(clusters):
    rows = study(20_000).eval("w = 6 * x + w")
    fit = bb.summarize("x", "y", 50, data=rows, controls="w", clusters=clusters).fit
    robust = (
        {"cov_type": "cluster", "cov_kwds": {"groups": rows.firm}}
        if clusters
        else {"cov_type": "HC1"}
    )
    theirs = sm.OLS(rows.y, sm.add_constant(rows[["x", "w"]])).fit(**robust)
    constant, slope, gamma = theirs.params
    assert (fit.intercept, fit.slope) == approx((constant + gamma * rows.w.mean(), slope), rel=1e-9)
    assert fit.stderr == approx(theirs.bse["x"], rel=1e-9 if clusters else 1e-3)
    assert fit.residual_std == approx(theirs.scale**0.5)


def test_each_group_has_its_own_regression():
    rows = study().assign(side=lambda rows: rows.firm % 2)
    rows.loc[0, "side"] = 2
    for clusters in (None, "firm"):
        options = {"controls": ["w", "kind"], "clusters": clusters, "weights": "weight"}
        found = bb.summarize_groups("x", "y", "side", 6, data=rows, **options)
        for side in (0, 1):
            alone = bb.summarize("x", "y", 6, data=rows[rows.side == side], **options)
            assert np.ptp(found[side].y_mean - alone.y_mean) < 1e-10
            assert_allclose(found[side].spread(), alone.spread(), rtol=1e-10)
        assert np.isnan(found[2].y_sem).all()


def test_collinear_controls_are_named():
    rows = study().eval("twice = 2 * w + 1").assign(one=1.0, step=lambda rows: rows.x > 0.5)
    with pytest.raises(ValueError, match="controls: w, twice are collinear"):
        bb.summarize("x", "y", data=rows, controls=["w", "weight", "twice"])
    for name in ("one", "step"):
        with pytest.raises(ValueError, match=f"controls: {name} is constant"):
            bb.summarize("x", "y", data=rows, controls=["w", name], edges=[0, 0.5, 1])


def test_a_block_inside_one_cluster_has_no_error():
    x = np.arange(40)
    summary = bb.summarize(x, np.sin(x), 4, clusters=np.where(x < 10, 0, 1 + x % 3))
    assert np.isnan(summary.y_sem).tolist() == [True, False, False, False]
    assert np.isnan(summary.band("simultaneous").lower).tolist() == [True, False, False, False]


def covers(summary):
    band = summary.band("simultaneous")
    return ((band.lower < 0) & (band.upper > 0)).all()


@pytest.mark.parametrize("weighted", [False, True])
def test_coverage_and_size_with_normal_noise(weighted):
    rng, edges, outcomes = np.random.default_rng(1), np.linspace(0, 1, 9), []

    def draw(slope):
        x, weights = rng.random(2500), rng.uniform(1, 3, 2500) if weighted else None
        y = slope * x + (0.5 + x) * rng.normal(size=2500)
        return bb.summarize(x, y, edges=edges, weights=weights)

    for _ in range(3000):
        flat = draw(0)
        tests = draw(50).test_linearity(), flat.compare(draw(0))
        outcomes.append([not covers(flat), *(test.pvalue < 0.05 for test in tests)])
    assert_allclose(np.mean(outcomes, axis=0), 0.05, atol=0.01)


@pytest.mark.parametrize("option", ["controls", "clusters"])
def test_coverage_and_size_with_dependent_means(option):
    rng, outcomes = np.random.default_rng(2), []
    for _ in range(700):
        x, firm = rng.random(2000), rng.integers(0, 100, 2000)
        w = 20 * x**2 + rng.normal(size=2000)
        shared = w - w.mean() if option == "controls" else rng.normal(size=100)[firm]
        given = {option: w if option == "controls" else firm}
        summary = bb.summarize(x, shared + rng.normal(size=2000), 6, **given)
        outcomes.append([not covers(summary), summary.test_linearity().pvalue < 0.05])
    assert_allclose(np.mean(outcomes, axis=0), 0.05, atol=0.02)


@pytest.mark.parametrize(
    ("noise", "mean", "blocks"), [("exponential", 1, 100), ("lognormal", 1.64872, 15)]
)
def test_skewed_noise_is_covered(noise, mean, blocks):
    rng, x = np.random.default_rng(3), np.arange(10_000)
    runs = [
        covers(bb.summarize(x, getattr(rng, noise)(size=len(x)) - mean, blocks)) for _ in range(800)
    ]
    assert np.mean(runs) >= 0.92


def test_too_much_skew_is_refused_with_a_count_that_works():
    for seed in range(20):
        x, y = np.random.default_rng(seed).lognormal(size=(2, 10_000))
        with pytest.raises(ValueError, match="too skewed") as refusal:
            bb.summarize(x, y, 200).band("simultaneous")
        blocks = int(re.search(r"blocks=(\d+)", str(refusal.value))[1])
        assert np.isfinite(bb.summarize(x, y, blocks).band("simultaneous").upper).all()


def test_the_tests_see_a_visible_departure():
    rng = np.random.default_rng(4)
    x, noise, other = rng.random(5000), *rng.normal(size=(2, 5000))
    assert bb.summarize(x, 100 * x + 0.3 * np.sin(6 * x) + noise).test_linearity().pvalue < 1e-6
    assert bb.summarize(x, 1e6 + 0.1 * x).test_linearity().pvalue > 0.05
    first = bb.summarize(x, noise + 0.5 * (x > 0.8), 5)
    comparison = first.compare(bb.summarize(x, other, edges=first.edges))
    assert comparison.pvalue < 1e-6
    assert (comparison.band("simultaneous").lower > 0).tolist() == [False] * 4 + [True]


def test_comparing_one_block_is_welchs_test():
    a, b = np.random.default_rng(5).normal([[0], [0.3]], [[1], [3]], (2, 25))
    first, second = (bb.summarize(y * 0, y, edges=[-2, -1, 1], errors="classical") for y in (a, b))
    comparison, welch = first.compare(second), stats.ttest_ind(a, b, equal_var=False)
    assert (comparison.statistic, comparison.pvalue) == approx((welch.statistic**2, welch.pvalue))
    assert comparison.df == approx((1, welch.df))
    table = comparison.to_dict()
    assert (table["lower"][1], table["upper"][1]) == approx(tuple(welch.confidence_interval()))
    with pytest.raises(ValueError, match="edges differ"):
        first.compare(bb.summarize(a, b))


def test_groups_that_share_clusters_cannot_be_compared():
    rows, options = study(), {"edges": [0, 0.5, 1], "clusters": "firm"}
    apart = bb.summarize_groups("x", "y", rows.firm % 2, data=rows, **options)
    assert_allclose(
        apart[0].compare(apart[1], at_same_x=False).sem, np.hypot(apart[0].y_sem, apart[1].y_sem)
    )
    mixed = bb.summarize_groups("x", "y", "kind", data=rows, **options)
    with pytest.raises(ValueError, match="share 60 clusters"):
        mixed["a"].compare(mixed["b"])


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_linearity_holds_its_size_on_rare_events(rate):
    rng, x = np.random.default_rng(7), np.arange(100_000)
    tests = [bb.summarize(x, rng.random(len(x)) < rate).test_linearity() for _ in range(600)]
    assert 0.03 < np.mean([test.pvalue < 0.05 for test in tests]) < 0.075


@pytest.mark.parametrize(("blocks", "clusters"), [(70, 365), (20, 60), (6, 24)])
def test_clusters_that_follow_x_are_not_overconfident(blocks, clusters):
    rng, covered, rejected = np.random.default_rng(8), [], []
    for _ in range(300):
        x = rng.random(3000)
        day = (x * clusters).astype(int)
        y = rng.normal(size=clusters)[day] + rng.normal(size=len(x))
        summary = bb.summarize(x, y, blocks, clusters=day)
        band = summary.band("mean")
        covered.append(np.mean((band.lower < 0) & (band.upper > 0)))
        rejected.append(summary.test_linearity().pvalue < 0.05)
    assert 0.92 < np.mean(covered) < 0.98
    assert np.mean(rejected) < 0.09


def test_linearity_when_one_block_holds_most_rows():
    x = np.where(np.arange(2000) % 10, 0, np.linspace(0, 1, 2000))
    assert (
        bb.summarize(x, np.sin(9 * x) + np.sin(np.arange(2000)) / 9).test_linearity().pvalue < 1e-6
    )


def test_controls_of_any_holder_and_groups_that_cannot_use_them():
    rows = study().assign(small=lambda rows: rows.index < 6, dummy=lambda rows: rows.index > 900)
    as_objects = bb.summarize("x", "y", 3, data=rows, controls=rows.firm.astype(object))
    assert_same(as_objects, bb.summarize("x", "y", 3, data=rows, controls="firm"))
    found = bb.summarize_groups("x", "y", "small", data=rows, controls="dummy")
    assert_same(found[True], bb.summarize("x", "y", data=rows[:6]))
    assert bb.summarize("x", "y", data=rows, controls="w", edges=[5, 6]).count.tolist() == [0]
    assert np.isnan(bb.summarize([1, 2], [1, 3], clusters=[0, 1]).fit.stderr)


def test_linearity_needs_three_blocks():
    with pytest.raises(ValueError, match="three blocks"):
        bb.summarize(range(9), range(9), 2).test_linearity()


@pytest.mark.parametrize(
    "curve", [lambda x: 2 * x, lambda x: np.sin(6 * x), lambda x: np.exp(2 * x)]
)
def test_auto_is_near_the_best_fixed_count(curve):
    rng, grid, errors = np.random.default_rng(6), np.linspace(0, 1, 5000), []
    for _ in range(15):
        x = rng.random(10_000)
        y = curve(x) + rng.normal(size=len(x))
        fits = (bb.summarize(x, y, k) for k in ("auto", 10, 14, 20, 28, 40, 56, 80, 110))
        steps = (s.y_mean[np.searchsorted(s.edges[1:-1], grid)] for s in fits)
        errors.append([np.mean((step - curve(grid)) ** 2) for step in steps])
    auto, *fixed = np.mean(errors, axis=0)
    assert auto < 1.25 * min(fixed)


def test_auto_ignores_shift_and_scale_and_copes_with_anything():
    rows = study()
    count = len(bb.summarize(rows.x, rows.y, "auto"))
    assert len(bb.summarize(1e9 + 1e5 * rows.x, 7 - rows.y / 1e6, "auto")) == count
    assert len(bb.summarize(rows.firm % 5, rows.y, "auto")) == 5
    assert len(bb.summarize(rows.x, 0 * rows.x, "auto")) == 2
    assert len(bb.summarize([1, 2], [1, 2], "auto")) == 1
    options = {"weights": "weight", "controls": "w", "clusters": "firm"}
    for kind, summary in bb.summarize_groups(
        "x", "y", "kind", "auto", data=rows, **options
    ).items():
        alone = bb.summarize("x", "y", "auto", data=rows[rows.kind == kind], **options)
        assert summary.count.tolist() == alone.count.tolist()


def test_flatness_is_welchs_anova():
    rows = study(1200)
    summary = bb.summarize("x", "y", 4, data=rows)
    theirs = anova_oneway(rows.y, np.searchsorted(summary.edges[1:-1], rows.x, "right"))
    test = summary.test_flatness()
    assert (test.statistic, *test.df) == approx((theirs.statistic, *theirs.df), rel=1e-10)
    with pytest.raises(ValueError, match="flatness needs at least two blocks"):
        bb.summarize("x", "y", 1, data=rows).test_flatness()


def test_flatness_with_clusters_is_their_wald_test():
    rows = study()
    summary = bb.summarize("x", "y", 2, data=rows, clusters="firm", errors="classical")
    model = sm.OLS(rows.y.to_numpy(), sm.add_constant(1.0 * (rows.x >= summary.edges[1])).values)
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": rows.firm}, use_t=True)
    assert summary.test_flatness().pvalue == approx(theirs.pvalues[1], rel=1e-8)


def test_comparing_at_the_same_x():
    rng = np.random.default_rng(3)
    xs = rng.beta(2, 4, 300), rng.beta(4, 2, 200)
    ys = [5 * x + rng.normal(size=len(x)) for x in xs]  # one curve
    first, second = (bb.summarize(x, y, edges=[0, 1]) for x, y in zip(xs, ys, strict=True))
    plain, moved = first.compare(second, at_same_x=False), first.compare(second)
    assert plain.pvalue < 1e-20 and moved.pvalue > 0.05
    assert plain.to_dict()["x_difference"] == approx(xs[0].mean() - xs[1].mean())
    x, first = np.concatenate(xs), np.arange(500) < 300
    theirs = sm.OLS(np.concatenate(ys), np.column_stack([first, x**0, x, x**2])).fit()
    assert moved.difference == approx(theirs.params[0])
    assert moved.sem == approx(theirs.bse[0], rel=0.02)  # they pool the two variances


def test_tied_x_needs_no_moving():
    x, rng = np.arange(90) % 3, np.random.default_rng(0)
    first, second = (bb.summarize(x / 10, rng.random(90), edges=[0, 0.05, 0.15, 1]) for _ in "ab")
    moved, plain = (first.compare(second, at_same_x=same) for same in (True, False))
    assert_equal(moved.to_dict(), plain.to_dict())
