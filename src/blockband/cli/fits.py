"""The command with --curve or --regress."""

from argparse import Namespace
from collections.abc import Mapping
from functools import partial
from io import BytesIO
from typing import Any

from blockband.api.call import Call
from blockband.api.curve_call import CurveCall
from blockband.api.density import rasters_of
from blockband.api.files import from_files
from blockband.api.statistics import regression_in
from blockband.api.stored import load
from blockband.cli.arguments import PICTURES, SAVED
from blockband.cli.output import render_table
from blockband.cli.picture import check_first_rows, look_of, picture
from blockband.plotting.trace import Rasters
from blockband.results.curve import Curve
from blockband.results.curves import Curves
from blockband.results.regression import Regression
from blockband.sources.source import Source
from blockband.stats.bounds import band_pairs

Fit = Curve | Curves | Regression


def fit_of(options: Namespace, files: list[Any], given: Mapping[str, Any]) -> tuple[Fit, Rasters]:
    """From the rows of these files, with the library's options as `given`; or as it was saved."""
    if options.saved:
        return _saved_fit(files, options.curve), {}
    if options.regress:
        call = Call(options.x, options.y[0], None, given, named=True)
        return from_files(files, call, lambda rows: regression_in(rows, options.errors)), {}
    shape = options.blocks, 2 if options.degree is None else options.degree, options.smooth
    curves = CurveCall(options.x, options.y[0], shape, given, named=True)
    look = look_of(options)

    def measured(rows: Source) -> tuple[Fit, Rasters]:
        fit = curves.curves(rows)
        return fit, rasters_of(curves.result(rows), [rows], look) if options.density else {}

    return from_files(files, curves, measured, partial(check_first_rows, look))


def _saved_fit(files: list[Any], curve: bool) -> Fit:
    flag, noun = ("--curve", "curve") if curve else ("--regress", "regression")
    saved = load(files[0])
    if not isinstance(saved, Curve | Curves if curve else Regression):
        raise ValueError(
            f"{files[0]} holds a {type(saved).__name__}, which keeps no rows to fit a {noun} to; "
            f"leave out {flag}, or give the file of rows with -x and -y"
        )
    if len(files) > 1:
        raise ValueError(f"saved {noun}s cannot be merged; give one saved {noun}")
    return saved


def _members(fit: Fit) -> Mapping[Any, Any]:
    return fit if isinstance(fit, Curves) else {None: fit}


def content_of(fit: Fit, rasters: Rasters, options: Namespace, suffix: str) -> bytes:
    if suffix == SAVED:
        fit.save(file := BytesIO())
        return file.getvalue()
    if isinstance(fit, Regression):
        return render_table(fit._terms(), suffix, None)
    bands: Any = band_pairs(options.band or "simultaneous", options.level or 0.95)
    if suffix in PICTURES:
        return picture(fit, bands, options, suffix, derivative=options.derivative, density=rasters)
    table = fit.to_dict(derivative=options.derivative)
    for kind, level in bands:
        bounded = fit.to_dict(kind, level, options.derivative)
        for side in ("lower", "upper"):
            table[side if len(bands) == 1 else f"{kind}_{level:g}_{side}"] = bounded[side]
    return render_table(table, suffix, next(iter(_members(fit).values())).tz)


def stats_of(fit: Fit) -> str:
    sections = []
    for label, own in _members(fit).items():
        found = [own]
        if isinstance(own, Curve):
            found += [*map(own.jump, own.cuts), own.test_monotone(), own.test_monotone(False)]
            found += [own.test_convex(), own.test_convex(concave=True)] if own.degree else []
        sections.append(f"[{label}]\n" * (label is not None) + "".join(f"{f!r}\n" for f in found))
    return "\n".join(sections)
