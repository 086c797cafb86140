"""Files of each format, alone and together, give the in-memory result or a clear refusal."""

import bz2
import datetime as dt
import errno
import gzip
import io
import lzma
import tempfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import assert_same
from texts import read

import blockband as bb
from blockband.readers import npy

pytestmark = pytest.mark.usefixtures("held_or_streamed")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def rows_of(seed, n=40):
    x, y = np.random.default_rng(seed).integers(0, 999, (2, n)) / 8
    return pd.DataFrame({"x": x, "y": y, "g": np.arange(n) % 2 + 9})


def as_csv(rows):
    return rows.to_csv(index=False).encode()


def as_binary(write):
    def content(rows):
        write(rows, file := io.BytesIO())
        return file.getvalue()

    return content


FORMATS = {
    "csv": as_csv,
    "gzip": lambda rows: gzip.compress(as_csv(rows)[:99]) + gzip.compress(as_csv(rows)[99:]),
    "bzip2": lambda rows: bz2.compress(as_csv(rows)),
    "zstd": lambda rows: pa.compress(as_csv(rows), "zstd", asbytes=True),
    "jsonl": lambda rows: rows.to_json(orient="records", lines=True).encode(),
    "jsonl.gz": lambda rows: gzip.compress(FORMATS["jsonl"](rows)),
    "parquet": as_binary(pd.DataFrame.to_parquet),
    "feather": as_binary(
        lambda rows, file: pl.from_pandas(rows).write_ipc(file, compression="zstd")
    ),
    "arrow stream": as_binary(lambda rows, file: pl.from_pandas(rows).write_ipc_stream(file)),
    "npy": as_binary(lambda rows, file: np.save(file, rows.to_records(index=False))),
}


def assert_same_groups(found, expected):
    assert list(found) == list(expected)
    for label in expected:
        assert_same(found[label], expected[label])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_list_or_glob_of_any_format_under_any_name(kind, folder):
    parts = {name: rows_of(seed) for seed, name in enumerate(["a.csv", "b.parquet", "c"])}
    for name, rows in parts.items():
        (folder / name).write_bytes(FORMATS[kind](rows))
    rows = pd.concat(parts, names=["file"]).reset_index()
    for path in ("*", list(parts)):
        assert_same(bb.summarize_file(path, "x", "y"), bb.summarize("x", "y", data=rows))
    found = bb.summarize_file("*", "x", "y", by_file=True)
    assert_same_groups(found, bb.summarize_groups("x", "y", "file", data=rows))
    found = bb.summarize_file("*", "x", "y", by_file=True, by="g")
    assert_same_groups(found, bb.summarize_groups("x", "y", ["file", "g"], data=rows))
    assert found.key_names == ("file", "g")


def test_formats_mix(folder):
    parts = [rows_of(seed)[["y", "g", "x"] if seed % 3 else ["x", "y", "g"]] for seed in range(10)]
    for rows, (kind, content) in zip(parts, FORMATS.items(), strict=True):
        (folder / kind).write_bytes(content(rows))
    expected = bb.summarize_groups("x", "y", "g", data=pd.concat(parts, ignore_index=True))
    assert_same_groups(bb.summarize_file(list(FORMATS), "x", "y", by="g"), expected)


def test_each_text_file_has_its_own_ending_and_its_own_errors(folder):
    for name in "ab":
        (folder / f"{name}.csv").write_text(f"Run {name}\nx,y\n1,2\n2,4\nTotal,6\n")
    (folder / "empty.csv").write_text("x,y\n")
    (folder / "README.txt").write_text("About the runs")
    notes = []
    found = bb.summarize_file(".", "x", "y", by_file=True, on_warning=notes.append)
    assert {name: own.count.sum() for name, own in found.items()} == {"a.csv": 2, "b.csv": 2}
    told = {(note.file, note.kind, note.lines) for note in notes}
    assert told > {("b.csv", "total", (5,)), ("README.txt", "file", ()), ("empty.csv", "file", ())}
    (folder / "b.csv").write_text("x,y\n1,?\n2,4\n")
    with pytest.raises(ValueError, match=r"b\.csv: line 2"):
        bb.summarize_file("*.csv", "x", "y")
    (folder / "c.csv").write_text("x,z\n1,2\n")
    with pytest.raises(ValueError, match=r"c\.csv: no column is named 'y'"):
        bb.summarize_file("*.csv", "x", "y")
    with pytest.raises(ValueError, match=r"a\.csv is given twice"):
        bb.summarize_file(["a.csv", "*.csv"], "x", "y")


