"""An Accumulator gives what one call on all its rows would, however they come."""

import copy
import datetime as dt
import io
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from checks import assert_same
from numpy.testing import assert_allclose, assert_array_equal

import blockband as bb
from blockband.api import tallies
from blockband.cli import main

RNG = np.random.default_rng(0)
N = 6000
ROWS = pd.DataFrame(
    {
        "x": np.where(RNG.random(N) < 0.01, np.nan, RNG.normal(size=N)),
        "y": np.where(RNG.random(N) < 0.01, np.nan, RNG.standard_t(3, size=N)),
        "w": RNG.random(N).round(1),
        "code": 50 - RNG.integers(0, np.arange(N) // 1000 + 1) * 7,  # new ones keep coming
        "shop": RNG.choice(np.array(["c", "a", "b", None]), N),
        "when": pd.date_range("2024-03-20", periods=N, freq="7min", tz="Europe/Oslo", unit="us"),
    }
)
FIXED = {
    "edges": ("x", lambda by: {"edges": [-2, -1, 0, 0.1, 3]}),
    "width": ("x", lambda by: {"every": 0.5}),
    "days": ("when", lambda by: {"every": "1d"}),
    "like": ("x", lambda by: {"like": at_once("x", by, blocks=4)}),
}


@pytest.fixture(autouse=True)
def measure_often(monkeypatch):
    monkeypatch.setattr(tallies, "_MOST_WAITING", 1000)


def at_once(x, by, **options):
    if by is None:
        return bb.summarize(x, "y", data=ROWS, **options)
    return bb.summarize_groups(x, "y", by, data=ROWS, **options)


def fed(stream, rows=ROWS, x="x", size=170, **more):
    """As plain arrays where those can hold the columns, which is the short way."""
    more = {name: column for name, column in more.items() if column}
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        if x == "when" or more.get("by", "code") != "code":
            stream.add(x, "y", batch, **more)
        else:
            arrays = {name: batch[column].to_numpy() for name, column in more.items()}
            stream.add(batch[x].to_numpy(), batch.y.to_numpy(), **arrays)
    return stream


def assert_alike(found, expected):
    assert found.dropped == expected.dropped
    if isinstance(expected, bb.Summary):
        found, expected = {0: found}, {0: expected}
    assert list(found) == list(expected)
    for label, summary in expected.items():
        assert_same(found[label], summary, 1e-10)
        assert_array_equal(found[label].edges, summary.edges)


def resumed(stream):
    stream.save(file := io.BytesIO())
    file.seek(0)
    loaded = bb.load(file)
    assert loaded == stream == pickle.loads(pickle.dumps(stream))
    return loaded


@pytest.mark.parametrize("rule", FIXED)
@pytest.mark.parametrize(("by", "weights"), [(None, None), ("code", "w"), (["shop", "code"], None)])
def test_fixed_blocks_equal_one_call(rule, by, weights):
    x, options = FIXED[rule][0], FIXED[rule][1](by)
    expected = at_once(x, by, weights=weights, **options)
    parts = [bb.Accumulator(**options, quantiles=[0.1, 0.5]) for _ in range(4)]
    for part, start in zip(parts, range(0, N, 2000), strict=False):
        fed(part, ROWS[start : start + 2000], x, by=by, weights=weights)
    whole = fed(resumed(parts[0]), ROWS[2000:], x, by=by, weights=weights).summary()
    for found in (whole, sum(parts[::-1]).summary(), sum(part.summary() for part in parts[:3])):
        assert_alike(found, expected)
        assert_array_equal(found.to_dict()["q0.1_approx"], whole.to_dict()["q0.1_approx"])


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("scale", [1, 1e-120, -1e90])
def test_quantiles_are_within_a_hundredth(weights, scale):
    rows = ROWS.assign(y=(ROWS.y * scale).mask(ROWS.w > 0.9, 0)).dropna(subset=["x", "y"])
    levels = [0, 0.001, 0.25, 0.5, 0.99, 1]
    stream = bb.Accumulator(edges=[-9, -8, 0, 9], quantiles=levels)
    found = fed(stream, rows, weights=weights).summary().quantiles
    assert np.isnan(found[0]).all()
    for own, block in zip(found[1:], (rows[rows.x < 0], rows[rows.x >= 0]), strict=True):
        block = block[block.w > 0] if weights else block
        true = np.quantile(block.y, levels, method="inverted_cdf", weights=weights and block.w)
        assert_allclose(own, true, rtol=2**-7)
        assert_array_equal(own[[0, -1]], true[[0, -1]])


def test_quantiles_plot_at_any_level_and_are_marked():
    summary = fed(bb.Accumulator(edges=[-1, 0, 1], quantiles=0.5)).summary()
    exact = at_once("x", None, edges=[-1, 0, 1], quantiles=[0.1, 0.5, 0.9])
    band = resumed(summary).band("quantile", 0.8)
    assert_allclose(band.upper, exact.quantiles[:, 2], rtol=0.015)
    assert band.approximate and summary.quantiles_approximate and "approximate" in repr(summary)
    assert not (exact.quantiles_approximate or exact.band("quantile", 0.8).approximate)
    assert list(band.to_dict()) == ["x", "center_approx", "lower_approx", "upper_approx"]
    grouped = fed(bb.Accumulator(edges=[-1, 0, 1], quantiles=0.5), by="shop").summary()
    for result in (summary, grouped):
        assert list(result.to_dict("quantile"))[-3:-1] == ["lower_approx", "upper_approx"]
        assert list(result.to_dict("mean"))[-3:-1] == ["lower", "upper"]
    legend = summary.plot(band="quantile", level=[0.5, 0.98]).get_legend_handles_labels()[1]
    assert len(legend) == 3 and all("approximate" in name for name in legend)
    with pytest.raises(ValueError, match="only one side"):
        summary + at_once("x", None, edges=[-1, 0, 1])


SMOOTH = {
    "normal": lambda n: RNG.normal(size=n),
    "lognormal": lambda n: RNG.lognormal(0, 3, n),
    "cauchy": lambda n: RNG.standard_cauchy(n),
    "far off": lambda n: np.append(1e9 + RNG.normal(size=n - 1), -1e30),
    "times": lambda n: np.datetime64("2024", "ns") + RNG.integers(0, 10**15, n),
}


@pytest.mark.parametrize("shape", SMOOTH)
def test_found_blocks_are_even_exact_and_the_same_in_any_order(shape, monkeypatch):
    monkeypatch.setattr(tallies, "_MOST_WAITING", 20_000)
    x, y = SMOOTH[shape](60_000), RNG.normal(size=60_000)
    rising = x.argsort()
    summaries = []
    for order in (np.arange(len(x)), rising, rising[np.abs(np.arange(len(x)) - 3e4).argsort()]):
        parts = [bb.Accumulator(8) for _ in range(2)]
        for number, rows in enumerate(np.split(order, 30)):
            parts[number % 7 == 0].add(x[rows], y[rows])
        summaries.append((parts[1] + resumed(parts[0])).summary())
    assert_allclose(summaries[0].count, 7500, rtol=0.05)
    for summary in summaries:
        assert_same(summary, bb.summarize(x, y, edges=summaries[0].edges), 1e-9)


def test_found_blocks_with_groups_weights_ties_and_few_rows():
    found = fed(bb.Accumulator(4), by="shop", weights="w").summary()
    assert (list(found), found.dropped) == (["a", "b", "c"], ROWS.shop.isna().sum())
    for shop, summary in found.items():
        rows = ROWS[ROWS.shop == shop]
        assert_same(summary, bb.summarize("x", "y", data=rows, weights="w", edges=summary.edges))
        assert np.ptp(summary.count) <= 1
    assert len(fed(bb.Accumulator(), x="code").summary()) == ROWS.code.nunique()
    assert len(fed(bb.Accumulator(), ROWS[:110]).summary()) == 10
    with pytest.raises(ValueError, match="two rows"):
        bb.Accumulator().summary()


@pytest.mark.parametrize("options", [{}, {"every": "1s"}])
def test_the_type_of_x_may_widen(options):
    seconds = np.datetime64("2024", "s") + np.arange(40)
    batches = [[], [None], seconds, seconds + np.timedelta64(500, "ms"), seconds + 40]
    stream = bb.Accumulator(**options)
    for x in batches:
        stream.add(x, np.arange(len(x)))
    summary = stream.summary()
    x, y = np.concatenate(batches[2:]), np.tile(np.arange(40), 3)
    assert summary.dropped == 1
    assert_allclose(summary.y_mean, bb.summarize(x, y, edges=summary.edges).y_mean)


@pytest.mark.parametrize("options", [{"every": 2}, {"edges": [-9, 0, 9]}])
def test_whole_numbers_may_be_missing(options):
    rows = ROWS.assign(x=(3 * ROWS.x).round().astype("Int64"))
    stream = bb.Accumulator(**options)
    for start in range(0, N, 200):
        stream.add("x", "y", rows[start : start + 200])
    with pytest.raises(ValueError, match="infinite"):
        stream.add(pd.Series([1, None], dtype="Int64"), [0, np.inf])
    assert_alike(stream.summary(), bb.summarize("x", "y", data=rows, **options))


def test_other_kinds_of_batch():
    stream, x = bb.Accumulator(edges=[0, 0.7, 1]), np.float32([0.7, 0.1])
    assert stream.summary().count.tolist() == [0, 0]
    for _ in range(3):
        stream.add(x, x)
    x[:] = 5  # which the accumulator must have copied
    stream.add(np.full((2, 3), 0.2), np.ones((2, 3)))
    stream.add("a", "a", pl.LazyFrame({"a": [0.9]}))
    assert stream.summary().count.tolist() == [9, 4]


ONES = np.ones(3)
WRONG = {
    "infinite at row 1": {"y": np.array([1, np.inf, 1])},
    "negative": {"weights": -ONES},
    "same length": {"x": ONES[:2]},
    "does not fit": {"y": np.array([1e200, -1e200, 0]), "x": ONES},
    "some do not": {"weights": None},
    "by has 0": {"by": None},
    "convert one first": {"y": xr.DataArray(ONES, attrs={"units": "m"})},
    "times|datetime": {"x": np.arange(3).astype("M8[s]")},
    "numbers": {"x": ["a", "b", "c"]},
}


@pytest.mark.parametrize("options", [{"edges": [0, 2]}, {"every": 1, "quantiles": 0.5}, {}])
def test_a_refused_batch_changes_nothing(options):
    tried, spared = (fed(bb.Accumulator(**options), by="code", weights="w") for _ in range(2))
    for words, change in WRONG.items():
        with pytest.raises((TypeError, ValueError), match=words):
            tried.add(**{"x": ONES, "y": ONES, "weights": ONES, "by": np.arange(3)} | change)
    assert fed(tried, by="code", weights="w") == fed(spared, by="code", weights="w")


NOON = dt.datetime(2024, 1, 1, 12)
LABELS = ["1", b"1", 1, NOON, NOON.replace(tzinfo=dt.UTC), NOON.date(), dt.timedelta(1)]


@pytest.mark.parametrize("by", ["g", ["code", "g"]])
def test_labels_that_could_never_match_the_earlier_ones_are_refused(by):
    def labelled(*labels, stream=None):
        stream = stream or bb.Accumulator(edges=[0, 2])
        for label in labels:
            stream.add(ONES, ONES, {"g": np.full(3, label, object), "code": [7] * 3}, by=by)
        return stream

    for first, second in permutations(LABELS, 2):
        stream = labelled(None, first)  # which waits, after a batch that shows no kind
        with pytest.raises(TypeError, match=r"labels in g are .* would never match"):
            labelled(second, stream=stream)
        with pytest.raises(TypeError, match="would never match"):
            resumed(stream) + labelled(second)
        assert stream == labelled(None, first)
    assert len(labelled(1, 1.0, 2.5, np.int8(1), None).summary()) == 2


def test_ordered_categories_keep_their_order_however_they_come():
    sizes = pd.CategoricalDtype(["small", "medium", "unused", "large"], ordered=True)
    for order in permutations(["small", "medium", "large", None]):
        parts = [bb.Accumulator(edges=[0, 2]) for _ in range(2)]
        for part, label in zip(parts * 2, order, strict=True):
            part.add(ONES, ONES, by=pd.Series([label] * 3, dtype=sizes))
        assert list((parts[0] + resumed(parts[1])).summary()) == ["small", "medium", "large"]


def test_the_columns_of_by_keep_their_order():
    stream = fed(bb.Accumulator(edges=[0, 2]), by=["w", "code"])
    with pytest.raises(ValueError, match="keep to one order"):
        fed(stream, by=["code", "w"])


def test_a_grouped_baseline_takes_batches_that_are_empty_or_all_new():
    baseline = at_once("x", "shop", blocks=3)
    stream = bb.Accumulator(like=baseline)
    stream.add("x", "y", ROWS[:0], by="shop")
    assert stream.summary().key_names == ("shop",)
    assert list(stream.summary().compare(baseline).skipped) == list(baseline)
    with pytest.raises(ValueError, match="no rows with a label"):
        baseline.compare(stream.summary())
    with pytest.raises(TypeError, match="would never match"):
        stream.add("x", "y", ROWS, by="code")
    new = ROWS.assign(shop="new")
    expected = bb.summarize_groups("x", "y", "shop", data=pd.concat([new, ROWS]), like=baseline)
    assert_alike(fed(fed(stream, new, by="shop"), by="shop").summary(), expected)


def test_limits_are_met_by_the_batch_that_passes_them():
    stream = fed(bb.Accumulator(every=1, quantiles=0.5))
    before = copy.copy(stream)
    for far in (2e5, 1e12):
        with pytest.raises(ValueError, match="the limit is"):
            stream.add(np.array([far]), np.ones(1))
    assert stream == before
    stream = fed(bb.Accumulator(), by="code")
    with pytest.raises(ValueError, match="one pass can find"):
        stream.add(np.ones(2000), np.ones(2000), by=np.arange(2000))
    assert len(stream.summary()) == ROWS.code.nunique()


def test_wrong_options_and_sums():
    for options, words in [
        ({"quantiles": 0.5}, "need fixed blocks"),
        ({"blocks": 3, "edges": [0, 1]}, "not both"),
        ({"blocks": "auto"}, "whole number"),
        ({"edges": [0, 1], "quantiles": 2}, "from 0 to 1"),
        ({"like": 3}, "must be a Summary"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            bb.Accumulator(**options)
    stream = fed(bb.Accumulator(edges=[0, 1]))
    for other in ({"edges": [0, 2]}, {"every": 1}, {}, {"edges": [0, 1], "quantiles": 0.5}):
        with pytest.raises(ValueError, match="differ in"):
            stream += bb.Accumulator(**other)
    with pytest.raises(ValueError, match="by has"):
        stream += fed(bb.Accumulator(edges=[0.0, 1.0]), by="code")
    assert stream == fed(bb.Accumulator(edges=[0, 1]))


def test_the_command_merges_saved_ones(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("a.bb", "b.bb")]
    for path, rows in zip(paths, (ROWS[:500], ROWS[500:]), strict=True):
        fed(bb.Accumulator(3), rows).save(path)
    assert main(paths) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert_allclose(table.y_mean, fed(bb.Accumulator(3)).summary().y_mean)


def test_short_streams_take_little_memory(monkeypatch):
    monkeypatch.undo()
    fed(bb.Accumulator(edges=[0, 1]))
    tracemalloc.start()
    stream = fed(bb.Accumulator(edges=[0, 1]))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2e6 and stream.summary().count.sum()


def test_threads_may_share_one():
    stream = bb.Accumulator(edges=[-1, 0, 1])

    def work(_):
        fed(stream, by="code").summary()
        stream.__iadd__(fed(bb.Accumulator(edges=[-1, 0, 1]), by="code"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_alike(stream.summary(), sum([at_once("x", "code", edges=[-1, 0, 1])] * 8))


@pytest.mark.parametrize("options", [{"blocks": 2}, {"edges": [1, 1.5, 2], "quantiles": 0.5}])
def test_memory_does_not_grow_with_the_rows(options):
    stream, held = bb.Accumulator(**options), []
    stream.add(*RNG.uniform(1, 2, (2, 5000)))
    tracemalloc.start()
    for _ in range(40):
        stream.add(*RNG.uniform(1, 2, (2, 5000)))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held) < 1e6


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_small_dataframes_wait_as_arrays_do_and_are_checked_as_before(library):
    module = pytest.importorskip(library)
    frame = module.table if library == "pyarrow" else module.DataFrame
    rng = np.random.default_rng(0)
    rows = {"x": rng.random(90), "y": rng.normal(size=90), "g": np.arange(90) % 3}
    stream = bb.Accumulator(edges=[0, 0.5, 1])
    for start in (0, 30, 60):
        batch = {name: own[start : start + 30] for name, own in rows.items()}
        stream.add("x", "y", frame(batch), by="g")
    with pytest.raises(ValueError, match="no column is named 'y'"):
        stream.add("x", "y", frame({"x": rows["x"], "g": rows["g"]}), by="g")
    with pytest.raises(ValueError, match="earlier rows"):
        stream.add("x", "y", frame(rows | {"h": rows["g"]}), by="h")
    with pytest.raises(ValueError, match="y is infinite"):
        stream.add("x", "y", frame(rows | {"y": np.full(90, np.inf)}), by="g")
    with pytest.raises(TypeError, match="y must hold numbers"):
        stream.add("x", "y", frame(rows | {"y": ["a"] * 90}), by="g")
    found = stream.summary().to_dict()
    wanted = bb.summarize_groups("x", "y", "g", data=rows, edges=[0, 0.5, 1]).to_dict()
    assert found["count"].tolist() == wanted["count"].tolist()
    assert found["y_mean"] == pytest.approx(wanted["y_mean"], rel=1e-12)
