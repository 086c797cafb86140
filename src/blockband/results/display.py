"""Small tables for reprs, as plain text and as HTML."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from blockband.kernels.arrays import Array

_EDGE_ROWS = 5
_LONGEST = 60  # characters of an entry


class Display(NamedTuple):
    """What a result shows of itself."""

    caption: str
    table: Mapping[str, Array]
    notes: str = ""

    def text(self) -> str:
        rows = _entries(self.table)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in rows)
        return "\n".join(filter(None, (self.caption, *lines, self.notes)))

    def html(self) -> str:
        header, *rows = _entries(self.table)
        body = "".join(_row("td", entries) for entries in rows)
        notes = f"<p>{escape(self.notes)}</p>" if self.notes else ""
        # The classes keep Jupyter's MathJax from reading a label's $ signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self.caption)}</p>'
            f"<table><thead>{_row('th', header)}</thead><tbody>{body}</tbody></table>{notes}</div>"
        )


def one_row(figures: Mapping[str, Any]) -> dict[str, Array]:
    return {name: np.array([value]) for name, value in figures.items()}


def abridged(items: Sequence[str], gap: str = "…") -> list[str]:
    """With the middle of a long list left out."""
    long = len(items) > 2 * _EDGE_ROWS + 2
    return [*items[:_EDGE_ROWS], gap, *items[-_EDGE_ROWS:]] if long else list(items)


def _row(tag: str, entries: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(entry)}</{tag}>" for entry in entries) + "</tr>"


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
        texts = map(str, values)
        return [text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…" for text in texts]
    # Six digits, and more where the values agree in their first ones.
    finite = values[np.isfinite(values)]
    shared = np.log10(np.abs(finite).max() / np.ptp(finite)) if len(set(finite)) > 1 else 0
    digits = 6 if shared > 13 else max(6, int(shared) + 4)
    return [f"{value:.{digits}g}" for value in values]