def test_json_lines():
    content = (
        '{"x": "2024-01-01T00:00Z", "y": 1, "g": "NA", "other": 1}\n\n'
        '{"x": "2024-01-02T00:00Z", "y": 2.5, "g": "NA", "other": {"a": []}}\n'
        '{"x": "2024-01-03T00:00Z", "y": NaN, "g": "NA"}\n'
    )
    found = read(content, by="g")["NA"]
    assert (found.y_mean.tolist(), found.dropped, found.tz) == ([1, 2.5], 1, "UTC")
    for line in ('{"x": "2024-01-04T00:00Z", "y": "?"}', '{"x": "soon"}', "{oops"):
        with pytest.raises(ValueError, match="line 5"):
            read(content + line)


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, "")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped("[Content_Types].xml"), "Excel.*pandas.read_excel"),
        (zipped("rows.csv"), "zip archive"),
        (as_binary(pd.DataFrame.to_stata)(rows_of(0)), "Stata.*pandas.read_stata"),
        (as_binary(pd.DataFrame.to_pickle)(rows_of(0)), "pickle"),
        (b"$FL2@(#) IBM SPSS", "SPSS.*pandas.read_spss"),
        (b"\x89HDF\r\n\x1a\n\0", "HDF5"),
        (lzma.compress(b"x,y"), "xz"),
        (b'[{"x": 1, "y": 2}]', "pandas.read_json"),
        (gzip.compress(FORMATS["parquet"](rows_of(0))), "parquet data.*plain file"),
        (FORMATS["gzip"](rows_of(0))[:-30], "damaged"),
        (FORMATS["parquet"](rows_of(0))[:-30], "cannot read rows"),
        (FORMATS["feather"](rows_of(0))[:-30], "cannot read rows"),
        (FORMATS["npy"](rows_of(0))[:-30], "cannot read rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(content, message, folder):
    (folder / "rows").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        bb.summarize_file("rows", "x", "y")


def write_parts(*xs, **options):
    for number, x in enumerate(xs):
        pq.write_table(pa.table({"x": x, "y": [1.0] * len(x)}), f"{number}.parquet", **options)


FAR, NEAR = dt.datetime(9999, 12, 31), dt.datetime(2024, 1, 1)


@pytest.mark.parametrize(
    "xs",
    [
        (pa.array([FAR], pa.timestamp("us")), pa.array([NEAR], pa.timestamp("ns"))),
        (pa.array([2**63 + 5], pa.uint64()), pa.array([-1])),
    ],
)
def test_values_never_wrap_to_suit_another_file(xs):
    write_parts(*xs)
    with pytest.raises(ValueError, match=r"0\.parquet has values beyond the range"):
        bb.summarize_file(".", "x", "y")


def test_sparks_far_times_do_not_wrap():
    write_parts(pa.array([NEAR, FAR]), use_deprecated_int96_timestamps=True, store_schema=False)
    assert bb.summarize_file(".", "x", "y").x_max[0] == np.datetime64(FAR)


def test_parts_whose_types_differ_in_name_only():
    zones = [pa.array([NEAR], pa.timestamp(*kind)) for kind in (("us", "UTC"), ("ns", "Etc/UTC"))]
    write_parts(*zones, pa.nulls(1), pa.nulls(1, pa.float64()), pa.nulls(1, pa.string()))
    found = bb.summarize_file(".", "x", "y")
    assert (found.count[0], found.dropped, found.tz) == (2, 3, "UTC")
    write_parts([NEAR], [NEAR.date()])
    assert bb.summarize_file("[01]*", "x", "y").x_max[0] == np.datetime64(NEAR)
    write_parts([NEAR], zones[0])
    with pytest.raises(ValueError, match=r"in 0\.parquet and .* in 1\.parquet"):
        bb.summarize_file("[01]*", "x", "y")


def test_labels_of_any_layout_and_none(folder):
    for name, kind in {"a": pl.String, "b": pl.Categorical, "c": pl.Null}.items():
        labels = pl.Series([None] * 2 if kind == pl.Null else ["u", "v"], dtype=kind)
        rows = pl.DataFrame({"x": [1, 2], "y": [1, 2], "g": labels})
        rows.write_ipc(f"{name}.arrow")
        rows.write_parquet(f"{name}.parquet")
    for path in ("*.arrow", "*.parquet"):
        found = bb.summarize_file(path, "x", "y", by="g")
        assert ([own.count.sum() for own in found.values()], found.dropped) == ([2, 2], 2)
    assert list(bb.summarize_file("b.arrow", "x", "y", by="g")) == ["u", "v"]


def test_a_folder_gives_every_row(folder):
    (folder / "set").mkdir()
    (folder / "elsewhere").mkdir()
    for name in ("set/a.parquet", "set/b.pqt", "set/c.c000", "elsewhere/d.parquet"):
        rows_of(0).to_parquet(name)
    (folder / "set/link").symlink_to(folder / "elsewhere")
    assert bb.summarize_file("set", "x", "y").count.sum() == len(pq.read_table("set")) == 160
    (folder / "elsewhere/loop").symlink_to(folder / "set")
    (folder / "set/README").write_text("About the rows")
    with pytest.warns(bb.FileWarning, match="README: left out"):
        assert bb.summarize_file("set", "x", "y").count.sum() == 160
    (folder / "set/cut short.parquet").touch()
    with pytest.raises(ValueError, match=r"cannot read .*cut short"):
        bb.summarize_file("set", "x", "y")


def test_folders_as_x(folder):
    for month in ("01", "10"):
        (own := folder / f"month={month}" / f"d=2024-{month}-01").mkdir(parents=True)
        rows_of(0).to_parquet(own / "a.parquet")
    assert bb.summarize_file(".", "month", "y", "unique").x_min.tolist() == [1, 10]
    assert bb.summarize_file("month=*", "d", "y", "unique").x_min[1] == np.datetime64("2024-10-01")
    assert list(bb.summarize_file(".", "x", "y", by="month")) == ["01", "10"]


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
@pytest.mark.filterwarnings("ignore:.*feather")
def test_what_pandas_alone_has_types_for(write):
    rows = rows_of(0).assign(
        month=pd.period_range("2019-01", periods=2, freq="M").repeat(20),
        shop=pd.Categorical([1, 50, 3, 4] * 10),
    )
    rows.index = pd.RangeIndex(5, 85, 2, name="step")
    getattr(rows, write)("rows", **{"row_group_size" if write == "to_parquet" else "chunksize": 7})
    expected = bb.summarize("step", "y", 2, data=rows.reset_index(), controls="shop")
    assert_same(bb.summarize_file("rows", "step", "y", 2, controls="shop"), expected)
    expected = bb.summarize_groups("x", "y", "month", data=rows)
    assert_same_groups(bb.summarize_file("rows", "x", "y", by="month"), expected)
    assert outcome(bb.summarize_file, "rows", "month", "y") == outcome(
        bb.summarize, "month", "y", data=rows
    )


def outcome(call, *arguments, **options):
    try:
        return call(*arguments, **options).x_min.tolist()
    except TypeError as error:
        return str(error)


def test_an_unused_column_of_128_bit_integers():
    wide = pl.Series([1, 2], dtype=pl.Int128)
    rows = pl.DataFrame({"id": wide, "x": wide.cast(pl.Duration("ms")), "y": [1, 3]})
    rows.with_columns(ids=pl.concat_list("id")).write_parquet("rows.parquet")
    assert_same(bb.summarize_file("rows.parquet", "x", "y"), bb.summarize("x", "y", data=rows))


@pytest.mark.parametrize("order", "CF")
def test_npy_is_read_in_parts(order, monkeypatch):
    monkeypatch.setattr(npy, "_PART", 99)
    monkeypatch.setattr(npy, "_COLUMN_ROWS", 7)
    rows = np.array(rows_of(0), ">f4", order=order)
    np.save("rows.npy", rows)
    expected = bb.summarize_groups(rows[:, 1], rows[:, 0], rows[:, 2])
    assert_same_groups(bb.summarize_file("rows.npy", 1, 0, by=2), expected)


def test_npy_that_is_overwritten_during_the_call():
    np.save("rows.npy", np.ones((9999, 2)))
    with pytest.raises(ValueError, match=r"rows\.npy changed while it was read"):
        bb.summarize_file("rows.npy", 0, 1, progress=lambda _: np.save("rows.npy", np.ones((2, 2))))


def test_a_full_disk_is_named(hold_nothing, monkeypatch):
    class Full(io.BytesIO):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(OSError, match=f"{tempfile.gettempdir()}: No space.*set TMPDIR"):
        read("x,y\n1,2\n2,4\n")
