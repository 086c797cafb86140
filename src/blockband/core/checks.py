"""Checking single values that a caller gave."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def choice(value: Any, name: str, allowed: Sequence[str], others: str = "") -> str:
    if not isinstance(value, str) or value not in allowed:
        listed = ", ".join(map(repr, allowed[:-1])) + f" or {allowed[-1]!r}"
        raise ValueError(f"{name} must be {others}{listed}, not {value!r}")
    return value


def whole_number(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return int(value)


def small_number(value: Any, name: str, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 <= value <= most:
        raise ValueError(f"{name} must be a whole number from 0 to {most}, not {value!r}")
    return int(value)


def real_number(value: Any, name: str, *, positive: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (0 if positive else -np.inf) < value < np.inf:
        raise ValueError(f"{name} must be finite{' and above 0' * positive}, not {value}")
    return float(value)


def probability(level: Any) -> float:
    if not 0 < real_number(level, "level") < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level}")
    return float(level)
