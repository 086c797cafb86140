"""Blocks that follow a baseline."""

import io

import numpy as np
import pandas as pd
import pytest
from checks import assert_same

import blockband as bb


def day(seed, n=3000, stretch=1.0):
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b", "c"], n)
    x = stretch * rng.normal(size=n) + 5 * (group == "b")
    when = pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(x, "D")
    columns = {"x": x, "whole": 2**60 + (10 * x).astype(int), "when": when, "g": group}
    return pd.DataFrame(columns | {"y": x + rng.normal(size=n), "w": rng.random(n)})


def reloaded(result):
    result.save(file := io.BytesIO())
    file.seek(0)
    return bb.load(file)


def opened(summary):
    return [None, *summary.edges[1:-1], None]


@pytest.mark.parametrize("x", ["x", "whole", "when"])
def test_a_result_adds_to_and_compares_with_its_baseline(x):
    old, new = day(0), day(1, stretch=2)
    baseline = reloaded(bb.summarize(x, "y", 8, data=old))
    today = reloaded(bb.summarize(x, "y", data=new, like=baseline))
    assert_same(today, bb.summarize(x, "y", data=new, edges=opened(baseline)))
    both = bb.summarize(x, "y", data=pd.concat([old, new]), like=baseline)
    for total in (today + baseline, baseline + today):
        assert_same(total, both, 1e-9)
        assert repr(total.edges) == repr(both.edges)
        assert (total + baseline).count.sum() == 9000
    assert np.allclose(
        today.compare(baseline).difference, -baseline.compare(today).difference, 0, 0.2
    )


@pytest.mark.parametrize("x", ["x", "whole", "when"])
def test_each_group_has_its_own_blocks(x):
    old, new = day(0), day(1, stretch=2)
    new.loc[:9, "g"], new.loc[10:14, "g"], new.loc[15:19, "y"] = "new", None, np.nan
    baseline = bb.summarize_groups(x, "y", "g", 5, data=old)
    options = {"weights": "w", "quantiles": [0.5]}
    today = bb.summarize_groups(x, "y", "g", data=new, like=baseline, **options)
    for label in baseline:
        alone = bb.summarize(x, "y", data=new[new.g == label], like=baseline[label], **options)
        assert_same(today[label], alone, 1e-9)
        assert repr(today[label].edges) == repr(alone.edges)
    assert (today["new"].count.tolist(), today.dropped) == ([10], 5)
    plain = bb.summarize_groups(x, "y", "g", data=new, like=baseline)
    assert (baseline + plain + plain)["new"].count.tolist() == [20]
    assert bb.summarize_groups(x, "y", "g", data=new[:0], like=baseline) + baseline == baseline
    checks = reloaded(today.compare(baseline))
    assert (list(checks), list(checks.skipped)) == (["a", "b", "c"], ["new"])
    assert checks["b"] == today["b"].compare(baseline["b"])


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize(("x", "y"), [(["x", "w"], "y"), ("x", ["y", "w"])])
def test_each_column_has_its_own_blocks(x, y, by):
    old, new = day(0), day(1)
    old.loc[:500, "w"] = np.nan
    baseline = bb.summarize_columns(x, y, 4, data=old, by=by)
    today = bb.summarize_columns(x, y, data=new.assign(y=new.y + 1), by=by, like=baseline)
    assert list(today) == list(baseline)
    for label in today:
        assert np.array_equal(today[label].edges[1:-1], baseline[label].edges[1:-1])
    table = today.compare(baseline).overview()
    assert np.array_equal(table["pvalue"] < 1e-6, (table["column"] != "w") | (y == "y"))
    assert "Comparisons by column" in repr(today.compare(baseline))


def test_what_like_refuses():
    rows = day(0)
    refused = {
        "calendar": bb.summarize("when", "y", data=rows, every="1d"),
        "overlap": bb.summarize("whole", "y", data=rows, ties="split"),
        "does not tell apart": bb.summarize_groups("x", "y", "g", data=rows),
    }
    for words, baseline in refused.items():
        with pytest.raises(ValueError, match=words):
            bb.summarize("x", "y", data=rows, like=baseline)
    baseline = bb.summarize("x", "y", 4, data=rows)
    with pytest.raises(ValueError, match="not both"):
        bb.summarize("x", "y", 4, data=rows, like=baseline)
    with pytest.raises(TypeError, match="like must be"):
        bb.summarize("x", "y", data=rows, like=baseline.edges)
    with pytest.raises(ValueError, match="edges differ"):
        bb.summarize("x", "y", data=rows, like=baseline) + bb.summarize("x", "y", 4, data=day(1))
    with pytest.raises(ValueError, match="no column 'w'"):
        bb.summarize_columns(
            ["w"], "y", data=rows, like=bb.summarize_columns(["x"], "y", data=rows)
        )
    with pytest.raises(ValueError, match="none of these groups"):
        bb.summarize_groups("x", "y", rows.w > 0.5, data=rows, like=refused["does not tell apart"])


@pytest.mark.parametrize(
    ("x", "cut", "near"),
    [
        (np.array([-3.0, -2, 5, 6]), 0, [-0.1, 0.0]),
        (np.array([-3, -2, 5, 6]), 0.5, [0.4, 0.5]),
        (2**60 + np.array([-3, -2, 5, 6]), 2**60 + 1, [2**60, 2**60 + 1]),
        (np.array([0, 1, 8, 9], "M8[D]"), "1970-01-04T12", np.array([83, 84], "M8[h]")),
    ],
)
def test_a_baselines_cuts_are_its_edges(x, cut, near):
    baseline = bb.summarize(x, np.arange(4), 2, cuts=cut)
    assert baseline.block_of(near).tolist() == [0, 1]
    assert baseline.edges[1] == baseline.to_dict()["right"][0] == near[1]
    today = bb.summarize(near, [7, 9], like=reloaded(baseline))
    assert today.y_mean.tolist() == [7, 9]
    assert (baseline + today)._blocks.cuts[0] == near[1]


def test_cuts_without_rows_between_them_and_in_new_groups():
    x = np.array([-3.0, -2, 5, 6])
    assert bb.summarize(x, x, 2, cuts=[0, 2]).block_of([-1, 0, 1, 2]).tolist() == [0, -1, -1, 1]
    baseline = bb.summarize_groups(x, x, ["a"] * 4, 2, cuts=[0, 9])
    today = bb.summarize_groups([-1, 1, -1, 1], x, list("aabb"), like=baseline)
    assert [own.edges.tolist() for own in today.values()] == [[-np.inf, 0, np.inf]] * 2
