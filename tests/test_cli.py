import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import blockband as bb
from blockband.cli import main

COMMAND = [sys.executable, "-m", "blockband"]
LABELS = ["$5 or $6", "=1+1"]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.random.default_rng(0).random((400, 3)), columns=["x", "y", "w"])
    frame = frame.assign(
        g=LABELS * 200, firm=np.arange(400) // 10, y=frame.y.mask(frame.index == 0)
    )
    frame.to_csv("rows.csv", index=False)
    return frame


@pytest.fixture
def run(rows, capsys):
    def run(options, file="rows.csv", status=0):
        try:
            assert main([file, "-x", "x", "-y", "y", *options.split(" ") * bool(options)]) == status
        except SystemExit as stop:
            assert stop.code == status
        return capsys.readouterr()

    return run


def table(output):
    return pl.read_csv(output.out.encode()).to_pandas()


def test_the_table_has_full_precision(run):
    output = run("")
    assert_array_equal(
        table(output), pd.DataFrame(bb.summarize_file("rows.csv", "x", "y").to_dict())
    )
    assert output.err == "blockband: 1 row with a missing value dropped\n"


def test_options_mirror_the_library(run, rows):
    found = table(run("-k 4 --weights w --controls w --clusters firm --band mean --level 0.9"))
    band = bb.summarize("x", "y", 4, data=rows, weights="w", controls="w", clusters="firm").band(
        "mean", 0.9
    )
    assert_allclose(found[["lower", "upper"]].T, [band.lower, band.upper])
    output = run("--edges -1,0.2,0.5 --band quantile")
    assert list(table(output))[-6:] == ["q0.025", "q0.5", "q0.975", "lower", "upper", "block"]
    assert "outside the edges" in output.err
    assert table(run("-y w -k 2"))["column"].tolist() == ["y", "y", "w", "w"]


def test_stats_and_comparisons(run, rows):
    assert f"slope      {bb.regress('x', 'y', data=rows).slope:.6g}" in run("--stats").out
    assert run("--stats --by g").out.count("lie on one line") == 2
    groups = bb.summarize_groups("x", "y", "firm", data=rows, edges=[None, 0.5, None])
    found = table(run("--by firm --compare 3 4 --edges ,0.5,"))
    assert_allclose(found["difference"], groups[3].compare(groups[4]).difference)
    found = table(run("--by firm --compare 3 4 --edges ,0.5, --no-at-same-x"))
    assert_allclose(found["difference"], groups[3].y_mean - groups[4].y_mean)
    assert "differences are 0" in run("--by firm --compare 3 4 --edges ,0.5, --stats -o c.png").out


def test_outputs_and_inert_labels(run, tmp_path):
    names = [f"out.{ending}" for ending in ("csv", "json", "parquet", "png", "svg", "pdf")]
    assert run("--by g --edges ,0.5, " + " ".join(f"-o {name}" for name in names)).out == ""
    assert pd.read_csv("out.csv")["g"].unique().tolist() == ["$5 or $6", "'=1+1"]
    records = json.loads((tmp_path / "out.json").read_text())
    assert (records[0]["left"], records[-1]["g"]) == (None, "=1+1")
    assert pd.read_parquet("out.parquet")["y_mean"].tolist() == [r["y_mean"] for r in records]
    starts = [(tmp_path / name).read_bytes()[:4] for name in names[3:]]
    assert starts == [b"\x89PNG", b"<?xm", b"%PDF"]


@pytest.mark.parametrize(
    ("options", "file", "status", "message"),
    [
        ("", "absent.csv", 1, "absent.csv: No such file"),
        ("--by G2", "rows.csv", 1, "did you mean 'g'"),
        ("-y g", "rows.csv", 1, "add it to --na"),
        ("-k 300", "rows.csv", 1, "300 blocks are too many"),
        ("-o rows.csv", "rows.csv", 1, "is the input"),
        ("--compare a b", "rows.csv", 1, "needs --edges"),
        ("--edges=-1,0 --logy --band mean --level 2", "rows.csv", 1, "between 0 and 1"),
        ("--nan-policy raise", "rows.csv", 1, "without --nan-policy raise it is dropped"),
        ("-k few", "rows.csv", 2, "whole number"),
        ("-o out.txt", "rows.csv", 2, "must end in"),
        ("-o absent/out.csv", "rows.csv", 2, "does not exist"),
    ],
)
def test_errors_are_one_line(run, options, file, status, message):
    output = run(options, file, status)
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert message in output.err


