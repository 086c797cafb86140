"""An x axis of categories, which stand at 0, 1, 2 and so on."""

import textwrap
from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter

from blockband.core.labels import label_text
from blockband.kernels.arrays import Floats
from blockband.plotting.look import as_text

_LONGEST = 16  # characters of an upright label
_MOST_LINES = 3  # of a level one
_CHARACTERS_PER_INCH, _LABELS_PER_INCH = 11, 6  # side by side, and turned upright
_DODGE = 0.6  # of a category's room, which overlaid traces share
_PLACES: WeakKeyDictionary[Axes, dict[Hashable, int]] = WeakKeyDictionary()


def placed(ax: Axes, categories: Sequence[Hashable], turn: int, crowd: int) -> Floats:
    """Where to draw one of a `crowd` of traces. Categories on the Axes keep their places."""
    shared = (_PLACES[own] for own in ax.get_shared_x_axes().get_siblings(ax) if _shows_some(own))
    places = _PLACES[ax] = next(shared, {})
    found = [places.setdefault(label, len(places)) for label in categories]
    _name_ticks(ax, list(places))
    return np.asarray(np.array(found, float) + _DODGE * ((turn + 0.5) / crowd - 0.5))


def places_on(ax: Axes) -> dict[Hashable, int]:
    return _PLACES[ax]


def _shows_some(ax: Axes) -> bool:
    return ax in _PLACES and ax.has_data()


def _name_ticks(ax: Axes, labels: list[Hashable]) -> None:
    inches = ax.bbox.width / ax.figure.dpi
    step = int(len(labels) / (_LABELS_PER_INCH * inches)) + 1
    texts = [label_text(label) for label in labels[::step]]
    room = max(int(_CHARACTERS_PER_INCH * inches / max(len(texts), 1)) - 1, 2)
    level = all(len(word) <= room for text in texts for word in text.split())
    wrap = textwrap.TextWrapper(room, max_lines=_MOST_LINES, placeholder="…").fill
    shown = {step * i: as_text((wrap if level else _shortened)(own)) for i, own in enumerate(texts)}
    ax.xaxis.set_major_locator(FixedLocator(list(shown)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda at, _: shown.get(round(at), "")))
    ax.tick_params("x", labelrotation=0 if level else 90)
    ax.set_xlim(-0.5, max(len(labels), 1) - 0.5)


def _shortened(text: str) -> str:
    """In the middle, since labels that begin alike usually differ at the end."""
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"
