"""The block tables of many summaries, made for many at a time."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from blockband.arrays import Array
from blockband.groups import GroupBlocks
from blockband.kernels.state import STATE
from blockband.moments import Blocks
from blockband.summary import Summary

Stretch = tuple[dict[str, Array], Array]  # neighbours' joint table, and how many rows each has
_CACHED_BLOCKS = 1 << 13


class ByGroup(Mapping[Hashable, Summary]):
    """Summaries that are made only when they are looked up."""

    def __init__(
        self, labels: Iterable[Hashable], found: Sequence[GroupBlocks], used: Array
    ) -> None:
        """`labels` runs over the `used` groups of each of `found` in turn."""
        self._found, self._used = found, used
        self._places = dict(zip(labels, range(len(found) * len(used)), strict=True))
        self._made: dict[Hashable, Summary] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    def __getitem__(self, label: Hashable) -> Summary:
        if label not in self._made:
            column, place = divmod(self._places[label], len(self._used))
            self._made[label] = Summary(self._found[column][self._used[place]])
        return self._made[label]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def stretches(self) -> Iterator[Stretch]:
        for found in self._found:
            step = max(_CACHED_BLOCKS * len(found.starts) // (len(found.shared.states) + 1), 1)
            for start in range(0, len(self._used), step):
                yield _stretch(*found.joined(self._used[start : start + step]))

    @property
    def has_errors(self) -> bool:
        return any(found.errors for found in self._found)


def stretches_of(items: Mapping[Hashable, Summary]) -> Iterator[Stretch]:
    if isinstance(items, ByGroup) and not items.has_errors:
        return items.stretches()
    runs = groupby((summary._blocks for summary in items.values()), _kind)
    return (_stretch(*_joined(list(alike))) for _, alike in runs)


def _kind(blocks: Blocks) -> tuple[Any, ...]:
    edges = None if blocks.edges is None else (blocks.edges.dtype, blocks.edges.tobytes())
    return blocks.axis, blocks.weighted, edges, id(blocks.levels), id(blocks.errors)


def _joined(parts: list[Blocks]) -> tuple[Blocks, Array]:
    # As bytes, since NumPy would compare the fields of every part's type.
    states = np.frombuffer(b"".join([part.states.tobytes() for part in parts]), STATE)
    found = [part.quantiles for part in parts if part.quantiles is not None]
    joint = parts[0]._replace(states=states, quantiles=np.vstack(found) if found else None)
    return joint, np.array([len(part.states) for part in parts])


def _stretch(blocks: Blocks, lengths: Array) -> Stretch:
    joint = Summary(blocks)
    if blocks.edges is not None:
        left, right = (
            np.tile(ends, len(lengths)) for ends in (blocks.edges[:-1], blocks.edges[1:])
        )
    else:
        left, lasts = joint.x_min, lengths[lengths > 0].cumsum() - 1
        right = np.roll(left, -1)
        right[lasts] = joint.x_max[lasts]
    return joint._table(left, right), lengths
