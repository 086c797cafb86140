"""Saying which of several groups or columns an error is about."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager


@contextmanager
def blamed_on(label: Hashable) -> Iterator[None]:
    """Put the label, unless it is None, before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        if label is not None:
            name = ", ".join(map(str, label)) if isinstance(label, tuple) else label
            error.args = (f"for {name}: {error}",)
        raise
