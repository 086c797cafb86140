"""The compile options that all kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

from blockband.kernels.cache import enable_cache
from blockband.kernels.linking import helper_compiler
from blockband.kernels.notice import listen

F = TypeVar("F", bound=Callable[..., Any])

# Every option is explicit, since a helper inherits whatever is left unset from its first caller.
_COMMON = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": False,
    "no_cfunc_wrapper": True,
    "_nrt": True,
}
_INTERNAL = {**_COMMON, "no_cpython_wrapper": True, "pipeline_class": helper_compiler}
_UNCOUNTED = {**_INTERNAL, "_nrt": False}

listen()


def kernel(function: F) -> F:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    return _cached(function, _COMMON)


def lean(function: F) -> F:
    """Compile a `kernel` that makes no arrays, so needs no reference counts."""
    return _cached(function, {**_COMMON, "_nrt": False})


def _cached(function: F, options: dict[str, Any]) -> F:
    dispatcher = njit(**options)(function)
    enable_cache(dispatcher)
    return cast(F, dispatcher)


def also_compiled(function: F) -> F:
    """Leave a function to Python, and let kernels call it too."""
    return cast(F, register_jitable(function))


def routine(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, njit(**_INTERNAL)(function))


def within(compiled: F) -> F:
    """A kernel as a `routine`, which spares its caller the compile of the kernel itself."""
    return routine(cast(Any, compiled).py_func)  # type: ignore[no-any-return]


def loop(function: F) -> F:
    """Compile a routine that neither makes nor returns arrays, so needs no reference counts."""
    return cast(F, njit(**_UNCOUNTED)(function))


def inline(function: F) -> F:
    """Compile a `loop` that must be merged into its caller."""
    return cast(F, njit(**{**_UNCOUNTED, "forceinline": True})(function))


def summing(function: F) -> F:
    """Compile a `loop` whose sums may be reordered, so that they vectorise.

    Differences that must stay exact go through `deviation`, which this freedom does not reach.
    """
    return cast(F, njit(**{**_UNCOUNTED, "fastmath": {"reassoc", "contract"}})(function))
