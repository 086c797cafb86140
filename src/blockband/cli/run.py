"""From the command's options to a result, and from that to its outputs."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from blockband.api.accumulator import Accumulator
from blockband.api.call import Call
from blockband.api.density import rasters_of
from blockband.api.files import from_files
from blockband.api.options import FileOptions
from blockband.api.plot import in_view, with_band_levels
from blockband.cli.arguments import PICTURES, SAVED
from blockband.cli.checks import check_baseline, check_files, check_options
from blockband.cli.output import render_table
from blockband.cli.picture import check_first_rows, look_of, picture
from blockband.cli.saved import (
    Compared,
    Result,
    expanded,
    opened,
    require_same_columns,
    shown,
    sum_of,
)
from blockband.cli.selection import check_names, groups_in, labels_named, selected
from blockband.core.errors import blamed_on
from blockband.kernels.arrays import Array
from blockband.plotting.trace import Rasters
from blockband.readers.notes import FileWarning, for_command
from blockband.results.band import Band, columns_of
from blockband.results.comparison import Comparison
from blockband.results.comparisons import Comparisons
from blockband.results.storage.files import write_all
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary
from blockband.rules.in_range import InRange
from blockband.sources.source import Source
from blockband.stats.bounds import Slope, band_pairs

_PLAIN = {"auto": "spread"}


def run(options: Namespace) -> None:
    check_options(options)
    if options.saved:
        options.files = expanded(options.files)
    check_files(options)
    if options.curve or options.regress:
        return _run_fit(options)
    compares = options.compare or options.against
    bands = band_pairs(options.band or ("mean" if compares else "auto"), options.level or 0.95)
    baseline = opened(options.against) if options.against else None
    check_baseline(options, baseline)
    notes: list[FileWarning] = []
    asked = bool(options.band or options.level)
    drawn = any(path.suffix.lower() in PICTURES for path in options.output)
    needed = bands if options.band or drawn else []
    rasters: Rasters = {}
    total = sum_of(options.files) if options.saved else None
    if total is not None:
        found = selected(shown(total, options.quantiles), options)
    else:
        found, rasters = _summarize(options, needed, notes)
    result = _compared(found, baseline, options) if compares else found
    if isinstance(result, Comparison) and not options.band:
        bands = band_pairs("mean" if asked else result.usual_bands(), options.level or 0.95)

    def content(suffix: str) -> bytes:
        if suffix in PICTURES:
            return picture(result, bands, options, suffix, density=rasters)
        if suffix == SAVED:
            goes_on = isinstance(total, Accumulator) and not (compares or options.only)
            (total if goes_on and total is not None else result).save(file := BytesIO())
            return file.getvalue()
        if options.overview:
            return render_table(_overview(result), suffix, None)
        # A level alone asks for the spread band's bounds, since a table has no legend.
        tabled = bands if options.band else [(_PLAIN.get(k, k), p) for k, p in bands * asked]
        return render_table(_table(result, tabled, options.slope), suffix, _zone(result))

    if options.stats:
        printed = _stats(result, options).encode()
    else:
        printed = b"" if options.output else content(".csv")
    _deliver(options, content, printed, notes, None if isinstance(found, Compared) else found)
    if isinstance(result, Comparison) and np.isnan(result.sem).all():
        print(f"blockband: {result.notes}", file=sys.stderr)
    for label, cause in result.skipped.items() if isinstance(result, Comparisons) else ():
        print(f"blockband: {label!r} is not compared: {cause}", file=sys.stderr)


def _run_fit(options: Namespace) -> None:
    from blockband.cli.fits import content_of, fit_of, stats_of  # late, for a quick start

    notes: list[FileWarning] = []
    with _reading(options, notes) as (files, given):
        fit, rasters = fit_of(options, files, given)
    content = partial(content_of, fit, rasters, options)
    printed = (
        stats_of(fit).encode() if options.stats else b"" if options.output else content(".csv")
    )
    _deliver(options, content, printed, notes, fit)


def _deliver(
    options: Namespace,
    content: Callable[[str], bytes],
    printed: bytes,
    notes: list[FileWarning],
    with_losses: Any,
) -> None:
    write_all({path: content(path.suffix.lower()) for path in options.output})
    for note in notes:
        print(f"blockband: {for_command(note)}", file=sys.stderr)
    if with_losses is not None:
        _report_losses(with_losses, options)
    sys.stdout.buffer.write(printed)


def _summarize(
    options: Namespace, bands: list[tuple[Any, float]], notes: list[FileWarning]
) -> tuple[Result, Rasters]:
    y = options.y if len(options.y) > 1 else options.y[0]
    look = look_of(options)

    def measured(source: Source) -> tuple[Result, Rasters]:
        check_names(options, source.head())
        whole = in_view(call, source, look, InRange).result(source)
        found = selected(whole, options)
        chosen = found if isinstance(found, Summaries) else None
        return found, rasters_of(whole, [source], look, chosen) if options.density else {}

    with _reading(options, notes) as (files, given):
        given["quantiles"] = with_band_levels(options.quantiles, bands)
        given["like"] = options.like and opened(options.like)
        call = Call(options.x, y, options.blocks, given, named=True)
        return from_files(files, call, measured, partial(check_first_rows, look))


@contextmanager
def _reading(
    options: Namespace, notes: list[FileWarning]
) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    """The files, and the library's options."""
    given = {name: getattr(options, name, None) for name in FileOptions.__annotations__}
    files = [sys.stdin.buffer if name == "-" else name for name in options.files]
    with _progress() as progress:
        yield files, given | {"on_warning": notes.append, "progress": progress}


