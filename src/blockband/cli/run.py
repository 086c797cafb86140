"""From the command's options to a result, and from that to its outputs."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from blockband.api.blocks import summarize_file, with_band_levels
from blockband.arrays import Array
from blockband.cli.arguments import PICTURES
from blockband.cli.output import render_table, write_all
from blockband.cli.picture import picture
from blockband.comparison import Comparison
from blockband.errors import blamed_on
from blockband.inputs.files.paths import locate
from blockband.stats.bands import Band, Slope, band_pairs
from blockband.summaries import Summaries
from blockband.summary import Summary

Result = Summary | Summaries | Comparison

_PASSED_ON = (
    *("edges", "ties", "by", "weights", "controls", "clusters", "nan_policy", "threads"),
    *("sep", "decimal", "encoding", "date_format", "dayfirst", "na_values"),
)


def run(options: Namespace) -> None:
    _check(options)
    bands = band_pairs(
        options.band or ("mean" if options.compare else "spread"), options.level or 0.95
    )
    summaries = _summarize(options, bands)
    if options.only:
        summaries = summaries.select(_labels_named(summaries, options.only))
    result = _compared(summaries, options) if options.compare else summaries
    asked = bool(options.band or options.level)
    if isinstance(result, Comparison) and not asked:
        bands = band_pairs(result.usual_bands(), 0.95)
    table = (
        _overview(summaries)
        if options.overview
        else _table(result, bands if asked else [], options.slope)
    )

    def content(suffix: str) -> bytes:
        if suffix in PICTURES:
            return picture(result, bands, options, suffix)
        return render_table(table, suffix, _zone(summaries))

    if options.stats:
        printed = _stats(result, options).encode()
    else:
        printed = b"" if options.output else content(".csv")
    write_all({path: content(path.suffix.lower()) for path in options.output})
    _report_losses(summaries, options.weights is not None)
    sys.stdout.buffer.write(printed)


def _check(options: Namespace) -> None:
    inputs = [os.fstat(0)] if options.file == "-" else map(os.stat, locate(Path(options.file))[1])
    outputs = [path for path in options.output if path.exists()]
    for status, path in product(inputs, outputs):
        if os.path.samestat(status, path.stat()):
            raise ValueError(f"{path} is the input; write to another file")
    if options.facet and (not options.by or len(options.y) > 1):
        raise ValueError("--facet needs --by and one -y")
    if options.only and not options.by:
        raise ValueError("--only needs --by")
    if options.at_same_x and not options.compare:
        raise ValueError("--at-same-x needs --compare")
    if options.compare and not (options.edges and len(options.by or ()) == len(options.y) == 1):
        raise ValueError("--compare needs --edges, one --by and one -y")
    if options.compare and (options.quantiles or options.facet or options.slope == "global"):
        raise ValueError("--compare cannot be combined with --quantiles, --facet or --slope")


def _summarize(options: Namespace, bands: list[tuple[Any, float]]) -> Any:
    given = {name: getattr(options, name) for name in _PASSED_ON}
    given["quantiles"] = with_band_levels(options.quantiles, bands)
    source = sys.stdin.buffer if options.file == "-" else options.file
    y = options.y if len(options.y) > 1 else options.y[0]
    with _progress() as progress:
        return summarize_file(source, options.x, y, options.blocks, progress=progress, **given)


@contextmanager
def _progress() -> Iterator[Any]:
    """Reports on one line of a terminal, once the work has proved long."""
    due, shown = time.monotonic() + 1, False

    def show(report: str) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + 0.1, True
            print(f"\r{report}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _members(result: Any) -> Mapping[Any, Any]:
    return result if isinstance(result, Summaries) else {None: result}


def _zone(summaries: Summary | Summaries) -> str | None:
    return next((summary.tz for summary in _members(summaries).values()), None)


def _labels_named(summaries: Summaries, names: list[str]) -> list[Any]:
    """The labels that have one of these names as a key, in the order of the names."""
    by_name: dict[str, list[Any]] = {}
    for label in summaries:
        keys = label if len(summaries.key_names) > 1 else (label,)
        for key in keys[summaries.of_columns :]:
            by_name.setdefault(str(key), []).append(label)
    if unknown := [name for name in names if name not in by_name]:
        known = ", ".join(list(by_name)[:9])
        raise ValueError(f"no group is named {unknown[0]!r}; some that are: {known}")
    return [label for name in names for label in by_name[name]]


def _compared(summaries: Summaries, options: Namespace) -> Comparison:
    first, second = (summaries[label] for label in _labels_named(summaries, options.compare))
    comparison = first.compare(second, at_same_x=options.at_same_x)
    return replace(comparison, y_name=f"{comparison.y_name}, {' − '.join(options.compare)}")


def _overview(result: Summary | Summaries) -> dict[str, Array]:
    return {name: np.atleast_1d(values) for name, values in result.overview().items()}


def _table(result: Result, bands: list[tuple[Any, float]], slope: Slope) -> dict[str, Array]:
    table, members = result.to_dict(), _members(result)
    if slope == "global" and members:
        table["spread"] = np.concatenate([member.spread(slope) for member in members.values()])
    for kind, level in bands if members else ():
        found = [_band(*member, kind, level, slope) for member in members.items()]
        for side in ("lower", "upper"):
            name = side if len(bands) == 1 else f"{kind}_{level:g}_{side}"
            table[name] = np.concatenate([getattr(band, side) for band in found])
    return table


def _band(label: Any, member: Summary | Comparison, kind: Any, level: float, slope: Slope) -> Band:
    with blamed_on(label):
        if isinstance(member, Comparison):
            return member.band(kind, level)
        return member.band(kind, level, slope)


def _stats(result: Result, options: Namespace) -> str:
    if isinstance(result, Comparison):
        return f"[{' − '.join(options.compare)}]\n{result.test!r}\n"
    sections = []
    for label, summary in _members(result).items():
        try:
            linearity = repr(summary.test_linearity())
        except ValueError as error:
            linearity = f"No test of linearity: {error}"
        sections.append(f"[{label}]\n" * (label is not None) + f"{summary.fit!r}\n{linearity}\n")
    return "\n".join(sections)


def _report_losses(result: Summary | Summaries, weighted: bool) -> None:
    totals: dict[str, list[int]] = {}
    several = isinstance(result, Summaries) and result.of_columns
    for summary in _members(result).values():
        lost = totals.setdefault(f" for {summary.y_name}" if several else "", [0, 0])
        lost[0], lost[1] = lost[0] + summary.dropped, lost[1] + summary.outside
    notes = (
        [(result.dropped, "without a group label dropped")] if isinstance(result, Summaries) else []
    )
    for column, (dropped, outside) in totals.items():
        notes.append((dropped, f"with a missing value{' or weight 0' * weighted} dropped{column}"))
        notes.append((outside, f"outside the edges{column}"))
    for count, fate in notes:
        if count:
            print(f"blockband: {count:,} row{'s' * (count > 1)} {fate}", file=sys.stderr)
