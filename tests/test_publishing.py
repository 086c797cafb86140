"""A picture is fit to print: it fits a column, hides nothing, and says what it shows."""

import io
import pickle
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose, assert_array_equal

import blockband as bb
from blockband.api.call import Call
from blockband.cli import main
from blockband.cli.arguments import parse
from blockband.results.pictures import _rounded

X, NOISE, W = np.random.default_rng(0).normal(size=(3, 3000))
Y = np.sin(2 * X) + NOISE / 2
GROUP = np.arange(3000) % 3
COLUMN = 3.3, 2.6  # inches


def words(ax):
    legend = ax.get_legend()
    return " ".join(
        " ".join(t.get_text() for t in [legend.get_title(), *legend.get_texts()]).split()
    )


def is_on_page(artist):
    return artist.figure.bbox.padded(1).count_contains(artist.get_window_extent().corners()) == 4


CROWDED = {
    "bands and a fit": {"band": ["spread", "simultaneous"], "fit": True, "controls": [W]},
    "dots": {"style": "dots", "band": "simultaneous", "blocks": 20},
    "density": {"density": True},
    "many groups": {"by": np.char.add("a long group name ", (np.arange(3000) % 9).astype(str))},
    "a free corner": {"band": None, "ylim": (-9, 2)},
}


@pytest.mark.parametrize("how", ["resized", "without a layout"])
@pytest.mark.parametrize("case", CROWDED)
def test_the_legend_fits_a_column_and_hides_nothing(case, how):
    ax = None if how == "resized" else plt.subplots(figsize=COLUMN)[1]
    ax = bb.plot(X, Y, ax=ax, **CROWDED[case])
    ax.figure.set_size_inches(COLUMN)
    ax.figure.canvas.draw()
    assert is_on_page(ax.get_legend()) and ax.bbox.height > 0.25 * ax.figure.bbox.height
    left, bottom, right, top = ax.get_legend().get_window_extent().extents.astype(int)
    assert ax.bbox.contains(left, top) == (case == "a free corner")
    ax.figure.set_layout_engine("none")
    ax.get_legend().set_visible(False)
    ax.figure.canvas.draw()
    beneath = np.asarray(ax.figure.canvas.buffer_rgba())[::-1][bottom + 1 : top, left + 1 : right]
    assert beneath.size and (beneath == 255).all()


def test_the_legend_keeps_what_the_caller_changes_and_survives_pickling():
    ax = bb.plot(X, NOISE, by=GROUP)
    ax.get_legend().set_title("mine")
    ax.figure.set_size_inches(COLUMN)
    ax = pickle.loads(pickle.dumps(ax))
    ax.figure.savefig(io.BytesIO(), format="pdf", bbox_inches="tight")
    assert words(ax) == "mine 0 1 2"
    ax.get_legend().set_loc("center")
    ax.figure.draw_without_rendering()
    assert_allclose(
        *(box.get_points().mean(0) for box in (ax.get_legend().get_window_extent(), ax.bbox))
    )
    ax.get_legend().remove()
    assert ax.get_legend() is None


def test_panels_stack_in_a_column_and_share_a_legend_in_a_row():
    for size, rows in ((COLUMN, 3), ((7, 3), 1)):
        figure = plt.figure(figsize=size, layout="constrained")
        axes = bb.plot(X, Y, by=GROUP, facet=True, ax=figure, band=["spread", "prediction"])
        figure.draw_without_rendering()
        assert len({round(ax.bbox.y0) for ax in axes}) == rows and is_on_page(axes[0].get_legend())
        assert axes[0].bbox.width > 0.8 * rows / 3 * figure.bbox.width


def test_without_a_legend_the_title_fits():
    ax = bb.plot(X, Y, 9, band="simultaneous", style="dots", controls={"w": W}, legend=False)
    ax.figure.set_size_inches(COLUMN)
    ax.figure.canvas.draw()
    assert is_on_page(ax.title) and ax.get_title().endswith("adjusted for w")


