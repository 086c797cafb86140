"""A legend that fits its Axes and hides nothing, at whatever size the figure ends up."""

import math
import re
import textwrap
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from blockband.plotting.axes import is_narrow
from blockband.plotting.ink import Ink

_PLACES: dict[str, Any] = {
    "upper right": "NE",
    "upper left": "NW",
    "lower left": "SW",
    "lower right": "SE",
    "upper center": "N",
    "lower center": "S",
    "center right": "E",
    "center left": "W",
}
_ABOVE, _BELOW, _BESIDE = "above", "below", "beside"
_OUTSIDE = {_ABOVE: "lower left", _BELOW: "upper right", _BESIDE: "upper left"}  # its own corner
_CLEAR = 3  # points between it and anything drawn
_MANY, _COLUMN = 8, 20  # entries: more than the first stand beside the Axes, in such columns
_SLIM = 0.3  # the most of the figure's width that they may take
_MATHEMATICS = re.compile(r"(?<!\\)\$")
_UNBROKEN = re.compile(r"(?<=s\.e\.) | (?==)|(?<==) ")


class Entries(NamedTuple):
    handles: list[Any]
    labels: list[str]
    title: list[str]  # its lines


class _Room(Artist):
    """Is drawn before a figure's Axes, to make room for legends where no layout engine has."""

    zorder = -np.inf

    def __init__(self) -> None:
        super().__init__()
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        for ax in self.figure.axes:
            if isinstance(legend := ax.get_legend(), FittedLegend) and legend.get_visible():
                legend.make_room(renderer)


