"""Filling the cache of compiled kernels ahead of time.

Kernels are found by using them: each exercise makes the public calls of one feature on each type
of column. A new feature with kernels of its own adds a call, or an exercise, here.
"""

import io
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import product
from typing import TYPE_CHECKING

import blockband as bb
from blockband.core.checks import whole_number

if TYPE_CHECKING:
    from blockband.kernels.arrays import Array

_FEW, _MANY = 600, 500_000  # rows: for the argsort, and for the passes
_EXERCISES: list[Callable[[], object]] = []  # the longest first
_exercise = _EXERCISES.append


def precompile(processes: int | None = None) -> None:
    """Compile every kernel for this processor and cache it, so that no later call has to.

    This is for container images and clusters. The cache lies beside the package or, where that
    cannot be written, in the user's cache folder; `NUMBA_CACHE_DIR` chooses another.

    Args:
        processes: How many compile at once. By default, one for each core.

    Returns:
        Nothing.

    Examples:
        >>> bb.precompile()
    """
    count = (os.cpu_count() or 1) if processes is None else whole_number(processes, "processes")
    count = min(count, len(_EXERCISES))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(_in_own_process, (range(i, len(_EXERCISES), count) for i in range(count))))


def _in_own_process(numbers: range) -> None:
    """Numba compiles one function at a time in a process."""
    script = f"from {__name__} import _EXERCISES\nfor i in {numbers!r}: _EXERCISES[i]()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(f"compiling failed with status {done.returncode}: {said}")


def _pairs(rows: int) -> Iterator[tuple["Array", "Array"]]:
    """An x of each type that kernels tell apart, with a y."""
    import numpy as np

    rng = np.random.default_rng(0)
    for kind in ("f8", "i8", "u8", "M8[s]"):
        yield rng.integers(0, 10**9, rows).astype(kind), rng.normal(size=rows)


def _labels(rows: int) -> "Array":
    import numpy as np

    return np.array(list("abcdef"))[np.arange(rows) % 6]


@_exercise
def _passes() -> None:
    for x, y in _pairs(_MANY):
        bb.summarize(x, y, quantiles=[0.5], weights=y * y)
        bb.summarize_groups(x, y, _labels(_MANY))
    bb.summarize(y > 0, y, ties="split")
    bb.summarize(_labels(_MANY), y)
    x.sort()
    bb.summarize(x, y, every="1y")


@_exercise
def _argsort() -> None:
    for x, y in _pairs(_FEW):
        bb.summarize(x, y).overview()
        bb.summarize_columns(x, [y, y]).overview()
        bb.summarize_groups(x, y, _labels(_FEW))
    bb.kernels.block_moments(y, y, 2)
    bb.summarize(y, y).predict(y)


@_exercise
def _long_labels() -> None:
    import numpy as np

    from blockband.inputs.labels import as_labels

    for count in (10, 10**3, 10**5):  # whose codes take one, two and four bytes
        as_labels(np.arange(_MANY) % count / 2, "")
        as_labels(np.arange(8 * _MANY) % count * 2, "")


@_exercise
def _nulls() -> None:
    import numpy as np

    from blockband.inputs.nullable import Nullable

    for kind in ("f4", "f8"):
        Nullable(np.zeros(8, kind), np.zeros(1, np.uint8), 0)[:]


@_exercise
def _adjustment() -> None:
    for (x, y), clusters in product(_pairs(_FEW), (None, _labels(_FEW))):
        bb.summarize(x, y, 5, controls=[y * y], clusters=clusters).overview()
    bb.summarize(x, y, 20, clusters=range(_FEW))


@_exercise
def _curves_and_effects() -> None:
    import numpy as np

    firm, year = np.arange(_FEW) % 50, np.arange(_FEW) // 50
    for x, y in _pairs(_FEW):
        bb.curve(x, y, 3).to_dict()
        bb.summarize(x, y, 3, weights=y * y, balance="weight")
    bb.summarize(x, y, 3, clusters=[firm, year // 2])
    for clusters, weights in product((None, firm, [firm, year]), (None, y * y)):
        for function in (bb.curve, bb.summarize):
            function(x, y, 3, absorb=[firm, year], clusters=clusters, weights=weights)


@_exercise
def _statistics() -> None:
    x, y = next(_pairs(_FEW))
    for columns in ((x,), (x, y), (x, y, y)):
        bb.describe(*columns, weights=y * y)
    bb.describe(*next(_pairs(_MANY)))  # whose tasks merge
    bb.regress(x, y)
    bb.gradient_descent(y, y, rate=0.1, epochs=3)
    bb.sample_means(y, 5, 5)


@_exercise
def _accumulators() -> None:
    for (x, y), writable in product(_pairs(_FEW), (True, False)):
        columns = x, y, y * y, (y > 0).astype(int)
        for column in columns:
            column.setflags(write=writable)
        edges = bb.summarize(x, y, 2).edges
        for stream in (bb.Accumulator(edges=edges, quantiles=[0.5]), bb.Accumulator()):
            for _ in range(3):
                stream.add(x, y, weights=columns[2], by=columns[3])
            stream.summary()


@_exercise
def _very_many_blocks() -> None:
    x, y = next(_pairs(_MANY))
    bb.summarize(x, y, 40_000, quantiles=[0.5])


@_exercise
def _streams_and_pictures() -> None:
    from matplotlib.figure import Figure

    from blockband.inputs.column import Column
    from blockband.inputs.table import Table
    from blockband.sources.stream import digest_of

    for x, y in _pairs(10 * _FEW):
        bb.plot(x, y**3, ax=Figure().subplots(), density=True)
    x, y = next(_pairs(_MANY))
    bb.plot(x, y**3, ax=Figure().subplots())
    digest_of(Table(Column("", y)), 0, ordered=True)  # only streams of gigabytes reach it
    if find_spec("pyarrow"):
        bb.summarize_file(io.BytesIO(b'x,y\n1,"2"\n2,"\n3"\n3,4\n4,5\n'), "x", "x")