@pytest.mark.parametrize("ends", [(0.2, 5), (101, 104), (3, 17), (1e-4, 1e9), (2e5, 9e6)])
def test_log_ticks_stay_apart(ends):
    x = np.geomspace(*ends, 300)
    ax = bb.plot(x, x, 100, logx=True, logy=True)
    ax.figure.set_size_inches(COLUMN)
    ax.figure.draw_without_rendering()
    for axis in (ax.xaxis, ax.yaxis):
        labels = [label for label in axis.get_ticklabels(which="both") if label.get_text()]
        assert len(labels) > 1
        assert_allclose([float(label.get_text()) for label in labels], axis.get_majorticklocs())
        assert not any(a.overlaps(b) for a, b in pairwise(t.get_window_extent() for t in labels))


@pytest.mark.parametrize("xlim", [(0, 1), (1, 0), (0, None)])
def test_xlim_blocks_the_rows_in_view(xlim):
    ax, inside = bb.plot(X, 50 * X + Y, 10, xlim=xlim), (X >= 0) & ((1 if 1 in xlim else 9) >= X)
    expected = bb.summarize(X[inside], (50 * X + Y)[inside], 10)
    assert_allclose(ax.lines[0].get_data(), [expected.x_mean, expected.y_mean])
    assert ax.get_xlim()[0] == xlim[0] and min(ax.get_ylim()) > -9


def test_xlim_fits_y_to_fixed_blocks():
    for ax in (
        bb.summarize(X, 50 * X).plot(xlim=(0, 1)),
        bb.curve(X, 50 * X + Y).plot(xlim=(0, 1)),
    ):
        assert_allclose(ax.get_ylim(), (0, 50), atol=6)


def test_a_view_of_too_few_rows_keeps_the_blocks_of_all():
    ax = bb.plot(X, Y, 100, xlim=(0, 0.01))
    assert_array_equal(ax.lines[0].get_ydata(), bb.summarize(X, Y, 100).y_mean)


def test_xlim_on_times_is_in_their_zone():
    times = pd.Series(pd.date_range("2024-05-01", periods=3000, freq="h", tz="Asia/Tokyo"))
    ax = bb.plot(times, np.arange(3000), 1, xlim=("2024-05-02", "2024-05-03"))
    assert ax.lines[0].get_ydata() == [36]
    assert_allclose(np.mean(ax.get_xlim()), ax.lines[0].get_xydata()[0, 0], rtol=1e-12)
    hours = np.arange(3000).astype("m8[h]")
    assert bb.plot(hours, np.arange(3000), 1, xlim=hours[[24, 48]]).get_xlim() == (24, 48)
    with pytest.raises(ValueError, match="an axis of numbers cannot end at '2024-05-02'"):
        bb.plot(X, Y, xlim=("2024-05-02", None))


def test_groups_take_colours_and_differ_without_them():
    for color in (["red", "0.5", (0, 0, 1)], {2: "blue", 0: "red", 1: "gray"}):
        for facet in (False, True):
            axes = np.atleast_1d(bb.plot(X, Y, by=GROUP, color=color, facet=facet))
            colours = [to_hex(line.get_color()) for ax in axes for line in ax.lines]
            assert colours == ["#ff0000", "#808080", "#0000ff"]
    for look in ({}, {"style": "dots"}):
        lines = bb.plot(X, Y, 50, by=np.arange(3000) % 10, color=(0, 0, 0), **look).lines
        assert len({line.get_marker() for line in lines}) == 10
    for color, fault in ((["red"], "3 lines need"), ({0: "k"}, "for 1"), (["rouge"], "not a col")):
        with pytest.raises(ValueError, match=fault):
            bb.plot(X, Y, by=GROUP, color=color)


def test_the_fit_is_named_with_its_error_and_size():
    fit = bb.regress(X, Y)
    assert f"slope {fit.slope:.3f} (s.e. {fit.stderr:.3f}), n = 3,000" in words(
        bb.plot(X, Y, fit=True)
    )
    assert words(bb.plot(X, Y, by=GROUP, fit=True)).count("), n = 1,000") == 3
    days = np.arange(300).astype("M8[D]")
    assert "slope 2 per day" in words(bb.plot(days, 2.0 * np.arange(300), fit=True))


