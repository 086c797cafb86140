"""How many blocks to make, and how many are too many."""

from typing import TypeAlias

import numpy as np

from blockband.arrays import Array
from blockband.kernels.direct import block_count

MOST_BLOCKS = 5_000_000  # over all groups

Wish: TypeAlias = int | Array | None  # a count, one for each group, or None for the default


def wishes(blocks: Wish, groups: int) -> Array:
    """One for each group, with 0 for the default."""
    if isinstance(blocks, np.ndarray):
        # A guess at one typical group takes the mean of theirs.
        return blocks if len(blocks) == groups else np.full(groups, int(blocks.mean()))
    return np.full(groups, min(blocks or 0, 2**62))


def group_counts(blocks: Wish, sizes: Array) -> Array:
    """A small group gets fewer blocks rather than an error."""
    return np.asarray(block_count(wishes(blocks, len(sizes)), sizes))


def checked_count(blocks: Wish, rows: int, usable: int) -> int:
    """The count where there are no groups."""
    require_two_rows(rows, usable)
    if blocks is None:
        return int(block_count(0, usable))
    count = blocks if isinstance(blocks, int) else int(blocks[0])
    if count > usable // 2:
        raise ValueError(
            f"{count} blocks are too many for {usable} rows, since a variance needs two; "
            f"use at most {usable // 2}"
        )
    require_room(count)
    return count


def only_count(blocks: Wish, rows: int, sizes: Array) -> Array:
    """`checked_count` in the form of `group_counts`."""
    return np.array([checked_count(blocks, rows, int(sizes[0]))])


def require_two_rows(rows: int, usable: int) -> None:
    if usable < 2:
        lost = f" after dropping {rows - usable} with a missing value (NaN, NaT, null) or weight 0"
        raise ValueError(f"at least two rows are needed, not {usable}{lost * (rows > usable)}")


def require_room(blocks: int) -> None:
    if blocks > MOST_BLOCKS:
        raise ValueError(
            f"this asks for {blocks:,} blocks in all, and the limit is {MOST_BLOCKS:,}; "
            "use fewer blocks or fewer groups"
        )
