"""A result as the bytes of a picture."""

from argparse import Namespace
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from blockband.results.summaries import Summaries

_LOOK = ("slope", "style", "fit", "logx", "logy", "facet", "sharey", "ylim")


def picture(
    result: Any, bands: list[tuple[Any, float]], options: Namespace, suffix: str, **more: Any
) -> bytes:
    from matplotlib.figure import Figure

    from blockband.plotting.look import as_text
    from blockband.plotting.panels import panel_shape

    figure = Figure((7.5, 4.8), dpi=150, layout="constrained")
    of_columns = isinstance(result, Summaries) and result.of_columns
    panels = of_columns or (options.facet and isinstance(result, Mapping))
    if panels:
        nested = of_columns and len(result.key_names) > 1
        count = len({label[0] for label in result}) if nested else len(result)
        figure.set_size_inches(panel_shape(max(count, 1))[2])
    look = {name: getattr(options, name) for name in _LOOK}
    kinds, levels = zip(*bands, strict=True)
    result.plot(figure if panels else figure.subplots(), kinds, levels, **look, **more)
    if options.title:
        figure.suptitle(as_text(options.title))
    content = BytesIO()
    figure.savefig(content, format=suffix[1:])
    return content.getvalue()
