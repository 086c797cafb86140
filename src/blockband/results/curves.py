"""Curves: one curve for each group."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Self, Unpack

import numpy as np

from blockband.core.options import lists_options
from blockband.kernels.arrays import Array
from blockband.plotting.options import Canvas, Drawn, PlotOptions
from blockband.results.curve import Curve, CurveBand
from blockband.results.display import Display, abridged
from blockband.results.long_tables import label_columns
from blockband.results.result import Content, Result


class Curves(Result, Mapping[Hashable, Curve]):
    """A read-only mapping from each group's label to its `Curve`."""

    def __init__(self, curves: Mapping[Hashable, Curve], key_names: Sequence[str]) -> None:
        self._curves = dict(curves)
        self._key_names = tuple(key_names)

    def _content(self) -> Content:
        curves = [curve._content() for curve in self.values()]
        return {"labels": list(self), "curves": curves, "key_names": self._key_names}

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        curves = map(Curve._from_content, content["curves"])
        return cls(dict(zip(content["labels"], curves, strict=True)), content["key_names"])

    def __getitem__(self, label: Hashable) -> Curve:
        return self._curves[label]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    @property
    def key_names(self) -> tuple[str, ...]:
        """What each part of a label is."""
        return self._key_names

    def to_dict(
        self, band: CurveBand | None = None, level: float = 0.95, derivative: int = 0
    ) -> dict[str, Array]:
        """Every curve's table, one below another.

        Args:
            band: As for `Curve.to_dict`.
            level: Likewise.
            derivative: Likewise.

        Returns:
            A column for each part of the label, and then those of `Curve.to_dict`.

        Examples:
            >>> list(bb.curve(x, y, by=side).to_dict())
            ['group', 'x', 'curve']
        """
        tables = [curve.to_dict(band, level, derivative) for curve in self.values()]
        parts = [label if len(self.key_names) > 1 else (label,) for label in self]
        lengths = [len(table["x"]) for table in tables]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        keys = {
            name + "_" * (name in columns): np.fromiter(own, object).repeat(lengths)
            for name, own in zip(self.key_names, zip(*parts, strict=True), strict=True)
        }
        return keys | columns

    @lists_options
    def plot(
        self,
        ax: Canvas = None,
        band: CurveBand | Sequence[CurveBand] | None = "simultaneous",
        level: float | Sequence[float] = 0.95,
        derivative: int = 0,
        **options: Unpack[PlotOptions],
    ) -> Drawn:
        """Draw the curves together or, with `facet`, each in its own panel.

        Args:
            ax: An Axes or, for panels, a Figure or an Axes for each.
            band: As for `Curve.plot`.
            level: Likewise.
            derivative: Likewise.
            **options: The `PlotOptions`.

        Returns:
            The Axes, or an array of them.

        Examples:
            >>> len(bb.curve(x, y, by=side).plot(facet=True))
            2
        """
        from blockband.results.pictures import draw_curves

        return draw_curves(self, self.key_names, ax, (band, level, derivative), options)

    def _display(self) -> Display:
        figures = [(own.count.sum(), len(own), own.dropped) for own in self.values()]
        names = "rows", "blocks", "dropped"
        table = dict(zip(names, np.array(figures, np.int64).reshape(-1, 3).T, strict=True))
        notes = dict.fromkeys(note for own in self.values() for note in own.notes.split("; "))
        caption = f"{len(self):,} Curves by {', '.join(self.key_names)}"
        labels = label_columns(list(self), self.key_names, names)
        return Display(caption, labels | table, "; ".join(abridged(list(notes))))
