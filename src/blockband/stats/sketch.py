"""Approximate quantiles, from each block's weight in buckets of y. Those merge exactly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from blockband.core.blocks import SKETCH, Blocks, Figure
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.buckets import PAGE, values_in

NOTE = "approximate quantiles, within 1%"
_STEP_TOLERANCE = 1e-12  # a level that lands on a step takes its value, however sums were rounded


def sketch_of(pages: Array, totals: Floats) -> Figure:
    """From blocks × pages × buckets."""
    return Figure(list(map(str, pages.tolist())), totals, pages.tolist())


def pages_of(sketch: Figure) -> Array:
    return np.array(sketch.settings, np.int64)


def widened(sketch: Figure, pages: Array) -> Figure:
    """A copy with these pages, which include its own."""
    totals = np.zeros((len(sketch.values), len(pages), PAGE))
    totals[:, pages.searchsorted(pages_of(sketch))] = sketch.values
    return sketch_of(pages, totals)


def merged_sketch(first: Figure, second: Figure) -> Figure:
    pages = np.union1d(pages_of(first), pages_of(second))
    first, second = (
        own if len(own.settings) == len(pages) else widened(own, pages) for own in (first, second)
    )
    return first._replace(values=first.values + second.values)


def with_merged_sketches(both: Blocks, first: Blocks, second: Blocks) -> Blocks:
    """The sum of two sketched tables, with their sketches' sum and the levels of either."""
    sketch = merged_sketch(first.figures[SKETCH], second.figures[SKETCH])
    both = replace(both, figures={SKETCH: sketch})
    mine, theirs = (
        list(own.figures["quantiles"].settings) if "quantiles" in own.figures else []
        for own in (first, second)
    )
    return with_quantiles(both, joined_levels(mine, theirs)) if mine or theirs else both


def joined_levels(mine: list[float], theirs: list[float]) -> list[float]:
    return mine if mine == theirs else sorted({*mine, *theirs})


def with_quantiles(blocks: Blocks, levels: Sequence[float]) -> Blocks:
    headings = [f"q{level:.15g}_approx" for level in levels]
    found = Figure(headings, sketched_quantiles(blocks, levels), list(levels))
    return replace(blocks, figures={SKETCH: blocks.figures[SKETCH], "quantiles": found})


def sketched_quantiles(blocks: Blocks, levels: Sequence[float]) -> Floats:
    """Blocks × levels: the least y at which the weight up to it reaches each level."""
    sketch = blocks.figures[SKETCH]
    values = values_in(pages_of(sketch))
    shares = np.array(levels) * (1 - _STEP_TOLERANCE)
    found = np.full((len(blocks), len(levels)), np.nan)
    for block in blocks.count.nonzero()[0]:
        running = sketch.values[block].cumsum()
        found[block] = values[running.searchsorted(shares * running[-1])]
    least, greatest = (ends[:, None] for ends in blocks.y_extremes())
    found = np.where(np.equal(levels, 1), greatest, found.clip(least, greatest))
    return np.where(np.equal(levels, 0), least, found)
