"""Compiling: how little of it there is, the note about it, and doing it ahead of time."""

import io
import os
import sys

import numba
import numpy as np
import pytest
from numba.core import event
from test_embedding import python

from blockband.kernels import jit, linking, notice

WATCH = """
    import numpy as np, blockband as bb
    from numba.core import event

    compiles = event.RecordingListener()
    event.register("numba:compile", compiles)

    def compiled():
        return {(e.data["dispatcher"].__name__, str(e.data["args"])) for _, e in compiles.buffer}
"""


def test_no_call_compiles_after_the_cache_is_filled(filled_cache, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(filled_cache))
    script = """
    import gzip, io
    from shapes import SHAPES, make
    from blockband.sources import chunks

    chunks.MOST_HELD = -1
    for shape in SHAPES:
        for n in (300, 130_000):
            x, y = make(shape, n)
            labels, weights = np.arange(n) % 7, 1 + np.arange(n) % 3
            bb.summarize(x, y, quantiles=[0.1], weights=weights, ties="split").overview()
            bb.summarize_groups(x, 2**60 + labels, labels.astype(str)).overview()
            bb.regress(x, y)
        first = bb.summarize(x, y, 9, controls=[weights], clusters=labels)
        (bb.summarize(x, y, edges=first.edges) + bb.summarize(x, -y, edges=first.edges)).to_dict()
        bb.summarize_columns(x, np.c_[y, y > 0], "auto")
        bb.summarize_chunks(lambda: [(x, y)] * 2, 5)
        bb.summarize(x[:999], y[:999], "unique")
        bb.plot(x, y**3, density=True).figure.clear()
        if x.dtype.kind != "M":
            bb.kernels.block_moments(x, y, 4)
            bb.describe(x), bb.describe(x, y), bb.describe(x, y, y, y, weights=weights)
            bb.ttest(x, y), bb.anova(y, by=labels), bb.sample_means(y[y == y], 9, 9)
    x, y = make("normal", 600_000)
    bb.summarize_groups(x, y, np.arange(len(x)) % 5, 9000, quantiles=[0.5])
    bb.summarize(x, y, edges=np.linspace(-4, 4, 50_000), quantiles=[0.5])
    few = x[:5000], y[:5000]
    firm = np.arange(5000) % 70
    bb.curve(*few, cuts=[0], controls=[few[1] ** 2], clusters=firm).jump(0)
    bb.summarize(*few, 30, clusters=np.arange(len(firm)))
    bb.regress(*few, absorb=firm, clusters=firm), bb.summarize(*few, counts=firm)
    bb.summarize(*few, weights=firm, balance="weight")
    bb.summarize(*few, 3, within=firm), bb.summarize(*few, every=0.5)
    bb.summarize(np.arange(5000).astype("M8[h]"), few[1], every="1d")
    for count in (9, 900, 90_000):
        bb.summarize((np.arange(len(y)) % count).astype(str), y)
    bb.curve(*few).band(), bb.summarize(*few).predict(x)
    bb.summarize(*few, 3, clusters=[firm, np.arange(5000) // 140])
    stream = bb.Accumulator()
    for start in range(0, 900, 100):
        stream.add(x[start : start + 100], y[start : start + 100])
    stream.summary()
    bb.gradient_descent(x, y, rate=0.1, epochs=3)
    bb.summarize_file(io.BytesIO(gzip.compress(b'a,b,c\\n' + b'1,2,"x\\ny"\\n' * 9)), "a", "b")
    print(*compiled(), sep="\\n")
    """
    paths = os.pathsep.join(sys.path)
    assert python(WATCH + script, PYTHONPATH=paths, MPLBACKEND="Agg") == ""


def test_a_second_type_of_column_needs_no_kernel_of_its_own():
    script = """
    from blockband.kernels import direct, scatter
    for n in (99, 200_000):
        for kind in ("f8", "f4", "i8", "u8", "M8[ns]"):
            bb.summarize(np.arange(n).astype(kind), 2**60 + np.arange(n) % 9)
    print(len(direct.measure_rows.signatures), len(scatter.accumulate.signatures))
    """
    assert python(WATCH + script) == "1 1"


def test_a_warm_start_leaves_the_compiler_alone():
    script = """
        import sys, blockband as bb
        bb.summarize([1, 2, 3], [1, 2, 4])
        print("numba.np.linalg" in sys.modules)
    """
    python(script)
    assert python(script) == "False"


def test_helpers_still_compile_if_numba_changes(monkeypatch):
    def broken(self, function):
        raise AttributeError("no_compile")

    assert linking._works()
    monkeypatch.setattr(linking._ForLinking, "compile_extra", broken)
    monkeypatch.setattr(linking, "_works", linking._works.__wrapped__)
    halved = jit.loop(lambda values: values[0] / 2)
    assert numba.njit(lambda values: halved(values))(np.ones(1)) == 0.5


@pytest.mark.parametrize(
    ("terminal", "quiet", "patience", "module", "notes"),
    [
        (True, "", 0, "blockband.kernels.new", 1),
        (False, "", 0, "blockband.kernels.new", 0),
        (True, "1", 0, "blockband.kernels.new", 0),
        (True, "", 1e6, "blockband.kernels.new", 0),
        (True, "", 0, "somebody_else", 0),
    ],
)
def test_the_note(terminal, quiet, patience, module, notes, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setenv("BLOCKBAND_QUIET", quiet)
    monkeypatch.setattr(notice, "PATIENCE", patience)
    monkeypatch.setitem(event._registered, "numba:compile", [notice.Notice()])

    def doubled(value):
        return 2 * value

    doubled.__module__ = module
    compiled = numba.njit(doubled)
    assert compiled(1) == compiled(1.0) == 2
    assert stream.getvalue() == (notice.MESSAGE + "\n") * notes
