"""The options of a plot, and its words."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from matplotlib.lines import Line2D

from blockband.inputs.options import choice
from blockband.stats.bands import Band, Slope
from blockband.text import label_text

_WORDS = {
    "spread": "spread band",
    "prediction": "prediction band",
    "mean": "confidence band of the mean",
    "simultaneous": "simultaneous confidence band",
    "quantile": "quantile band",
}


@dataclass(frozen=True)
class Look:
    """The options of `plot`. Any other keyword goes to the line, as in `Axes.plot`."""

    slope: Slope = "local"  # for the spread and prediction bands
    style: Literal["line", "dots"] = "line"  # dots have bars for the band and the extent in x
    fit: bool = False  # overlay the least-squares line
    logx: bool = False
    logy: bool = False
    legend: bool = True  # without one, the title names the band
    facet: bool = False  # give each group a panel of its own
    sharey: bool | None = None  # whether panels share a scale; by default, if they show the same y
    xlim: Any = None
    ylim: Any = None
    line: dict[str, Any] = field(default_factory=dict)
    longest: float = 0  # among all the durations drawn together, which share a unit
    narrow: bool = False  # whether the Axes has room for only a few ticks

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Look":
        own = {f.name for f in fields(cls)} - {"line", "longest", "narrow"}
        for name in options.keys() - own:
            if not hasattr(Line2D, f"set_{name}"):
                raise TypeError(f"unknown option {name!r}: it is neither blockband's nor a line's")
        look = cls(**{name: options[name] for name in own & options.keys()})
        choice(look.style, "style", ("line", "dots"))
        return replace(look, line={k: v for k, v in options.items() if k not in own})


def band_name(band: Band, look: Look) -> str:
    slope = " (global slope)" * (look.slope == "global" and band.kind in ("spread", "prediction"))
    bars = " (upright bars)" * (look.style == "dots")
    return f"{100 * band.level:.10g}% {_WORDS[band.kind]}{slope}{bars}"


def as_text(label: Any) -> str:
    """A label that Matplotlib shows as it is: no mathematics, and not hidden from a legend."""
    text = label_text(label)
    return "\u200b" * (text[:1] in "_") + text.replace("$", r"\$")
