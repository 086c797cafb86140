"""Ordinary data on which textbook errors, bands and tests give confident wrong answers."""

import flights
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from designs import EPOCH, Design, rates
from numpy.testing import assert_allclose
from pytest import approx
from scipy.signal import lfilter
from statsmodels.stats.oneway import anova_oneway

import blockband as bb


def share(trial, runs, seed=0):
    """The mean outcome of seeded runs."""
    rng = np.random.default_rng(seed)
    return np.mean([trial(rng) for _ in range(runs)], axis=0)


def rejects(test):
    assert np.isfinite(test.pvalue)
    return test.pvalue < 0.05


def holds(interval, truth):
    return interval.low <= truth <= interval.high


def covered(band, truth):
    return np.mean((band.lower <= truth) & (truth <= band.upper))


@pytest.fixture
def diamonds(public_data):
    return pd.read_csv(public_data / "tables/diamonds.csv")


@pytest.fixture
def sea_ice(public_data):
    return pd.read_csv(public_data / "tables/seaice.csv", parse_dates=["Date"])


def test_a_control_that_follows_a_skewed_x():
    def trial(rng):
        x = rng.lognormal(size=10_000)
        w = x + rng.normal(size=len(x)) / 2
        summary = bb.summarize(x, x + w + rng.normal(size=len(x)), controls=[w])
        through_means = np.polyfit(summary.x_mean, summary.y_mean, 1)[0]
        return summary.fit.slope, through_means, holds(summary.fit.confidence_interval(), 1)

    slope, through_means, coverage = share(trial, 300)
    assert (slope, through_means) == approx((1, 1), abs=0.005)
    assert 0.93 <= coverage <= 0.97


def panel():
    rng = np.random.default_rng(0)
    firm = np.arange(60).repeat(5)
    effect = rng.normal(size=60)[firm]
    x = effect + rng.normal(size=len(firm))
    return pd.DataFrame({"x": x, "y": x - 3 * effect + rng.normal(size=len(x)), "firm": firm})


def test_firm_effects_give_the_least_squares_slope():
    rows = panel()
    design = np.column_stack([rows.x, pd.get_dummies(rows.firm, dtype=float)])
    expected = sm.OLS(rows.y.to_numpy(), design).fit().params[0]
    for options in ({"absorb": "firm"}, {"controls": rows.firm.astype(str)}):
        assert bb.summarize("x", "y", 10, data=rows, **options).fit.slope == approx(expected)


def test_an_integer_control_that_is_the_cluster_column_is_refused():
    rows = panel()
    with pytest.raises(ValueError, match=r"firm is the column of clusters.*absorb=.*trend.*floats"):
        bb.summarize("x", "y", data=rows, controls="firm", clusters="firm")
    absorbed = bb.summarize("x", "y", 5, data=rows, absorb="firm", clusters="firm").fit
    assert holds(absorbed.confidence_interval(), 1)
    trend = bb.summarize("x", "y", 5, data=rows, controls=1.0 * rows.firm, clusters="firm").fit
    assert trend.slope == approx(
        sm.OLS(rows.y, sm.add_constant(rows[["x", "firm"]])).fit().params["x"]
    )


def test_groups_are_compared_at_the_same_controls(diamonds):
    rows = diamonds[diamonds.color.isin(["D", "J"])]
    options = {"edges": [None, 60, 61, 62, 63, None], "controls": "carat"}
    groups = bb.summarize_groups("depth", "price", "color", data=rows, **options)
    together = groups["D"].compare(groups["J"])
    assert np.mean(together.difference) == approx(1600, abs=200)
    apart = [bb.summarize("depth", "price", data=rows[rows.color == c], **options) for c in "DJ"]
    assert_allclose(apart[0].compare(apart[1]).difference, together.difference, rtol=1e-9)
    assert_allclose(apart[0].compare(apart[1]).sem, together.sem, rtol=1e-9)


def test_groups_that_cannot_share_a_footing_say_why():
    rng = np.random.default_rng(0)
    x, y, w = rng.random((3, 400))
    side, kind = np.arange(400) % 2, rng.choice(list("abc"), 400)
    kind[(side == 1) & (kind == "c")] = "a"
    for control in (kind, np.where(side, 2, w)):
        groups = bb.summarize_groups(x, y, side, edges=[0, 0.5, 1], controls={"z": control})
        comparison = groups[0].compare(groups[1])
        assert np.isnan([*comparison.difference, comparison.pvalue]).all()
        assert "lacks a level of z, or cannot estimate" in repr(comparison)
        assert "own mean of z" in repr(groups[1])
    plain = bb.summarize(x, y, edges=[0, 0.5, 1])
    assert "only one of the two is adjusted" in repr(plain.compare(groups[0]))


