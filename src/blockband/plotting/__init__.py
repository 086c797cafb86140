"""Drawing results on an Axes. Nothing is computed here, and no global setting is touched."""

from blockband.plotting.draw import draw_comparison, draw_summary
from blockband.plotting.look import Look, as_text
from blockband.plotting.panels import draw_summaries, panel_shape, require_few

__all__ = [
    "Look",
    "as_text",
    "draw_comparison",
    "draw_summaries",
    "draw_summary",
    "panel_shape",
    "require_few",
]
