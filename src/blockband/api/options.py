"""The options of the public functions, each declared once with its type, default and meaning."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, TypeAlias, TypedDict

import numpy as np

from blockband.core.options import Option
from blockband.core.uncertainty import ErrorKind
from blockband.inputs.kinds import ColumnLike, ColumnOrMany, Scalar, Values
from blockband.plotting.options import PlotOptions
from blockband.readers.notes import FileWarning
from blockband.results.summaries import Summaries
from blockband.results.summary import Summary

Period: TypeAlias = str | float | dt.timedelta | np.timedelta64
BlockCount: TypeAlias = int | Literal["auto", "unique"] | None


class RunOptions(TypedDict, total=False):
    nan_policy: Annotated[
        Literal["omit", "raise"],
        Option("omit", "Whether rows with a missing value are dropped and counted, or refused."),
    ]
    threads: Annotated[
        int | None, Option(None, "By default `NUMBA_NUM_THREADS`. No result depends on it.")
    ]


class WeightedOptions(RunOptions, total=False):
    weights: Annotated[
        ColumnLike | None,
        Option(None, "Relative, as `aweights` in `numpy.cov`. Rows of weight 0 count as dropped."),
    ]


class FitOptions(WeightedOptions, total=False):
    errors: Annotated[
        ErrorKind,
        Option(
            "auto",
            'Whether errors allow for unequal variances ("robust"), for serial dependence too '
            'where x is a time ("auto"), or for neither ("classical").',
        ),
    ]


class AdjustOptions(FitOptions, total=False):
    counts: Annotated[
        ColumnLike | None, Option(None, "How many identical rows each row stands for.")
    ]
    controls: Annotated[
        ColumnOrMany | None, Option(None, "Numeric or categorical columns to adjust y for.")
    ]
    absorb: Annotated[
        ColumnOrMany | None,
        Option(None, "Columns of labels of any type, each with its own effect."),
    ]
    clusters: Annotated[
        ColumnOrMany | None,
        Option(None, "Labels of rows whose errors may be dependent: one column or two."),
    ]


class BlockOptions(AdjustOptions, total=False):
    edges: Annotated[
        Values | None,
        Option(
            None,
            "In place of `blocks`: each is [left, right), but the last is closed. Edges may "
            "repeat, None or ±inf opens an end, and empty blocks stay. For a float32 or float16 "
            "x they are compared in that type, so its 0.7 lies on an edge of 0.7.",
        ),
    ]
    balance: Annotated[
        Literal["count", "weight"],
        Option("count", "Whether blocks have equal counts or equal weights."),
    ]
    cuts: Annotated[
        Scalar | Values | None,
        Option(None, "Values of x that no block crosses. A row at a cut lies to its right."),
    ]


class SummaryOptions(BlockOptions, total=False):
    every: Annotated[
        Period | None,
        Option(None, 'In place of `blocks`: a period such as "15m", "1d" or "1mo", or a width.'),
    ]
    like: Annotated[
        Summary | Summaries | None,
        Option(None, "In place of `blocks`: a baseline, whose blocks are taken with open ends."),
    ]
    range: Annotated[
        Values | None,
        Option(None, "(low, high): block only the rows inside, and count the others as `outside`."),
    ]
    within: Annotated[
        ColumnOrMany | None,
        Option(None, "Labels, or a list of them: x is ranked within each, and the blocks pooled."),
    ]
    ties: Annotated[
        Literal["keep", "split"],
        Option("keep", "Whether equal x stay together, or are split to make the counts equal."),
    ]
    quantiles: Annotated[
        float | Values | None,
        Option(None, "Levels of y to find exactly in each block, such as [0.025, 0.5, 0.975]."),
    ]


class _ByOptions(TypedDict, total=False):
    by: Annotated[
        ColumnOrMany | None, Option(None, "Labels of groups, each of which is summarized alone.")
    ]


class GroupOptions(SummaryOptions, _ByOptions, total=False): ...


class CurveOptions(BlockOptions, _ByOptions, total=False): ...


class TextFileOptions(TypedDict, total=False):
    sep: Annotated[str | None, Option(None, "The separator; by default the header shows it.")]
    decimal: Annotated[
        Literal[".", ","] | None, Option(None, "The decimal mark, if the file leaves it open.")
    ]
    encoding: Annotated[str, Option("utf-8", "That of the text.")]
    date_format: Annotated[str | None, Option(None, "How times are written, as for `strptime`.")]
    dayfirst: Annotated[bool | None, Option(None, "Whether 03/04/2020 is 3 April.")]
    na_values: Annotated[Sequence[str], Option((), "More spellings of a missing value.")]
    keep_labels: Annotated[
        Sequence[str],
        Option((), 'Usual spellings of a missing value, such as "NA", that are labels.'),
    ]
    header: Annotated[
        bool | None, Option(None, "Whether a line names the columns, if the file leaves it open.")
    ]
    row_names: Annotated[
        bool | None, Option(None, "Whether each row begins with a name that the header lacks.")
    ]
    quotes: Annotated[bool, Option(True, "Whether quotes enclose cells, or are only text.")]
    keep: Annotated[
        Sequence[str],
        Option((), 'Lines to read as rows: "comment", "units", "header", "total" or "footer".'),
    ]
    bad_lines: Annotated[
        Literal["raise", "skip", "fit"],
        Option("raise", "Refuse or leave out unreadable lines, or fit them to the header's width."),
    ]


class _ReadOptions(TextFileOptions, total=False):
    tz: Annotated[
        str | dt.tzinfo | None,
        Option(None, 'The zone, such as "Europe/Berlin", for an x whose times have an offset.'),
    ]
    by_file: Annotated[bool, Option(False, "Make each file a group, whose label is its path.")]
    on_warning: Annotated[
        Callable[[FileWarning], None] | None,
        Option(None, "A function to give each `FileWarning` to, instead of issuing it."),
    ]
    progress: Annotated[
        Callable[[str], None] | None, Option(None, "A function to call with short reports.")
    ]


class FileOptions(GroupOptions, _ReadOptions, total=False): ...


class CurveFileOptions(CurveOptions, _ReadOptions, total=False): ...


class SummaryPlotOptions(GroupOptions, PlotOptions, total=False):
    density: Annotated[
        bool, Option(False, "Draw all the rows behind the band, as a raster from one more pass.")
    ]
