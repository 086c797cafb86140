"""Summaries: one Summary for each group or each column."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, Self, Unpack

import numpy as np

from blockband.core.blocks import Blocks, joined_where_alike
from blockband.core.labels import in_order, unambiguous
from blockband.core.options import lists_options
from blockband.kernels.arrays import Array
from blockband.plotting.options import Canvas, Drawn, PlotOptions
from blockband.results.columns import HEADINGS, table_of
from blockband.results.display import format_table, html_table
from blockband.results.merging import aligned
from blockband.results.notes import notes_on
from blockband.results.overviews import overviews_of
from blockband.results.result import Content, Result
from blockband.results.storage.tables import require, table_content, table_from
from blockband.results.summary import Summary
from blockband.stats.bounds import BandKind

_CACHED_BLOCKS = 1 << 13  # whose columns are made at a time


class Summaries(Result, Mapping[Any, Summary]):
    """A mapping from label to Summary. Summaries on the same edges add up, label by label.

    Attributes:
        key_names: What the labels tell apart. If there are several, each label is a tuple.
        of_columns: Whether a label, or its first part, names a column.
        dropped: The rows that had no label. Each Summary counts its own missing rows.
    """

    def __init__(
        self,
        labels: Iterable[Hashable],
        tables: Sequence[Blocks],
        key_names: Sequence[str],
        of_columns: bool = False,
        dropped: int = 0,
    ) -> None:
        """`labels` runs over the groups of each table in turn."""
        self._tables = tables
        self._firsts = list(accumulate((table.group_count for table in tables), initial=0))
        self._places = dict(zip(labels, range(self._firsts[-1]), strict=True))
        self._made: dict[Hashable, Summary] = {}  # only when they are looked up
        self.key_names = tuple(key_names)
        self.of_columns = of_columns
        self.dropped = dropped

    def _content(self) -> Content:
        return {
            "labels": list(self),
            "tables": [table_content(table) for table in joined_where_alike(self._tables)],
            "key_names": list(self.key_names),
            "of_columns": self.of_columns,
            "dropped": self.dropped,
        }

    @classmethod
    def _from_content(cls, content: Content) -> Self:
        arguments: Content = content | {"tables": list(map(table_from, content["tables"]))}
        summaries = cls(**arguments)
        require(len(summaries) == len(content["labels"]))
        return summaries

    def __getitem__(self, label: Hashable) -> Summary:
        label = label if label in self._places else unambiguous(label)
        if label not in self._made:
            place = self._places[label]
            table = bisect_right(self._firsts, place) - 1
            self._made[label] = Summary(self._tables[table].group(place - self._firsts[table]))
        return self._made[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def to_dict(self) -> dict[str, Array]:
        """One long table, ready for any dataframe constructor.

        Returns:
            A column for each of `key_names`, and then those of `Summary.to_dict`.

        Examples:
            >>> bb.summarize_groups(x, y, side, 2).to_dict()["group"].tolist()
            ['left', 'left', 'right', 'right']
        """
        stretches = list(self._stretches())
        tables = list(map(table_of, stretches))
        names = tables[0] if tables else HEADINGS
        figures = {name: _stacked([table[name] for table in tables]) for name in names}
        repeats = np.concatenate([np.empty(0, int), *(np.diff(own.bounds) for own in stretches)])
        labels = self._label_columns([*figures, "lower", "upper"])
        return {name: np.repeat(own, repeats) for name, own in labels.items()} | figures

    def _stretches(self) -> Iterator[Blocks]:
        for table in joined_where_alike(self._tables):
            step = max(_CACHED_BLOCKS * table.group_count // (len(table) + 1), 1)
            for start in range(0, table.group_count, step):
                yield table.groups(start, min(start + step, table.group_count))

    def overview(self) -> dict[str, Array]:
        """One row for each label.

        Returns:
            A column for each of `key_names`, and then the figures of `Summary.overview`.

        Examples:
            >>> bb.summarize_groups(x, y, side).overview()["slope"].round(1)
            array([2., 2.])
        """
        parts = list(map(overviews_of, self._stretches()))
        figures = {name: np.concatenate([p[name] for p in parts]) for name in next(iter(parts), ())}
        return self._label_columns(list(figures)) | figures

    def select(self, labels: Iterable[Hashable]) -> "Summaries":
        """Keep some of the labels.

        Args:
            labels: Those to keep, in the order wanted.

        Returns:
            New Summaries.

        Examples:
            >>> list(bb.summarize_groups(x, y, side).select(["right"]))
            ['right']
        """
        if isinstance(labels, str):
            raise TypeError(f"select takes a list of labels, such as [{labels!r}]")
        chosen = {unambiguous(label): self[label] for label in labels}
        return summaries_of(chosen, self.key_names, self.of_columns, self.dropped)

    def _label_columns(self, taken: Sequence[str]) -> dict[str, Array]:
        labels = list(self)
        columns: dict[str, Array] = {}
        for j, name in enumerate(self.key_names):
            while name in taken or name in columns:
                name += "_label"
            parts = [label[j] for label in labels] if len(self.key_names) > 1 else labels
            columns[name] = _as_array(parts)
        return columns

    @lists_options
    def plot(
        self,
        ax: Canvas = None,
        band: BandKind | Sequence[BandKind] | None = "auto",
        level: float | Sequence[float] = 0.95,
        **options: Unpack[PlotOptions],
    ) -> Drawn:
        """Overlay groups on one Axes, or draw columns as small multiples.

        Args:
            ax: An Axes; for small multiples, a figure or one Axes for each.
            band: As for `Summary.plot`.
            level: Likewise.
            **options: The `PlotOptions`.

        Returns:
            The Axes, or for small multiples an array of them.

        Examples:
            >>> [ax.get_title() for ax in bb.summarize_groups(x, y, side).plot(facet=True)]
            ['left', 'right']
        """
        from blockband.results.pictures import draw_summaries

        return draw_summaries(self, ax, band, level, options)

    def __add__(self, other: "Summaries") -> "Summaries":
        if not isinstance(other, Summaries):
            return NotImplemented
        if (len(self.key_names), self.of_columns) != (len(other.key_names), other.of_columns):
            raise ValueError(f"cannot merge by {self.key_names} with by {other.key_names}")
        merged = {**self, **other}
        if merged and not self.of_columns:
            first, *rest = merged.values()
            for summary in [*list(self.values())[:1], *rest]:
                aligned(first._blocks, summary._blocks, "merge")
        merged |= {label: self[label] + other[label] for label in self if label in other}
        declared = any(list(part) != in_order(list(part)) for part in (self, other))
        if not (declared or self.of_columns):
            merged = {label: merged[label] for label in in_order(list(merged))}
        return summaries_of(merged, self.key_names, self.of_columns, self.dropped + other.dropped)

    def __radd__(self, other: Literal[0]) -> "Summaries":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def _caption(self) -> str:
        unlabelled = f", {self.dropped:,} rows without a label" if self.dropped else ""
        return f"{len(self):,} Summaries by {', '.join(self.key_names)}{unlabelled}"

    def _outline(self) -> dict[str, Array]:
        figures = [(s.count.sum(), len(s), s.dropped, s.outside) for s in self.values()]
        rows, blocks, dropped, outside = np.array(figures, np.int64).reshape(-1, 4).T
        table = {"rows": rows, "blocks": blocks, "dropped": dropped}
        table |= {"outside": outside} if outside.any() else {}
        return self._label_columns(list(table)) | table

    def _notes(self) -> str:
        """Those that all its groups have in common."""
        return "; ".join(
            dict.fromkeys(notes_on(table) for table in self._tables if table.group_count)
        )

    def __repr__(self) -> str:
        return f"{self._caption()}\n{format_table(self._outline())}\n{self._notes()}"

    def _repr_html_(self) -> str:
        return html_table(f"{self._caption()}; {self._notes()}", self._outline())


def summaries_of(
    items: Mapping[Hashable, Summary], key_names: Sequence[str], of_columns: bool, dropped: int
) -> Summaries:
    tables = [summary._blocks for summary in items.values()]
    return Summaries(items, tables, key_names, of_columns, dropped)


def _as_array(labels: list[Any]) -> Array:
    """In NumPy's own type where all the labels are of one simple kind."""
    if len(set(map(type, labels))) == 1 and np.isscalar(labels[0]):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


def _stacked(parts: list[Array]) -> Array:
    mixed = len({part.dtype.kind in "mM" for part in parts}) > 1
    if mixed:  # times among numbers
        return np.fromiter((value for part in parts for value in part), object)
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])