def test_a_failed_run_changes_no_file(run, rows, tmp_path):
    rows.assign(y=-rows.y).to_csv("rows.csv")
    (tmp_path / "old.csv").write_text("kept")
    assert "log axis" in run("-o old.csv -o new.png --logy", status=1).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.csv", "rows.csv"]
    assert (tmp_path / "old.csv").read_text() == "kept"


def test_no_file_of_a_folder_is_overwritten(run, rows, tmp_path):
    rows.to_parquet("a.parquet")
    assert "is the input" in run("-o a.parquet", ".", status=1).err
    assert_frame_equal(pd.read_parquet("a.parquet"), rows)


def test_the_input_survives_being_named_as_an_output(run, tmp_path):
    before = (tmp_path / "rows.csv").read_bytes()
    (tmp_path / "link.csv").symlink_to("rows.csv")
    for output in ("rows.csv", "link.csv"):
        assert "is the input" in run(f"-o {output}", status=1).err
    assert (tmp_path / "rows.csv").read_bytes() == before


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_does_not_import_numba(option):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], option]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "blockband" in done.stdout
    assert "numba" not in done.stderr


def piped(folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [*COMMAND, "-", "-x", "x", "-y", "y"]
    return subprocess.Popen(arguments, env=os.environ | {"TMPDIR": str(folder)}, **pipes)


def test_standard_input_and_a_closed_pipe(tmp_path):
    content = b"x,y\n1,2\n2,4\n"
    assert piped(tmp_path).communicate(content)[0].splitlines()[1].startswith(b"2,1.5,3.0,")
    with piped(tmp_path) as process:
        process.stdout.close()
        process.stdin.write(content)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_is_quiet_and_leaves_nothing(tmp_path):
    with piped(tmp_path) as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 3_000_000)  # returns once most has been read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_an_overview_of_only_some_groups(run, rows):
    found = table(run("--by firm --only 7 --only 3 --overview"))
    assert found.firm.tolist() == [7, 3]
    assert_allclose(found.slope[0], bb.regress("x", "y", data=rows[rows.firm == 7]).slope)
    assert table(run("--overview")).rows.tolist() == [399]
    assert "no group is named '99'" in run("--by firm --only 99", status=1).err
    assert "only once" in run("-x w", status=2).err


def test_a_comparison_at_the_same_x_names_its_groups(run, rows):
    options = "--by firm --edges 0,1 --compare 1 2 --at-same-x"
    groups = bb.summarize_groups("x", "y", "firm", data=rows, edges=[0, 1])
    expected = groups[1].compare(groups[2], at_same_x=True).difference
    assert_allclose(table(run(options)).difference, expected)
    assert run(options + " --stats").out.startswith("[1 − 2]")


def test_labels_do_not_take_the_zone_of_x(run):
    times = pd.date_range("2024-01-01", periods=4, unit="ns") + pd.Timedelta(1)
    pd.DataFrame({"x": times.tz_localize("Asia/Tokyo"), "y": 1, "g": times}).to_parquet("t.parquet")
    run("--by g -o out.parquet", "t.parquet")
    found = pd.read_parquet("out.parquet")
    assert (found.g.dt.tz, str(found.x_min.dt.tz)) == (None, "Asia/Tokyo")


@pytest.fixture
def on_saved(run, capsys):
    run("--edges ,0.5, -o all.bb")
    run("--edges ,0.5, --by firm -o firms.bb")
    run("--edges ,0.5, --by firm --only 3 -o three.bb")

    def on_saved(words, status=0):
        try:
            assert main(words.split()) == status
        except SystemExit as stop:
            assert stop.code == status
        return capsys.readouterr()

    return on_saved


def test_saved_results_print_merge_and_plot(run, on_saved, tmp_path):
    once = bb.summarize_file("rows.csv", "x", "y", edges=[None, 0.5, None])
    assert bb.load("all.bb") == once
    assert on_saved("firms.bb --band mean").out == run("--edges ,0.5, --by firm --band mean").out
    once.save("more.bb")
    on_saved("all.bb more.bb -o all.bb -o all.png")
    assert bb.load("all.bb") == once + once
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")


