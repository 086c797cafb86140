import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from shapes import make

import blockband as bb

X, Y = make("uniform", 5000)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def shown(ax):
    """The figure as SVG, with its text as text."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue()


def test_the_line_and_band_are_the_summarys():
    ax, band = (
        bb.plot("a", "b", data={"a": X, "b": Y}, level=0.9),
        bb.summarize(X, Y).band("auto", level=0.9),
    )
    assert_array_equal(ax.lines[0].get_data(), [band.x, band.center])
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(heights) == {*band.lower, *band.upper}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    assert legend(ax) == ["block means", "90% spread band"]
    assert ax.lines[0].get_marker() == "None"


def test_a_given_axes_and_its_colours_with_no_global_state():
    ax, settings = Figure().subplots(), dict(matplotlib.rcParams)
    ax.set_prop_cycle(color=["red", "green"])
    ax.set_xlabel("mine")
    for kind in ("spread", "mean"):
        assert bb.plot(X, Y, 10, ax=ax, band=kind, lw=3) is ax
    assert [line.get_color() for line in ax.lines] == ["red", "green"]
    assert_allclose(ax.collections[1].get_facecolor()[0, :3], to_rgb("green"))
    assert (ax.get_xlabel(), ax.lines[0].get_marker(), ax.lines[0].get_lw()) == ("mine", "o", 3)
    assert {"95% spread band", "95% confidence band of the mean"} <= set(legend(ax))
    assert (plt.get_fignums(), dict(matplotlib.rcParams)) == ([], settings)


def test_nested_bands_go_widest_first():
    ax = bb.plot(X, Y, band="quantile", level=[0.5, 0.95], fit=True)
    assert legend(ax)[:3] == ["block medians", "95% quantile band", "50% quantile band"]
    assert_allclose(ax.lines[1].get_ydata(), bb.regress(X, Y).predict(ax.lines[1].get_xdata()))
    assert bb.plot(X, Y, band=["mean", "spread"], legend=False).get_title().startswith("95% spread")


def test_dots_show_each_blocks_extent():
    summary = bb.summarize(X, Y + 9, 5)
    ax = summary.plot(style="dots", logx=True, logy=True)
    assert_array_equal(
        np.array(ax.collections[1].get_segments())[:, :, 0].T, [summary.x_min, summary.x_max]
    )
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


def test_a_lone_block_still_shows_its_band():
    band = bb.summarize(X, Y, 1).band("auto")
    (bar,) = bb.plot(X, Y, 1).collections[1].get_segments()
    assert_array_equal(bar[:, 1], [*band.lower, *band.upper])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+09:00"])
def test_dates_are_shown_in_their_zone(zone):
    times = pd.Series(pd.date_range("2024-05-01 10:00", periods=180, freq="min", tz=zone), name="t")
    assert ">11:00<" in shown(bb.plot(times, Y[:180]))


def test_durations_get_a_unit():
    ax = bb.plot((X * 36_000).astype("m8[s]"), Y, style="dots")
    assert ax.get_xlabel() == "x (hours)"
    assert 9 < ax.lines[0].get_xdata().max() < 10


def test_panels_of_durations_share_their_unit():
    hours = np.arange(200).astype("m8[h]")
    axes = bb.plot(hours, Y[:200], by=np.arange(200) < 40, facet=True)
    assert [ax.get_xlabel() for ax in axes] == ["x (days)"] * 2
    with pytest.raises(TypeError, match="unknown option 'bins'"):
        bb.plot(X, Y, bins=10)


def test_labels_stay_text():
    labels = np.array([r"$\bad{ or $6", "_low", "<b>"])[np.arange(len(X)) % 3]
    groups = bb.summarize_groups(pd.Series(X, name="$a_$"), Y, labels)
    svg = shown(groups.plot())
    assert all(text in svg for text in (r"$\bad{ or $6", "_low", "&lt;b&gt;", "$a_$", "95% spread"))
    assert "<b>" not in groups._repr_html_()
    assert "&lt;i&gt; by x" in bb.summarize(X, pd.Series(Y, name="<i>"))._repr_html_()


def test_small_multiples():
    data = {"x": X, "a": Y, "b": -Y, "g": X > 0.5}
    axes = bb.plot("x", ["a", "b"], data=data, by="g")
    assert [(ax.get_ylabel(), len(ax.lines)) for ax in axes] == [("a", 2), ("b", 2)]
    assert [ax.get_xlabel() for ax in bb.plot(["a", "b"], "x", data=data)] == ["a", "b"]
    assert [ax.get_title() for ax in bb.plot(X, Y, by=X > 0.5, facet=True)] == ["False", "True"]
    with pytest.raises(ValueError, match="each of 2 panels"):
        bb.plot("x", ["a", "b"], data=data, ax=axes[0])


def test_comparison():
    first, second = (bb.summarize(X, y, edges=[0, 0.5, 1]) for y in (Y, 2 * Y))
    ax = first.compare(second).plot()
    assert_allclose(ax.lines[1].get_ydata(), -first.y_mean)
    assert "95% simultaneous confidence band" in legend(ax)


def test_too_many_groups_are_refused_before_a_figure_is_made():
    with pytest.raises(ValueError, match="limit is 40"):
        bb.plot(X, Y, by=np.arange(len(X)) % 41)
    assert not plt.get_fignums()


def test_durations_keep_their_unit_under_a_new_label():
    ax = bb.plot((X * 36_000).astype("m8[s]"), Y)
    ax.set_xlabel("wait")
    bb.plot((X * 36_000).astype("m8[s]"), Y, ax=ax)
    assert_array_equal(ax.lines[0].get_xdata(), ax.lines[1].get_xdata())
    for label, longest in [("", 600), ("wait", 36_000), ("wait (hours)", 10)]:
        ax.clear()
        ax.set_xlabel(label)
        bb.plot((X * (36_000 if label else 600)).astype("m8[s]"), Y, ax=ax)
        unit = 1 if label else 60
        assert 0.9 * longest < ax.lines[0].get_xdata().max() * unit < longest


def test_panels_of_one_y_share_its_scale():
    data = {"x": X, "a": Y, "b": 100 * Y}

    def scales(x, y, **look):
        return {ax.get_ylim() for ax in bb.plot(x, y, data=data, **look)}

    assert (len(scales(["x", "a"], "b")), len(scales("x", ["a", "b"]))) == (1, 2)
    assert len(scales(["x", "a"], "b", sharey=False)) == 2
    assert scales("x", ["a", "b"], ylim=(-1, 2)) == {(-1, 2)}


def test_whole_numbers_get_whole_ticks():
    assert all(tick % 1 == 0 for tick in bb.plot((X * 3).astype(int), Y).get_xticks())


def test_a_skewed_comparison_keeps_its_mean_band():
    events = 9.0 * (np.arange(len(X)) % 999 == 0)
    first, second = (bb.summarize(X, y, edges=[0, 0.5, 1]) for y in (events, Y / 1000))
    assert legend(first.compare(second).plot())[1:] == ["95% confidence band of the mean"]
