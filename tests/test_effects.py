"""Fixed effects, two-way clusters and the coefficients of controls."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import blockband as bb
from blockband.reference import curves as reference
from blockband.stats import effects

rng = np.random.default_rng(0)
N = 1500
FIRM, YEAR, SHOP = np.arange(N) % 150, rng.integers(0, 70, N), rng.integers(0, 5, N)
X, W, WEIGHTS = rng.normal(size=N) + FIRM / 99, rng.normal(size=N), rng.uniform(1, 2, N)
Y = X + W + np.sin(FIRM) + np.cos(YEAR) + rng.normal(size=N)
ROWS = pd.DataFrame({"x": X, "y": Y, "w": W, "p": WEIGHTS, "firm": FIRM, "year": YEAR})
EFFECTS = {
    "one": [FIRM],
    "two": [YEAR, FIRM],
    "three": [FIRM, YEAR, SHOP],
    "nested": [FIRM, FIRM // 10],
    "disconnected": [FIRM, YEAR + 70 * (FIRM < 75)],
}


@pytest.fixture(params=["dense", "sparse"])
def both_solvers(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(effects, "_DENSE", 0)
        monkeypatch.setattr(effects, "_BATCH", 1000)


@pytest.mark.parametrize("name", EFFECTS)
def test_means_equal_the_reference(name, both_solvers):
    summary = bb.summarize(X, Y, 5, controls=W, absorb=EFFECTS[name], weights=WEIGHTS)
    blocks = np.eye(5)[summary.edges[1:-1].searchsorted(X, "right")]
    fit = reference.regress(np.c_[W, blocks, blocks * X[:, None]], Y, EFFECTS[name], WEIGHTS)
    adjusted = Y - fit.effects - fit.coefficients[0] * (W - np.average(W, weights=WEIGHTS))
    expected = bb.reference.summarize(X, adjusted, 5, weights=WEIGHTS)
    assert_allclose(summary.y_mean, expected.y_mean, atol=1e-8)
    assert_allclose(summary.y_var, expected.y_var, rtol=1e-8)


@pytest.mark.parametrize("name", ["one", "two", "three", "nested"])
@pytest.mark.parametrize("clusters", [[FIRM], [YEAR, FIRM]], ids=len)
def test_coefficients_equal_the_reference(name, clusters):
    options = {"absorb": EFFECTS[name], "clusters": clusters, "weights": WEIGHTS}
    fit, expected = (
        bb.regress(X, Y, controls=W, **options),
        reference.regress(np.c_[X, W], Y, **options),
    )
    table = fit.coefficients
    assert_allclose([fit.slope, *table["estimate"]], expected.coefficients)
    assert_allclose([fit.stderr, *table["stderr"]], np.diag(expected.covariance) ** 0.5)
    assert bb.summarize(X, Y, 6, controls=W, **options).fit.stderr == approx(fit.stderr)
    assert pickle.loads(pickle.dumps(fit)) == fit


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("clusters", [None, ["firm"], ["firm", "year"]], ids=str)
def test_a_panel_with_singletons_against_pyfixest(clusters):
    pyfixest = pytest.importorskip("pyfixest")
    rows = ROWS.assign(firm=np.where(np.arange(N) < 200, -np.arange(N) - 1, FIRM))
    errors = {"CRV1": "+".join(clusters)} if clusters else "hetero"
    expected = pyfixest.feols("y ~ x + w | firm + year", rows, errors, weights="p")
    options = {"absorb": ["firm", "year"], "clusters": clusters, "weights": "p"}
    fit = bb.regress("x", "y", data=rows, controls="w", **options)
    assert_allclose([fit.slope, *fit.coefficients["estimate"]], expected.coef(), rtol=1e-7)
    assert_allclose([fit.stderr, *fit.coefficients["stderr"]], expected.se(), rtol=0.02)


@pytest.mark.parametrize("more", [{}, {"clusters": FIRM}, {"errors": "classical"}], ids=list)
def test_absorbing_agrees_with_indicators(more):
    side = rng.random(N) < 0.5
    edges = [None, 0, 1, None]
    absorbed = bb.summarize_groups(X, Y, side, edges=edges, controls=W, absorb=SHOP, **more)
    dense = bb.summarize_groups(X, Y, side, edges=edges, controls=[W, SHOP.astype(str)], **more)
    for label, expected in dense.items():
        found = absorbed[label]
        assert_allclose(found.y_mean, expected.y_mean)
        assert_allclose(found.fit.predict([0, 1]), expected.fit.predict([0, 1]))
        assert_allclose(found.fit.residual_std, expected.fit.residual_std)
        assert_allclose(found.fit.stderr, expected.fit.stderr, rtol=0.02)
        assert_allclose(found.y_sem, expected.y_sem, rtol=0.1)


def test_comparing_needs_the_same_levels():
    options = {"edges": [None, 0, 1, None], "absorb": YEAR % 9}
    halves = bb.summarize_groups(X, X + YEAR % 9 + 2 * (W > 0), W > 0, **options)
    assert_allclose(halves[True].compare(halves[False]).difference, 2)
    apart = bb.summarize_groups(X, Y, FIRM % 2, edges=[None, 0, 1, None], absorb=FIRM)
    comparison = apart[0].compare(apart[1])
    assert np.isnan(comparison.pvalue) and "lacks a level of effect" in comparison.notes


def test_many_labels_are_absorbed_unasked():
    named = bb.summarize(X, Y, 5, controls=FIRM.astype(str))
    assert_allclose(named.y_sem, bb.summarize(X, Y, 5, absorb=FIRM).y_sem)


def test_labels_and_controls_that_the_effects_take():
    columns = {"shop": SHOP.astype(str), "size": FIRM * 1.0}
    fit = bb.regress(X, Y, controls=columns, absorb=FIRM)
    expected = reference.regress(np.c_[X, np.eye(5)[SHOP][:, 1:]], Y, [FIRM])
    assert fit.coefficients["term"].tolist() == [f"shop={k}" for k in range(1, 5)] + ["size"]
    assert_allclose(fit.coefficients["estimate"], [*expected.coefficients[1:], np.nan])
    assert "size       NaN: collinear" in repr(fit)
    assert bb.regress(X, Y).coefficients is None


def test_rows_without_a_label_are_dropped():
    firm = np.where(np.arange(N) < 9, np.nan, FIRM)
    found = bb.summarize(X, Y, 5, absorb=firm, clusters=[YEAR, firm])
    expected = bb.summarize(X[9:], Y[9:], 5, absorb=FIRM[9:], clusters=[YEAR[9:], FIRM[9:]])
    assert found.dropped == 9 and "in 70 and 150 clusters" in repr(found)
    assert_allclose(found.y_sem, expected.y_sem)


def test_a_block_within_one_cluster_has_no_error():
    summary = bb.summarize(X, Y, edges=[None, 0, None], absorb=YEAR, clusters=FIRM * (X >= 0))
    assert np.isnan(summary.y_sem).tolist() == [True, False]


def test_a_way_of_clusters_needs_two_labels_in_some_group():
    rows = ROWS.assign(late=YEAR > 35, part=FIRM * (YEAR > 35))
    with pytest.raises(ValueError, match="in late have one label in each group"):
        bb.summarize_groups("x", "y", "late", 3, data=rows, clusters=["firm", "late"])
    found = bb.summarize_groups("x", "y", "late", 3, data=rows, clusters=["year", "part"])
    assert np.isfinite(found[True].y_sem).all()
    assert all("NaN: too few clusters" in repr(own) for own in (found[False], found[False].fit))


def test_streams(hold_nothing):
    options = {"controls": "w", "absorb": ["firm", "year"], "clusters": ["firm", "year"]}
    expected = bb.summarize("x", "y", 5, data=ROWS, **options)
    found = bb.summarize_chunks(lambda: [ROWS[:700], ROWS[700:]], 5, x="x", y="y", **options)
    assert_allclose(found.y_sem, expected.y_sem)
    assert found.test_linearity().pvalue == approx(expected.test_linearity().pvalue)


def test_a_long_chain_converges_or_is_refused(monkeypatch):
    first, second = np.arange(N) // 4, (np.arange(N) + 2) // 4
    expected = reference.regress(X[:, None], Y, [first, second]).coefficients[0]
    assert bb.regress(X, Y, absorb=[first, second]).slope == approx(expected)
    monkeypatch.setattr(effects, "MOST_STEPS", 20)
    with pytest.raises(ValueError, match="did not converge"):
        bb.regress(X, Y, absorb=[first, second])


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (FIRM, {"absorb": FIRM}, "cannot be told from the effects"),
        (X, {"absorb": np.arange(N)}, "cannot be told from the effects"),
        (X, {"clusters": [FIRM, YEAR, SHOP]}, "one column or two, not 3"),
        (X, {"clusters": [FIRM, pd.Series(0 * FIRM, name="land")]}, "in land have one label"),
        (X, {"clusters": [YEAR, FIRM], "controls": FIRM}, "is the column of clusters"),
        (X, {"absorb": FIRM, "edges": np.linspace(-9, 9, 2), "quantiles": 0.5}, "quantiles"),
    ],
)
def test_refusals(x, options, words):
    with pytest.raises(ValueError, match=words):
        bb.summarize(x, Y, **options)


def test_levels_hold_in_a_panel():
    draws, covered, rejected = np.random.default_rng(1), [], []
    firm, year = np.divmod(np.arange(1200), 8)
    for _ in range(150):
        x = draws.lognormal(size=1200) + draws.random(150)[firm]
        effect = 3 * draws.normal(size=150)[firm] + year
        noise = draws.normal(size=150)[firm] * (year - 3.5) / 3 + draws.normal(size=1200)
        summary = bb.summarize(x, effect + noise, 8, absorb=[firm, year], clusters=firm)
        band, truth = summary.band("mean"), np.mean(effect)
        covered.append((band.lower < truth) & (truth < band.upper))
        rejected.append([summary.fit.pvalue < 0.05, summary.test_flatness().pvalue < 0.05])
    assert 0.93 < np.mean(covered) < 0.97
    assert np.mean(rejected, axis=0).max() < 0.1


def test_a_control_that_is_the_clusters_leaves_the_level_its_error():
    rng = np.random.default_rng(0)
    firm, (x, noise) = rng.integers(0, 50, 4000), rng.normal(size=(2, 4000))
    y, firm = x + rng.normal(size=50)[firm] + noise, firm.astype(str)
    for option in ("controls", "absorb"):
        found = bb.summarize(x, y, 5, clusters=firm, **{option: firm})
        np.testing.assert_allclose(found.fit.intercept_stderr, 4000**-0.5, rtol=0.02)
