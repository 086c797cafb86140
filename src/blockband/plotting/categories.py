"""An x axis of categories, which stand at 0, 1, 2 and so on."""

import textwrap
from collections.abc import Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter

from blockband.core.labels import label_text
from blockband.kernels.arrays import Floats
from blockband.plotting.look import as_text
from blockband.plotting.ticks import CHARACTER, Apart

_LONGEST = 16  # characters of an upright label
_MOST_LINES = 3  # of a level one
_CAPITAL = 0.3  # by which one is wider than other characters
_SMALLEST_LEVEL = 7  # points
_SMALLEST, _LEADING = 5, 1.1  # an upright label's points, and the room that it needs in its size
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
    if not isinstance(ax.xaxis.get_major_locator(), _Places):
        ax.xaxis.set_major_locator(_Places(ax.xaxis.get_major_ticks(1)[0].label1))
    places: Any = ax.xaxis.get_major_locator()
    places.texts = [label_text(label) for label in labels]
    ax.xaxis.set_major_formatter(places.names)
    ax.set_xlim(-0.5, max(len(labels), 1) - 0.5)


class _Names(Formatter):
    def __init__(self) -> None:
        self.shown: dict[int, str] = {}
        self.step = 1

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.shown.get(round(x), "")

    def get_offset(self) -> str:
        return f"1 in {self.step} named" * (self.step > 1)


class _Places(Apart):
    """Names shrink a little, then turn upright and shrink more. Only then are some left out."""

    def __init__(self, label: Any) -> None:
        self.texts: list[str] = []
        self.names = _Names()
        self._size, self._form = label.get_size(), (0.0, label.get_size())

    def __call__(self) -> Any:
        ax, names = self.axis.axes, self.names
        points = ax.bbox.width * 72 / ax.figure.dpi / np.ptp(self.axis.get_view_interval())
        words = [word for text in self.texts for word in text.split()] or [" "]
        longest = max(map(len, words))
        widest = max(len(word) + _CAPITAL * sum(map(str.isupper, word)) for word in words)
        size = min(self._size, points / CHARACTER / (widest + 0.5))
        level = size >= min(_SMALLEST_LEVEL, self._size)
        room = max(int(points / size / CHARACTER - 0.5), longest)
        names.step = 1 if level else int(_SMALLEST * _LEADING / points) + 1
        wrap = textwrap.TextWrapper(room, max_lines=_MOST_LINES, placeholder="…").fill
        places = range(0, len(self.texts), names.step)
        names.shown = {
            at: as_text((wrap if level else _shortened)(self.texts[at])) for at in places
        }
        upright = 90.0, min(self._size, names.step * points / _LEADING)
        self._turn((0.0, size) if level else upright)
        self._clear_offset()
        return list(places)

    def _turn(self, form: tuple[float, float]) -> None:
        """Unless the caller has chosen an angle or a size."""
        label, own = self.axis.get_major_ticks(1)[0].label1, self.axis.axes
        if form != self._form == (label.get_rotation(), label.get_size()):
            self._form = form
            for ax in own.get_shared_x_axes().get_siblings(own):
                ax.tick_params("x", labelrotation=form[0], labelsize=form[1])
                ax.xaxis.offsetText.set_size("x-small")


def _shortened(text: str) -> str:
    """In the middle, since labels that begin alike usually differ at the end."""
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"
