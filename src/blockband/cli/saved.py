"""Saved results as the command's input."""

from collections.abc import Sequence
from pathlib import Path

from blockband.api.accumulator import Accumulator
from blockband.api.stored import load
from blockband.results.comparison import Comparison
from blockband.results.comparisons import Comparisons
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary

Compared = Comparison | Comparisons
Result = Summary | Summaries | Compared


def sum_of(paths: Sequence[str | Path]) -> Result:
    total = _loaded(paths[0])
    for path in paths[1:]:
        more = _loaded(path)
        if isinstance(total, Compared) or type(more) is not type(total):
            kinds = f"the {type(more).__name__} in {path} with the {type(total).__name__} before it"
            raise ValueError(f"cannot merge {kinds}")
        try:
            total = total + more  # type: ignore[operator]
        except ValueError as error:
            error.args = (f"{path}: {error.args[0]}", *error.args[1:])
            raise
    return total.summary() if isinstance(total, Accumulator) else total


def opened(path: str | Path) -> Result:
    return sum_of([path])


def _loaded(path: str | Path) -> Result | Accumulator:
    result = load(path)
    if not isinstance(result, Result | Accumulator):
        kind = type(result).__name__
        raise ValueError(f"{path} holds a {kind}, which has no blocks; open it with blockband.load")
    return result
