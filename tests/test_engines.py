"""Chunks, files and Dask give the in-memory result."""

import os
import threading
from itertools import cycle, product

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import assert_same
from distributed import Client, LocalCluster
from shapes import SHAPES, make

import blockband as bb

both_ways = pytest.mark.usefixtures("held_or_streamed")
OPTIONS = {
    "plain": {},
    "split": {"ties": "split", "x": "count"},
    "edges": {"edges": [None, 0, 1], "quantiles": [0.5]},
    "unique": {"blocks": "unique", "x": "count"},
    "auto": {"blocks": "auto"},
    "weights": {"weights": "w", "quantiles": [0.1, 0.9]},
    "groups": {"by": ["label", "count"], "blocks": 3, "quantiles": [0.5]},
    "columns": {"y": ["y", "w"], "by": "label", "ties": "split"},
    "controls": {"controls": ["w", "label"], "clusters": "count", "blocks": 9},
    "every": {"every": 0.25, "by": "label", "quantiles": [0.5]},
    "range": {"range": (-1, 1), "y": ["y", "w"], "quantiles": [0.5]},
    "within": {"within": "count", "by": "label", "blocks": 4, "quantiles": [0.5]},
    "categories": {"x": "label", "weights": "w", "quantiles": [0.5]},
}


@pytest.fixture(scope="module")
def rows():
    x, y = make("1%-nan", 150_000)
    rng = np.random.default_rng(1)
    label = np.where(np.arange(len(x)) < 100_000, rng.choice(["m", "z"], len(x)), "a")
    frame = pd.DataFrame({"x": x, "y": y, "w": rng.random(len(x)), "label": label})
    return frame.assign(count=rng.poisson(6, len(x)), label=frame.label.mask(frame.w < 0.01))


def on(data, x="x", y="y", **options):
    if isinstance(y, list):
        return bb.summarize_columns(x, y, data=data, **options)
    return (bb.summarize_groups if "by" in options else bb.summarize)(x, y, data=data, **options)


def assert_alike(found, expected):
    if isinstance(expected, bb.Summary):
        return assert_same(found, expected, 1e-11)
    assert (list(found), found.dropped) == (list(expected), expected.dropped)
    for label, summary in found.items():
        assert_same(summary, expected[label], 1e-11)


@pytest.mark.parametrize("case", OPTIONS)
@pytest.mark.parametrize(
    ("engine", "held"), [("dask", False), *product(["chunks", "parquet", "csv"], [True, False])]
)
def test_every_option_on_every_engine(rows, engine, held, case, tmp_path, request):
    if not held:
        request.getfixturevalue("hold_nothing")
    options, path = {"x": "x", "y": "y"} | OPTIONS[case], tmp_path / f"rows.{engine}"
    if engine == "chunks":
        found = bb.summarize_chunks(
            lambda: (rows[i : i + 9000] for i in range(0, len(rows), 9000)), **options
        )
    elif engine == "dask":
        found = on(dd.from_pandas(rows, npartitions=11), **options)
    elif engine == "parquet":
        rows.to_parquet(path, row_group_size=7000)
        found = bb.summarize_file(path, **options)
    else:
        pytest.importorskip("polars").from_pandas(rows).write_csv(path)
        found = bb.summarize_file(path, **options)
    assert_alike(found, on(rows, **options))


@pytest.mark.parametrize("shape", SHAPES)
def test_sorted_chunks_take_few_passes(shape, hold_nothing):
    x, y = make(shape, 400_000)
    x, passes = np.sort(x), []

    def read():
        passes.append(1)
        return zip(np.array_split(x, 5), np.array_split(y, 5), strict=True)

    assert_same(bb.summarize_chunks(read), bb.summarize(x, y))
    assert len(passes) == 3 or (shape in ("periodic", "many-clusters") and len(passes) <= 5)