@contextmanager
def _progress() -> Iterator[Any]:
    """Reports on one line of a terminal, once the work has proved long."""
    due = time.monotonic() + 1
    begun = False

    def show(report: str) -> None:
        nonlocal due, begun
        if time.monotonic() >= due:
            due = time.monotonic() + 0.1
            begun = True
            print(f"\r{report}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if begun:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _members(result: Any) -> Mapping[Any, Any]:
    return result if isinstance(result, Mapping) else {None: result}


def _zone(result: Result) -> str | None:
    return result._zones()["x_mean"]


def _compared(result: Result, baseline: Result | None, options: Namespace) -> Compared:
    at_same_x = options.at_same_x is not False
    if baseline is None:
        groups = groups_in(result, "--compare")
        sides = [groups.select(labels_named(groups, [name])) for name in options.compare]
        first, second = map(_one_summary, sides)
    else:
        baseline = baseline if isinstance(baseline, Summary) else selected(baseline, options)
        if isinstance(result, Compared) or isinstance(baseline, Compared):
            raise ValueError("a saved comparison cannot be compared again")
        require_same_columns(result, baseline)
        one_each = len(_members(result)) == len(_members(baseline)) == 1
        if isinstance(result, Summaries) and not one_each:
            return result.compare(baseline, at_same_x=at_same_x)
        first, second = _one_summary(result), _one_summary(baseline)
    comparison = first.compare(second, at_same_x=at_same_x)
    return replace(comparison, y_name=f"{comparison.y_name}, {_sides(options)}")


def _one_summary(result: Result) -> Summary:
    members = list(_members(result).values())
    if len(ys := list(dict.fromkeys(member.y_name for member in members))) > 1:
        raise ValueError(f"a side of the comparison has several ys; keep one, as by --only {ys[0]}")
    if len(members) != 1:
        raise ValueError(
            f"a side of the comparison has {len(members)} groups; keep one with --only"
        )
    summary: Summary = members[0]
    return summary


def _sides(options: Namespace) -> str:
    first = " + ".join(Path(name).name for name in options.files)
    return " − ".join(options.compare or (first, Path(options.against).name))


def _overview(result: Result) -> dict[str, Array]:
    if isinstance(result, Comparison):
        raise ValueError("a comparison has no --overview; --stats prints its test")
    return {name: np.atleast_1d(values) for name, values in result.overview().items()}


def _table(result: Result, bands: list[tuple[Any, float]], slope: Slope) -> dict[str, Array]:
    table = result.to_dict()
    numbers = table.popitem()  # the blocks', which stay last
    members = _members(result)
    if slope == "global" and members and not isinstance(result, Compared):
        table["spread"] = np.concatenate([member.spread(slope) for member in members.values()])
    for kind, level in bands if members else ():
        found = [_band(*member, kind, level, slope) for member in members.items()]
        for side, bounds in columns_of(found).items():
            table[side if len(bands) == 1 else f"{kind}_{level:g}_{side}"] = bounds
    return table | dict([numbers])


def _band(label: Any, member: Summary | Comparison, kind: Any, level: float, slope: Slope) -> Band:
    with blamed_on(label):
        if isinstance(member, Comparison):
            return member.band(kind, level)
        return member.band(kind, level, slope)


def _stats(result: Result, options: Namespace) -> str:
    if isinstance(result, Comparison):
        compared_now = options.compare or options.against
        return f"[{_sides(options) if compared_now else result.y_name}]\n{result.test!r}\n"
    members = _members(result).items()
    return "\n".join(f"[{label}]\n" * (label is not None) + _tests(own) for label, own in members)


def _tests(member: Summary | Comparison) -> str:
    if isinstance(member, Comparison):
        return f"{member.test!r}\n"
    ordered = member.categories is None
    try:
        test = repr(member.test_linearity() if ordered else member.test_flatness())
    except ValueError as error:
        test = f"No test of {'linearity' if ordered else 'flatness'}: {error}"
    return f"{member.fit!r}\n{test}\n" if ordered else f"{test}\n"


def _report_losses(result: Summary | Summaries, options: Namespace) -> None:
    weighted = options.weights is not None
    fences = {"range": "range", "like": "baseline's categories", "edges": "edges"}
    bounds = next((words for name, words in fences.items() if getattr(options, name)), "--xlim")
    totals: dict[str, list[int]] = {}
    several = isinstance(result, Summaries) and result.of_columns
    for summary in _members(result).values():
        lost = totals.setdefault(f" for {summary.y_name}" if several else "", [0, 0])
        lost[0], lost[1] = lost[0] + summary.dropped, lost[1] + getattr(summary, "outside", 0)
    notes = (
        [(result.dropped, "without a group label dropped")] if isinstance(result, Summaries) else []
    )
    for column, (dropped, outside) in totals.items():
        notes.append((dropped, f"with a missing value{' or weight 0' * weighted} dropped{column}"))
        notes.append((outside, f"outside the {bounds}{column}"))
    for count, fate in notes:
        if count:
            print(f"blockband: {count:,} row{'s' * (count > 1)} {fate}", file=sys.stderr)
