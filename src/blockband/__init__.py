"""The trend and the uncertainty in huge (x, y) data, from the moments of equal-count blocks."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from blockband import kernels, reference
    from blockband.api.blocks import (
        plot,
        summarize,
        summarize_chunks,
        summarize_columns,
        summarize_file,
        summarize_groups,
    )
    from blockband.api.statistics import (
        anova,
        describe,
        gradient_descent,
        regress,
        sample_means,
        ttest,
        ztest,
    )
    from blockband.comparison import Comparison
    from blockband.stats.bands import Band
    from blockband.stats.descent import Descent
    from blockband.stats.descriptive import Moments
    from blockband.stats.hypothesis import FTest, Interval, MeanTest
    from blockband.stats.regression import Regression
    from blockband.summaries import Summaries
    from blockband.summary import Summary

__all__ = [
    "Band",
    "Comparison",
    "Descent",
    "FTest",
    "Interval",
    "MeanTest",
    "Moments",
    "Regression",
    "Summaries",
    "Summary",
    "anova",
    "describe",
    "gradient_descent",
    "kernels",
    "plot",
    "reference",
    "regress",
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
    "api.blocks": "plot summarize summarize_chunks summarize_columns summarize_file "
    "summarize_groups",
    "api.statistics": "anova describe gradient_descent regress sample_means ttest ztest",
    "comparison": "Comparison",
    "stats.bands": "Band",
    "stats.descent": "Descent",
    "stats.descriptive": "Moments",
    "stats.hypothesis": "FTest Interval MeanTest",
    "stats.regression": "Regression",
    "summaries": "Summaries",
    "summary": "Summary",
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