def test_saved_results_compare(run, on_saved):
    firms = bb.load("firms.bb")
    expected = firms[4].compare(firms[3]).difference
    assert_allclose(table(on_saved("firms.bb --compare 4 3")).difference, expected)
    on_saved("firms.bb --only 4 -o four.bb")
    on_saved("four.bb --against three.bb -o difference.bb")
    assert_allclose(table(on_saved("difference.bb")).difference, expected)
    assert table(run("--edges ,0.5, --against all.bb")).difference.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("rows.csv", 1, "not a saved result; for rows, give -x and -y"),
        ("all.bb -x x -y y", 1, "is a saved result"),
        ("all.bb -k 5", 2, "--blocks applies to rows"),
        ("all.bb firms.bb", 1, "cannot merge the Summaries in firms.bb"),
        ("all.bb --only 3", 1, "needs a result that has groups"),
        ("all.bb --band quantile", 1, "--quantiles 0.025,0.5,0.975"),
        ("all.bb --against firms.bb", 1, "has 40 groups; keep one with --only"),
        ("firms.bb --only 3 -o firms.bb", 1, "is the input"),
    ],
)
def test_errors_about_saved_results(on_saved, words, status, message):
    assert message in on_saved(words, status).err


def test_several_files_and_what_is_left_out_of_them(rows, capsys, tmp_path):
    (tmp_path / "more.csv").write_text("id,x,y\na,1,2\nb,2,4\nTotal,3,6\n")
    words = ["rows.csv", "more.csv", "-x", "x", "-y", "y", "--overview"]
    assert main([*words, "--by-file"]) == 0
    output = capsys.readouterr()
    assert table(output)[["file", "rows"]].values.tolist() == [["more.csv", 2], ["rows.csv", 399]]
    assert "more.csv: 1 line left out as a total (line 4); --keep total reads" in output.err
    assert main([*words, "--keep", "total"]) == 0
    assert table(capsys.readouterr()).rows.tolist() == [402]
    assert main([*words, "-o", "more.csv"]) == 1


def test_a_first_line_that_may_be_a_header(capsys, tmp_path):
    (path := tmp_path / "plain.txt").write_text("0 1\n2 4\n3 6\n4 8\n")
    words = [str(path), "-x", "0", "-y", "1", "--overview"]
    assert main(words) == 1
    assert "--no-header if it is data, or --header" in capsys.readouterr().err
    for flag, count in {"--no-header": 4, "--header": 3}.items():
        assert main([*words, flag]) == 0
        assert table(capsys.readouterr()).rows.tolist() == [count]


@pytest.mark.filterwarnings("error:Glyph")
def test_labels_stay_text_in_tables_and_pictures(run):
    labels = ["\x1b[31m\0red", " =2+2", "a\r=1+1"]
    pd.DataFrame({"x": range(6), "y": 1, "g": labels * 2}).to_parquet("t.parquet")
    run("--by g -o out.csv -o out.svg --title \x1b\uffff", "t.parquet")
    with Path("out.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["g", labels[0], "' =2+2", labels[2]]
    assert ElementTree.parse("out.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by absent", "no column is named"),
        ("-y g", "in column 'g'"),
        ("--edges 3,1", "must not decrease"),
        ("--edges 2024-01-01,", "edges cannot be"),
        ("--quantiles 2", "quantile"),
        ("--threads 0", "at least 1"),
        ("-k 0", "at least 1"),
        ("--level 95", "between 0 and 1"),
        ("--encoding none", "unknown encoding"),
        ("--ylim 0 nan -o a.png", "--ylim"),
        ("--by g --edges 0,1 --compare a b --band spread", "only the bands"),
        ("-y x --edges 0,1 --against all.bb", "give one -y"),
    ],
)
def test_mistakes_are_found_before_the_rows_are_read(run, options, message, tmp_path):
    bb.summarize([0, 1], [0, 1], edges=[0, 1]).save("all.bb")
    (tmp_path / "long.csv").write_text("x,y,g\n" + "1,2,a\n" * 30_000 + "1,late,a\n1,2,a\n")
    assert message in run(options, "long.csv", status=1).err


def test_the_command_can_read_the_periods_of_pandas(rows):
    rows.assign(month=pd.Period("2019-01")).to_parquet("t.parquet")
    words = ["t.parquet", "-x", "x", "-y", "y", "--by", "month", "-k", "1"]
    assert subprocess.check_output(COMMAND + words).splitlines()[1].startswith(b"2019-01,399,")
