"""A wrong argument, or one past a limit, is refused before any work."""

import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import blockband as bb
from blockband.api import call, hypothesis
from blockband.core import limits
from blockband.inputs import labels
from blockband.passes import quantiles

X = np.arange(202.0)
TEXT = X.astype(str)


@pytest.fixture
def no_work(monkeypatch):
    def fail(*_, **__):
        pytest.fail("the work began")

    for module, name in [(call, "run"), (hypothesis, "measure_columns"), (labels, "_by_sorting")]:
        monkeypatch.setattr(module, name, fail)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": [2, 1]}, "must not decrease"),
        ({"edges": ["2024-01-02", "2024-01-01"]}, "must not decrease"),
        ({"edges": [1, "soon"]}, "all numbers, or all times"),
        ({"edges": np.ma.masked_equal([0, 1, 2], 1)}, "masked"),
        ({"edges": np.arange(5_000_002)}, "the limit is 5,000,000"),
        ({"blocks": 10**6, "quantiles": np.linspace(0, 1, 51)}, "the limit is 50,000,000"),
        ({"nan_policy": "skip"}, "'omit' or 'raise'"),
    ],
)
def test_options_are_checked_before_any_chunk_is_read(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bb.summarize_chunks(lambda: pytest.fail("a chunk was read"), **options)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: bb.summarize_groups(X, X, TEXT[1:]), "same length"),
        (lambda: bb.summarize(X, X, clusters=TEXT, controls=X[1:]), "same length"),
        (lambda: bb.summarize(X, X, clusters=5), "array or a sequence"),
        (lambda: bb.summarize_columns([X, X.astype(complex)], X), "must hold numbers"),
        (lambda: bb.summarize_columns([X, X[1:]], X), "same length"),
        (lambda: bb.ttest(X, TEXT), "must hold numbers"),
        (lambda: bb.ttest(X, alternative="more"), "alternative must be"),
        (lambda: bb.ztest(X, mean=0, sigma=1, alternative="more"), "alternative must be"),
        (lambda: bb.anova([X, X, TEXT]), "must hold numbers"),
        (lambda: bb.plot(X, X, colour="red"), "unknown option 'colour'"),
        (lambda: bb.plot(X, X, color="reddish"), "not a valid value for color"),
        (lambda: bb.plot([X, X], X, style="bars"), "'line' or 'dots'"),
        (lambda: bb.plot(X, X, slope="own"), "'local' or 'global'"),
        (lambda: bb.plot(X, X, ylim=(0, np.inf)), "two finite ends"),
        (lambda: bb.plot(X, X, xlim=(0, 1, 2)), "two finite ends"),
        (lambda: bb.plot(X.astype("M8[D]"), X, logx=True), "log axis"),
        (lambda: bb.plot(X, X, ax=Figure()), "one Axes, not Figure"),
        (lambda: bb.plot(X, [X, X], ax=Figure().subplots()), "each of 2 panels"),
        (lambda: bb.plot(X, X, by=np.arange(202) % 41), "too many to overlay"),
        (lambda: bb.plot(np.ones((202, 101)), X), "too many to draw as panels"),
    ],
)
def test_columns_and_looks_are_checked_before_the_work(work, message, no_work):
    with pytest.raises((TypeError, ValueError), match=message):
        work()


def test_blocks_times_levels_over_all_groups(monkeypatch):
    monkeypatch.setattr(limits, "MOST_QUANTILES", 12)
    options = {"by": X % 2, "edges": [0, 99, 202]}
    assert len(bb.summarize_groups(X, X, quantiles=[0, 0.5, 1], **options)) == 2
    with pytest.raises(ValueError, match="4 blocks × 4 levels"):
        bb.summarize_groups(X, X, quantiles=[0, 0.1, 0.5, 1], **options)


def test_many_quantiles_take_little_more_memory_than_their_result():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    levels = np.linspace(0, 1, 101)
    bb.summarize(x, y, 20_000, quantiles=[0.5])  # compiles
    tracemalloc.start()
    found = bb.summarize(x, y, 20_000, quantiles=levels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * found.quantiles.nbytes
    assert_allclose(found.quantiles, np.quantile(y[x.argsort()].reshape(-1, 10), levels, 1).T)


@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_in_batches_from_chunks(weighted, monkeypatch, hold_nothing):
    monkeypatch.setattr(quantiles, "_BATCH", 20)
    x, y, w = np.random.default_rng(0).random((3, 600))
    y[::50] = np.nan
    options = {"edges": [0.1, 0.1, 0.1, *np.linspace(0.1, 0.9, 30)], "quantiles": np.arange(7) / 6}
    chunks = [(x[:99], y[:99], w[:99]), (x[99:], y[99:], w[99:])]
    found = bb.summarize_chunks(lambda: chunks, weights=2 if weighted else None, **options)
    expected = bb.reference.summarize(x, y, weights=w if weighted else None, **options)
    assert_allclose(found.quantiles, expected.quantiles, rtol=1e-12)