def test_a_plot_says_what_it_was_adjusted_for():
    options = {"controls": {"$w$": W}, "edges": [-9, 0, 9]}
    groups = bb.summarize_groups(X, Y, GROUP, **options)
    for result in (groups, groups[0], groups[0].compare(groups[1]), bb.curve(X, Y, **options)):
        assert r"adjusted for \$w\$" in words(result.plot())
    assert "adjusted" not in words(bb.plot(X, Y, clusters=np.arange(3000) % 99))


def test_the_bars_for_extent_and_the_zero_line():
    assert [len(bb.plot(X, Y, style="dots", extents=on).collections) for on in (0, 1)] == [1, 2]
    for ax in bb.plot([X, W], NOISE, zero_line=True):
        assert_array_equal(ax.lines[0].get_ydata(), [0, 0])


def test_a_band_that_cannot_be_seen_has_no_swatch():
    ax = bb.plot(np.arange(3000), np.arange(3000), 20, band="mean")
    assert words(ax).endswith("of the mean (too thin to see)")
    assert not ax.get_legend().legend_handles[1].get_visible()
    assert "too thin" in words(bb.plot(X, 99 * GROUP + NOISE, 9, by=GROUP, band="mean"))
    ax = bb.plot(X, NOISE, 20, band="mean")
    assert "too thin" not in words(ax)
    assert words(bb.plot(X, NOISE + 999, 20, band=None, ax=ax)).count("too thin") == 1
    assert "too few rows" in words(bb.plot(X[:9], Y[:9], "unique", band="mean"))


def test_no_shade_goes_below_a_y_that_never_does():
    y = np.exp(2 * NOISE[:200]) * (W[:200] > 0.5)
    for result in (bb.summarize(X[:200], y), bb.curve(X[:200], y)):
        assert np.nanmin(result.band(kind="mean").lower) < 0
        assert result.plot(band="mean").collections[0].get_paths()[0].vertices[:, 1].min() == 0


@pytest.mark.parametrize("controls", [None, [W]])
def test_an_automatic_curve_lies_on_many_means(controls):
    curve = bb.curve(X, X + NOISE / 9 + (0 if controls is None else 5 * W), controls=controls)
    x, y = curve.plot().lines[1].get_data()
    assert len(curve) < 10 and len(x) == 64
    assert_allclose(y, curve.predict(x), atol=0.08)


def test_groups_keep_their_names_and_categories_stay_unjoined():
    ax = bb.plot((W > 0).astype(str), Y, by=GROUP, label="mine", marker=["x", "*", "+"])
    assert [(own.get_linestyle(), own.get_marker()) for own in ax.lines] == [
        ("None", marker) for marker in "x*+"
    ]
    assert words(ax).endswith("mine, 0 mine, 1 mine, 2")
    with pytest.raises(ValueError, match="3 lines need as many markers, not 1"):
        bb.plot(X, Y, by=GROUP, marker=["x"])


def test_only_fits_are_dashed():
    lines = bb.plot(X, Y, by=np.arange(3000) % 25, fit=True).lines
    assert [line.get_linestyle() == "--" for line in lines] == [False, True] * 25


def test_a_group_out_of_view_says_so():
    x = X + 99 * (GROUP == 2)
    for ax in (bb.plot(x, Y, by=GROUP, xlim=(0, 1)), bb.curve(x, Y, by=GROUP).plot(xlim=(0, 1))):
        assert words(ax).endswith(" 0 1 2 (no rows in view)")


def test_y_is_fitted_to_the_view():
    assert_allclose(bb.summarize(X, 50 * X, 5).plot(xlim=(0.1, 0.2)).get_ylim(), (5, 10), atol=0.5)
    delays = np.round(np.exp(2 * NOISE + 2)) - 9
    assert 0.5 < bb.plot(X, delays, density=True, logy=True).get_ylim()[0] < 1
    ax = bb.plot(X, 50 * X + Y, edges=[-9, -1, 0, 9], density=True, xlim=(-0.5, 0.5))
    assert_allclose(ax.get_ylim(), (-28, 28), atol=4)


def test_panels_say_once_what_they_share():
    first, *others = bb.plot(X, Y, by=GROUP, facet=True, fit=True)
    assert not any(ax.get_legend() for ax in others) and words(first).count("spread band") == 1
    assert all(f"{group}: least-squares line, slope" in words(first) for group in range(3))


