"""`summarize` and its variants."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any, TypeAlias, Unpack

import numpy as np

from blockband.api.call import Call, column_labels, require_one
from blockband.api.options import (
    BlockCount,
    FileOptions,
    GroupOptions,
    SummaryOptions,
)
from blockband.api.sources import read_once, source_for, thread_count
from blockband.core.errors import blamed_on
from blockband.core.options import defaults_of, lists_options, require_known
from blockband.inputs.kinds import ColumnLike, ColumnOrMany, Frame, Name
from blockband.inputs.selection import Selection, is_many, several
from blockband.results.summaries import Summaries, side_by_side
from blockband.results.summary import Summary
from blockband.sources.source import Source

FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]

_SUMMARY, _GROUP, _FILE = map(defaults_of, (SummaryOptions, GroupOptions, FileOptions))


@lists_options
def summarize(
    x: ColumnLike,
    y: ColumnLike,
    blocks: BlockCount = None,
    *,
    data: Frame | None = None,
    **options: Unpack[SummaryOptions],
) -> Summary:
    """Order the rows by x, cut them into blocks of equal count, and take each block's moments.

    Args:
        x: Numbers, times, or text or categories that get a block each: an array, sequence, Series
            or Dask collection, or a name in `data`.
        y: Numbers, given likewise.
        blocks: How many, up to half the rows; by default min(150, ⌊√rows⌋). "unique" makes one for
            each distinct x, and "auto" picks the count with the least integrated squared error.
        data: A dataframe, mapping or lazy table in which to look up names.
        **options: The `SummaryOptions`.

    Returns:
        The blocks, with their bands, tests and plot.

    Examples:
        >>> bb.summarize([1, 2, 3, 4], [1, 3, 5, 9], 2).y_mean
        array([2., 7.])
    """
    require_known(options, _SUMMARY)
    call = Call(x, y, blocks, options, data is not None, one_y=True)
    return Summary(call.tables(source_of(call, data))[0])


@lists_options
def summarize_groups(
    x: ColumnLike,
    y: ColumnOrMany,
    by: ColumnOrMany,
    blocks: BlockCount = None,
    *,
    data: Frame | None = None,
    **options: Unpack[SummaryOptions],
) -> Summaries:
    """Summarize each group alone, or all on the same `edges`.

    Args:
        x: As for `summarize`.
        y: Likewise; or several columns, as for `summarize_columns`.
        by: Labels of any kind, or a list of such columns.
        blocks: As for `summarize`, but a group of m rows gets at most m // 2, and at least one.
        data: As for `summarize`.
        **options: The `SummaryOptions`.

    Returns:
        A Summary for each label. That of a group with no usable row has no blocks.

    Examples:
        >>> bb.summarize_groups([1, 2, 3, 4], [1, 3, 5, 9], ["a", "a", "b", "b"])["b"].y_mean
        array([7.])
    """
    require_known(options, _SUMMARY)
    call = Call(x, y, blocks, {**options, "by": by}, data is not None)
    if not call.selection.by:
        raise TypeError("by must be a column of labels, or a list of them")
    return call.summaries(source_of(call, data))


@lists_options
def summarize_columns(
    x: ColumnOrMany,
    y: ColumnOrMany,
    blocks: BlockCount = None,
    *,
    data: Frame | None = None,
    **options: Unpack[GroupOptions],
) -> Summaries:
    """Summarize many y against one x, or one y against many x.

    Args:
        x: One column, or many: a 2-D array (rows × columns), a dataframe, a dict, or a list of
            columns or names.
        y: Likewise, if x is one column.
        blocks: As for `summarize`.
        data: As for `summarize`.
        **options: The `GroupOptions`.

    Returns:
        A Summary for each column, by name or else by position. Each equals its own `summarize`.

    Examples:
        >>> list(bb.summarize_columns(x, {"y": y, "square": y**2}))
        ['y', 'square']
    """
    require_known(options, _GROUP)
    named = data is not None
    if not is_many(x, named):
        call = Call(x, y if is_many(y, named) else [y], blocks, options, named)
        return call.summaries(source_of(call, data))
    parts = []
    for label, call, source in each_x(x, y, blocks, data, options):
        with blamed_on(label):
            parts.append(call.summaries(call.prepared(source)))
    return side_by_side(parts)


def each_x(
    x: Any, y: Any, blocks: BlockCount, data: Frame | None, options: Mapping[str, Any]
) -> Iterator[tuple[Hashable, Call, Source]]:
    """The label, the call and the rows for each of several x."""
    named = data is not None
    if is_many(y, named):
        raise ValueError("x and y both hold several columns; only one of them may")
    xs = several(x, "x", named)
    labels = column_labels(x, xs)
    others = Call(xs[0][1], y, blocks, options, named, x_label=labels[0]).selection.arguments()
    data = read_once(data, [*(value for _, value in xs), *others])
    for column in () if isinstance(x, np.ndarray) else xs[1:]:  # all are checked before any is read
        source_for(Selection(column, [("y", y)], takes_labels=True), data, None, {})
    for label, column in zip(labels, xs, strict=True):
        call = Call(column[1], y, blocks, options, named, x_label=label)
        selection = replace(call.selection, x=column)
        yield label, call, source_for(selection, data, call.options["threads"], call.options)


@lists_options
def summarize_chunks(
    read: Callable[[], Iterable[Frame]] | Iterable[Frame],
    blocks: BlockCount = None,
    *,
    x: Name = 0,
    y: Name | list[str] | list[int] = 1,
    **options: Unpack[GroupOptions],
) -> Summary | Summaries:
    """Summarize data that do not fit in memory, exactly, in a few passes.

    Args:
        read: Gives a fresh iterator over the same chunks each time. A chunk is an (x, y) tuple, or
            any tuple, mapping or dataframe in which all the columns are positions or names. On
            `edges`, `every` or `like` it may be the iterator itself, which is then read once.
        blocks: As for `summarize`.
        x: Its position or name in each chunk.
        y: Likewise, or a list of them.
        **options: The `GroupOptions`.

    Returns:
        A Summary or, with `by` or a list of y, Summaries.

    Examples:
        >>> bb.summarize_chunks(lambda: zip(np.split(x, 10), np.split(y, 10)), 2).count
        array([500, 500])
    """
    from blockband.sources.chunks import Chunks

    require_known(options, _GROUP)
    require_one(x, "x")
    call = Call(x, y, blocks, options, named=True)
    if not callable(read):
        from blockband.api.one_pass import summarized_once

        return summarized_once(read, call)
    source = Chunks(read, call.selection, thread_count(call.options["threads"]))
    return call.result(call.prepared(source))


@lists_options
def summarize_file(
    path: FileLike | Sequence[FileLike],
    x: Name,
    y: Name | list[str] | list[int],
    blocks: BlockCount = None,
    **options: Unpack[FileOptions],
) -> Summary | Summaries:
    """Summarize columns of a file, exactly, in bounded memory.

    Args:
        path: A file of delimited text, JSON Lines, Parquet, Arrow or .npy; a folder, a glob or a
            list of them, which read as one table; or a binary stream of text.
        x: The name of a column or, where there are no names, its position. All the other columns
            are given likewise.
        y: Likewise, or a list of names.
        blocks: As for `summarize`.
        **options: The `FileOptions`.

    Returns:
        A Summary or, with `by`, `by_file` or a list of y, Summaries.

    Examples:
        >>> np.savetxt("rows.csv", np.c_[x, y], delimiter=",", header="time,heat")
        >>> bb.summarize_file("rows.csv", "time", "heat", 2).count
        array([500, 500])
    """
    from blockband.api.files import from_files

    require_known(options, _FILE)
    call = Call(x, y, blocks, options, named=True)
    return from_files(path, call, call.result)


def source_of(call: Call, data: Frame | None) -> Source:
    return call.prepared(source_for(call.selection, data, call.options["threads"], call.options))
