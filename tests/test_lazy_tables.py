"""Queries, Arrow streams and one-shot iterators are read once, and give what memory gives."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from checks import assert_same

import blockband as bb
from blockband.inputs import lazy_tables
from blockband.sources import chunks

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "x": RNG.normal(size=3000),
        'y "a".b': np.where(RNG.random(3000) < 0.02, np.nan, RNG.normal(size=3000)),
        "w": RNG.random(3000),
        "shop": np.sort(RNG.choice(["c", "a", "b"], 3000))[::-1],
        "when": pd.date_range("2024-03-01", periods=3000, freq="h", tz="Europe/Oslo", unit="us"),
    }
)
Y = ROWS.columns[1]


class Foreign:
    """Another library's stream."""

    def __init__(self, table):
        self.reader = table.to_reader(70)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


KINDS = {
    "polars": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": lambda table: duckdb.from_arrow(table),
    "dataset": lambda table: ds.dataset(table.to_batches(500)),
    "scanner": lambda table: ds.dataset(table).scanner(),
    "reader": lambda table: table.to_reader(70),
    "foreign": Foreign,
}


@pytest.fixture(params=KINDS)
def lazy(request, monkeypatch):
    monkeypatch.setattr(lazy_tables, "BATCH", 800)
    return lambda rows=ROWS: KINDS[request.param](pa.Table.from_pandas(rows, preserve_index=False))


def assert_alike(found, expected):
    assert list(found) == list(expected)
    for label, summary in expected.items():
        assert_same(found[label], summary)


@pytest.mark.usefixtures("held_or_streamed")
def test_a_lazy_table_gives_what_memory_gives(lazy):
    options = {"weights": "w", "quantiles": [0.5]}
    found, expected = (
        bb.summarize_groups("x", Y, "shop", data=data, **options) for data in (lazy(), ROWS)
    )
    assert_alike(found, expected)
    assert (found["a"].y_name, found.key_names) == (Y, ("shop",))
    timed = bb.summarize("when", "x", data=lazy())
    assert timed.tz and timed.count.sum() == len(ROWS)


@pytest.mark.usefixtures("held_or_streamed")
def test_calls_with_several_sources_read_it_once(lazy):
    assert_alike(*(bb.summarize_columns(["x", "w"], Y, data=data) for data in (lazy(), ROWS)))
    for test in (lambda data: bb.ttest("x", Y, data=data), lambda d: bb.anova(["x", Y], data=d)):
        assert test(lazy()).pvalue == pytest.approx(test(ROWS).pvalue)
    assert repr(bb.describe(data=lazy(ROWS[["x", "w"]]))) == repr(bb.describe(ROWS[["x", "w"]]))


def test_wrong_columns_and_no_rows(lazy):
    with pytest.raises(ValueError, match="did you mean 'shop'"):
        bb.summarize("x", "shops", data=lazy())
    with pytest.raises(TypeError, match="by name"):
        bb.summarize("x", ROWS.w, data=lazy())
    empty = ROWS[["x", "w"]][:0]
    if not (batches := pa.table(empty).to_batches()) and isinstance(lazy(), ds.Dataset):
        lazy = lambda rows: ds.InMemoryDataset(batches, pa.table(rows).schema)  # noqa: E731
    assert bb.summarize("x", "w", data=lazy(empty), edges=[0, 1]).count.tolist() == [0]


def test_a_query_runs_once_for_the_needed_columns(hold_nothing):
    rows_seen = []

    def noise(values):
        rows_seen.append(len(values))
        return values + np.random.default_rng().random(len(values))

    def needless(values):
        raise AssertionError

    x = pl.col("x")
    query = pl.LazyFrame({"x": ROWS.x}).with_columns(
        y=x.map_batches(noise, pl.Float64), z=x.map_batches(needless, pl.Float64)
    )
    assert bb.summarize("y", "x", 3, data=query).count.tolist() == [1000] * 3
    assert sum(rows_seen) == len(ROWS)


def test_a_dataset_of_files(tmp_path, hold_nothing):
    ROWS.to_parquet(tmp_path, partition_cols=["shop"])
    dataset = ds.dataset(tmp_path, partitioning="hive").filter(ds.field("w") > 0.5)
    found = bb.summarize_groups("x", Y, "shop", data=dataset)
    assert_alike(found, bb.summarize_groups("x", Y, "shop", data=ROWS[ROWS.w > 0.5]))


@pytest.mark.parametrize("more", [{}, {"quantiles": [0.5]}, {"controls": "w"}])
def test_an_iterator_on_edges_is_read_once(more, monkeypatch, held_or_streamed):
    monkeypatch.setattr(chunks, "_ONE_PASS_ROWS", 500)
    options = {"edges": [-1, 0, 0.5, 2], **more}
    once = (ROWS[start : start + 300] for start in range(0, len(ROWS), 300))
    found = bb.summarize_chunks(once, x="x", y=[Y, "x"][: 2 - len(more)], by="shop", **options)
    expected = bb.summarize_groups("x", [Y, "x"][: 2 - len(more)], "shop", data=ROWS, **options)
    assert set(found) == set(expected)
    for label in expected:
        assert_same(found[label], expected[label], 1e-10)
    with pytest.raises(ValueError, match="used up"):
        bb.summarize_chunks(once, **options)


def test_a_fault_in_an_iterator_is_placed_among_all_its_rows(monkeypatch):
    monkeypatch.setattr(chunks, "_ONE_PASS_ROWS", 2)
    with pytest.raises(ValueError, match="infinite at row 3"):
        bb.summarize_chunks(iter([([0, 1], [0, 1]), ([0, 1], [0, np.inf])]), edges=[0, 1])