@pytest.mark.parametrize("facet", [False, True])
@pytest.mark.parametrize(
    "x",
    [
        1e4 * X,
        pd.Series(pd.date_range("2024-03-01", periods=3000, freq="2h", tz="America/New_York")),
        np.array(["Fair", "Good", "Ideal", "Premium", "Very Good"])[np.arange(3000) % 5],
        (np.arange(3000) % 200 + 100).astype(str),
    ],
    ids=["numbers", "dates", "names", "many names"],
)
def test_ticks_stay_apart_in_a_resized_figure(x, facet):
    ax = np.atleast_1d(bb.plot(x, Y, by=GROUP, facet=facet))[facet * 1]
    ax.figure.set_size_inches(COLUMN)
    ax.figure.canvas.draw()
    texts = [*ax.get_xticklabels(), ax.xaxis.offsetText, ax.xaxis.label]
    boxes = [text.get_window_extent().padded(-0.5) for text in texts if text.get_text()]
    assert len(boxes) > 1 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    if x.dtype.kind == "U":
        assert (len(ax.get_xticks()) < len(set(x))) == ("named" in ax.xaxis.offsetText.get_text())


def test_every_name_shows_in_a_column_at_the_callers_angle():
    ax = bb.plot((np.arange(3000) % 24 + 100).astype(str), Y)
    ax.tick_params("x", labelrotation=60)
    ax.figure.set_size_inches(COLUMN)
    ax.figure.canvas.draw()
    assert [label.get_rotation() for label in ax.get_xticklabels()] == [60] * 24


def test_the_legend_takes_keywords_and_keeps_its_words():
    look = {"by": GROUP, "density": True}
    ax = bb.plot(X, Y, **look, legend={"fontsize": 6, "loc": "lower left"})
    ax.figure.canvas.draw()
    assert words(ax) == words(bb.plot(X, Y, **look))
    assert {text.get_size() for text in ax.get_legend().get_texts()} == {6}
    assert ax.bbox.contains(*ax.get_legend().get_window_extent().min)


@pytest.mark.parametrize(
    ("value", "error", "texts"),
    [
        (5923.4, 187, ("5,920", "190")),
        (1.01912, 0.000996, ("1.0191", "0.0010")),
        (-0.0001, 0.5, ("0.00", "0.50")),
        (1.234e-9, 5.6e-11, ("1.234e-9", "0.056e-9")),
        (2.0, 0.0, ("2", "0")),
        (2.0, np.nan, ("2", "nan")),
    ],
)
def test_a_slope_is_rounded_to_its_errors_second_digit(value, error, texts):
    assert _rounded(value, error) == texts


def test_the_title_names_the_fit_and_the_clusters():
    look = {"band": "mean", "fit": True, "legend": False}
    title = bb.plot(X, Y, 9, clusters=np.arange(3000) % 99, **look).get_title()
    assert "mean (clustered)" in title and "(clustered s.e. " in title
    assert "clustered" not in bb.plot(X, Y, 9, **look).get_title()
    assert "(clustered)" in words(bb.curve(X, Y, clusters=np.arange(3000) % 99).plot())


def test_a_log_axis_has_one_notation():
    x = np.geomspace(1e4, 1e8, 300)
    labels = bb.plot(x, x, logy=True).get_yticklabels()
    assert [label.get_text() for label in labels if label.get_text()[0] == "1"][:3] == [
        "1e4",
        "1e5",
        "1e6",
    ]


def test_comparisons_are_drawn_and_named():
    edges = [-9, 0, 9]
    groups, lower = (bb.summarize_groups(X, Y - lift, GROUP, edges=edges) for lift in (0, 2))
    assert_allclose([line.get_ydata() for line in groups.compare(lower).plot().lines[1:]], 2)
    columns = bb.summarize_columns({"a": X, "b": W}, Y, edges=edges)
    assert [ax.get_xlabel() for ax in columns.compare(columns).plot()] == ["a", "b"]
    pair = pickle.loads(pickle.dumps(groups[0].compare(groups[1])))
    assert repr(pair).startswith("0 − 1\n") and pair.plot().get_ylabel() == "difference in y, 0 − 1"
    assert groups[0].compare(lower[0]).plot().get_ylabel() == "difference in y"


