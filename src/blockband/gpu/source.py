"""The source for columns on a GPU."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NoReturn

import cupy as cp
import numpy as np

from blockband.gpu import sizes
from blockband.gpu.arrays import common_device, flat_views
from blockband.gpu.columns import DeviceRows
from blockband.gpu.jobs import FOLDS
from blockband.gpu.measure import Sample, states_between
from blockband.gpu.ranks import values_at
from blockband.inputs.column import Column
from blockband.inputs.selection import Selection
from blockband.inputs.table import NO_FLOATS, Table, usable_rows
from blockband.kernels.arrays import Array
from blockband.passes.device import Device
from blockband.passes.search import Found, Targets
from blockband.sources.source import Job, S, sample_rows


def on_device(selection: Selection, data: Any) -> "OnDevice":
    if selection.by:
        raise _not_offered()
    given = selection.found(data)
    with cp.cuda.Device(device := common_device(given)):
        return OnDevice(flat_views(given), device, selection.weights is not None)


def _not_offered() -> TypeError:
    return TypeError("this does not take arrays on a GPU; copy them to the host first")


class OnDevice(Device):
    """Only a sample reaches the host. It shapes the cells and the pivots, so affects only speed."""

    x_alone_is_cheaper, order_matters, threads = True, False, 1

    def __init__(self, columns: Sequence[tuple[Any, str]], device: int, weighted: bool) -> None:
        """The columns are x, the ys and any weights."""
        self._device = device
        self._given = columns
        self.columns = [values for values, _ in columns[: len(columns) - weighted]]
        self.weights = columns[-1][0] if weighted else None
        self._sample = self._fetched(_sampled_rows(len(self), sizes.SAMPLE))
        self._order = self._sample.x.values[:].argsort()

    def __len__(self) -> int:
        return int(self.columns[0].size)

    def head(self) -> Table:
        return self._sample

    def whole(self) -> None:
        return None

    def sample(self, size: int) -> Table:
        return self._sample

    def fold(self, job: Job[S]) -> S:
        if type(job) not in FOLDS:
            raise _not_offered()
        with cp.cuda.Device(self._device):
            return FOLDS[type(job)](job, self)  # type: ignore[no-any-return]

    def values_at(self, y: int | None, targets: Callable[[Array], Targets]) -> tuple[Found, int]:
        column = None if y is None else y + 1
        rows = self.rows(0, column, None if y is None else self.weights)
        with cp.cuda.Device(self._device):
            return values_at(rows, self._sorted_sample(rows, 0, column).x, targets)

    def states(
        self, x: int, y: int | None, cuts: Array | None = None, weights: Any = None
    ) -> Array:
        """Of two of the `columns`, between any cuts, and with any weights in place of its own."""
        rows = self.rows(x, y, self.weights if weights is None else weights)
        sample = self._sorted_sample(rows, x, y)
        return states_between(rows, sample.x[:0] if cuts is None else cuts, sample, self._refuse)

    def rows(self, x: int, y: int | None, weights: Any) -> DeviceRows:
        return DeviceRows.of(self.columns[x], None if y is None else self.columns[y], weights)

    def _sorted_sample(self, rows: DeviceRows, x: int, y: int | None) -> Sample:
        """Its usable rows or, lacking any, one that is made up."""
        columns = self._sample.columns()
        xs = columns[x].exact()
        ys = np.zeros(len(xs)) if y is None else columns[y].exact()
        given = self._sample.weights
        weights = np.ones(len(xs)) if given is None else given.floats()
        usable = usable_rows(Table(columns[x], [Column("", ys)], given).rows())
        order = self._order if x == 0 else xs.argsort()
        order = order if usable.all() else order[usable[order]]
        if not len(order):
            self._sample.refuse_if_wrong()
            xs, ys, weights = np.zeros(1, xs.dtype), np.zeros(1, ys.dtype), np.ones(1)
            order = np.arange(1)
        return Sample(xs[order], ys[order], weights[order] if rows.sort.weighted else NO_FLOATS)

    def _fetched(self, rows: Array) -> Table:
        places = cp.asarray(rows)
        taken = [values[places] for values, _ in self._given]
        x, *ys = (
            Column(name, own.get()) for own, (_, name) in zip(taken, self._given, strict=True)
        )
        weights = None if self.weights is None else ys.pop()
        return Table(x, ys, weights, numbers=rows)

    def _refuse(self, row: int) -> NoReturn:
        self._fetched(np.array([row])).refuse()


_sampled_rows = lru_cache(maxsize=4)(sample_rows)
