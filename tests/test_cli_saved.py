"""The command merges only those saved results that belong together."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest

import blockband as bb
from blockband.cli import main

USUAL = "-x x -y y --edges 0,5,10"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(np.random.default_rng(0).random((60, 3)) * 9, columns=["x", "y", "z"])
    rows.assign(g=["p", "q"] * 30, h=["p", "q", "r"] * 20).to_csv("rows.csv")

    def command(words, status=0):
        assert main(words.split()) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return command


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (USUAL, USUAL.replace("-y y", "-y z"), "of z with one of y"),
        (USUAL, USUAL.replace("-x x", "-x z"), "against z with one against x"),
        (f"{USUAL} --by g", f"{USUAL} --by h", "by h with one by g"),
        (f"{USUAL} -y z", f"{USUAL} -y x", "of x, y with one of y, z"),
        (USUAL, f"{USUAL} --weights z", "weighted with one that is unweighted"),
    ],
)
def test_results_of_other_columns_are_refused(command, first, second, message):
    command(f"rows.csv {first} -o a.bb")
    command(f"rows.csv {second} -o b.bb")
    assert message in command("a.bb b.bb", 1)


def test_patterns_and_results_that_come_twice(command):
    command(f"rows.csv {USUAL} -o a.bb -o b.bb")
    assert command("*.bb") == command("a.bb b.bb")
    for words in ("a.bb ./a.bb", "*.bb b.bb"):
        assert "given twice" in command(words, 1)


def saved_from_both_formats(command, typed, texts):
    pd.DataFrame({"g": typed, "x": 1, "y": 2}).to_parquet("a.parquet")
    pd.DataFrame({"g": texts, "x": 1, "y": 4}).to_csv("b.csv")
    command(f"a.parquet {USUAL} --by g -o a.bb")
    command(f"b.csv {USUAL} --by g -o b.bb")


@pytest.mark.parametrize("label", [1, 2.5, True, dt.date(2020, 1, 2)])
def test_labels_merge_as_in_one_call(command, label):
    saved_from_both_formats(command, [label], [str(label), "other"])
    assert command("a.bb b.bb") == command(f"a.parquet b.csv {USUAL} --by g")


@pytest.mark.parametrize(
    ("label", "text"), [(True, "true"), (dt.datetime(2020, 1, 2), "2020-01-02")]
)
def test_labels_that_cannot_be_matched(command, label, text):
    saved_from_both_formats(command, [label], [text])
    assert "cannot match labels" in command("a.bb b.bb", 1)


@pytest.mark.parametrize("words", ["--compare p q", "--only p --against a.bb"])
def test_a_comparison_has_no_overview(command, words):
    command(f"rows.csv {USUAL} --by g -o a.bb")
    assert "no --overview" in command(f"a.bb {words} --overview", 1)


def test_only_picks_one_of_several_ys(command):
    command(f"rows.csv {USUAL} -y z --by g -o both.bb")
    command(f"rows.csv {USUAL} --by g -o one.bb")
    assert "--only y" in command("both.bb --compare p q", 1)
    assert command("both.bb --compare p q --only y") == command("one.bb --compare p q")
    against = command("both.bb --against both.bb --only z --only p")
    assert pd.read_csv(io.StringIO(against)).difference.tolist() == [0, 0]


@pytest.mark.parametrize(
    "labels",
    [
        pd.period_range("2020", periods=2, freq="M"),
        pd.cut([1, 2], 2),
        np.array([1, "a"], object),
        np.array([1, 2**70], object),
    ],
)
def test_parquet_takes_any_labels(command, labels):
    groups = bb.summarize_groups([1, 2], [3, 4], labels)
    groups.save("a.bb")
    command("a.bb -o a.parquet")
    assert pd.read_parquet("a.parquet").iloc[:, 0].tolist() == list(map(str, groups))