def test_every_result_shows_itself_briefly_and_as_text():
    data = {"<x>": X, "<y>": Y, "<g>": np.char.add("<g>", (np.arange(3000) % 30).astype(str))}
    named = {"x": "<x>", "y": "<y>", "data": data}
    groups = bb.summarize_groups(**named, by="<g>", edges=[-9, 0, 9])
    summary, curve, stream = bb.summarize(**named), bb.curve(**named), bb.Accumulator()
    results = [bb.Accumulator(), stream, summary, summary.band(), summary.test_flatness()]
    stream.add([1.0], [2.0])
    results += [groups, groups.compare(groups), groups["<g>0"].compare(groups["<g>1"]), curve]
    results += [
        bb.curve(**named, by="<g>", blocks=1),
        curve.test_convex(),
        bb.ttest(X),
        bb.describe(data=data | {"<g>": W}),
    ]
    results += [bb.regress(**named, controls="<g>"), bb.ttest(X).confidence_interval()]
    results += [bb.gradient_descent(X, Y, rate=0.1, epochs=99)]
    classes = {getattr(bb, name) for name in bb.__all__ if name[0].isupper()} - {bb.FileWarning}
    assert set(map(type, results)) == classes
    for result in results:
        html = result._repr_html_()
        assert len(repr(result)) < 1200 and len(html) < 2500 and "<td>" in html
        assert not any(name in html for name in data)
    assert repr(summary.band()).startswith("Band: spread, 95%, at 54 points\n")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    day = np.arange(3000).astype("M8[D]")
    pd.DataFrame({"x": X, "y": Y, "g": GROUP, "h": GROUP, "day": day, "name": "a"}).to_csv(
        "rows.csv"
    )
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_the_commands_picture(command, tmp_path):
    look = (
        "--size 3.3 2.6 --color red --color #00ff00 --color k --style dots --no-extents --zero-line"
    )
    status, _, said = command(f"rows.csv -x x -y y --by g --xlim -1 1 {look} -o a.svg -o a.csv")
    assert (status, said) == (0, f"blockband: {np.sum(abs(X) > 1)} rows outside the --xlim\n")
    assert pd.read_csv("a.csv")["count"].sum() == np.sum(abs(X) <= 1)
    svg = (tmp_path / "a.svg").read_text("utf-8")
    assert 'width="237.6pt"' in svg and "#00ff00" in svg
    assert command("rows.csv -x day -y y --xlim 1970-01-01 1970-01-10 -k 1")[1].count("\n10,") == 1


@pytest.mark.parametrize("flag", ["xlim", "ylim", "range"])
def test_ends_are_written_either_way(flag):
    forms = {" -1 2": [-1, 2], " -1,2": [-1, 2], "=-1,2": [-1, 2], " ,2": [None, 2]}
    for text, ends in (forms | {" -1,": [-1, None]}).items():
        options = parse(f"--{flag}{text} rows.csv -x x -y y".split())
        assert (getattr(options, flag), options.files) == (ends, ["rows.csv"])


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("-x day --logx -o a.png", "day holds dates, which cannot go on a log axis"),
        ("-x x --by g --only 7", "no group is named '7'; some that are: 0, 1, 2"),
        (
            "-x x --absorb g,h",
            "no column is named 'g,h', which lists 2; repeat the option for each",
        ),
        ("-x name --xlim a b -o a.png", "an axis of categories cannot end at 'a'"),
        ("-x x --color rouge -o a.png", "'rouge' is not a colour"),
    ],
)
def test_the_command_refuses_before_the_pass(command, monkeypatch, options, fault):
    monkeypatch.delattr(Call, "tables")
    status, _, said = command(f"rows.csv -y y {options}")
    assert status == 1 and fault in said


def test_a_saved_summary_has_no_rows_for_a_curve(command):
    bb.summarize(X, Y).save("a.bb")
    assert "leave out --curve, or give the file of rows" in command("a.bb --curve")[2]
