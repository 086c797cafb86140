"""`density=True` puts every row where the axes say that it lies."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import blockband as bb
from blockband.api.sources import source_for
from blockband.cli import main
from blockband.inputs.selection import Selection
from blockband.passes.density import CountPixels, Scale

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, 4000))
Y = np.sin(X) + NOISE / 3
SIDE = np.where(RNG.random(4000) < 0.3, "a", "b")


def image(ax):
    (found,) = ax.images
    return np.asarray(found.get_array())[..., 3]


def name(ax):
    return ax.images[0].get_label()


def drawn(*columns, **options):
    return bb.plot(*columns, ax=Figure().subplots(), density=True, **options)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_counts_are_numpys(log, weighted):
    rng = np.random.default_rng(1)
    x, y = rng.normal(1, size=(2, 200_000))
    group, weights = rng.integers(0, 3, len(x)), rng.integers(0, 3, len(x)) / 4
    x[:9], y[9:20], x[20], y[20] = np.nan, np.nan, 10.0 if log else 1.0, 2.0
    selection = Selection(("x", x), [("y", y)], weights if weighted else None, [("g", group)])
    layers = np.array([1, -1, 0, -1], np.int32)
    job = CountPixels(Scale(-1.0, 1.0, 31, log), Scale(0.0, 2.0, 7), 0, layers, weighted)
    counts = source_for(selection, None, 2).fold(job)
    across = np.log10(x.clip(1e-9)) if log else x
    for own, code in zip(counts, (2, 0), strict=True):
        mass = (group == code) * (weights if weighted else 1.0) * np.isfinite(x + y)
        expected = np.histogram2d(y, across, (7, 31), [(0, 2), (-1, 1)], weights=mass)[0]
        assert_array_equal(own, [*expected.ravel(), mass.sum() - expected.sum()])


START = pd.Timestamp("2024-03-01", tz="Asia/Tokyo")
AXES = {
    "linear": (lambda u: u, {}),
    "logs": (lambda u: 10 ** (3 * u), {"logx": True, "logy": True}),
    "limits": (lambda u: u, {"xlim": (1.2, 0.2), "ylim": (0, 12)}),
    "dates": (lambda u: pd.Series(START + pd.to_timedelta(u, "D")), {}),
    "durations": (lambda u: (u * 1e8).astype("m8[ms]"), {}),
}


@pytest.mark.parametrize("kind", AXES)
def test_the_rendered_rows_lie_under_their_line(kind):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    u, (as_x, look) = np.random.default_rng(2).random(20_000), AXES[kind]
    ax = drawn(as_x(u), 1 + 9 * u * u, 20, band=None, legend=False, **look)
    ax.set_axis_off()
    ax.lines[0].set_visible(False)
    FigureCanvasAgg(ax.figure).draw()
    ink = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, 0] < 250
    columns, rows = ax.transData.transform(ax.lines[0].get_xydata()).astype(int).T
    assert all(ink[r - 2 : r + 3, c - 2 : c + 3].any() for c, r in zip(columns, rows, strict=True))
    assert ink.mean() < 0.03


def test_every_engine_gives_the_same_picture(hold_nothing):
    frame = pl.DataFrame({"x": X, "y": Y})
    expected = drawn(X, Y)
    assert name(expected) == "4,000 rows"
    lazy = drawn("x", "y", data=frame.lazy())
    for ax in (lazy, drawn(da.from_array(X, 900), da.from_array(Y, 900))):
        assert_array_equal(image(ax), image(expected))


def test_far_rows_are_counted_but_do_not_stretch_the_view():
    x, y = X.copy(), Y.copy()
    x[:2], y[2:5] = 1e9, -1e7
    ax = drawn(x, y)
    assert np.abs([*ax.get_xlim(), *ax.get_ylim()]).max() < 5
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    inside = np.sum((left <= x) & (x <= right) & (bottom <= y) & (y <= top))
    assert 3990 < inside <= 3995
    assert name(ax) == f"{inside:,} rows ({4000 - inside} more out of view)"


def test_rounded_values_leave_no_false_stripes():
    x, y = np.mgrid[:301, :211].reshape(2, -1) / 10
    inner = image(drawn(x, y))[5:-5, 8:-8]
    assert inner.min() == inner.max() > 0


def test_counts_and_weights():
    counts = np.arange(4000) % 3
    repeated = drawn(X.repeat(counts), Y.repeat(counts))
    assert_array_equal(image(drawn(X, Y, counts=counts)), image(repeated))
    assert name(drawn(X, Y, weights=counts)) == "rows, by weight"


def test_each_panel_has_its_own_rows():
    sizes = [f"{np.sum(side == SIDE):,} rows" for side in "ab"]
    for sharey in (True, False):
        axes = bb.plot(X, Y + 9 * (SIDE == "a"), by=SIDE, facet=True, sharey=sharey, density=True)
        assert list(map(name, axes)) == sizes
    lacking = np.where(SIDE == "a", np.nan, Y)
    for x, y in ((X, [Y, lacking]), ([Y, lacking], X)):
        assert list(map(name, bb.plot(x, y, by=X > 0, density=True))) == ["4,000 rows", sizes[1]]


def test_categories_get_a_strip_each():
    ax = drawn(SIDE, X + 20 * (SIDE == "b"))
    heights = np.linspace(*ax.images[0].get_extent()[2:], len(image(ax)))
    means = [np.average(heights, weights=image(ax)[:, column]) for column in (5, 15)]
    assert_allclose(means, [0, 20], atol=0.5)


def test_what_cannot_be_shown_is_refused():
    with pytest.raises(ValueError, match="controls move the means"):
        drawn(X, Y, controls=[NOISE])
    with pytest.raises(ValueError, match=r"keeps no rows to draw; use bb\.plot"):
        bb.summarize(X, Y).plot(density=True)


@pytest.mark.usefixtures("held_or_streamed")
def test_in_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": X, "y": Y, "side": SIDE}).to_csv("rows.csv")
    rows = ["rows.csv", "-x", "x", "-y", "y", "--density"]
    for more, count in (("--curve", 4000), ("--by side --only a", np.sum(SIDE == "a"))):
        assert main([*rows, *more.split(), "-o", "rows.svg"]) == 0
        svg = (tmp_path / "rows.svg").read_text("utf-8")
        assert "<image" in svg and f"{count:,} rows" in svg
    assert main(rows) == 1
    assert "--density needs a picture" in capsys.readouterr().err
