"""The options of a plot, declared without loading Matplotlib."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypedDict, Union

import numpy as np
from numpy.typing import NDArray

from blockband.core.options import Option

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Canvas: TypeAlias = Union["Axes", "Figure", Sequence["Axes"], NDArray[np.object_], None]
Drawn: TypeAlias = Union["Axes", NDArray[np.object_]]
Colour: TypeAlias = str | tuple[float, ...]
Palette: TypeAlias = Sequence[Colour] | Mapping[Any, Colour]
Styles: TypeAlias = str | Sequence[str] | Mapping[Any, str] | None
Limits: TypeAlias = Sequence[object] | None


class LookOptions(TypedDict, total=False):
    slope: Annotated[
        Literal["local", "global"],
        Option("local", "The line that the spread and prediction bands take out."),
    ]
    style: Annotated[
        Literal["line", "dots"],
        Option("line", "Dots have bars for the band and for each block's extent in x."),
    ]
    extents: Annotated[bool, Option(True, "Whether dots have those bars for the extent in x.")]
    fit: Annotated[bool, Option(False, "Overlay the least-squares line, with its slope and error.")]
    zero_line: Annotated[
        bool | None, Option(None, "Whether to draw y = 0; by default, only in a comparison.")
    ]
    logx: Annotated[bool, Option(False, "Make the x axis logarithmic.")]
    logy: Annotated[bool, Option(False, "Make the y axis logarithmic.")]
    xlim: Annotated[Limits, Option(None, "The two ends of the x axis, to which y is fitted.")]
    ylim: Annotated[Limits, Option(None, "The two ends of the y axis.")]
    legend: Annotated[
        bool | Mapping[str, Any],
        Option(True, "Keywords of `Axes.legend`, or False to name the band in the title."),
    ]
    facet: Annotated[bool, Option(False, "Give each group a panel of its own.")]
    sharey: Annotated[
        bool | None, Option(None, "Whether panels share a scale; by default, if they show one y.")
    ]


class PlotOptions(LookOptions, total=False):
    """How a plot looks. Any other keyword of `Axes.plot` goes to the line too."""

    label: Annotated[str | None, Option(None, "The line's name in the legend.")]
    color: Annotated[
        Colour | Palette | None,
        Option(None, "That of the line and its bands; for groups or panels, a list or a dict."),
    ]
    linewidth: Annotated[float | None, Option(None, "As in `Axes.plot`.")]
    linestyle: Annotated[Styles, Option(None, "As in `Axes.plot`, or several as for `color`.")]
    marker: Annotated[
        Styles, Option(None, "Likewise. The other keywords of `Axes.plot` go to the line too.")
    ]
