"""Compiling a helper only as far as its callers need.

Numba optimises each function and makes machine code of it, then does both again within every
caller. A helper's own machine code never runs, so skipping it saves about half of a first call.

That takes Numba's private API. If any of it has changed, helpers are compiled in full.
"""

from functools import cache, partial
from typing import Any

from numba import njit
from numba.core.compiler import Compiler


class _ForLinking(Compiler):  # type: ignore[misc]
    def compile_extra(self, func: Any) -> Any:
        state = self.state
        library = state.library = state.targetctx.codegen().create_library(func.__qualname__)
        library._optimize_final_module = lambda: None
        library._finalize_final_module = partial(setattr, library, "_finalized", True)
        state.flags.no_compile = True
        result = super().compile_extra(func)
        # Callers find a function by its entry point, which must be a built-in of its own.
        result = result._replace(entry_point=object().__sizeof__)
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, [library])
        return result


@cache
def _works() -> bool:
    helper = njit(pipeline_class=_ForLinking, no_cpython_wrapper=True)(lambda value: value + 1)
    try:
        return bool(njit(lambda value: helper(value))(1) == 2)
    except Exception:
        return False


def helper_compiler(*arguments: Any) -> Any:
    """For `pipeline_class`."""
    return (_ForLinking if _works() else Compiler)(*arguments)
