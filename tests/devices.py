"""The two places where the GPU's code can be tested."""

import sys
from contextlib import contextmanager
from importlib import import_module

import pytest
import stand_in

# So small that a few hundred rows fill many tiles, windows and batches.
TINY = {
    "GUIDE": 32,
    "SAMPLE": 64,
    "SPLITTERS": 15,
    "COUNTERS": 4,
    "LEAST_ASIDE": 100,
    "OWNERS": 32,
    "EACH": 2,
    "LONGEST_SUM": 3,
    "MOST_WINDOWS": 2,
}


def real_cupy():
    cupy = pytest.importorskip("cupy", reason="needs CuPy and a GPU")
    if not cupy.is_available():
        pytest.skip("needs a GPU")
    return cupy


@contextmanager
def standing_in(sizes):
    """With `blockband.gpu` imported afresh over the stand-in."""

    def withdrawn():
        names = [name for name in sys.modules if name.startswith("blockband.gpu")]
        return {
            name: sys.modules.pop(name) for name in (*names, "cupy", "cupyx") if name in sys.modules
        }

    real = withdrawn()
    sys.modules.update(cupy=stand_in.cupy, cupyx=stand_in.cupyx)
    try:
        vars(import_module("blockband.gpu.sizes")).update(sizes)

        yield stand_in.cupy
    finally:
        withdrawn()
        sys.modules.update(real)
