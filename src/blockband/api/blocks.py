"""`summarize` and its variants."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from blockband.api.sources import source_for
from blockband.engines.driver import compute
from blockband.engines.source import Source
from blockband.errors import blamed_on
from blockband.groups import GroupBlocks
from blockband.inputs.frames import column_names, is_table, series_name
from blockband.inputs.options import (
    BlockCount,
    NanPolicy,
    Options,
    Ties,
    as_options,
    thread_count,
)
from blockband.inputs.selection import Named, Selection, as_controls, is_many, is_name, several
from blockband.stats.bands import BandKind, band_pairs, quantile_levels
from blockband.summaries import Summaries
from blockband.summary import Summary
from blockband.tables import ByGroup

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def summarize(
    x: Any,
    y: Any,
    blocks: BlockCount = None,
    *,
    data: Any = None,
    edges: Any = None,
    ties: Ties = "keep",
    weights: Any = None,
    quantiles: Any = None,
    controls: Any = None,
    clusters: Any = None,
    nan_policy: NanPolicy = "omit",
    threads: int | None = None,
) -> Summary:
    """Order the rows by x, cut them into blocks of equal count, and take each block's moments.

    Args:
        x: Numbers or times: an array, sequence, Series or Dask collection, or a name in `data`.
        y: Numbers, given likewise.
        blocks: How many; by default min(150, √rows). "unique" makes one for each distinct x, and
            "auto" picks the count with the least integrated squared error.
        data: A dataframe or mapping in which to look up names.
        edges: Fixed block edges in place of `blocks`, as in `numpy.histogram`. None opens an end.
        ties: "keep" never separates equal x; "split" does, to make the counts equal.
        weights: Relative weights for the moments. Blocks still hold equal numbers of rows.
        quantiles: Levels of y to find exactly in each block, such as [0.025, 0.5, 0.975].
        controls: Numeric or categorical columns to adjust y for.
        clusters: Labels of rows whose errors may be dependent.
        nan_policy: "omit" drops and counts rows with a missing value; "raise" refuses them.
        threads: How many to use; by default all of Numba's. The result does not depend on it.
    """
    options = as_options(blocks, edges, ties, quantiles, nan_policy)
    controls = as_controls(controls, data is not None)
    selection = Selection(("x", x), [("y", y)], weights, (), clusters, controls)
    return Summary(compute(source_for(selection, data, threads), options)[0][0])


def summarize_groups(
    x: Any, y: Any, by: Any, blocks: BlockCount = None, *, data: Any = None, **options: Any
) -> Summaries:
    """Summarize each group alone, or all on the same `edges`.

    `by` holds labels of any kind, or is a list of such columns. A group of m rows gets at most
    m // 2 blocks, and at least one. The other options are those of `summarize`.
    """
    call = _Call(x, y, blocks, data is not None, by=by, **options)
    if not call.selection.by:
        raise TypeError("by must be a column of labels, or a list of them")
    return call.summaries(source_for(call.selection, data, call.threads))


def summarize_columns(
    x: Any, y: Any, blocks: BlockCount = None, *, data: Any = None, **options: Any
) -> Summaries:
    """Summarize many y against one x, or one y against many x.

    The many are a 2-D array (rows × columns), a dataframe, a dict, or a list of columns or names.
    Results are labelled by name, or else by position, and each equals its own `summarize` call.
    """
    named = data is not None
    if not is_many(x, named):
        call = _Call(x, y if is_many(y, named) else [y], blocks, named, **options)
        return call.summaries(source_for(call.selection, data, call.threads))
    if is_many(y, named):
        raise ValueError("x and y both hold several columns; only one of them may")
    xs, items = several(x, "x", named), {}
    for label, column in zip(_labels(x, xs), xs, strict=True):
        call = _Call(column[1], y, blocks, named, **options)
        source = source_for(replace(call.selection, x=column), data, call.threads)
        with blamed_on(label):
            found = call.result(source)
        if isinstance(found, Summaries):
            raise ValueError("by cannot be combined with several x; call summarize_groups for each")
        items[label] = found
    return Summaries(items, ["column"], of_columns=True)


def summarize_chunks(
    read: Callable[[], Iterable[Any]],
    blocks: BlockCount = None,
    *,
    x: Any = 0,
    y: Any = 1,
    **options: Any,
) -> Any:
    """Summarize data that do not fit in memory, exactly, in a few passes.

    `read()` must return a fresh iterator over the same chunks each time. A chunk is an (x, y)
    tuple, or any tuple, mapping or dataframe in which `x`, `y`, `weights`, `by`, `controls` and
    `clusters` are positions or names. With `by` or a list of y, the result is a `Summaries`.
    """
    from blockband.engines.chunks import Chunks

    call = _Call(x, y, blocks, True, **options)
    return call.result(Chunks(read, call.selection, thread_count(call.threads)))


def summarize_file(
    path: str | os.PathLike[str] | Any,
    x: str | int,
    y: str | int | Sequence[str | int],
    blocks: BlockCount = None,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    date_format: str | None = None,
    dayfirst: bool | None = None,
    na_values: Sequence[str] = (),
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Any:
    """Summarize columns of a file, exactly, in bounded memory.

    `path` is a CSV or TSV file (also gzipped) or binary stream, a Parquet file, folder or glob,
    or a .npy file. `sep`, `decimal`, `encoding`, `date_format`, `dayfirst` and `na_values` settle
    what text leaves ambiguous. `progress` is called with short reports. The other options are
    those of `summarize`; with `by` or a list of y, the result is a `Summaries`.
    """
    from blockband.engines.files import open_source
    from blockband.inputs.files.dialect import TextOptions

    call = _Call(x, y, blocks, True, **options)
    text = TextOptions(
        sep, decimal, encoding, date_format, dayfirst, tuple(np.atleast_1d(na_values).astype(str))
    )
    with open_source(path, call.selection, text, thread_count(call.threads), progress) as source:
        return call.result(source)


def plot(
    x: Any,
    y: Any,
    blocks: BlockCount = None,
    *,
    ax: "Axes | None" = None,
    band: BandKind | Sequence[BandKind] | None = "spread",
    level: float | Sequence[float] = 0.95,
    data: Any = None,
    **options: Any,
) -> Any:
    """Summarize, then plot; returns the Axes.

    Takes the options of `summarize` and of `Summary.plot`. With `by`, groups are overlaid; with
    several x or y, the result is an array of small multiples.
    """
    wanted = {name: options.pop(name) for name in _OPTIONS & options.keys()}
    wanted["quantiles"] = with_band_levels(wanted.get("quantiles"), band_pairs(band, level))
    if is_many(x, data is not None):
        return summarize_columns(x, y, blocks, data=data, **wanted).plot(ax, band, level, **options)
    call = _Call(x, y, blocks, data is not None, **wanted)
    source = source_for(call.selection, data, call.threads)
    if (groups := source.head().groups) is not None:  # before the work, rather than after it
        from blockband.plotting import require_few

        require_few(groups.labels_in_use(), as_panels=bool(options.get("facet")))
    return call.result(source).plot(ax, band, level, **options)


def with_band_levels(quantiles: Any, bands: Iterable[tuple[str, float]]) -> Any:
    """The quantiles asked for, and those that these bands need."""
    levels = [level for kind, level in bands if kind == "quantile"]
    needed = {q for level in levels for q in quantile_levels(level)}
    return (
        sorted(needed.union(() if quantiles is None else np.atleast_1d(quantiles)))
        if needed
        else quantiles
    )


_OPTIONS = {
    *("by", "edges", "ties", "weights", "quantiles"),
    *("controls", "clusters", "nan_policy", "threads"),
}


class _Call:
    """A call that may have groups or several y."""

    def __init__(self, x: Any, y: Any, blocks: BlockCount, named: bool, **given: Any) -> None:
        if unknown := given.keys() - _OPTIONS:
            known = ", ".join(sorted(_OPTIONS))
            raise TypeError(f"unknown option {min(unknown)!r}; the options are {known}")
        get = given.get
        self.options: Options = as_options(
            blocks, get("edges"), get("ties", "keep"), get("quantiles"), get("nan_policy", "omit")
        )
        self.threads = get("threads")
        ys = several(y, "y", named) or [("y", y)]
        by, controls = several(get("by"), "group", named), as_controls(get("controls"), named)
        self.selection = Selection(("x", x), ys, get("weights"), by, get("clusters"), controls)
        self._columns = _labels(y, ys) if is_many(y, named) else None

    def result(self, source: Source) -> Summary | Summaries:
        if self._columns is None and not self.selection.by:
            return Summary(compute(source, self.options)[0][0])
        return self.summaries(source)

    def summaries(self, source: Source) -> Summaries:
        results, groups = compute(source, self.options), source.head().groups
        names = ["column"] * (self._columns is not None) + list(map(_name_of, self.selection.by))
        if groups is None:
            summaries = (Summary(found[0]) for found in results)
            return Summaries(dict(zip(self._columns or (), summaries, strict=True)), names, True)
        found = cast(list[GroupBlocks], results)
        rows = found[0].rows()
        used, known = rows.nonzero()[0], groups.vocabulary.labels if groups.vocabulary else ()
        labels: list[Any] = [known[group] for group in used.tolist()]
        if self._columns is not None:
            keys = labels if len(names) > 2 else [(label,) for label in labels]
            labels = [(column, *key) for column in self._columns for key in keys]
        unlabelled = len(source) - int(rows.sum())
        return Summaries(ByGroup(labels, found, used), names, self._columns is not None, unlabelled)


def _name_of(column: Named) -> str:
    default, value = column
    return str(value) if isinstance(value, str) else series_name(value) or default


def _labels(given: Any, columns: Sequence[Named]) -> list[Hashable]:
    """What the results for several columns are called: their names, or else their positions."""
    if not columns:
        raise ValueError("there are no columns to summarize")
    if isinstance(given, list | tuple):
        labels: list[Hashable] = [
            value if is_name(value) else series_name(value) or j for j, value in enumerate(given)
        ]
    else:
        labels = list(column_names(given) if is_table(given) else range(len(columns)))
    if len(set(labels)) < len(labels):
        raise ValueError(f"the columns must have different names, not {labels}")
    return labels
