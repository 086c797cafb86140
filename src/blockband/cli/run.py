"""From the command's options to a result, and from that to its outputs."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from blockband.api.blocks import summarize_file, with_band_levels
from blockband.arrays import Array
from blockband.cli.arguments import PICTURES
from blockband.cli.output import as_csv, render_table, write_all
from blockband.comparison import Comparison
from blockband.inputs.files.paths import locate
from blockband.stats.bands import band_pairs
from blockband.summaries import Summaries
from blockband.summary import Summary

Result = Summary | Summaries | Comparison

_PASSED_ON = (
    *("edges", "ties", "by", "weights", "controls", "clusters", "nan_policy", "threads"),
    *("sep", "decimal", "encoding", "date_format", "dayfirst", "na_values"),
)


def run(options: Namespace) -> None:
    _check(options)
    default = ["simultaneous", "mean"] if options.compare and not options.level else None
    kinds = options.band or default or ["mean" if options.compare else "spread"]
    bands = band_pairs(kinds, options.level or 0.95)
    summaries = _summarize(options, bands)
    result = _compared(summaries, options.compare) if options.compare else summaries
    table = _table(result, bands if options.band or options.level else [], options.slope)
    printed = (
        _stats(result)
        if options.stats
        else ""
        if options.output
        else as_csv(table, _zone(summaries))
    )
    write_all(
        {
            path: _picture(result, bands, options, path.suffix.lower())
            if path.suffix.lower() in PICTURES
            else render_table(table, path.suffix.lower(), _zone(summaries))
            for path in options.output
        }
    )
    _report_losses(summaries)
    sys.stdout.buffer.write(printed.encode())


def _check(options: Namespace) -> None:
    inputs = [os.fstat(0)] if options.file == "-" else map(os.stat, locate(Path(options.file))[1])
    outputs = [path for path in options.output if path.exists()]
    for status, path in product(inputs, outputs):
        if os.path.samestat(status, path.stat()):
            raise ValueError(f"{path} is the input; write to another file")
    if options.facet and (not options.by or len(options.y) > 1):
        raise ValueError("--facet needs --by and one -y")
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


def _members(result: Any) -> dict[Any, Any]:
    return dict(result) if isinstance(result, Summaries) else {None: result}


def _zone(summaries: Summary | Summaries) -> str | None:
    return next((summary.tz for summary in _members(summaries).values()), None)


def _compared(summaries: Summaries, names: list[str]) -> Comparison:
    by_name = {str(label): summary for label, summary in summaries.items()}
    for name in set(names).difference(by_name):
        raise ValueError(
            f"no group is named {name!r}; some that are: {', '.join(list(by_name)[:9])}"
        )
    return by_name[names[0]].compare(by_name[names[1]])


def _table(result: Result, bands: list[tuple[Any, float]], slope: str) -> dict[str, Array]:
    table = result.to_dict()
    members, more = _members(result).values(), () if isinstance(result, Comparison) else (slope,)
    if slope == "global" and more and members:
        table["spread"] = np.concatenate([member.spread(slope) for member in members])
    for kind, level in bands if members else ():
        found = [member.band(kind, level, *more) for member in members]
        for side in ("lower", "upper"):
            name = side if len(bands) == 1 else f"{kind}_{level:g}_{side}"
            table[name] = np.concatenate([getattr(band, side) for band in found])
    return table


def _stats(result: Result) -> str:
    if isinstance(result, Comparison):
        return f"{result.test!r}\n"
    sections = []
    for label, summary in _members(result).items():
        try:
            linearity = repr(summary.test_linearity())
        except ValueError as error:
            linearity = f"No test of linearity: {error}"
        sections.append(f"[{label}]\n" * (label is not None) + f"{summary.fit!r}\n{linearity}\n")
    return "\n".join(sections)


def _picture(
    result: Result, bands: list[tuple[Any, float]], options: Namespace, suffix: str
) -> bytes:
    from io import BytesIO

    from matplotlib.figure import Figure

    from blockband.plotting import as_text, panel_shape

    figure = Figure((7.5, 4.8), dpi=150, layout="constrained")
    panels = isinstance(result, Summaries) and (result.of_columns or options.facet)
    if panels:
        count = len(options.y) if len(options.y) > 1 else len(_members(result))
        figure.set_size_inches(panel_shape(max(count, 1))[2])
    look = {
        name: getattr(options, name) for name in ("slope", "style", "fit", "logx", "logy", "facet")
    }
    kinds, levels = zip(*bands, strict=True)
    result.plot(figure if panels else figure.subplots(), kinds, levels, **look)  # type: ignore[arg-type]
    if options.title:
        figure.suptitle(as_text(options.title))
    content = BytesIO()
    figure.savefig(content, format=suffix[1:])
    return content.getvalue()


def _report_losses(result: Summary | Summaries) -> None:
    totals: dict[str, list[int]] = {}
    several = isinstance(result, Summaries) and result.of_columns
    for summary in _members(result).values():
        lost = totals.setdefault(f" for {summary.y_name}" if several else "", [0, 0])
        lost[0], lost[1] = lost[0] + summary.dropped, lost[1] + summary.outside
    notes = (
        [(result.dropped, "without a group label dropped")] if isinstance(result, Summaries) else []
    )
    for column, (dropped, outside) in totals.items():
        notes.append((dropped, f"with a missing value or weight 0 dropped{column}"))
        notes.append((outside, f"outside the edges{column}"))
    for count, fate in notes:
        if count:
            print(f"blockband: {count:,} row{'s' * (count > 1)} {fate}", file=sys.stderr)