def test_alike_groups_with_a_strong_control():
    def trial(rng):
        x, w, e = rng.normal(size=(3, 2000))
        groups = bb.summarize_groups(x, 3 * w + e, np.arange(2000) % 2, edges=EDGES, controls=[w])
        return rejects(groups[0].compare(groups[1]))

    assert 0.03 <= share(trial, 400) <= 0.07


EDGES = [None, *np.linspace(-1, 2, 9), None]


@pytest.mark.parametrize("curve", [np.positive, np.square, np.sin, np.exp])
@pytest.mark.parametrize(("n", "runs"), [(10_000, 400), (100_000, 200)])
def test_one_curve_at_different_x(curve, n, runs):
    def trial(rng):
        xs = rng.normal([[0], [1]], size=(2, n // 2))
        a, b = (bb.summarize(x, curve(x) + rng.normal(size=len(x)), edges=EDGES) for x in xs)
        return rejects(a.compare(b))

    assert 0.03 <= share(trial, runs) <= 0.08


@pytest.mark.parametrize(
    ("draw", "sizes", "blocks", "most"),
    [
        (lambda rng, n: rng.random(n) < 0.005, (10_000, 1_000_000), 10, 0.07),
        (lambda rng, n: rng.poisson(0.05, n), (1000, 40_000), 20, 0.08),
        (lambda rng, n: rng.lognormal(size=n), (1000, 40_000), 20, 0.08),
    ],
)
def test_a_small_skewed_sample_against_a_large_one(draw, sizes, blocks, most):
    def summary(rng, n):
        return bb.summarize(rng.random(n), draw(rng, n), edges=np.linspace(0, 1, blocks + 1))

    large = [summary(np.random.default_rng(seed), sizes[1]) for seed in range(1, 11)]
    assert (
        0.01
        < share(lambda rng: rejects(summary(rng, sizes[0]).compare(rng.choice(large))), 500)
        < most
    )


def test_the_slopes_error_allows_for_unequal_variance(diamonds):
    fit = bb.summarize("carat", "price", data=diamonds).fit
    theirs = sm.OLS(diamonds.price, sm.add_constant(diamonds.carat)).fit(cov_type="HC1")
    assert fit.stderr == approx(25.4, abs=0.05)
    assert (fit.intercept_stderr, fit.stderr) == approx(tuple(theirs.bse), rel=1e-3)
    assert bb.regress("carat", "price", data=diamonds).stderr == approx(fit.stderr, rel=1e-11)
    classical = bb.regress("carat", "price", data=diamonds, errors="classical")
    assert classical.stderr == approx(14.1, abs=0.05)
    assert "classical errors" in repr(classical) and "robust errors" in repr(fit)


@pytest.mark.parametrize("n", [100, 1000, 10_000])
def test_noise_that_grows_with_a_skewed_x(n):
    def trial(rng):
        x = rng.lognormal(size=n)
        return rejects(bb.regress(x, x * rng.normal(size=n)))

    assert 0.01 < share(trial, 1000) < 0.08


def test_the_slope_of_twenty_rows():
    trial = lambda rng: holds(bb.regress(*rng.normal(size=(2, 20))).confidence_interval(), 0)  # noqa: E731
    assert 0.93 <= share(trial, 3000) <= 0.97


def test_a_series_that_remembers():
    def trial(rng):
        y = lfilter([1], [1, -0.9], rng.normal(size=10_200))[200:]
        summary = bb.summarize(EPOCH + np.arange(len(y)), y)
        tests = summary.fit, summary.test_flatness(), summary.test_linearity()
        return [*map(rejects, tests), covered(summary.band("mean"), 0)]

    *sizes, coverage = share(trial, 200)
    assert max(sizes) < 0.1
    assert 0.9 < coverage < 0.98


def test_dependence_beneath_noise():
    def trial(rng):
        y = 0.6 * lfilter([1], [1, -0.8], rng.normal(size=465))[100:] + rng.normal(size=365)
        summary = bb.summarize(EPOCH + np.arange(365), y)
        return rejects(summary.test_flatness()), covered(summary.band("mean"), 0)

    size, coverage = share(trial, 300)
    assert size < 0.1 and 0.92 < coverage < 0.98


@pytest.mark.parametrize("blocks", [None, 40, 100])
def test_seasons_inside_the_blocks_do_not_hide_a_trend(sea_ice, blocks):
    summary = bb.summarize("Date", "Extent", blocks, data=sea_ice)
    assert summary.test_flatness().pvalue < 1e-4
    assert np.median(summary.y_sem) < (0.5 if blocks == 40 else 1.01 * sea_ice.Extent.std())


def widening(x, y):
    """The mean band's width over what it would be for independent rows."""
    bands = (bb.summarize(x, y, errors=kind).band("mean") for kind in ("auto", "robust"))
    return np.divide(*(np.mean(band.upper - band.lower) for band in bands))


def test_a_series_that_does_not():
    x = EPOCH + np.arange(10_000)

    def trial(rng):
        summary = bb.summarize(x, y := rng.normal(size=len(x)))
        tests = summary.fit, summary.test_flatness(), summary.test_linearity()
        return [*map(rejects, tests), widening(x, y), widening(x, y) > 1.25]

    *sizes, wider, much_wider = share(trial, 400)
    assert min(sizes) >= 0.03 and max(sizes) <= 0.08
    assert wider < 1.1 and much_wider < 0.05


@pytest.mark.parametrize("pattern", ["cycle", "step"])
def test_a_calendar_pattern_is_not_dependence(pattern):
    days = np.arange(28 * 1440) / 1440
    x = EPOCH + np.arange(len(days))
    signal = np.sin(2 * np.pi * days) if pattern == "cycle" else days % 7 >= 5

    def trial(rng):
        y = signal + rng.normal(size=len(x))
        assert bb.summarize(x, y).test_flatness().pvalue < 0.001
        return widening(x, y) <= 1.5

    assert share(trial, 40) > 0.9


def test_times_merge_and_group_with_their_errors():
    rng = np.random.default_rng(0)
    x, y = EPOCH + np.arange(6000), lfilter([1], [1, -0.8], rng.normal(size=6000))
    edges = EPOCH + np.arange(0, 6001, 200)
    whole = bb.summarize(x, y, edges=edges)
    parts = sum(bb.summarize(x[i::3], y[i::3], edges=edges) for i in range(3))
    assert_allclose([*parts.y_sem, parts.fit.stderr], [*whole.y_sem, whole.fit.stderr], rtol=1e-9)
    assert (whole.y_sem > 2 * bb.summarize(x, y, edges=edges, errors="robust").y_sem).mean() > 0.9
    groups = bb.summarize_groups(x, y, np.arange(6000) % 2)
    assert_allclose(groups.to_dict()["y_sem"], [*groups[0].y_sem, *groups[1].y_sem], rtol=1e-12)
    assert bb.regress(x, y) == bb.summarize(x, y).fit


@pytest.mark.parametrize(
    ("start", "kinds"), [(0, ("robust", "classical")), (EPOCH, ("auto", "robust"))]
)
def test_unlike_errors_do_not_merge(start, kinds):
    x, y = start + np.arange(99), np.sin(np.arange(99))
    first, second = (bb.summarize(x, y, edges=x[::49], errors=kind) for kind in kinds)
    for a, b in (first, second), (second, first):
        with pytest.raises(ValueError, match="give both the same errors="):
            a + b


def test_errors_that_differ_only_in_name_merge():
    x, y = np.arange(99), np.sin(np.arange(99))
    auto, robust = (bb.summarize(x, y, edges=x[::49], errors=kind) for kind in ("auto", "robust"))
    assert auto + robust == robust + auto == auto + auto


def test_too_few_periods_name_the_option():
    rng = np.random.default_rng(0)
    x, y = EPOCH + 1440 * (np.arange(400) % 2), rng.normal(size=400)
    summary = bb.summarize(x, y)
    assert np.isnan([*summary.y_sem, summary.fit.stderr, summary.test_flatness().pvalue]).all()
    for result in (summary, summary.fit, summary.test_flatness(), summary.compare(summary)):
        assert 'errors="robust"' in repr(result)
    assert np.isfinite(bb.summarize(x, y, errors="robust").y_sem).all()


def test_flatness_sees_a_quick_wave():
    def trial(rng):
        x, e = rng.random(2000), rng.normal(size=2000)
        return [
            rejects(bb.summarize(x, y).test_flatness()) for y in (3 * np.sin(8 * np.pi * x) + e, e)
        ]

    power, size = share(trial, 400)
    assert power >= 0.99 and 0.03 <= size <= 0.08


def test_the_seasons_of_sea_ice(sea_ice):
    rows = sea_ice[sea_ice.Date.dt.year.between(2000, 2003)]
    assert bb.summarize("Date", "Extent", data=rows).test_flatness().pvalue < 0.001


def test_the_mean_band_of_skewed_y():
    delays = flights.load().arr_delay.dropna().to_numpy()

    def trial(rng):
        ys = (rng.lognormal(size=1000), np.exp(0.5)), (rng.choice(delays, 1000), delays.mean())
        return [covered(bb.summarize(rng.random(1000), y).band("mean"), mean) for y, mean in ys]

    assert_allclose(share(trial, 100), 0.95, atol=0.03)


@pytest.mark.parametrize("option", ["unit weights", "percent", "weights", "controls", "clusters"])
def test_the_mean_band_of_rare_events(option):
    def trial(rng):
        x, w = rng.random((2, 1000))
        scale = 100 if option == "percent" else 1
        given = {
            "unit weights": {"weights": 0 * w + 1},
            "clusters": {"clusters": (50 * w).astype(int)},
            "percent": {},
        }
        summary = bb.summarize(
            x, scale * (rng.random(1000) < 0.02), **given.get(option, {option: w})
        )
        band = summary.band("mean")
        assert (band.upper > band.lower).all() and summary.band("auto").kind == "mean"
        return covered(band, 0.02 * scale)

    assert 0.92 <= share(trial, 60) <= 0.99


def test_anova_is_welchs(diamonds):
    theirs = anova_oneway(diamonds.depth, diamonds.cut)
    ours = bb.anova("depth", "cut", data=diamonds)
    assert (ours.statistic, *ours.df) == approx((theirs.statistic, *theirs.df), rel=1e-9)
    centred = (diamonds.depth - diamonds.groupby("cut").depth.transform("mean")).to_numpy()
    cuts = diamonds.cut.factorize()[0]

    def trial(rng):
        rows = rng.integers(0, len(cuts), 5000)
        return rejects(bb.anova(centred[rows], cuts[rows]))

    assert 0.03 <= share(trial, 1000) <= 0.07


@pytest.mark.parametrize(("groups", "rows"), [(30, 5), (50, 10)])
def test_anova_of_many_small_groups(groups, rows):
    by = np.arange(groups).repeat(rows)
    assert 0.03 <= share(lambda rng: rejects(bb.anova(rng.normal(0, 1 + by % 3), by)), 600) <= 0.08


def test_differences_of_a_y_that_is_mostly_zero():
    rain = flights.load("weather.csv").precip.to_numpy()

    def trial(rng):
        a, b = (
            bb.summarize(rng.normal(size=n), rng.choice(rain, n), edges=EDGES) for n in (300, 5000)
        )
        band = a.compare(b).band()
        return np.mean((band.lower > 0) | (band.upper < 0))

    assert share(trial, 100) < 0.08


def test_sixteen_unequal_clusters():
    def trial(rng):
        firm = rng.choice(16, 2000, p=(sizes := 1.3 ** np.arange(16)) / sizes.sum())
        x, y = rng.normal(size=(2, 16))[:, firm] + rng.normal(size=(2, 2000))
        summary = bb.summarize(x, y, 10, clusters=firm)
        return [
            rejects(test)
            for test in (summary.fit, summary.test_flatness(), summary.test_linearity())
        ]

    assert share(trial, 400).max() < 0.08


def test_the_error_of_a_weighted_mean():
    def trial(rng):
        w = rng.lognormal(0, 0.5, 200)
        moments = bb.describe(w * rng.normal(size=200), weights=w)
        return abs(moments.mean) < 1.97 * moments.sem

    assert 0.93 <= share(trial, 2000) <= 0.97
    y, w = np.random.default_rng(0).lognormal(size=(2, 300_000))
    w[:100] = 1
    parts = bb.describe(y[:100]) + bb.describe(y[100:], weights=w[100:])
    expected = bb.summarize(y, y, 1, weights=w).y_sem[0]
    assert (parts.sem, bb.describe(y, weights=1e200 * w).sem) == approx((expected,) * 2, rel=1e-11)


@pytest.mark.parametrize("scale", [1e-110, 1e110])
@pytest.mark.parametrize("option", [None, "weights", "controls", "clusters", "times"])
@pytest.mark.parametrize("n", [3000, 200_000])
def test_no_figure_depends_on_the_scale_of_y(scale, option, n):
    x, y, w = np.random.default_rng(0).exponential(size=(3, n))
    options = (
        {option: (50 * w).astype(int) if option == "clusters" else w}
        if option in ("weights", "controls", "clusters")
        else {}
    )
    x = EPOCH + (1e6 * x).astype(int) if option == "times" else x / scale

    def figures(scale):
        summary = bb.summarize(x, y * scale, 5, **options)
        band = summary.band("simultaneous")
        return [summary.fit.statistic, summary.test_flatness().pvalue, *band.upper / scale]

    assert_allclose(figures(scale), figures(1), rtol=1e-8)


@pytest.mark.parametrize(
    "design",
    [
        Design("lognormal", "exponential", unequal=True),
        Design("tied", "Poisson(0.2)", larger=5),
        Design(y="30% events", weights=True),
        Design(clusters=16, control=True),
    ],
    ids=str,
)
def test_levels_on_part_of_the_grid(design):
    """In 150 runs, a true 5% exceeds 11% once in 500 times."""
    found = rates(design, 150)
    for name in ("slope", "flatness", "linearity", "compare"):
        assert found[name][0] <= 0.11 and found[name][1] == 1, name
    assert 0.92 <= found["mean band"][0] <= 0.98
    assert found["slope's power"][0] > 0.4
