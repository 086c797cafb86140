"""Correct digits against exact arithmetic, on every path and engine."""

import re
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
from devices import real_cupy

import blockband as bb
from blockband.rules import argsort

N = 30_000


def exact(x, y):
    """Moments as fractions, from sums of integers."""
    (xs, x_unit), (ys, y_unit), n = _integers(x), _integers(y), len(x)

    def centred(a, b):
        return Fraction(n * sum(map(int.__mul__, a, b)) - sum(a) * sum(b), n * (n - 1))

    x_var, y_var = centred(xs, xs) * x_unit**2, centred(ys, ys) * y_unit**2
    means = {"x_mean": sum(xs) * x_unit / n, "y_mean": sum(ys) * y_unit / n}
    return means | {"x_var": x_var, "y_var": y_var, "xy_cov": centred(xs, ys) * x_unit * y_unit}


def _integers(values):
    ratios = [value.as_integer_ratio() for value in values.tolist()]
    scale = max(bottom for _, bottom in ratios)
    return [top * (scale // bottom) for top, bottom in ratios], Fraction(1, scale)


def digits(value, truth):
    error = abs(Fraction(float(value)) - Fraction(truth))
    return min(-np.log10(float(error / abs(Fraction(truth)))), 17) if error else 17


def by_block(x, y, summary):
    order = np.argsort(x, kind="stable")
    return [exact(x[rows], y[rows]) for rows in np.split(order, np.cumsum(summary.count)[:-1])]


@pytest.fixture(params=["argsort", "passes", "edges", "merged", "chunks", "dask", "weights", "gpu"])
def summarize(request, monkeypatch):
    """Three equal-count blocks, by each way of getting them."""
    if request.param != "argsort":
        monkeypatch.setattr(argsort, "SMALL", -1)

    def on_gpu(x, y):
        if x.dtype.kind == "M":
            pytest.skip("arrays on a GPU hold no times")
        return bb.summarize(*map(real_cupy().asarray, (x, y)), 3)

    def pieces(x, y):
        return zip(np.array_split(x, 7), np.array_split(y, 7), strict=True)

    def merged(x, y):
        edges = bb.summarize(x, y, 3).edges
        return sum(bb.summarize(*piece, edges=edges) for piece in pieces(x, y))

    ways = {
        "edges": lambda x, y: bb.summarize(x, y, edges=bb.summarize(x, y, 3).edges),
        "merged": merged,
        "gpu": on_gpu,
        "chunks": lambda x, y: bb.summarize_chunks(lambda: pieces(x, y), 3),
        "dask": lambda x, y: bb.summarize(da.from_array(x, 7000), da.from_array(y, 7000), 3),
        "weights": lambda x, y: bb.summarize(x, y, 3, weights=np.full(len(x), 0.3)),
    }
    return ways.get(request.param, lambda x, y: bb.summarize(x, y, 3))


def noise(seed, n=N):
    return np.random.default_rng(seed).normal(size=n)


PAIRS = {
    "ordinary": (5 + noise(0), 3 + noise(1)),
    "float32": ((5 + noise(0)).astype("f4"), (3 + noise(1)).astype("f4")),
    "offset": (1e12 + noise(0), 1e12 + noise(1)),
    "first-row-outlier": (np.append(1e15, 5 + noise(0)), np.append(1e15, 3 + noise(1))),
    "last-row-outlier": (np.append(5 + noise(0), 5), np.append(3 + noise(1), 1e15)),
    "level-shift": (5 + noise(0), noise(1) + 1e9 * (np.arange(N) > 100)),
    "few-values": (np.round(9 + noise(0)) / 10, np.round(9 + noise(1)) / 10),
    "large-integers": tuple(2**62 + (100 * noise(seed)).astype(int) for seed in (0, 1)),
}


@pytest.mark.parametrize("case", PAIRS)
def test_means_and_variances_have_twelve_digits(summarize, case):
    summary = summarize(*PAIRS[case])
    for block, truth in enumerate(by_block(*PAIRS[case], summary)):
        for name in ("x_mean", "y_mean", "x_var", "y_var"):
            value = getattr(summary, name)[block]
            assert digits(value, truth[name]) >= 12 if truth[name] else value == 0, name


@pytest.mark.parametrize("case", PAIRS)
def test_describe_has_twelve_digits(case):
    x, y = PAIRS[case]
    truth = exact(x, y)
    for moments in (
        bb.describe(x, y),
        bb.describe(x[:9], y[:9], y[:9]) + bb.describe(x[9:], y[9:], y[9:]),
    ):
        for j, name in enumerate("xy"):
            assert digits(moments.mean[j], truth[f"{name}_mean"]) >= 12
            assert digits(moments.var()[j], truth[f"{name}_var"]) >= 12


def test_a_long_run_of_few_values_builds_up_no_error():
    n = 3_000_000
    x, y = np.where(np.arange(n) % 10, 0.0, noise(0, n)), np.where(noise(1, n) > 0, 0.7, 0.1)
    summary = bb.summarize(x, y, 150)
    m, highs = int((x == 0).sum()), int((y[x == 0] == 0.7).sum())
    truth = Fraction(highs * (m - highs), m * (m - 1)) * (Fraction(0.7) - Fraction(0.1)) ** 2
    assert digits(summary.y_var[summary.count.argmax()], truth) >= 12


@pytest.mark.parametrize("step", [1, 37, 1000])
def test_nanosecond_slopes_have_ten_digits(summarize, step):
    ticks = 1_700_000_000_123_456_789 + step * np.random.default_rng(2).permutation(N)
    y = (ticks - ticks.min()) / step * 0.01 + noise(3)
    summary = summarize(ticks.view("M8[ns]"), y)
    truths = [*by_block(ticks, y, summary), exact(ticks, y)]
    for slope, truth in zip([*summary.slope, summary.fit.slope], truths, strict=True):
        assert digits(slope, truth["xy_cov"] / truth["x_var"] * 10**9) >= 10


def test_a_near_perfect_line_keeps_six_digits_of_its_scatter(summarize):
    x = np.random.default_rng(4).random(N)
    y = 2 + 3 * x + 3e-9 * noise(5)
    summary, whole = summarize(x, y), exact(x, y)

    def scatter(truth, line):
        slope = line["xy_cov"] / line["x_var"]
        return truth["y_var"] - 2 * slope * truth["xy_cov"] + slope**2 * truth["x_var"]

    for block, truth in enumerate(by_block(x, y, summary)):
        assert digits(summary.spread()[block], float(scatter(truth, truth)) ** 0.5) >= 6
        assert digits(summary.spread("global")[block], float(scatter(truth, whole)) ** 0.5) >= 6
    for fit in (summary.fit, bb.regress(x, y)):
        assert (
            digits(fit.residual_std, float(scatter(whole, whole) * (N - 1) / (N - 2)) ** 0.5) >= 6
        )


@pytest.mark.parametrize("n", [1448, N])
def test_constant_columns_have_no_variance_at_all(summarize, n):
    x, y = np.full(n, 1.81), np.full(n, 0.576)
    summary = summarize(x, y)
    assert (summary.x_var.tolist(), summary.y_var.tolist()) == ([0], [0])
    assert (summary.x_mean.tolist(), summary.y_mean.tolist()) == ([1.81], [0.576])
    assert np.isnan(summary.fit.rvalue)
    assert summarize(noise(0, n), y).y_var.tolist() == [0, 0, 0]
    assert bb.describe(x, y).var().tolist() == [0, 0]
    assert np.isnan(bb.describe(x, y).corr()).all()


def nist_rows(path):
    """The numbers after the last line that begins with "Data:"."""
    body = re.split(r"(?m)^Data:.*$", path.read_text())[-1]
    return np.loadtxt([line for line in body.splitlines() if re.match(r"\s*-?\.?\d", line)])


@pytest.mark.parametrize(
    "name",
    ["PiDigits", "Mavro", "Michelso", "Lew", "Lottery", *(f"NumAcc{i}" for i in (1, 2, 3, 4))],
)
def test_nist_univariate(public_data, name):
    y = nist_rows(public_data / "nist" / f"{name}.dat")
    truth, moments, summary = exact(y, y), bb.describe(y), bb.summarize(y, y, 1)
    for mean, variance in [(moments.mean, moments.var()), (summary.y_mean[0], summary.y_var[0])]:
        assert min(digits(mean, truth["y_mean"]), digits(variance, truth["y_var"])) >= 12


@pytest.mark.parametrize("name", ["SiRstv", "AtmWtAg", "SmLs01", "SmLs04", "SmLs07"])
def test_nist_anova(public_data, name):
    by, y = np.loadtxt(public_data / "nist" / f"{name}.dat", skiprows=60).T
    groups = [y[by == label] for label in np.unique(by)]
    within = sum(exact(g, g)["y_var"] * (len(g) - 1) for g in groups)
    between = exact(y, y)["y_var"] * (len(y) - 1) - within
    truth = between / (len(groups) - 1) / (within / (len(y) - len(groups)))
    assert digits(bb.anova(y, by, equal_var=True).statistic, truth) >= 12
    assert digits(bb.anova(groups, equal_var=True).statistic, truth) >= 12


def test_nist_norris(public_data):
    y, x = nist_rows(public_data / "nist" / "Norris.dat").T
    fit = bb.regress(x, y, errors="classical")
    certified = {
        "intercept": -0.262323073774029,
        "slope": 1.00211681802045,
        "intercept_stderr": 0.232818234301152,
        "stderr": 0.429796848199937e-03,
        "residual_std": 0.884796396144373,
        "rvalue": 0.999993745883712**0.5,
    }
    for name, value in certified.items():
        assert digits(getattr(fit, name), value) >= 12, name
