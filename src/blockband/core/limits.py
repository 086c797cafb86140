"""Too few rows, and too many blocks."""

MOST_BLOCKS = 5_000_000  # over all groups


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
