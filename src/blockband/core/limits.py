"""Too few rows, too many blocks, and spreads out of range."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

MOST_BLOCKS = 5_000_000  # over all groups
MOST_QUANTILES = 50_000_000  # blocks × levels
MOST_SKETCHED = 100_000  # blocks with approximate quantiles


def require_two_rows(rows: int, usable: int) -> None:
    if usable < 2:
        lost = f" after dropping {rows - usable} with a missing value (NaN, NaT, null) or weight 0"
        cause = lost * (rows > usable) if rows else "; if this is a stream, it may be used up"
        raise ValueError(f"at least two rows are needed, not {usable}{cause}")


def least_blocks(options: Mapping[str, Any]) -> int:
    """How many blocks a call's checked options ask for, whatever the rows."""
    if options["edges"] is not None:
        return len(options["edges"]) - 1
    fixed = isinstance(options["blocks"], Integral) and options["by"] is None
    return int(options["blocks"]) if fixed else 1


def require_quantile_room(blocks: int, levels: int) -> None:
    if blocks * levels > MOST_QUANTILES:
        raise ValueError(
            f"{blocks:,} blocks × {levels:,} levels come to {blocks * levels:,} quantiles, "
            f"and the limit is {MOST_QUANTILES:,}; use fewer of either"
        )


def require_sketch_room(blocks: int) -> None:
    if blocks > MOST_SKETCHED:
        raise ValueError(
            f"this asks for approximate quantiles in {blocks:,} blocks in all, and the limit is "
            f"{MOST_SKETCHED:,}; use fewer blocks or fewer groups"
        )


def require_room(blocks: int) -> None:
    if blocks > MOST_BLOCKS:
        raise ValueError(
            f"this asks for {blocks:,} blocks in all, and the limit is {MOST_BLOCKS:,}; "
            "use fewer blocks or fewer groups"
        )


def spread_error(name: str) -> ValueError:
    return ValueError(f"the square of {name}'s spread does not fit float64; rescale {name}")
