"""What a job that runs every day meets: clock changes, quiet days, baselines and running totals."""

import io
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_same

import blockband as bb
from blockband.cli import main

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.random((120, 3)), columns=["load", "heat", "wind"]).assign(
    t=pd.date_range("2024-03-29", periods=120, freq="h", tz="Europe/Berlin"),
    site=["p", "q"] * 60,
    team=["p", "q", "r"] * 40,
)


@pytest.fixture(autouse=True)
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)

    def command(words, fails=False):
        assert main(words.split()) == fails
        out, err = capsys.readouterr()
        return err if fails else out and pd.read_csv(io.StringIO(out))

    return command


def test_local_days_from_files(command, held_or_streamed):
    days = [24, 24, 23, 24, 24, 1]
    words = "rows.csv -x t -y heat --every 1d"
    assert "UTC+01:00 and UTC+02:00" in command(words, fails=True)
    assert command(f"{words} --tz Europe/Berlin")["count"].tolist() == days
    assert command(f"{words} --tz UTC")["count"].tolist() == [1, 24, 24, 24, 24, 23]
    ROWS.assign(t=ROWS.t.dt.tz_convert("UTC")).to_parquet("rows.parquet")
    found = bb.summarize_file("rows.parquet", "t", "heat", every="1d", tz=ROWS.t.dt.tz)
    assert (found.count.tolist(), found.tz) == (days, "Europe/Berlin")
    for options in ({"every": "1h"}, {"blocks": 3}):  # which no offset moves
        assert bb.summarize_file("rows.csv", "t", "heat", **options).tz == "UTC"
    assert "no time zone is named" in command(f"{words} --tz Berlin", fails=True)
    assert "leave out --tz" in command("rows.csv -x load -y heat --tz UTC", fails=True)


@pytest.mark.parametrize("zone", ["+01:00", "-05:30", "+00:00"])
@pytest.mark.parametrize(
    ("spelling", "given"),
    [("%Y-%m-%dT%H:%M:%S.%f%z", False), ("%d %b %Y %H:%M %z", False), ("%z %y%m%d %H", True)],
)
def test_one_offset_gives_its_own_days(zone, spelling, given):
    times = pd.date_range(f"2024-01-01T00:00{zone}", periods=48, freq="h")
    pd.DataFrame({"t": times.strftime(spelling), "y": 1}).to_csv("one.csv", index=False)
    found = bb.summarize_file(
        "one.csv", "t", "y", every="1d", date_format=spelling if given else None
    )
    assert found.count.tolist() == [24, 24]


@pytest.mark.parametrize("empty", ["empty.csv", "empty.parquet"])
@pytest.mark.parametrize("by", ["--by site", "--by site --by team", "--by-file"])
def test_a_day_without_rows(command, held_or_streamed, empty, by):
    ROWS[:0].to_csv("empty.csv", index=False)
    ROWS[:0].to_parquet("empty.parquet")
    daily = f"-x t -y heat {by} --every 1d --tz Europe/Berlin"
    command(f"rows.csv {daily} -o busy.bb")
    command(f"{empty} {daily} -o quiet.bb")
    assert command("quiet.bb busy.bb").equals(command("busy.bb"))
    command(f"rows.csv -x load -y heat {by} -k 2 -o base.bb")
    check = f"-x load -y heat {by} --like base.bb --against base.bb"
    quiet = command(f"{empty} {check}")
    assert quiet.empty and {"difference", "left", "block"} < set(quiet)
    assert command(f"{empty} {check} --overview").empty


def test_a_day_with_one_group_and_a_baseline_with_none(command):
    ROWS[ROWS.site == "p"].to_csv("p.csv", index=False)
    command("rows.csv -x load -y heat --by site -k 2 -o sites.bb")
    command("rows.csv -x load -y heat -k 2 -o all.bb")
    check = "-x load -y heat --by site --like {0} --against {0}".format
    assert command(f"p.csv {check('sites.bb')}").site.tolist() == ["p", "p"]
    both = command(f"rows.csv {check('all.bb')}")
    alone = command(f"rows.csv {check('all.bb')} --only q")
    assert both.difference[2:].tolist() == alone.difference.tolist()


def test_another_column_is_refused(command):
    command("rows.csv -x load -y heat --by site --edges 0,0.5,1 -o base.bb")
    for words, fault in {
        "-x wind -y heat --by site --like base.bb": "x is 'wind' here but 'load'",
        "-x wind -y heat --by site --edges 0,0.5,1 --against base.bb": "x is 'wind'",
        "-x load -y wind --by site --like base.bb --against base.bb": "y is 'wind'",
        "-x load -y heat --by team --like base.bb --against base.bb": "by is 'team'",
        "-x site -y heat --against base.bb": "add --like base.bb",
    }.items():
        assert fault in command(f"rows.csv {words}", fails=True)


