"""Saved results as the command's input."""

import glob
from collections.abc import Sequence
from datetime import datetime
from itertools import product, starmap
from pathlib import Path
from typing import Any

from blockband.api.accumulator import Accumulator
from blockband.api.stored import load
from blockband.api.tallies import at_levels, tables_of
from blockband.core.blocks import SKETCH
from blockband.core.labels import as_written
from blockband.inputs.names import plain_name, shared_name
from blockband.passes.quantiles import Quantiles
from blockband.results.comparison import Comparison
from blockband.results.comparisons import Comparisons
from blockband.results.summaries import Summaries, summaries_of
from blockband.results.summary import Summary

Compared = Comparison | Comparisons
Result = Summary | Summaries | Compared


def expanded(names: Sequence[str]) -> list[str]:
    """With the files that each pattern matches, none of which may come twice."""
    paths: dict[Path, str] = {}
    for name in names:
        matched = [] if Path(name).exists() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
        for path in matched or [name]:
            if (real := Path(path).resolve()) in paths:
                raise ValueError(
                    f"{path} is given twice, which would double its rows; give it once"
                )
            paths[real] = path
    return list(paths.values())


def sum_of(paths: Sequence[str | Path]) -> Result | Accumulator:
    total = _loaded(paths[0])
    for path in paths[1:]:
        more = _loaded(path)
        if isinstance(total, Compared) or type(more) is not type(total):
            kinds = f"the {type(more).__name__} in {path} with the {type(total).__name__} before it"
            raise ValueError(f"cannot merge {kinds}")
        try:
            total = _merged(total, more)
        except ValueError as error:
            error.args = (f"{path}: {error.args[0]}", *error.args[1:])
            raise
    return total


def shown(total: Result | Accumulator, quantiles: list[float] | None = None) -> Result:
    result = total.summary() if isinstance(total, Accumulator) else total
    if quantiles is None:
        return result
    if isinstance(result, Compared) or any(SKETCH not in own.figures for own in tables_of(result)):
        raise ValueError(
            "--quantiles needs rows, with -x and -y, or a saved Accumulator that has quantiles"
        )
    return at_levels(result, Quantiles.at(quantiles).levels.tolist())


def require_same_columns(result: Summary | Summaries, baseline: Summary | Summaries) -> None:
    """Several columns on both sides are paired by name, so their names need no check."""
    sides = result, baseline
    members = [list(own.values()) if isinstance(own, Summaries) else [own] for own in sides]
    for role in "xy":
        mine, theirs = (dict.fromkeys(getattr(s, f"{role}_name") for s in own) for own in members)
        for names in product(mine, theirs) if 1 in (len(mine), len(theirs)) else ():
            shared_name(role, *names, "the baseline")
    by = (own.key_names[own.of_columns :] if isinstance(own, Summaries) else () for own in sides)
    for names in zip(*by, strict=False):
        shared_name("by", *names, "the baseline")


def _merged(total: Any, more: Any) -> Any:
    """Unlike `+`, which leaves it to the caller to know that the columns mean the same."""
    mine, theirs = _columns(total), _columns(more)
    for role in [role for role in mine if role in theirs]:
        if plain_name(mine[role]) != plain_name(theirs[role]):
            raise ValueError(
                f"cannot merge a result {role} {theirs[role]} with one {role} {mine[role]}; "
                "summarize each from the same columns"
            )
    if isinstance(total, Summaries) and len(total.key_names) == len(more.key_names):
        total, more = _with_like_labels(total, more)
    return total + more


def _columns(result: Summary | Summaries | Accumulator) -> dict[str, str]:
    """Those that it was made from, by the words that lead to their names."""
    if isinstance(result, Accumulator):
        tally = result._settled().tally
        return {} if tally is None else _columns(tally)
    members = list(result.values()) if isinstance(result, Summaries) else [result]
    found = {"by": ", ".join(result.key_names)} if isinstance(result, Summaries) else {}
    if members:
        found["of"] = ", ".join(sorted({member.y_name for member in members}))
        found["against"] = members[0].x_name
        found["that is"] = "weighted" if members[0]._blocks.weighted else "unweighted"
    return found


def _with_like_labels(first: Summaries, second: Summaries) -> tuple[Summaries, Summaries]:
    """As text, in each part of the labels that is text in only one, as when files are pooled."""
    columns = (zip(*map(_parts, side), strict=True) for side in (first, second))
    unlike = list(starmap(_differ_in_type, zip(*columns, strict=False)))
    return (_as_text(first, unlike), _as_text(second, unlike)) if any(unlike) else (first, second)


def _differ_in_type(mine: Sequence[Any], theirs: Sequence[Any]) -> bool:
    kinds, others = set(map(_kind, mine)), set(map(_kind, theirs))
    if kinds == others:
        return False
    # Numbers have one spelling, but only a shared label shows how times or truths were written.
    if kinds | others != {str, float} and set(map(as_written, mine)).isdisjoint(
        map(as_written, theirs)
    ):
        raise ValueError(
            f"cannot match labels such as {theirs[0]!r} with ones such as {mine[0]!r}; "
            "save the files with one type for that column, and summarize them again"
        )
    return True


def _parts(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)


def _kind(label: Any) -> type:
    if isinstance(label, datetime):  # as pandas' own are too
        return datetime
    return float if type(label) is int else type(label)


def _as_text(groups: Summaries, which: Sequence[bool]) -> Summaries:
    def written(label: Any) -> Any:
        parts = [as_written(p) if own else p for p, own in zip(_parts(label), which, strict=True)]
        return tuple(parts) if isinstance(label, tuple) else parts[0]

    members = {written(label): member for label, member in groups.items()}
    if len(members) < len(groups):
        raise ValueError("some labels differ only in type; summarize all the rows in one run")
    return summaries_of(members, groups.key_names, groups.of_columns, groups.dropped)


def opened(path: str | Path) -> Result:
    return shown(_loaded(path))


def _loaded(path: str | Path) -> Result | Accumulator:
    result = load(path)
    if not isinstance(result, Result | Accumulator):
        kind = type(result).__name__
        if kind.startswith("Curve"):
            raise ValueError(f"{path} holds a curve; give --curve")
        raise ValueError(f"{path} holds a {kind}, which has no blocks; open it with blockband.load")
    return result
