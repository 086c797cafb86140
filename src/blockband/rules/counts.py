"""How many equal-count blocks to make."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from blockband.core.checks import choice
from blockband.core.limits import require_room, require_two_rows
from blockband.kernels.arrays import Array
from blockband.kernels.direct import BY_DEFAULT, block_count
from blockband.sources.source import Source

Wish: TypeAlias = int | Array | None  # a count, one for each group, or None for the default
CountRule: TypeAlias = Callable[[Array], Array]  # each group's count, from its number of rows


def splits_ties(options: Mapping[str, Any]) -> bool:
    return choice(options["ties"], "ties", ("keep", "split")) == "split"


def refuse_split_ties(options: Mapping[str, Any], given: str) -> None:
    if splits_ties(options):
        raise ValueError(f'ties="split" needs equal-count blocks, so it cannot go with {given}')


def require_alone(options: Mapping[str, Any], given: str, *rivals: str) -> None:
    """For an option that fixes the blocks."""
    for rival in rivals:
        if options.get(rival) is not None:
            raise ValueError(f"give {rival} or {given}, not both")
    refuse_split_ties(options, given)


def wishes(blocks: Wish, groups: int) -> Array:
    """One for each group, as the kernels take them."""
    if isinstance(blocks, np.ndarray):
        # A guess at one typical group takes the mean of theirs.
        return blocks if len(blocks) == groups else np.full(groups, int(blocks.mean()))
    return np.full(groups, min(blocks or BY_DEFAULT, 2**62))


def group_counts(blocks: Wish, sizes: Array) -> Array:
    """A small group gets fewer blocks rather than an error."""
    return np.asarray(block_count(wishes(blocks, len(sizes)), sizes))


def checked_count(blocks: Wish, rows: int, usable: int) -> int:
    """The count where there are no groups."""
    require_two_rows(rows, usable)
    if blocks is None:
        return int(block_count(BY_DEFAULT, usable))
    count = blocks if isinstance(blocks, int) else int(blocks[0])
    if count > usable // 2:
        raise ValueError(
            f"{count} blocks are too many for {usable} rows, since a variance needs two; "
            f"use at most {usable // 2}"
        )
    require_room(count)
    return count


def counts_for(blocks: Wish | CountRule, source: Source, sizes: Array) -> Array:
    """Each group's count, from its usable rows."""
    if callable(blocks):
        return blocks(sizes)
    if source.head().groups is None:
        return only_count(blocks, len(source), sizes)
    return group_counts(blocks, sizes)


def only_count(blocks: Wish, rows: int, sizes: Array) -> Array:
    """`checked_count` in the form of `group_counts`."""
    return np.array([checked_count(blocks, rows, int(sizes[0]))])
