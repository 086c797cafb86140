"""Summaries: one Summary for each group or each column."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from blockband.arrays import Array
from blockband.inputs.column import in_order
from blockband.stats.bands import BandKind
from blockband.summary import FIELDS, Summary
from blockband.tables import ByGroup, stretches_of
from blockband.text import format_table, html_table


class Summaries(Mapping[Any, Summary]):
    """A mapping from label to Summary. With several keys, a label is a tuple.

    `dropped` counts the rows that had no label; each Summary counts its own missing rows.
    """

    def __init__(
        self,
        items: Mapping[Hashable, Summary],
        key_names: Sequence[str],
        of_columns: bool = False,
        dropped: int = 0,
    ) -> None:
        self._items = items if isinstance(items, ByGroup) else dict(items)
        self.key_names = tuple(key_names)
        self.of_columns = of_columns  # if so, the first key says which column
        self.dropped = dropped

    def __getitem__(self, label: Any) -> Summary:
        return self._items[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def to_dict(self) -> dict[str, Array]:
        """One long table: the keys, then the columns of `Summary.to_dict`."""
        stretches = list(stretches_of(self._items))
        tables = [table for table, _ in stretches]
        names = tables[0] if tables else (*FIELDS, "left", "right", "spread")
        figures = {name: _stacked([table[name] for table in tables]) for name in names}
        repeats = np.concatenate([lengths for _, lengths in stretches] or [np.empty(0, int)])
        keys = self._key_columns([*figures, "lower", "upper"])
        return {name: np.repeat(labels, repeats) for name, labels in keys.items()} | figures

    def overview(self) -> dict[str, Array]:
        """One row for each label: the keys, then the figures of `Summary.overview`."""
        rows = [summary.overview() for summary in self.values()]
        figures = {name: np.array([row[name] for row in rows]) for name in next(iter(rows), ())}
        return self._key_columns(list(figures)) | figures

    def select(self, labels: Iterable[Hashable]) -> "Summaries":
        """Only these, in this order."""
        if isinstance(labels, str):
            raise TypeError(f"select takes a list of labels, such as [{labels!r}]")
        chosen = {label: self[label] for label in labels}
        return Summaries(chosen, self.key_names, self.of_columns, self.dropped)

    def _key_columns(self, taken: Sequence[str]) -> dict[str, Array]:
        labels, columns = list(self), dict[str, Array]()
        for j, name in enumerate(self.key_names):
            while name in taken or name in columns:
                name += "_label"
            keys = [label[j] for label in labels] if len(self.key_names) > 1 else labels
            columns[name] = _as_array(keys)
        return columns

    def plot(
        self,
        ax: Any = None,
        band: BandKind | Sequence[BandKind] | None = "spread",
        level: float | Sequence[float] = 0.95,
        **style: Any,
    ) -> Any:
        """Overlay groups on one Axes, or draw columns as an array of small multiples."""
        from blockband.plotting import draw_summaries

        return draw_summaries(self, ax, band, level, **style)

    def __add__(self, other: "Summaries") -> "Summaries":
        if not isinstance(other, Summaries):
            return NotImplemented
        if (len(self.key_names), self.of_columns) != (len(other.key_names), other.of_columns):
            raise ValueError(f"cannot merge by {self.key_names} with by {other.key_names}")
        merged = {**self, **other}
        if merged:
            first, *rest = merged.values()
            for summary in [] if self.of_columns else [*list(self.values())[:1], *rest]:
                first._require_same_edges(summary, "merge")
        merged |= {label: self[label] + other[label] for label in self if label in other}
        declared = any(list(part) != in_order(list(part)) for part in (self, other))
        if not (declared or self.of_columns):
            merged = {label: merged[label] for label in in_order(list(merged))}
        return Summaries(merged, self.key_names, self.of_columns, self.dropped + other.dropped)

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
        return self._key_columns(list(table)) | table

    def __repr__(self) -> str:
        return f"{self._caption()}\n{format_table(self._outline())}"

    def _repr_html_(self) -> str:
        return html_table(self._caption(), self._outline())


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
