"""`curve` and its variants."""

from collections.abc import Callable, Iterable, Sequence
from typing import Unpack

from blockband.api.curve_call import CurveCall
from blockband.api.options import BlockCount, CurveFileOptions, CurveOptions
from blockband.api.sources import source_for, thread_count
from blockband.api.summarize import FileLike
from blockband.core.options import defaults_of, lists_options, require_known
from blockband.inputs.kinds import ColumnLike, Frame, Name
from blockband.results.curve import Curve
from blockband.results.curves import Curves

_CURVE, _FILE = map(defaults_of, (CurveOptions, CurveFileOptions))


@lists_options
def curve(
    x: ColumnLike,
    y: ColumnLike,
    blocks: BlockCount = "auto",
    degree: int = 2,
    smooth: int | None = None,
    *,
    data: Frame | None = None,
    **options: Unpack[CurveOptions],
) -> Curve | Curves:
    """Fit a smooth curve: a polynomial in each block of equal count, by least squares.

    Args:
        x: Numbers or times: an array, sequence, Series or Dask collection, or a name in `data`.
        y: Numbers, given likewise.
        blocks: How many, up to 500. "auto" picks the count with the least squared error.
        degree: That of the polynomials, from 0 to 3.
        smooth: How many derivatives are continuous, counting the 0th; by default `degree`.
        data: As for `summarize`.
        **options: The `CurveOptions`.

    Returns:
        A Curve or, with `by`, Curves.

    Examples:
        >>> round(bb.curve(x, y).predict(5))
        10
    """
    require_known(options, _CURVE)
    call = CurveCall(x, y, (blocks, degree, smooth), options, data is not None)
    source = source_for(call.selection, data, call.options["threads"])
    return call.curves(call.prepared(source))


@lists_options
def curve_chunks(
    read: Callable[[], Iterable[Frame]],
    blocks: BlockCount = "auto",
    degree: int = 2,
    smooth: int | None = None,
    *,
    x: Name = 0,
    y: Name = 1,
    **options: Unpack[CurveOptions],
) -> Curve | Curves:
    """Fit a curve to data that do not fit in memory, in a few passes.

    Args:
        read: As for `summarize_chunks`.
        blocks: As for `curve`.
        degree: Likewise.
        smooth: Likewise.
        x: Its position or name in each chunk.
        y: Likewise.
        **options: The `CurveOptions`.

    Returns:
        A Curve or, with `by`, Curves.

    Examples:
        >>> bb.curve_chunks(lambda: zip(np.split(x, 10), np.split(y, 10)), 2).count
        array([500, 500])
    """
    from blockband.sources.chunks import Chunks

    require_known(options, _CURVE)
    call = CurveCall(x, y, (blocks, degree, smooth), options, named=True)
    source = Chunks(read, call.selection, thread_count(call.options["threads"]))
    return call.curves(call.prepared(source))


@lists_options
def curve_file(
    path: FileLike | Sequence[FileLike],
    x: Name,
    y: Name,
    blocks: BlockCount = "auto",
    degree: int = 2,
    smooth: int | None = None,
    **options: Unpack[CurveFileOptions],
) -> Curve | Curves:
    """Fit a curve to columns of a file, in bounded memory.

    Args:
        path: As for `summarize_file`.
        x: The name or position of a column, as are all the others.
        y: Likewise.
        blocks: As for `curve`.
        degree: Likewise.
        smooth: Likewise.
        **options: The `CurveFileOptions`.

    Returns:
        A Curve or, with `by` or `by_file`, Curves.

    Examples:
        >>> np.savetxt("rows.csv", np.c_[x, y], delimiter=",", header="time,heat")
        >>> round(bb.curve_file("rows.csv", "time", "heat").predict(5))
        10
    """
    from blockband.api.files import from_files

    require_known(options, _FILE)
    call = CurveCall(x, y, (blocks, degree, smooth), options, named=True)
    return from_files(path, call, call.curves)