@pytest.mark.parametrize(
    "change", [{"x": "wind"}, {"y": "wind"}, {"by": "team"}, {"weights": "load"}]
)
def test_an_accumulator_refuses_another_column(change):
    usual = {"x": "load", "y": "heat", "by": "site", "weights": "wind"}
    stream, other = bb.Accumulator(edges=[0, 1]), bb.Accumulator(edges=[0, 1])
    stream.add(**usual, data=ROWS)
    stream.add(**{role: ROWS[name].to_numpy() for role, name in usual.items()})
    other.add(**usual | change, data=ROWS)
    stream.save("stream.bb")
    for own in (stream, bb.load("stream.bb")):
        with pytest.raises(ValueError, match="use the same column"):
            own.add(**usual | change, data=ROWS)
        with pytest.raises(ValueError, match="use the same column"):
            own + other
        assert "240 rows" in repr(own)


def test_a_small_group_leaves_new_groups_their_cuts():
    x = np.arange(-50.0, 50)
    baseline = bb.summarize_groups(np.r_[9, x], np.r_[9, x], ["a"] + ["b"] * 100, 4, cuts=[0])
    labels = ["new", "b", "a", "b"] * 25
    stream = bb.Accumulator(like=baseline)
    stream.add(x, x, by=labels)
    today = bb.summarize_groups(x, x, labels, like=baseline)
    for found in (today, stream.summary(), bb.summarize_groups(x, x, labels, like=today)):
        assert found["new"].edges.tolist() == [-np.inf, 0, np.inf]
        assert (found["a"]._blocks.cuts, found["b"]._blocks.cuts.tolist()) == (None, [0])


@pytest.mark.parametrize("x", [np.arange(10) / 10, np.arange(-5, 5) / 3, np.arange(10) * 1e-9])
@pytest.mark.parametrize(("then", "now"), [("f4", "f8"), ("f8", "f4"), ("f4", "f4")])
def test_a_change_of_float_is_no_drift(x, then, now):
    x, labels = x.repeat(10), ["a", "b"] * 50
    baseline = bb.summarize(x.astype(then), x, 5)
    today = bb.summarize(x.astype(now), x, like=baseline)
    assert today.count.tolist() == np.bincount(today.block_of(x.astype(now))).tolist() == [20] * 5
    groups = bb.summarize_groups(x.astype(then), x, labels, 5)
    today = bb.summarize_groups(x.astype(now), x, labels, like=groups)
    assert today["b"].count.tolist() == [10] * 5


@pytest.mark.parametrize("edge", [0.5, 0.1, 2.0**30])
def test_a_float64_edge_stays_exact(edge):
    x = [0, np.nextafter(edge, 0), edge, 2 * edge]
    assert bb.summarize(x, x, like=bb.summarize(x, x, 2)).count.tolist() == [2, 2]


