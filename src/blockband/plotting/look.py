"""A plot's options, checked and filled in."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D

from blockband.core.checks import choice
from blockband.core.labels import label_text
from blockband.core.options import defaults_of
from blockband.plotting.options import LookOptions, PlotOptions
from blockband.plotting.trace import Rasters

_DEFAULTS = defaults_of(LookOptions)
_LISTED = defaults_of(PlotOptions)
_EACH = {"color": "colour", "marker": "marker", "linestyle": "line style"}
# No font has these, and XML forbids most of them.
_UNPRINTABLE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Look:
    chosen: LookOptions
    line: dict[str, Any]  # keywords of `Axes.plot`
    rasters: Rasters = field(default_factory=dict)
    palettes: dict[str, Any] = field(default_factory=dict)  # those with a value for each line
    legend: Mapping[str, Any] = field(default_factory=dict)  # keywords of `Axes.legend`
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
        line = normalize_kwargs(line, Line2D)
        palettes = {name: line.pop(name) for name in _EACH if _is_palette(name, line.get(name))}
        legend: Mapping[str, Any] = {}
        if isinstance(chosen["legend"], Mapping):
            legend, chosen["legend"] = chosen["legend"], True
        return cls(cast(LookOptions, chosen), line, rasters, palettes, legend)

    def styles(self, labels: Sequence[Hashable]) -> dict[Hashable, dict[str, Any]]:
        """The keywords that the palettes give each of these groups or panels."""
        styles: dict[Hashable, dict[str, Any]] = {label: {} for label in labels}
        for name, palette in self.palettes.items():
            if not isinstance(palette, Mapping):
                if len(palette) < len(labels):
                    many = f"as many {_EACH[name]}s, not {len(palette)}"
                    raise ValueError(f"{len(labels)} lines need {many}")
                palette = dict(zip(labels, palette, strict=False))
            for label, style in styles.items():
                if label not in palette:
                    raise ValueError(f"{name} has no {_EACH[name]} for {label!r}")
                style[name] = palette[label]
        return styles

    @property
    def dots(self) -> bool:
        return self.chosen["style"] == "dots"


def _is_palette(name: str, value: Any) -> bool:
    """One colour, marker or dash may be a collection too, but of numbers."""
    if not isinstance(value, Collection) or isinstance(value, str):
        return False
    if name == "color":
        return not is_color_like(value)
    return isinstance(value, Mapping) or any(isinstance(own, str) for own in value)


def as_text(label: Any) -> str:
    """A label that Matplotlib shows as it is: no mathematics, and not hidden from a legend.

    Control characters are spelled out.
    """
    text = re.sub(r"\r\n?", "\n", label_text(label))
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return "\u200b" * (text[:1] in "_") + text.replace("$", r"\$")
