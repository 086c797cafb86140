"""All the rows, as a grey image behind the bands."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.image import AxesImage
from matplotlib.scale import InvertedLogTransform
from matplotlib.transforms import IdentityTransform, blended_transform_factory

from blockband.kernels.arrays import Floats
from blockband.plotting.axes import from_seconds
from blockband.plotting.categories import places_on
from blockband.plotting.trace import Raster

_FAINTEST, _DARKEST = 0.14, 0.62  # the opacity of the lightest and of the heaviest pixel
_STRIP = 10  # pixels to a category, of which the outer two stay empty


class Rows(AxesImage):
    axes: Axes
    raster: Raster

    def draw(self, renderer: Any) -> None:
        """Pixels stay sharp, unless the page has fewer, which would then skip some rows."""
        coarse = np.less(self.axes.bbox.size[::-1], self.get_size()).any()
        as_given = renderer.option_scale_image() and self.get_transform().is_affine
        self.set_interpolation("none" if as_given else "hanning" if coarse else "nearest")
        super().draw(renderer)


def draw_raster(ax: Axes, raster: Raster, kind: str) -> None:
    """`kind` is that of x's dtype. The Axes' limits are left alone."""
    counts, (x, y) = raster.counts, raster.extent
    if raster.categories is not None:
        counts = _as_strips(ax, raster)
        x = np.array([0, counts.shape[1] / _STRIP]) - 0.5
    ends = from_seconds(ax, x, kind), y
    extent: Any = np.ravel([np.log10(e) if log else e for e, log in zip(ends, raster.logs)])  # noqa: B905
    image = Rows(ax, origin="lower", extent=tuple(extent), zorder=0)
    # Its pixels are even in the logarithm, where an Axes takes an image's to be even in the value.
    scales = (InvertedLogTransform(10) if log else IdentityTransform() for log in raster.logs)
    image.set_transform(blended_transform_factory(*scales) + ax.transData)
    image.set_data(_shaded(counts))
    image.set_label(rows_named([raster]))
    image.raster = raster
    image.set_in_layout(False)
    ax.add_image(image)


def _as_strips(ax: Axes, raster: Raster) -> Floats:
    places = places_on(ax)
    strips = np.zeros((len(raster.counts), max(len(places), 1), _STRIP))
    for label, counts in zip(raster.categories or (), raster.counts.T, strict=True):
        if label in places:
            strips[:, places[label], 1:-1] = counts[:, None]
    return strips.reshape(len(strips), -1)


def _shaded(counts: Floats) -> Any:
    """In the text's colour, by the logarithm, so that one row shows beside a million."""
    image = np.zeros((*counts.shape, 4), np.uint8)
    if any(ink := to_rgb(matplotlib.rcParams["text.color"])):
        image[..., :3] = np.multiply(ink, 255)
    if (filled := counts > 0).any():
        logs = np.log(counts[filled])
        least = max(logs.min(), logs.max() - 14)  # which only weights go below
        shades = ((logs - least) / (logs.max() - least)).clip(0) if np.ptp(logs) else 0.5
        faintest = _FAINTEST if np.ptp(logs) > 3 else 1.7 * _FAINTEST
        image[..., 3][filled] = 255 * (faintest + (_DARKEST - faintest) * shades)
    return image


def rows_named(rasters: Sequence[Raster]) -> str:
    """Of one panel, or of several."""
    shown, beyond = sum(own.counts.sum() for own in rasters), sum(own.beyond for own in rasters)
    if rasters[0].weighted or len(rasters) > 1:
        share = f" ({100 * beyond / (shown + beyond):.2g}% out of view)" if beyond else ""
        return "rows" + ", by weight" * rasters[0].weighted + share
    return f"{shown:,.0f} rows" + f" ({beyond:,.0f} more out of view)" * bool(beyond)
