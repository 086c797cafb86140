"""Summaries: one Summary for each group or each column."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, Self, Unpack

import numpy as np

from blockband.core.blocks import Blocks, joined_where_alike
from blockband.core.errors import blamed_on
from blockband.core.labels import in_order, unambiguous
from blockband.core.options import lists_options
from blockband.kernels.arrays import Array
from blockband.plotting.options import Canvas, Drawn, PlotOptions
from blockband.results.band import columns_of
from blockband.results.columns import HEADINGS, table_of
from blockband.results.comparisons import Comparisons, compare_labels
from blockband.results.display import Display
from blockband.results.long_tables import label_columns, long_table
from blockband.results.merging import merge_whole, on_shared_blocks
from blockband.results.merging import merged as merged_tables
from blockband.results.notes import notes_on
from blockband.results.overviews import overviews_of
from blockband.results.result import Content, Result
from blockband.results.storage.tables import require, table_content, table_from
from blockband.results.summary import Summary
from blockband.results.tabular import Tabular, one_zone
from blockband.stats.bounds import BandKind, band_pairs
from blockband.stats.scatter import automatic_kind

_CACHED_BLOCKS = 1 << 13  # whose columns are made at a time


class Summaries(Result, Tabular, Mapping[Any, Summary]):
    """A mapping from label to Summary. Summaries on the same edges add up, label by label.

    Labels are sorted, or in their categories' declared order.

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
            blocks = self._tables[table].group(place - self._firsts[table])
            self._made[label] = Summary(blocks, label)
        return self._made[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def to_dict(self, band: BandKind | None = None, level: float = 0.95) -> dict[str, Array]:
        """One long table, ready for any dataframe constructor.

        Args:
            band: A kind of band whose bounds to add, as `lower` and `upper`.
            level: That band's.

        Returns:
            A column for each of `key_names`, and then those of `Summary.to_dict`. If some x are
            times and others numbers, they are held as objects.

        Examples:
            >>> bb.summarize_groups(x, y, side, 2).to_dict()["group"].tolist()
            ['left', 'left', 'right', 'right']
        """
        stretches = list(self._stretches())
        parts = list(map(table_of, stretches)) or [dict.fromkeys(HEADINGS, np.empty(0))]
        lengths = np.concatenate([np.empty(0, int), *(np.diff(own.bounds) for own in stretches)])
        more = {} if band is None else self._bounds(band, level)
        return long_table(list(self), self.key_names, parts, lengths, more)

    def _bounds(self, kind: BandKind, level: float) -> dict[str, Array]:
        """As `plot` would draw them: "auto" is one kind for all the groups."""
        band_pairs([kind], [level])  # which checks them, even if there is no label
        shared = kind == "auto" and not self.of_columns
        drawn = automatic_kind(own._blocks for own in self.values()) if shared else ""
        bands = []
        for label, own in self.items():
            with blamed_on(label):
                bands.append(
                    own._band(kind, level, "local", drawn) if shared else own.band(kind, level)
                )
        return columns_of(bands)

    def _zones(self) -> Mapping[str, str | None]:
        return one_zone({table.axis.tz for table in self._tables if table.axis.timed})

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

    def compare(self, other: "Summary | Summaries", *, at_same_x: bool = True) -> Comparisons:
        """`Summary.compare`, label by label.

        Args:
            other: Independent summaries on the same blocks, such as the baseline given to `like`.
                One Summary serves for every label, and one for each column for all its groups.
            at_same_x: As for `Summary.compare`.

        Returns:
            A Comparison for each label that has enough rows in both. The others are `skipped`.

        Examples:
            >>> baseline = bb.summarize_groups(x, y, side, 2)
            >>> today = bb.summarize_groups(x, y + 3, side, like=baseline)
            >>> today.compare(baseline)["left"].difference.round(6)
            array([3., 3.])
        """
        if not isinstance(other, Summary | Summaries):
            raise TypeError(f"compare needs a Summary or Summaries, not {type(other).__name__}")
        sides = self, self._counterparts(other)
        mine, theirs = ({k: own._blocks for k, own in side.items()} for side in sides)
        return compare_labels(mine, theirs, self.key_names, at_same_x)

    def _counterparts(self, other: "Summary | Summaries") -> Mapping[Any, Summary]:
        """By its own labels, from any baseline that `like` takes."""
        if isinstance(other, Summary):
            return dict.fromkeys(self, other)
        mine, theirs = (len(own.key_names) - own.of_columns for own in (self, other))
        if self.of_columns and mine and other.of_columns and not theirs:
            keys = {label: label[0] for label in self}
        elif self.of_columns and not other.of_columns and mine == theirs:
            keys = {label: label[1:] if mine > 1 else label[1] for label in self}
        else:
            self._require_like_keys(other, "compare")
            return other
        return {label: other[key] for label, key in keys.items() if key in other}

    def _label_columns(self, taken: Sequence[str]) -> dict[str, Array]:
        return label_columns(list(self), self.key_names, taken)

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
        self._require_like_keys(other, "merge")
        mine, theirs = (joined_where_alike(own._tables) for own in (self, other))
        if not self.of_columns and len(mine) == len(theirs) == 1 and merge_whole(*mine, *theirs):
            return self._merged_whole(other, merged_tables)
        merged = {**self, **other}
        merged |= {label: self[label] + other[label] for label in self if label in other}
        for labels in self._sharing_blocks(merged) if self and other else ():
            tables = on_shared_blocks([merged[label]._blocks for label in labels], self.of_columns)
            merged |= zip(labels, map(Summary, tables), strict=True)
        merged = {label: merged[label] for label in self._labels_with(other)}
        return summaries_of(merged, self.key_names, self.of_columns, self.dropped + other.dropped)

    def _labels_with(self, other: "Summaries") -> list[Hashable]:
        labels = list(self._places | other._places)
        declared = any(list(part) != in_order(list(part)) for part in (self, other))
        return labels if declared or self.of_columns else in_order(labels)

    def _merged_whole(
        self, other: "Summaries", merge: Callable[[Blocks, Blocks], Blocks]
    ) -> "Summaries":
        """For two whose groups each fit in one table."""
        labels = self._labels_with(other)
        tables = []
        for own in (self, other):
            (table,) = joined_where_alike(own._tables)
            codes = np.array([own._places.get(label, -1) for label in labels], np.int64)
            tables.append(table.regrouped(codes))
        dropped = self.dropped + other.dropped
        return Summaries(labels, [merge(*tables)], self.key_names, dropped=dropped)

    def _require_like_keys(self, other: "Summaries", verb: str) -> None:
        if (len(self.key_names), self.of_columns) != (len(other.key_names), other.of_columns):
            raise ValueError(f"cannot {verb} by {self.key_names} with by {other.key_names}")

    def _sharing_blocks(self, labels: Iterable[Any]) -> Iterable[list[Hashable]]:
        """The labels of each column's groups."""
        columns: dict[Hashable, list[Hashable]] = {}
        for label in labels if len(self.key_names) > self.of_columns else ():
            columns.setdefault(label[0] if self.of_columns else None, []).append(label)
        return columns.values()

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

    def _display(self) -> Display:
        return Display(self._caption(), self._outline(), self._notes())


def summaries_of(
    items: Mapping[Hashable, Summary], key_names: Sequence[str], of_columns: bool, dropped: int
) -> Summaries:
    tables = [summary._blocks for summary in items.values()]
    return Summaries(items, tables, key_names, of_columns, dropped)


def side_by_side(parts: Sequence[Summaries]) -> Summaries:
    """Those of different columns of the same rows, as one."""
    labels = [label for part in parts for label in part]
    tables = [table for part in parts for table in part._tables]
    return Summaries(labels, tables, parts[0].key_names, True, parts[0].dropped)
