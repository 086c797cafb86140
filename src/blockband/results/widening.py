"""Tables whose rule goes on beyond their own blocks, each widened to hold the others' too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from blockband.core.axis import Axis
from blockband.core.blocks import Blocks
from blockband.core.labels import all_labels
from blockband.core.limits import require_room
from blockband.core.steps import as_step
from blockband.kernels.arrays import Array


def widened_alike(tables: Sequence[Blocks]) -> list[Blocks] | None:
    """None unless all were made by one such rule."""
    steps = {table.scheme.every for table in tables}
    if len(steps) == 1 and None not in steps:
        return _on_one_range(tables)
    categories = [table.scheme.categories for table in tables]
    if any(own is not None for own in categories):
        return _on_all_categories(tables)
    return None


def _on_all_categories(tables: Sequence[Blocks]) -> list[Blocks]:
    if any(table.scheme.categories is None and table.count.any() for table in tables):
        raise TypeError("cannot combine an x of categories with one of numbers or times")
    model = next(table for table in tables if table.scheme.categories is not None)
    categories = all_labels(table.scheme.categories or () for table in tables)
    require_room(len(categories) * max(len(tables) - 1, 1))
    found = []
    for table in tables:
        if (own := table.scheme.categories) != categories:
            places = {label: place for place, label in enumerate(own or ())}
            table = table.rearranged(np.array([places.get(label, -1) for label in categories], int))
        scheme = table.scheme._replace(categories=categories)
        found.append(replace(table, scheme=scheme, axis=model.axis, edges=None))
    return found


def _on_one_range(tables: Sequence[Blocks]) -> list[Blocks]:
    """One without rows has no edges, and no say in the axis."""
    spans = [table.edges for table in tables if table.edges is not None]
    if not spans:
        return [replace(table, axis=tables[0].axis) for table in tables]
    axis = reduce(Axis.joined, (table.axis for table in tables if table.edges is not None))
    edges = spans[0]
    if not all(np.array_equal(own, edges) for own in spans[1:]):
        low, high = min(own[0] for own in spans), max(own[-2] for own in spans)
        edges = as_step(tables[0].scheme.every).edges(low, high, axis)
        edges = edges[edges.searchsorted(low) : edges.searchsorted(high) + 2]
        require_room((len(edges) - 1) * max(len(tables) - 1, 1))
    return [_on_range(table, edges, axis) for table in tables]


def _on_range(table: Blocks, edges: Array, axis: Axis) -> Blocks:
    places = np.full(len(edges) - 1, -1)
    if (own := table.edges) is None:
        return replace(table.rearranged(places), edges=edges, axis=axis)
    start = int(edges.searchsorted(own[0]))
    if not np.array_equal(edges[start : start + len(own)], own):
        zones = f"{axis.tz} and {table.axis.tz}"
        raise ValueError(f"periods begin at different times in {zones}; convert x to one zone")
    if len(own) < len(edges):
        places[start : start + len(own) - 1] = np.arange(len(own) - 1)
        table = table.rearranged(places)
    return replace(table.on_axis(axis), edges=edges)
