"""Equal counts in a range or within labels, and finding a value's block."""

import pickle

import numpy as np
import pandas as pd
import pytest
from checks import assert_close, assert_same

import blockband as bb
from blockband.passes import indexes
from blockband.reference import rules


@pytest.fixture(scope="module")
def panel():
    """With dates of one row, of a few, and of many."""
    rng = np.random.default_rng(0)
    days = np.repeat(np.arange(40), [1, 2, 3, 4, 5, 7, 9, *rng.integers(10, 300, 33)])
    n = len(days)
    x = rng.normal(days, 1 + days % 3)
    columns = {"x": x, "tied": np.round(x / 4).astype(int), "date": days.astype("M8[D]")}
    columns |= {"y": x - days + rng.normal(size=n), "w": rng.random(n), "z": rng.normal(size=n)}
    return pd.DataFrame(columns | {"g": rng.choice(["a", "b"], n)})


@pytest.mark.parametrize("x", ["x", "tied", "date"])
@pytest.mark.parametrize(
    "options",
    [{"weights": "w", "quantiles": [0.1, 0.5]}, {"controls": "z", "clusters": "tied"}],
)
def test_a_range_gives_the_blocks_of_the_rows_inside(panel, both_paths, x, options):
    rows = panel.assign(y=panel.y.mask(panel.w < 0.05))
    low, high = rows[x].iloc[[1000, 4000]]
    inside = rows[x].between(low, high)
    found = bb.summarize_groups(x, "y", "g", 6, data=rows, range=(low, high), **options)
    expected = bb.summarize_groups(x, "y", "g", 6, data=rows[inside], **options)
    for label, own in found.items():
        usable = rows.y.notna()[rows.g == label]
        assert (own.dropped, own.outside) == ((~usable).sum(), (usable & ~inside).sum())
        for name, values in expected[label].to_dict().items():
            if values.dtype.kind == "f":
                assert_close(own.to_dict()[name], values, 1, 1e-9, name)
        assert np.array_equal(own.count, expected[label].count)


def test_a_range_may_be_open_and_must_hold_rows():
    x = np.arange(10.0)
    assert bb.summarize(x, x, 2, range=(None, 3)).count.tolist() == [2, 2]
    assert bb.summarize(x, x, "unique", range=(8, np.inf)).outside == 8
    for ends, words in (
        ((3, 1), "range must be two numbers"),
        ((20, 30), "in the range"),
        (5, "a pair"),
    ):
        with pytest.raises((TypeError, ValueError), match=words):
            bb.summarize(x, x, range=ends)
    with pytest.raises(ValueError, match="not both"):
        bb.summarize(x, x, range=(0, 5), edges=[0, 5])


def assert_pooled(found, rows, x, blocks, ties="keep", **columns):
    numbers = rules.numbers_within(rows[x].to_numpy(), rows.date.to_numpy(), blocks, ties)
    given = {name: rows[own] if isinstance(own, str) else own for name, own in columns.items()}
    expected = bb.reference.summarize(numbers, rows.y, edges=np.arange(blocks + 1), **given)
    assert np.array_equal(found.count, expected.count)
    assert_close(found.x_max, rows[x].groupby(numbers).max().reindex(range(blocks)))
    for name in ("y_mean", "y_sem", "y_var", *["quantiles"] * ("quantiles" in columns)):
        assert_close(getattr(found, name), getattr(expected, name), 1, 1e-9, name)


@pytest.mark.parametrize("ties", ["keep", "split"])
@pytest.mark.parametrize("x", ["x", "tied"])
@pytest.mark.parametrize("options", [{"weights": "w", "quantiles": [0.5]}, {"clusters": "date"}])
def test_blocks_within_labels_pool_equal_ranks(panel, both_paths, x, ties, options):
    found = bb.summarize(x, "y", 5, data=panel, within="date", ties=ties, **options)
    assert_pooled(found, panel, x, 5, ties, **options)


def test_within_groups_a_range_and_missing_values(panel, both_paths):
    rows = panel.assign(y=panel.y.mask(panel.w < 0.05), date=panel.date.mask(panel.w > 0.95))
    options = {"within": "date", "range": (5, 30), "quantiles": [0.5]}
    for label, found in bb.summarize_groups("x", "y", "g", 4, data=rows, **options).items():
        own = rows[rows.g == label]
        assert_pooled(found, own[own.x.between(5, 30)].dropna(), "x", 4, quantiles=[0.5])
        assert found.count.sum() + found.dropped + found.outside == len(own)


def test_numbers_keep_their_meaning_where_ties_empty_a_block():
    found = bb.summarize([0, 0, 0, 0, 0, 0, 1, 2] * 2, np.arange(16), 4, within=[0] * 8 + [1] * 8)
    assert found.to_dict()["count"].tolist() == [0, 12, 0, 4]
    assert found.to_dict()["block"].tolist() == [0, 1, 2, 3]


def test_within_adds_up_over_separate_labels_but_places_no_value(panel):
    def ranked(rows, blocks=5):
        return bb.summarize("x", "y", blocks, data=rows, within="date")

    early = panel.date < "1970-01-25"
    total = pickle.loads(pickle.dumps(ranked(panel[early]))) + ranked(panel[~early])
    assert_same(total, ranked(panel), 1e-9)
    assert "5 blocks within date" in repr(total) and np.isnan(total.edges).all()
    assert len(total.plot().lines[0].get_xdata()) == 5
    for use in (total.block_of, total.predict, lambda x: bb.summarize(x, x, like=total)):
        with pytest.raises(ValueError, match="overlap"):
            use(panel.x)
    with pytest.raises(ValueError, match="as many"):
        total + ranked(panel, 4)
    with pytest.raises(ValueError, match="their number"):
        ranked(panel, "auto")


