"""Where on the page an Axes has drawn something."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.image import AxesImage
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from blockband.kernels.arrays import Array


class Ink:
    def __init__(self, ax: Axes, renderer: Any) -> None:
        self._images = ax.images
        self._boxes = [
            a.get_window_extent(renderer) for a in (*ax.texts, *ax.patches, *ax.child_axes)
        ]
        self._fills: list[Path] = []
        segments = [np.empty((0, 2, 2)), *self._segments(ax)]
        starts, ends = np.concatenate(segments).transpose(1, 2, 0)
        self._middles, self._halves = (starts + ends) / 2, (ends - starts) / 2

    def _segments(self, ax: Axes) -> Iterator[Array]:
        """Of lines, bars and outlines. A marker is one of no length."""
        for line in ax.lines:
            points = line.get_transform().transform(line.get_xydata())
            yield np.stack([points, points], axis=1)
            if line.get_linestyle() != "None":
                yield np.stack([points[:-1], points[1:]], axis=1)
        for own in ax.collections:
            if isinstance(own, PathCollection):
                points = own.get_offset_transform().transform(own.get_offsets())
                yield np.stack([points, points], axis=1)
            elif paths := own.get_paths():
                path: Any = own.get_transform().transform_path(Path.make_compound_path(*paths))
                self._fills += [path] if len(own.get_facecolor()) else []
                pairs = np.stack([path.vertices[:-1], path.vertices[1:]], axis=1)
                yield pairs[path.codes[1:] != Path.MOVETO]

    def touches(self, box: Bbox) -> bool:
        centre, (width, height) = box.get_points().mean(axis=0), np.divide(box.size, 2)
        (x, y), (dx, dy) = self._middles - centre[:, None], self._halves
        # A segment misses a box only if they lie apart along x, along y or across the segment.
        crosses = (np.abs(x) <= width + np.abs(dx)) & (np.abs(y) <= height + np.abs(dy))
        crosses &= np.abs(x * dy - y * dx) <= width * np.abs(dy) + height * np.abs(dx)
        return bool(
            crosses.any()
            or any(_shows_in(image, box) for image in self._images)
            or any(path.contains_point(centre) for path in self._fills)
            or box.count_overlaps(self._boxes)
        )


def _shows_in(image: AxesImage, box: Bbox) -> bool:
    pixels = np.asarray(image.get_array())
    if pixels.shape[2:] != (4,) or image.origin != "lower":  # someone else's, as a backdrop
        return False
    low, high = np.reshape(image.get_extent(), (2, 2)).T
    corners = np.sort(image.get_transform().inverted().transform(box.get_points()), axis=0)
    places = np.floor((corners - low) / (high - low) * pixels.shape[1::-1]) + np.array([[0], [1]])
    (left, bottom), (right, top) = places.clip(0, 1e9).astype(int)
    return bool(pixels[bottom:top, left:right, 3].any())
