"""Counting rows in the pixels of a picture."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.intrinsics import prefetch
from blockband.kernels.jit import lean, loop

_AHEAD = 384  # rows
TILE = 128  # rows whose pixels are found together, so that finding them vectorises
Side = tuple[float, float, int]  # its two ends, and the pixels between them


@loop
def _find_pixels(pixels: Array, x: Array, y: Array, across: Side, up: Side) -> None:
    """Row by row from the bottom; then one more for all that is out of view, and −1 for NaN."""
    (left, right, width), (bottom, top, height) = across, up
    per_x, per_y = width / (right - left), height / (top - bottom)
    for i in range(len(x)):
        inside = (left <= x[i]) & (x[i] <= right) & (bottom <= y[i]) & (y[i] <= top)
        column = np.int32(min((x[i] - left) * per_x if inside else 0.0, width - 1.0))
        row = np.int32(min((y[i] - bottom) * per_y if inside else 0.0, height - 1.0))
        elsewhere = width * height if (x[i] == x[i]) & (y[i] == y[i]) else -1
        pixels[i] = row * np.int32(width) + column if inside else elsewhere


@lean
def count_pixels(
    counts: Array,
    pixels: Array,
    columns: tuple[Array, Array, Array, Array],
    layers: Array,
    across: Side,
    up: Side,
) -> None:
    """Add x, y, weights and groups to layers × pixels. `pixels` is room for a TILE."""
    x, y, weights, groups = columns
    for start in range(0, len(x), TILE):
        stop = min(start + TILE, len(x))
        _find_pixels(pixels, x[start:stop], y[start:stop], across, up)
        for i in range(stop - start):
            if i % 8 == 0:
                prefetch(x, start + i + _AHEAD)
                prefetch(y, start + i + _AHEAD)
            layer = layers[groups[start + i]] if len(groups) else 0
            weight = weights[start + i] if len(weights) else 1.0
            if pixels[i] >= 0 and layer >= 0 and weight > 0:
                counts[np.uint32(layer), np.uint32(pixels[i])] += weight
