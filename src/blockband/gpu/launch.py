"""Defining and starting kernels, and sending them their tables."""

import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import cupy as cp
import numpy as np
from cupyx import jit

from blockband.kernels.arrays import Array

_compiled: dict[Any, Any] = {}
_compiling = threading.Lock()


# CuPy warns of any decorator that lacks "rawkernel" in its name.
def rawkernel(function: Callable[..., Any], device: bool = False) -> Any:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # "experimental"
        return jit.rawkernel(device=device)(function)


def rawkernel_part(function: Callable[..., Any]) -> Any:
    """A function that only kernels call."""
    return rawkernel(function, device=True)


def launch(kernel: Any, blocks: int, threads: int, *arguments: Any) -> None:
    """On the current stream. The arguments are flat arrays on the device.

    CuPy takes longer to infer their types than the kernel takes over ten million rows, so later
    calls go straight to what it compiled. That is private, and is skipped if CuPy has changed.
    """
    key = kernel, cp.cuda.get_device_id(), *map(_type_of, arguments)
    if compiled := _compiled.get(key):
        compiled((blocks,), (threads,), arguments)
        return
    with _compiling:  # so that the one new entry in its cache is ours
        known = set(getattr(kernel, "_cache", ()))
        kernel((blocks,), (threads,), arguments)
        match [own for types, own in getattr(kernel, "_cache", {}).items() if types not in known]:
            case [(compiled, False)] if callable(compiled):
                _compiled[key] = compiled


def _type_of(value: Any) -> Any:
    """All that CuPy compiles a kernel for."""
    return value.dtype, value.flags.c_contiguous, getattr(value, "_index_32_bits", None)


def uploaded(tables: Sequence[Array]) -> list[Any]:
    """Flat tables of eight-byte items, in one transfer."""
    whole = cp.asarray(np.concatenate([table.view(np.int64) for table in tables]))
    parts, start = [], 0
    for table in tables:
        part = whole[start : (start := start + len(table))]
        parts.append(part if table.dtype == whole.dtype else part.view(table.dtype))
    return parts


def processors() -> int:
    return _processors_of(cp.cuda.get_device_id())


@cache
def _processors_of(device: int) -> int:
    return int(cp.cuda.Device(device).attributes["MultiProcessorCount"])
