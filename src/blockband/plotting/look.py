"""A plot's options, checked and filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from matplotlib.lines import Line2D

from blockband.core.checks import choice
from blockband.core.labels import label_text
from blockband.core.options import defaults_of
from blockband.plotting.options import LookOptions, PlotOptions

_DEFAULTS = defaults_of(LookOptions)
_LISTED = defaults_of(PlotOptions)
# No font has these, and XML forbids most of them.
_UNPRINTABLE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Look:
    chosen: LookOptions
    line: dict[str, Any]  # keywords of `Axes.plot`
    longest: float = 0  # among all the durations drawn together, which share a unit
    narrow: bool = False  # whether the Axes has room for only a few ticks

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Look":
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
        return cls(cast(LookOptions, chosen), line)

    @property
    def dots(self) -> bool:
        return self.chosen["style"] == "dots"


def as_text(label: Any) -> str:
    """A label that Matplotlib shows as it is: no mathematics, and not hidden from a legend.

    Control characters are spelled out.
    """
    text = re.sub(r"\r\n?", "\n", label_text(label))
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return "\u200b" * (text[:1] in "_") + text.replace("$", r"\$")
