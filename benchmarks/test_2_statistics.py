"""Statistics"""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import blockband as bb

sizes = pytest.mark.parametrize("power", [2, 3, 5, 7])


def columns(power, width=2):
    return np.random.default_rng(power).normal(size=(width, 10**power))


@sizes
def test_regress(race, power):
    x, y = columns(power)

    def ours():
        fit = bb.regress(x, y)
        return fit.slope, fit.intercept, fit.rvalue, fit.pvalue, fit.stderr, fit.intercept_stderr

    goal = {2: 3, 7: 15}.get(power, 2)
    race(f"`regress`, 1e{power} rows", ours, {"linregress": lambda: stats.linregress(x, y)}, goal)


def test_regress_on_a_time(race):
    steps, (_, y) = np.arange(10**7), columns(7)
    times = steps.astype("M8[s]")
    others = {"linregress": lambda: stats.linregress(steps, y)}
    race("`regress` on a time, 1e7 rows", lambda: bb.regress(times, y).pvalue, others, 10)


@sizes
@pytest.mark.parametrize("paired", [False, True])
def test_ttest(race, power, paired):
    a, b = columns(power)
    peer = stats.ttest_rel if paired else stats.ttest_ind
    goal = {2: 3, 7: 2 if paired else 6}.get(power, 2)
    job = f"`ttest`{', paired' * paired}, 1e{power} rows"
    race(job, lambda: bb.ttest(a, b, paired=paired), {peer.__name__: lambda: peer(a, b)}, goal)


@sizes
def test_describe(race, power):
    x, y = both = columns(power)
    if power == 2:
        others = {"scipy.stats.describe": lambda: stats.describe(both, axis=1)}
    else:
        figures = [pl.all().mean().name.suffix("m"), pl.all().var(), pl.cov("x", "y").alias("c")]
        query = pl.LazyFrame({"x": x, "y": y}).select(figures)
        others = {"numpy.cov": lambda: np.cov(both), "Polars": query.collect}
        others["Polars streaming"] = lambda: query.collect(engine="streaming")
    race(f"`describe`, 2 × 1e{power}", lambda: bb.describe(x, y).cov(), others, 2 + (power == 2))


@pytest.mark.parametrize("layout", ["C", "F"])
def test_describe_wide(race, layout):
    rows = np.asarray(columns(7, 20).T, order=layout)
    job = f"`describe`, 20 × 1e7, {layout} order"
    race(job, lambda: bb.describe(rows).cov(), {"numpy.cov": lambda: np.cov(rows.T)}, 1)


@sizes
def test_anova(race, power):
    (values,), by = columns(power, 1), np.random.default_rng(0).integers(0, 4, 10**power)
    others = {"f_oneway": lambda: stats.f_oneway(*(values[by == g] for g in range(4)))}
    race(f"`anova`, 1e{power} rows", lambda: bb.anova(values, by), others, 2 + (power == 2))


@pytest.mark.parametrize("power", [3, 5, 7])
def test_ztest(race, power):
    (a,) = columns(power, 1)
    others = {"NumPy, SciPy": lambda: 2 * stats.norm.sf(abs(a.mean()) * len(a) ** 0.5)}
    race(f"`ztest`, 1e{power} rows", lambda: bb.ztest(a, mean=0, sigma=1), others)


@pytest.mark.parametrize("power", [3, 5, 7])
def test_gradient_descent(race, power):
    x, y = columns(power)

    def by_rows(slope=0.0, intercept=0.0):
        for _ in range(20):
            miss = slope * x + intercept - y
            slope, intercept = slope - 0.2 * (miss @ x) / len(x), intercept - 0.2 * miss.mean()

    job = f"`gradient_descent`, 20 epochs, 1e{power} rows"
    race(job, lambda: bb.gradient_descent(x, y, rate=0.1, epochs=20), {"NumPy": by_rows})


@pytest.mark.parametrize("replace", [True, False])
def test_sample_means(race, replace):
    (values,), rng = columns(4, 1), np.random.default_rng(0)

    def numpy():
        if replace:
            return values[rng.integers(len(values), size=(20_000, 100))].mean(axis=1)
        return [rng.choice(values, 100, replace=False).mean() for _ in range(20_000)]

    job = f"`sample_means`, 20,000 of 100, {'with' if replace else 'without'} replacement"
    ours = lambda: bb.sample_means(values, 100, 20_000, replace=replace, rng=rng)  # noqa: E731
    race(job, ours, {"NumPy": numpy}, 2 if replace else 10)
