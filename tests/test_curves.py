"""Curves: their fits, bands, tests, jumps, pictures and storage."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from curve_designs import DESIGNS, rates
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.interpolate import make_lsq_spline

import blockband as bb
from blockband.cli import main
from blockband.core import products
from blockband.reference import curves as reference
from blockband.stats.distributions import t_limit

rng = np.random.default_rng(0)
N = 1200
X, W, WEIGHTS = rng.random(N), rng.normal(size=N), rng.lognormal(0, 0.5, N)
FIRM, YEAR, SIDE = np.arange(N) % 150, rng.integers(0, 8, N), rng.choice(["a", "b"], N)
Y = np.sin(5 * X) + W + FIRM / 100 + rng.normal(size=N) * (0.5 + X)
ROWS = pd.DataFrame({"x": X, "y": Y, "w": W, "p": WEIGHTS, "firm": FIRM, "side": SIDE})
AT = np.linspace(X.min(), X.max(), 23)


@pytest.mark.parametrize(("degree", "smooth"), [(d, s) for d in range(4) for s in range(d + 1)])
@pytest.mark.parametrize("skewed", [False, True])
def test_fits_equal_the_reference(degree, smooth, skewed):
    x, at = (np.exp(4 * X**3), np.exp(4 * AT**3)) if skewed else (X, AT)
    options = {"weights": WEIGHTS, "controls": W, "absorb": [FIRM, YEAR], "cuts": [np.median(x)]}
    curve = bb.curve(x, Y, 4, degree, smooth, **options)
    expected = reference.curve(x, Y, curve.edges[1:-1].tolist(), degree, smooth, **options)
    for derivative in range(degree + 1):
        values = expected.predict(at, derivative)
        assert_allclose(curve.predict(at, derivative), values, atol=1e-7 * np.abs(values).max())


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_fits_equal_scipys(degree, both_paths):
    curve, order = bb.curve(X, Y, 7, degree, weights=WEIGHTS), X.argsort()
    knots = np.pad(curve.edges, degree, "edge")
    expected = make_lsq_spline(X[order], Y[order], knots, degree, np.sqrt(WEIGHTS[order]))
    assert_allclose(curve.predict(AT), expected(AT), atol=1e-9)
    assert_array_equal(curve.count, bb.summarize(X, Y, 7).count)
    assert_allclose(curve.y_mean, bb.summarize(X, Y, 7, weights=WEIGHTS).y_mean)


def test_degree_0_is_the_regression_on_block_indicators():
    curve = bb.curve(X, Y, 5, 0, controls=W)
    block = curve.edges[1:-1].searchsorted(X, "right")
    expected = np.linalg.lstsq(np.c_[np.eye(5)[block], W - W.mean()], Y)[0][:5]
    assert_allclose(curve.y_mean, expected)
    assert_allclose(curve.predict(curve.x_mean), expected)


@pytest.mark.parametrize("options", [{}, {"weights": WEIGHTS}, {"clusters": [FIRM]}], ids=list)
def test_bands_are_those_of_one_degree_more(options):
    curve = bb.curve(X, Y, 3, 1, **options)
    expected = reference.curve(X, Y, curve.edges[1:-1].tolist(), 2, **options)
    for derivative in (0, 1):
        center, error, df = curve._corrected.at(AT, derivative)
        assert_allclose(center, expected.predict(AT, derivative), atol=1e-9)
        assert_allclose(error, expected.stderr(AT, derivative), rtol=1e-7)
        band = curve.band(AT, level=0.9, derivative=derivative)
        assert_allclose(band.upper, center + t_limit(0.05, df) * error)
        assert df.min() > 20


def test_the_simultaneous_limit_is_just_above_a_simulated_one():
    corrected = bb.curve(X, Y, 6, errors="classical")._corrected
    basis = corrected.spline.space.spline()(grid := corrected.spline.space.grid())
    center, error, _ = corrected.at(grid, 0)
    draws = np.random.default_rng(1).multivariate_normal(
        np.zeros(basis.shape[1]), corrected.noise.covariance, 20_000
    )
    simulated = np.quantile(np.abs(draws @ basis.T / error).max(axis=1), 0.95)
    band = bb.curve(X, Y, 6, errors="classical").band(kind="simultaneous")
    assert_allclose((band.upper - center) / error, simulated + 0.03, atol=0.04)


@pytest.mark.parametrize("design", [DESIGNS[1], DESIGNS[4]], ids=str)
def test_levels_hold(design):
    """`benchmarks/curve_calibration.py` has more designs, and runs enough for tighter limits."""
    found = rates(design, 60)
    assert min(found[name] for name in ("mean band", "simultaneous", "jump")) > 0.88
    assert max(found["monotone"], found["convex"]) < 0.11
    assert found["monotone's power"] > 0.6


def test_more_detail_gets_more_blocks():
    x = np.random.default_rng(0).random(20_000)
    noise = np.random.default_rng(1).normal(size=len(x))
    counts = [len(bb.curve(x, 5 * np.sin(waves * x) + noise)) for waves in (1, 30, 300)]
    assert counts[0] <= 8 < counts[1] < 64 < counts[2]
    assert len(bb.curve(x, x * x)) < 8


def test_jumps_and_kinks():
    y = X + 2 * (X >= 0.4) + 30 * np.maximum(X - 0.7, 0) + W / 10
    curve = bb.curve(X, y, 3, 1, cuts=[0.4, 0.7])
    assert_array_equal(curve.cuts, [0.4, 0.7])
    for at, derivative, truth in (0.4, 0, 2), (0.7, 0, 0), (0.7, 1, 30):
        low, high = curve.jump(at, derivative).confidence_interval(0.999)
        assert low < truth < high < low + 0.3 + 4 * derivative
    assert curve.test_monotone().pvalue > 0.5
    with pytest.raises(ValueError, match=r"0.5 is not a cut .* 0.4, 0.7"):
        curve.jump(0.5)
    assert bb.curve(X.astype("f4"), y, cuts=0.4).jump(0.4).estimate == approx(2, abs=0.2)


def test_what_the_rows_do_not_fix_is_nan():
    assert np.isnan(bb.curve(X, Y).predict([-0.1, 1.1, np.nan])).all()
    few = bb.curve(YEAR % 3, Y, degree=3)
    assert_allclose(few.predict([0, 1, 2]), [Y[k == YEAR % 3].mean() for k in range(3)])
    assert np.isnan([few.predict(0.5), few.predict(1, 1), few.band(0.5).lower[0]]).all()
    assert np.isfinite(few.band([0, 1, 2], "simultaneous").lower).all()
    alone = bb.curve(X, Y, clusters=0 * FIRM)
    assert np.isnan([alone.band(0.5).lower[0], alone.test_monotone().pvalue]).all()
    assert "NaN: too few clusters" in repr(alone)


def test_no_confidence_comes_of_having_no_residuals():
    line = bb.curve(X, 2 * X + 5)
    assert min(line.test_convex().pvalue, line.test_convex(concave=True).pvalue) > 0.5
    for options in {}, {"clusters": FIRM}:
        band = bb.curve(np.append(X[1:], 1e4), W, **options).band(1e4)
        assert band.upper - band.lower > 4
    band = bb.curve(X, (X > 0.9) & (W > 0)).band(0.3)
    assert band.lower < 0 and band.upper > 0.005


def test_times_and_huge_integers():
    steps = (X * 1e6).astype(int)
    plain = bb.curve(steps * 1.0, Y, 4, cuts=500_000)
    huge = bb.curve(2**60 + steps, Y, 4, cuts=2**60 + 500_000)
    assert_allclose(huge.predict(2**60 + steps[:9]), plain.predict(steps[:9]))
    times = pd.Series(pd.to_datetime(steps, unit="s", utc=True)).dt.tz_convert("Asia/Tokyo")
    cut = "1970-01-07T03:53:20+09:00"
    timed = bb.curve(times, Y, 4, cuts=[cut], errors="robust")
    assert_allclose(timed.predict(times[:9], 1), plain.predict(steps[:9], 1))
    assert timed.jump(cut).stderr == approx(plain.jump(500_000).stderr)
    assert timed.jump(timed.cuts[0]).estimate == timed.jump(cut).estimate
    assert timed.plot().get_xlabel() == "x (Asia/Tokyo)"
    assert "serial dependence" in repr(bb.curve(times, Y))


def test_groups_stand_at_common_values():
    w = W + 3 * (SIDE == "a")
    curves = bb.curve(X, X + 2 * w, by=SIDE, controls=w)
    assert_allclose([own.predict(0.5) for own in curves.values()], 0.5 + 2 * w.mean())
    plain = bb.curve(X, Y, 3, by=SIDE, cuts=0.5)["b"]
    alone = bb.curve(X[SIDE == "b"], Y[SIDE == "b"], 3, cuts=0.5)
    assert_allclose(plain.band().upper, alone.band().upper)
    assert "at its own mean of effect" in bb.curve(X, Y, by=FIRM < 70, absorb=FIRM)[True].notes


def test_every_engine(held_or_streamed, tmp_path):
    import dask.dataframe as dd

    options = {"weights": "p", "controls": "w", "absorb": "firm", "clusters": "firm", "cuts": 0.5}
    expected = bb.curve("x", "y", data=ROWS, **options)
    ROWS.to_parquet(tmp_path / "rows.parquet")
    for found in (
        bb.curve_chunks(
            lambda: (ROWS[i : i + 500] for i in (0, 500, 1000)), x="x", y="y", **options
        ),
        bb.curve_file(tmp_path / "rows.parquet", "x", "y", **options),
        bb.curve("x", "y", data=dd.from_pandas(ROWS, 3), **options),
    ):
        assert_allclose(found.band().upper, expected.band().upper)


def test_threads_change_no_bit():
    x, y = np.random.default_rng(0).lognormal(size=(2, 200_000))
    assert bb.curve(x, y, threads=1) == bb.curve(x, y, threads=3)


def test_storage():
    curve = bb.curve(X, Y, cuts=0.5, clusters=FIRM)
    for result in curve, curve.test_convex(), bb.curve(X, Y, by=[SIDE, YEAR < 4]):
        result.save(file := io.BytesIO())
        file.seek(0)
        assert bb.load(file) == pickle.loads(pickle.dumps(result)) == result
    assert pickle.loads(pickle.dumps(curve)).band() == curve.band()
    assert curve != bb.curve(X, Y, cuts=0.5)


def test_the_picture():
    curve = bb.curve(X, Y, cuts=0.5)
    ax = curve.plot()
    line, dots = ax.lines
    assert np.isnan(line.get_ydata()).sum() == 1
    assert_allclose(dots.get_ydata(), bb.summarize(X, Y, 40, cuts=0.5).y_mean)
    assert "95% simultaneous confidence band" in ax.get_legend_handles_labels()[1]
    flaring = bb.curve(np.exp(3 * W), X)
    assert flaring.plot().get_ylim()[1] < flaring.band(kind="simultaneous").upper.max()
    assert len(curve.plot(band=None, derivative=1).lines) == 1
    assert bb.curve(X, Y, by=SIDE).plot().get_legend_handles_labels()[1] == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"degree": 4}, "degree must be a whole number from 0 to 3"),
        ({"degree": 1, "smooth": 2}, "smooth must be a whole number from 0 to 1"),
        ({"blocks": 501}, "at most 500 blocks"),
        ({"controls": X}, "cannot be told from the controls"),
        ({"cuts": [0.5, 0.5 + 1e-12]}, "no rows between"),
        ({"cuts": [0.5], "edges": [0, 0.4, 1]}, "crosses the cut at 0.5"),
        ({"edges": [2, 3]}, "at least two rows"),
        ({"by": np.arange(N) < 3}, "for True: too few rows"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ValueError, match=words):
        bb.curve(X, Y, **options)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)
    start = "rows.csv -x x -y y --absorb firm --controls w"

    def printed(words):
        assert main(words.split()) == 0
        return capsys.readouterr().out

    expected = bb.curve(X, Y, degree=1, absorb=FIRM, controls=W, cuts=0.5)
    text = printed(f"{start} --curve --degree 1 --cuts 0.5 --stats -o c.bb -o c.png")
    assert "is concave" in text and f"{expected.jump(0.5).estimate:.6g}" in text
    table = pd.read_csv(io.StringIO(printed("c.bb --curve --derivative 1 --band mean")))
    assert_allclose(table.upper, expected.band(derivative=1).upper)
    assert printed(f"{start} --curve --by side --facet -o g.svg -o g.json") == ""
    table = pd.read_csv(io.StringIO(printed(f"{start} --regress --clusters firm --clusters side")))
    fit = bb.regress(X, Y, absorb=FIRM, controls=W, clusters=[FIRM, SIDE])
    assert_allclose(table.stderr, [fit.stderr, *fit.coefficients["stderr"]])
    for wrong in "--degree 1", "--curve --quantiles 0.5", "--regress --by side", "--curve -y w":
        assert main(f"{start} {wrong}".split()) == 1


def test_a_cut_beyond_the_rows_is_refused():
    x, y = np.random.default_rng(0).random((2, 500))
    with pytest.raises(ValueError, match="no cut has rows on both sides; x runs from"):
        bb.curve(x, y, cuts=50)


@pytest.mark.parametrize(("rows", "width"), [(0, 3), (5, 0), (40_001, 4), (700, 66), (30, 300)])
def test_products_in_slabs_equal_whole_ones(rows, width):
    rng = np.random.default_rng(0)
    tall, square = rng.normal(size=(rows, width)), rng.normal(size=(width, width))
    assert_allclose(products.product(tall, square), tall @ square, atol=1e-11)
    assert_allclose(products.gram(tall), tall.T @ tall, atol=1e-8)
