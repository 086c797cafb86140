"""CuPy for a machine with no GPU: NumPy takes the place of arrays, and threads that of threads.

It runs the kernels' own source, so it finds wrong indexes and wrong arithmetic. It says nothing of
speed, and little of races or of C's integer widths.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from types import ModuleType, SimpleNamespace

import numpy as np

_STALE = 77  # what memory holds before it is written


class DeviceArray:
    """As with CuPy's, nothing but `get` brings its values to the host."""

    def __init__(self, values, device=0):
        self.values, self.device = values, device

    def __dlpack_device__(self):
        return 2, self.device

    def __array__(self, *args, **options):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def get(self):
        cupy.fetched += self.values.size
        return self.values.copy()

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(self.values, name)
        return partial(_on_device, member) if callable(member) else member


def _on_device(function, *args, **options):
    found = function(*map(_bare, args), **options)
    return DeviceArray(found) if isinstance(found, np.ndarray) else found


def _bare(value):
    assert not isinstance(value, np.ndarray), "a host array has reached the device"
    return value.values if isinstance(value, DeviceArray) else value


def _operator(name):
    return lambda *args: _on_device(getattr(np.ndarray, name), *args)


for _name in "len", "getitem", "setitem", "eq", "mul", "iadd", "iand":
    setattr(DeviceArray, f"__{_name}__", _operator(f"__{_name}__"))


class Bounded:
    """An array in a kernel, where an index never counts from the end."""

    def __init__(self, values):
        self.values, self.size = values, values.size

    def __getitem__(self, index):
        assert index >= 0
        return self.values[index]

    def __setitem__(self, index, value):
        assert index >= 0
        self.values[index] = value


class Device(nullcontext):
    attributes = {"MultiProcessorCount": 1}  # noqa: RUF012


cupy = ModuleType("cupy")
cupy.__spec__ = SimpleNamespace()
vars(cupy).update(
    ndarray=DeviceArray,
    fetched=0,
    cuda=SimpleNamespace(Device=Device, get_device_id=lambda: 0),
    asarray=lambda values: DeviceArray(np.array(values)),
    from_dlpack=lambda tensor: tensor.__dlpack__(),
    empty=lambda size, dtype: DeviceArray(np.full(size, _STALE, dtype)),
    zeros=partial(_on_device, np.zeros),
    ones=partial(_on_device, np.ones),
    __getattr__=partial(getattr, np),  # the types and functions that kernels use
)


class Jit(threading.local):
    lock = threading.Lock()

    def rawkernel(self, device):
        return lambda function: function if device else partial(_launch, function)

    def range(self, stop, unroll):
        return range(stop)

    def grid(self, dimensions):
        return self.blockIdx.x * self.blockDim.x + self.threadIdx.x

    def gridsize(self, dimensions):
        return self.gridDim.x * self.blockDim.x

    def shared_memory(self, dtype, size):
        self.declared += 1
        return self.memory.setdefault(self.declared, Bounded(np.full(size, _STALE, dtype)))

    def _atomic(self, array, index, change):
        with self.lock:
            old = array[index]
            array[index] = change(old)
        return old

    def atomic_exch(self, array, index, value):
        return self._atomic(array, index, lambda old: value)

    def atomic_add(self, array, index, value):
        return self._atomic(array, index, lambda old: old + value)

    def atomic_max(self, array, index, value):
        return self._atomic(array, index, lambda old: max(old, value))


jit = Jit()
cupyx = SimpleNamespace(jit=jit)
_pool = cache(ThreadPoolExecutor)


def _launch(function, grid, shape, arguments):
    arrays = [Bounded(argument.values) for argument in arguments]
    for block in range(*grid):
        places = {"blockIdx": block, "gridDim": grid[0], "blockDim": shape[0]}
        run = partial(_run_thread, function, arrays, places, threading.Barrier(*shape), {})
        list(_pool(*shape).map(run, range(*shape)))


def _run_thread(function, arrays, places, barrier, memory, thread):
    for name, place in (places | {"threadIdx": thread}).items():
        setattr(jit, name, SimpleNamespace(x=place))
    jit.syncthreads, jit.memory, jit.declared = partial(barrier.wait, 120), memory, 0
    try:
        with np.errstate(all="ignore"):
            function(*arrays)
    except threading.BrokenBarrierError:
        assert barrier.broken and memory.get("failed"), "the threads do not meet"
    except BaseException:
        memory["failed"] = True
        barrier.abort()
        raise
