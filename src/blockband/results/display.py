"""Small tables for reprs, as plain text and as HTML."""

from collections.abc import Mapping
from html import escape

import numpy as np

from blockband.kernels.arrays import Array

_EDGE_ROWS = 5


def _entries(table: Mapping[str, Array]) -> list[list[str]]:
    """The header and the rows, with the middle of a long table left out."""
    columns = []
    for name, values in table.items():
        long = len(values) > 2 * _EDGE_ROWS + 2
        shown = np.concatenate([values[:_EDGE_ROWS], values[-_EDGE_ROWS:]]) if long else values
        texts = _texts(shown)
        columns.append([name, *texts[:_EDGE_ROWS], *["…"] * long, *texts[_EDGE_ROWS:]])
    return [list(row) for row in zip(*columns, strict=True)]


def _texts(values: Array) -> list[str]:
    if values.dtype.kind != "f":
        return [str(value) for value in values]
    # Six digits, and more where the values agree in their first ones.
    finite = values[np.isfinite(values)]
    shared = np.log10(np.abs(finite).max() / np.ptp(finite)) if len(set(finite)) > 1 else 0
    digits = 6 if shared > 13 else max(6, int(shared) + 4)
    return [f"{value:.{digits}g}" for value in values]


def format_table(table: Mapping[str, Array]) -> str:
    rows = _entries(table)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def html_table(caption: str, table: Mapping[str, Array]) -> str:
    def row(tag: str, entries: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(entry)}</{tag}>" for entry in entries) + "</tr>"

    header, *rows = _entries(table)
    body = "".join(row("td", entries) for entries in rows)
    # The classes keep Jupyter's MathJax from reading a label's $ signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>'
        f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table></div>"
    )
