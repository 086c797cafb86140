"""An x axis of categories, which stand at 0, 1, 2 and so on."""

from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter

from blockband.core.labels import label_text
from blockband.kernels.arrays import Floats
from blockband.plotting.look import as_text

_LONGEST = 24  # characters of a label
_CHARACTERS_PER_INCH, _LABELS_PER_INCH = 11, 6  # side by side, and turned upright
_DODGE = 0.6  # of a category's room, which overlaid traces share
_PLACES: WeakKeyDictionary[Axes, dict[Hashable, int]] = WeakKeyDictionary()


def placed(ax: Axes, categories: Sequence[Hashable], turn: int, crowd: int) -> Floats:
    """Where to draw one of a `crowd` of traces. Categories on the Axes keep their places."""
    shared = (_PLACES[own] for own in ax.get_shared_x_axes().get_siblings(ax) if _shows_some(own))
    places = _PLACES[ax] = next(shared, {})
    found = [places.setdefault(label, len(places)) for label in categories]
    _name_ticks(ax, list(places))
    return np.array(found, float) + _DODGE * ((turn + 0.5) / crowd - 0.5)


def _shows_some(ax: Axes) -> bool:
    return ax in _PLACES and ax.has_data()


def _name_ticks(ax: Axes, labels: list[Hashable]) -> None:
    inches = ax.bbox.width / ax.figure.dpi
    step = int(len(labels) / (_LABELS_PER_INCH * inches)) + 1
    texts = {place: _shortened(label_text(labels[place])) for place in range(0, len(labels), step)}
    ax.xaxis.set_major_locator(FixedLocator(list(texts)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda at, _: as_text(texts.get(round(at), ""))))
    crowded = len(texts) * (max(map(len, texts.values()), default=0) + 1)
    ax.tick_params("x", labelrotation=90 * (crowded > _CHARACTERS_PER_INCH * inches))
    ax.set_xlim(-0.5, max(len(labels), 1) - 0.5)


def _shortened(text: str) -> str:
    """In the middle, since labels that begin alike usually differ at the end."""
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"
