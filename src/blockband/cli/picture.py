"""A result as the bytes of a picture."""

from argparse import Namespace
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from blockband.api.plot import require_drawable
from blockband.inputs.table import Table
from blockband.plotting.options import LookOptions
from blockband.results.comparisons import Comparisons
from blockband.results.summaries import Summaries


def look_of(options: Namespace) -> dict[str, Any]:
    """Those that were given."""
    look = {name: getattr(options, name) for name in (*LookOptions.__annotations__, "density")}
    look["color"] = options.color[0] if len(options.color or ()) == 1 else options.color
    return {name: value for name, value in look.items() if value is not None}


def check_first_rows(look: Mapping[str, Any], first: Table) -> None:
    if not first.x.is_blank():  # or else they have no type to go by
        require_drawable(first, look)


def picture(
    result: Any, bands: list[tuple[Any, float]], options: Namespace, suffix: str, **more: Any
) -> bytes:
    from matplotlib.figure import Figure

    from blockband.plotting.look import as_text
    from blockband.plotting.panels import panel_shape

    figure = Figure((7.5, 4.8), dpi=150, layout="constrained")
    of_columns = isinstance(result, Summaries | Comparisons) and result.of_columns
    panels = of_columns or (options.facet and isinstance(result, Mapping))
    if panels:
        nested = of_columns and len(result.key_names) > 1
        count = len({label[0] for label in result}) if nested else len(result)
        figure.set_size_inches(panel_shape(max(count, 1))[2])
    if options.size:
        figure.set_size_inches(options.size)
    kinds, levels = zip(*bands, strict=True)
    result.plot(figure if panels else figure.subplots(), kinds, levels, **look_of(options) | more)
    if options.title:
        figure.suptitle(as_text(options.title), wrap=True)
    content = BytesIO()
    figure.savefig(content, format=suffix[1:], dpi=300 if options.size or suffix != ".png" else 150)
    return content.getvalue()
