"""Options that are declared once, in a TypedDict, and listed by every function that takes them.

A function ends in `**options: Unpack[Declared]`, which editors and type checkers expand. The
decorator here does the same for `help()`, notebooks and `inspect.signature`.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, get_args

F = TypeVar("F", bound=Callable[..., Any])

_PLACEHOLDER = re.compile(r"(?m)^( *)\*\*options: .*$")


class Option(NamedTuple):
    """Goes beside an option's type, as in `Annotated[bool, Option(False, "What it does.")]`."""

    default: Any
    meaning: str


def _declarations(declared: type) -> dict[str, tuple[Any, Option]]:
    return {name: get_args(hint) for name, hint in declared.__annotations__.items()}


def defaults_of(declared: type) -> dict[str, Any]:
    return {name: option.default for name, (_, option) in _declarations(declared).items()}


def require_known(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    for name in given:
        if name not in defaults:
            known = ", ".join(sorted(defaults))
            raise TypeError(f"unknown option {name!r}; the options are {known}")


def lists_options(function: F) -> F:
    """Write a function's options into its signature, and over its docstring's `**options` line."""
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    declarations = _declarations(get_args(options.annotation)[0])
    parameters += [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=option.default, annotation=hint)
        for name, (hint, option) in declarations.items()
    ]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    lines = [f"{name}: {option.meaning}" for name, (_, option) in declarations.items()]
    function.__doc__ = _PLACEHOLDER.sub(
        lambda found: "\n".join(found[1] + line for line in lines), function.__doc__ or ""
    )
    return function