@pytest.mark.parametrize("x", ["x", "tied", "date", "large"])
def test_rows_lie_in_the_blocks_and_about_the_lines_that_they_made(panel, x):
    rows = panel.assign(large=panel.tied * 3 + 2**62)
    found = bb.summarize(x, "y", 4, data=rows)
    numbers, residuals = found.block_of(rows[x]), rows.y - found.predict(rows[x])
    assert np.array_equal(np.bincount(numbers), found.count)
    assert_close(residuals.groupby(numbers).mean(), np.zeros(4), 1, 1e-9)
    assert_close(residuals.groupby(numbers).std(), found.spread(), 1, 1e-9)


def test_values_in_no_block():
    found = bb.summarize([0, 1, 4, 5], [0, 2, 7, 7], every=2)
    values = [-1, 0.5, 2, 5.9, 6, np.nan, np.inf, None]
    assert found.block_of(values).tolist() == [-1, 0, 1, 2, -1, -1, -1, -1]
    assert_close(found.predict(values), [np.nan, 1, np.nan, 7, *[np.nan] * 4])
    assert (found.block_of(4), found.predict(1)) == (2, 2.0)
    with pytest.raises(TypeError, match="x holds numbers, so block_of cannot take times"):
        found.block_of(np.datetime64("2024-01-01"))
    times = pd.date_range("2024-01-01", periods=48, freq="h", tz="Asia/Tokyo", unit="s")
    days = bb.summarize(times, np.arange(48), every="1d")
    assert days.predict(pd.Timestamp("2024-01-01T15:30:00.000000001Z")) == pytest.approx(24.5)


@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_long_columns_of_dates_are_labelled_in_any_order(order):
    days = order(np.random.default_rng(0).integers(0, 50, 70_000))
    groups = bb.summarize_groups(days, days, (days * 7).astype("M8[D]"), 1)
    assert list(groups) == (7 * np.arange(50)).astype("M8[D]").tolist()
    assert groups.to_dict()["x_max"].tolist() == groups.to_dict()["x_min"].tolist() == [*range(50)]


def test_within_several_columns_is_within_their_combinations(panel, held_or_streamed):
    rows = panel.assign(g=panel.g.where(panel.w > 0.05), side=panel.z > 0)
    rows["both"] = rows.date.astype(str) + rows.g
    expected = bb.summarize("x", "y", 4, data=rows, within="both")
    assert expected.dropped
    for within in (["date", "g"], [rows.date, rows.g], rows[["date", "g"]]):
        assert_same(bb.summarize("x", "y", 4, data=rows, within=within), expected)
    options = {"x": "x", "y": "y", "by": "side", "within": ["date", "g"]}
    found = bb.summarize_chunks(lambda: [rows[:900], rows[900:]], 4, **options)
    assert_same(found[True], bb.summarize("x", "y", 4, data=rows[rows.side], within="both"))
    assert "within date, g" in repr(found[True])


def test_text_stands_for_a_time_in_a_lookup():
    times = pd.date_range("2024-01-01", periods=72, freq="h")
    days = bb.summarize(times, np.arange(72), every="1d")
    assert (days.block_of("2024-01-02"), days.predict("2024-01-02T06:00")) == (1, pytest.approx(30))
    assert days.block_of(["2024-01-03", None, "2025"]).tolist() == [2, -1, -1]
    zoned = bb.summarize(times.tz_localize("Asia/Tokyo"), np.arange(72), every="1d")
    assert zoned.block_of(["2024-01-01T14:59Z", "2024-01-01T16:00+01:00"]).tolist() == [0, 1]
    for summary, given, words in [
        (days, "soon", "ISO 8601 text, but it holds 'soon'"),
        (days, "2024-01-02T00:00Z", "has no time zone"),
        (zoned, np.array(["2024-01-02"]), "give these times one too"),
        (zoned, ["2024-01-02", "2024-01-02T00:00Z"], "mixes times"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            summary.block_of(given)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"range": ("2024-01-01", None)}, "is in CET, so give range a zone"),
        ({"cuts": "2024-01-02"}, "is in CET, so give cuts a zone"),
        ({"range": (1, 2)}, "holds times, so range cannot be numbers"),
        ({"range": (1, "soon")}, "range must be two numbers or two times"),
        ({"every": pd.offsets.MonthBegin()}, 'every must be a width, a timedelta, or text.*"1mo"'),
        ({"like": (np.arange(72), np.arange(72))}, "like has numbers, but x holds times"),
    ],
)
def test_errors_name_the_option_that_does_not_suit_x(options, words):
    times = pd.date_range("2024-01-01", periods=72, freq="h", tz="CET")
    options = {"like": bb.summarize(*options["like"])} if "like" in options else options
    with pytest.raises(TypeError, match=words):
        bb.summarize(times, np.arange(72), **options)


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_are_grouped_in_their_order_on_any_threads(threads, monkeypatch):
    monkeypatch.setattr(indexes, "_LEAST_SHARE", 100)
    buckets = np.random.default_rng(0).choice([-1, 0, 2, 3], 1001)
    order, bounds = indexes.grouped(buckets, 5, threads)
    assert order.tolist() == buckets.argsort(stable=True)[np.sum(buckets < 0) :].tolist()
    assert bounds.tolist() == np.sort(buckets[order]).searchsorted(range(6)).tolist()