class FittedLegend(Legend):
    """Takes a free place in its Axes, or else one outside. What the caller changes is kept.

    It decides whenever it is measured or drawn. For one size and view it only ever moves out, so
    a layout that answers its moves comes to rest.
    """

    axes: Axes
    _automatic = False

    def __init__(
        self, ax: Axes, entries: Callable[[], Entries], above: list[Axes], asked: Mapping[str, Any]
    ) -> None:
        """`above` has any panels that it serves, which are too small to hold it."""
        self._entries, self._above, self._asked, self._place = entries, above, asked, "best"
        self._stand: Hashable = None
        self._setting: Hashable = None
        self._room = 0.0  # the inches that it was fitted to
        self._build(ax, 1, True, "\n")
        ax.legend_ = self
        if not any(isinstance(artist, _Room) for artist in ax.figure.artists):
            ax.figure.add_artist(_Room())

    def _rebuild(self, columns: int = 1, framed: bool = True, between: str = "\n") -> bool:
        """Unless the caller has changed it. `between` joins the lines of its title."""
        if unchanged := bool(self._appearance() == self._as_built):
            self._build(self.axes, columns, framed, between)
        return unchanged

    def _build(self, ax: Axes, columns: int, framed: bool, between: str) -> None:
        """Matplotlib lays a legend out only when it makes one."""
        self._automatic, (handles, labels, title) = False, self._entries()
        size = self._asked.get("fontsize", "x-small" if is_narrow(ax) else "small")
        form: dict[str, Any] = {"fontsize": size, "title_fontsize": size, "alignment": "left"}
        form |= {"ncols": columns, "columnspacing": 1.2, "labelspacing": 0.35}
        form |= {} if framed else {"frameon": False, "borderpad": 0}
        form |= {"loc": "best", "title": between.join(title), **self._asked}
        super().__init__(ax, handles, labels, **form)
        self._automatic = not {"loc", "bbox_to_anchor"} & self._asked.keys()
        self._as_built = self._appearance()

    def _appearance(self) -> Any:
        texts = [(t.get_text(), hash(t.get_fontproperties()), t.get_color()) for t in self._texts()]
        frame = self.get_frame_on(), self.get_frame().get_facecolor()
        return texts, frame, self.get_visible(), self.get_in_layout(), self.get_zorder()

    def _texts(self) -> list[Text]:
        return [self.get_title(), *self.get_texts()]

    def remove(self) -> None:
        self.axes.legend_ = None

    def set_loc(self, loc: Any = None) -> None:
        if self._automatic:
            self.set_bbox_to_anchor(None)
        super().set_loc(loc)

    def set_bbox_to_anchor(self, bbox: Any, transform: Any = None) -> None:
        self._automatic = False
        super().set_bbox_to_anchor(bbox, transform)

    def get_tightbbox(self, renderer: Any = None) -> Bbox | None:
        box = self.get_window_extent(renderer)
        if (
            self._automatic and self._above
        ):  # it reaches over its neighbours, and must not part them
            return Bbox([box.min, (min(box.x1, self.axes.bbox.x1), box.y1)])
        return box

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        if self._automatic:
            self._decide(renderer)
            outside = self._place in _OUTSIDE
            self._put(_OUTSIDE.get(self._place, self._place), outside and self._anchor(renderer))
        return super().get_window_extent(renderer)

    def _put(self, place: str, anchor: Any = None) -> None:
        self.set_bbox_to_anchor(anchor or None, self.axes.transAxes)
        self.set_loc(place)
        self._automatic = True

    def draw(self, renderer: Any) -> None:
        self.get_window_extent(renderer)
        automatic, self._automatic = self._automatic, False
        super().draw(renderer)
        self._automatic = automatic

    def make_room(self, renderer: Any) -> None:
        """Shrink the Axes by as much as it sticks out of the figure."""
        ax, figure = self.axes, self.axes.figure
        self.get_window_extent(renderer)
        if self._automatic and self._place in _OUTSIDE:
            ax.xaxis.get_tightbbox(renderer)  # which puts the label in its place
            box, page, own = self.get_window_extent(renderer), figure.bbox, ax.bbox
            over = np.subtract([page.y0, box.x1, box.y1], [box.y0, page.x1, page.y1]).clip(0)
            down, right, up = np.minimum(over + self._em / 3 * (over > 0), min(own.size) / 2)
            if over.any():
                left = Bbox([[own.x0, own.y0 + down], [own.x1 - right, own.y1 - up]])
                ax.set_position(left.transformed(figure.transSubfigure.inverted()))
                ax.set_in_layout(True)  # for a later `tight_layout`

    def _size(self, renderer: Any) -> Bbox:
        return super().get_window_extent(renderer)

    def _decide(self, renderer: Any) -> None:
        ax, page = self.axes, self.axes.figure.figure
        contents = *ax.viewLim.bounds, len(ax.get_children())
        # Cropping the page to its contents leaves the Axes as it is, and must change nothing.
        if (stand := (*np.divide(ax.bbox.size, page.dpi).round(3), *contents)) == self._stand:
            return
        self._stand = stand
        if (setting := (*page.get_size_inches(), *contents)) != self._setting:
            self._setting, self._room = setting, np.inf
            self._place = _ABOVE if self._above else _BELOW
            if not self._above and len(self.get_texts()) <= _MANY:
                self._place = "best"
                self._rebuild()
        if self._place not in _OUTSIDE:
            self._place = self._free_place(renderer) or _BELOW
        # Below the only Axes, it may reach under the y axis's labels too.
        left = ax.bbox.x0 / 4 if len(page.axes) == 1 and not self._above else ax.bbox.x0
        right = max(own.bbox.x1 for own in (ax, *self._above) if abs(own.bbox.y1 - ax.bbox.y1) < 1)
        if self._place in _OUTSIDE and (room := (right - left) / page.dpi) < 0.98 * self._room:
            self._room = room
            self._fit_outside(renderer, room * page.dpi)

    def _anchor(self, renderer: Any) -> tuple[float, float]:
        """Outside the Axes, in its coordinates."""
        ax, label = self.axes, self.axes.xaxis.label
        if self._place == _BESIDE:
            return 1, 1
        if self._place == _ABOVE:
            top = ax.title.get_window_extent(renderer).y1 if ax.get_title() else ax.bbox.y1
            return 0, (top - ax.bbox.y0) / ax.bbox.height
        shown = label.get_visible() and label.get_text()
        bottom = label.get_window_extent(renderer).y0 if shown else label.get_position()[1]
        right = min((1 + self._size(renderer).width / ax.bbox.width) / 2, 1)
        return right, (bottom - ax.bbox.y0) / ax.bbox.height

    def _free_place(self, renderer: Any) -> str | None:
        point, inner = (
            self.axes.figure.dpi / 72,
            self.axes.bbox.padded(-self.borderaxespad * self._em),
        )
        size = self._size(renderer)
        if size.width > inner.width or size.height > inner.height:
            return None
        ink = Ink(self.axes, renderer)
        boxes = ((place, size.anchored(corner, inner)) for place, corner in _PLACES.items())
        return next((p for p, box in boxes if not ink.touches(box.padded(_CLEAR * point))), None)

    def _fit_outside(self, renderer: Any, room: float) -> None:
        """In as few lines as the room allows."""
        count, page = len(self.get_texts()), self.axes.figure.bbox
        if count > _MANY and not self._above:
            if self._rebuild(math.ceil(count / _COLUMN), framed=False):
                self._wrap(renderer, 0.9 * _SLIM * page.width, [self.get_title()])
            size = self._size(renderer)
            fits = size.width < _SLIM * page.width and size.height < 0.95 * page.height
            self._place = _BESIDE if fits else _BELOW
            if fits:
                return
        self._rebuild(framed=False)
        room -= 2 * self.borderaxespad * self._em
        gap = self._em * self.columnspacing
        widths = [own.get_window_extent(renderer).width + self._key for own in self.get_texts()]
        fitting = (
            columns
            for columns in dict.fromkeys(math.ceil(count / rows) for rows in range(1, count))
            if sum(map(max, np.array_split(widths, columns))) + gap * (columns - 1) <= room
        )
        if self._rebuild(next(fitting, 1), framed=False, between="; "):
            self._wrap(renderer, (room + gap) / self._asked.get("ncols", 1) - gap, self._texts())

    @property
    def _em(self) -> float:
        return self.prop.get_size_in_points() * self.axes.figure.dpi / 72

    @property
    def _key(self) -> float:
        """The width before an entry's text."""
        return float(self._em * (self.handlelength + self.handletextpad))

    def _wrap(self, renderer: Any, room: float, texts: list[Text]) -> None:
        """Break these into more lines until they fit."""
        for text in texts:
            words, own = text.get_text(), room - self._key * (text is not self.get_title())
            width = 0 if _MATHEMATICS.search(words) else len(words)
            while width > 8 and (taken := text.get_window_extent(renderer).width) > own:
                width = int(max(map(len, text.get_text().split("\n"))) * own / taken) or 1
                lines = _UNBROKEN.sub("\xa0", words).split("\n")
                text.set_text("\n".join(textwrap.fill(line, max(width, 8)) for line in lines))
        self._as_built = self._appearance()
