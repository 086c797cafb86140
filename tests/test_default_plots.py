"""The band that plots draw by default suits y, and nothing is drawn where x has no rows."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import blockband as bb
from blockband.cli import main
from blockband.passes import residual_quantiles
from blockband.passes.outskirts import outer_quantiles
from blockband.passes.quantiles import quantiles_in
from blockband.rules import argsort
from blockband.sources.source import sample_rows


def legend(ax):
    own = ax.get_legend()
    return " ".join(text.get_text() for text in [own.get_title(), *own.get_texts()])


def drawn_band(ax):
    """The lower and upper bound at each block."""
    corners = np.concatenate([path.vertices for path in ax.collections[0].get_paths()])
    heights = pd.Series(corners[:, 1]).groupby(corners[:, 0])
    return heights.min().to_numpy(), heights.max().to_numpy()


def beyond(x, y):
    """The shares of rows below and above their block's band, which lies within y's range."""
    lower, upper = drawn_band(bb.plot(x, y))
    assert y.min() <= lower.min() and upper.max() <= y.max()
    block = np.searchsorted(bb.summarize(x, y).x_max, x)
    return np.mean(y < lower[block]), np.mean(y > upper[block])


def test_prices_and_counts_stay_in_range(public_data):
    rows = pd.read_csv(public_data / "tables/diamonds.csv")
    assert_allclose(beyond(rows.depth, rows.price), 0.025, atol=0.005)
    rng = np.random.default_rng(0)
    x = rng.random(20_000)
    assert max(beyond(x, rng.poisson(0.5 + x))) < 0.04


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize("weighted", [False, True])
def test_skewed_scatter_gets_the_quantiles_of_its_residuals(weighted):
    rng = np.random.default_rng(1)
    x = rng.random(4000)
    y, w = 30 * x + rng.exponential(size=4000), 0 * x + 3 if weighted else None
    ax = bb.plot(x, y, 4, weights=w)
    expected, blocks = [], np.argsort(x).reshape(4, -1)
    slopes = np.gradient(y[blocks].mean(axis=1)) / np.gradient(x[blocks].mean(axis=1))
    for rows, slope in zip(blocks, slopes, strict=True):
        level = y[rows] - slope * (x[rows] - x[rows].mean())
        expected.append(np.quantile(level, [0.025, 0.975], method="weibull"))
    assert_allclose(np.transpose(drawn_band(ax)), expected, rtol=5e-3 if weighted else 1e-9)
    assert "95% band of residual quantiles" in legend(ax)


SCATTERS = {
    "flat": lambda rng, x: rng.lognormal(0, 1.5, len(x)),
    "in proportion": lambda rng, x: np.exp(8 * x) * rng.lognormal(0, 1.5, len(x)),
    "steep": lambda rng, x: 1000 * x + rng.exponential(size=len(x)),
    "zigzag": lambda rng, x: 1000 * np.abs(x % 0.1 - 0.05) + rng.exponential(size=len(x)),
    "tied": lambda rng, x: np.round(rng.lognormal(3 + x, 1)),
}


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("scatter", SCATTERS)
def test_each_edge_leaves_out_its_share_of_new_rows(scatter, side):
    rng, edges = np.random.default_rng(8), np.linspace(0, 1, 21)
    x = rng.random(30_000)
    ax = bb.plot(x, side * SCATTERS[scatter](rng, x), edges=edges)
    new = side * SCATTERS[scatter](rng, ax.lines[0].get_xdata().repeat(5000)).reshape(20, -1).T
    lower, upper = drawn_band(ax)
    for strictly, or_equal in ((new < lower, new <= lower), (new > upper, new >= upper)):
        assert strictly.mean() < 0.031 and or_equal.mean() > 0.019


def test_a_far_x_leaves_the_band_about_the_line():
    rng = np.random.default_rng(10)
    x = np.append(rng.random(999), 1e4)
    ax = bb.plot(x, x + rng.exponential(size=1000), 2, style="dots")
    (_, lower), (_, upper) = ax.collections[0].get_segments()[-1]
    assert lower < ax.lines[0].get_ydata()[-1] < upper < lower + 5


def test_each_block_has_the_ranks_of_its_own_size():
    x = np.repeat([0, 1, 2, 3], [20, 30, 199, 25])
    y = np.random.default_rng(9).lognormal(size=len(x))
    ax = bb.plot(x, y, "unique")
    expected = [np.quantile(y[x == at], [0.025, 0.975], method="weibull") for at in range(4)]
    assert_allclose(np.transpose(drawn_band(ax)), expected)
    assert "(their range, in blocks under 39 rows)" in legend(ax)


@pytest.mark.parametrize("value", [0, 1, 7])
def test_a_constant_has_a_band_of_no_width(value):
    assert_array_equal(drawn_band(bb.plot(np.arange(500), np.full(500, value))), value)


@pytest.mark.parametrize("x_type", ["f8", "i8", "M8[s]"])
@pytest.mark.parametrize("shape", ["skewed", "tied", "mostly 0", "groups", "a misleading sample"])
def test_one_pass_over_the_tails_equals_the_general_search(monkeypatch, x_type, shape):
    monkeypatch.setattr(argsort, "SMALL", -1)
    rng, n = np.random.default_rng(6), 80_000
    x = rng.integers(0, 9 if shape in ("tied", "mostly 0") else 10**9, n).astype(x_type)
    y = {"tied": rng.poisson(0.7, n), "mostly 0": rng.exponential(size=n) * (rng.random(n) < 0.01)}
    y = np.where(rng.random(n) < 0.01, np.nan, y.get(shape, rng.lognormal(size=n)))
    by = np.digitize(rng.random(n), [0.001, 0.3]) if shape == "groups" else None
    if misled := shape == "a misleading sample":
        y[sample_rows(n, 2 * math.isqrt(n * 20))] *= 9
    answers = []

    def both(source, views, sizes, levels):
        searched = [quantiles_in(source, view, levels) for view in views]
        answers.append((outer_quantiles(source, views, sizes, levels), searched))

    monkeypatch.setattr(residual_quantiles, "outer_quantiles", both)
    bb.plot(x, y, 20, by=by, level=[0.9, 0.99])
    ((found, expected),) = answers
    assert (found is None) == misled
    assert_array_equal(expected if misled else found, expected)


def test_residual_quantiles_leave_the_slots_to_later_passes():
    x, y = np.random.default_rng(7).exponential(size=(2, 2000))
    ax = bb.plot(x, y, 5, band=["auto", "quantile"], level=[0.95, 0.5])
    heights = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert set(heights) == set(bb.summarize(x, y, 5, quantiles=[0.25, 0.75]).quantiles.ravel())


def test_the_legend_claims_only_what_holds():
    rng = np.random.default_rng(2)
    x, w, e = rng.normal(size=(3, 3000))
    skewed = np.exp(e)
    assert "95% spread band" in legend(bb.plot(x, x + e))
    assert "mean ± 1.96 sd" in legend(bb.summarize(x, skewed).plot())
    assert "mean ± 1.96 sd" in legend(bb.plot(x, skewed, controls=[w]))
    assert "range of the rows" in legend(bb.plot(x, skewed, 100))
    assert "residual quantiles" in legend(bb.plot(x, np.where(w > 0, e, skewed), 20, by=w > 0))
    panels = bb.plot(x, {"normal": e, "skewed": skewed, "either": e > 0}, 20)
    for words in ("normal: 95% spread", "skewed: 95% band of residual", "either: 95% confidence"):
        assert words in legend(panels[0])
    assert bb.summarize(x, skewed).band().lower.min() == skewed.min()


def test_two_values_get_the_mean_band():
    x, chance = np.random.default_rng(3).random((2, 2000))
    band = bb.summarize(x, chance < x).band("mean")
    assert_allclose(drawn_band(bb.plot(x, chance < x)), [band.lower, band.upper])


def test_a_small_normal_sample_holds_new_rows():
    from scipy.stats import norm

    rng = np.random.default_rng(4)
    bands = [bb.summarize(*rng.normal(size=(2, 100))).band("auto") for _ in range(300)]
    assert 0.93 <= np.mean([norm.cdf(band.upper) - norm.cdf(band.lower) for band in bands]) <= 0.97


def test_the_command_draws_it_and_its_saved_result_still_merges(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = np.random.default_rng(5).exponential(size=(2, 2000))
    pd.DataFrame({"x": x, "y": y}).to_csv("rows.csv")
    assert (
        main(
            [
                "rows.csv",
                "-x",
                "x",
                "-y",
                "y",
                "--edges",
                "0,1,20",
                "-o",
                "a.svg",
                "-o",
                "a.bb",
                "-o",
                "a.csv",
            ]
        )
        == 0
    )
    assert "band of residual quantiles" in (tmp_path / "a.svg").read_text("utf-8")
    assert list(pd.read_csv("a.csv"))[-2:] == ["spread", "block"]
    assert (bb.load("a.bb") + bb.load("a.bb")).count.sum() == 4000


@pytest.mark.parametrize(("first", "blocks"), [(1982, None), (2005, None), (2005, 40)])
def test_the_line_and_band_break_at_missing_years(public_data, first, blocks):
    rows = pd.read_csv(public_data / "tables/seaice.csv", parse_dates=["Date"])
    ax = bb.plot("Date", "Extent", blocks, data=rows[~rows.Date.dt.year.between(first, first + 2)])
    middle = ax.convert_xunits(np.datetime64(f"{first + 1}-07-01"))
    x, y = ax.lines[0].get_xydata().T
    assert not (np.isfinite(y[:-1] + y[1:]) & (x[:-1] < middle) & (middle < x[1:])).any()
    for path in ax.collections[0].get_paths():
        assert not path.vertices[:, 0].min() < middle < path.vertices[:, 0].max()
    assert 1 <= np.isnan(y).sum() <= 2


@pytest.mark.parametrize("before", range(100, 116, 3))
def test_no_point_is_drawn_inside_a_gap(before):
    days = np.append(np.arange(before), np.arange(250, 365))
    x, y = bb.plot(days, (days > 200) + np.sin(days)).lines[0].get_xydata().T
    assert np.isnan(y).sum() == 1
    assert np.isnan(y[(before + 15 < x) & (x < 235)]).all()


def test_a_thin_stretch_is_no_gap(public_data):
    rows = pd.read_csv(public_data / "tables/diamonds.csv")
    assert np.isfinite(bb.plot("carat", "price", data=rows).lines[0].get_ydata()).all()


@pytest.mark.parametrize("n", [100, 20_000])
def test_smooth_tails_never_break(n):
    rng = np.random.default_rng(n)
    tails = rng.pareto(0.7, n), rng.standard_cauchy(n), rng.lognormal(0, 3, n), rng.zipf(2, n)
    for x in (*tails, rng.normal(size=n), rng.poisson(2, n)):
        assert np.isfinite(bb.plot(x, rng.normal(size=n)).lines[0].get_ydata()).all()
