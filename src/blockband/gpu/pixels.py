"""The rows in each pixel of a picture, as `passes.density.CountPixels` lays them out."""

from functools import cache
from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from blockband.gpu import sizes
from blockband.gpu.columns import DeviceRows, Sort, is_usable, reader
from blockband.gpu.launch import launch, processors, rawkernel, rawkernel_part
from blockband.kernels.arrays import Floats
from blockband.passes.density import Scale


def pixel_counts(rows: DeviceRows, across: Scale, up: Scale) -> Floats:
    counts = cp.zeros(up.pixels * across.pixels + 1, float)
    blocks = min(rows.x.size // (8 * sizes.COUNTERS) + 1, sizes.COUNTING * processors())
    scales = cp.asarray(np.array([*across, *up], float))
    launch(_counter(rows.sort), blocks, sizes.COUNTERS, *rows[1:], scales, counts)
    return np.asarray(counts.get())


@rawkernel_part
def _pixel_of(value: Any, scales: Any, first: Any) -> Any:
    """On the Scale that begins at scales[first], or −1 if it is out of view."""
    low, high, pixels = scales[first], scales[first + 1], scales[first + 2]
    place = cp.log10(cp.float64(value)) if scales[first + 3] > 0 else cp.float64(value)
    if low <= place and place <= high:
        return cp.int32(min((place - low) * (pixels / (high - low)), pixels - 1))
    return -1


@cache
def _counter(sort: Sort) -> Any:
    read = reader(sort)

    @rawkernel
    def count_pixels(x: Any, y: Any, weights: Any, scales: Any, counts: Any) -> None:
        unseen = cp.float64(0)  # kept apart, since much of the data may be out of view
        for row in range(cp.int64(jit.grid(1)), cp.int64(x.size), cp.int64(jit.gridsize(1))):
            x_value, y_value, weight = read(x, y, weights, row)
            if is_usable(x_value, y_value, weight):
                across, up = _pixel_of(x_value, scales, 0), _pixel_of(y_value, scales, 4)
                if across < 0 or up < 0:
                    unseen += weight
                else:
                    jit.atomic_add(counts, up * cp.int32(scales[2]) + across, weight)
        if unseen > 0:
            jit.atomic_add(counts, counts.size - 1, unseen)

    return count_pixels