@both_ways
def test_chunks_may_differ_in_type_and_share_a_buffer():
    buffer, threads = np.empty(3), set()

    def read():
        threads.add(threading.get_ident())
        yield [], []
        yield [None, None], [0, 0]
        yield np.array([1, 2, 3]), [1, 2, 3]
        for start in (3.5, 6.5):
            buffer[:] = start + np.arange(3)
            yield buffer, buffer

    x = [np.nan, np.nan, 1, 2, 3, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5]
    assert_same(bb.summarize_chunks(read, 3), bb.summarize(x, x, 3))
    assert threads == {threading.get_ident()}


@both_ways
def test_sources_that_cannot_be_read_again_are_refused():
    x, rng = np.arange(100.0), np.random.default_rng(0)
    once = iter([(x, x)])
    with pytest.raises(TypeError, match="fresh iterator"):
        bb.summarize_chunks(once)
    with pytest.raises(ValueError, match="on a second pass"):
        bb.summarize_chunks(lambda: once)
    for options in ({}, {"edges": [0, 99]}):
        with pytest.raises(ValueError, match="changed between two passes"):
            bb.summarize_chunks(lambda: [(x, rng.random(100))], **options)
    unstable = da.zeros(100, chunks=50).map_blocks(lambda part: np.random.default_rng().random(50))
    with pytest.raises(ValueError, match="changed between two passes"):
        bb.summarize(unstable, da.arange(100))


@both_ways
def test_row_order_may_change_between_passes_unless_ties_are_split():
    (x, y), rng = make("counts", 1000), np.random.default_rng(0)

    def shuffled():
        order = rng.permutation(len(x))
        yield x[order], y[order]

    assert_same(bb.summarize_chunks(shuffled), bb.summarize(x, y))
    with pytest.raises(ValueError, match="changed between two passes"):
        bb.summarize_chunks(shuffled, ties="split")


@both_ways
def test_chunks_that_would_be_misread_are_refused():
    for rows in ([(1, 2), (3, 4), (5, 6)], ((1, 2), (3, 4), (5, 6)), [[1, 2], [3, 4], [5, 6]]):
        with pytest.raises(TypeError, match="of rows"):
            bb.summarize_chunks(lambda rows=rows: [rows])
    times = np.array(["9999-12-31"], "M8[s]"), np.array(["2021-01-01"], "M8[ns]")
    with pytest.raises(ValueError, match="beyond the range"):
        bb.summarize_chunks(lambda: [(x, [1]) for x in times])


@both_ways
def test_which_files_of_a_folder_count(tmp_path):
    for name, label in [
        ("k=-1/a.parquet", "u"),
        ("k=2/b.parquet.gzip", "v"),
        ("_tmp/k=3/c.pq", "w"),
    ]:
        (tmp_path / name).parent.mkdir(parents=True)
        labels = pa.array([label]).dictionary_encode() if label == "u" else [label]
        pq.write_table(pa.table({"y": [1], "g": labels}), tmp_path / name)
    for path in (tmp_path, tmp_path / "**" / "*.p*"):
        found = bb.summarize_file(path, "k", "y", by="g")
        assert {label: s.x_mean[0] for label, s in found.items()} == {"u": -1, "v": 2}


@both_ways
def test_errors_number_rows_across_chunks():
    x = np.where(np.arange(200_000) == 150_001, np.inf, 1.0)
    calls = [
        lambda: bb.summarize_chunks(lambda: ((part, part) for part in np.split(x, 40))),
        lambda: bb.regress(da.from_array(x, 7000), da.from_array(x, 9000)),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="x is infinite at row 150001"):
            call()


@both_ways
def test_parquet_folders_and_patterns(rows, tmp_path):
    rows = rows.dropna(subset="label")
    pq.write_to_dataset(pa.table(rows), tmp_path, ["label", "count"])
    (tmp_path / "_SUCCESS").touch()
    assert_alike(bb.summarize_file(tmp_path, "X", "y", by="label"), on(rows, by="label"))
    found = bb.summarize_file(tmp_path / "label=a" / "*" / "*.parquet", "count", "y")
    assert_alike(found, on(rows[rows.label == "a"], "count"))


