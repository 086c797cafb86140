"""Checking the options that are not columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numba
import numpy as np

from blockband.arrays import Floats

BlockCount: TypeAlias = int | Literal["auto", "unique"] | None
Ties: TypeAlias = Literal["keep", "split"]
NanPolicy: TypeAlias = Literal["omit", "raise"]


@dataclass(slots=True)
class Options:
    blocks: BlockCount
    edges: Any
    split: bool
    levels: Floats | None
    refuse_missing: bool


def as_options(blocks: Any, edges: Any, ties: str, quantiles: Any, nan_policy: str) -> Options:
    split = choice(ties, "ties", ("keep", "split")) == "split"
    if isinstance(blocks, str):
        choice(blocks, "blocks", ("auto", "unique"), "a whole number, ")
    elif blocks is not None:
        blocks = whole_number(blocks, "blocks")
    if edges is not None and blocks is not None:
        raise ValueError("give blocks or edges, not both")
    if split and (edges is not None or blocks == "unique"):
        given = 'blocks="unique"' if edges is None else "edges"
        raise ValueError(f'ties="split" needs equal-count blocks, so it cannot go with {given}')
    levels = None if quantiles is None else _as_levels(quantiles)
    return Options(blocks, edges, split, levels, refuses_missing(nan_policy))


def refuses_missing(nan_policy: str) -> bool:
    return choice(nan_policy, "nan_policy", ("omit", "raise")) == "raise"


def _as_levels(quantiles: Any) -> Floats:
    levels = np.atleast_1d(quantiles)
    if levels.dtype.kind not in "fiu" or levels.ndim != 1:
        raise TypeError(f"quantiles must be numbers such as [0.025, 0.5, 0.975], not {quantiles!r}")
    if not len(levels) or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"quantiles must be one or more levels from 0 to 1, not {quantiles!r}")
    return levels.astype(float)


def thread_count(threads: Any) -> int:
    # Not numba.get_num_threads(), which would fix the multiprocessing start method.
    default: int = numba.config.NUMBA_NUM_THREADS
    return default if threads is None else whole_number(threads, "threads")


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