@pytest.mark.parametrize("kind", ["M8[ns]", "m8[ns]"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_nanosecond_labels_sort_whatever_the_merges(kind, order):
    labels, total = np.array([0, 10**18, 10**18 + 1]).view(kind), bb.Accumulator(edges=[0, 1])
    for place in order:
        part = bb.Accumulator(edges=[0, 1])
        part.add([0], [place], by=labels[[place]])
        total += part
    assert total.summary().to_dict()["y_mean"].tolist() == [0, 1, 2]


def test_a_sum_of_accumulators_goes_on(command):
    stream = bb.Accumulator(edges=[0, 0.5, 1], quantiles=0.5)
    stream.add("load", "heat", ROWS)
    stream.save("total.bb")
    stream.save("today.bb")
    for _ in range(2):
        command("total.bb today.bb -o total.bb")
    assert bb.load("total.bb") == stream + stream + stream
    table = command("today.bb --quantiles 0.9 --band quantile")
    exact = bb.summarize("load", "heat", data=ROWS, edges=[0, 0.5, 1], quantiles=0.9)
    assert np.allclose(table["q0.9_approx"], exact.quantiles[:, 0], rtol=0.03)
    assert {"lower_approx", "upper_approx"} < set(table) and "lower" not in table
    assert "q0.5_approx" in command("today.bb")
    exact.save("exact.bb")
    assert "Accumulator that has quantiles" in command("exact.bb --quantiles 0.5", fails=True)
    with pytest.raises(ValueError, match="an Accumulator's merge"):
        exact + exact


def test_compare_takes_any_baseline_that_like_does():
    ys = ["heat", "wind"]
    whole = bb.summarize("load", "heat", 3, data=ROWS)
    columns = bb.summarize_columns("load", ys, 3, data=ROWS)
    sites = bb.summarize_groups("load", "heat", "site", 3, data=ROWS)
    for baseline, own in ((whole, whole), (columns, columns["wind"]), (sites, sites["q"])):
        today = bb.summarize_groups("load", ys, "site", data=ROWS, like=baseline)
        checks = today.compare(baseline)
        alone = today["wind", "q"].compare(own)
        assert len(checks) == 4 and checks["wind", "q"].to_polars().equals(alone.to_polars())
        assert checks["wind", "q"].pvalue == alone.pvalue
        table = checks.to_dict()
        assert all(np.array_equal(table[n], today.to_dict()[n]) for n in ("left", "right"))
    assert pl.DataFrame(pa.table(checks)).equals(checks.to_polars())


def test_one_pass_with_a_baseline_for_each_group():
    baseline = bb.summarize_groups("load", "heat", "site", 3, data=ROWS)
    rows = ROWS.assign(site=["new"] * 40 + ["p", "q"] * 40)  # the first chunk has no known group
    options = {"x": "load", "y": "heat", "by": "site", "like": baseline}
    once = bb.summarize_chunks((rows[at : at + 40] for at in (0, 40, 80)), **options)
    whole = bb.summarize_groups(data=rows, **options)
    assert list(once) == ["new", "p", "q"]
    for label in whole:
        assert_same(once[label], whole[label])
    with pytest.raises(ValueError, match="none of these groups"):
        bb.summarize_chunks(iter([rows[:40]]), **options)


def test_messages_name_the_cause(command):
    two = ["load", "wind"]
    for refused in (
        lambda: bb.summarize_file(Path("rows.csv"), two, "heat"),
        lambda: bb.summarize_chunks(lambda: [ROWS], x=two, y="heat"),
        lambda: bb.summarize("heat", two, data=ROWS),
        lambda: bb.Accumulator().add("heat", two, ROWS),
        lambda: bb.Accumulator().add(two, "heat", ROWS),
    ):
        with pytest.raises(TypeError, match=r"only one [xy]"):
            refused()
    with pytest.raises(ValueError, match=r"like=baseline\['load'\]"):
        bb.Accumulator(like=bb.summarize_columns(two, "heat", data=ROWS))
    assert "give range a zone" in command("rows.csv -x t -y heat --range 2024-03-30,", fails=True)


def test_a_used_up_stream():
    ours, theirs = (pa.table(ROWS).to_reader() for _ in range(2))
    bb.summarize("load", "heat", data=ours)
    with pytest.raises(ValueError, match="is used up"):
        bb.summarize("load", "heat", data=ours, edges=[0, 1])
    theirs.read_all()
    with pytest.raises(ValueError, match="may be used up"):
        bb.summarize("load", "heat", data=theirs)


def test_duckdbs_intervals_and_enums():
    rows = duckdb.sql(
        "select if(i = 3, null, to_days(i) + to_hours(i)) wait, to_months(i) age, i y, "
        "(['z', 'a'][i % 2 + 1])::enum('z', 'a') size from (select range::int i from range(4))"
    )
    for data in (rows, pa.table(rows), pa.table(rows)[1:]):
        found = bb.summarize("wait", "y", 1, data=data)
        assert (found.x_max[0], found.dropped) == (np.timedelta64(50, "h"), 1)
    assert not len(bb.summarize("wait", "y", data=rows.filter("y < 0"), every="1d"))
    with pytest.raises(TypeError, match="no fixed length"):
        bb.summarize("age", "y", data=rows)
    assert bb.summarize("size", "y", data=rows).categories == ["z", "a"]
    assert list(bb.summarize_groups("y", "y", "size", data=rows)) == ["z", "a"]


@pytest.mark.parametrize(
    ("more", "look", "panels"), [("", "", 1), ("", "--facet", 2), ("-y wind", "", 2)]
)
def test_the_command_draws_every_labels_comparison(command, more, look, panels):
    words = f"rows.csv -x load -y heat --by site {more}"
    command(f"{words} -k 3 -o base.bb")
    command(f"{words} --like base.bb --against base.bb {look} -o drift.svg")
    assert Path("drift.svg").read_text("utf-8").count('<g id="axes_') == panels
