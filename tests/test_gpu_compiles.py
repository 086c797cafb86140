"""Every kernel compiles for every type, and fits a device. This needs CuPy and nvcc, no GPU."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


def source_of(kernel, columns, tables, plain):
    """Through CuPy's private transpiler, which a launch would call."""
    from cupyx.jit import _compile, _cuda_types

    types = [_cuda_types.CArray(dtype, 1, plain, plain) for dtype in columns]
    types += [_cuda_types.CArray(dtype, 1, True, True) for dtype in tables]
    return _compile.transpile(kernel._func, ["__global__"], "cuda", types, _cuda_types.void).code


def sources():
    from blockband.gpu import adder, pixels, ranks
    from blockband.gpu.columns import TYPES, DeviceRows

    # x, y and weights; whether they are contiguous and short; framed; and listed.
    for types, plain, framed, listed in [
        (("f8", "f8", None), True, False, False),
        (("f4", "f4", "f4"), True, False, False),
        (("i8", "f2", None), False, True, False),
        (("f2", "i8", "?"), False, True, True),
        (("u4", None, "i4"), True, False, True),
        (("?", "i1", None), True, False, False),
    ]:
        sort, *arrays = DeviceRows.of(*(dtype and np.empty(0, dtype) for dtype in types))
        columns, x, y = [own.dtype for own in arrays], TYPES[sort.x_kind], TYPES[sort.y_kind or 0]
        for collects in (False, True):
            yield source_of(ranks._sweeper(sort, collects), columns, [x, "u8", x], plain)
        yield source_of(ranks._find_runs, [], [x, "i8", "i8", x], plain)
        yield source_of(pixels._counter(sort), columns, ["f8", "f8"], plain)
        tables = ["i8", "i8", x, "i8", x, y, "f8", "f8", "u8"]
        yield source_of(adder.adder(sort, framed, listed), columns, tables, plain)


def test_the_kernels_compile_and_fit(tmp_path):
    from blockband.gpu import sizes

    include = Path(cupy.__file__).parent / "_core/include"
    folders = [include, *(include / "cupy/_cccl" / own for own in ("libcudacxx", "thrust", "cub"))]
    headers = [
        f"#include <cupy/{name}.cuh>" for name in ("complex", "carray", "atomics", "float16")
    ]
    headers.append("#include <cupy/math_constants.h>")
    kernels = [f"namespace k{i} {{\n{code}\n}}" for i, code in enumerate(sources())]
    (tmp_path / "all.cu").write_text("\n".join(headers + kernels))
    flags = [
        "-std=c++17",
        "-DCUPY_JIT_MODE",
        "-DCUPY_JIT_NVCC",
        "-arch=sm_90",
        "-cubin",
        "-Xptxas=-v",
    ]
    command = ["nvcc", *flags, *(f"-I{folder}" for folder in folders), "all.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    used = re.findall(r"(?s)entry function '(\w+)'.*?Used (\d+) registers", done.stderr)
    assert len(used) == len(kernels)
    for name, registers in used:
        threads = sizes.COUNTERS if "sweep" in name or "pixels" in name else sizes.OWNERS
        assert int(registers) * threads <= 65_536, name