@both_ways
def test_parquet_files_may_differ_in_type(tmp_path):
    pq.write_table(pa.table({"x": [1, 2], "y": [1, 2]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"y": [3.5, 4.0], "x": [2.5, 9]}), tmp_path / "b.parquet")
    assert bb.summarize_file(tmp_path, "x", "y").y_mean.tolist() == [1.5, 3.75]
    pq.write_table(pa.table({"x": [1]}), tmp_path / "c.parquet")
    with pytest.raises(ValueError, match=r"c\.parquet has no column 'y'"):
        bb.summarize_file(tmp_path, "x", "y")


def test_sorted_parquet_that_the_sample_mostly_misses(tmp_path, hold_nothing):
    x, y = make("lognormal", 600_000)
    pq.write_table(pa.table({"x": np.sort(x), "y": y}), tmp_path / "a.parquet", row_group_size=5000)
    assert_same(bb.summarize_file(tmp_path / "a.parquet", "x", "y"), bb.summarize(np.sort(x), y))


def test_npy(rows, tmp_path):
    np.save(tmp_path / "plain.npy", rows[["w", "x", "y"]].to_numpy())
    np.save(tmp_path / "named.npy", rows[["x", "y"]].to_records())
    assert_same(bb.summarize_file(tmp_path / "plain.npy", 1, 2), on(rows))
    assert_same(bb.summarize_file(tmp_path / "named.npy", "x", "y"), on(rows))


@pytest.mark.parametrize(
    ("call", "passes"),
    [
        (bb.regress, 1),
        (bb.describe, 1),
        (lambda x, y: bb.summarize(x, y, edges=[0, 1]), 1),
        (bb.summarize, 3),
        (lambda x, y: bb.summarize(x, y, quantiles=[0.1, 0.5]), 5),
    ],
)
def test_dask_passes(call, passes):
    reads, (x, y) = [], make("normal", 200_000)

    def counted(part):
        reads.append(len(part))
        return part

    lazy = da.from_array(x, 10_000).map_blocks(counted, meta=x[:0])
    assert repr(call(lazy, da.from_array(y, 10_000))) == repr(call(x, y))
    assert sum(reads) == passes * len(x)


def test_dask_series(rows):
    lazy = dd.from_pandas(rows, npartitions=4)
    assert_same(bb.summarize(lazy.x, lazy.y), on(rows))
    assert repr(bb.describe(lazy[["x", "y"]])) == repr(bb.describe(rows[["x", "y"]]))
    with pytest.raises(TypeError, match="or none"):
        bb.summarize(lazy.x, rows.y)


def test_a_cluster_that_loses_a_worker(tmp_path):
    (x, y), marker = make("normal", 200_000), tmp_path / "killed"

    def fatal(part, block_id=None):
        # The third read of a late partition is in the pass that takes the moments.
        if block_id == (15,):
            with marker.open("a") as file:
                file.write("x")
            if marker.stat().st_size == 3:
                os._exit(1)
        return part

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        LocalCluster(n_workers=2, **settings) as cluster,
        Client(cluster),
    ):
        lazy = da.from_array(x, 10_000).map_blocks(fatal, meta=x[:0]), da.from_array(y, 10_000)
        assert_same(bb.summarize(*lazy), bb.summarize(x, y))
        assert bb.regress(*lazy).slope == pytest.approx(bb.regress(x, y).slope, rel=1e-12)
    assert marker.stat().st_size >= 5


@both_ways
def test_chunks_of_different_types_may_change_places():
    x, orders = np.arange(3000), cycle([1, -1])
    parts = [(x.astype(unit), x) for unit in ("M8[s]", "M8[s]", "M8[ms]")]
    found = bb.summarize_chunks(lambda: parts[:: next(orders)], 3)
    assert_same(found, bb.summarize(*map(np.concatenate, zip(*parts, strict=True)), 3))
