"""Floats with nulls, which long columns read through Arrow's buffers."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import blockband as bb
from blockband.inputs.nullable import Nullable

ROWS = 400_003


def with_nulls(values, absent):
    """The values under the nulls would be refused."""
    bits = pa.py_buffer(np.packbits(~absent, bitorder="little"))
    hidden = pa.py_buffer(np.where(absent, np.inf, values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bits, hidden])


@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("share", [0.01, 0.5, 1])
def test_any_rows_read_as_arrow_reads_them(kind, share):
    rng = np.random.default_rng(0)
    whole = with_nulls(rng.normal(size=3001).astype(kind), rng.random(3001) < share)
    for offset in (0, 3, 8, 13):
        ours, theirs = Nullable.of(whole[offset:]), whole[offset:].to_numpy(zero_copy_only=False)
        for rows in (slice(None), slice(0, 0), slice(5, 7), slice(7, 2050), np.arange(1, 2900, 3)):
            assert_array_equal(ours[rows], theirs[rows], strict=True)
        assert_array_equal(ours.part(slice(11, 2000))[5:], theirs[16:2000])


HOLDERS = {
    "Polars": lambda table: pl.from_arrow(table),
    "chunks": lambda table: pa.Table.from_batches(table.to_batches(150_001)),
    "query": lambda table: pl.from_arrow(table).lazy(),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "options",
    [{"quantiles": [0.5]}, {"cuts": [0], "weights": "w"}, {"range": (-1, 1), "controls": "w"}],
    ids=str,
)
def test_long_columns_equal_those_with_nan(holder, options):
    rng = np.random.default_rng(1)
    values = {"x": rng.normal(size=ROWS), "y": rng.normal(size=ROWS), "w": rng.random(ROWS)}
    absent = {name: rng.random(ROWS) < 0.01 for name in values}
    absent["y"][:160_000] = False  # so that one chunk has no nulls
    table = pa.table({name: with_nulls(values[name], absent[name]) for name in values})[5:]
    plain = {name: np.where(absent[name], np.nan, values[name])[5:] for name in values}
    found, wanted = (
        bb.summarize("x", "y", 20, data=data, **options) for data in (HOLDERS[holder](table), plain)
    )
    assert (found.dropped, found.outside) == (wanted.dropped, wanted.outside)
    for name, column in wanted.to_dict().items():
        assert_allclose(found.to_dict()[name], column, rtol=1e-9, atol=1e-12)
