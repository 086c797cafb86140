"""Exact outer quantiles of the residuals in one pass, which keeps only the rows beyond fences.

A sample sets each slot's fences well inside the wanted ranks. In the rare case that one still
falls outside them, there is no answer here and the general search must find it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blockband.inputs.column import frozen
from blockband.inputs.table import Table
from blockband.kernels.arrays import Array, Floats
from blockband.kernels.outskirts import TILE, Tails, add_tails
from blockband.kernels.residuals import deviate
from blockband.kernels.rows import FIRST_SLOT, Rows
from blockband.passes.grid import sorted_by_group
from blockband.passes.quantiles import Ranks
from blockband.passes.residuals import ByResidual
from blockband.sources.source import CHUNK, Job, Source

_MOST_TAIL = 0.06  # of a slot's rows
_LEAST_ROWS = 1000  # in the average slot
_SAFETY = 3.7  # standard deviations of a sampled count


@dataclass
class KeepTails(Job[Tails]):
    views: Sequence[
        ByResidual
    ]  # which differ only in their slopes; each one's slots follow the last's
    fences: Floats  # slots × 2
    starts: Array
    exact = True

    def chunk_rows(self, table: Table) -> int:
        return CHUNK // 2  # so that the rows are still in the cache once their slots are found

    def start(self) -> Tails:
        counts = np.zeros((2, self.fences.size), np.int64)
        return Tails(np.empty(self.starts[-1]), self.starts, *counts)

    def add(self, state: Tails, chunk: Table) -> None:
        view = self.views[0]
        slots = frozen(view.layout.slots_of(rows := chunk.rows(view.y)), np.dtype(np.int32))
        x, means = rows.x, np.array(view.x_means)
        if x.dtype.kind != "f":
            deviate(x := np.empty(len(slots)), slots, rows.x, *view.x_means)
            x, means = frozen(x, x.dtype), 0 * means
        y = rows.y if rows.y.dtype.kind == "f" else chunk.ys[view.y].floats()
        room, size = (np.empty(TILE), np.empty(TILE, np.int32)), view.layout.size
        for first, own in zip(range(0, len(self.fences), size), self.views, strict=True):
            fences = self.fences[first : first + size].T
            lines = np.column_stack([*means, view.y_means, own.slopes, *fences])
            tails = Tails(state.values, *(part[2 * first :] for part in state[1:]))
            add_tails(tails, room, lines, (slots, x, y))

    def merge(self, state: Tails, later: Tails) -> Tails:
        fits = state.beyond + later.beyond <= np.diff(self.starts)
        parts = self.starts[:-1][fits], state.beyond[fits], later.beyond[fits]
        for start, own, more in zip(*(part.tolist() for part in parts), strict=True):
            state.values[start + own : start + own + more] = later.values[start : start + more]
        return state._replace(
            beyond=state.beyond + later.beyond, on_fence=state.on_fence + later.on_fence
        )


def outer_quantiles(
    source: Source, views: Sequence[ByResidual], sizes: Array, levels: Floats
) -> Floats | None:
    """Views × slots × levels, for slots of these sizes; or None where this way does not serve."""
    whole, tail = source.whole(), float(np.minimum(levels, 1 - levels).max())
    plain = whole is not None and whole.weights is None and views[0].layout.listed is None
    if not plain or tail > _MOST_TAIL or sizes.sum() < _LEAST_ROWS * len(sizes):
        return None
    job = _job(source, views, sizes, tail)
    sizes, levels = np.tile(sizes, len(views)), np.tile(levels, (len(views), 1))
    tails = source.fold(job)
    ranks = Ranks(levels, weighted=False)
    slots, wanted = ranks.targets(sizes)
    upper = (2 * wanted >= sizes[slots]) & np.isfinite(job.fences[slots, 1])
    own = 2 * slots + upper
    depths = np.where(upper, sizes[slots] - 1 - wanted, wanted).astype(np.int64)
    kept = tails.beyond[own]
    if (tails.beyond > np.diff(tails.starts)).any() or (depths >= kept + tails.on_fence[own]).any():
        return None
    for start, count in zip(tails.starts.tolist(), tails.beyond.tolist(), strict=False):
        tails.values[start : start + count].sort()
    found = np.where(upper, -1, 1) * tails.values.take(tails.starts[own] + depths, mode="clip")
    values = np.full(levels.shape, np.nan)
    ranks.fill(values, np.where(depths < kept, found, job.fences.take(own)), sizes)
    return values.reshape(len(views), -1, levels.shape[1])


def _job(source: Source, views: Sequence[ByResidual], sizes: Array, tail: float) -> KeepTails:
    # A larger sample lets the fences stand nearer to the ranks, so that fewer rows are kept.
    sample = source.sample(2 * math.isqrt(len(source) * np.count_nonzero(sizes)))
    fences, room = zip(*(_fences(view(sample), sizes, tail) for view in views), strict=True)
    return KeepTails(views, np.vstack(fences), np.append(0, np.cumsum(room)))


def _fences(rows: Rows, sizes: Array, tail: float) -> tuple[Floats, Array]:
    """With the room that each tail needs."""
    known = rows.groups >= 0
    sample, bounds = sorted_by_group(rows.x[known], rows.groups[known] + FIRST_SLOT, len(sizes))
    counts = np.diff(bounds)
    depths = np.ceil(_with_safety(tail * counts + 1)).astype(np.int64)
    # A slot with too few sampled rows keeps all its rows, in its lower tail.
    fenced = 2 * depths < counts
    places = np.column_stack([bounds[:-1] + depths, bounds[1:] - 1 - depths])
    fences = np.where(fenced[:, None], np.append(sample.x, 0).take(places, mode="clip"), np.inf)
    fences[sizes == 0] = np.nan
    shares = np.where(fenced, _with_safety(depths + 1.0) / np.maximum(counts, 1), 1)
    return fences, np.ceil(shares.clip(max=1) * sizes).astype(np.int64).repeat(2)


def _with_safety(count: Array) -> Floats:
    return np.asarray(count + _SAFETY * np.sqrt(count) + 2)
