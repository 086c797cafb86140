"""Holding a fork back until other threads have finished importing and compiling.

A child inherits their locks but not the threads, so its own first call would wait for ever.
"""

import logging  # noqa: F401 (so that its own fork hook, which takes a lock, runs after this one)
import os
import sys
import threading
import time
from contextlib import ExitStack, suppress
from operator import attrgetter

# The packages that a call may import, and Numba's and LLVM's locks by module, in their order.
_PACKAGES = {"blockband", "llvmlite", "numba", "numpy", "scipy", "matplotlib", "narwhals"}
_PACKAGES |= {"dask", "pandas", "polars", "pyarrow", "zoneinfo"}
_LOCKS = {"numba.core.compiler_lock": "global_compiler_lock", "llvmlite.binding.ffi": "lib._lock"}
_LONGEST_IMPORT = 30  # seconds; a slower one may be waiting for the thread that forks

_forking = threading.local()


def guard_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_release)


def _hold() -> None:
    deadline = time.monotonic() + _LONGEST_IMPORT
    _take_locks()
    while _others_are_importing() and time.monotonic() < deadline:
        _release()  # since an import may need them
        time.sleep(0.01)
        _take_locks()


def _take_locks() -> None:
    _forking.locks = ExitStack()
    for module, name in _LOCKS.items():
        with suppress(KeyError, AttributeError):  # not loaded, or renamed
            _forking.locks.enter_context(attrgetter(name)(sys.modules[module]))


def _release() -> None:
    _forking.locks.close()


def _others_are_importing() -> bool:
    """Only the import system's private table shows a module that is still being looked for."""
    locks = dict(getattr(sys.modules["importlib._bootstrap"], "_module_locks", {}))
    ours = (lock() for name, lock in locks.items() if name.partition(".")[0] in _PACKAGES)
    return any(getattr(lock, "owner", None) not in (None, threading.get_ident()) for lock in ours)
