"""Text and categorical x."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_close

import blockband as bb

NAMES = ["$cheap$", "_mid", "dear"]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 3, 900)
    columns = {"kind": np.array(NAMES)[code], "code": code, "y": code + rng.exponential(size=900)}
    columns |= {"w": rng.random(900), "firm": rng.integers(0, 60, 900)}
    return pd.DataFrame(columns | {"g": rng.choice(["a", "b"], 900)})


@pytest.mark.parametrize(
    "kind",
    [
        list,
        lambda own: np.array(own, object),
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda own: pl.Series(own, dtype=pl.Categorical),
        pa.array,
        lambda own: pa.array(own).dictionary_encode(),
        lambda own: np.ma.masked_equal(np.array(own, str), "None"),
    ],
)
def test_each_label_is_a_block(kind):
    found = bb.summarize(kind(["b", "a", None, "b", "a"]), [1, 2, 3, 5, np.nan])
    assert found.categories == ["a", "b"]
    assert (found.y_mean.tolist(), found.dropped, found.outside) == ([2, 3], 2, 0)
    assert found.block_of(kind(["b", None, "c"])).tolist() == [1, -1, -1]
    assert found.predict("b") == 3


def test_declared_orders_hold_and_numbers_stay_numbers():
    sizes = pd.Categorical(["big", "small", "big"], ["small", "unused", "big"])
    assert bb.summarize(sizes, [1, 2, 3]).categories == ["small", "big"]
    bins = pd.cut([1, 7, 12], [0, 5, 10, 15])
    assert bb.summarize(bins, [1, 2, 3]).categories == list(bins.categories)
    assert bb.summarize(pd.Categorical([1, 5]), [1, 2]).x_mean.tolist() == [3]


@pytest.mark.parametrize(
    "options", [{"weights": "w", "quantiles": [0.5]}, {"controls": "w", "clusters": "firm"}]
)
def test_figures_of_y_are_those_of_the_codes(rows, options):
    found = bb.summarize_groups("kind", "y", "g", data=rows, **options).to_dict()
    expected = bb.summarize_groups("code", "y", "g", "unique", data=rows, **options).to_dict()
    assert found.pop("category").tolist() == 2 * NAMES
    for name in list(found)[1:]:
        of_x = name.startswith("x") or name in ("left", "right", "slope")
        assert_close(found[name], np.nan * found[name] if of_x else expected[name], 1, 1e-9, name)


def test_figures_that_need_an_order_are_nan_or_refused(rows):
    found = bb.summarize("kind", "y", data=rows)
    assert np.isnan(found.edges).all()
    for figure in (lambda: found.fit, found.test_linearity, lambda: found.plot(fit=True)):
        with pytest.raises(ValueError, match="kind has categories"):
            figure()
    known = {name for name, value in found.overview().items() if value == value}
    assert known == {"rows", "blocks", "dropped", "outside", "flatness_pvalue"}
    assert found.test_flatness().statistic == pytest.approx(bb.anova(rows.y, rows.kind).statistic)
    assert_close(found.spread("global"), found.spread())


@pytest.mark.parametrize("options", [{}, {"clusters": "firm"}])
def test_the_order_of_categories_changes_no_figure(rows, options):
    labels = pd.Categorical([f"c{i % 30}" for i in range(9000)])
    many = pd.concat([rows] * 10).assign(firm=np.arange(9000) % 449)
    mixed = labels.reorder_categories(np.random.default_rng(0).permutation(labels.categories))
    first, second = (bb.summarize(x, "y", data=many, **options) for x in (labels, mixed))
    order = second.block_of(first.categories)
    assert_close(second.band("mean").upper[order], first.band("mean").upper, 1, 1e-9)
    assert second.test_flatness().pvalue == pytest.approx(first.test_flatness().pvalue)


def test_sums_and_comparisons_match_categories_by_name(rows):
    early = (rows.kind == "dear") | ((rows.kind == "_mid") & (rows.g == "a"))
    none = rows[:0].astype({"kind": "string"})  # no objects would have no type
    parts = [bb.summarize("kind", "y", data=own) for own in (rows[early], none, rows[~early])]
    sum(parts).save(file := io.BytesIO())
    total, whole = bb.load(io.BytesIO(file.getvalue())), bb.summarize("kind", "y", data=rows)
    assert total == sum(parts) and total.categories == NAMES
    assert_close(total.y_sem, whole.y_sem)
    comparison = parts[0].compare(parts[2])
    assert comparison.categories == NAMES
    assert_close(comparison.difference, [np.nan, parts[0].y_mean[0] - parts[2].y_mean[1], np.nan])
    with pytest.raises(TypeError, match="categories"):
        whole + bb.summarize("code", "y", data=rows)


def test_a_baseline_fixes_the_categories(rows):
    baseline = bb.summarize("kind", "y", data=rows)
    today = bb.summarize(["dear", "new", "dear"], [1, 2, 3], like=baseline, quantiles=0.5)
    assert (today.categories, today.count.tolist(), today.outside) == (NAMES, [0, 0, 2], 1)
    assert today.quantiles[2, 0] == 2
    with pytest.raises(TypeError, match="like has categories"):
        bb.summarize("code", "y", data=rows, like=baseline)
    with pytest.raises(TypeError, match="like has numbers"):
        bb.summarize("kind", "y", data=rows, like=bb.summarize("code", "y", data=rows))


def test_text_and_numbers_mix_as_features(rows):
    found = bb.summarize_columns(["w", "kind"], "y", 4, data=rows, by="g")
    assert found["kind", "b"] == bb.summarize_groups("kind", "y", "g", data=rows)["b"]
    assert found["w", "a"] == bb.summarize_groups("w", "y", "g", 4, data=rows)["a"]
    assert found.to_dict()["category"].tolist() == [None] * 8 + 2 * NAMES
    today = bb.summarize_columns(["w", "kind"], "y", data=rows, by="g", like=found)
    assert (today.compare(found).overview()["pvalue"] > 0.99).all()
    ax = found.plot(fit=True)[1]
    ax.figure.canvas.draw()
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [
        r"\$cheap\$",
        "\u200b_mid",
        "dear",
    ]
    first, second = ax.lines
    assert first.get_linestyle() == "None" and (first.get_xdata() < second.get_xdata()).all()


def test_a_second_plot_keeps_the_categories_places(rows):
    ax = bb.plot("kind", "y", data=rows)
    bb.plot(["new", "dear"] * 3, np.arange(6), ax=ax)
    assert ax.lines[1].get_xdata().tolist() == [2, 3]


def test_text_that_was_meant_as_numbers_is_refused():
    values = np.linspace(0, 1, 500)
    with pytest.raises(ValueError, match="look like numbers"):
        bb.summarize(values.astype(str), values)
    assert len(bb.summarize(values.astype(str), values, "unique")) == 500
    with pytest.raises(TypeError, match="must hold numbers"):
        bb.summarize(np.array(["n/a", 1.5, 2.5], object), [1, 2, 3])
    for option in ({"blocks": 2}, {"edges": [0, 1]}, {"every": 1}, {"within": [1] * 4}):
        with pytest.raises(TypeError, match="a block each"):
            bb.summarize(list("abab"), [1, 2, 3, 4], **option)


@pytest.mark.parametrize(
    "options", [{}, {"weights": "w", "quantiles": [0.5]}, {"controls": "w", "clusters": "firm"}]
)
def test_long_columns_give_what_their_codes_do(rows, options):
    many = pd.concat([rows] * 20, ignore_index=True)
    many.loc[::50, ["kind", "code"]] = np.nan
    many.loc[::701, "y"] = many.loc[::703, "w"] = np.nan
    many["whole"] = 2**60 + many.firm
    for y in ("y", "whole"):
        found = bb.summarize("kind", y, data=many, **options)
        expected = bb.summarize("code", y, data=many, edges=[0, 1, 2, 3], **options)
        assert (found.count.tolist(), found.dropped) == (expected.count.tolist(), expected.dropped)
        for name in ("y_mean", "y_var", "y_sem", *["quantiles"] * ("quantiles" in options)):
            assert_close(getattr(found, name), getattr(expected, name))
    many.loc[5001, "y"] = np.inf
    with pytest.raises(ValueError, match="y is infinite at row 5001"):
        bb.summarize("kind", "y", data=many, **options)


@pytest.mark.parametrize("clustered", [False, True])
def test_the_order_of_categories_changes_no_comparison(clustered):
    rng = np.random.default_rng(0)
    labels = pd.Categorical([f"c{i % 40}" for i in range(2400)])
    ys = rng.lognormal(sigma=1.5, size=(2, 2400))
    options = {"clusters": rng.integers(0, 50, 2400)} if clustered else {}
    first, second = (
        bb.summarize(x, ys[0], **options).compare(bb.summarize(x, ys[1], **options))
        for x in (labels, labels.reorder_categories(rng.permutation(labels.categories)))
    )
    assert second.pvalue == pytest.approx(first.pvalue)
    order = [second.categories.index(label) for label in first.categories]
    assert_close(second.band().upper[order], first.band().upper, 1, 1e-9)
    assert_close(
        first.difference,
        np.subtract(*ys).reshape(-1, 40).mean(axis=0)[labels.codes[:40].argsort()],
        1,
    )


def test_categories_cannot_be_balanced(rows):
    with pytest.raises(TypeError, match="balance cannot apply"):
        bb.summarize("kind", "y", data=rows, weights="w", balance="weight")
