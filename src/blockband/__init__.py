"""The trend and the uncertainty in huge (x, y) data, from the moments of equal-count blocks.

The examples in the docstrings use these rows:

    >>> import numpy as np
    >>> import blockband as bb
    >>> x = np.linspace(0, 10, 1000)
    >>> y = 2 * x + np.random.default_rng(0).normal(size=1000)
    >>> side = np.tile(["left", "right"], 500)
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from blockband.core.forks import guard_forks

__version__ = "0.2.0"

guard_forks()

if TYPE_CHECKING:
    from blockband import kernels, reference
    from blockband.api.accumulator import Accumulator
    from blockband.api.curves import curve, curve_chunks, curve_file
    from blockband.api.hypothesis import anova, ttest, ztest
    from blockband.api.plot import plot
    from blockband.api.precompile import precompile
    from blockband.api.statistics import describe, gradient_descent, regress, sample_means
    from blockband.api.stored import load, restore
    from blockband.api.summarize import (
        summarize,
        summarize_chunks,
        summarize_columns,
        summarize_file,
        summarize_groups,
    )
    from blockband.readers.notes import FileWarning
    from blockband.results.band import Band
    from blockband.results.comparison import Comparison
    from blockband.results.comparisons import Comparisons
    from blockband.results.curve import Curve
    from blockband.results.curves import Curves
    from blockband.results.descent import Descent
    from blockband.results.hypothesis import FTest, Interval, MeanTest, ShapeTest
    from blockband.results.moments import Moments
    from blockband.results.regression import Regression
    from blockband.results.summaries import Summaries
    from blockband.results.summary import Summary

__all__ = [
    "Accumulator",
    "Band",
    "Comparison",
    "Comparisons",
    "Curve",
    "Curves",
    "Descent",
    "FTest",
    "FileWarning",
    "Interval",
    "MeanTest",
    "Moments",
    "Regression",
    "ShapeTest",
    "Summaries",
    "Summary",
    "anova",
    "curve",
    "curve_chunks",
    "curve_file",
    "describe",
    "gradient_descent",
    "kernels",
    "load",
    "plot",
    "precompile",
    "reference",
    "regress",
    "restore",
    "sample_means",
    "summarize",
    "summarize_chunks",
    "summarize_columns",
    "summarize_file",
    "summarize_groups",
    "ttest",
    "ztest",
]

# Names load on first use, so that `blockband --help` does not wait for Numba.
_HOMES = {
    "api.accumulator": "Accumulator",
    "api.curves": "curve curve_chunks curve_file",
    "api.hypothesis": "anova ttest ztest",
    "api.plot": "plot",
    "api.precompile": "precompile",
    "api.statistics": "describe gradient_descent regress sample_means",
    "api.stored": "load restore",
    "api.summarize": "summarize summarize_chunks summarize_columns summarize_file summarize_groups",
    "readers.notes": "FileWarning",
    "results.band": "Band",
    "results.comparison": "Comparison",
    "results.comparisons": "Comparisons",
    "results.curve": "Curve",
    "results.curves": "Curves",
    "results.descent": "Descent",
    "results.hypothesis": "FTest Interval MeanTest ShapeTest",
    "results.moments": "Moments",
    "results.regression": "Regression",
    "results.summaries": "Summaries",
    "results.summary": "Summary",
}


def __getattr__(name: str) -> object:
    if name in ("kernels", "reference"):
        return import_module(f"blockband.{name}")
    for home, names in _HOMES.items():
        if name in names.split():
            return globals().setdefault(name, getattr(import_module(f"blockband.{home}"), name))
    raise AttributeError(f"module 'blockband' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _Retired(ModuleType):
    """A module that pickles of 0.1 and 0.2 name. Its classes are now among the migrations."""

    def __getattr__(self, name: str) -> object:
        if not name[0].isupper():
            raise AttributeError(name)
        return getattr(import_module("blockband.results.storage.migrations"), name)


_RETIRED = (
    *("comparison", "moments", "summaries", "summary", "inputs.axis", "kernels.crossed"),
    *("stats.bands", "stats.descent", "stats.descriptive", "stats.hypothesis", "stats.means"),
    "stats.regression",
)
sys.modules.update({f"blockband.{old}": _Retired(f"blockband.{old}") for old in _RETIRED})
