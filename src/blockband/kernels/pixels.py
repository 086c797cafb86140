"""Counting rows in the pixels of a picture."""

import numpy as np

from blockband.kernels.arrays import Array
from blockband.kernels.jit import lean, loop

TILE = 1 << 10  # rows whose pixels are found together, so that finding them vectorises
Side = tuple[float, float, int]  # its two ends, and the pixels between them


@loop
def _find_pixels(pixels: Array, x: Array, y: Array, across: Side, up: Side) -> None:
    """Row by row from the bottom; then one more for all that is out of view, and −1 for NaN."""
    (left, right, width), (bottom, top, height) = across, up
    per_x, per_y = width / (right - left), height / (top - bottom)
    for i in range(len(x)):
        inside = (left <= x[i]) & (x[i] <= right) & (bottom <= y[i]) & (y[i] <= top)
        column = min((x[i] - left) * per_x if inside else 0.0, width - 1.0)
        row = min((y[i] - bottom) * per_y if inside else float(height), height - 1.0 * inside)
        pixel = np.int32(np.floor(row) * width + np.floor(column))
        pixels[i] = pixel if (x[i] == x[i]) & (y[i] == y[i]) else -1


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
        if not (len(weights) or len(groups)):
            for i in range(stop - start):
                if pixels[i] >= 0:
                    counts[0, np.uint32(pixels[i])] += 1.0
            continue
        for i in range(start, stop):
            layer = layers[groups[i]] if len(groups) else 0
            weight = weights[i] if len(weights) else 1.0
            if pixels[i - start] >= 0 and layer >= 0 and weight > 0:
                counts[layer, pixels[i - start]] += weight
