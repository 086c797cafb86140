"""Descriptive statistics, regression and tests, against textbooks, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import stats

import blockband as bb

HOURS, GRADE = range(1, 8), [1.0, 1.3, 2.5, 2.6, 3.5, 3.7, 4.0]
SIDES = ["two-sided", "less", "greater"]


def assert_fits_as_scipy(x, y, at):
    fit, line = bb.regress(x, y, errors="classical"), stats.linregress(x, y)
    for name in ("slope", "intercept", "rvalue", "stderr", "intercept_stderr", "pvalue"):
        assert getattr(fit, name) == approx(getattr(line, name), rel=1e-9, abs=0), name
    assert_allclose(fit.predict(at), line.intercept + line.slope * np.array(at))


def test_textbook_tests():
    first, second = bb.Moments.from_stats(40, 300, 18.5), bb.Moments.from_stats(38, 305, 16.7)
    one, two = bb.ttest(first, mean=310), bb.ttest(first, second, equal_var=True)
    assert (one.statistic, one.pvalue) == approx((-3.41868, 0.00149), abs=5e-6)
    assert (two.statistic, two.df, two.pvalue) == approx((-1.25078, 76, 0.21485), abs=5e-6)
    for value in (85, [85], bb.Moments.from_stats(1, 85, 0)):
        z = bb.ztest(value, mean=60, sigma=10)
        assert (z.statistic, z.pvalue) == approx((2.5, 0.01242), abs=5e-6)
    assert z.confidence_interval() == approx((85 - 19.59964, 85 + 19.59964))
    assert "t = -3.4187, df = 39, p = 0.001487" in repr(one)


def test_textbook_moments():
    moments = bb.describe([2, 4, 6])
    assert (moments.mean, moments.var(), moments.var(0), moments.std()) == approx((4, 4, 8 / 3, 2))
    assert moments.zscore(7) == approx(1.5)
    height, weight = [157, 168, 170, 181, 191, 185], [61, 62, 73, 74, 82, 86]
    assert_allclose(bb.describe(height, weight).cov(), np.cov(height, weight))
    merged = bb.describe([1, 2, 3]) + bb.describe([5, 6])
    assert (merged.count, merged.mean, merged.var()) == approx((5, 3.4, 4.3))


def test_textbook_lines():
    fit = bb.regress(HOURS, GRADE)
    figures = fit.slope, fit.intercept, fit.rvalue, fit.predict(1.5)
    assert figures == approx((0.528571, 0.542857, 0.975713, 1.335714), abs=5e-7)
    assert_fits_as_scipy(range(8), [1.86, 1.31, 0.62, 0.33, 0.09, -0.67, -1.23, -1.37], [4])


def test_real_tables(public_data):
    rows = pd.read_csv(public_data / "tables/exercise.csv").query(
        "diet == 'no fat' and kind == 'walking'"
    )
    pulse = rows.pivot(index="id", columns="time", values="pulse")
    assert bb.ttest("1 min", "15 min", paired=True, data=pulse).pvalue == approx(0.02846, abs=5e-6)
    rows = pd.read_csv(public_data / "tables/penguins.csv").query(
        "species == 'Adelie' and sex == 'FEMALE'"
    )
    assert_fits_as_scipy(rows.flipper_length_mm, rows.body_mass_g / 1000, [175, 197])


@pytest.mark.parametrize("n", [3, 100, 300_000])
@pytest.mark.parametrize("width", [1, 2, 5])
def test_describe_matches_numpy(n, width):
    rng = np.random.default_rng(n)
    rows, weights = (
        rng.normal(size=(n + 2, width)) @ rng.normal(size=(width, width)),
        rng.random(n + 2),
    )
    rows[0, -1], weights[1] = np.nan, 0
    moments, weighted = bb.describe(rows), bb.describe(*rows.T, weights=weights)
    assert (moments.dropped, weighted.dropped) == (1, 2)
    assert_allclose(moments.mean, rows[1:].mean(axis=0))
    assert_allclose(moments.sem, stats.sem(rows[1:]))
    assert_allclose(moments.corr(), np.corrcoef(rows[1:].T))
    assert_allclose(moments.zscore(rows[1:]), stats.zscore(rows[1:], ddof=1), atol=1e-12)
    for ddof in (0, 1):
        assert_allclose(weighted.cov(ddof), np.cov(rows[2:].T, aweights=weights[2:], ddof=ddof))


@pytest.mark.parametrize("n", [3, 50, 300_000])
def test_regression_matches_scipy_and_statsmodels(n):
    rng = np.random.default_rng(n)
    x = 10 + rng.normal(size=n)
    y, at = x / n**0.5 + rng.normal(size=n), np.array([-3, 10.5])
    assert_fits_as_scipy(x, y, at)
    fit, model = (
        bb.regress(np.append(x, np.nan), np.append(y, 0), errors="classical"),
        sm.OLS(y, sm.add_constant(x)).fit(),
    )
    assert fit.dropped == 1
    assert_allclose(fit.confidence_interval(0.9), model.conf_int(0.1)[1])
    for kind in ("mean", "prediction"):
        band, theirs = fit.band(at, kind, 0.9), model.get_prediction(sm.add_constant(at))
        assert_allclose([band.lower, band.upper], theirs.conf_int(kind != "mean", 0.1).T)
    assert type(bb.summarize(x, y).fit) is type(fit)
    assert bb.summarize(x, y).fit.stderr == approx(bb.regress(x, y).stderr, rel=1e-12)
    weights = rng.random(n)
    theirs = sm.WLS(y, sm.add_constant(x), weights).fit().params
    assert bb.regress(x, y, weights=weights).slope == approx(theirs[1])


@pytest.mark.parametrize("side", SIDES)
def test_t_tests_match_scipy(side):
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=30), rng.normal(0.4, 2, 30), rng.normal(0.2, 3, 17)
    options = {"alternative": side}
    pairs = [
        (bb.ttest(a, mean=0.3, **options), stats.ttest_1samp(a, 0.3, **options)),
        (bb.ttest(a, c, **options), stats.ttest_ind(a, c, equal_var=False, **options)),
        (bb.ttest(bb.describe(a), c, equal_var=True, **options), stats.ttest_ind(a, c, **options)),
        (bb.ttest(a, b, paired=True, **options), stats.ttest_rel(a, b, **options)),
        (bb.ttest(bb.describe(a, b), paired=True, **options), stats.ttest_rel(a, b, **options)),
    ]
    for ours, theirs in pairs:
        assert (ours.statistic, ours.df, ours.pvalue) == approx((theirs[0], theirs.df, theirs[1]))
        assert_allclose(ours.confidence_interval(0.9), theirs.confidence_interval(0.9))


def test_pairs_that_differ_little_lose_no_digits():
    rng = np.random.default_rng(2)
    a = 1e8 * rng.normal(size=100)
    b = np.where(np.arange(100) == 5, np.nan, a + 1e-3 * rng.normal(size=100))
    assert bb.ttest(a, b, paired=True).statistic == approx(
        stats.ttest_rel(a, b, nan_policy="omit")[0]
    )


def test_anova_matches_scipy():
    rng = np.random.default_rng(3)
    groups = [rng.normal(mean, 1, n) for mean, n in [(0, 20), (0.5, 30), (0.1, 1)]]
    values, by = np.concatenate([*groups, [np.nan, 4]]), ["a"] * 20 + ["b"] * 30 + ["c", "d", None]
    mixed = [bb.describe(groups[0]), *groups[1:]]
    for given in ((values, by), (groups,), (mixed,)):
        assert "equal_var=True" in repr(bb.anova(*given)) and np.isnan(bb.anova(*given).pvalue)
        ours = bb.anova(*given, equal_var=True)
        assert (ours.statistic, ours.pvalue) == approx(tuple(stats.f_oneway(*groups)))
        assert ours.df == (2, 48)


def test_anova_of_two_weighted_groups_is_their_t():
    rng = np.random.default_rng(6)
    a, b = (bb.describe(rng.normal(mean, 1, 6), weights=rng.random(6)) for mean in (0, 3))
    for pooled in (True, False):
        t = bb.ttest(a, b, equal_var=pooled).statistic
        assert bb.anova([a, b], equal_var=pooled).statistic == approx(t**2)


def test_tables_pair_up_by_name():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [10, 30, 20], "c": [0, 0, 1]})
    moments = bb.describe(frame[["a", "b"]])
    assert_allclose(moments.zscore(frame[["b", "a"]]), [[-1, -1], [0, 1], [1, 0]])
    with pytest.raises(ValueError, match="another order"):
        moments + bb.describe(frame[["b", "c"]])


def test_sample_means_beside_an_outlier():
    assert np.median(bb.sample_means([1e17] + [2.0] * 1000, 5, 99, rng=0)) == 2


def test_intervals_cover_and_tests_hold_their_size():
    rng, hits = np.random.default_rng(4), []
    x, by = np.arange(12.0), np.arange(12) % 3
    for a, b, c in rng.normal(size=(5000, 3, 12)):
        fit = bb.regress(x, 2 * x + a, errors="classical")
        bands = fit.band([15], "mean"), fit.band([15], "prediction")
        tests = [
            *(bb.ttest(a), bb.ttest(a, 3 * b[:7]), bb.ttest(a, b, equal_var=True)),
            *(bb.ttest(a + c, b + c, paired=True), bb.ztest(a, mean=0, sigma=1)),
        ]
        fitted = bb.regress(x, a, errors="classical"), bb.anova(a, by, equal_var=True)
        intervals = [(fit.confidence_interval(), 2), *((t.confidence_interval(), 0) for t in tests)]
        intervals += [
            ((u.lower[0], u.upper[0]), v) for u, v in zip(bands, [30, 30 + b[0]], strict=True)
        ]
        misses = [not low < truth < high for (low, high), truth in intervals]
        hits.append(misses + [t.pvalue < 0.05 for t in (*tests, *fitted)])
    assert_allclose(np.mean(hits, axis=0), 0.05, atol=0.01)


def test_what_cannot_be_known_is_nan():
    two = bb.regress([1, 2], [1, 3])
    assert (two.slope, two.intercept) == (2, -1)
    assert np.isnan([two.stderr, two.pvalue, two.residual_std, *two.confidence_interval()]).all()
    upright, flat = bb.regress([1, 1, 1], [1, 2, 3]), bb.regress([1, 2, 3], [5, 5, 5])
    assert np.isnan([upright.slope, upright.intercept, upright.stderr, upright.pvalue]).all()
    assert (flat.slope, flat.stderr) == (0, 0)
    assert np.isnan([flat.rvalue, flat.pvalue, bb.describe([5, 5]).zscore(5)]).all()
    assert bb.regress([1, 2, 3], [2, 4, 6]).pvalue < 1e-12
    for test in (bb.ttest([1, 1]), bb.ttest([1, 1], [2, 2]), bb.anova([[1, 1], [2, 2]])):
        assert np.isnan([test.statistic, test.pvalue]).all()
        assert "nan" in repr(test)
    assert "nan" in repr(bb.summarize([], [], edges=[0, 1]).fit)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bb.describe([1, np.nan]), "two rows"),
        (lambda: bb.describe([]), "two rows"),
        (lambda: bb.describe([1, 2], [3, np.inf]), "x1 is infinite at row 1"),
        (lambda: bb.describe([1, 2], weights=[1, np.inf]), "weights is infinite"),
        (lambda: bb.describe([1, 2], weights=[1, -1]), "negative"),
        (lambda: bb.describe([1e200, -1e200]), "spread"),
        (lambda: bb.describe([1e-200, -1e-200]), "spread"),
        (lambda: bb.describe([1, 2, np.nan], nan_policy="raise"), "missing at row 2"),
        (lambda: bb.describe([1, 2]) + bb.describe([1, 2], [3, 4]), "cannot merge"),
        (lambda: bb.regress([1], [1]), "two rows"),
        (lambda: bb.regress([1, 2], [1, np.inf]), "y is infinite"),
        (lambda: bb.ttest([1], [1, 2]), "two rows"),
        (lambda: bb.ttest([1, 2, 3], [1, 2], paired=True), "same length"),
        (lambda: bb.ttest([1, np.inf, 3], [1, np.inf, 2], paired=True), "a is infinite"),
        (lambda: bb.ttest(bb.describe([1, 2]), [1, 2], paired=True), "needs two columns"),
        (lambda: bb.ttest([1, 2], alternative="both"), "'less' or 'greater'"),
        (lambda: bb.ztest([1, 2], mean=0, sigma=0), "above 0"),
        (lambda: bb.anova([1, 2, 3], [0, 0, 0]), "two or more groups"),
        (lambda: bb.Moments.from_stats(5, 0, -1), "negative"),
        (lambda: bb.sample_means([1, 2], 3, 1, replace=False), "without replacement"),
        (lambda: bb.gradient_descent(HOURS, GRADE, rate=0.1, epochs=3), "diverges at rate=0.1"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_gradient_descent():
    slow = bb.gradient_descent(HOURS, GRADE, rate=1e-4, epochs=10_000)
    assert (slow.slope, slow.intercept) == approx((0.586181, 0.257580), abs=5e-7)
    assert not slow.converged
    assert "not converged" in repr(slow)
    assert slow.path.shape == (10_001, 2)
    errors = np.array(GRADE) - slow.path[7, 0] * np.array(HOURS) - slow.path[7, 1]
    assert slow.loss[7] == approx(np.mean(errors**2))
    fast = bb.gradient_descent(HOURS, GRADE, rate=0.04, epochs=2000)
    assert fast.converged
    assert fast.slope == approx(0.528571, abs=5e-7)


@pytest.mark.parametrize("replace", [True, False])
def test_sample_means_have_the_right_distribution(replace):
    values = [1, 2, 4, 8, np.nan]
    totals = 2 * bb.sample_means(values, 2, 600_000, replace=replace, rng=5)
    every = [a + b for a in values[:4] for b in values[:4] if replace or a != b]
    (possible, ways), (seen, counts) = (np.unique(v, return_counts=True) for v in (every, totals))
    assert_array_equal(seen, possible)
    assert stats.chisquare(counts, ways / ways.sum() * len(totals)).pvalue > 0.001
    assert abs(np.corrcoef(totals[1:], totals[:-1])[0, 1]) < 0.005
    again = bb.sample_means(
        values, 2, 600_000, replace=replace, rng=np.random.default_rng(5), threads=1
    )
    assert_array_equal(2 * again, totals)


def test_describe_takes_a_table_whose_only_column_is_x():
    assert bb.describe({"x": [1.0, 2, 6]}).mean == 3


def test_anova_drops_rows_without_a_value_or_label():
    values = np.ma.masked_equal([1, 2, 4, 8, 0, 16, 32, 64], 0) + 2**60
    found = bb.anova(values, ["a", "a", "b", "b", "b", None, "c", "c"], equal_var=True)
    assert found.statistic == approx(stats.f_oneway([1, 2], [4, 8], [32, 64]).statistic)
    with pytest.raises(ValueError, match="infinite at row 2"):
        bb.anova([1, 2, np.inf, 3, 4], ["a", "a", None, "b", "b"])
