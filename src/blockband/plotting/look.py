"""A plot's options, checked and filled in."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D

from blockband.core.checks import choice
from blockband.core.labels import label_text
from blockband.core.options import defaults_of
from blockband.plotting.options import LookOptions, Palette, PlotOptions
from blockband.plotting.trace import Rasters

_DEFAULTS = defaults_of(LookOptions)
_LISTED = defaults_of(PlotOptions)
# No font has these, and XML forbids most of them.
_UNPRINTABLE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Look:
    chosen: LookOptions
    line: dict[str, Any]  # keywords of `Axes.plot`
    rasters: Rasters = field(default_factory=dict)
    palette: Palette | None = None
    longest: float = 0  # among all the durations drawn together, which share a unit

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Look":
        """Whoever has counted the rows gives their rasters as `density`."""
        options = dict(options)
        rasters = options.pop("density", None) or {}
        if not isinstance(rasters, Mapping):
            raise ValueError("a result keeps no rows to draw; use bb.plot(x, y, density=True)")
        chosen = {name: options.get(name, default) for name, default in _DEFAULTS.items()}
        choice(chosen["style"], "style", ("line", "dots"))
        line = {name: value for name, value in options.items() if name not in chosen}
        for name in line:
            if not hasattr(Line2D, f"set_{name}"):
                raise TypeError(f"unknown option {name!r}: it is neither blockband's nor a line's")
        # None leaves a listed keyword to blockband; for the others it is Matplotlib's own value.
        line = {
            name: value for name, value in line.items() if value is not None or name not in _LISTED
        }
        several = [name for name in ("color", "c") if _is_palette(line.get(name))]
        palette = line.pop(several[0]) if several else None
        return cls(cast(LookOptions, chosen), line, rasters, palette)

    def colours(self, labels: Sequence[Hashable]) -> dict[Hashable, Any]:
        """For these groups or panels, if a palette was given."""
        if isinstance(palette := self.palette, Mapping):
            if lacking := [label for label in labels if label not in palette]:
                raise ValueError(f"color has no colour for {lacking[0]!r}")
            return dict(palette)
        if palette is not None and len(palette) < len(labels):
            raise ValueError(f"{len(labels)} lines need as many colours, not {len(palette)}")
        return {} if palette is None else dict(zip(labels, palette, strict=False))

    @property
    def dots(self) -> bool:
        return self.chosen["style"] == "dots"


def _is_palette(colour: Any) -> bool:
    return isinstance(colour, Collection) and not (isinstance(colour, str) or is_color_like(colour))


def as_text(label: Any) -> str:
    """A label that Matplotlib shows as it is: no mathematics, and not hidden from a legend.

    Control characters are spelled out.
    """
    text = re.sub(r"\r\n?", "\n", label_text(label))
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return "\u200b" * (text[:1] in "_") + text.replace("$", r"\$")
