"""An Accumulator beside its peers."""

from functools import partial

import boost_histogram as bh
import datasketches
import numpy as np
import polars as pl
from rows import EVEN

import blockband as bb


def stream(r, rows, kind="arrays", by=None, **options):
    """In batches of at most this many rows."""
    columns = ["x", "y", *[by] * bool(by)]
    frames = list(r.frame.select(columns).iter_slices(rows))
    as_batch = {"arrays": lambda own: [column.to_numpy() for column in own], "Polars": pl.DataFrame}
    as_batch |= {"pandas": pl.DataFrame.to_pandas, "Arrow": pl.DataFrame.to_arrow}
    batches = list(map(as_batch[kind], frames))
    places = range(len(columns)) if kind == "arrays" else columns

    def ours():
        total = bb.Accumulator(**options or {"edges": EVEN})
        for own in batches:
            if kind == "arrays":
                total.add(own[0], own[1], by=by and own[2])
            else:
                total.add("x", "y", own, by=by)
        return total.summary()

    def boost():
        axes = [bh.axis.Regular(50, 0, 150), *[bh.axis.IntCategory([], growth=True)] * bool(by)]
        total = bh.Histogram(*axes, storage=bh.storage.Mean())
        for own in batches:
            x, y, *labels = (own[j] if kind == "arrays" else own[j].to_numpy() for j in places)
            total.fill(x, *labels, sample=y)

    def sketches(make):
        totals = [make() for _ in range(50)]
        for x, y in batches:
            blocks = np.fmin(x / 3, 50).astype(np.uint8)
            parts = np.split(y[blocks.argsort(kind="stable")], np.bincount(blocks).cumsum()[:-1])
            for total, part in zip(totals, parts, strict=False):
                total.update(part)
        return [own.get_quantile(q) for own in totals if not own.is_empty() for q in (0.5, 0.99)]

    if "quantiles" in options:
        makers = datasketches.kll_doubles_sketch, datasketches.tdigest_double
        return ours, [("DataSketches", partial(sketches, make)) for make in makers]
    return ours, [("boost-histogram", boost)]
