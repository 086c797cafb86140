"""The further ways to block, from text files and the command."""

import io

import numpy as np
import pandas as pd
import pytest
from checks import assert_same

import blockband as bb
from blockband.cli import main


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=600), "y": rng.normal(size=600)})
    frame["t"] = pd.date_range("2024-01-01", periods=600, freq="3h")
    frame = frame.assign(g=["=a", "b"] * 300, age=rng.choice(["18-24", "25-34", "65+"], 600))
    frame.to_csv("rows.csv", index=False)
    return frame


@pytest.fixture
def table(rows, capsys):
    def table(words):
        assert main(["rows.csv", "-y", "y", *words.split()]) == 0
        printed = capsys.readouterr().out
        return pd.read_csv(io.StringIO(printed)) if printed else None

    return table


@pytest.mark.parametrize(
    ("words", "x", "options"),
    [
        ("--every 1mo", "t", {"every": "1mo"}),
        ("--every 0.5", "x", {"every": 0.5}),
        ("--range -1, -k 4", "x", {"range": (-1, None), "blocks": 4}),
        ("--within age -k 4", "x", {"within": "age", "blocks": 4}),
        ("--within age --within age -k 2", "x", {"within": "age", "blocks": 2}),
        ("", "age", {}),
    ],
)
def test_the_command_has_the_librarys_options(rows, table, words, x, options):
    found = table(f"-x {x} {words} --band mean")
    expected = bb.summarize(x, "y", data=rows, **options).to_pandas("mean")
    assert list(found) == list(expected)
    assert np.allclose(found.upper, expected.upper, equal_nan=True)


def test_a_baseline_is_checked_group_by_group(rows, table, capsys):
    table("-x x --by g -k 3 -o base.bb")
    rows.assign(y=rows.y + (rows.g == "b")).to_csv("rows.csv", index=False)
    against = "-x x --by g --like base.bb --against base.bb"
    assert np.allclose(table(against).difference, [0, 0, 0, 1, 1, 1])
    assert (table(f"{against} --overview").pvalue < 0.001).tolist() == [False, True]
    assert main(["rows.csv", "-x", "x", "-y", "y", "--like", "base.bb", "-o", "base.bb"]) == 1
    assert "is the input" in capsys.readouterr().err


def test_categories_stay_text(table, capsys):
    assert table("-x g").category.tolist() == ["'=a", "b"]
    assert (
        main(["rows.csv", "-x", "g", "-y", "y", "--stats", "-o", "g.svg", "-o", "g.parquet"]) == 0
    )
    assert "all equal" in capsys.readouterr().out
    assert pd.read_parquet("g.parquet").category.tolist() == ["=a", "b"]


def test_labels_in_json_lines_and_amounts_that_are_none(rows):
    rows.to_json("rows.jsonl", orient="records", lines=True, date_format="iso")
    assert_same(bb.summarize_file("rows.jsonl", "age", "y"), bb.summarize(rows.age, rows.y), 1e-8)
    rows.assign(x=[f"{i} kg" for i in range(600)]).to_csv("rows.csv", index=False)
    with pytest.raises(ValueError, match="line 2"):
        bb.summarize_file("rows.csv", "x", "y")


def test_each_file_is_ranked_alone(rows):
    rows[:200].to_csv("first.csv", index=False)
    found = bb.summarize_file(["first.csv", "rows.csv"], "x", "y", 3, within="age", by_file=True)
    assert_same(found["first.csv"], bb.summarize("x", "y", 3, data=rows[:200], within="age"), 1e-9)


def test_labels_in_a_file_without_a_header(rows):
    rows[:40].to_csv("bare.csv", index=False, header=False)
    assert bb.summarize_file("bare.csv", 3, 1).count.tolist() == [20, 20]
