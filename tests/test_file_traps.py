"""Files that could be misread are read as they were meant, or refused for the true cause."""

import datetime as dt
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import assert_same
from texts import ignore, read, read_noting

import blockband as bb

TABLE = pd.DataFrame(
    {"g": ["a b", None, "c", "c"], "x": [1, 2, 3, 4], "y": [2, None, 6, 8], "z": 9}
)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def files(contents):
        for name, content in contents.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(content)
        return list(contents)

    return files


@pytest.mark.parametrize("index", [False, True])
def test_single_spaces_may_enclose_an_empty_cell(index, piece_size):
    content = pd.concat([TABLE] * 9).to_csv(sep=" ", index=index)
    with pytest.raises(ValueError, match="sep=' '"):
        read(content)
    assert read(content, sep=" ").y_mean.tolist() == [2, 6, 8]


@pytest.mark.parametrize("bad_lines", ["raise", "fit"])
def test_a_padded_line_is_never_fitted(bad_lines):
    with pytest.raises(ValueError, match=r"line 3 .*sep=' '") as caught:
        read("x y z\n1 2 9\n2  9\n3 4 9\n", bad_lines=bad_lines)
    assert "fit" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "x", "y"),
    [
        ("x   y\n1   2\n10  4\n", "x", "y"),
        ("x y\n 1  2\n10  4\n", "x", "y"),
        ("5  2\n6  4\n", 0, 1),
    ],
)
def test_aligned_columns_with_a_space_for_sep(content, x, y):
    assert read(content, x=x, y=y, sep=" ").y_mean.tolist() == [2, 4]


def test_fitted_lines_are_reported():
    assert read_noting("x,y\n1,2\n2,1,234\n3\n4,8\n", bad_lines="fit")[1] == {"fitted": [3, 4]}


def test_files_whose_units_disagree(files):
    rows = {"a": "s,mV,K", "b": "[s],[mV],C", "c": "s,,K", "d": "s,V,K"}
    names = files({f"{name}.csv": f"x,y,z\n{units}\n1,2,3\n" for name, units in rows.items()})
    assert bb.summarize_file(names[:3], "x", "y", on_warning=ignore).count.sum() == 3
    with pytest.raises(ValueError, match=r"'y' is in mV in a\.csv but in V in d\.csv"):
        bb.summarize_file(names, "x", "y")


@pytest.mark.parametrize(
    "lines", ['id,x,y/a,0,1/",1,2/",2,3/b,3,4', 'x,y,id/0,1,a/1,2,"/2,3,"/3,4,b']
)
def test_ditto_marks(lines):
    with pytest.raises(ValueError, match=r"line 3 .*ditto.*quotes=False"):
        read(lines.replace("/", "\n"))
    assert read(lines.replace("/", "\n"), quotes=False).count.sum() == 4


def test_a_cell_of_several_lines_is_no_ditto():
    assert read('id,x,y\n"\na, b\n",1,2\n"\n",2,3\n').count.sum() == 2


