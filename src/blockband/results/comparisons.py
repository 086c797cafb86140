"""Comparisons: one Comparison for each group or each column."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np

from blockband.core.blocks import Blocks
from blockband.core.errors import blamed_on
from blockband.core.labels import unambiguous
from blockband.core.options import lists_options
from blockband.kernels.arrays import Array
from blockband.plotting.options import Canvas, Drawn, PlotOptions
from blockband.results.comparison import Comparison, Kind, compare_blocks
from blockband.results.display import Display
from blockband.results.long_tables import label_columns, long_table
from blockband.results.merging import aligned
from blockband.results.result import Content, Result
from blockband.results.tabular import Tabular, one_zone

_HEADINGS = "x_mean difference sem lower upper x_difference count other_count left right"
_NO_ROWS = dict.fromkeys(_HEADINGS.split(), np.empty(0))


class Comparisons(Result, Tabular, Mapping[Any, Comparison]):
    """A mapping from label to Comparison.

    Attributes:
        key_names: What the labels tell apart. If there are several, each label is a tuple.
        skipped: The labels that could not be compared, each with the cause.
    """

    def __init__(
        self,
        items: Mapping[Hashable, Comparison],
        key_names: Sequence[str],
        skipped: Mapping[Hashable, str],
    ) -> None:
        self._items = items
        self.key_names = tuple(key_names)
        self.skipped = dict(skipped)

    def _content(self) -> Content:
        return {
            "items": [(label, own._content()) for label, own in self.items()],
            "key_names": list(self.key_names),
            "skipped": list(self.skipped.items()),
        }

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        items = {label: Comparison._from_content(own) for label, own in content["items"]}
        return cls(items, content["key_names"], dict(content["skipped"]))

    def __getitem__(self, label: Hashable) -> Comparison:
        return self._items[label if label in self._items else unambiguous(label)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def to_dict(self, band: Kind | None = None, level: float = 0.95) -> dict[str, Array]:
        """One long table, ready for any dataframe constructor.

        Args:
            band: As for `Comparison.to_dict`.
            level: Likewise.

        Returns:
            A column for each of `key_names`, and then those of `Comparison.to_dict`.

        Examples:
            >>> baseline = bb.summarize_groups(x, y, side, 2)
            >>> today = bb.summarize_groups(x, y + 3, side, like=baseline)
            >>> today.compare(baseline).to_dict()["difference"].round(6)
            array([3., 3., 3., 3.])
        """
        parts = []
        for label, own in self.items():
            with blamed_on(label):
                parts.append(own._figures(band, level))
        lengths = np.array([len(own.x_mean) for own in self.values()], np.int64)
        return long_table(list(self), self.key_names, parts or [_NO_ROWS], lengths, {})

    def _zones(self) -> Mapping[str, str | None]:
        return one_zone({own.tz for own in self.values() if own.x_mean.dtype.kind == "M"})

    def overview(self) -> dict[str, Array]:
        """One row for each label.

        Returns:
            A column for each of `key_names`, and then its test's `statistic` and `pvalue`, which
            makes no allowance for the other labels' tests.

        Examples:
            >>> baseline = bb.summarize_groups(x, y, side, 2)
            >>> today = bb.summarize_groups(x, y + (side == "left"), side, like=baseline)
            >>> today.compare(baseline).overview()["pvalue"].round(3)
            array([0., 1.])
        """
        names = "statistic", "pvalue"
        figures = {name: np.array([getattr(own, name) for own in self.values()]) for name in names}
        return label_columns(list(self), self.key_names, names) | figures

    @lists_options
    def plot(
        self,
        ax: Canvas = None,
        band: Kind | Sequence[Kind] | None = "mean",
        level: float | Sequence[float] = 0.95,
        **options: Unpack[PlotOptions],
    ) -> Drawn:
        """Draw the differences against a line at 0: groups overlaid, and columns as panels.

        Args:
            ax: An Axes; for panels, a figure or one Axes for each.
            band: One kind of `Comparison.band`, several, or None for only the lines.
            level: One for all the bands, or one for each.
            **options: The `PlotOptions`.

        Returns:
            The Axes, or for panels an array of them.

        Examples:
            >>> baseline = bb.summarize_groups(x, y, side, 2)
            >>> today = bb.summarize_groups(x, y + 3, side, like=baseline)
            >>> len(today.compare(baseline).plot(facet=True))
            2
        """
        from blockband.results.pictures import draw_comparisons

        return draw_comparisons(self, ax, band, level, options)

    @property
    def of_columns(self) -> bool:
        """Whether they compare different columns, and so are drawn as panels."""
        return len({(own.x_name, own.y_name) for own in self.values()}) > 1

    def _display(self) -> Display:
        skipped = f", {len(self.skipped):,} skipped" if self.skipped else ""
        caption = f"{len(self):,} Comparisons by {', '.join(self.key_names)}{skipped}"
        return Display(caption, self.overview())


def compare_labels(
    mine: Mapping[Hashable, Blocks],
    theirs: Mapping[Hashable, Blocks],
    key_names: Sequence[str],
    at_same_x: bool,
) -> Comparisons:
    """One rare label must not stop the check of all the others, so it is only skipped.

    So are all of them on a day without rows.
    """
    if mine and not theirs:
        raise ValueError("cannot compare, since the other summaries have no rows with a label")
    if mine and not mine.keys() & theirs.keys():
        raise ValueError("cannot compare summaries that have no label in common")
    items = {}
    skipped = dict.fromkeys({**mine, **theirs}, "it is in only one of the two")
    for label in (label for label in mine if label in theirs):
        skipped[label] = "no block has two or more rows in both"
        with blamed_on(label):
            if not (mine[label].count.any() and theirs[label].count.any()):
                continue
            first, second = aligned(mine[label], theirs[label], "compare")
            if np.isfinite(first.df + second.df).any():
                items[label] = compare_blocks(first, second, at_same_x)
                del skipped[label]
    return Comparisons(items, key_names, skipped)