@pytest.mark.parametrize("given", ["table", "table/data", "table/*/*.parquet"])
@pytest.mark.parametrize(
    ("log", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_tables_that_keep_removed_files(files, given, log, name):
    files({f"table/{log}": "{}", "table/data/a.parquet": ""})
    with pytest.raises(ValueError, match=f"{name} table.*polars"):
        bb.summarize_file(given, "x", "y")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("kind", "most"), [(pa.timestamp("us"), 2**63 - 1), (pa.date32(), 2**31 - 1)]
)
def test_infinite_times(tmp_path, sign, kind, most):
    x = pa.array([0, None, sign * most], kind)
    pq.write_table(pa.table({"x": x, "y": [1, 2, 3]}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"'x'.*infinite time"):
        bb.summarize_file(tmp_path / "a.parquet", "x", "y")


@pytest.mark.parametrize(
    ("entry", "date_format", "time"),
    [
        ("2020-W30", "%Y-W%W", "2020-07-27"),
        ("2020-W30", "%Y-W%U", "2020-07-26"),
        ("2020-W01", "%G-W%V", "2019-12-30"),
        ("2020-W30-3", "%Y-W%W-%w", "2020-07-29"),
        ("1/2/20 1:00 PM", "%m/%d/%y %H:%M %p", "2020-01-02T13"),
        ("9999-12-31 23:59:59.9999999", None, "9999-12-31T23:59:59.999999"),
        ("2020-11-01 01:30:00 EDT", None, "2020-11-01T05:30"),
        ("11/13/2020 1:30 PM EST", None, "2020-11-13T18:30"),
        ("01/11/20 01:30 EST", "%d/%m/%y %H:%M %Z", "2020-11-01T06:30"),
    ],
)
def test_spellings_of_times(entry, date_format, time):
    assert read(f"x,y\n{entry},1\n{entry},2\n", date_format=date_format).x_min[0] == np.datetime64(
        time
    )


@pytest.mark.parametrize("date_format", [None, "%Y-%m-%d %H:%M %Z"])
def test_a_zone_of_uncertain_offset(date_format):
    with pytest.raises(ValueError, match=r"names a zone.*write its offset"):
        read("x,y\n2020-01-01 10:00 IST,1\n", date_format=date_format)


@pytest.mark.parametrize("spelled", [str, lambda own: f'"{own.to_pytimedelta()}"'])
def test_durations(spelled):
    x = pd.to_timedelta(["-1h", "29h 16min", "48h 1.5s", "400D"])
    content = "x,y\n" + "".join(f"{spelled(own)},1\n" for own in x) + "NaT,1\n"
    assert (read(content).x_min == x).all()
    with pytest.raises(ValueError, match="is a duration"):
        read("x,y\n1,0 days 05:16:00\n2,0 days 05:17:00\n")


def test_files_that_disagree_on_the_days_place(files):
    names = files({"a.csv": "x,y\n13/01/2020,1\n", "b.csv": "x,y\n01/14/2020,1\n"})
    with pytest.raises(ValueError, match=r"b\.csv.*month first, but dates are read day first"):
        bb.summarize_file(names, "x", "y")


@pytest.mark.parametrize(
    ("name", "write", "loader"),
    [
        ("a.json", TABLE.to_json, "read_json"),
        ("a.json", lambda path: TABLE.to_json(path, orient="index"), "read_json"),
        ("a.json", lambda path: TABLE.to_json(path, orient="split"), "orient='split'"),
        ("a.json", lambda path: TABLE.to_json(path, orient="table"), "orient='table'"),
        ("a.orc", TABLE.to_orc, "read_orc"),
        (
            "a.orc",
            pd.DataFrame(np.arange(900.0).reshape(-1, 2), columns=["x", "y"]).to_orc,
            "read_orc",
        ),
        ("a.avro", pl.from_pandas(TABLE).write_avro, "read_avro"),
        ("a.tar", TABLE.to_csv, "tar archive"),
        ("a.tar.gz", TABLE.to_csv, "tar archive"),
        ("a.html", TABLE.to_html, "read_html"),
    ],
)
def test_other_formats_are_named(tmp_path, name, write, loader):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=loader):
        bb.summarize_file(tmp_path / name, "x", "y")


@pytest.mark.parametrize("stored", [["x", "y"], ["x", "y", "year"]])
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_folders_are_columns_of_text_too(files, stored, ending, held_or_streamed):
    table = pd.DataFrame({"year": [2023, 2023, 2024], "x": [1, 2, 3], "y": [2, 5, 6]})
    for year, rows in table.groupby("year"):
        lines = rows[stored].to_json(orient="records", lines=True)
        files({f"t/year={year}/a.{ending}": rows[stored].to_csv() if ending == "csv" else lines})
    found = bb.summarize_file("t", "x", "y", by="year")
    assert {year: own.count.sum() for year, own in found.items()} == {2023: 2, 2024: 1}
    assert_same(bb.summarize_file("t", "year", "y", 1), bb.summarize(table.year, table.y, 1))


@pytest.mark.parametrize(
    ("year", "zone"), [(1, None), (9999, None), (2020, "Asia/Tokyo"), (2020, "America/New_York")]
)
def test_a_plot_reaches_the_ends_of_the_calendar(year, zone):
    x = pa.array([dt.datetime(year, 1, 1), dt.datetime.max], pa.timestamp("us", zone))
    bb.summarize(x, [1, 2], "unique").plot().figure.savefig(io.BytesIO())
